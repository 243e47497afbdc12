//! `replay`, and the witnesses that it reads.

use std::fs;

use crate::folder::{Folder, findings, repository};
use crate::verify::with_suite_model;

const LIFT: &str = ".artifacts/Lift/Lift.DoorsAreShutWhileMoving";

fn replayed(folder: &Folder, arguments: &[&str]) -> (i32, String) {
    let (status, report) = folder.json(&[&["replay"], arguments].concat());
    (
        status,
        format!("{}: {}", report["status"].as_str().expect("a status"), report["message"].as_str().expect("a message")),
    )
}

/// The files of a case as they are stored. These snapshots change only if a format does.
#[track_caller]
fn assert_stored(name: &str, folder: &Folder, case: &str, files: &[&str]) {
    let read = |file: &&str| {
        format!("----- {file}\n{}", fs::read_to_string(folder.path(&format!("{case}/{file}"))).expect("a written file"))
    };
    insta::with_settings!({snapshot_path => repository("snapshots"), prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, files.iter().map(read).collect::<String>());
    });
}

#[test]
fn transitions_that_only_guards_tell_apart_are_numbered() {
    let (folder, _) = with_suite_model("gamma/Rules.gamma");
    let case = ".artifacts/Rules/Rules.PositionStaysPositive";
    folder.run(&["verify", "Rules.gamma"]);
    assert_stored("witness_gamma", &folder, case, &["trace.gamma", "witness.oxsts", "witness.json", "trace.json"]);
    assert_eq!(replayed(&folder, &[&format!("{case}/trace.gamma")]).0, 0);
}

#[test]
fn a_witness_is_valid_though_two_attributes_share_a_name() {
    let model = "private import ScalarValues::*; private import Temporal::*;
        part def Box {
            attribute n : Integer := 2; attribute n : Integer := 2;
            exhibit state Mode { entry; then A; state A; state B; transition first A do assign n := 1 then B; }
        }
        verification def Drops { subject box : Box; objective { require constraint { eventually(box.n == 1) } } }";
    let folder = Folder::with(&[("m.sysml", model)]);
    assert_eq!(folder.run(&["verify"]).status, 0);
    assert_eq!(replayed(&folder, &[".artifacts/m/Drops/witness.oxsts"]).0, 0);
}

#[test]
fn an_edit_to_the_model_is_named_by_step_and_variable() {
    let (folder, text) = with_suite_model("gamma/Lift.gamma");
    folder.run(&["verify"]);
    folder.write("Lift.gamma", text.replace("trips + 1", "trips + 2"));
    let expected = "invalid: step 3: `root.lift.doors.trips.variable == 1` does not hold: the model has 2";
    assert_eq!(replayed(&folder, &[&format!("{LIFT}/witness.oxsts")]), (1, expected.into()));
    assert_eq!(
        replayed(&folder, &[&format!("{LIFT}/witness.json"), "--case", "DoorsAreShutWhileMoving"]),
        (1, expected.into())
    );
    folder.snapshot("replay_invalid", &["replay", &format!("{LIFT}/trace.gamma")]);
    folder.write("Lift.gamma", text.replace("trips", "rides"));
    assert!(replayed(&folder, &[&format!("{LIFT}/witness.oxsts")]).1.contains("no such variable"));
    assert_eq!(
        replayed(&folder, &[&format!("{LIFT}/trace.gamma")]),
        (1, "errored: no member named `trips` in `Doors`".into())
    );
}

#[test]
fn without_out_only_the_validation_folder_is_written() {
    let (folder, _) = with_suite_model("gamma/Lift.gamma");
    folder.run(&["verify"]);
    let modified =
        |name: &str| fs::metadata(folder.path(&format!("{LIFT}/{name}"))).and_then(|file| file.modified()).unwrap();
    let before = ["report.json", "trace.gamma", "witness.oxsts"].map(modified);
    assert_eq!(replayed(&folder, &[&format!("{LIFT}/trace.gamma")]).0, 0);
    assert_eq!(["report.json", "trace.gamma", "witness.oxsts"].map(modified), before);
    assert!(fs::read_to_string(folder.path(&format!("{LIFT}/validation/report.json"))).unwrap().contains("Passed"));

    let (_, report) = folder.json(&["replay", &format!("{LIFT}/witness.oxsts"), "--out", "again"]);
    let again = fs::read(folder.path(report["artifacts"].as_str().unwrap()).join("trace.gamma")).unwrap();
    assert_eq!(again, fs::read(folder.path(&format!("{LIFT}/trace.gamma"))).unwrap());
}

