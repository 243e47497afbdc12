//! Whether to step by tables or by the machine. Both give the same successors, so the clock may decide.

use std::time::Duration;

/// A small search is over before tables would pay.
const FIRST_REST: usize = 1 << 9;
const LONGEST_REST: usize = 1 << 22;
/// How many seconds the tables may lose against the machine, as they do while they fill.
const ALLOWANCE: f64 = 0.01;

pub(crate) struct Pace {
    /// How many more states the machine is to take, and how many the next time.
    resting: usize,
    next_rest: usize,
    /// The states that the machine has taken, and in how many seconds.
    machine: (usize, f64),
    loss: f64,
}

impl Pace {
    pub(crate) fn new() -> Self {
        Self { resting: FIRST_REST, next_rest: 32 * FIRST_REST, machine: (0, 0.0), loss: 0.0 }
    }

    pub(crate) fn wants_tables(&self) -> bool {
        self.resting == 0
    }

    /// Notes how long some states took, in the way that was wanted.
    pub(crate) fn note(&mut self, states: usize, time: Duration) {
        if self.resting > 0 {
            self.resting = self.resting.saturating_sub(states);
            self.machine = (self.machine.0 + states, self.machine.1 + time.as_secs_f64());
            return;
        }
        let expected = self.machine.1 * states as f64 / self.machine.0 as f64;
        self.loss = (self.loss + time.as_secs_f64() - expected).max(-10.0 * ALLOWANCE);
        if self.loss > ALLOWANCE {
            (self.resting, self.next_rest) = (self.next_rest, (4 * self.next_rest).min(LONGEST_REST));
            (self.machine, self.loss) = ((0, 0.0), 0.0);
        }
    }
}
