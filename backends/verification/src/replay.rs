//! Runs of the unreduced system: the one that a list of choices picks, or any that agrees with a script.

mod ending;

use std::ops::ControlFlow;

use foldhash::{HashMap, HashSet};
use pipeline_search::Bounds;
use pipeline_steps::{
    Code, Compiler, Entry, Event, FEW_ALTERNATIVES, Fault, Happening, ItemIndex, MOST_ALTERNATIVES, MOST_DETOURS,
    Machine, Moment, Outcome, PortIndex, Slot, StateIndex, Storage, System, TransitionIndex,
};

use self::ending::Ending;
pub use self::ending::Shortfall;

/// Unless a number of states is given: how many partial runs may agree with a script that leaves much open.
const MOST_CANDIDATES: usize = 1_000_000;

/// What is known of each step of a run, initialization first. Whatever it leaves out is free.
#[derive(Default)]
pub struct Script {
    pub steps: Vec<Demand>,
    /// The step that the last one leads back to, if the run is said to repeat. It is one of `steps`.
    pub loops_to: Option<usize>,
}

#[derive(Default)]
pub struct Demand {
    /// Values for the system's `wanted` slots, which steer the environment.
    pub settings: Vec<(Slot, i64)>,
    pub claims: Vec<Claim>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    Value(Slot, i64),
    Active(StateIndex),
    Fired(TransitionIndex),
    /// Through this port, or any that is bound to it.
    Sent(PortIndex, ItemIndex),
    /// About something that the model does not have.
    Impossible,
}

pub enum Replayed {
    Valid(Vec<Moment>),
    /// No run agrees with the script at this step. `nearest` is the one that breaks the fewest claims and agrees longest, with the first
    /// claim that it breaks. There is none if no step is possible at all.
    Disagrees {
        step: usize,
        nearest: Option<(usize, Moment)>,
    },
    /// The script is a run, but no witness of the goal.
    MissesGoal(Shortfall),
    /// No run is known to agree, and one could not be followed.
    Stopped {
        step: usize,
        fault: Fault,
    },
    /// A step has more alternatives than can be looked at.
    TooWide {
        step: usize,
    },
    /// The script leaves so much open that the runs which agree with it exceed the bound.
    TooMany {
        step: usize,
        most: usize,
    },
}

/// A system, compiled to say what happens in each step.
pub struct Replayer<'a> {
    system: &'a System,
    code: Code,
    initialize: Entry,
    step: Entry,
    forget: Entry,
    goals: Vec<[Entry; 3]>,
}

struct Candidate {
    parent: usize,
    /// Equal for runs that the ending cannot tell apart.
    history: usize,
    moment: Moment,
}

impl<'a> Replayer<'a> {
    pub fn new(system: &'a System) -> Self {
        let mut compiler = Compiler::new(system, true);
        let [initialize, step, forget] =
            [&system.initialize, &system.step, &system.forget].map(|block| compiler.sequence(&[block]));
        let goals = system.goals.iter().map(|goal| goal.terms().map(|term| compiler.condition(term))).collect();
        Self { system, code: compiler.finish(), initialize, step, forget, goals }
    }

