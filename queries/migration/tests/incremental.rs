//! Which queries run again after an edit.

use pipeline_migration::subjects;
use pipeline_model::{Database, File, Scope};
use pipeline_uml::Rules;

const MODEL: &str = include_str!("../../../suites/uml/flows.uml");

/// Each activity with the file of its text.
fn translate(db: &Database, file: File) -> Vec<(String, File)> {
    let translated =
        |(subject, name): (pipeline_migration::Subject, &str)| Some((name.to_owned(), subject.translation(db)?.file));
    subjects(db, file, Rules::All).filter_map(translated).collect()
}

/// How often emission ran after the edit, and the activities whose text changed.
fn edit(from: &str, to: &str) -> (usize, Vec<String>) {
    let mut db = Database::new(true);
    let file = db.add_file("flows.uml", MODEL, Scope::Workspace);
    let before = translate(&db, file);
    db.take_executions();
    assert!(db.set_text(file, MODEL.replacen(from, to, 1)));
    let changed =
        translate(&db, file).into_iter().filter(|each| !before.contains(each)).map(|(name, _)| name).collect();
    (db.take_executions().iter().filter(|execution| execution.query == "emit_activity").count(), changed)
}

#[test]
fn an_edit_emits_only_its_activity_and_the_callers_again() {
    assert_eq!(edit(r#"value="10""#, r#"value="1000""#), (2, vec!["IsBig".to_owned(), "KeepBig".to_owned()]));
}

#[test]
fn moving_text_emits_nothing_again() {
    assert_eq!(edit("<packagedElement", "<!-- a note -->\n<packagedElement"), (0, Vec::new()));
}
