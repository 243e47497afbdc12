//! What `verify --semantics library` reaches on generated models, beside what `explore` does.

use std::path::Path;
use std::sync::atomic::AtomicBool;

use pipeline_execution::{Answer, Bounds, Deed, Open, Reduction, Setup, Teller, explore};
use pipeline_ir::*;
use pipeline_lowering::{lower_cases, verification_cases};
use pipeline_model::{Database, Db, Model, Scope};

use crate::generate::Generator;

const FREE: Environment = Environment { is_patient: false, most_waiting: 3 };

fn bounds() -> Bounds {
    Bounds { max_states: Some(1500), ..Bounds::default() }
}

fn subject(db: &Database, text: &str) -> Subject {
    let wrapper = match text {
        _ if text.contains("part def Main") => "part def Whole :> Main;",
        _ if text.contains("state def Main") => "part def Whole { exhibit state main : Main; }",
        _ => "part def Whole { perform action main : Main; }",
    };
    let text = format!(
        "{text}\n{wrapper} verification def C {{ subject it : Whole; objective {{ require constraint {{ true }} }} }}"
    );
    let (file, model) = (db.scratch_file(Path::new("generated.sysml"), &text, Scope::Isolated), Model::new(db));
    let lowered = lower_cases(&model, &verification_cases(&model, file.id(db)), true).expect("a case");
    assert_eq!(lowered.diagnostics.iter().find(|it| it.is_error()), None, "{text}");
    lowered.subject
}

/// Asks whether two attributes can have two values at once. The last case also tests a state, if there is one.
fn ask(subject: &mut Subject, random: &mut Generator) {
    let is_counter = |slot: &Slot| slot.ty == Type::Integer && subject.sources.name(slot.site).starts_with('n');
    let counters: Vec<_> = subject.program.slots.iter().filter(|it| is_counter(it.1)).map(|it| it.0).collect();
    let (first, states) = (subject.cases.remove(0), subject.program.states.len());
    for number in 0..3 {
        let site = subject.sources.unnamed(first.heading.span);
        let mut equal = || {
            let (slot, value) = (counters[random.below(counters.len())], random.below(3) as i64);
            Expression::binary(site, BinaryOp::Equal, Expression::slot(site, slot), Expression::constant(site, value))
        };
        let (left, mut right) = (equal(), equal());
        if number == 2 && states > 0 {
            right.kind = ExpressionKind::IsActive(StateId::from_index(random.below(states)));
        }
        subject.cases.push(Case {
            condition: Expression::binary(site, BinaryOp::And, left, right),
            seeks: true,
            ..first.clone()
        });
    }
}

/// None if the search was cut short. It sees a state by the violation of a constraint.
fn explore_reaches(subject: &Subject, case: usize, stimuli: &[Stimulus]) -> Option<bool> {
    let (mut program, goal) = (subject.program.clone(), &subject.cases[case].condition);
    program.stimuli = stimuli.to_vec();
    program.constraints.push(Constraint {
        site: goal.site,
        condition: Expression::unary(goal.site, UnaryOp::Not, goal.clone()),
        during: None,
    });
    let found = explore(
        &program,
        &subject.sources,
        &Setup { bounds: bounds(), ..Setup::default() },
        Reduction::None,
        &mut |_| {},
    );
    let is_reached = found.outcomes.iter().flat_map(|it| &it.fault).any(|fault| fault.site == goal.site);
    (is_reached || found.stops.is_empty()).then_some(is_reached)
}

/// Up to three signals of the types that the model does not send itself, at any half second.
fn stimuli(subject: &Subject, text: &str, random: &mut Generator) -> Vec<Stimulus> {
    let is_external = |class: &Class| {
        ["A", "B"].iter().any(|&it| subject.sources.name(class.site) == it && !text.contains(&format!("new {it}")))
    };
    let classes: Vec<_> = subject.program.classes.iter().filter(|it| is_external(it.1)).collect();
    let stimulus = |_| {
        let (class, &Class { site, .. }) = classes[random.below(classes.len())];
        let at = Real::new(random.below(5) as f64 / 2.0).map(|at| Expression::constant(site, Value::Real(at)));
        Stimulus { payload: Expression { site, kind: ExpressionKind::New(class, Vec::new()) }, to: Program::ROOT, at }
    };
    (0..if classes.is_empty() { 0 } else { 3 }).map(stimulus).collect()
}

fn verdict(answer: &Answer) -> Option<bool> {
    (answer.witness.is_some() || answer.gap.is_none()).then_some(answer.witness.is_some())
}

fn check_all(model: fn(&mut Generator) -> String) {
    let seeds = std::env::var("PIPELINE_SEEDS").map_or(40, |count| count.parse().expect("a number of seeds"));
    let (db, mut compared) = (Database::new(false), [0; 2]);
    for seed in 0..seeds {
        let mut random = Generator::new(seed);
        let text = model(&mut random);
        let mut subject = subject(&db, &text);
        ask(&mut subject, &mut random);
        let open = Open::new(&subject, FREE);
        let patient = Open::new(&subject, Environment { is_patient: true, ..FREE });
        for case in 0..subject.cases.len() {
            let context = format!("seed {seed}, {:?} on\n{text}", subject.cases[case].condition);
            let decide = |open: &Open| {
                let [reduced, full] = [Reduction::PartialOrder, Reduction::None]
                    .map(|it| open.decide(&[case], it, bounds(), &AtomicBool::new(false), &mut |_| {}).remove(0));
                assert!(
                    verdict(&reduced).zip(verdict(&full)).is_none_or(|(a, b)| a == b),
                    "the reduction matters: {context}"
                );
                reduced
            };
            let (answer, mut has_input, mut is_reached) = (decide(&open), false, false);
            assert!(
                verdict(&decide(&patient)) != Some(true) || verdict(&answer) != Some(false),
                "patience reaches more: {context}"
            );
            if let Some(witness) = &answer.witness {
                let followed = Teller::new(&open, case, &[]).follow(witness, &mut |told| {
                    has_input |= told.deeds.iter().any(|deed| matches!(deed, Deed::Input { .. }));
                    is_reached = matches!(told.goal, Ok([true, _]));
                });
                assert!(followed.is_some() && is_reached, "the witness is none: {context}");
            }
            match verdict(&answer).filter(|_| case < 2) {
                Some(true) if !has_input => assert_ne!(explore_reaches(&subject, case, &[]), Some(false), "{context}"),
                Some(false) => {
                    for sent in
                        [Vec::new(), stimuli(&subject, &text, &mut random), stimuli(&subject, &text, &mut random)]
                    {
                        assert_ne!(explore_reaches(&subject, case, &sent), Some(true), "{sent:?} {context}");
                    }
                }
                _ => continue,
            }
            compared[usize::from(is_reached)] += 1;
        }
    }
    assert!(compared.iter().all(|&count| count > seeds / 10), "{compared:?} were compared");
}

#[test]
fn a_case_reaches_what_explore_does_in_actions() {
    check_all(Generator::nested_action);
    check_all(Generator::tangled_action);
}

#[test]
fn a_case_reaches_what_explore_does_in_machines() {
    check_all(Generator::system);
    check_all(Generator::network);
    check_all(Generator::regions);
    check_all(Generator::neighbours);
}
