//! Reads what the model prints along a trail, and finds the same run in our own machine.

use std::ops::ControlFlow;

use anyhow::{Context, Result};
use pipeline_steps::{Code, Compiler, Entry, Machine, Storage, System};

use crate::model::kept;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    Reached(usize),
    /// A condition, and the value of `halt`.
    Undefined(usize, usize),
    Stopped(usize),
}

#[derive(Default)]
pub struct Trail {
    pub states: Vec<Vec<i64>>,
    /// Each with the number of states before it.
    pub events: Vec<(Event, usize)>,
}

impl Trail {
    /// Skips the lines that are pan's own.
    pub fn read(text: &str) -> Self {
        let mut trail = Self::default();
        for line in text.lines() {
            let words: Vec<_> = line.split_whitespace().collect();
            let number = |word: &str| word.parse().ok();
            let event = match words[..] {
                [ref values @ .., "state"] => {
                    trail.states.extend(values.iter().map(|value| value.parse()).collect::<Result<_, _>>().ok());
                    None
                }
                ["reached", index] => number(index).map(Event::Reached),
                ["undefined", index, halt] => number(index).zip(number(halt)).map(|it| Event::Undefined(it.0, it.1)),
                ["stopped", halt] => number(halt).map(Event::Stopped),
                _ => None,
            };
            trail.events.extend(event.map(|event| (event, trail.states.len())));
        }
        trail
    }
}

pub(crate) struct Follower<'a> {
    system: &'a System,
    code: Code,
    entries: [Entry; 2],
}

impl<'a> Follower<'a> {
    pub(crate) fn new(system: &'a System) -> Self {
        let mut compiler = Compiler::new(system, false);
        let entries = [&system.initialize, &system.step].map(|block| compiler.sequence(&[block, &system.forget]));
        Self { system, code: compiler.finish(), entries }
    }

    /// The alternative that leads to each of the states.
    pub(crate) fn choices(&self, states: &[Vec<i64>]) -> Result<Vec<u32>> {
        let mut machine = Machine::new(&self.code);
        let choice = |(step, state): (usize, &Vec<i64>)| {
            let mut passed = 0;
            let found = machine.run(self.entries[step.min(1)], |outcome| {
                if outcome.fault.is_none() && kept(self.system).map(|slot| &outcome.slots[slot]).eq(state) {
                    return ControlFlow::Break(passed);
                }
                passed += u32::from(outcome.fault.is_none());
                ControlFlow::Continue(())
            });
            let slots = machine.slots().iter_mut().zip(&self.system.slots);
            slots.filter(|(_, variable)| variable.storage == Storage::Transient).for_each(|(slot, _)| *slot = 0);
            found.break_value().with_context(|| {
                format!("step {step} of Spin's trail is not a step of the model; this is a bug in pipeline")
            })
        };
        states.iter().enumerate().map(choice).collect()
    }
}
