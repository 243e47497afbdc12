//! Seeded random systems of machines, decided in every way that we have. All must agree.

use std::fmt::Write;
use std::fs;

use serde_json::Value;

use crate::folder::{Folder, repository};
use crate::spin::{column, has_spin};

const PARTS: usize = 3;
const STATES: usize = 3;
const CASES: usize = 8;
const REDUCTIONS: [&str; 5] = ["dead-slots", "offers", "strides", "tables", "slices"];

const FAULTS: &[&str] =
    &["do assign unread := 2 / (2 - count)", "do assign unread := count - 1", "do send 1 via outlet"];

pub(crate) struct Random(pub(crate) u64);

impl Random {
    pub(crate) fn below(&mut self, count: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % count
    }

    pub(crate) fn one_of(&mut self, texts: &[&'static str]) -> &'static str {
        texts[self.below(texts.len())]
    }

    fn region(&mut self, may_nest: bool) -> String {
        // A guard on the way in can block a step of all parts.
        let guard = if !may_nest && self.below(4) == 0 { "if count != 1" } else { "" };
        let mut text = format!("entry action begin; transition first begin {guard} then S0;\n");
        for state in 0..STATES {
            let body = match self.below(8) {
                0 if may_nest => format!(" {{ {} }}", self.region(false)),
                1 => " { entry assign flag := not flag; }".into(),
                _ => ";".into(),
            };
            _ = writeln!(text, "state S{state}{body}");
        }
        for index in 0..STATES + 2 {
            let trigger = self.one_of(&[
                "accept Red via inlet",
                "accept Red via inlet",
                "accept Blue via inlet",
                "accept after 2 [s]",
                "accept after 4 [s]",
                "accept when count > 0",
                "",
            ]);
            let guard = self.one_of(&["", "", "", "if flag", "if count < 2", "if not flag or level > 0.4"]);
            let effect = self.one_of(&[
                "do send new Red() via outlet",
                "do send new Red() via outlet",
                "do send new Blue() via outlet",
                "do assign count := (count + 1) % 3",
                "do assign count := (count * count - 2) % 3",
                "do assign level := (1 - level) * 1",
                "do assign flag := count == 1",
                "do assign unread := (unread + 1) % 2",
                "",
            ]);
            let effect = if self.below(40) == 0 { self.one_of(FAULTS) } else { effect };
            let (source, target) = (index % STATES, self.below(STATES));
            _ = writeln!(text, "transition first S{source} {trigger} {guard} {effect} then S{target};");
        }
        text
    }

    fn model(&mut self) -> String {
        let last = self.one_of(&["flow from p1.outlet to p2.inlet;", "flow from p0.outlet to p2.inlet;", ""]);
        let mut text = format!(
            "private import ScalarValues::*; private import SI::s;
            item def Red; item def Blue; port def Belt {{ in item red : Red; in item blue : Blue; }}
            part def Line {{
                port inlet : Belt; part p0 : P0; part p1 : P1; part p2 : P2;
                bind inlet = p0.inlet; flow from p0.outlet to p1.inlet; {last}
            }}\n",
        );
        for part in 0..PARTS {
            let second =
                if self.below(3) == 0 { format!("state B {{ {} }}", self.region(false)) } else { String::new() };
            _ = writeln!(
                text,
                "part def P{part} {{ port inlet : Belt; port outlet : ~Belt; attribute count : Integer := 0;
                    attribute flag : Boolean := false; attribute level : Real := 0.25; attribute unread : Natural := 0;
                    exhibit state Mode parallel {{ state A {{ {} }} {second} }} }}",
                self.region(true)
            );
        }
        for case in 0..CASES {
            let (active, state, read) = (self.below(PARTS), self.below(STATES), self.below(PARTS));
            let test = self.one_of(&["count == 2", "count < 0", "flag", "level > 0.5", "count == 0"]);
            // The last has no witness, so that the whole space is searched.
            let property = match case {
                7 => "mustAlways(line.p0.count < 3)".into(),
                _ => format!("eventually(isStateActive(line.p{active}.Mode.A.S{state}) and line.p{read}.{test})"),
            };
            _ = writeln!(
                text,
                "verification def C{case} {{ subject line : Line; objective {{ require constraint {{ {property} }} }} }}"
            );
        }
        text
    }
}

/// Each model, with the variant of the semantics that it is decided under.
fn models(usual_count: u64) -> impl Iterator<Item = (Folder, String, &'static [&'static str])> {
    let count = std::env::var("PIPELINE_SEEDS").ok().and_then(|count| count.parse().ok()).unwrap_or(usual_count);
    let temporal = fs::read_to_string(repository("suites/verification/Temporal.sysml")).expect("the calculations");
    let variants: [&[&str]; 4] = [&[], &["--priority", "top-down"], &["--semantics", "clock"], &["--ports", "fifo"]];
    (0..count).map(move |seed| {
        let text = Random(seed).model();
        (Folder::with(&[("m.sysml", &text), ("Temporal.sysml", &temporal)]), text, variants[seed as usize % 4])
    })
}

fn verify(folder: &Folder, variant: &[&str], options: &[&str]) -> Value {
    let (status, report) =
        folder.json(&[&["verify", "--no-cache", "--max-states", "20000"], variant, options].concat());
    assert!(status != 2 && !column(&report, "tick").contains(&Value::Null), "{report:#}");
    report
}

/// A run that faults does not end a search, so only the number of states tells that it ended by itself.
fn is_whole(report: &Value) -> bool {
    report["cases"][CASES - 1]["states"].as_u64().is_some_and(|states| states < 20000)
}

fn states(report: &Value) -> u64 {
    column(report, "states").iter().filter_map(Value::as_u64).sum()
}

