#![no_main]

use pipeline_execution::{Bounds, Reduction, Setup, explore};
use pipeline_fuzz::{assert_sound, load, lower_cases};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (db, file) = load("model.sysml", text);
    let findings = pipeline_check::check_file(&db, file);
    assert_sound(&db, &findings);
    lower_cases(&db, file);
    for &entry in pipeline_lowering::behaviours(&db, file) {
        let lowered = pipeline_lowering::lower(&db, entry, Default::default());
        assert_sound(&db, &lowered.diagnostics);
        if !findings.iter().chain(&lowered.diagnostics).any(|finding| finding.is_fatal()) && lowered.misuse.is_none() {
            let deadline = std::time::Instant::now().checked_add(std::time::Duration::from_millis(20));
            let bounds = Bounds { max_states: Some(200), max_memory: Some(64 << 20), deadline, interrupt: None };
            let setup = Setup { observed: lowered.observed.clone(), bounds, ..Setup::default() };
            explore(&lowered.program, &lowered.sources, &setup, Reduction::PartialOrder, &mut |_| {});
        }
    }
});
