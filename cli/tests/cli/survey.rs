//! `verify --subject`: findings that need no property.

use serde_json::Value;

use crate::folder::Folder;
use crate::verify::with_suite_model;

const PRELUDE: &str = "private import ScalarValues::*; private import SI::s; item def Go; item def Ping;
port def Button { in item go : Go; } port def Wire { out item ping : Ping; }\n";

/// The exit status, and `line code` of each finding, with the steps of its witness. Lines count from after the prelude.
fn survey(model: &str, options: &[&str]) -> (i32, Vec<String>) {
    let folder = Folder::with(&[("model.sysml", &format!("{PRELUDE}{model}"))]);
    let (status, report) = folder.json(&[&["verify", "--subject", "S"], options].concat());
    assert!(!report.to_string().contains("unwritten-trace"), "{report:#}");
    (status, listed(&folder, &report, 2))
}

/// Replays each witness, too.
fn listed(folder: &Folder, report: &Value, skipped_lines: u64) -> Vec<String> {
    let describe = |finding: &Value| {
        if let Some(artifacts) = finding["artifacts"].as_str() {
            let fifo = report["subject"]["semantics"].as_str().is_some_and(|it| it.contains("fifo"));
            let witness = format!("{artifacts}/witness.oxsts");
            let (_, replayed) = folder.json(&["replay", &witness, "--ports", if fifo { "fifo" } else { "slot" }]);
            assert_eq!(replayed["status"], "valid", "{replayed:#}");
        }
        let steps = finding["steps"].as_u64().map(|steps| format!(" in {steps}")).unwrap_or_default();
        let line = finding["line"].as_u64().expect("a line") - skipped_lines;
        format!("{line} {}{steps}", finding["code"].as_str().expect("a code"))
    };
    report["findings"].as_array().expect("findings").iter().map(describe).collect()
}

fn owned(findings: &[&str]) -> Vec<String> {
    findings.iter().map(|finding| (*finding).to_owned()).collect()
}

#[test]
fn each_kind_of_finding_is_on_its_line() {
    let (folder, _) = with_suite_model("verification/vending.sysml");
    let expected = ["20 never-active", "22 never-fires", "35 never-left in 12", "37 always-lost in 2"];
    let (status, report) = folder.json(&["verify", "vending.sysml", "--subject", "Vendor"]);
    assert_eq!((status, listed(&folder, &report, 0)), (1, owned(&expected)));
    assert_eq!((&report["subject"]["verdict"], &report["subject"]["complete"]), (&"failed".into(), &true.into()));
    for options in [["--no-reduce", "--jobs=1"], ["--no-reduce=tables", "--jobs=2"]] {
        let (_, other) = folder.json(&[&["verify", "vending.sysml", "--subject", "Vendor"], &options[..]].concat());
        assert_eq!(other["findings"], report["findings"]);
    }
    let trace = ".artifacts/vending/Vendor.NeverLeft1/trace.sysml";
    assert_eq!(folder.run(&["check", "vending.sysml", trace]).status, 0);
}

#[test]
fn a_sound_part_has_no_findings_though_it_counts_for_ever() {
    let model = "part def S { port button : Button; port wire : Wire; attribute rounds : Integer := 0;
        exhibit state M parallel {
            state Lamp { entry; then Off; state Off; state On;
                transition first Off accept Go via button do send new Ping() via wire then On;
                transition first On accept after 2 [s] do assign rounds := rounds + 1 then Off; }
            state Beat { entry; then Starting; state Starting; state Beating;
                transition first Starting then Beating;
                transition first Beating accept after 1 [s] then Beating; }
            state Alone { entry; then Only; state Only; } } }";
    assert_eq!(survey(model, &[]), (0, Vec::new()));
}

#[test]
fn one_part_that_is_stuck_is_found_while_another_moves() {
    let model = |allowance| {
        format!(
            "part S {{ port button : Button; exhibit state M parallel {{
            state Fuse {{ entry; then Whole; state Whole; transition first Whole accept Go via button then Blown;
                state Blown; {allowance}
            }}
            state Blink {{ entry; then A; state A; state B; transition first A then B; transition first B then A; }} }} }}"
        )
    };
    assert_eq!(survey(&model(""), &[]), (1, owned(&["3 never-left in 1"])));
    assert_eq!(survey(&model("// allow: never-left"), &[]), (0, Vec::new()));
}

