#![no_main]

#[path = "../../../cli/src/execution/scenario/form.rs"]
mod form;

use pipeline_execution::{Schedule, Setup, run};
use pipeline_fuzz::{assert_sound, load, short_bounds};
use pipeline_lowering::{Request, entries_named, lower};

use crate::form::Scenario;

const MODEL: &str = concat!(
    include_str!("../../tutorial/Heating.sysml"),
    include_str!("../../behavior/lost-update.sysml"),
    include_str!("../../behavior/thermostat.sysml"),
    include_str!("../../behavior/rover.sysml"),
);

// A scenario holds a schedule and the texts of `--set`, `--send` and `--observe`, so this reaches their readers too.
libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(scenario) = Scenario::parse(text) else { return };
    let written = scenario.text().expect("a scenario can be written");
    assert_eq!(Scenario::parse(&written).and_then(|again| again.text()).ok(), Some(written));
    let listed = scenario.outcomes.iter().flatten().filter(|outcome| outcome.contains_key("end"));
    scenario.differences(&listed.map(|outcome| scenario.recorded(outcome)).collect::<Vec<_>>());

    let Ok(schedule) = scenario.schedule.as_deref().unwrap_or("declared").parse::<Schedule>() else { return };
    if matches!(&schedule, Schedule::Choices(choices) if choices.len() > 100_000) {
        return;
    }
    assert_eq!(schedule.to_string().parse().as_ref(), Ok(&schedule));

    let (db, file) = load("model.sysml", MODEL);
    let Some(&entry) = entries_named(&db, &[file], scenario.entry.as_deref().unwrap_or("Boiler")).first() else {
        return;
    };
    let values = scenario.outcomes.iter().flatten().filter_map(|outcome| outcome.get("values")?.as_object());
    let observe = values.flat_map(|values| values.keys().cloned()).collect();
    let lowered = lower(&db, entry, Request { set: scenario.set, send: scenario.send, observe });
    assert_sound(&db, &lowered.diagnostics);
    if lowered.misuse.is_none() && !lowered.diagnostics.iter().any(|finding| finding.is_error()) {
        let setup = Setup { observed: lowered.observed.clone(), bounds: short_bounds(), ..Setup::default() };
        run(&lowered.program, &lowered.sources, &setup, &schedule, None, &mut |_| {});
    }
});
