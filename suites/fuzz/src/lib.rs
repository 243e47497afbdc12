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

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate(data, size, max_size, seed)
});

/// Mostly puts one word or line of the text in the place of another. Changed bytes seldom get past the parser.
fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let text = String::from_utf8_lossy(&data[..size]).into_owned();
    let mut pieces: Vec<&str> = match random.u8(..4) {
        choice if choice == 0 || text.is_empty() => return libfuzzer_sys::fuzzer_mutate(data, size, max_size),
        1 => text.split_inclusive([';', '\n']).collect(),
        _ => words(&text),
    };
    let at = random.usize(..pieces.len());
    let kind = |piece: &str| {
        piece.chars().next().map(|first| (first.is_uppercase(), first.is_lowercase(), first.is_numeric()))
    };
    let alike: Vec<_> = pieces.iter().copied().filter(|piece| kind(piece) == kind(pieces[at])).collect();
    let other = random.choice(alike).unwrap_or_default();
    match random.u8(..8) {
        0 => pieces[at] = "",
        1 => pieces.insert(at, other),
        2 if pieces[at].starts_with(char::is_numeric) => pieces[at] = EXTREMES[random.usize(..EXTREMES.len())],
        _ => pieces[at] = other,
    }
    let mutated = pieces.concat();
    let size = mutated.len().min(max_size);
    data[..size].copy_from_slice(&mutated.as_bytes()[..size]);
    size
}

const EXTREMES: [&str; 7] = ["0", "-1", "0.001", "2147483647", "9223372036854775807", "18446744073709551616", "1e308"];

/// The words, and what lies between them.
fn words(text: &str) -> Vec<&str> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    text.as_bytes().chunk_by(|left, right| is_word(left) == is_word(right)).flat_map(str::from_utf8).collect()
}
