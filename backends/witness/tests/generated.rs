//! On generated Gamma models: the reductions change no verdict and no witness's length, and every witness is valid in
//! every form that it is written in.

use pipeline_diagnostics::FileId;
use pipeline_steps::{Mode, Options, System, lower};
use pipeline_verification::{Bounds, Decision, Replayed, Replayer, decide};
use pipeline_witness::{Subject, Witness, read_oxsts, read_witness_json};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

fn transitions(states: [&'static str; 2]) -> impl Strategy<Value = String> {
    let trigger = select(vec!["event i.a", "event i.b", "timeout t"]);
    let guard = select(vec!["", "", "[n < 2]", "[n != 1]"]);
    let action = select(vec![
        "",
        "/ raise o.a;",
        "/ raise o.b; set t := 2 s;",
        "/ assign n := 2 - n;",
        "/ assign n := 1; raise o.a;",
    ]);
    let transition = (select(states.to_vec()), select(states.to_vec()), trigger, guard, action).prop_map(
        |(source, target, trigger, guard, action)| {
            format!("transition {source} to {target} when {trigger} {guard} {action}\n")
        },
    );
    vec(transition, 0..4).prop_map(|transitions| transitions.concat())
}

fn chart(name: &'static str) -> impl Strategy<Value = String> {
    (select(vec!["top-down", "bottom-up"]), transitions(["A", "B"]), transitions(["C", "D"]), transitions(["E", "F"]))
        .prop_map(move |(schedule, outer, inner, beside)| {
            format!(
                "@RegionSchedule = {schedule} statechart {name} [ port i : requires I, port o : provides I ] {{
                    var n : Integer timeout t
                    region R {{ entry transition to A state B {{ entry / set t := 3 s; }} {outer}
                        state A {{ exit / raise o.b; region Q {{ entry transition to C state C state D {inner} }} }} }}
                    region S {{ entry transition to E state E state F {beside} }}
                }}"
            )
        })
}

const REST: &str = "
sync component Top [ port i : requires I ] { component x : X component y : Y bind i -> x.i channel [ x.o ] -> [ y.i ] }
verification case Deep { component m : Top property { EF isActive(m.y.R.A.Q.D) and m.x.n == 2 } }
verification case Both { component m : Top property { AG not (isActive(m.y.R.B) and isActive(m.x.S.F)) } }
verification case Small { component m : Top property { AG m.y.n < 2 } }";

fn decided(system: &System, subject: &pipeline_ir::Subject) -> Vec<Decision> {
    let places: Vec<_> = subject.cases.iter().map(|case| case.heading.span).collect();
    decide(system, &places, Bounds::default(), &false.into(), &mut |_| {})
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn reductions_and_formats_agree(x in chart("X"), y in chart("Y")) {
        let (model, errors) = pipeline_gamma::parse(FileId(0), &format!("package P interface I {{ out event a out event b }} {x} {y} {REST}"));
        assert_eq!([errors, pipeline_gamma::check_model(FileId(0), &model)].concat(), []);
        let lowered = pipeline_gamma::lower(FileId(0), &model, &model.cases.iter().collect::<Vec<_>>()).unwrap();
        let [reduced, full, scripted] = [Mode::Reduced, Mode::FULL, Mode::Scripted].map(|mode| lower(&lowered, &lowered.cases.iter().collect::<Vec<_>>(), Options { mode, ..Options::default() }));
        let summary = |decision: &Decision| (decision.verdict, decision.witness.as_ref().map(Vec::len));
        let decisions = decided(&reduced, &lowered);
        assert!(decisions.iter().map(summary).eq(decided(&full, &lowered).iter().map(summary)));

        for (goal, (decision, case)) in decisions.iter().zip(&lowered.cases).enumerate() {
            let Some(choices) = &decision.witness else { continue };
            let run = Replayer::new(&reduced).follow(choices).unwrap();
            let subject = |system| Subject { system, case: &case.heading.name, name: &case.subject };
            let witness = Witness { subject: subject(&reduced), passes: case.passes_if_reached, run: &run, loops_to: None };

            let (file, errors) = pipeline_gamma::parse(FileId(1), &witness.trace_gamma());
            assert_eq!([errors, pipeline_gamma::check_trace(FileId(1), &file, &file.traces[0], &[(FileId(0), &model)])].concat(), []);
            let scenario = pipeline_gamma::scenario(&file.traces[0], &model, &model.cases[goal]).unwrap();
            let readings = [
                subject(&scripted).read_scenario(&scenario).ok().unwrap(),
                subject(&scripted).read_listing(&read_oxsts(&witness.witness_oxsts()).unwrap()),
                subject(&scripted).read_listing(&read_witness_json(&witness.witness_json()).unwrap()),
            ];
            for mut reading in readings {
                let replayer = Replayer::new(&scripted);
                let Replayed::Valid(again) = replayer.replay(&reading.script, Some(goal), Bounds::default()) else { panic!("{}", witness.trace_gamma()) };
                assert_eq!(Witness { subject: subject(&scripted), run: &again, ..witness }.witness_json(), witness.witness_json());
                if reading.script.steps.len() > 1 {
                    reading.script.steps.pop();
                    assert!(matches!(replayer.replay(&reading.script, Some(goal), Bounds::default()), Replayed::MissesGoal(_)));
                }
            }
        }
    }
}
