//! What must hold of any model, tried on those of the suites.

use std::path::Path;

use pipeline_editor::{Class, completions, definition, hover, occurrences, outline, rename, tokens};
use pipeline_model::{Database, File, Scope};

fn load(paths: &[&str]) -> (Database, Vec<File>) {
    let mut db = Database::default();
    let read = |path| std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../suites").join(path));
    let files: Vec<_> =
        paths.iter().map(|path| db.add_file(path, read(path).expect("a model"), Scope::Workspace)).collect();
    db.set_files(files.clone());
    (db, files)
}

const MODELS: [&[&str]; 2] =
    [&["examples/drone/Airframe.sysml", "examples/drone/Survey.sysml"], &["gamma/Lift.gamma", "gamma/FirstTrip.gamma"]];

#[test]
fn every_name_is_among_its_own_references_and_every_declaration_can_be_renamed() {
    for (db, files) in MODELS.map(load) {
        for &file in &files {
            let is_name = |class| !matches!(class, Class::Keyword | Class::Comment | Class::Number | Class::String);
            for token in tokens(&db, file).into_iter().filter(|token| is_name(token.class)) {
                let (offset, name) = (token.range.start, &file.text(&db)[token.range.bytes()]);
                assert!(definition(&db, file, offset).is_some() && hover(&db, file, offset).is_some(), "{name}");
                let span = token.range.in_file(file.id(&db));
                assert!(occurrences(&db, file, offset, &files).iter().any(|each| each.span == span), "{name}");
                if token.is_declaration {
                    assert_eq!(rename(&db, file, offset, "fresh").err(), None, "{name}");
                }
            }
        }
    }
}

#[test]
fn every_range_lies_in_the_text_wherever_typing_stops() {
    for (mut db, files) in MODELS.map(load) {
        for file in files {
            let whole = file.text(&db).to_owned();
            for (end, _) in whole.char_indices().step_by(23) {
                let text = format!("{}é", &whole[..end]);
                db.set_text(file, text.clone());
                let typed = [end, text.len()].map(|offset| completions(&db, file, offset as u32).typed);
                let tokens = tokens(&db, file);
                assert!(tokens.is_sorted_by(|left, right| left.range.end <= right.range.start), "{text}");
                let symbols = outline(&db, file);
                assert!(symbols.iter().all(|symbol| symbol.extent.contains(symbol.focus.range)), "{text}");
                let mut ranges = tokens
                    .iter()
                    .map(|token| token.range)
                    .chain(symbols.iter().map(|symbol| symbol.extent))
                    .chain(typed);
                assert!(ranges.all(|range| text.get(range.bytes()).is_some()), "{text}");
            }
            db.set_text(file, whole);
        }
    }
}
