//! Ctrl-C: a search reports what it has, and records nothing that it has not finished.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::folder::Folder;

const ENDLESS: &str = "action def Count { attribute n : ScalarValues::Integer := 0; first start; then merge again;
    then assign n := n + 1; then decide; if n > 0 then again; if n == 1 then done; }";

fn start(folder: &Folder, command: &str) -> Child {
    let arguments: Vec<_> = command.split(' ').chain(["--format", "json"]).collect();
    folder.command(&arguments).stdout(Stdio::piped()).spawn().expect("the binary runs")
}

fn interrupt(child: &Child) {
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -INT {}", child.id())])
            .status()
            .is_ok_and(|status| status.success())
    );
}

/// After a second of its own time, however busy the machine is, it is searching.
fn interrupted(folder: &Folder, command: &str) -> (Option<i32>, Value) {
    let child = start(folder, &format!("{command} --max-states 1000000000"));
    let ticks = || {
        let status = fs::read_to_string(format!("/proc/{}/stat", child.id())).expect("a process");
        assert!(!status.contains(") Z "), "`{command}` ended by itself");
        status.split(' ').nth(13).and_then(|ticks| ticks.parse::<u32>().ok()).expect("its time")
    };
    while ticks() < 100 {
        std::thread::sleep(Duration::from_millis(20));
    }
    interrupt(&child);
    let output = child.wait_with_output().expect("it ends");
    (output.status.code(), serde_json::from_slice(&output.stdout).unwrap_or_default())
}

#[test]
fn verify_keeps_the_verdicts_already_reached() {
    let folder = Folder::with_copies(&["verification/Temporal.sysml"]);
    let case = |name: &str, value: i32| {
        let objective = format!("objective {{ require constraint {{ eventually(counter.count == {value}) }} }}");
        format!("verification def {name} {{ subject counter : Counter; {objective} }}")
    };
    let counter = "part def Counter { attribute count : ScalarValues::Integer := 0; exhibit state Mode {
        entry; then On; state On; transition first On do assign count := count + 1 then On; } }";
    folder.write("m.sysml", [counter.into(), case("Near", 2), case("Never", -1)].join("\n"));
    let (status, report) = interrupted(&folder, "verify m.sysml");
    let cases = &report["cases"];
    assert_eq!([&cases[0]["verdict"], &cases[1]["verdict"]], ["passed", "inconclusive"]);
    assert_eq!((status, &cases[1]["message"]), (Some(3), &"the search was interrupted".into()));
    assert!(folder.path(".artifacts/m/Near/witness.json").exists());
}

#[test]
fn explore_reports_the_outcomes_found_so_far() {
    let (status, report) = interrupted(&Folder::with(&[("m.sysml", ENDLESS)]), "explore");
    assert_eq!((status, &report["complete"]), (Some(3), &false.into()));
    assert_eq!(report["outcomes"][0]["values"]["n"], 1);
    assert!(report["diagnostics"].to_string().contains("the search was interrupted"), "{report}");
}

#[test]
fn run_reports_where_it_was() {
    let (status, report) = interrupted(&Folder::with(&[("m.sysml", ENDLESS)]), "run");
    assert_eq!(status, Some(3));
    assert!(report["unfinished"]["values"]["n"].as_u64() > Some(1), "{report}");
}

#[test]
fn an_unfinished_scenario_is_not_updated() {
    let folder = Folder::with(&[("m.sysml", ENDLESS), ("m.expected.json", "{}")]);
    let (status, report) = interrupted(&folder, "test --update");
    assert_eq!((status, &report["tests"][0]["status"]), (Some(3), &"undecided".into()));
    assert_eq!(folder.read("m.expected.json"), "{}");
}

#[test]
fn watching_ends_well_during_a_round_and_between_two() {
    let folder = Folder::with(&[("m.sysml", ENDLESS)]);
    assert_eq!(interrupted(&folder, "explore --watch").0, Some(0));
    let mut child = start(&folder, "check --watch");
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    interrupt(&child);
    assert_eq!(child.wait().unwrap().code(), Some(0));
}
