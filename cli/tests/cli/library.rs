//! `verify --semantics library`, on the models of `suites/library` and on generated ones.
//!
//! In that suite a comment before each case gives its verdict. What differs under an option follows, as in
//! `; patient: passed`.

use std::fmt::Write;

use serde_json::Value;

use crate::differential::Random;
use crate::folder::{Folder, findings};
use crate::spin::column;

const VARIANTS: [(&str, &[&str]); 3] =
    [("", &[]), ("unreduced", &["--no-reduce"]), ("patient", &["--environment", "patient"])];
const WITNESS: &str = ".artifacts/brewer/ColdWhenIdle/witness.oxsts";

fn library(folder: &Folder, arguments: &[&str]) -> (i32, Value) {
    folder.json(&[arguments, &["--semantics", "library"]].concat())
}

fn brewer() -> Folder {
    Folder::with_copies(&["library/brewer.sysml"])
}

#[track_caller]
fn assert_suite_model(file: &str) {
    let folder = Folder::with_copies(&[&format!("library/{file}")]);
    let text = folder.read(file);
    let lines: Vec<_> = text.lines().collect();
    for (variant, options) in VARIANTS {
        let (_, report) = library(&folder, &[&["verify", file, "--max-states", "5000"], options].concat());
        let cases = report["cases"].as_array().expect("a list of cases");
        assert_eq!(cases.len(), text.matches("verification def").count(), "{report:#}");
        assert!(findings(&report).iter().all(|finding| !finding.ends_with("unwritten-trace")), "{report:#}");
        for case in cases {
            let mut comment =
                lines[case["line"].as_u64().expect("a line") as usize - 2].trim_start_matches("// ").split("; ");
            let usual = comment.next();
            let expected = comment.find_map(|each| each.strip_prefix(variant)?.strip_prefix(": ")).or(usual);
            assert_eq!(case["verdict"].as_str(), expected, "{options:?}: {case:#}");
            let (name, artifacts) =
                (case["name"].as_str().expect("a name"), case["artifacts"].as_str().expect("a folder"));
            for form in
                ["witness.oxsts", "witness.json"].iter().filter(|_| !case["steps"].is_null() && variant != "unreduced")
            {
                let witness = format!("{artifacts}/{form}");
                let (_, replayed) = library(&folder, &[&["replay", &witness, file, "--case", name], options].concat());
                assert_eq!(replayed["status"], "valid", "{options:?}: {case:#} {replayed:#}");
            }
        }
    }
}

#[test]
fn a_do_action_that_is_cut_off() {
    assert_suite_model("brewer.sysml");
}

#[test]
fn what_the_environment_sends_and_when() {
    assert_suite_model("environment.sysml");
}

#[test]
fn actions_pseudostates_errors_and_endless_runs() {
    assert_suite_model("behaviours.sysml");
}

#[test]
fn replay_names_the_first_disagreement() {
    let folder = brewer();
    library(&folder, &["verify"]);
    let witness = folder.read(WITNESS);
    let objection = |tampered: String| {
        folder.write("tampered.oxsts", tampered);
        let (status, report) = library(&folder, &["replay", "tampered.oxsts", "brewer.sysml"]);
        assert_eq!((status, &report["status"]), (1, &"invalid".into()), "{report:#}");
        report["message"].as_str().expect("a message").to_owned()
    };
    assert_eq!(
        objection(witness.replacen("ground.value == false", "ground.value == true", 2)),
        "step 0 (initialization): `root.brewer.ground.value == true` does not hold: the model has false"
    );
    assert_eq!(
        objection(witness.replace("Order via", "Cancel via")),
        "step 1: `root.brewer.input == \"Cancel via panel\"` does not hold: the model has \"Order via panel\""
    );
    let (last, end) = (witness.rfind("} or {").expect("a last step"), witness.rfind("}\n\nprop").expect("an end"));
    assert!(objection(format!("{}{}", &witness[..last], &witness[end..])).ends_with("is not false at the end"));
    assert!(folder.run(&["replay", WITNESS, "brewer.sysml"]).stdout.contains("witness of `--semantics library`"));
}

#[test]
fn a_loop_must_close_and_be_fair() {
    let folder = Folder::with_copies(&["library/behaviours.sysml"]);
    library(&folder, &["verify", "--case", "TimePassesInALoop"]);
    let mut witness: Value =
        serde_json::from_str(&folder.read(".artifacts/behaviours/TimePassesInALoop/witness.json")).expect("JSON");
    let message = |witness: &Value, case| {
        folder.write("edited.json", witness.to_string());
        library(&folder, &["replay", "edited.json", "behaviours.sysml", "--case", case]).1["message"].to_string()
    };
    assert!(message(&witness, "ThereIsNoWayBack").contains("the awaited condition comes true"));
    witness["steps"].as_array_mut().expect("steps").pop();
    assert!(message(&witness, "TimePassesInALoop").contains("the loop does not close"));
    // The environment pokes the kettle twice, with no time in between.
    let step = |input: &str| serde_json::json!({"values": [{"variable": "root.it.time", "value": "0"}, {"variable": "root.it.input", "value": input}]});
    let poke = [step("\"Go\""), step("nothing"), step("nothing")];
    let steps = [poke.clone(), poke.clone(), poke].concat();
    let flood = serde_json::json!({"initializedStep": step("nothing"), "steps": steps, "loopsTo": 3});
    assert!(
        message(&flood, "TheEnvironmentCannotStopTheClock").contains("unfair"),
        "{}",
        message(&flood, "TheEnvironmentCannotStopTheClock")
    );
}

