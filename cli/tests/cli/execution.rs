//! `run`, `explore` and `test`.

use serde_json::{Value, json};

use crate::folder::{Folder, findings, repository};

const RACE: &str = "action def Claim {
    attribute owner := 0;
    action left { assign owner := 1; }
    action right { assign owner := 2; }
}";

const LAMP: &str = "package Lamp {
    private import ScalarValues::*;
    enum def Colour { white; red; }
    attribute def Set { attribute level : Integer; }
    part def Room {
        part lamp {
            attribute colour : Colour := Colour::white;
            attribute level : Integer := 0;
            port knob;
            exhibit state mode {
                entry; then off;
                state off;
                accept set : Set via knob do assign level := set.level then on;
                state on;
            }
        }
    }
}";

fn model(text: &str) -> Folder {
    Folder::with(&[("m.sysml", text)])
}

fn values(report: &Value) -> Vec<Value> {
    report["outcomes"].as_array().expect("outcomes").iter().map(|outcome| outcome["values"].clone()).collect()
}

#[test]
fn our_scenarios_pass_and_their_models_are_valid() {
    let (folder, suite) = (Folder::with(&[]), repository("suites/behavior").display().to_string());
    let (status, report) = folder.json(&["test", &suite, "--max-states", "100000"]);
    assert_eq!((status, findings(&report)), (0, Vec::new()));
    assert!(report["tests"].as_array().is_some_and(|tests| tests.len() > 12));
    assert_eq!(findings(&folder.json(&["check", &suite]).1), Vec::<String>::new());
}

#[test]
fn a_race_is_shown_in_the_source() {
    model(RACE).snapshot("explore_race", &["explore"]);
}

#[test]
fn a_trace_marks_each_choice_point() {
    model(RACE).snapshot("run_trace", &["run", "--trace", "--schedule", "reverse"]);
}

#[test]
fn a_deadlock_says_what_each_token_waits_for() {
    let text = "item def Go;\naction def Wait {\n    action a accept Go;\n    then both;\n    action b;\n    then both;\n    join both;\n}";
    model(text).snapshot("explore_deadlock", &["explore"]);
}

#[test]
fn a_stored_schedule_replays_and_a_foreign_one_is_misuse() {
    let folder = model(RACE);
    for outcome in folder.json(&["explore"]).1["outcomes"].as_array().unwrap() {
        folder.write("s.txt", outcome["schedule"].as_str().unwrap());
        assert_eq!(values(&folder.json(&["run", "--schedule", "replay:s.txt"]).1), [outcome["values"].clone()]);
    }
    folder.write("s.txt", "choices 1/7");
    assert_eq!(folder.run(&["run", "--schedule", "replay:s.txt"]).status, 2);
}

#[test]
fn the_command_line_sets_values_and_sends_signals() {
    let folder = model(LAMP);
    let (status, report) =
        folder.json(&["run", "--set", "lamp.colour=red", "--send", "Set(level = 3) to lamp via knob at 2 [min]"]);
    assert_eq!((status, values(&report)), (0, vec![json!({"lamp.colour": "red", "lamp.level": 3})]));
    assert_eq!(
        (report["time"].as_f64(), &report["outcomes"][0]["active_paths"]),
        (Some(120.0), &json!(["lamp.mode.on"]))
    );
    let misuses = [
        ["--set", "lamp.level=true"],
        ["--set", "lamp.level=1; part p"],
        ["--send", "Sett"],
        ["--observe", "lamp.levl"],
        ["--entry", "Rom"],
    ];
    for [option, value] in misuses {
        assert_eq!(folder.run(&["run", option, value]).status, 2, "{option} {value}");
    }
}

#[test]
fn a_cyclic_timed_machine_closes() {
    let folder = model(
        "state def Blink { entry; then a; state a; accept after 1 [SI::s] then b; state b; accept after 2 [SI::s] then a; }",
    );
    let (status, report) = folder.json(&["explore"]);
    assert_eq!((status, &report["complete"], &report["endless"]["time_passes"]), (0, &json!(true), &json!(true)));
    assert_eq!(folder.json(&["run"]).0, 3);
    assert_eq!(folder.json(&["run", "--until", "4"]).1["outcomes"][0]["active"], json!(["b"]));
}

