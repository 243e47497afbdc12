//! Which file declares each root name. Packages of one name are never merged: the first file wins.

use foldhash::HashMap;
use pipeline_diagnostics::FileId;
use pipeline_syntax::Name;

use crate::files::summary;
use crate::{Db, File, Workspace};

/// One query for each name, so that a new package re-runs only the files that were looking for it.
#[salsa::tracked(returns(copy))]
pub(crate) fn workspace_root(db: &dyn Db, workspace: Workspace, name: Name) -> Option<FileId> {
    workspace_roots(db, workspace).get(&name).copied()
}

#[salsa::tracked]
pub(crate) fn workspace_roots(db: &dyn Db, workspace: Workspace) -> HashMap<Name, FileId> {
    roots(db, workspace.files(db))
}

#[salsa::tracked]
pub(crate) fn library_roots(db: &dyn Db, workspace: Workspace) -> HashMap<Name, FileId> {
    roots(db, workspace.library(db))
}

fn roots(db: &dyn Db, files: &[File]) -> HashMap<Name, FileId> {
    let mut roots = HashMap::default();
    for &file in files.iter().rev().filter(|file| file.is_textual(db)) {
        let id = file.id(db);
        match pipeline_library::file(id) {
            Some(embedded) => roots.extend(embedded.root_names.iter().map(|&name| (name, id))),
            None => roots.extend(summary(db, file).root_names().map(|name| (name, id))),
        }
    }
    roots
}
