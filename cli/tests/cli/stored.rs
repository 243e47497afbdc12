//! What a released version wrote, in `suites/stored`, opens whole.

use serde_json::{Value, json};

use crate::folder::{Folder, findings, repository};

fn project() -> Folder {
    let folder = Folder::with(&[]);
    let stored = folder.files(&repository("suites/stored/0.1.0").to_string_lossy());
    stored.iter().for_each(|(path, text)| folder.write(path, text));
    folder
}

fn json(folder: &Folder, command: &str) -> (i32, Value) {
    folder.json(&command.split_whitespace().collect::<Vec<_>>())
}

#[test]
fn every_setting_takes_effect() {
    let (status, report) = json(&project(), "check");
    assert_eq!((status, findings(&report)), (1, vec!["Spare.sysml:1 unused-import".to_owned()]));
}

/// That a wrong last value is noticed shows that the file is read to its end.
#[test]
fn witnesses_and_traces_are_runs_down_to_their_last_value() {
    let clock = "Safety.sysml --case NeverBurnsDry --semantics clock --ports fifo --priority top-down";
    for (file, arguments, steps, last, wrong) in [
        ("tick/witness.oxsts", "Safety.sysml", 5, "== 0", "== 1"),
        ("tick/witness.json", "Safety.sysml --case NeverBurnsDry", 5, "\"0\"", "\"1\""),
        ("clock/witness.oxsts", clock, 5, "== false", "== true"),
        ("clock/witness.json", clock, 5, "\"false\"", "\"true\""),
        ("gamma/witness.oxsts", "Lift.gamma", 4, "== 1", "== 2"),
        ("gamma/witness.json", "Lift.gamma --case DoorsAreShutWhileMoving", 4, "\"1\"", "\"2\""),
        ("gamma/trace.gamma", "Lift.gamma", 4, "== 1", "== 2"),
    ] {
        let (folder, file) = (project(), format!("written/{file}"));
        let message = || json(&folder, &format!("replay {file} {arguments}")).1["message"].to_string();
        assert!(message().contains(&format!("a run of {steps} steps that ends in the goal")), "{file}: {}", message());
        let text = folder.read(&file);
        let (before, after) = text.rsplit_once(last).unwrap();
        folder.write(&file, format!("{before}{wrong}{after}"));
        assert!(message().contains(&format!("step {steps}:")), "{file}: {}", message());
    }
    assert_eq!(findings(&json(&project(), "check written/tick/trace.sysml").1), [""; 0]);
}

#[test]
fn a_schedule_gives_its_outcome() {
    let (_, report) = json(&project(), "run Metering.sysml --schedule replay:written/schedule.txt");
    assert_eq!(report["outcomes"][0]["values"], json!({"total": 42, "billed": 40}));
}

#[test]
fn scenarios_and_snapshots_pass() {
    let (status, report) = json(&project(), "test Metering.sysml Heating.sysml billing.uml");
    assert_eq!((status, report["tests"].as_array().map(Vec::len)), (0, Some(3)), "{report}");
}

#[test]
fn a_baseline_is_compared_row_by_row() {
    let folder = project();
    let check = "referee billing.uml --record billing.record.json --baseline written/baseline.json --check";
    assert_eq!(json(&folder, check).1["baseline"], json!({"moved": [], "incomparable": null}));
    folder.write("billing.record.json", folder.read("billing.record.json").replace("504", "505"));
    assert!(json(&folder, check).1["baseline"]["moved"][0].to_string().contains("Cost"));
}

#[test]
fn emitted_text_runs_and_is_known_to_be_unedited() {
    let folder = project();
    let (_, report) = json(&folder, "run written/Cost.sysml --entry Cost::Cost --set units=42");
    assert_eq!(report["outcomes"][0]["values"]["cents"], 504);
    folder.write("billing.uml", folder.read("billing.uml").replace("\"12\"", "\"13\""));
    assert_eq!(folder.run(&["emit", "billing.uml", "--out", "written"]).status, 0);
}
