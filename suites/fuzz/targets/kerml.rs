#![no_main]

use pipeline_fuzz::{assert_sound, load};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (db, file) = load("model.kerml", text);
    assert_sound(&db, &pipeline_check::check_file(&db, file));
});
