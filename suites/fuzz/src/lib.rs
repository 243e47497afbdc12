//! What the fuzz targets share. Any text may be refused; none may crash, hang, or give a finding outside its file.

use pipeline_diagnostics::{Diagnostic, codes};
use pipeline_model::{Database, Db, File, Scope};

pub fn load(path: &str, text: &str) -> (Database, File) {
    let mut db = Database::default();
    let file = db.add_file(path, text.to_owned(), Scope::Workspace);
    db.set_files(vec![file]);
    (db, file)
}

pub fn assert_sound(db: &Database, diagnostics: &[Diagnostic]) {
    for diagnostic in diagnostics {
        assert_ne!(diagnostic.code, codes::INTERNAL_ERROR, "{diagnostic:?}");
        let others = diagnostic.related.iter().map(|label| label.span).chain(diagnostic.fix.iter().map(|fix| fix.span));
        for span in others.chain([diagnostic.span()]) {
            assert!(db.file(span.file).text(db).get(span.range.bytes()).is_some(), "{diagnostic:?}");
        }
    }
}

/// Lowers each verification case as far as its system of steps.
pub fn lower_cases(db: &Database, file: File) {
    for group in &pipeline_cases::cases(db, file).groups {
        let cases: Vec<_> = group.subject.cases.iter().collect();
        assert_sound(db, &pipeline_steps::lower(&group.subject, &cases, Default::default()).warnings);
    }
}
