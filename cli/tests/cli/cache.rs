//! The verdicts that `verify` keeps from one process to the next.

use std::fs;

use serde_json::Value;

use crate::folder::{Folder, findings};
use crate::spin::column;
use crate::verify::with_suite_model;

/// Whether it searched, and the report without its statistics.
fn verify(folder: &Folder, options: &[&str]) -> (bool, Value) {
    let (_, mut report) = folder.json(&[&["verify", "--stats"], options].concat());
    let stats = report.as_object_mut().and_then(|report| report.remove("stats")).expect("statistics");
    (!stats["queries"]["search"].is_null(), report)
}

#[test]
fn only_an_edit_to_the_behaviour_or_an_option_decides_again() {
    let (folder, text) = with_suite_model("verification/airlock.sysml");
    let (witness, (has_searched, first)) =
        (folder.path(".artifacts/airlock/OneDoorIsShut/witness.json"), verify(&folder, &[]));
    let written = fs::read(&witness).unwrap();
    fs::remove_file(&witness).unwrap();
    assert_eq!((has_searched, verify(&folder, &[])), (true, (false, first.clone())));
    assert_eq!(fs::read(&witness).unwrap(), written);

    folder.write("airlock.sysml", format!("// moved down\n{text}\npart def Other {{ attribute unrelated; }}"));
    let (has_searched, moved) = verify(&folder, &[]);
    assert_eq!((has_searched, column(&moved, "verdict")), (false, column(&first, "verdict")));
    for options in [&["--no-cache"][..], &["--ports", "fifo"], &["--max-states", "3"], &["--max-states", "3"]] {
        assert!(verify(&folder, options).0, "{options:?}");
    }
    folder.write("airlock.sysml", text.replace("after 3 [s]", "after 1 [s]"));
    assert_eq!(verify(&folder, &[]).1["cases"][2]["verdict"], "passed");
}

#[test]
fn a_damaged_entry_is_ignored() {
    let (folder, _) = with_suite_model("verification/airlock.sysml");
    let first = verify(&folder, &[]);
    let entries = fs::read_dir(folder.path(".artifacts/.cache")).unwrap().map(|entry| entry.unwrap().path());
    let entry = entries.max().unwrap();
    let text = fs::read_to_string(&entry).unwrap();
    for damaged in
        [text.replace("\"witness\":[", "\"witness\":null,\"was\":[").as_bytes(), &text.as_bytes()[..70], b"\xff"]
    {
        fs::write(&entry, damaged).unwrap();
        assert_eq!(verify(&folder, &[]), first);
    }
}

#[test]
fn a_cached_pass_keeps_its_warning_on_the_right_line() {
    let (folder, _) = with_suite_model("verification/airlock.sysml");
    let model = "part def P { exhibit state M { entry; then A; state A; state B; } }
        verification def V { subject p : P; objective { require constraint { not isStateActive(p.M.B) } } }";
    for (text, has_searched, line) in [(model.to_owned(), true, 2), (format!("\n{model}"), false, 3)] {
        folder.write("m.sysml", text);
        let (searched, report) = verify(&folder, &["m.sysml"]);
        assert_eq!((searched, findings(&report).pop()), (has_searched, Some(format!("m.sysml:{line} empty-pass"))));
    }
}
