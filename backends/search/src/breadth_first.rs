//! The search loop. The arena is also the queue.
//!
//! Each round expands a batch of states on all threads, which look the successors up while nothing is written. One
//! thread then stores the unknown ones, in order.

use std::ops::{ControlFlow, Range};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use crate::pages::Pages;
use crate::store::{FETCH, MOST_STATES, Store, hash, same};
use crate::{Bound, End, Graph, Model, Observer, Options, Progress, StateIndex, Successors};

const CHUNKS_IN_BATCH: usize = 32;
const MOST_STATES_IN_CHUNK: usize = 512;
/// How many states a model is given at once.
const STATES_AT_ONCE: usize = 128;
/// A smaller batch is not worth waking another thread for.
const LEAST_SHARED_BATCH: usize = 64;
/// How far a search with one waiting state runs ahead of what it has stored.
const MOST_AHEAD: usize = 256;
const FIRST_REVIEW: usize = 1 << 14;
const NONE: u32 = u32::MAX;

/// The states that a search found, and how to reach each.
pub struct Found {
    pub end: End,
    store: Store,
    parents: Pages<u32>,
    graph: Graph,
}

pub fn search<M: Model>(model: &M, options: Options, observer: &mut dyn Observer) -> Found {
    let store = Store::new(model.width());
    let mut found = Found { end: End::Exhausted, store, parents: Pages::zeroed(0), graph: Graph::default() };
    if let ControlFlow::Break(end) = found.fill(model, options, observer) {
        found.end = end;
    }
    found
}

impl Found {
    pub fn states(&self) -> usize {
        self.store.len()
    }

    pub fn state(&self, state: StateIndex) -> &[u8] {
        self.store.get(state.index())
    }

    pub fn find(&self, state: &[u8]) -> Option<StateIndex> {
        self.store.find(state, hash(state)).map(StateIndex)
    }

    pub fn is_initial(&self, state: StateIndex) -> bool {
        self.parents[state.index()] == NONE
    }

    /// A shortest path, from an initial state to `state` itself.
    pub fn path(&self, state: StateIndex) -> Vec<StateIndex> {
        let parent = |state: &StateIndex| Some(self.parents[state.index()]).filter(|&it| it != NONE).map(StateIndex);
        let mut path: Vec<_> = std::iter::successors(Some(state), parent).collect();
        path.reverse();
        path
    }

    /// That path as choices: the position of its first state among the initial ones, then of each among the
    /// successors of the one before.
    pub fn choices<M: Model>(&self, model: &M, state: StateIndex) -> Vec<usize> {
        self.choices_along(model, self.path(state))
    }

    /// The same for any run that begins in an initial state.
    pub fn choices_along<M: Model>(&self, model: &M, run: Vec<StateIndex>) -> Vec<usize> {
        let (mut worker, mut out, mut before) = (model.worker(), Successors::default(), None);
        let position = |next: StateIndex| {
            out.clear();
            match before.replace(next) {
                None => model.initial(&mut worker, &mut out),
                Some(before) => model.successors(&mut worker, self.state(before), &mut out),
            }
            out.iter().position(|it| it == self.state(next)).expect("a model gives the same successors each time")
        };
        run.into_iter().map(position).collect()
    }