#[test]
fn threads_change_nothing_and_witnesses_replay() {
    for (folder, text, variant) in models(8) {
        let path = |case, file| format!(".artifacts/m/C{case}/witness.{file}");
        let witnesses = || (0..CASES).map(|case| fs::read(folder.path(&path(case, "json"))).ok());
        let (one, of_one) = (verify(&folder, variant, &["--jobs", "1"]), witnesses().collect::<Vec<_>>());
        assert_eq!(one, verify(&folder, variant, &["--jobs", "2"]), "{text}");
        assert!(witnesses().eq(of_one), "{text}");
        if let Some(longest) = (0..CASES).filter_map(|case| Some((one["cases"][case]["steps"].as_u64()?, case))).max() {
            let (_, replayed) = folder.json(&[&["replay", &path(longest.1, "oxsts"), "m.sysml"], variant].concat());
            assert_eq!(replayed["status"], "valid", "{replayed:#} {text}");
        }
    }
}

/// Each reduction is left out alone, and used alone.
#[test]
fn no_reduction_changes_a_verdict_or_the_length_of_a_witness() {
    let (mut compared, mut count, mut saves_states) = (0, 0, [false; REDUCTIONS.len()]);
    for (folder, text, variant) in models(8) {
        let full = verify(&folder, variant, &["--no-reduce"]);
        count += 1;
        if !is_whole(&full) {
            continue;
        }
        compared += 1;
        let states_with = |options: &[&str]| {
            let report = verify(&folder, variant, options);
            for key in ["verdict", "steps"] {
                assert_eq!(column(&report, key), column(&full, key), "{variant:?} {options:?} {text}");
            }
            states(&report)
        };
        states_with(&[]);
        for (reduction, saves_states) in REDUCTIONS.into_iter().zip(&mut saves_states) {
            let others: Vec<_> = REDUCTIONS.into_iter().filter(|other| *other != reduction).collect();
            states_with(&[&format!("--no-reduce={reduction}")]);
            *saves_states |= states_with(&[&format!("--no-reduce={}", others.join(","))]) < states(&full);
        }
    }
    assert!(compared * 2 >= count, "only {compared} of {count} were searched whole");
    assert_eq!(saves_states, REDUCTIONS.map(|reduction| !["offers", "tables"].contains(&reduction)));
}

/// Spin is given no slices.
#[test]
fn spin_finds_the_same_verdicts_and_as_many_states() {
    for (folder, text, variant) in models(4).filter(|_| has_spin()) {
        let unsliced = verify(&folder, variant, &["--no-reduce=slices"]);
        if is_whole(&unsliced) {
            let theirs = verify(&folder, variant, &["--engine", "spin"]);
            assert_eq!(
                column(&verify(&folder, variant, &[]), "verdict"),
                column(&theirs, "verdict"),
                "{variant:?} {text}"
            );
            assert_eq!(
                unsliced["cases"][CASES - 1]["states"],
                theirs["cases"][CASES - 1]["states"],
                "{variant:?} {text}"
            );
        }
    }
}

/// The same subject, with a liveness case about each state of one region.
fn with_liveness(text: &str, random: &mut Random) -> String {
    let mut text = text[..text.find("verification def").expect("a case")].to_owned();
    for case in 0..CASES {
        let mut active = || format!("isStateActive(line.p{}.Mode.A.S{})", random.below(PARTS), random.below(STATES));
        let property = match case % 4 {
            0 => format!("inevitably({})", active()),
            1 => format!("alwaysPossible({})", active()),
            2 => format!("leadsTo({}, {})", active(), active()),
            _ => format!("leadsTo(true, not {})", active()),
        };
        let objective = format!("objective {{ require constraint {{ Temporal::{property} }} }}");
        _ = writeln!(text, "verification def C{case} {{ subject line : Line; {objective} }}");
    }
    text
}

#[test]
fn no_reduction_changes_liveness_or_a_survey_and_lassos_replay() {
    let mut random = Random(0);
    for (folder, text, variant) in models(8) {
        let text = with_liveness(&text, &mut random);
        folder.write("m.sysml", &text);
        let verify =
            |options: &[&str]| folder.json(&[&["verify", "--max-states", "3000"], variant, options].concat()).1;
        let dead = |option: &str| {
            let report = verify(&["--subject", "Line", option]);
            let findings = report["findings"].as_array().expect("findings").iter();
            let certain = findings.filter(|it| it["code"] != "never-left").map(|it| it["message"].clone());
            (report["subject"]["complete"] == true).then(|| certain.collect::<Vec<_>>())
        };
        let (reduced, reduced_dead) = (verify(&[]), dead("--jobs=2"));
        for (case, _) in column(&reduced, "steps").iter().enumerate().filter(|(_, steps)| !steps.is_null()) {
            let witness = format!(".artifacts/m/C{case}/witness.oxsts");
            let (_, replayed) = folder.json(&[&["replay", &witness, "m.sysml"], variant].concat());
            assert_eq!(replayed["status"], "valid", "{variant:?} {replayed:#} {text}");
        }
        for option in REDUCTIONS.map(|name| format!("--no-reduce={name}")) {
            let pairs = column(&reduced, "verdict").into_iter().zip(column(&verify(&[&option]), "verdict"));
            for (with, without) in pairs.filter(|(with, without)| with != "inconclusive" && without != "inconclusive") {
                // A search that a bound cuts short may meet an error before the lasso.
                assert_eq!(with == "passed", without == "passed", "{option} {variant:?} {text}");
            }
            let both = reduced_dead.clone().zip(dead(&option));
            assert!(both.is_none_or(|(with, without)| with == without), "{option} {variant:?} {text}");
        }
    }
}
