//! Follows one run of a system: from its choices to its states, or back.

use std::ops::ControlFlow;

use crate::code::{Code, Compiler, Entry};
use crate::machine::Machine;
use crate::program::Slot;
use crate::system::System;

/// No more alternatives of one step are looked at, since a search holds them all at once.
pub const MOST_ALTERNATIVES: usize = 1 << 22;

/// A choice counts the alternatives to pass over in one step, or in initialization. Those that fault do not count.
pub struct Runner {
    code: Code,
    entries: [Entry; 2],
}

impl Runner {
    pub fn new(system: &System) -> Self {
        let mut compiler = Compiler::new(system, false);
        let entries = [&system.initialize, &system.step].map(|block| compiler.sequence(&[block, &system.forget]));
        Self { code: compiler.finish(), entries }
    }

    /// The values of `slots` after each choice, up to the first that does not exist.
    pub(crate) fn states(&self, slots: &[Slot], choices: &[u32]) -> impl Iterator<Item = Vec<i64>> {
        let mut machine = Machine::new(&self.code);
        choices.iter().enumerate().map_while(move |(step, choice)| {
            self.take(&mut machine, step, |passed, _| passed == *choice)?;
            Some(slots.iter().map(|slot| machine.slots()[slot.index()]).collect())
        })
    }

    /// For each state in turn, the first choice that gives `slots` its values. Fails with the step that has none.
    pub fn choices(&self, slots: &[Slot], states: impl Iterator<Item = impl AsRef<[i64]>>) -> Result<Vec<u32>, usize> {
        let mut machine = Machine::new(&self.code);
        let choices = states.enumerate().map(|(step, state)| {
            let agrees = |_, values: &[i64]| slots.iter().map(|slot| &values[slot.index()]).eq(state.as_ref());
            self.take(&mut machine, step, agrees).ok_or(step)
        });
        choices.collect()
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