    pub(crate) fn machine(&self) -> Machine<'_> {
        Machine::new(&self.code)
    }

    pub(crate) fn entry(&self, step: usize) -> Entry {
        if step == 0 { self.initialize } else { self.step }
    }

    /// The run of a witness, from a choice for initialization and for each step.
    pub fn follow(&self, choices: &[u32]) -> Option<Vec<Moment>> {
        let mut machine = self.machine();
        let moment = |outcome: Outcome<'_>| Moment { happenings: outcome.happenings(), slots: outcome.slots.to_vec() };
        choices.iter().enumerate().map(|(step, choice)| machine.take(self.entry(step), *choice, moment)).collect()
    }

    /// Keeps every run that agrees with the script so far. With a `goal`, one of them must also be its witness.
    pub fn replay(&self, script: &Script, goal: Option<usize>, bounds: Bounds) -> Replayed {
        let attempt = |detours, most_alternatives| self.replay_within(script, goal, bounds, detours, most_alternatives);
        let is_too_wide = |replayed: &Replayed| matches!(replayed, Replayed::TooWide { .. });
        let first = attempt(0, FEW_ALTERNATIVES);
        if !is_too_wide(&first) {
            return first;
        }
        // These leave runs out, so they can only confirm.
        let narrow = (1..=MOST_DETOURS).map(|detours| attempt(detours, MOST_ALTERNATIVES / 4));
        let valid = narrow.take_while(|it| !is_too_wide(it)).find(|it| matches!(it, Replayed::Valid(_)));
        valid.unwrap_or_else(|| attempt(0, MOST_ALTERNATIVES))
    }

    fn replay_within(
        &self,
        script: &Script,
        goal: Option<usize>,
        bounds: Bounds,
        detours: u32,
        most_alternatives: usize,
    ) -> Replayed {
        let (most, last_step) = (bounds.max_states.unwrap_or(MOST_CANDIDATES), script.steps.len().saturating_sub(1));
        let mut ending = Ending::new(self, goal, script.loops_to.unwrap_or(last_step), bounds);
        let claims = script.steps.iter().flat_map(|demand| &demand.claims);
        let mentioned: HashSet<_> =
            claims.filter_map(|claim| if let Claim::Value(slot, _) = claim { Some(*slot) } else { None }).collect();
        let (mut machine, mut reducer) = (self.machine(), self.machine());
        let start = Moment { happenings: Vec::new(), slots: vec![0; self.system.slots.len()] };
        let mut candidates = vec![Candidate { parent: 0, history: 0, moment: start }];
        let (mut layer, mut last_fault) = (0..1, None);
        for (step, demand) in script.steps.iter().enumerate() {
            let (mut seen, mut nearest) = (HashSet::default(), None::<(usize, usize, Moment)>);
            let mut histories = HashMap::default();
            last_fault = None;
            for parent in layer.clone() {
                machine.slots().copy_from_slice(&candidates[parent].moment.slots);
                demand.settings.iter().for_each(|(slot, value)| machine.slots()[slot.index()] = *value);
                let mut alternatives = 0..most_alternatives;
                let flow = machine.run_within(self.entry(step), detours, |outcome| {
                    if alternatives.next().is_none() {
                        return ControlFlow::Break(Replayed::TooWide { step });
                    }
                    if outcome.fault.is_some() {
                        last_fault = outcome.fault;
                        return ControlFlow::Continue(());
                    }
                    let mut moment = Moment { happenings: outcome.happenings(), slots: outcome.slots.to_vec() };
                    demand.settings.iter().for_each(|(slot, _)| moment.slots[slot.index()] = 0);
                    let mut broken =
                        (0..demand.claims.len()).filter(|index| !self.holds(demand.claims[*index], &moment));
                    if let Some(first) = broken.next() {
                        let count = broken.count();
                        if nearest.as_ref().is_none_or(|(least, earliest, _)| (count, *earliest) < (*least, first)) {
                            nearest = Some((count, first, moment));
                        }
                    } else {
                        let (past, unused) =
                            ((candidates[parent].history, ending.memory(step, &moment.slots)), histories.len());
                        let history = *histories.entry(past).or_insert(unused);
                        if seen.insert((history, self.future(&mut reducer, &moment.slots, &mentioned))) {
                            candidates.push(Candidate { parent, history, moment });
                        }
                    }
                    if candidates.len() > most {
                        ControlFlow::Break(Replayed::TooMany { step, most })
                    } else {
                        ControlFlow::Continue(())
                    }
                });
                if let ControlFlow::Break(replayed) = flow {
                    return replayed;
                }
            }
            layer = layer.end..candidates.len();
            if layer.is_empty() {
                let disagrees =
                    Replayed::Disagrees { step, nearest: nearest.map(|(_, claim, moment)| (claim, moment)) };
                return last_fault.map_or(disagrees, |fault| Replayed::Stopped { step, fault });
            }
        }
        let run_to = |last: usize| {
            let indices = std::iter::successors(Some(last), |index| Some(candidates[*index].parent));
            let mut run: Vec<_> = indices.take(script.steps.len()).map(|it| candidates[it].moment.clone()).collect();
            run.reverse();
            run
        };
        let mut shortfalls = Vec::new();
        for last in layer {
            match ending.judge(&candidates[last].moment, || run_to(last)) {
                Ok(()) => return Replayed::Valid(run_to(last)),
                Err(shortfall) => shortfalls.push(shortfall),
            }
        }
        match (last_fault, shortfalls.into_iter().min_by_key(Shortfall::distance)) {
            (Some(fault), _) | (_, Some(Shortfall::Fault(fault))) => Replayed::Stopped { step: last_step, fault },
            (None, shortfall) => Replayed::MissesGoal(shortfall.unwrap_or(Shortfall::Unreached)),
        }
    }

    /// The slots as a search would keep them.
    fn forgotten<'m>(&self, machine: &'m mut Machine<'_>, slots: &[i64]) -> &'m [i64] {
        machine.slots().copy_from_slice(slots);
        _ = machine.run(self.forget, |_| ControlFlow::Break(()));
        machine.slots()
    }

    /// All that the rest of the script can tell two candidates apart by.
    fn future(&self, reducer: &mut Machine<'_>, slots: &[i64], mentioned: &HashSet<Slot>) -> Vec<i64> {
        let matters = |(index, reduced): (u32, &i64)| match self.system.slots[index as usize].storage {
            _ if mentioned.contains(&Slot(index)) => Some(slots[index as usize]),
            Storage::Transient => None,
            Storage::UpTo(_) | Storage::Open => Some(*reduced),
        };
        (0..).zip(self.forgotten(reducer, slots)).filter_map(matters).collect()
    }

    fn holds(&self, claim: Claim, moment: &Moment) -> bool {
        let outline = &self.system.outline;
        let mut events = moment.happenings.iter().map(|Happening { event, .. }| *event);
        match claim {
            Claim::Value(slot, value) => moment.slots[slot.index()] == value,
            Claim::Active(state) => outline[state].is_active(&moment.slots),
            Claim::Fired(transition) => events.any(|event| event == Event::Fire(transition)),
            Claim::Sent(port, item) => {
                events.any(|event| matches!(event, Event::Send(by, sent) if sent == item && outline[by].actual == port))
            }
            Claim::Impossible => false,
        }
    }
}
