//! Follows one run of a system: from its choices to its states, or back.

use std::ops::ControlFlow;

use crate::code::{Code, Entry};
use crate::compiler::Compiler;
use crate::machine::Machine;
use crate::program::Slot;
use crate::system::System;

/// No more alternatives of one step are looked at, since a search holds them all at once.
pub const MOST_ALTERNATIVES: usize = 1 << 22;

/// A choice counts the alternatives to pass over in one step, or in initialization. Those that fault do not count.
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

    /// For each state in turn, the first choice that leads to it. Fails with the step that has none.
    pub fn choices(&self, states: &[Vec<i64>]) -> Result<Vec<u32>, usize> {
        let mut machine = Machine::new(&self.code);
        let choices = states.iter().enumerate().map(|(step, state)| {
            let agrees = |_, slots: &[i64]| self.stored.iter().map(|slot| &slots[slot.index()]).eq(state);
            self.take(&mut machine, step, agrees).ok_or(step)
        });
        choices.collect()
    }

    /// A run that agrees with one of a slice, on all that the slice stores. It takes the first alternative that does in
    /// each step, and so may fail where the slice leaves out a hazard.
    pub fn lift(&self, slice: &Self, choices: &[u32]) -> Option<Vec<u32>> {
        let (mut machine, mut guide) = (Machine::new(&self.code), Machine::new(&slice.code));
        let lifted = choices.iter().enumerate().map(|(step, choice)| {
            slice.take(&mut guide, step, |passed, _| passed == *choice)?;
            let state = &*guide.slots();
            let agrees = |_, slots: &[i64]| slice.stored.iter().all(|slot| slots[slot.index()] == state[slot.index()]);
            self.take(&mut machine, step, agrees)
        });
        lifted.collect()
    }

    /// Moves the machine on by the first alternative that is wanted.
    fn take(&self, machine: &mut Machine<'_>, step: usize, is_wanted: impl Fn(u32, &[i64]) -> bool) -> Option<u32> {
        let (mut passed, mut seen) = (0, 0);
        let found = machine.run(self.entries[step.min(1)], |outcome| {
            if outcome.fault.is_none() && is_wanted(passed, outcome.slots) {
                return ControlFlow::Break(Some(passed));
            }
            (passed, seen) = (passed + u32::from(outcome.fault.is_none()), seen + 1);
            if seen < MOST_ALTERNATIVES { ControlFlow::Continue(()) } else { ControlFlow::Break(None) }
        });
        found.break_value()?
    }
}
