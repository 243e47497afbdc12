//! A line of progress on a terminal, for work that takes more than a moment.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_millis(500);
const INTERVAL: Duration = Duration::from_millis(100);

pub(crate) struct Ticker<'a> {
    is_cancelled: &'a AtomicBool,
    next: Instant,
    has_shown: bool,
}

/// What a search unwinds with when a newer edit has made its result useless.
struct Cancelled;

impl<'a> Ticker<'a> {
    /// None if the round was cancelled.
    pub(crate) fn watch<T>(is_cancelled: &'a AtomicBool, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let mut ticker = Self { is_cancelled, next: Instant::now() + PATIENCE, has_shown: false };
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&mut ticker)));
        if ticker.has_shown {
            anstream::eprint!("\r{:79}\r", "");
        }
        result.map_or_else(
            |payload| if payload.is::<Cancelled>() { None } else { std::panic::resume_unwind(payload) },
            Some,
        )
    }

    pub(crate) fn show(&mut self, line: impl FnOnce() -> String) {
        if self.is_cancelled.load(Ordering::Relaxed) {
            std::panic::resume_unwind(Box::new(Cancelled));
        }
        if Instant::now() >= self.next && std::io::stderr().is_terminal() {
            anstream::eprint!("\r{:79}", line());
            (self.next, self.has_shown) = (Instant::now() + INTERVAL, true);
        }
    }
}
