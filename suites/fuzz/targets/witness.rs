#![no_main]

use pipeline_fuzz::{load, short_bounds, variant};
use pipeline_model::{Database, File};
use pipeline_steps::{Mode, lower};
use pipeline_verification::{Replayed, Replayer};
use pipeline_witness::{Subject, Witness, read_oxsts, read_witness_json};

thread_local! {
    static MODELS: [(Database, File); 4] = [
        load("m.sysml", concat!(include_str!("../../verification/airlock.sysml"), include_str!("../../verification/Temporal.sysml"))),
        load("m.sysml", concat!(include_str!("../../verification/values.sysml"), include_str!("../../verification/Temporal.sysml"))),
        load("m.sysml", include_str!("../../verification/liveness.sysml")),
        load("m.gamma", include_str!("../../gamma/Lift.gamma")),
    ];
}

// A witness.oxsts is replayed on the case that it names, and a witness.json on the first of each model.
libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(listing) = read_oxsts(text).or_else(|_| read_witness_json(text)) else { return };
    let number = usize::from(text.contains(".waited")) | usize::from(text.contains("incomingCount")) << 2;
    let replay = |(db, file): &(Database, File)| {
        let groups = pipeline_cases::cases(db, *file).groups.iter();
        let mut cases = groups.flat_map(|group| group.subject.cases.iter().map(move |case| (&group.subject, case)));
        let (model, case) = cases.find(|(model, case)| {
            listing.case.is_none()
                || listing.names_case(&pipeline_witness::qualified_case(model.language, &case.heading.name))
        })?;
        let system = lower(model, &[case], variant(number, Mode::Scripted));
        let subject = Subject { system: &system, case: &case.heading.name, name: &case.subject };
        let reading = subject.read_listing(&listing);
        let loops_to =
            case.liveness.as_ref().map(|_| reading.script.loops_to.unwrap_or(reading.script.steps.len() - 1));
        match Replayer::new(&system).replay(&reading.script, Some(0), short_bounds()) {
            Replayed::Valid(run) => Some(Witness { subject, passes: true, run: &run, loops_to }.witness_oxsts()),
            Replayed::Disagrees { step, nearest } => Some(subject.objection(&reading, step, nearest.as_ref()).message),
            Replayed::MissesGoal(shortfall) => Some(subject.shortfall(&reading, &shortfall, case.seeks).message),
            Replayed::Stopped { .. } | Replayed::TooMany { .. } | Replayed::TooWide { .. } => None,
        }
    };
    MODELS.with(|models| models.iter().for_each(|model| drop(replay(model))));
});
