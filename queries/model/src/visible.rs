//! The names that could be written at a place: those in scope, and those that an import would bring in. Fixes and
//! completion both choose among them.

use foldhash::{HashMap, HashSet};
use pipeline_diagnostics::FileId;
use pipeline_names::{Access, ElementId};
use pipeline_syntax::{Kind, Language, Name, NodeId, Role, Visibility, quoted};

use crate::{Db, File, Model, Scope, Workspace};

/// What some files offer to all others.
#[derive(Default, PartialEq)]
pub struct Exports {
    pub roots: Vec<ElementId>,
    /// The public members of packages and enumerations, by name and by short name.
    pub members: HashMap<Name, Vec<ElementId>>,
}

impl<'db> Model<'db> {
    /// What `namespaces` own, inherit or import, the nearest first. Some may be private, hidden or filtered out, so
    /// resolve a name before you offer it.
    pub fn candidates(&self, namespaces: impl IntoIterator<Item = ElementId>, access: Access) -> Vec<ElementId> {
        let (mut members, mut searched, mut listed) = (Vec::new(), HashSet::default(), HashSet::default());
        let namespaces = namespaces.into_iter().flat_map(|namespace| self.with_generals(namespace));
        for namespace in namespaces.filter(|&namespace| searched.insert(namespace)) {
            // The payload of a trigger is a parameter of its transition too.
            if self.kind(namespace) == Kind::TransitionUsage {
                members
                    .extend(self.members_in_role(namespace, Role::Trigger).flat_map(|trigger| self.members(trigger)));
            }
            let (imported, by_name) = self.import_sources(namespace, access);
            let sources = [namespace].into_iter().chain(imported).filter(|&source| listed.insert(source));
            members.extend(sources.flat_map(|source| self.members(source)).chain(by_name));
        }
        members
    }

    /// What `from` can import, in the order in which root names are sought.
    pub fn exports(&self, from: FileId) -> impl Iterator<Item = &'db Exports> + use<'db> {
        let (db, from) = (self.db(), self.db().file(from));
        let files = if from.scope(db) == Scope::Workspace { from.sees(db).files(db) } else { &[] };
        files.iter().map(move |&file| file_exports(db, file)).chain([library_exports(db, from.sees(db))])
    }

    /// Where to insert an import of `element` for what is written in `scope`, and its text.
    pub fn import_of(&self, scope: ElementId, element: ElementId) -> (u32, String) {
        let is_package = |&scope: &ElementId| self.kind(scope).is(Kind::Package) || scope.node == NodeId::ROOT;
        let package = self.scopes(scope).find(is_package).unwrap_or(ElementId::root(scope.file));
        let first = self.members(package).next().map_or(0, |first| self.syntax(first).range.start);
        let source = self.db().file(scope.file);
        let text = source.text(self.db());
        let line = &text[text[..first as usize].rfind('\n').map_or(0, |newline| newline + 1)..first as usize];
        let is_crlf = text.split_once('\n').is_some_and(|(first_line, _)| first_line.ends_with('\r'));
        let newline = if is_crlf { "\r\n" } else { "\n" };
        let gap = if line.trim().is_empty() { format!("{newline}{line}") } else { " ".into() };
        let language = Language::of(source.path(self.db()));
        let names: Vec<_> = self.name_segments(element).iter().map(|name| quoted(name.as_str(), language)).collect();
        (first, format!("private import {};{gap}", names.join("::")))
    }
}

/// One query for each file, so that a keystroke in a declaration lists that file alone again.
#[salsa::tracked]
fn file_exports(db: &dyn Db, file: File) -> Exports {
    exports_of(db, &[file])
}

#[salsa::tracked]
fn library_exports(db: &dyn Db, workspace: Workspace) -> Exports {
    exports_of(db, workspace.library(db))
}

fn exports_of(db: &dyn Db, files: &[File]) -> Exports {
    let (model, mut exports) = (Model::new(db), Exports::default());
    let is_offered = |&member: &ElementId| {
        model.declaration(member).visibility == Visibility::Public && model.name(member).is_some()
    };
    for file in files.iter().filter(|file| file.is_textual(db)) {
        let mut pending: Vec<_> = model.members(ElementId::root(file.id(db))).filter(is_offered).collect();
        exports.roots.extend(&pending);
        while let Some(namespace) = pending.pop() {
            if matches!(
                model.kind(namespace),
                Kind::Package | Kind::LibraryPackage | Kind::Namespace | Kind::EnumerationDefinition
            ) {
                for member in model.members(namespace).filter(is_offered) {
                    let declaration = model.declaration(member);
                    for name in [declaration.name, declaration.short_name].into_iter().flatten() {
                        exports.members.entry(name).or_default().push(member);
                    }
                    pending.push(member);
                }
            }
        }
    }
    // The reflective packages repeat common words, such as `Type` and `Flow`, which are seldom what is meant.
    let is_reflective = |&member: &ElementId| matches!(model.name_segments(member)[0].as_str(), "KerML" | "SysML");
    exports
        .members
        .values_mut()
        .filter(|members| members.len() > 1)
        .for_each(|members| members.sort_by_cached_key(is_reflective));
    exports
}