#[test]
fn what_cannot_apply_is_refused() {
    let folder = Folder::with_copies(&["library/brewer.sysml", "gamma/Lift.gamma"]);
    for option in [
        ["--engine", "spin"],
        ["--priority", "bottom-up"],
        ["--ports", "slot"],
        ["--subject", "Brewer"],
        ["--emit-promela", "m.pml"],
    ] {
        let output = folder.run(&[&["verify", "brewer.sysml", "--semantics", "library"], &option[..]].concat());
        assert_eq!(output.status, 2);
        assert!(output.stderr.contains(option[0]) && output.stderr.contains("does not go with"), "{}", output.stderr);
    }
    assert_eq!(folder.run(&["verify", "--environment", "patient"]).status, 2);
    let (status, report) = library(&folder, &["verify", "Lift.gamma"]);
    assert_eq!((status, &report["cases"][0]["message"]), (3, &"a Gamma model has no token semantics".into()));
    assert!(column(&report, "verdict").iter().all(|verdict| verdict == "not_supported"));
    assert!(folder.run(&["verify", "brewer.sysml"]).stdout.contains("or verify with `--semantics library`"));
}

#[test]
fn threads_and_the_cache_change_nothing() {
    let folder = Folder::with_copies(&["library/environment.sysml"]);
    let verify = |options: &[&str]| {
        let (_, mut report) = library(&folder, &[&["verify", "--stats", "--html", "page.html"], options].concat());
        let mut files = folder.files(".artifacts/environment");
        files.retain(|name, _| !name.ends_with("report.json"));
        (report["stats"]["queries"]["search"].take().as_u64(), report["cases"].take(), files, folder.read("page.html"))
    };
    let (one, two, cached) = (verify(&["--jobs", "1", "--no-cache"]), verify(&["--jobs", "2"]), verify(&[]));
    assert_eq!(one, two);
    assert!(cached.0 < two.0, "{:?} searches, and then {:?}", two.0, cached.0);
    assert_eq!((cached.1, cached.2, cached.3), (two.1, two.2, two.3));
    assert_eq!((&one.1[0]["semantics"], &one.1[0]["tick"]), (&"library".into(), &Value::Null));
    folder.write(
        "environment.sysml",
        folder.read("environment.sysml").replace("level <= 3 } }\nitem", "level <= 2 } }\nitem"),
    );
    assert_eq!(verify(&[]).1[3]["verdict"], "failed");
}

#[test]
fn subsystems_that_share_nothing_add_up_unless_a_case_joins_them() {
    let lamp = |index| format!("port p{index}; part l{index} : Lamp; bind p{index} = l{index}.p;\n");
    let case = |name, property| {
        format!(
            "verification def {name} {{ subject it : Hall; objective {{ require constraint {{ {property} }} }} }}\n"
        )
    };
    let text = format!(
        "private import Temporal::*; item def Go;
        part def Lamp {{ port p; attribute on := false; exhibit state {{
            entry; then Ready; state Ready; transition first Ready accept Go via p do assign on := not on then Ready;
        }} }}
        part def Hall {{ {} }} {} {}",
        (0..40).map(lamp).collect::<String>(),
        case("Alone", "it.l0.on or not it.l0.on"),
        case("Joined", "eventually(it.l3.on and it.l39.on)")
    );
    let (status, report) = library(&Folder::with(&[("m.sysml", &text)]), &["verify", "--max-states", "200"]);
    assert_eq!((status, &report["cases"][1]["steps"]), (0, &2.into()), "{report:#}");
}

/// One machine, each of whose transitions waits for an item or a time, means the same under both semantics.
fn lone_machine(random: &mut Random) -> String {
    let mut text = String::from(
        "private import ScalarValues::*; private import Temporal::*;
        item def Red; item def Blue { attribute dark : Boolean; } port def Belt { in item red : Red; in item blue : Blue; }
        part def Lone { port inlet : Belt; attribute count : Integer := 0; attribute limit : Boolean;
            exhibit state Mode { entry; then S0;\n",
    );
    for state in 0..4 {
        let body = random.one_of(&[
            ";",
            ";",
            " { entry assign count := (count + 1) % 3; }",
            " { exit assign count := 2 - count; }",
        ]);
        _ = writeln!(text, "state S{state}{body}");
    }
    for index in 0..6 {
        let trigger = random.one_of(&[
            "accept Red via inlet",
            "accept Red via inlet if count == 1",
            "accept Red if limit",
            "accept b : Blue via inlet if b.dark == limit",
            "accept after 2 [SI::s]",
            "accept after 3 [SI::s]",
        ]);
        let effect = random.one_of(&["", "do assign count := (count + 1) % 3", "do assign count := 0"]);
        _ = writeln!(text, "transition first S{} {trigger} {effect} then S{};", index % 4, random.below(4));
    }
    text += "} }\n";
    for (state, count) in (0..4).flat_map(|state| (0..3).map(move |count| (state, count))) {
        let property = format!("eventually(isStateActive(it.Mode.S{state}) and it.count == {count})");
        _ = writeln!(
            text,
            "verification def C{state}{count} {{ subject it : Lone; objective {{ require constraint {{ {property} }} }} }}"
        );
    }
    text
}

#[test]
fn tick_gives_the_same_verdicts_where_both_apply() {
    let mut verdicts = Vec::new();
    for seed in 0..std::env::var("PIPELINE_SEEDS").ok().and_then(|count| count.parse().ok()).unwrap_or(8) {
        let text = lone_machine(&mut Random(seed));
        let folder = Folder::with(&[("m.sysml", &text)]);
        let ours = column(&library(&folder, &["verify"]).1, "verdict");
        assert_eq!(ours, column(&folder.json(&["verify"]).1, "verdict"), "{text}");
        verdicts.extend(ours);
    }
    assert!(verdicts.contains(&"passed".into()) && verdicts.contains(&"failed".into()));
}
