//! `pipeline referee`, and the snapshots of `pipeline test`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::emit::model;
use crate::folder::{Folder, findings};

const REFEREE: [&str; 4] = ["referee", "model.uml", "--record", "record.json"];

fn suite(name: &str) -> Folder {
    let folder = Folder::with(&[]);
    folder.write("model.uml", model(&format!("{name}.uml")));
    folder.write("record.json", model(&format!("{name}.record.json")));
    folder
}

fn edit(folder: &Folder, file: &str, from: &str, to: &str) {
    let text = fs::read_to_string(folder.path(file)).expect("a file");
    assert!(text.contains(from), "{from}");
    folder.write(file, text.replacen(from, to, 1));
}

fn referee(folder: &Folder, options: &[&str]) -> (i32, Value) {
    folder.json(&[&REFEREE, options].concat())
}

fn names_in(report: &Value, bucket: &str) -> Vec<String> {
    let rows = report["rows"].as_array().expect("rows").iter();
    rows.filter(|row| row["bucket"] == bucket).filter_map(|row| Some(row["name"].as_str()?.to_owned())).collect()
}

#[test]
fn every_activity_of_our_models_passes() {
    for name in ["flows", "structures", "objects", "events"] {
        let (status, report) = referee(&suite(name), &[]);
        assert_eq!((status, &report["unrecorded"]), (0, &json!([])), "{report:#}");
        assert_eq!(Some(names_in(&report, "pass").len()), report["rows"].as_array().map(Vec::len), "{report:#}");
    }
}

