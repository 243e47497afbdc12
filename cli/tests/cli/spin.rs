//! `--engine spin` and `--emit-promela`. What needs Spin is skipped where it is not installed.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::folder::Folder;
use crate::verify::with_suite_model;

pub(crate) fn has_spin() -> bool {
    let is_there = Command::new("spin").arg("-V").output().is_ok();
    if !is_there {
        eprintln!("skipped: Spin is not on the PATH");
    }
    is_there
}

/// One field of every case.
pub(crate) fn column(report: &Value, key: &str) -> Vec<Value> {
    report["cases"].as_array().expect("a list of cases").iter().map(|case| case[key].clone()).collect()
}

#[test]
fn spin_gives_our_verdicts_and_witnesses_that_replay() {
    for path in ["verification/airlock.sysml", "gamma/Lift.gamma"].into_iter().filter(|_| has_spin()) {
        let ((folder, _), file) = (with_suite_model(path), path.rsplit('/').next().unwrap());
        let (ours, theirs) = (folder.json(&["verify", file]), folder.json(&["verify", file, "--engine", "spin"]));
        assert_eq!((ours.0, column(&ours.1, "verdict")), (theirs.0, column(&theirs.1, "verdict")));
        for case in theirs.1["cases"].as_array().unwrap().iter().filter(|case| !case["steps"].is_null()) {
            let witness = format!("{}/witness.oxsts", case["artifacts"].as_str().unwrap());
            assert_eq!(folder.json(&["replay", &witness, file]).1["status"], "valid", "{case:#}");
        }
    }
}

#[test]
fn spin_confirms_a_witness_and_refutes_it_after_an_edit() {
    if !has_spin() {
        return;
    }
    let (folder, text) = with_suite_model("gamma/Lift.gamma");
    folder.run(&["verify"]);
    let replay = |file: &str| {
        folder.run(&["replay", &format!(".artifacts/Lift/Lift.DoorsAreShutWhileMoving/{file}"), "--engine", "spin"])
    };
    assert!(replay("trace.gamma").stdout.contains("confirmed by Spin"));
    folder.write("Lift.gamma", text.replace("trips + 1", "trips + 2"));
    let refuted = replay("witness.oxsts");
    assert!(refuted.status == 1 && refuted.stdout.contains("invalid: step 3"), "{}", refuted.stderr);
}

#[test]
fn what_spin_could_not_finish_is_not_a_pass() {
    for bound in [["--max-states", "3"], ["--max-memory", "1M"], ["--timeout", "0"]].into_iter().filter(|_| has_spin())
    {
        let (folder, _) = with_suite_model("verification/airlock.sysml");
        let (status, report) =
            folder.json(&[&["verify", "--case", "Cycles*", "--engine", "spin"], &bound[..]].concat());
        assert_eq!((status, column(&report, "verdict")), (3, vec!["inconclusive".into()]), "{report:#}");
        assert!(report["cases"][0]["message"].as_str().unwrap().contains(bound[0]), "{report:#}");
    }
}

/// A counter that a choice raises in every few steps.
fn retries(most: u32) -> Folder {
    let text = format!(
        "private import ScalarValues::*; private import SI::s; item def Go; port def Key {{ in item go : Go; }}
        part def Motor {{ port key : Key; attribute tries : Integer := 0; exhibit state Mode {{
            entry; then Off; state Off; state Starting; state Stalled; state On;
            transition first Off accept Go via key then Starting;
            transition first Starting accept after 1 [s] then On;
            transition first Starting accept after 1 [s] do assign tries := tries + 1 then Stalled;
            transition first Stalled accept after 2 [s] then Starting;
            transition first On accept after 1 [s] then Off; }} }}
        verification def Few {{ subject motor : Motor; objective {{ require constraint {{ motor.tries < {most} }} }} }}"
    );
    Folder::with(&[("m.sysml", &text)])
}

#[test]
fn a_search_that_ends_with_as_many_states_as_its_bound_is_not_a_pass() {
    for bound in ["99", "100", "101"].into_iter().filter(|_| has_spin()) {
        let (_, report) = retries(5000).json(&["verify", "--engine", "spin", "--max-states", bound]);
        assert_eq!(column(&report, "verdict"), ["inconclusive"], "{report:#}");
    }
}

#[test]
fn spin_gives_a_witness_of_thousands_of_steps() {
    if has_spin() {
        let (_, report) = retries(3000).json(&["verify", "--engine", "spin"]);
        assert_eq!(column(&report, "verdict"), ["failed"], "{report:#}");
        assert!(report["cases"][0]["steps"].as_u64() > Some(8000), "{report:#}");
    }
}

#[test]
fn a_missing_spin_is_named() {
    let (folder, _) = with_suite_model("verification/airlock.sysml");
    let output = folder.command(&["verify", "--engine", "spin"]).env("PATH", folder.path("none")).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("needs `spin` on the PATH"));
}

#[test]
fn promela_is_written_for_one_subject_and_replaces_no_other_file() {
    let (folder, text) = with_suite_model("verification/airlock.sysml");
    for _ in 0..2 {
        assert_eq!(folder.run(&["verify", "--emit-promela", "lock.pml"]).status, 0);
    }
    assert!(
        fs::read_to_string(folder.path("lock.pml")).unwrap().contains("Case 2, OneDoorIsShut, fails with a witness")
    );
    assert!(!folder.path(".artifacts").exists());
    assert_eq!(folder.run(&["verify", "--emit-promela", "airlock.sysml"]).status, 2);
    assert_eq!(fs::read_to_string(folder.path("airlock.sysml")).unwrap(), text);

    let (folder, _) = with_suite_model("verification/machines.sysml");
    assert!(folder.run(&["verify", "--emit-promela", "all.pml"]).stderr.contains("choose with --case"));
}
