//! What a name stands for, in words.

use pipeline_diagnostics::{Span, TextRange};
use pipeline_model::{Db, ElementId, File, Model};
use pipeline_syntax::{Kind, RelationKind};

use crate::mentions::{Target, gamma_outline, mention_at};

/// A longer head, such as one with a large value, is cut.
const LONGEST_HEAD: usize = 400;

/// All its text is plain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hover {
    pub range: TextRange,
    /// Such as "part definition".
    pub kind: &'static str,
    pub qualified_name: String,
    /// The declaration without its body, as it is written.
    pub head: String,
    /// A feature's types, if its head does not give them.
    pub types: Vec<String>,
    pub documentation: Option<String>,
}

pub fn hover(db: &dyn Db, file: File, offset: u32) -> Option<Hover> {
    let mention = mention_at(db, file, offset)?;
    match mention.target {
        Target::Element(element) => Some(of_element(&Model::new(db), element, mention.range)),
        Target::Gamma(span) => of_gamma(db, span, mention.range),
    }
}

fn of_element(model: &Model<'_>, element: ElementId, range: TextRange) -> Hover {
    let (syntax, kind) = (model.syntax(element), model.kind(element));
    let mut head = source(model, element, syntax.head()).lines().map(str::trim).collect::<Vec<_>>().join("\n    ");
    if head.len() > LONGEST_HEAD {
        head.replace_range(head.floor_char_boundary(LONGEST_HEAD).., " …");
    }
    let is_typed =
        syntax.related(RelationKind::TypedBy).chain(syntax.related(RelationKind::TypedByConjugate)).count() > 0;
    let types = if is_typed || !kind.is(Kind::Feature) { Default::default() } else { model.types(element) };
    // A usage is seldom documented, but what it redefines or its definition may be.
    let mut documented =
        model.reachable(element, |edge| kind.is(Kind::Feature) && edge.is_general() && !edge.is_implied);
    Hover {
        range,
        kind: kind.words(),
        qualified_name: model.qualified_name(element),
        head,
        types: types.into_iter().map(|each| model.qualified_name(each)).collect(),
        documentation: documented.find_map(|each| documentation(model, each)),
    }
}

fn source<'db>(model: &Model<'db>, element: ElementId, range: TextRange) -> &'db str {
    model.db().file(element.file).text(model.db()).get(range.bytes()).unwrap_or_default()
}

/// Without the marks of the comment, and the stars that begin its lines (KerML 8.2.3.3.2).
fn documentation(model: &Model<'_>, element: ElementId) -> Option<String> {
    let members = model.syntax(element).members.iter().map(|&node| model.syntax(element.at(node)));
    let body = |range| {
        let (_, body) = source(model, element, range).split_once("/*")?;
        let lines = body.strip_suffix("*/")?.lines().map(|line| line.trim_start().trim_start_matches('*').trim());
        Some(lines.collect::<Vec<_>>().join("\n").trim().to_owned())
    };
    let bodies = members.filter(|member| member.kind == Kind::Documentation).filter_map(|member| body(member.range));
    Some(bodies.collect::<Vec<_>>().join("\n\n")).filter(|text| !text.is_empty())
}

fn of_gamma(db: &dyn Db, target: Span, range: TextRange) -> Option<Hover> {
    let outline = gamma_outline(db, db.file(target.file));
    let declared = outline.iter().find(|declared| declared.range == target.range)?;
    let scopes = std::iter::successors(Some(declared), |inner| Some(&outline[inner.owner?]));
    let mut names: Vec<_> = scopes.map(|scope| scope.name.as_str()).collect();
    names.reverse();
    Some(Hover {
        range,
        kind: declared.kind,
        qualified_name: names.join("."),
        head: declared.head.clone(),
        types: Vec::new(),
        documentation: None,
    })
}