#[test]
fn a_changed_literal_guard_edge_or_record_fails() {
    let guard = "target=\"Route-out_ones\">\n      <guard xmi:type=\"uml:LiteralInteger\" value=\"1\"";
    for (name, file, from, to, failing) in [
        ("flows", "model.uml", r#"value="120""#, r#"value="121""#, "Fare"),
        ("flows", "model.uml", guard, &guard.replace("\"1\"", "\"9\""), "Route"),
        ("flows", "model.uml", r#"source="Fare-both_ways.twice""#, r#"source="Fare-fee.result""#, "Fare"),
        ("flows", "record.json", "275", "276", "Fare"),
        ("flows", "record.json", "[3, 2, 1]", "[1, 2, 3]", "Countdown"),
        ("flows", "record.json", "Hello", "Hullo", "Greet"),
        ("flows", "record.json", r#""first": 24"#, r#""first": 25"#, "LastSeat"),
        ("objects", "record.json", r#""spare", "type": "Book""#, r#""spare", "type": "Atlas""#, "Burn"),
        ("objects", "record.json", r#""cover": "hard""#, r#""cover": "soft""#, "Publish"),
    ] {
        let folder = suite(name);
        edit(&folder, file, from, to);
        let (status, report) = referee(&folder, &["--filter", failing]);
        assert_eq!((status, names_in(&report, "fail")), (1, vec![failing.to_owned()]), "{from}: {report:#}");
    }
}

#[test]
fn an_owned_behaviour_fails_with_the_activity_that_runs_it() {
    let folder = suite("events");
    edit(&folder, "record.json", "[50, 20]", "[50]");
    folder.snapshot("referee_failure", &REFEREE);
}

#[test]
fn a_row_with_nothing_to_compare_does_not_pass() {
    let folder = suite("flows");
    folder.write("record.json", r#"{"activities": [{"name": "Greet"}, {"name": "Gone"}]}"#);
    assert_eq!(names_in(&referee(&folder, &[]).1, "fail"), ["Greet", "Gone"]);
}

#[test]
fn a_search_that_meets_a_bound_is_undecided() {
    let (status, report) = referee(&suite("flows"), &["--filter", "LastSeat", "--max-states", "2"]);
    assert_eq!((status, names_in(&report, "pass")), (3, Vec::new()), "{report:#}");
}

#[test]
fn firing_for_each_token_differs_by_design_under_the_core_rules() {
    let folder = suite("flows");
    let refired =
        r#""refired": [{"activity": "DoubleEach", "action": "double", "id": "DoubleEach-double", "fires": 3}]"#;
    edit(&folder, "record.json", r#""name": "DoubleEach","#, &format!(r#""name": "DoubleEach", {refired},"#));
    let core = referee(&folder, &["--rules", "core"]).1;
    assert_eq!(names_in(&core, "differs-by-design"), ["DoubleEach"]);
    assert_eq!(names_in(&core, "not-expressible"), ["LastSeat", "Rota", "Greet", "Capacity"]);
    assert!(names_in(&referee(&folder, &[]).1, "pass").contains(&"DoubleEach".to_owned()));
}

#[test]
fn a_difference_in_firing_is_only_advice() {
    let folder = suite("flows");
    let events = r#""events": [{"kind": "Fire", "activity": "Double", "action": "multiply"}]"#;
    edit(&folder, "record.json", r#""name": "Double","#, &format!(r#""name": "Double", {events},"#));
    let row = &referee(&folder, &[]).1["rows"][0];
    assert_eq!(
        (&row["bucket"], &row["fired"]),
        (&json!("pass"), &json!(["`multiply` fires only in the record", "`add` runs only here"]))
    );
}

#[test]
fn a_model_with_another_digest_is_not_judged() {
    let folder = Folder::with(&[("model.uml", "abc")]);
    let record = |digest| json!({"provenance": {"models": [{"file": "model.uml", "digest": digest}]}, "activities": [{"name": "A"}]});
    folder.write("record.json", record("00").to_string());
    let (status, report) = referee(&folder, &[]);
    assert!(
        status == 2 && findings(&report).contains(&"model.uml:1 stale-record".to_owned()) && report["rows"].is_null()
    );
    folder.write("record.json", record("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad").to_string());
    assert_eq!(findings(&referee(&folder, &[]).1), ["model.uml:1 malformed-xmi"]);
    folder.write("record.json", record("00").to_string().replace("model.uml", "modle.uml"));
    let output = folder.run(&REFEREE);
    assert!(output.status == 2 && output.stderr.contains("pins modle.uml"), "{}", output.stderr);
}

#[test]
fn the_baseline_names_each_row_that_moved() {
    let folder = suite("flows");
    let with = |options: &[&str]| referee(&folder, &[&["--baseline", "baseline.json"], options].concat());
    assert_eq!((with(&["--update"]).0, with(&["--check"]).0), (0, 0));
    assert_eq!(with(&["--check", "--rules", "core"]).0, 1);
    edit(&folder, "record.json", "275", "276");
    for (option, status) in [("--check", 1), ("--update", 0)] {
        let (found, report) = with(&[option]);
        assert_eq!((found, &report["baseline"]["moved"]), (status, &json!(["model.uml: Fare: pass -> fail"])));
    }
    assert_eq!(with(&["--check"]).0, 0);
    assert_eq!(
        folder.run(&[&REFEREE[..], &["--baseline", "baseline.json", "--check", "--filter", "Fare"]].concat()).status,
        2
    );
}

#[test]
fn the_report_does_not_depend_on_the_threads() {
    let folder = suite("structures");
    assert_eq!(referee(&folder, &["--jobs", "1"]), referee(&folder, &["--jobs", "5"]));
}

#[test]
fn an_edit_explores_only_its_activity_and_the_callers_again() {
    let folder = suite("flows");
    let mut command = folder.command(&[&REFEREE[..], &["--watch", "--stats", "--format", "json"]].concat());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut rounds = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
    let mut work = || {
        let round: Value = serde_json::from_str(&rounds.next()?).ok()?;
        Some(json!([round["stats"]["queries"]["emit_activity"], round["searches"]]))
    };
    let first = work();
    folder.write(".saved", model("flows.uml").replacen(r#"value="10""#, r#"value="100""#, 1));
    let second = fs::rename(folder.path(".saved"), folder.path("model.uml")).ok().and_then(|()| work());
    child.kill().and_then(|()| child.wait()).unwrap();
    // `IsBig`, and `KeepBig` which calls it.
    assert_eq!((first, second), (Some(json!([16, 16])), Some(json!([2, 2]))));
}

#[test]
fn snapshots_are_recorded_and_then_compared() {
    let folder = suite("flows");
    let status = |arguments: &[&str]| folder.run(arguments).status;
    assert_eq!([status(&["test"]), status(&["test", "--update"]), status(&["test"])], [1, 0, 0]);
    edit(&folder, "model.uml", r#"value="120""#, r#"value="130""#);
    folder.snapshot("test_uml_snapshot", &["test"]);
}
