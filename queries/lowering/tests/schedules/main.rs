//! Properties of the search, on generated models. `PIPELINE_SEEDS` sets how many of each kind are tried.

mod cases;
mod generate;

use std::collections::BTreeMap;
use std::path::Path;

use pipeline_execution::{Bounds, Exploration, Outcome, Reduction, Schedule, Setup, explore, run};
use pipeline_lowering::{Lowered, Request, entries_named, lower};
use pipeline_model::{Database, Db, Scope};

use self::generate::Generator;

/// What tells one outcome from another.
fn identity(outcome: &Outcome) -> String {
    match &outcome.fault {
        Some(fault) => format!("{fault:?}"),
        None => format!("{:?} {:?} {:?} {:?}", outcome.end, outcome.values, outcome.active, outcome.visits),
    }
}

fn summary(exploration: &Exploration) -> BTreeMap<String, Option<[i64; 2]>> {
    let rounded = |outcome: &Outcome| outcome.probability.map(|range| range.map(|it| (it * 1e9).round() as i64));
    exploration.outcomes.iter().map(|outcome| (identity(outcome), rounded(outcome))).collect()
}

/// The states of the reduced search and of the full one. None if the model has too many to compare.
fn check(text: &str, Lowered { program, sources, observed, .. }: &Lowered, visits: bool) -> Option<[usize; 2]> {
    let bounds = Bounds { max_states: Some(2000), max_memory: Some(200_000), ..Bounds::default() };
    let setup = Setup { observed: observed.clone(), visits, bounds, ..Setup::default() };
    let full =
        Some(explore(program, sources, &setup, Reduction::None, &mut |_| {})).filter(|it| it.stops.is_empty())?;
    let reduced = explore(program, sources, &setup, Reduction::PartialOrder, &mut |_| {});
    assert_eq!(summary(&reduced), summary(&full), "the reduction changes the outcomes of\n{text}");
    let traps = |it: &Exploration| it.endless.as_ref().map(|endless| endless.is_trap);
    assert_eq!(traps(&reduced), traps(&full), "the reduction changes the endless runs of\n{text}");
    let brief = Setup { bounds: Bounds { max_states: Some(400), ..bounds }, ..setup.clone() };
    let follow = |schedule: &Schedule| run(program, sources, &brief, schedule, None, &mut |_| {});
    for outcome in &reduced.outcomes {
        let replayed = follow(&outcome.schedule.to_string().parse().expect("a schedule reads back"));
        assert_eq!(
            (replayed.stop, identity(&replayed.outcome)),
            (None, identity(outcome)),
            "{} on\n{text}",
            outcome.schedule
        );
    }
    // Without a bound on its moves, a run takes its short cuts.
    let unbounded = Setup { bounds: Bounds::default(), ..setup.clone() };
    let fixed = [Schedule::Declared, Schedule::Reverse].into_iter().filter(|_| full.endless.is_none());
    let fixed = fixed.map(|schedule| run(program, sources, &unbounded, &schedule, None, &mut |_| {}));
    for run in (0..6).map(|seed| follow(&Schedule::Seed(seed))).chain(fixed) {
        let is_known = if run.stop.is_some() {
            full.endless.is_some()
        } else {
            summary(&full).contains_key(&identity(&run.outcome))
        };
        assert!(is_known, "{} ends in {} ({:?}) on\n{text}", run.outcome.schedule, identity(&run.outcome), run.stop);
    }
    Some([reduced.states, full.states])
}

fn check_all(model: fn(&mut Generator) -> String) {
    let seeds = std::env::var("PIPELINE_SEEDS").map_or(100, |count| count.parse().expect("a number of seeds"));
    let (db, mut compared, mut reduced) = (Database::new(false), 0, 0);
    for seed in 0..seeds {
        let text = model(&mut Generator::new(seed));
        let file = db.scratch_file(Path::new("generated.sysml"), &text, Scope::Isolated);
        let send =
            if text.contains("part def") { vec!["A to left".to_owned(), "B to right".to_owned()] } else { Vec::new() };
        let lowered = lower(&db, entries_named(&db, &[file], "Main")[0], Request { send, ..Request::default() });
        let mut errors = pipeline_check::check_file(&db, file);
        errors.retain(|it| it.is_fatal());
        errors.extend(lowered.diagnostics.iter().filter(|it| it.is_error()).cloned());
        assert_eq!((errors.first(), &lowered.misuse), (None, &None), "{text}");
        if let Some([some, all]) = check(&text, lowered, seed % 5 == 0) {
            (compared, reduced) = (compared + 1, reduced + u64::from(some < all));
        }
    }
    assert!(compared > seeds / 2 && reduced > seeds / 10, "{compared} models were compared, {reduced} of them reduced");
}

#[test]
fn every_schedule_of_nested_actions_ends_in_an_outcome_of_the_reduced_search() {
    check_all(Generator::nested_action);
}

#[test]
fn every_schedule_of_a_tangled_graph_ends_in_an_outcome_of_the_reduced_search() {
    check_all(Generator::tangled_action);
}

#[test]
fn every_schedule_of_talking_machines_ends_in_an_outcome_of_the_reduced_search() {
    check_all(Generator::system);
}

#[test]
fn every_schedule_of_parallel_regions_ends_in_an_outcome_of_the_reduced_search() {
    check_all(Generator::regions);
}

#[test]
fn every_schedule_of_a_network_of_machines_ends_in_an_outcome_of_the_reduced_search() {
    check_all(Generator::network);
}
