//! Each name in a file that declares or refers to something.

use foldhash::HashMap;
use pipeline_cases::{gamma_models, gamma_syntax};
use pipeline_diagnostics::{FileId, Span, TextRange};
use pipeline_gamma::navigation::{self as gamma, Declared};
use pipeline_model::{Db, ElementId, File, Format, Model, references};
use pipeline_syntax::{Name, RelationKind, WordKind};

use crate::Class;
use crate::words::words;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mention {
    pub(crate) range: TextRange,
    pub(crate) name: Name,
    /// What has the name, which may be an alias.
    pub(crate) member: Target,
    /// What it stands for.
    pub(crate) target: Target,
    pub(crate) class: Class,
    pub(crate) is_declaration: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Element(ElementId),
    /// By the place of its name.
    Gamma(Span),
}

impl Target {
    pub(crate) fn file(self) -> FileId {
        match self {
            Self::Element(element) => element.file,
            Self::Gamma(span) => span.file,
        }
    }
}

/// In the order of the text.
#[salsa::tracked(no_eq, returns(deref))]
pub(crate) fn mentions(db: &dyn Db, file: File) -> Vec<Mention> {
    let mut mentions = match file.format(db) {
        Format::Text(_) => of_sysml(db, file),
        Format::Gamma => of_gamma(db, file),
        Format::Uml => Vec::new(),
    };
    // Of a use and a declaration at one place, the use says more.
    mentions.sort_by_key(|mention| (mention.range.start, mention.is_declaration));
    mentions.dedup_by_key(|mention| mention.range.start);
    mentions.shrink_to_fit();
    mentions
}

/// The cursor may also be just after the name.
pub(crate) fn mention_at(db: &dyn Db, file: File, offset: u32) -> Option<Mention> {
    let mentions = mentions(db, file);
    let before = &mentions[..mentions.partition_point(|mention| mention.range.start <= offset)];
    before.last().copied().filter(|mention| offset <= mention.range.end)
}

fn of_sysml(db: &dyn Db, file: File) -> Vec<Mention> {
    let (model, id, references) = (Model::new(db), file.id(db), references(db, file));
    let mention = |range, name, member, is_declaration| {
        let target = model.follow_alias(member).unwrap_or(member);
        let class = Class::of(model.declaration(target));
        Mention { range, name, member: Target::Element(member), target: Target::Element(target), class, is_declaration }
    };
    let mut mentions = Vec::new();
    for (node, element) in model.tree(id).elements() {
        let names = element.name.iter().chain(&element.short_name);
        mentions.extend(names.map(|name| mention(name.range, name.name, ElementId { file: id, node }, true)));
    }
    let members: HashMap<_, _> = references.targets().iter().chain(&references.aliases).copied().collect();
    for word in words(db, file) {
        if let Some(&member) = members.get(&word.range.start) {
            let name = match word.kind {
                WordKind::Name(name) => name,
                _ => Name::new(&file.text(db)[word.range.bytes()]),
            };
            mentions.push(mention(word.range, name, member, false));
        }
    }
    mentions
}

#[salsa::tracked(no_eq, returns(deref))]
pub(crate) fn gamma_outline(db: &dyn Db, file: File) -> Vec<Declared> {
    gamma::outline(&gamma_syntax(db, file).0)
}

fn of_gamma(db: &dyn Db, file: File) -> Vec<Mention> {
    let id = file.id(db);
    let mention = |range: TextRange, target, kind, is_declaration| Mention {
        range,
        name: Name::new(&file.text(db)[range.bytes()]),
        member: Target::Gamma(target),
        target: Target::Gamma(target),
        class: Class::of_gamma(kind),
        is_declaration,
    };

    let uses =
        gamma::uses(&gamma_models(db, file)).into_iter().map(|each| mention(each.range, each.target, each.kind, false));
    let declarations = gamma_outline(db, file).iter();
    uses.chain(declarations.map(|each| mention(each.range, each.range.in_file(id), each.kind, true))).collect()
}

/// What declares the name of a mention. A feature without a name of its own has those of what it redefines, performs or
/// requires, so the declaration may lie several steps away.
pub(crate) fn namesake(model: &Model<'_>, mention: &Mention) -> Target {
    let Target::Element(member) = mention.member else { return mention.member };
    let (mut pending, mut seen) = (vec![member], foldhash::HashSet::default());
    while let Some(member) = pending.pop() {
        let declaration = model.declaration(member);
        let is_own = declaration.short_name == Some(mention.name)
            || declaration.name == Some(mention.name) && !declaration.has_borrowed_name;
        if is_own {
            return Target::Element(member);
        }
        if !seen.insert(member) {
            continue;
        }
        let edges = model.edges(member).iter().rev();
        let lenders = edges.filter(|edge| edge.is(RelationKind::Redefines) || edge.is(RelationKind::References));
        pending.extend(lenders.map(|edge| edge.target));
        pending.extend(written_lender(model, member, mention.name));
    }
    mention.member
}

/// Edges lead past an alias, and only the text shows that the name is borrowed from one.
fn written_lender(model: &Model<'_>, member: ElementId, name: Name) -> Option<ElementId> {
    if model.is_library(member) {
        return None;
    }
    let syntax = model.syntax(member);
    let mut paths = syntax.related(RelationKind::References).chain(syntax.related(RelationKind::Redefines));
    let last = paths.find(|path| path.last().name == name)?.last();
    match mention_at(model.db(), model.db().file(member.file), last.range.start)?.member {
        Target::Element(lender) => Some(lender),
        Target::Gamma(_) => None,
    }
}
