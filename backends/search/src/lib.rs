//! The one search: breadth first over packed states, which it compares whole and stores once.
//!
//! It knows nothing of any language. States are numbered in the order in which one thread would find them, so every
//! result is the same on any number of threads. It runs on the current rayon pool.

mod breadth_first;
mod graph;
mod lassos;
mod pages;
mod store;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

pub use breadth_first::{Found, search};
pub use graph::Graph;
pub use lassos::{Lasso, Obligation};

/// What is searched. Equal states must pack to equal bytes, and successors must come in a fixed order.
pub trait Model: Sync {
    /// Scratch space and caches. Each thread has one at a time, and they are kept for the whole search.
    type Worker: Send;

    fn worker(&self) -> Self::Worker;

    /// The length of every state, if they all have the same. Saves storing where each begins.
    fn width(&self) -> Option<usize> {
        None
    }

    fn initial(&self, worker: &mut Self::Worker, out: &mut Successors);

    fn successors(&self, worker: &mut Self::Worker, state: &[u8], out: &mut Successors);

    /// For a model that is faster on several states at once. It must finish each in turn, until `out` breaks.
    fn successors_of_each(&self, worker: &mut Self::Worker, states: &[&[u8]], out: &mut Successors) {
        _ = states.iter().try_for_each(|state| {
            self.successors(worker, state, out);
            out.finish_state()
        });
    }
}

/// A buffer takes no further state at this size, so that a model with very many successors cannot fill the memory.
const MOST_BYTES: usize = 4 << 20;

/// The buffer that a model writes states into.
#[derive(Default)]
pub struct Successors {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    flags: Vec<u32>,
    /// For each state that is finished, where its successors and its flags end.
    finished: Vec<(usize, usize)>,
}

impl Successors {
    #[inline]
    pub fn push(&mut self, state: &[u8]) {
        self.push_with(|bytes| bytes.extend_from_slice(state));
    }

    /// Adds the state that `pack` appends to the bytes.
    #[inline]
    pub fn push_with(&mut self, pack: impl FnOnce(&mut Vec<u8>)) {
        pack(&mut self.bytes);
        self.ends.push(self.bytes.len());
    }

    /// Tells the observer something about the state being expanded, such as the number of a goal that it meets.
    #[inline]
    pub fn flag(&mut self, flag: u32) {
        self.flags.push(flag);
    }

    /// Ends the successors and flags of one state. Breaks if the buffer is full.
    #[inline]
    pub fn finish_state(&mut self) -> ControlFlow<()> {
        self.finished.push((self.ends.len(), self.flags.len()));
        if self.is_full() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    #[inline]
    fn is_full(&self) -> bool {
        self.bytes.len() > MOST_BYTES
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.ends.len()).map(|index| self.get(index))
    }

    #[inline]
    fn get(&self, index: usize) -> &[u8] {
        &self.bytes[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
        self.flags.clear();
        self.finished.clear();
    }
}

/// A state's number. Nearer states have lower numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StateIndex(pub u32);

impl StateIndex {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Hears of flags and progress, on the thread that called `search`.
pub trait Observer {
    /// Called in the order of the states. `Break` ends the search.
    fn flagged(&mut self, state: StateIndex, flag: u32) -> ControlFlow<()>;

    /// With `Options::keep_edges`, called each time that the graph has grown a few times larger. `Break` ends the search.
    fn review(&mut self, _: &Found) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// Called about ten times a second.
    fn progress(&mut self, _: Progress) {}
}

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub states: usize,
    /// Found but not yet expanded.
    pub waiting: usize,
    pub depth: usize,
    pub bytes: usize,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Bounds {
    pub max_states: Option<usize>,
    /// In bytes, for what the search itself stores.
    pub max_memory: Option<usize>,
    pub deadline: Option<Instant>,
    /// Set from outside, as by Ctrl-C, to have what was found so far.
    pub interrupt: Option<&'static AtomicBool>,
}

impl Bounds {
    pub fn is_interrupted(&self) -> bool {
        self.interrupt.is_some_and(|flag| flag.load(Ordering::Relaxed))
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub bounds: Bounds,
    /// Keep every edge, for `Found::graph`.
    pub keep_edges: bool,
}

/// Why a search ended. Only `Exhausted` says anything about states that were not found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Exhausted,
    /// The observer had seen enough.
    Stopped,
    Bounded(Bound),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    States,
    Memory,
    Time,
    Interrupt,
}
