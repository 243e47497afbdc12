//! Follows one run of a system: from its choices to its states, or back.

use std::ops::ControlFlow;

use crate::code::{Code, Entry};
use crate::compiler::Compiler;
use crate::machine::{DETOUR_SHIFT, MOST_DETOURS, Machine};
use crate::program::Slot;
use crate::system::System;

/// No more alternatives of one step are looked at, since a search holds them all at once.
pub const MOST_ALTERNATIVES: usize = 1 << 22;
/// With more alternatives before it, the one that is wanted is first sought among those with few detours. In a subject
/// with many open ports, most are left alone in each step of a witness.
pub const FEW_ALTERNATIVES: usize = 1 << 12;

pub struct Runner {
    code: Code,
    entries: [Entry; 2],
    stored: Vec<Slot>,
}

impl Runner {
    pub fn new(system: &System) -> Self {
        let mut compiler = Compiler::new(system, false);
        let entries = [&system.initialize, &system.step].map(|block| compiler.sequence(&[block, &system.forget]));
        Self { code: compiler.finish(), entries, stored: system.stored().collect() }
    }

    /// For each state in turn, a choice that leads to it. Fails with the step that has none.
    pub fn choices(&self, states: &[Vec<i64>]) -> Result<Vec<u32>, usize> {
        let mut machine = Machine::new(&self.code);
        let choices = states.iter().enumerate().map(|(step, state)| {
            let agrees = |slots: &[i64]| self.stored.iter().map(|slot| &slots[slot.index()]).eq(state);
            self.seek(&mut machine, step, agrees).ok_or(step)
        });
        choices.collect()
    }

    /// A run that agrees with one of a slice, on all that the slice stores. It never takes a step back,
    /// and so may fail where the slice leaves out a hazard.
    pub fn lift(&self, slice: &Self, choices: &[u32]) -> Option<Vec<u32>> {
        let (mut machine, mut guide) = (Machine::new(&self.code), Machine::new(&slice.code));
        let lifted = choices.iter().enumerate().map(|(step, choice)| {
            guide.take(slice.entries[step.min(1)], *choice, |_| ())?;
            let state = &*guide.slots();
            let agrees = |slots: &[i64]| slice.stored.iter().all(|slot| slots[slot.index()] == state[slot.index()]);
            self.seek(&mut machine, step, agrees)
        });
        lifted.collect()
    }

    /// Moves the machine on by an alternative that is wanted, and gives its choice.
    fn seek(&self, machine: &mut Machine<'_>, step: usize, is_wanted: impl Fn(&[i64]) -> bool) -> Option<u32> {
        let start = machine.slots().to_vec();
        let mut attempt = |detours: u32, left: &mut usize| {
            let mut choice = detours << DETOUR_SHIFT;
            machine.slots().copy_from_slice(&start);
            machine.run_within(self.entries[step.min(1)], detours, |outcome| {
                if outcome.fault.is_none() && is_wanted(outcome.slots) {
                    return ControlFlow::Break(Some(choice));
                }
                (choice, *left) = (choice + u32::from(outcome.fault.is_none()), left.saturating_sub(1));
                if *left > 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(None) }
            })
        };
        let mut left = MOST_ALTERNATIVES;
        attempt(0, &mut { FEW_ALTERNATIVES })
            .break_value()?
            .or_else(|| (1..=MOST_DETOURS).find_map(|detours| attempt(detours, &mut left).break_value()?))
            .or_else(|| attempt(0, &mut { MOST_ALTERNATIVES }).break_value()?)
    }
}
