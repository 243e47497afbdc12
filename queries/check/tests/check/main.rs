//! Tests of the front end as a whole, without files.

mod incremental;
mod language;
mod random_edits;

use pipeline_diagnostics::Diagnostic;
use pipeline_model::{Database, File, Scope};

/// A database that keeps a log of its queries, and its files.
fn workspace(sources: &[(&str, &str)]) -> (Database, Vec<File>) {
    let mut db = Database::new(true);
    let files: Vec<_> =
        sources.iter().map(|&(path, text)| db.add_file(path, text.to_owned(), Scope::Workspace)).collect();
    db.set_files(files.clone());
    (db, files)
}

fn check(db: &Database, files: &[File]) -> Vec<Diagnostic> {
    pipeline_check::check_files(db, files)
}