#[test]
fn a_send_is_lost_even_if_another_of_the_same_item_arrives() {
    let model = "part def A { port wire : Wire; exhibit state M { entry; then X; state X; state Y;
            transition first X accept after 2 [s] do send new Ping() via wire then Y;
            transition first Y do send new Ping() via wire then X; } }
        part def B { port wire : ~Wire; exhibit state M { entry; then Idle; state Idle; state Busy;
            transition first Idle accept Ping via wire then Busy;
            transition first Busy then Idle; } }
        part def S { part a : A; part b : B; flow from a.wire to b.wire; }";
    assert_eq!(survey(model, &[]), (1, owned(&["3 always-lost in 5"])));
    assert_eq!(survey(model, &["--ports", "fifo"]), (0, Vec::new()));
}

#[test]
fn instances_share_a_finding_and_inner_states_have_none() {
    let model = "part def P { attribute on : Boolean default false; exhibit state M { entry; then A; state A; state B;
            state Never { entry; then Inner; state Inner; }
            transition first A then B; transition first B then A;
            transition first A if on then Never; transition first Never then A; } }
        part def S { part p : P[2]; part q : P { :>> on = true; } }";
    let folder = Folder::with(&[("model.sysml", &format!("{PRELUDE}{model}"))]);
    let (_, report) = folder.json(&["verify", "--subject", "S"]);
    assert_eq!(listed(&folder, &report, 2), ["2 never-active", "4 never-fires"]);
    assert_eq!(report["findings"][0]["message"], "`M.Never` is never active in `p[0]` and `p[1]`");
}

#[test]
fn a_search_that_is_cut_short_claims_only_what_it_saw() {
    let model = "part def S { port button : Button; attribute n : Integer := 0; exhibit state M { entry; then A;
        state A; state Late;
        state Dead;
        transition first A accept after 1 [s] do assign n := n + 1 then A;
        transition first A if n < 0 then Late; transition first A accept Go via button if n == 0 then Dead; } }";
    assert_eq!(survey(model, &["--max-states", "100"]), (1, owned(&["3 never-left in 1"])));
    assert_eq!(survey(&model.replace("then Dead", "then A"), &["--max-states", "100"]), (3, Vec::new()));
    assert_eq!(survey(&model.replace("n + 1", "1 / n").replace("then Dead", "then A"), &[]), (1, Vec::new()));
}

#[test]
fn a_value_that_is_only_sampled_proves_nothing() {
    let model = "part def S { in attribute x : Integer; exhibit state M { entry; then A; state A; state B;
        transition first A if x * x == 1369 then B; transition first B then A; } }";
    assert_eq!(survey(model, &[]), (3, Vec::new()));
}

#[test]
fn a_gamma_component_is_a_subject_too() {
    let model = "package P interface I { out event go }
        statechart S [ port i : requires I ] { region R { state A state B
            state C
            entry transition to A transition A to B when event i.go } }";
    let folder = Folder::with(&[("model.gamma", model)]);
    let (status, report) = folder.json(&["verify", "--subject", "P.S"]);
    assert_eq!((status, listed(&folder, &report, 0)), (1, owned(&["2 never-left in 1", "3 never-active"])));
}

#[test]
fn the_witness_of_a_mended_fault_is_removed() {
    let (folder, text) = with_suite_model("verification/vending.sysml");
    let has_witness = || {
        folder.run(&["verify", "vending.sysml", "--subject", "Vendor"]);
        folder.path(".artifacts/vending/Vendor.NeverLeft1").exists()
    };
    assert!(has_witness());
    folder.write("vending.sysml", text.replace(" if cups < 2", ""));
    assert!(!has_witness());
}

#[test]
fn a_misspelt_subject_is_misuse() {
    let (folder, _) = with_suite_model("verification/vending.sysml");
    let output = folder.run(&["verify", "--subject", "Vendr"]);
    assert!(output.status == 2 && output.stderr.contains("did you mean `Vendor`?"), "{}", output.stderr);
}

#[test]
fn the_item_that_blocks_a_queue_is_shown() {
    let model = "part def S { port button : Button; exhibit state M { entry; then A; state A; state B;
        transition first A accept Go via button then B; transition first B accept Ping via button then A; } }";
    let folder = Folder::with(&[("model.sysml", &format!("{PRELUDE}{model}"))]);
    let output = folder.run(&["verify", "--subject", "S", "--ports", "fifo"]);
    assert!(output.stdout.contains("Ping is first in the queue of button"), "{}", output.stdout);
}
