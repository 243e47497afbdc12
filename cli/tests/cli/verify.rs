//! `verify`, on the models of `suites/verification` and `suites/gamma` and on small ones.
//!
//! In those suites a comment before each case gives its verdict and the length of its witness, as in `// failed in 2`.
//! What differs under an option follows, as in `; clock: passed`.

use std::fs;

use serde_json::Value;

use crate::folder::{Folder, findings, repository};

const VARIANTS: [(&str, &[&str]); 5] = [
    ("", &[]),
    ("unreduced", &["--no-reduce"]),
    ("clock", &["--semantics", "clock"]),
    ("top-down", &["--priority", "top-down"]),
    ("fifo", &["--ports", "fifo"]),
];

/// A folder with a model of a suite in it, and the temporal calculations beside it.
pub(crate) fn with_suite_model(path: &str) -> (Folder, String) {
    let read = |path: &str| fs::read_to_string(repository("suites").join(path)).expect("a model of the suite");
    let (folder, text) = (Folder::with(&[]), read(path));
    folder.write("Temporal.sysml", read("verification/Temporal.sysml"));
    folder.write(path.rsplit('/').next().expect("a name"), &text);
    (folder, text)
}

fn outcome(case: &Value) -> String {
    let verdict = case["verdict"].as_str().expect("a verdict");
    case["steps"].as_u64().map_or(verdict.to_owned(), |steps| format!("{verdict} in {steps}"))
}

fn cases(report: &Value) -> &[Value] {
    report["cases"].as_array().expect("a list of cases")
}

/// Each property with `not` before it.
fn negated(text: &str) -> String {
    let negate = |rest: &str| {
        let (property, rest) = rest.split_once('}').expect("a closing brace");
        let operators = ["eventually", "mustAlways", "inevitably", "leadsTo", "alwaysPossible"];
        let operator = if operators.iter().any(|operator| property.contains(operator)) { "" } else { "mustAlways" };
        format!("not ({operator}({property})) }}{rest}")
    };
    let mut pieces = text.split("require constraint {");
    pieces
        .next()
        .into_iter()
        .map(str::to_owned)
        .chain(pieces.map(negate))
        .collect::<Vec<_>>()
        .join("require constraint {")
}

#[track_caller]
fn assert_suite_model(path: &str) {
    let ((folder, text), file) = (with_suite_model(path), path.rsplit('/').next().expect("a name"));
    let lines: Vec<_> = text.lines().collect();
    let expected = |case: &Value, variant: &str| {
        let comment = lines[case["line"].as_u64().expect("a line") as usize - 2].trim().trim_start_matches("// ");
        let own = comment.split("; ").find_map(|each| each.strip_prefix(variant)?.strip_prefix(": "));
        own.or(comment.split("; ").next().filter(|_| matches!(variant, "" | "unreduced")))
    };
    let verify = |options: &[&str]| folder.json(&[&["verify", file, "--max-states", "5000"], options].concat()).1;
    for (variant, options) in VARIANTS {
        let report = verify(options);
        assert_eq!(
            cases(&report).len(),
            lines.iter().filter(|line| line.trim_start().starts_with("verification ")).count()
        );
        assert!(findings(&report).iter().all(|finding| !finding.ends_with("unwritten-trace")), "{report:#}");
        for case in cases(&report) {
            // A loop may close later if the states keep more.
            let verdict =
                case["verdict"].as_str().filter(|_| options == ["--no-reduce"] && !case["loops_to"].is_null());
            let agrees = |expected: &str| verdict.map_or(expected == outcome(case), |it| expected.starts_with(it));
            assert!(expected(case, variant).is_none_or(agrees), "{options:?}: {case:#}");
            if !case["steps"].is_null() {
                let witness = format!("{}/witness.oxsts", case["artifacts"].as_str().expect("a folder"));
                let (_, replayed) = folder.json(
                    &[&["replay", &witness, file][..], if variant == "unreduced" { &[] } else { options }].concat(),
                );
                assert_eq!(replayed["status"], "valid", "{options:?}: {case:#} {replayed:#}");
            }
        }
    }
    if file.ends_with(".sysml") {
        let before = verify(&[]);
        folder.write(file, negated(&text));
        let flipped =
            |case: &Value| outcome(case).replace("passed", "?").replace("failed", "passed").replace('?', "failed");
        assert_eq!(
            cases(&verify(&[])).iter().map(outcome).collect::<Vec<_>>(),
            cases(&before).iter().map(flipped).collect::<Vec<_>>()
        );
    }
}

