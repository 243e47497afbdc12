//! On generated Gamma models: the reductions change no verdict and no witness's length, and every witness is valid in
//! every form that it is written in. Liveness and surveys are checked against each other.

use pipeline_diagnostics::FileId;
use pipeline_gamma::Model;
use pipeline_ir::{Case, Expression, ExpressionKind, Liveness};
use pipeline_steps::{Mode, Options, StateIndex, System, lower, lower_for_survey};
use pipeline_verification::{Bounds, Decision, Flaw, Replayed, Replayer, decide, survey};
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

fn generated(x: &str, y: &str) -> (pipeline_gamma::ast::File, pipeline_ir::Subject) {
    let text = format!("package P interface I {{ out event a out event b }} {x} {y} {REST}");
    let (model, errors) = pipeline_gamma::parse(FileId(0), &text);
    assert_eq!([errors, pipeline_gamma::check_model(FileId(0), &model)].concat(), []);
    let lowered = pipeline_gamma::lower(&Model::new(FileId(0), &model), &model.cases.iter().collect::<Vec<_>>());
    (model, lowered.expect("the model is valid"))
}

fn system(subject: &pipeline_ir::Subject, mode: Mode) -> System {
    lower(subject, &subject.cases.iter().collect::<Vec<_>>(), Options { mode, ..Options::default() })
}

/// A case about each state, in the order of the outline. Its condition is that the state is active, or else that it is not.
fn about_states(
    subject: &pipeline_ir::Subject,
    seeks: bool,
    liveness: Option<Liveness<Expression>>,
) -> pipeline_ir::Subject {
    let first = &subject.cases[0];
    let about = |state: &pipeline_steps::State| {
        let condition = Expression { site: first.condition.site, kind: ExpressionKind::IsActive(state.id) };
        Case { condition, seeks, passes_if_reached: false, liveness: liveness.clone(), ..first.clone() }
    };
    pipeline_ir::Subject {
        cases: system(subject, Mode::FULL).outline.states.iter().map(about).collect(),
        ..subject.clone()
    }
}

fn decided(system: &System, subject: &pipeline_ir::Subject) -> Vec<Decision> {
    let places: Vec<_> = subject.cases.iter().map(|case| case.heading.span).collect();
    decide(system, &places, Bounds::default(), &false.into(), &mut |_| {})
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn reductions_and_formats_agree(x in chart("X"), y in chart("Y")) {
        let (model, lowered) = generated(&x, &y);
        let [reduced, full, scripted] = [Mode::Reduced, Mode::FULL, Mode::Scripted].map(|mode| system(&lowered, mode));
        let summary = |decision: &Decision| (decision.verdict, decision.witness.as_ref().map(Vec::len));
        let decisions = decided(&reduced, &lowered);
        assert!(decisions.iter().map(summary).eq(decided(&full, &lowered).iter().map(summary)));

        for (goal, (decision, case)) in decisions.iter().zip(&lowered.cases).enumerate() {
            let Some(choices) = &decision.witness else { continue };
            let run = Replayer::new(&reduced).follow(choices).unwrap();
            let subject = |system| Subject { system, case: &case.heading.name, name: &case.subject };
            let witness = Witness { subject: subject(&reduced), passes: case.passes_if_reached, run: &run, loops_to: None };

            let (file, errors) = pipeline_gamma::parse(FileId(1), &witness.trace_gamma());
            assert_eq!([errors, pipeline_gamma::check_trace(FileId(1), &file, &file.traces[0], &[Model::new(FileId(0), &model)])].concat(), []);
            let scenario = pipeline_gamma::scenario(&file.traces[0], &Model::new(FileId(0), &model), &model.cases[goal]).unwrap();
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

    #[test]
    fn lassos_survive_reductions_and_replay(x in chart("X"), y in chart("Y"), kind in 0..3_usize, seeks: bool) {
        let (_, lowered) = generated(&x, &y);
        let trigger = about_states(&lowered, true, None).cases.pop().unwrap().condition;
        let liveness = [Liveness::Inevitably, Liveness::After(trigger), Liveness::AlwaysPossible][kind].clone();
        let lowered = about_states(&lowered, seeks, Some(liveness));
        let [reduced, full, scripted] = [Mode::Reduced, Mode::FULL, Mode::Scripted].map(|mode| system(&lowered, mode));
        let summary = |decision: &Decision| (decision.verdict, decision.lasso.is_some());
        let decisions = decided(&reduced, &lowered);
        assert!(decisions.iter().map(summary).eq(decided(&full, &lowered).iter().map(summary)));

        for (goal, (decision, case)) in decisions.iter().zip(&lowered.cases).enumerate() {
            let Some((choices, lasso)) = decision.witness.as_ref().zip(decision.lasso) else { continue };
            let run = Replayer::new(&reduced).follow(choices).unwrap();
            let subject = |system| Subject { system, case: &case.heading.name, name: &case.subject };
            let witness = Witness { subject: subject(&reduced), passes: false, run: &run, loops_to: Some(lasso.loops_to) };
            for listing in [read_oxsts(&witness.witness_oxsts()), read_witness_json(&witness.witness_json())] {
                let script = subject(&scripted).read_listing(&listing.unwrap()).script;
                let replayed = Replayer::new(&scripted).replay(&script, Some(goal), Bounds::default());
                assert!(matches!(replayed, Replayed::Valid(_)), "{}", witness.witness_oxsts());
            }
        }
    }

    #[test]
    fn a_survey_agrees_with_the_cases_that_ask_the_same(x in chart("X"), y in chart("Y")) {
        let (_, lowered) = generated(&x, &y);
        let surveyed = |mode| {
            let system = lower_for_survey(&lowered, Options { mode, ..Options::default() });
            let found = survey(&system, lowered.cases[0].heading.span, Bounds::default(), &false.into(), &mut |_| {});
            assert!(found.flaws.iter().flat_map(|(_, run)| run).all(|run| Replayer::new(&system).follow(run).is_some()));
            (system.outline, found.flaws.into_iter().map(|(flaw, _)| flaw).collect::<Vec<_>>())
        };
        let ((outline, flaws), (_, unreduced)) = (surveyed(Mode::Reduced), surveyed(Mode::FULL));
        let is_plain = |flaw: &&Flaw| !matches!(flaw, Flaw::NeverLeft(_));
        assert!(flaws.iter().filter(is_plain).eq(unreduced.iter().filter(is_plain)));

        let witnessed = |subject: pipeline_ir::Subject| decided(&system(&subject, Mode::FULL), &subject).into_iter().map(|it| it.witness.is_some());
        let stays = witnessed(about_states(&lowered, false, Some(Liveness::AlwaysPossible)));
        for ((state, is_reached), stays) in (0..).map(StateIndex).zip(witnessed(about_states(&lowered, true, None))).zip(stays) {
            let mut around = std::iter::successors(Some(state), |state| outline[*state].parent);
            assert_eq!(around.any(|state| flaws.contains(&Flaw::NeverActive(state))), !is_reached);
            let is_trap = flaws.iter().any(|flaw| matches!(flaw, Flaw::NeverLeft(states) if states.contains(&state)));
            let is_entered_anew = outline.transitions.iter().any(|it| it.target == Some(it.source) && outline[it.source].part == outline[state].part);
            assert!(if is_trap { stays } else { !stays || is_entered_anew || !outline[state].children.is_empty() });
        }
    }
}
