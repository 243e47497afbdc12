#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = pipeline_witness::read_oxsts(text);
    let _ = pipeline_witness::read_witness_json(text);
});