#[test]
fn regions_that_share_nothing_are_not_interleaved() {
    let region = |n| {
        format!(
            "attribute n{n} := 0; state r{n} {{ entry; then a; state a; accept after 1 [SI::s] do assign n{n} := 1 then b; state b; }}"
        )
    };
    let text = format!("state def Wide parallel {{ {} }}", (0..40).map(region).collect::<String>());
    assert_eq!(model(&text).json(&["explore", "--max-states", "200"]).1["complete"], json!(true));
}

#[test]
fn growth_without_end_is_undecided() {
    let texts = [
        "calc def F { in n; F(n + 1) } action def A { out x = F(0); }",
        "action def A { attribute s = \"ab\"; while true { assign s := s + s; } }",
        "action def A { action again : A; }",
        "action def A { first start; then merge m; then action p { out y = 1; } then decide; if false then c; else m; action c { in x; } flow p.y to c.x; }",
    ];
    for text in texts {
        let (status, report) = model(text).json(&["run", "--entry", "A"]);
        assert_eq!((status, findings(&report)), (3, vec!["m.sysml:1 unfinished".to_owned()]), "{text}");
    }
    let counter = "action def A { attribute n := 0; first start; then merge m; then assign n := n + 1; then m; }";
    let (status, report) = model(counter).json(&["explore", "--max-states", "50"]);
    assert_eq!((status, &report["complete"]), (3, &json!(false)));
}

#[test]
fn a_refusal_or_an_error_stops_only_the_entries_that_reach_it() {
    let folder = model(
        "action def Vague { action a[0..*]; }\naction def Broken { assign nothing := 1; }\naction def Fine { out x = 1; }",
    );
    let outcomes = |entry| values(&folder.json(&["run", "--entry", entry]).1).len();
    assert_eq!(["Vague", "Broken", "Fine"].map(outcomes), [0, 0, 1]);
}

#[test]
fn update_records_the_outcomes_and_a_change_then_fails() {
    let folder = Folder::with(&[("m.sysml", RACE), ("m.expected.json", "{\"entry\": \"Claim\"}")]);
    assert_eq!(
        [&["test"][..], &["test", "--update"], &["test"]].map(|arguments| folder.run(arguments).status),
        [1, 0, 0]
    );
    folder.write("m.sysml", RACE.replace(":= 2", ":= 3"));
    let output = folder.run(&["test", "--format", "junit"]);
    assert!(output.status == 1 && output.stdout.contains("listed, but not reached"), "{}", output.stdout);
}

#[test]
fn a_scenario_with_a_misspelt_key_or_no_model_fails() {
    for (name, text) in [("m.expected.json", "{\"outcomes\": [{\"valeus\": {}}]}"), ("gone.expected.json", "{}")] {
        assert_eq!(Folder::with(&[("m.sysml", RACE), (name, text)]).run(&["test"]).status, 1, "{name}");
    }
}

#[test]
fn a_malformed_scenario_is_reported_in_its_own_text() {
    for (scenario, line) in [
        (
            "{\n  \"entry\": \"A\",}",
            "m.expected.json:2:16: error[failed-scenario]: the scenario is not JSON: trailing comma",
        ),
        ("{\"send\": \"Go\"}", "this is not a scenario: found string \"Go\", expected a list"),
        (r#"{"outcomes": [{"values": {"x": 1, "x": 2}}]}"#, "the key `x` is repeated"),
    ] {
        let folder = Folder::with(&[("m.sysml", "action def A;"), ("m.expected.json", scenario)]);
        let output = folder.run(&["test", "--format", "short"]);
        assert!(output.status == 1 && output.stdout.contains(line), "{}", output.stdout);
    }
}
