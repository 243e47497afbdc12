#![no_main]

use pipeline_execution::{Reduction, Setup, explore};
use pipeline_fuzz::{assert_sound, load, short_bounds, verify};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (db, file) = load("model.sysml", text);
    let findings = pipeline_check::check_file(&db, file);
    assert_sound(&db, &findings);
    verify(&db, file);
    for &entry in pipeline_lowering::behaviours(&db, file) {
        let lowered = pipeline_lowering::lower(&db, entry, Default::default());
        assert_sound(&db, &lowered.diagnostics);
        if !findings.iter().chain(&lowered.diagnostics).any(|finding| finding.is_fatal()) && lowered.misuse.is_none() {
            let setup = Setup { observed: lowered.observed.clone(), bounds: short_bounds(), ..Setup::default() };
            explore(&lowered.program, &lowered.sources, &setup, Reduction::PartialOrder, &mut |_| {});
        }
    }
});
