//! Faults that need no property: what never happens in a system, and where it stays for good.

mod events;
mod traps;
mod wording;

use std::sync::atomic::AtomicBool;

use pipeline_diagnostics::Span;
use pipeline_search::{Bounds, Progress};
use pipeline_steps::{Influence, Reduction, Runner, SendIndex, StateIndex, System, TransitionIndex};

use self::events::{Recorder, Sighting};
pub use self::wording::Wording;
use crate::searching::{Searched, searched};
use crate::slices::Effort;
use crate::{Decision, Verdict};

pub struct Survey {
    /// `Passed` if every run was followed. Otherwise `flaws` has only what is certain, and the rest is in `unseen`.
    pub decision: Decision,
    pub flaws: Vec<(Flaw, Option<Vec<u32>>)>,
    pub unseen: Vec<Flaw>,
}

/// One that only follows from another is left out: a state within one that is never active, or a transition from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Flaw {
    NeverActive(StateIndex),
    NeverFires(TransitionIndex),
    AlwaysLost(SendIndex),
    /// These states, which have no active substate, are all active for good.
    NeverLeft(Vec<StateIndex>),
}

/// The system comes from `lower_for_survey`. Each flaw has the choices of a witness, if there can be one.
pub fn survey(
    whole: &System,
    place: Span,
    bounds: Bounds,
    is_cancelled: &AtomicBool,
    progress: &mut dyn FnMut(Progress),
) -> Survey {
    let slice = whole.options.mode.uses(Reduction::Slices).then(|| {
        let influence = Influence::new(whole);
        let mut cone = influence.exact_cone(whole.goals[0].terms());
        influence.add_records(&mut cone);
        influence.slice(&cone)
    });
    let system = slice.as_ref().unwrap_or(whole);
    let effort = Effort::new(bounds, None);
    let mut survey = searched(system, effort, true, is_cancelled, progress, |searched| examine(searched, place));
    if let Some(slice) = &slice {
        let (runner, sliced) = (Runner::new(whole), Runner::new(slice));
        for run in survey.flaws.iter_mut().map(|(_, run)| run).chain([&mut survey.decision.lead_up]) {
            *run = run.take().and_then(|choices| runner.lift(&sliced, &choices));
        }
    }
    survey
}

fn examine(searched: &Searched<'_, '_>, place: Span) -> Survey {
    let (system, decision) = (searched.model.system, searched.decision(0, place));
    let (outline, recorder) = (&system.outline, Recorder::new(searched));
    let is_whole = decision.verdict == Verdict::Passed;
    let mut flaws = Vec::new();
    if !searched.is_interrupted() {
        let seen = recorder.sightings(is_whole);
        let is_entered = |state| seen.contains_key(&Sighting::Entered(state));
        let states = (0..outline.states.len() as u32).map(StateIndex);
        let dead = states.filter(|state| !is_entered(*state) && outline[*state].parent.is_none_or(is_entered));
        flaws.extend(dead.map(|state| (Flaw::NeverActive(state), None)));
        let transitions = (0..outline.transitions.len() as u32).map(TransitionIndex);
        let idle =
            transitions.filter(|it| is_entered(outline[*it].source) && !seen.contains_key(&Sighting::Fired(*it)));
        flaws.extend(idle.map(|transition| (Flaw::NeverFires(transition), None)));
        for send in (0..outline.sends.len() as u32).map(SendIndex) {
            let sent = seen.get(&Sighting::Sent(send)).filter(|_| !seen.contains_key(&Sighting::Taken(send)));
            flaws.extend(sent.map(|step| (Flaw::AlwaysLost(send), is_whole.then(|| recorder.run_past(*step)))));
        }
    }
    let unseen = if is_whole { Vec::new() } else { flaws.drain(..).map(|(flaw, _)| flaw).collect() };
    // A value that was not tried may be the way out.
    if system.goals[0].sampled.is_none() && !searched.is_interrupted() {
        let traps = traps::find(searched, &recorder).into_iter();
        flaws.extend(traps.map(|(states, at)| (Flaw::NeverLeft(states), Some(searched.choices(at)))));
    }
    Survey { decision, flaws, unseen }
}
