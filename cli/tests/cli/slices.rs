//! Cases of one subject that depend on different parts of it. `suites/verification/slices.sysml` has the rules.

use serde_json::Value;

use crate::folder::Folder;
use crate::spin::column;

/// Parts that each count their own key up to a limit.
fn panel(limits: &[u32], properties: &[&str]) -> Folder {
    let unit = |(index, limit)| {
        format!(
            "port key{index} : Key; part unit{index} : Unit {{ :>> limit = {limit}; }} bind key{index} = unit{index}.key;\n"
        )
    };
    let case = |(index, property)| {
        format!(
            "verification def C{index} {{ subject it : Panel; objective {{ require constraint {{ {property} }} }} }}\n"
        )
    };
    let text = format!(
        "private import ScalarValues::*; private import Temporal::*; item def Press; port def Key {{ in item press : Press; }}
        part def Unit {{ port key : Key; attribute limit : Integer; attribute count : Integer := 0;
            exhibit state Mode {{ entry; then On; state On;
                transition first On accept Press via key if count < limit do assign count := count + 1 then On; }} }}
        part def Panel {{ {} }} {}",
        limits.iter().enumerate().map(unit).collect::<String>(),
        properties.iter().enumerate().map(case).collect::<String>()
    );
    Folder::with(&[("m.sysml", &text)])
}

#[test]
fn an_expensive_case_leaves_no_cheap_one_undecided() {
    let folder = panel(&[1_000_000, 5], &["mustAlways(it.unit0.count >= 0)", "mustAlways(it.unit1.count <= 5)"]);
    for bound in [["--max-states", "20000"], ["--max-memory", "1M"]] {
        let (_, report) = folder.json(&[&["verify"][..], &bound].concat());
        assert_eq!(column(&report, "verdict"), ["inconclusive", "passed"], "{report:#}");
        assert_eq!(report["cases"][1]["states"], 6);
    }
}

#[test]
fn large_slices_that_overlap_each_get_their_own_verdict() {
    let sum = |other: usize, most: u32| format!("mustAlways(it.unit0.count + it.unit{other}.count <= {most})");
    let folder = panel(
        &[9_000, 1, 1, 1],
        &[&sum(1, 9_001), &sum(2, 9_001), "alwaysPossible(it.unit0.count + it.unit3.count == 9001)"],
    );
    assert_eq!(column(&folder.json(&["verify"]).1, "verdict"), ["passed"; 3]);
    assert_eq!(column(&folder.json(&["verify", "--max-states", "17000"]).1, "verdict"), ["inconclusive"; 3]);
}

#[test]
fn a_witness_is_completed_among_very_many_inputs() {
    let folder = panel(&[2; 40], &["eventually(it.unit0.count == 2 and it.unit7.count == 1)"]);
    for _cached in [false, true] {
        let (_, report) = folder.json(&["verify"]);
        assert_eq!(
            (column(&report, "verdict"), column(&report, "steps")),
            (vec![Value::from("passed")], vec![2.into()])
        );
    }
    assert!(folder.read(".artifacts/m/C0/witness.json").contains("unit39.count"));
    assert_eq!(folder.json(&["replay", ".artifacts/m/C0/witness.oxsts", "m.sysml"]).1["status"], "valid");
}
