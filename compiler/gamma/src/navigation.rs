//! What an editor asks of a file: its declarations, what each name stands for, and what could be written at a place.

mod walk;

use pipeline_diagnostics::{FileId, TextRange};

use self::walk::{Sought, walk};
use crate::Model;
use crate::ast::{File, Type};
use crate::lexer::{Kind, tokens};
use crate::names::{Element, Names};

/// Those that the lexer reserves, and those that are keywords only in their place.
pub const KEYWORDS: &str = "package interface in out event statechart port provides requires var Integer Boolean \
    timeout region state entry exit transition to when raise set assign s sync component bind channel verification \
    case property AG EF isActive true false not and or trace of step act assert reset schedule elapse variable";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declared {
    pub name: String,
    /// Of the name.
    pub range: TextRange,
    /// The name, and all that is declared inside.
    pub extent: TextRange,
    /// Such as `state`.
    pub kind: &'static str,
    /// The declaration without its body.
    pub head: String,
    /// A place in the outline.
    pub owner: Option<usize>,
}

/// The declarations in the order of the text.
pub fn outline(file: &File) -> Vec<Declared> {
    let package = file.package.iter().map(|name| Declared {
        name: name.text.clone(),
        range: name.range,
        extent: name.range,
        kind: "package",
        head: format!("package {}", name.text),
        owner: None,
    });
    let mut outline: Vec<_> = package.collect();
    let owner = outline.len().checked_sub(1);
    add_members(Names::new(file).members_of(None), owner, &mut outline);
    outline
}

fn add_members(mut members: Vec<Element<'_>>, owner: Option<usize>, outline: &mut Vec<Declared>) {
    members.sort_by_key(|member| member.name().range);
    for member in members {
        let (place, name) = (outline.len(), member.name());
        let (extent, inner) = match member {
            Element::Case(case) => (case.range, vec![Element::Instance(&case.instance)]),
            _ => (name.range, member.members()),
        };
        let (kind, head) = (member.kind(), head(member));
        outline.push(Declared { name: name.text.clone(), range: name.range, extent, kind, head, owner });
        add_members(inner, Some(place), outline);
        if let Some(owner) = owner {
            outline[owner].extent = outline[owner].extent.cover(outline[place].extent);
        }
    }
}

fn head(element: Element<'_>) -> String {
    let name = &element.name().text;
    match element {
        Element::Event(event) => format!("{} event {name}", if event.is_in { "in" } else { "out" }),
        Element::Component(chart) if chart.is_chart => format!("statechart {name}"),
        Element::Component(_) => format!("sync component {name}"),
        Element::Port(port) => format!("port {name} : {} {}", port.mode(), port.interface.text),
        Element::Variable(variable) => {
            let value = variable.value.map(|literal| match literal.type_ {
                Type::Integer => format!(" := {}", literal.value),
                Type::Boolean => format!(" := {}", literal.value != 0),
            });
            format!("var {name} : {:?}{}", variable.type_, value.unwrap_or_default())
        }
        Element::Instance(instance) => format!("component {name} : {}", instance.component.text),
        Element::Case(_) => format!("verification case {name}"),
        Element::Trace(trace) => format!("trace {name} of {}", trace.case.text),
        Element::Interface(_) | Element::Timeout(_) | Element::Region(_) | Element::State(_) => {
            format!("{} {name}", element.kind())
        }
    }
}

/// A name that stands for a declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    pub range: TextRange,
    pub kind: &'static str,
    /// The name where it is declared.
    pub target: pipeline_diagnostics::Span,
}

/// The names that resolve in the first of `models`. The others are those that its traces see.
pub fn uses(models: &[Model<'_>]) -> Vec<Use> {
    let (id, file, mut uses) = (models[0].id, models[0].file, Vec::new());
    walk(models, &mut |Sought { name, model, found, .. }| {
        let of = |found: Element<'_>| Use {
            range: name.range,
            kind: found.kind(),
            target: found.name().range.in_file(model),
        };
        uses.extend(found.map(of));
    });
    // A file of traces is in the package of its model.
    let model = file.traces.iter().find_map(|trace| crate::find_case(file, trace, models));
    if let Some((model, _)) = model.filter(|(model, _)| model.id != id && file.cases.is_empty())
        && let Some((own, its)) = file.package.as_ref().zip(model.file.package.as_ref())
    {
        uses.push(Use { range: own.range, kind: "package", target: its.range.in_file(model.id) });
    }
    uses
}

/// A member that is being typed does not parse, and the tree would lack it. One of these may complete it.
const ENDINGS: &[&str] = &[
    "",
    ";",
    ".x",
    ".x;",
    " to x",
    " == 0",
    " := 0;",
    " := 0 s;",
    " s;",
    "]",
    ")",
    ")]",
    ".x]",
    " -> x.x",
    "] -> [x.x]",
    ".x] -> [x.x]",
    " {}",
];

/// The name, kind and head of each declaration that could be named in place of `typed`. `others` are the other files
/// that a trace sees. None if no name is referred to there.
pub fn choices(
    id: FileId,
    text: &str,
    typed: TextRange,
    others: &[Model<'_>],
) -> Option<Vec<(String, &'static str, String)>> {
    let (before, after) = (&text[..typed.start as usize], &text[typed.end as usize..]);
    let attempt = |ending: &&str| {
        let (file, _) = crate::parse(id, &format!("{before}x{ending} {after}"));
        let models: Vec<_> = [Model::new(id, &file)]
            .into_iter()
            .chain(others.iter().map(|other| Model::new(other.id, other.file)))
            .collect();
        let mut choices = None;
        walk(&models, &mut |Sought { name, candidates, .. }| {
            if name.range.start == typed.start {
                let described = |each: Element<'_>| (each.name().text.clone(), each.kind(), head(each));
                choices = Some(candidates().into_iter().map(described).collect());
            }
        });
        choices
    };
    ENDINGS.iter().find_map(attempt)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WordKind {
    /// Or a keyword that is not reserved.
    Name,
    Keyword,
    Number,
    Symbol,
}

/// Comments are left out, like white space.
pub fn words(text: &str) -> impl Iterator<Item = (WordKind, TextRange)> {
    tokens(text).into_iter().filter_map(|token| {
        let kind = match token.kind {
            Kind::Name => WordKind::Name,
            Kind::Fixed if token.text.contains(char::is_alphabetic) => WordKind::Keyword,
            Kind::Number => WordKind::Number,
            Kind::Fixed | Kind::Stray => WordKind::Symbol,
            Kind::OpenComment | Kind::End => return None,
        };
        Some((kind, token.range))
    })
}