macro_rules! suite {
    ($($test:ident: $path:literal,)*) => {$(
        #[test]
        fn $test() {
            assert_suite_model($path);
        }
    )*};
}

suite! {
    the_airlock: "verification/airlock.sysml",
    liveness: "verification/liveness.sysml",
    the_rules_of_a_step: "verification/machines.sysml",
    packages_definitions_and_redefinition: "verification/packages.sysml",
    enumerations_naturals_and_quantities: "verification/values.sysml",
    items_with_attributes: "verification/payloads.sysml",
    connections_interfaces_and_addressed_sends: "verification/connections.sysml",
    branches_loops_calculations_and_operators: "verification/actions.sysml",
    limits_errors_and_refusals: "verification/limits.sysml",
    what_crosses_a_boundary: "verification/boundary.sysml",
    redefined_actions_requirements_and_cases: "verification/redefinitions.sysml",
    what_a_case_does_not_depend_on: "verification/slices.sysml",
    the_lift: "gamma/Lift.gamma",
    the_rules_of_gamma: "gamma/Rules.gamma",
}

#[test]
fn a_gamma_counterexample_is_shown_step_by_step() {
    with_suite_model("gamma/Lift.gamma").0.snapshot("verify_gamma", &["verify", "Lift.gamma"]);
}

