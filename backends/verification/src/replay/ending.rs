//! Whether a run ends as a witness must: in its goal, or in a loop that fails its goal for ever.

use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;

use pipeline_diagnostics::Diagnostic;
use pipeline_search::Bounds;
use pipeline_steps::{Fault, Goal, Influence, Liveness, Machine, Moment, Op, Slot, System, Term};

use super::Replayer;
use crate::Verdict;

/// Why a run is no witness. The numbers are steps.
#[derive(Debug)]
pub enum Shortfall {
    /// The goal does not hold at the end.
    Unreached,
    /// This slot has another value at the end than where the loop begins.
    Unclosed(Slot),
    /// No loop is claimed, but a further step is possible.
    NotStuck,
    /// Time stands still throughout the loop, though it need not.
    Unfair,
    /// The awaited condition holds here, and is not asked for again before the loop.
    Met(usize),
    NeverTriggered,
    StillPossible,
    Fault(Fault),
    /// A search from the last state did not end.
    Undecided(Box<Diagnostic>),
}

impl From<Fault> for Shortfall {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl Shortfall {
    /// Of several runs that agree with a file, the user hears of the one that came nearest to being a witness.
    pub(super) fn distance(&self) -> u8 {
        match self {
            Self::Fault(_) | Self::Undecided(_) => 0,
            Self::NotStuck | Self::Unfair | Self::StillPossible => 1,
            Self::Met(_) | Self::NeverTriggered => 2,
            Self::Unreached | Self::Unclosed(_) => 3,
        }
    }
}

pub(super) struct Ending<'r, 'a> {
    replayer: &'r Replayer<'a>,
    machine: Machine<'r>,
    goal: Option<usize>,
    /// The step that the last one leads back to, and the slots that must then be as they were.
    lasso: Option<(usize, Vec<Slot>)>,
    bounds: Bounds,
}

impl<'r, 'a> Ending<'r, 'a> {
    /// Only a liveness goal has a lasso. Without `loops_to`, it ends where no step is possible.
    pub(super) fn new(replayer: &'r Replayer<'a>, goal: Option<usize>, loops_to: usize, bounds: Bounds) -> Self {
        let system = replayer.system;
        let lasso = goal.map(|goal| &system.goals[goal]).filter(|goal| goal.liveness.is_some()).map(|goal| {
            // What cannot influence the goal, such as a counter of rounds, need not repeat.
            let cone = Influence::new(system).exact_cone(goal.terms());
            let repeats = |slot: &Slot| cone.has(*slot) && goal.fairness != Term::Slot(*slot);
            (loops_to, system.stored().filter(repeats).collect())
        });
        Self { replayer, machine: replayer.machine(), goal, lasso, bounds }
    }

    /// All that the ending will want to know of this step, once it is past.
    pub(super) fn memory(&mut self, step: usize, slots: &[i64]) -> Vec<i64> {
        let Some((goal, loops_to)) = self.goal.zip(self.lasso.as_ref().map(|(loops_to, _)| *loops_to)) else {
            return Vec::new();
        };
        let truths = self.truths(goal, slots).map_or(Vec::new(), |truths| truths.map(i64::from).into());
        if step == loops_to { [truths, self.repeated(slots)].concat() } else { truths }
    }

    /// `run` is asked for only if more than its last moment matters.
    pub(super) fn judge(&mut self, last: &Moment, run: impl FnOnce() -> Vec<Moment>) -> Result<(), Shortfall> {
        let Some(index) = self.goal else { return Ok(()) };
        let Some((loops_to, repeating)) = self.lasso.clone() else {
            return if self.truths(index, &last.slots)?[0] { Ok(()) } else { Err(Shortfall::Unreached) };
        };
        let (run, goal) = (run(), &self.replayer.system.goals[index]);
        let (before, after) = (self.repeated(&run[loops_to].slots), self.repeated(&last.slots));
        if let Some(position) = (0..repeating.len()).find(|position| before[*position] != after[*position]) {
            return Err(Shortfall::Unclosed(repeating[position]));
        }
        let truths = run.iter().map(|moment| self.truths(index, &moment.slots)).collect::<Result<Vec<_>, _>>()?;
        let met = truths.iter().rposition(|[is_met, ..]| *is_met);
        let is_owed = match goal.liveness {
            Some(Liveness::Inevitably) => met.is_none(),
            _ => truths[met.map_or(0, |met| met + 1)..].iter().any(|[_, is_triggered, _]| *is_triggered),
        };
        if !is_owed || met.is_some_and(|met| met >= loops_to) {
            return Err(met.map_or(Shortfall::NeverTriggered, Shortfall::Met));
        }
        if loops_to + 1 == run.len() && self.can_step(&last.slots) {
            return Err(Shortfall::NotStuck);
        }
        match goal.liveness {
            Some(Liveness::AlwaysPossible) if self.can_reach(goal, &last.slots)? => Err(Shortfall::StillPossible),
            Some(Liveness::AlwaysPossible) => Ok(()),
            _ if loops_to + 1 == run.len() || truths[loops_to + 1..].iter().any(|[.., is_fair]| *is_fair) => Ok(()),
            _ if run[loops_to..].iter().all(|moment| self.can_be_fair(index, &moment.slots)) => Err(Shortfall::Unfair),
            _ => Ok(()),
        }
    }

    /// Whether each of the goal's terms holds.
    fn truths(&mut self, goal: usize, slots: &[i64]) -> Result<[bool; 3], Fault> {
        self.machine.slots().copy_from_slice(slots);
        let [condition, trigger, fairness] = self.replayer.goals[goal].map(|entry| self.machine.holds(entry));
        Ok([condition?, trigger?, fairness?])
    }

    fn repeated(&mut self, slots: &[i64]) -> Vec<i64> {
        let reduced = self.replayer.forgotten(&mut self.machine, slots);
        self.lasso.iter().flat_map(|(_, repeating)| repeating).map(|slot| reduced[slot.index()]).collect()
    }

    fn can_step(&mut self, slots: &[i64]) -> bool {
        self.machine.slots().copy_from_slice(slots);
        self.machine.run(self.replayer.step, |_| ControlFlow::Break(())).is_break()
    }

    fn can_be_fair(&mut self, goal: usize, slots: &[i64]) -> bool {
        let mut stepping = self.replayer.machine();
        stepping.slots().copy_from_slice(slots);
        let flow = stepping.run(self.replayer.step, |next| match self.truths(goal, next.slots) {
            Ok([.., false]) if next.fault.is_none() => ControlFlow::Continue(()),
            _ => ControlFlow::Break(()),
        });
        flow.is_break()
    }

    fn can_reach(&self, goal: &Goal, slots: &[i64]) -> Result<bool, Shortfall> {
        let system = self.replayer.system;

        let onwards = System {
            initialize: system.stored().map(|slot| Op::assign(slot, slots[slot.index()])).collect(),
            goals: vec![Goal { sampled: goal.sampled, ..Goal::reaching(goal.condition.clone()) }],
            ..system.clone()
        };
        let place = system.sites[0].span;
        let mut decision =
            crate::decide(&onwards, &[place], self.bounds, &AtomicBool::new(false), &mut |_| ()).remove(0);
        match decision.verdict {
            Verdict::Passed | Verdict::Failed => Ok(decision.witness.is_some()),
            _ => Err(Shortfall::Undecided(Box::new(decision.findings.remove(0)))),
        }
    }
}
