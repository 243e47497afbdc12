#![no_main]

use pipeline_fuzz::{assert_sound, load, verify};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (db, file) = load("model.gamma", text);
    assert_sound(&db, &pipeline_cases::check_gamma(&db, file));
    verify(&db, file);
});
