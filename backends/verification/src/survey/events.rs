//! What happens in the steps of a search. The search itself keeps no events, so the steps are taken again.

use std::ops::ControlFlow;

use foldhash::HashMap;
use pipeline_search::{Model, StateIndex as Node};
use pipeline_steps::{Event, MOST_ALTERNATIVES, Machine, SendIndex, Stage, StateIndex, TransitionIndex};
use rayon::prelude::*;

use crate::Replayer;
use crate::model::Worker;
use crate::searching::Searched;

const STATES_IN_TASK: usize = 1 << 10;
/// A search that was cut short proves nothing by what it lacks, so it is not worth going through to its end.
const MOST_STATES_FOR_HINTS: usize = 1 << 17;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Sighting {
    Entered(StateIndex),
    Fired(TransitionIndex),
    Sent(SendIndex),
    Taken(SendIndex),
}

/// A state, or none before initialization, and the choice that is made there.
pub(super) type Step = (Option<Node>, u32);

pub(super) struct Recorder<'s, 'a> {
    searched: &'s Searched<'s, 'a>,
    replayer: Replayer<'a>,
}

pub(super) struct Tools<'r, 'a> {
    worker: Worker<'a>,
    machine: Machine<'r>,
}

impl<'s, 'a> Recorder<'s, 'a> {
    pub(super) fn new(searched: &'s Searched<'s, 'a>) -> Self {
        Self { searched, replayer: Replayer::new(searched.model.system) }
    }

    pub(super) fn tools(&self) -> Tools<'_, 'a> {
        Tools { worker: self.searched.model.worker(), machine: self.replayer.machine() }
    }

    /// The first step in which each thing happens.
    pub(super) fn sightings(&self, is_whole: bool) -> HashMap<Sighting, Step> {
        let (outline, expanded) = (&self.searched.model.system.outline, self.searched.found.graph().expanded());
        let possible = outline.states.len() + outline.transitions.len() + 2 * outline.sends.len();
        let (mut seen, mut done) = (HashMap::default(), 0);
        self.observe(&mut self.tools(), None, |sighting, choice| _ = seen.entry(sighting).or_insert((None, choice)));
        let count = if is_whole { expanded } else { expanded.min(MOST_STATES_FOR_HINTS) };
        while done < count && seen.len() < possible {
            let end = count.min(done + done.max(STATES_IN_TASK));
            let task = |first: usize| {
                let (mut tools, mut new) = (self.tools(), HashMap::default());
                for state in (first..end.min(first + STATES_IN_TASK)).map(|state| Some(Node(state as u32))) {
                    self.observe(&mut tools, state, |sighting, choice| {
                        if !seen.contains_key(&sighting) {
                            new.entry(sighting).or_insert((state, choice));
                        }
                    });
                }
                new
            };
            let found: Vec<_> = (done..end).into_par_iter().step_by(STATES_IN_TASK).map(task).collect();
            found.into_iter().flatten().for_each(|(sighting, step)| _ = seen.entry(sighting).or_insert(step));
            done = end;
        }
        seen
    }

    /// Shows `visit` all that happens in each alternative of a step, with the choice that it is.
    pub(super) fn observe(&self, tools: &mut Tools<'_, 'a>, state: Option<Node>, mut visit: impl FnMut(Sighting, u32)) {
        let packed = state.map(|state| self.searched.found.state(state));
        tools.machine.slots().copy_from_slice(self.searched.model.load(&mut tools.worker, packed));
        let mut choice = 0;
        _ = tools.machine.run(self.replayer.entry(state.is_some().into()), |outcome| {
            if outcome.fault.is_none() {
                outcome.events().filter_map(sighting).for_each(|sighting| visit(sighting, choice));
                choice += 1;
            }
            if choice as usize > MOST_ALTERNATIVES { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
    }

    /// The choices up to this step and, if there is one, of the next, in which an item that was sent could be accepted.
    pub(super) fn run_past(&self, (state, choice): Step) -> Vec<u32> {
        let mut choices = state.map(|state| self.searched.choices(state)).unwrap_or_default();
        choices.extend([choice, 0]);
        if self.replayer.follow(&choices).is_none() {
            choices.pop();
        }
        choices
    }
}

fn sighting((event, values): (Event, &[i64])) -> Option<Sighting> {
    let send = || Some(SendIndex((values[0] as u32).checked_sub(1)?));
    match event {
        Event::Enter(state) => Some(Sighting::Entered(state)),
        Event::Fire(transition) => Some(Sighting::Fired(transition)),
        Event::Journey(Stage::Sent) => send().map(Sighting::Sent),
        Event::Journey(Stage::Taken) => send().map(Sighting::Taken),
        _ => None,
    }
}