    /// The edges out of every state that was expanded. Empty without `Options::keep_edges`.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    pub fn memory(&self) -> usize {
        self.store.memory() + size_of_val(&self.parents[..]) + self.graph.memory()
    }

    fn fill<M: Model>(&mut self, model: &M, options: Options, observer: &mut dyn Observer) -> ControlFlow<End> {
        let mut chunks: Vec<Chunk> = std::iter::repeat_with(Chunk::default).take(CHUNKS_IN_BATCH).collect();
        let mut worker = model.worker();
        model.initial(&mut worker, &mut chunks[0].out);
        for state in chunks[0].out.iter() {
            self.add(state, hash(state), NONE);
        }
        let workers = Mutex::new(vec![worker]);
        let (mut next, mut chunk_limit, mut reported) = (0, 8, Instant::now());
        let (mut layer, mut depth) = (0, 0);
        let mut next_review = if options.keep_edges { FIRST_REVIEW } else { usize::MAX };
        while next < self.states() {
            let (before, waiting) = (self.states(), self.states() - next);
            let shared = waiting >= LEAST_SHARED_BATCH;
            let size = if shared { waiting.div_ceil(CHUNKS_IN_BATCH).min(chunk_limit) } else { waiting };
            let batch = &mut chunks[..waiting.div_ceil(size).min(CHUNKS_IN_BATCH)];
            let store = &self.store;
            let expand = |(index, chunk): (usize, &mut Chunk)| {
                let idle = || workers.lock().unwrap_or_else(PoisonError::into_inner);
                let worker = idle().pop();
                let mut worker = worker.unwrap_or_else(|| model.worker());
                let first = next + index * size;
                let ahead = if waiting == 1 { MOST_AHEAD.min(next / 16) } else { 0 };
                chunk.expand(model, &mut worker, store, first..store.len().min(first + size), ahead);
                idle().push(worker);
            };
            if shared {
                batch.par_iter_mut().enumerate().for_each(expand);
            } else {
                batch.iter_mut().enumerate().for_each(expand);
            }
            chunk_limit = (chunk_limit * 2).min(MOST_STATES_IN_CHUNK);
            for chunk in batch {
                self.absorb(chunk, next, options, observer)?;
                next = self.states().min(next + chunk.out.finished.len());
                if chunk.stopped_early {
                    chunk_limit = (chunk.out.finished.len() / 2).max(1);
                    break;
                }
            }
            let now = Instant::now();
            if next < self.states() {
                let more = 2 * (self.states() - before);
                let peak = self.memory() + self.store.leap_for(more) + self.parents.copied_for(more);
                if options.bounds.max_memory.is_some_and(|most| peak > most) {
                    return ControlFlow::Break(End::Bounded(Bound::Memory));
                }
                if options.bounds.deadline.is_some_and(|deadline| now > deadline) {
                    return ControlFlow::Break(End::Bounded(Bound::Time));
                }
                if options.bounds.is_interrupted() {
                    return ControlFlow::Break(End::Bounded(Bound::Interrupt));
                }
                if next >= next_review {
                    observer.review(self).map_break(|()| End::Stopped)?;
                    next_review = next.saturating_mul(4);
                }
                if now - reported > Duration::from_millis(100) {
                    while let after = self.next_layer(layer)
                        && after <= next
                    {
                        (layer, depth) = (after, depth + 1);
                    }
                    let states = self.states();
                    observer.progress(Progress { states, waiting: states - next, depth, bytes: self.memory() });
                    reported = Instant::now();
                }
            }
        }
        ControlFlow::Continue(())
    }

    /// The first state of the layer after the one that begins with `first`, among those stored.
    fn next_layer(&self, first: usize) -> usize {
        let is_before = |parent: &u32| *parent == NONE || (*parent as usize) < first;
        // Layers may be short and many, so the stride doubles from here.
        let later = &self.parents[first..];
        let reach = (0..).map(|bits| 1 << bits).find(|reach| !later.get(*reach).is_some_and(is_before)).unwrap_or(0);
        first + later[..later.len().min(reach)].partition_point(is_before)
    }

    #[inline]
    fn add(&mut self, state: &[u8], hash: u64, parent: u32) -> u32 {
        let (number, is_new) = self.store.insert(state, hash);
        if is_new {
            self.parents.extend(&[parent]);
        }
        number
    }

    /// Stores what a chunk found. Its first state has the number `first`.
    fn absorb(
        &mut self,
        chunk: &Chunk,
        first: usize,
        options: Options,
        observer: &mut dyn Observer,
    ) -> ControlFlow<End> {
        let most = options.bounds.max_states.unwrap_or(MOST_STATES).min(MOST_STATES);
        let (mut successor, mut flag, mut fetched) = (0, 0, 0);
        for (parent, &(successors_end, flags_end)) in (first as u32..).zip(&chunk.out.finished) {
            if parent as usize == self.states() {
                // It ran ahead into states that were known.
                break;
            }
            for &raised in &chunk.out.flags[flag..flags_end] {
                observer.flagged(StateIndex(parent), raised).map_break(|()| End::Stopped)?;
            }
            for index in successor..successors_end {
                let mut number = chunk.known[index];
                if number == NONE {
                    if index >= fetched {
                        fetched = chunk.known.len().min(index + 2 * FETCH);
                        self.store.fetch_entries(chunk.hashes[index..fetched].iter().copied());
                    }
                    let (state, hash) = (chunk.out.get(index), chunk.hashes[index]);
                    if self.states() >= most && self.store.find(state, hash).is_none() {
                        return ControlFlow::Break(End::Bounded(Bound::States));
                    }
                    number = self.add(state, hash, parent);
                }
                if options.keep_edges {
                    self.graph.add_edge(StateIndex(number));
                }
            }
            if options.keep_edges {
                self.graph.finish_state();
            }
            (successor, flag) = (successors_end, flags_end);
        }
        ControlFlow::Continue(())
    }
}

/// The successors of some consecutive states.
#[derive(Default)]
struct Chunk {
    out: Successors,
    hashes: Vec<u64>,
    /// For each successor, its number if it was stored before this round.
    known: Vec<u32>,
    stopped_early: bool,
    /// A copy of the state that it runs ahead to.
    next: Vec<u8>,
}

impl Chunk {
    /// While the only waiting state leads to one other, that is either the next to be expanded or the end of the search.
    /// Expanding it at once lets the cache misses of a long run overlap.
    fn run_ahead<M: Model>(&mut self, model: &M, worker: &mut M::Worker, state: &[u8], most: usize) {
        let (mut first, mut last) = (0, None);
        for _ in 0..most {
            let before = last.map_or(state, |index| self.out.get(index));
            let mut others = (first..self.out.ends.len()).filter(|index| !same(self.out.get(*index), before));
            let Some(next) = others.next().filter(|_| !self.out.is_full()) else { return };
            if others.any(|index| !same(self.out.get(index), self.out.get(next))) {
                return;
            }
            (first, last) = (self.out.ends.len(), Some(next));
            self.next.clear();
            self.next.extend_from_slice(self.out.get(next));
            model.successors_of_each(worker, &[&self.next], &mut self.out);
        }
    }

    fn expand<M: Model>(
        &mut self,
        model: &M,
        worker: &mut M::Worker,
        store: &Store,
        states: Range<usize>,
        ahead: usize,
    ) {
        self.out.clear();
        self.hashes.clear();
        self.known.clear();
        let stored: Vec<_> = states.map(|state| store.get(state)).collect();
        for some in stored.chunks(STATES_AT_ONCE) {
            model.successors_of_each(worker, some, &mut self.out);
            if self.out.is_full() {
                break;
            }
        }
        self.stopped_early = self.out.finished.len() < stored.len();
        self.run_ahead(model, worker, stored[0], ahead);
        self.hashes.extend(self.out.iter().map(hash));
        for hashes in self.hashes.chunks(FETCH) {
            let first = self.known.len();
            store.find_each(hashes, |index| self.out.get(first + index), NONE, &mut self.known);
        }
    }
}