#[test]
fn cases_are_chosen_by_name_pattern_and_shard() {
    let (folder, _) = with_suite_model("gamma/Rules.gamma");
    let names = |options: &[&str]| {
        let (_, report) = folder.json(&[&["verify"], options].concat());
        cases(&report).iter().map(|case| case["name"].as_str().unwrap()[6..].to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(
        names(&["--case", "Rules.InnerFiresBottomUp", "--case", "Pos*"]),
        ["InnerFiresBottomUp", "PositionStaysPositive"]
    );
    assert_eq!(names(&["--shard", "2/2"]), ["SourceExitsBeforeItsDescendants", "EveryRegionHearsTheEvent"]);
    assert_eq!(names(&["--case", "Inner*", "--shard", "2/2"]), ["InnerFiresBottomUp"]);
    let output = folder.run(&["verify", "--case", "InnerFiresBottomup"]);
    assert!(output.status == 2 && output.stderr.contains("did you mean `InnerFiresBottomUp`?"), "{}", output.stderr);
    assert_eq!(folder.run(&["verify", "--shard", "3/2"]).status, 2);
}

const COUNTER: &str = "package P statechart C {
    var count : Integer  var small : Integer  timeout t
    region R { entry transition to A state A transition A to A when timeout t / assign count := count + 1; assign small := 1 - small; } }
verification case Positive { component c : C property { AG c.count >= 0 } }
verification case Three { component c : C property { EF c.count == 3 } }";

#[test]
fn a_bound_leaves_a_case_open_and_names_the_variable_that_grew() {
    let folder = Folder::with(&[("c.gamma", COUNTER)]);
    for bound in [["--max-states", "300"], ["--max-memory", "64K"]] {
        let (status, report) = folder.json(&[&["verify"][..], &bound].concat());
        assert_eq!(
            (status, cases(&report).iter().map(outcome).collect::<Vec<_>>()),
            (3, vec!["inconclusive".into(), "passed in 3".into()])
        );
        assert!(report["cases"][0]["message"].as_str().unwrap().contains("`count` grew"), "{report:#}");
    }
    let junit = folder.run(&["verify", "--max-states", "300", "--format", "junit"]).stdout;
    assert!(
        junit.contains(r#"tests="2""#) && junit.contains(r#"errors="1""#) && junit.contains("inconclusive"),
        "{junit}"
    );
}

#[test]
fn an_error_in_one_case_blocks_no_other_but_one_in_the_model_blocks_all() {
    let verdicts = |text: String| {
        let (status, report) = Folder::with(&[("c.gamma", &text)]).json(&["verify"]);
        (status, cases(&report).iter().map(outcome).collect::<Vec<_>>().join(", "))
    };
    assert_eq!(verdicts(COUNTER.replace("c.count >=", "c.cuont >=")), (1, "errored, passed in 3".into()));
    assert_eq!(verdicts(COUNTER.replace("1 - small", "1 - smal")), (1, "errored, errored".into()));
}

#[test]
fn a_new_run_removes_its_own_stale_files_and_no_others() {
    let folder = Folder::with(&[("c.gamma", COUNTER)]);
    let file = |name: &str| folder.path(&format!(".artifacts/c/P.Three/{name}"));
    folder.run(&["verify", "--case", "Three"]);
    assert!(
        ["report.json", "witness.oxsts", "witness.json", "trace.json", "trace.gamma"]
            .iter()
            .all(|name| file(name).is_file())
    );
    assert_eq!(fs::read_to_string(folder.path(".artifacts/.gitignore")).unwrap(), "*\n");
    fs::write(file("notes.txt"), "mine").unwrap();
    folder.write("c.gamma", COUNTER.replace("count + 1", "0"));
    folder.run(&["verify", "--case", "Three"]);
    let mut left: Vec<_> = fs::read_dir(file("")).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    left.sort();
    assert_eq!(left, ["notes.txt", "report.json"]);
    assert!(fs::read_to_string(file("report.json")).unwrap().contains(r#""verdict": "Failed""#));
}

#[test]
fn files_of_one_name_get_folders_of_their_own() {
    let folder = Folder::with(&[("a/c.gamma", COUNTER), ("b/c.gamma", COUNTER), ("b/d.gamma", COUNTER)]);
    let (_, report) = folder.json(&["verify", "--case", "Three", "--out", "out"]);
    let folders: Vec<_> = cases(&report).iter().map(|case| case["artifacts"].as_str().unwrap()).collect();
    assert_eq!(folders, ["out/a/c/P.Three", "out/b/c/P.Three", "out/d/P.Three"]);
}

#[test]
fn a_sysml_counterexample_is_shown_step_by_step() {
    with_suite_model("verification/airlock.sysml").0.snapshot("verify_sysml", &["verify", "airlock.sysml"]);
}

#[test]
fn undecided_cases_say_why() {
    let (folder, _) = with_suite_model("verification/limits.sysml");
    folder.snapshot("verify_limits", &["verify", "limits.sysml", "--max-states", "100"]);
}

#[test]
fn an_empty_pass_is_flagged() {
    for (model, case, message) in
        [("boundary", "NothingStarts", "no initial state"), ("machines", "EarlyItemIsLost", "never active")]
    {
        let (folder, _) = with_suite_model(&format!("verification/{model}.sysml"));
        let (status, report) = folder.json(&["verify", "--case", case]);
        let finding =
            report["diagnostics"].as_array().unwrap().iter().find(|finding| finding["code"] == "empty-pass").unwrap();
        assert!(status == 0 && finding["message"].as_str().unwrap().contains(message), "{report:#}");
    }
}

/// The verdicts of a model that has the temporal calculations beside it.
fn verdicts_of(model: &str) -> String {
    let (folder, _) = with_suite_model("verification/Temporal.sysml");
    folder.write("m.sysml", model);
    cases(&folder.json(&["verify", "m.sysml"]).1).iter().map(outcome).collect::<Vec<_>>().join(", ")
}

const FLAG: &str = "private import ScalarValues::*; part def Flag { attribute up : Boolean := true; }\n";

#[test]
fn a_malformed_case_is_an_error_and_blocks_no_other() {
    for body in [
        "subject f : Flag;",
        "objective { require constraint { true } }",
        "subject f : Flag; objective { require constraint { f.up } require constraint { f.up } }",
        "subject f : Flag; objective { require constraint { f.up } verify requirement { require constraint { f.up } } }",
        "subject f : Flag; objective { assume constraint { f.up } require constraint { f.up } }",
        "subject f : Flag; objective { require constraint { f.up and eventually(f.up) } }",
        "subject f : Flag; objective { require constraint { mustAlways(eventually(f.up)) } }",
        "subject f : Flag; objective { require constraint { isStateActive(f.up) } }",
        "subject f : Flag; objective { require constraint { f.down } }",
        "subject f : Flag; objective { require constraint { 3 } }",
    ] {
        let sound = "verification def Sound { subject g : Flag; objective { require constraint { EF(g.up) } } }";
        assert_eq!(
            verdicts_of(&format!("{FLAG} verification def Wrong {{ {body} }} {sound}")),
            "errored, passed in 0",
            "{body}"
        );
    }
}

#[test]
fn an_error_blocks_the_cases_that_it_can_touch() {
    let case = "verification def Up { subject f : Flag; objective { require constraint { f.up } } }";
    assert_eq!(verdicts_of(&format!("{FLAG} part def Other {{ part p : Missing; }} {case}")), "passed");
    assert_eq!(verdicts_of(&format!("{} {case}", FLAG.replace("true;", "true; part p : Missing;"))), "errored");
    assert_eq!(
        verdicts_of(&format!("private import Gone::*; {} {case}", FLAG.replace("true;", "true; part p : InGone;"))),
        "errored"
    );
}

#[test]
fn a_case_may_inherit_its_subject_and_verify_a_named_requirement() {
    let cases = "requirement def Raised { subject flag : Flag; require constraint { mustAlways(flag.up) } }
        requirement raised : Raised;
        abstract verification def OfFlag { subject f : Flag; }
        verification def Up :> OfFlag { objective { verify raised; } }
        verification def Lowered { subject f : Flag { :>> up := false; } objective { verify raised; } }";
    assert_eq!(verdicts_of(&format!("{} {cases}", FLAG.replace(":=", "default :="))), "passed, failed in 0");
}

#[test]
fn models_that_share_names_each_get_a_valid_trace() {
    let (folder, text) = with_suite_model("verification/airlock.sysml");
    folder.write("other.sysml", text.replace("Ajar", "Wide"));
    let (_, report) = folder.json(&["verify", "--case", "InnerDoorOpens"]);
    assert!(findings(&report).iter().all(|finding| !finding.ends_with("unwritten-trace")), "{report:#}");
    assert!(
        fs::read_to_string(folder.path(".artifacts/other/InnerDoorOpens/trace.sysml")).unwrap().contains(":> Wide;")
    );
}

#[test]
fn test_runs_cases_and_scenarios_and_writes_nothing() {
    let (folder, _) = with_suite_model("gamma/Lift.gamma");
    let scenario = fs::read_to_string(repository("suites/gamma/FirstTrip.gamma")).unwrap();
    let statuses = |scenario: &str| {
        folder.write("FirstTrip.gamma", scenario);
        let (_, report) = folder.json(&["test"]);
        report["tests"]
            .as_array()
            .unwrap()
            .iter()
            .map(|test| test["status"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
            .join(", ")
    };
    assert_eq!(statuses(&scenario), "passed, passed, failed, passed");
    assert_eq!(statuses(&scenario.replace("trips == 0", "trips == 1")), "passed, passed, failed, failed");
    assert_eq!(statuses(&scenario.replace("trace First", "trce First")), "passed, passed, failed, failed");
    assert!(!folder.path(".artifacts").exists());
}

#[test]
fn watch_decides_again_after_an_edit() {
    use std::io::{BufRead, BufReader};
    let (folder, text) = with_suite_model("verification/airlock.sysml");
    let mut command =
        folder.command(&["verify", "airlock.sysml", "--case", "OneDoorIsShut", "--watch", "--format", "json"]);
    let mut child = command.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::null()).spawn().unwrap();
    let (lines, (sender, rounds)) = (BufReader::new(child.stdout.take().unwrap()).lines(), std::sync::mpsc::channel());
    std::thread::spawn(move || {
        lines.map_while(Result::ok).try_for_each(|line| sender.send(serde_json::from_str::<Value>(&line).unwrap()))
    });
    let settles_on = |expected: &str| {
        let mut seen = std::iter::from_fn(|| rounds.recv_timeout(std::time::Duration::from_secs(60)).ok());
        seen.any(|report| cases(&report).iter().map(outcome).eq([expected]))
    };
    let mut settled = vec![settles_on("failed in 6")];
    folder.write("airlock.sysml", format!("// moved down\n{text}"));
    settled.push(settles_on("failed in 6"));
    folder.write("airlock.sysml", text.replace("after 3 [s]", "after 1 [s]"));
    settled.push(settles_on("passed"));
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(settled, [true; 3]);
}

#[test]
fn a_trace_refers_to_a_part_outside_the_subject() {
    let model = "package P { private import Temporal::*;
        part def Lamp { exhibit state M { entry; then A; state A; state B; transition first A then B; } }
        part other : Lamp;
        verification def V { subject lamp : Lamp; objective { require constraint { eventually(isStateActive(other.M.B)) } } } }";
    let folder = Folder::with(&[("m.sysml", model)]);
    assert_eq!(findings(&folder.json(&["verify"]).1), [""; 0]);
    assert!(folder.read(".artifacts/m/P.V/trace.sysml").contains("ref part other1[1] :> P::other {"));
}
