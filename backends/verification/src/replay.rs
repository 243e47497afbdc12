//! Runs of the unreduced system: the one that a list of choices picks, or any that agrees with a script.

use std::ops::ControlFlow;

use foldhash::HashSet;
use pipeline_steps::{
    Code, Compiler, Entry, Event, Fault, Goal, Happening, ItemIndex, Machine, Moment, PortIndex, Slot, StateIndex,
    Storage, System, TransitionIndex,
};

/// What is known of each step of a run, initialization first. Whatever it leaves out is free.
#[derive(Default)]
pub struct Script {
    pub steps: Vec<Demand>,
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
    /// The script is a run, but does not end in the goal.
    MissesGoal,
    /// No run is known to agree, and one could not be followed.
    Stopped {
        step: usize,
        fault: Fault,
    },
    /// The script leaves so much open that the runs which agree with it exceed the bound.
    TooMany {
        step: usize,
    },
}

/// A system, compiled to say what happens in each step.
pub struct Replayer<'a> {
    system: &'a System,
    code: Code,
    initialize: Entry,
    step: Entry,
    forget: Entry,
    goals: Vec<Entry>,
}

struct Candidate {
    parent: usize,
    moment: Moment,
}

impl<'a> Replayer<'a> {
    pub fn new(system: &'a System) -> Self {
        let mut compiler = Compiler::new(system, true);
        let [initialize, step, forget] =
            [&system.initialize, &system.step, &system.forget].map(|block| compiler.sequence(&[block]));
        let goals = system.goals.iter().map(|Goal { condition, .. }| compiler.condition(condition)).collect();
        Self { system, code: compiler.finish(), initialize, step, forget, goals }
    }

    fn entry(&self, step: usize) -> Entry {
        if step == 0 { self.initialize } else { self.step }
    }

    /// The run of a witness. Each choice counts the alternatives to pass over in one step.
    pub fn follow(&self, choices: &[u32]) -> Option<Vec<Moment>> {
        let (mut machine, mut run) = (Machine::new(&self.code), Vec::with_capacity(choices.len()));
        for (step, choice) in choices.iter().enumerate() {
            let mut passed = 0..;
            let found = machine.run(self.entry(step), |outcome| {
                if outcome.fault.is_some() || passed.next() != Some(*choice) {
                    return ControlFlow::Continue(());
                }
                ControlFlow::Break(Moment { happenings: outcome.happenings(), slots: outcome.slots.to_vec() })
            });
            run.push(found.break_value()?);
        }
        Some(run)
    }

    /// Keeps every run that agrees with the script so far. With a `goal`, one of them must also end in it.
    pub fn replay(&self, script: &Script, goal: Option<usize>, max_candidates: usize) -> Replayed {
        let claims = script.steps.iter().flat_map(|demand| &demand.claims);
        let mentioned: HashSet<_> =
            claims.filter_map(|claim| if let Claim::Value(slot, _) = claim { Some(*slot) } else { None }).collect();
        let (mut machine, mut reducer) = (Machine::new(&self.code), Machine::new(&self.code));
        let start = Moment { happenings: Vec::new(), slots: vec![0; self.system.slots.len()] };
        let mut candidates = vec![Candidate { parent: 0, moment: start }];
        let (mut layer, mut last_fault) = (0..1, None);
        for (step, demand) in script.steps.iter().enumerate() {
            let (mut seen, mut nearest) = (HashSet::default(), None::<(usize, usize, Moment)>);
            last_fault = None;
            for parent in layer.clone() {
                machine.slots().copy_from_slice(&candidates[parent].moment.slots);
                demand.settings.iter().for_each(|(slot, value)| machine.slots()[slot.index()] = *value);
                let flow = machine.run(self.entry(step), |outcome| {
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
                    } else if seen.insert(self.future(&mut reducer, &moment.slots, &mentioned)) {
                        candidates.push(Candidate { parent, moment });
                    }
                    if candidates.len() > max_candidates { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
                });
                if flow.is_break() {
                    return Replayed::TooMany { step };
                }
            }
            layer = layer.end..candidates.len();
            if layer.is_empty() {
                let disagrees =
                    Replayed::Disagrees { step, nearest: nearest.map(|(_, claim, moment)| (claim, moment)) };
                return last_fault.map_or(disagrees, |fault| Replayed::Stopped { step, fault });
            }
        }
        let last = layer.find(|index| {
            machine.slots().copy_from_slice(&candidates[*index].moment.slots);
            let reached = goal.map_or(Ok(true), |goal| machine.holds(self.goals[goal]));
            last_fault = last_fault.or(reached.err());
            reached == Ok(true)
        });
        let Some(last) = last else {
            let step = script.steps.len().saturating_sub(1);
            return last_fault.map_or(Replayed::MissesGoal, |fault| Replayed::Stopped { step, fault });
        };
        let indices = std::iter::successors(Some(last), |index| Some(candidates[*index].parent));
        let mut run: Vec<_> = indices.take(script.steps.len()).map(|index| candidates[index].moment.clone()).collect();
        run.reverse();
        Replayed::Valid(run)
    }

    /// All that the rest of the script can tell two candidates apart by.
    fn future(&self, reducer: &mut Machine<'_>, slots: &[i64], mentioned: &HashSet<Slot>) -> Vec<i64> {
        reducer.slots().copy_from_slice(slots);
        _ = reducer.run(self.forget, |_| ControlFlow::Break(()));
        let matters = |(index, reduced): (u32, &i64)| match self.system.slots[index as usize].storage {
            _ if mentioned.contains(&Slot(index)) => Some(slots[index as usize]),
            Storage::Transient => None,
            Storage::UpTo(_) | Storage::Open => Some(*reduced),
        };
        (0..).zip(&*reducer.slots()).filter_map(matters).collect()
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
