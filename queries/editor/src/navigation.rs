//! From a name to its declaration, and to its other uses.

use foldhash::HashSet;
use pipeline_diagnostics::{FileId, Span};
use pipeline_model::{Db, File, Model};

use crate::mentions::{Mention, Target, mention_at, mentions, namesake};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occurrence {
    pub span: Span,
    pub is_declaration: bool,
}

/// Where the name at `offset` is declared. The name of an alias leads to the alias.
pub fn definition(db: &dyn Db, file: File, offset: u32) -> Option<Span> {
    let mention = mention_at(db, file, offset)?;
    Some(match mention.member {
        Target::Gamma(span) => span,
        Target::Element(member) => {
            let syntax = Model::new(db).syntax(member);
            let short_name = syntax.short_name.filter(|short_name| short_name.name == mention.name);
            short_name.map_or(syntax.focus(), |short_name| short_name.range).in_file(member.file)
        }
    })
}

/// Each place in `files` that names what is named at `offset`: by its name or its short name, through an alias, or
/// through a feature that borrows its name.
pub fn occurrences(db: &dyn Db, file: File, offset: u32, files: &[File]) -> Vec<Occurrence> {
    let Some(asked) = mention_at(db, file, offset) else { return Vec::new() };
    let model = Model::new(db);
    let wanted = namesake(&model, &asked);
    let has_its_name = |mention: &Mention| match wanted {
        Target::Element(element) => model.declaration(element).is_named(mention.name),
        Target::Gamma(_) => false,
    };
    let is_meant = |mention: &&Mention| {
        mention.member == wanted
            || mention.target == wanted
            || has_its_name(mention) && namesake(&model, mention) == wanted
    };
    let of_file = |&file: &File| {
        let occurrence = move |mention: &Mention| Occurrence {
            span: mention.range.in_file(file.id(db)),
            is_declaration: mention.is_declaration && mention.member == wanted,
        };
        mentions(db, file).iter().filter(is_meant).map(occurrence)
    };
    files.iter().flat_map(of_file).collect()
}

/// `file`, and those that it names something of, directly or not. The search does not enter those that fail `enters`.
pub fn reached_files(db: &dyn Db, file: File, enters: impl Fn(FileId) -> bool) -> HashSet<FileId> {
    let (mut pending, mut reached) = (vec![file], HashSet::from_iter([file.id(db)]));
    while let Some(file) = pending.pop() {
        let named = mentions(db, file).iter().map(|mention| mention.member.file());
        pending.extend(named.filter(|&other| enters(other) && reached.insert(other)).map(|other| db.file(other)));
    }
    reached
}