#[test]
fn the_acts_of_a_trace_must_be_those_of_a_step() {
    let (folder, _) = with_suite_model("gamma/Lift.gamma");
    let second_step = |acts: &str| {
        let steps = format!("step {{ act {{ reset }} assert {{ }} }} step {{ act {{ {acts} }} assert {{ }} }}");
        folder.write("t.gamma", format!("package Lift trace T of CabinMoves {{ {steps} }}"));
        replayed(&folder, &["t.gamma"]).1
    };
    assert!(second_step("schedule component elapse 2 s").starts_with("invalid: step 1: the acts of a step are"));
    assert!(
        second_step("raise lift.cabin.motion.go schedule component elapse 1 s")
            .ends_with("not open to the environment")
    );
    assert!(
        second_step("raise lift.call.press raise lift.doors.call.press schedule component elapse 1 s")
            .ends_with("one event in a step")
    );
    assert!(second_step("schedule component elapse 1 s").ends_with("condition is not true at the end"));
}

#[test]
fn a_damaged_witness_is_never_valid() {
    let (folder, _) = with_suite_model("gamma/Lift.gamma");
    folder.run(&["verify"]);
    let text = fs::read_to_string(folder.path(&format!("{LIFT}/witness.oxsts"))).unwrap();
    let status = |text: &str| {
        folder.write("w.oxsts", text);
        replayed(&folder, &["w.oxsts"]).1.split(':').next().unwrap().to_owned()
    };
    assert_eq!(status(&format!("\u{feff}// kept\r\n{}", text.replace('\n', "\r\n"))), "valid");
    assert_eq!(status(&text[..text.len() / 2]), "errored");
    assert_eq!(status(&text.replace("step == 2", "step == 3")), "errored");
    assert_eq!(status(&text.replace("DoorsAre", "WindowsAre")), "errored");
    assert_eq!(status(&text.replace("!root.prop", "root.prop")), "invalid");
    assert_eq!(folder.run(&["replay", "missing.oxsts"]).status, 2);
    assert_eq!(folder.run(&["replay", &format!("{LIFT}/witness.json")]).status, 2);
}

#[test]
fn a_trace_is_checked_against_the_model_beside_it() {
    let (folder, text) = with_suite_model("gamma/Lift.gamma");
    folder.write("FirstTrip.gamma", fs::read(repository("suites/gamma/FirstTrip.gamma")).unwrap());
    assert_eq!(folder.run(&["check", "FirstTrip.gamma"]).status, 0);
    folder.write("Lift.gamma", text.replace("transition Open to Shut", "transition Open to Open"));
    assert_eq!(
        findings(&folder.json(&["check", "FirstTrip.gamma"]).1),
        ["FirstTrip.gamma:11 unknown-trace-transition"]
    );
}

#[test]
fn gamma_findings_show_the_fault_and_the_fix() {
    let model = "package P
interface Key { out event hit }
statechart C [ port key : provides Key ] {
    var n : Integer
    region Main {
        entry transition to Idel
        state Idle
        transition Idle to Idle when event key.hit / assign n := true;
        transition Idle to Idle when timeout t / assign n := 1
        stat Busy
    }
}
verification case K { component c : C property { EF isActive(c.Idle) } }";
    Folder::with(&[("model.gamma", model)]).snapshot("check_gamma", &["check"]);
}

#[test]
fn a_sysml_trace_hides_no_name_of_its_model() {
    let (folder, _) = with_suite_model("verification/Temporal.sysml");
    let model = "private import ScalarValues::*;
item def 'Ding Dong' { attribute volume : Integer; }
part def Clock {
    attribute step0 : Integer := 1;
    attribute startup : Boolean := true;
    port speaker;
    exhibit state 'the mode' {
        entry send new 'Ding Dong'(volume = step0) via speaker;
        then idle;
        state idle;
        state idle1;
        transition 'strike' first idle accept after 0.5 [SI::s] do assign step0 := 2 then idle1;
    }
}
verification def Silent { subject c : Clock; objective { require constraint { c.step0 == 1 } } }";
    folder.write("clock.sysml", model);
    folder.run(&["verify", "clock.sysml"]);
    assert_stored("witness_sysml", &folder, ".artifacts/clock/Silent", &["trace.sysml", "witness.oxsts", "trace.json"]);
    assert_eq!(replayed(&folder, &[".artifacts/clock/Silent/witness.json", "--case", "Silent"]).0, 0);
    folder.run(&["verify", "clock.sysml", "--semantics", "clock"]);
    assert_stored("witness_sysml_clock", &folder, ".artifacts/clock/Silent", &["trace.sysml", "witness.oxsts"]);
    assert_eq!(replayed(&folder, &[".artifacts/clock/Silent/witness.oxsts"]).0, 1);
}
