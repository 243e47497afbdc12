//! What the fuzz targets share. Any text may be refused; none may crash, hang, or give a finding outside its file.

use std::time::{Duration, Instant};

use pipeline_diagnostics::{Diagnostic, codes};
use pipeline_model::{Database, Db, File, Scope};
use pipeline_steps::{Mode, Options, Ports, Priority, Time, lower};
use pipeline_verification::{Bounds, Replayed, Replayer, decide};
use pipeline_witness::{Subject, Witness, read_oxsts};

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

/// For a search that starts now.
pub fn short_bounds() -> Bounds {
    let deadline = Instant::now().checked_add(Duration::from_millis(20));
    Bounds { max_states: Some(200), max_memory: Some(64 << 20), deadline, ..Bounds::default() }
}

/// The variant of the step semantics that the low bits of `number` choose.
pub fn variant(number: usize, mode: Mode) -> Options {
    Options {
        time: [Time::Tick, Time::Clock][number & 1],
        priority: [Priority::BottomUp, Priority::TopDown][number >> 1 & 1],
        ports: [Ports::Slot, Ports::Fifo][number >> 2 & 1],
        mode,
    }
}

/// Searches a little for each verification case. A witness that is found must be valid once written and read back.
pub fn verify(db: &Database, file: File) {
    let options = |mode| variant(file.text(db).len(), mode);
    for group in &pipeline_cases::cases(db, file).groups {
        let cases: Vec<_> = group.subject.cases.iter().collect();
        let places: Vec<_> = cases.iter().map(|case| case.heading.span).collect();
        let system = lower(&group.subject, &cases, options(Mode::Reduced));
        assert_sound(db, &system.warnings);
        for (case, decision) in cases.iter().zip(decide(&system, &places, short_bounds(), &false.into(), &mut |_| {})) {
            assert_sound(db, &decision.findings);
            let Some(choices) = &decision.witness else { continue };
            let run = &Replayer::new(&system).follow(choices).expect("a witness is a run");
            let subject = Subject { system: &system, case: &case.heading.name, name: &case.subject };
            let loops_to = decision.lasso.map(|lasso| lasso.loops_to);
            let witness = Witness { subject, passes: case.passes_if_reached, run, loops_to };
            let (text, ..) = (witness.witness_oxsts(), witness.trace_json(), witness.table());

            let scripted = lower(&group.subject, &[case], options(Mode::Scripted));
            let listing = read_oxsts(&text).expect("what we write can be read");
            let script = Subject { system: &scripted, ..subject }.read_listing(&listing).script;
            let replayed = Replayer::new(&scripted).replay(&script, Some(0), short_bounds());
            assert!(!matches!(replayed, Replayed::Disagrees { .. } | Replayed::MissesGoal(_)), "{text}");
        }
    }
}
