//! Whether to step by tables or by the machine. Both give the same successors, so the clock may decide.

use std::time::Instant;

/// A small search is over before tables would pay.
const FIRST_REST: usize = 1 << 9;
const LONGEST_REST: usize = 1 << 22;
/// How many seconds the tables may lose against the machine, as they do while they fill.
const ALLOWANCE: f64 = 0.01;
/// Reading the clock costs as much as a small step, so it is read once in this many states.
const STATES_UNTIMED: usize = 16;

pub(crate) struct Pace {
    /// How many more states the machine is to take, and how many the next time.
    resting: usize,
    next_rest: usize,
    /// The states that the machine has taken, and in how many seconds.
    machine: (usize, f64),
    loss: f64,
    untimed: usize,
}

impl Pace {
    pub(crate) fn new() -> Self {
        Self { resting: FIRST_REST, next_rest: 32 * FIRST_REST, machine: (0, 0.0), loss: 0.0, untimed: 0 }
    }

    pub(crate) fn wants_tables(&self) -> bool {
        self.resting == 0
    }

    pub(crate) fn give_up(&mut self) {
        self.resting = usize::MAX;
    }

    pub(crate) fn start(&mut self, states: usize) -> Option<Instant> {
        self.untimed += states;
        (self.untimed >= STATES_UNTIMED).then(Instant::now)
    }

    /// Notes how long some states took since `start`, in the way that was wanted. They stand for the untimed ones too.
    pub(crate) fn note(&mut self, timed: usize, start: Option<Instant>) {
        let Some(start) = start else { return };
        let states = std::mem::take(&mut self.untimed);
        let seconds = start.elapsed().as_secs_f64() * states as f64 / timed as f64;
        if self.resting > 0 {
            self.resting = self.resting.saturating_sub(states);
            self.machine = (self.machine.0 + states, self.machine.1 + seconds);
            return;
        }
        let expected = self.machine.1 * states as f64 / self.machine.0 as f64;
        self.loss = (self.loss + seconds - expected).max(-10.0 * ALLOWANCE);
        if self.loss > ALLOWANCE {
            (self.resting, self.next_rest) = (self.next_rest, (4 * self.next_rest).min(LONGEST_REST));
            (self.machine, self.loss) = ((0, 0.0), 0.0);
        }
    }
}
