//! What an editor is told about small models. A `|` in a model is the cursor.

mod completion;
mod rename;
mod suites;

use pipeline_model::{Database, File, Scope};

/// The files, and the one with the cursor and its place there.
fn workspace(sources: &[(&str, &str)]) -> (Database, Vec<File>, (File, u32)) {
    let mut db = Database::default();
    let files: Vec<_> =
        sources.iter().map(|(path, text)| db.add_file(path, text.replacen('|', "", 1), Scope::Workspace)).collect();
    db.set_files(files.clone());
    let cursor = sources.iter().zip(&files).find_map(|((_, text), &file)| Some((file, text.find('|')? as u32)));
    (db, files, cursor.expect("a cursor"))
}
