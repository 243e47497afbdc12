//! The witnesses of liveness cases: how the files carry a loop, and what `replay` asks of one.

use std::fs;

use serde_json::{Value, json};

use crate::folder::{Folder, findings};
use crate::verify::with_suite_model;

fn verified(case: &str, options: &[&str]) -> (Folder, Value) {
    let (folder, _) = with_suite_model("verification/liveness.sysml");
    let (_, report) = folder.json(&[&["verify", "liveness.sysml", "--case", case], options].concat());
    (folder, report)
}

/// What `replay` says of a run of the gate through these states, in which all else is left open.
fn replayed(case: &str, states: &[&str], loops_to: Option<usize>, options: &[&str]) -> String {
    let (folder, _) = with_suite_model("verification/liveness.sysml");
    let step = |state: &&str| json!({ "values": [{ "variable": "root.it.Mode.activeState", "value": format!("root.it.Mode.{state}") }] });
    let steps: Vec<_> = states.iter().map(step).collect();
    folder.write(
        "run.json",
        json!({ "initializedStep": steps[0], "steps": steps[1..], "loopsTo": loops_to }).to_string(),
    );
    let (_, report) = folder.json(&[&["replay", "run.json", "liveness.sysml", "--case", case], options].concat());
    let message = report["message"].as_str().expect("a message").replace("every step is possible, but ", "");
    format!("{}: {message}", report["status"].as_str().expect("a status"))
}

#[test]
fn every_file_says_where_the_loop_begins() {
    let (folder, report) = verified("PressingKeepsItOpen", &["--html", "page.html"]);
    assert_eq!((&report["cases"][0]["steps"], &report["cases"][0]["loops_to"]), (&json!(4), &json!(3)));
    let read = |name: &str| fs::read_to_string(folder.path(name)).expect("a file of the witness");
    let of_case = |name| format!(".artifacts/liveness/PressingKeepsItOpen/{name}");
    for name in ["witness.json", "trace.json"] {
        assert_eq!(serde_json::from_str::<Value>(&read(&of_case(name))).expect("JSON")["loopsTo"], 3);
    }
    assert_eq!(read(&of_case("witness.oxsts")).matches("step := 4").count(), 2);
    assert!(read(&of_case("trace.sysml")).contains("attribute loopsTo : ScalarValues::Natural = 3;"));
    let picture = folder.run(&["draw", "liveness.sysml", "--witness", &of_case("witness.oxsts"), "--as", "mermaid"]);
    assert!([read("page.html"), picture.stdout].iter().all(|text| text.contains("step 4 repeats for ever")));
    let again = folder.json(&["verify", "liveness.sysml", "--case", "PressingKeepsItOpen"]).1;
    assert_eq!(again["cases"], report["cases"], "the cache keeps the loop");
}

#[test]
fn replay_accepts_any_lasso_that_fails_the_case() {
    let round = ["Closed", "Opening", "Opening", "Open", "Open", "Open", "Open", "Open"];
    assert_eq!(
        replayed("PressingKeepsItOpen", &round, Some(4), &[]),
        "valid: a run of 7 steps that decides the case: steps 5 to 7 repeat for ever"
    );
}

#[test]
fn replay_says_why_a_run_is_no_lasso() {
    let round = ["Closed", "Opening", "Opening", "Open", "Open", "Open", "Closed", "Closed"];
    for (case, length, loops_to, reason) in [
        (
            "NobodyNeedPress",
            2,
            Some(0),
            "step 1: the loop does not close: `root.it.Mode.activeState` is not as after step 0",
        ),
        ("NobodyNeedPress", 2, None, "step 1: the run neither loops nor is stuck at the end"),
        ("NobodyNeedPress", 8, Some(6), "step 5: the awaited condition comes true"),
        ("PressingKeepsItOpen", 7, Some(0), "step 6: the awaited condition comes true"),
    ] {
        assert_eq!(replayed(case, &round[..length], loops_to, &[]), format!("invalid: {reason}"));
    }
    assert_eq!(replayed("ADeadlineComes", &["Closed"; 2], Some(0), &[]), "invalid: step 1: the trigger never holds");
    assert_eq!(
        replayed("ItCanAlwaysClose", &round[..5], Some(3), &[]),
        "invalid: step 4: the awaited condition can still come true"
    );
    assert_eq!(
        replayed("ADeadlineComes", &round[..3], Some(1), &["--semantics", "clock"]),
        "invalid: step 2: the loop is unfair: it lets no time pass, while a deadline is ahead"
    );
    assert_eq!(
        replayed("ADeadlineComes", &round[..2], Some(5), &[]),
        "errored: `loopsTo` is 5, but the last step is 1"
    );
}

#[test]
fn spin_is_not_asked_about_liveness() {
    let (_, report) = verified("ADeadlineComes", &["--engine", "spin"]);
    assert_eq!(report["cases"][0]["verdict"], "not_supported");
}

fn decided(declarations: &str, property: &str) -> (String, Vec<String>) {
    let model = format!(
        "private import ScalarValues::*; {declarations}
        part def S {{ attribute n : Integer := 0; exhibit state M {{ entry; then A; state A;
            transition first A if n < 2 do assign n := n + 1 then A; }} }}
        verification def V {{ subject s : S; objective {{ require constraint {{ {property} }} }} }}"
    );
    let (_, report) = Folder::with(&[("model.sysml", &model)]).json(&["verify"]);
    let codes = findings(&report).iter().filter_map(|it| Some(it.rsplit(' ').next()?.to_owned())).collect();
    (report["cases"][0]["verdict"].as_str().expect("a verdict").to_owned(), codes)
}

#[test]
fn a_trigger_that_never_holds_makes_a_pass_empty() {
    let library = "private import Temporal::*;";
    assert_eq!(decided(library, "leadsTo(s.n == 1, s.n == 2)"), ("passed".into(), Vec::new()));
    assert_eq!(decided(library, "leadsTo(s.n == 3, false)"), ("passed".into(), vec!["empty-pass".into()]));
    assert_eq!(decided(library, "mustAlways(inevitably(s.n == 2))").0, "errored");
}

#[test]
fn a_calculation_with_a_body_is_no_operator() {
    let declared = |body| format!("calc def leadsTo {{ in a : Boolean; in b : Boolean; {body} }}");
    assert_eq!(decided(&declared("return : Boolean;"), "leadsTo(s.n == 1, s.n == 2)").0, "passed");
    assert_eq!(decided(&declared("a implies b"), "leadsTo(s.n == 1, s.n == 2)").0, "failed");
    assert_eq!(decided(&declared("return : Boolean = a implies b;"), "leadsTo(s.n == 1, s.n == 2)").0, "failed");
}

#[test]
fn a_package_that_hides_what_a_trace_needs_is_named() {
    let (folder, _) = with_suite_model("verification/liveness.sysml");
    folder.write("clocks.sysml", "package Time;");
    let output = folder.run(&["verify", "liveness.sysml", "--case", "NobodyNeedPress"]);
    assert!(output.stdout.contains("clocks.sysml:1:9") && output.stdout.contains("this hides"), "{}", output.stdout);
}
