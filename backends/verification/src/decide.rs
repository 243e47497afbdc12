//! One search for all the goals of a system, and the verdict that it justifies for each.

use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fixedbitset::FixedBitSet;
use pipeline_diagnostics::{Diagnostic, Span, codes};
use pipeline_search::{
    Bound, Bounds, End, Found, Lasso, Model, Observer, Options, Progress, StateIndex, Successors, search,
};
use pipeline_steps::{Fault, Format, MOST_ALTERNATIVES, Packing, Slot, System, ratio};

use crate::evidence::{Decision, Evidence};
use crate::liveness::Watch;
use crate::model::{Entries, Flag, Packed, Trouble, compile};
use crate::slices::{Effort, decide_in_slices};
use crate::verdict::{explain, variable_name};

/// Unless a number of states is given, a search gives up here if an attribute has grown large: it most likely has no end.
const MOST_STATES_WHILE_GROWING: usize = 1 << 24;
const MOST_TABLE_BYTES: usize = 1 << 30;
/// A search that has got this far starts again for one number this often, and then makes room for all.
const STATES_WORTH_KEEPING: usize = 1 << 10;
const MOST_SINGLE_RESTARTS: usize = 2;

/// `places` has the span of each goal's case.
pub fn decide(
    system: &System,
    places: &[Span],
    bounds: Bounds,
    is_cancelled: &AtomicBool,
    progress: &mut dyn FnMut(Progress),
) -> Vec<Decision> {
    decide_in_slices(system, places, bounds, &mut |slice, places, effort| {
        decide_at_once(slice, places, effort, is_cancelled, progress)
    })
}

fn decide_at_once(
    system: &System,
    places: &[Span],
    Effort { bounds, most_alternatives }: Effort,
    is_cancelled: &AtomicBool,
    progress: &mut dyn FnMut(Progress),
) -> Vec<Decision> {
    let (code, entries) = compile(system);
    // The share is set aside whether or not it is used, since that depends on timing.
    let table_bytes = bounds.max_memory.map_or(MOST_TABLE_BYTES, |bytes| MOST_TABLE_BYTES.min(bytes / 8));
    let bounds = Bounds { max_memory: bounds.max_memory.map(|bytes| bytes - table_bytes), ..bounds };
    let (mut packing, mut restarts) = (Packing::new(system), 0);
    loop {
        let tables = OnceLock::new();
        let mut model = Packed::new(system, packing, &code, &entries, &tables, is_cancelled);
        (model.most_alternatives, model.table_bytes) = (most_alternatives, table_bytes);
        let at_start = trouble_after(&model, None);
        if let Some((slot, value)) = at_start.misfit {
            packing = model.packing.widened(slot, value);
            continue;
        }
        let mut listener = Listener::new(&model, bounds, progress);
        let found = search(&model, Options { bounds, keep_edges: !listener.watches.is_empty() }, &mut listener);
        let too_narrow = listener.heard.iter().find(|(flag, _)| *flag == Flag::TooNarrow);
        if let Some((slot, value)) =
            too_narrow.and_then(|(_, state)| trouble_after(&model, Some(found.state(*state))).misfit)
        {
            packing = model.packing.widened(slot, value);
            restarts += usize::from(found.states() >= STATES_WORTH_KEEPING);
            if restarts > MOST_SINGLE_RESTARTS {
                packing = packing.levelled(slot);
            }
            continue;
        }
        _ = listener.review(&found);
        let undefined =
            listener.watches.iter().filter_map(|watch| Some((Flag::Undefined(watch.goal), watch.undefined()?)));
        listener.heard.extend(undefined);
        let result = Searched {
            model: &model,
            entries: &entries,
            found,
            at_start,
            first: listener.first,
            heard: listener.heard,
            lassos: listener.lassos,
        };
        return places.iter().enumerate().map(|(goal, place)| result.decision(goal, *place)).collect();
    }
}

fn trouble_after(model: &Packed<'_>, state: Option<&[u8]>) -> Trouble {
    let mut worker = model.worker();
    model.load(&mut worker, state);
    model.expand(&mut worker, state.is_none(), &mut Successors::default())
}

struct Listener<'l, 'a> {
    model: &'l Packed<'a>,
    progress: &'l mut dyn FnMut(Progress),
    gives_up_on_growth: bool,
    open_goals: usize,
    /// The first state where each condition holds, and where each other flag was raised.
    first: Vec<Option<StateIndex>>,
    heard: Vec<(Flag, StateIndex)>,
    /// The liveness goals that have no lasso yet, the lassos of the others, and the states that lack a successor.
    watches: Vec<Watch>,
    lassos: Vec<Refutation>,
    open: FixedBitSet,
}

struct Refutation {
    goal: usize,
    run: Vec<StateIndex>,
    lasso: Lasso,
    /// How many had been found by then.
    states: usize,
}

impl<'l, 'a> Listener<'l, 'a> {
    fn new(model: &'l Packed<'a>, bounds: Bounds, progress: &'l mut dyn FnMut(Progress)) -> Self {
        let (open_goals, first) = (model.system.goals.len(), vec![None; model.is_met.len()]);
        let lively = (0..open_goals).filter(|goal| model.system.goals[*goal].liveness.is_some());
        Self {
            model,
            progress,
            gives_up_on_growth: bounds.max_states.is_none(),
            open_goals,
            first,
            heard: Vec::new(),
            watches: lively.map(Watch::new).collect(),
            lassos: Vec::new(),
            open: FixedBitSet::new(),
        }
    }
}

impl Observer for Listener<'_, '_> {
    fn flagged(&mut self, state: StateIndex, number: u32) -> ControlFlow<()> {
        let flag = Flag::numbered(number);
        let ends = match flag {
            Flag::Holds(index) if self.first[index].is_none() => {
                self.first[index] = Some(state);
                self.model.is_met[index].store(true, Relaxed);
                self.open_goals -=
                    usize::from(self.model.system.goals.get(index).is_some_and(|goal| goal.liveness.is_none()));
                self.open_goals == 0
            }
            Flag::Holds(_) => false,
            Flag::HasLargeValue if !self.gives_up_on_growth || state.index() < MOST_STATES_WHILE_GROWING => false,
            _ => {
                if matches!(flag, Flag::Stopped(_)) && !self.watches.is_empty() {
                    self.open.grow_and_insert(state.index());
                }
                if self.heard.iter().all(|(known, _)| *known != flag) {
                    self.heard.push((flag, state));
                }
                !matches!(flag, Flag::Stopped(_) | Flag::Undefined(_))
            }
        };
        if ends { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn review(&mut self, found: &Found) -> ControlFlow<()> {
        self.watches.retain_mut(|watch| {
            let Some((run, lasso)) = watch.lasso(self.model, found, &self.open) else { return true };
            self.lassos.push(Refutation { goal: watch.goal, run, lasso, states: found.states() });
            self.open_goals -= 1;
            false
        });
        if self.open_goals == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn progress(&mut self, progress: Progress) {
        (self.progress)(progress);
    }
}

struct Searched<'l, 'a> {
    model: &'l Packed<'a>,
    entries: &'l Entries,
    found: Found,
    at_start: Trouble,
    first: Vec<Option<StateIndex>>,
    heard: Vec<(Flag, StateIndex)>,
    lassos: Vec<Refutation>,
}

impl Searched<'_, '_> {
    fn choices(&self, state: StateIndex) -> Vec<u32> {
        self.model.choices(&self.found, self.found.path(state))
    }

    fn decision(&self, goal: usize, place: Span) -> Decision {
        let system = self.model.system;
        if let Some(Refutation { run, lasso, states, .. }) = self.lassos.iter().find(|it| it.goal == goal) {
            let choices = self.model.choices(&self.found, run.clone());
            return Decision { lasso: Some(*lasso), ..Decision::witnessed(system, goal, *states, choices) };
        }
        if let Some(state) = self.first[goal].filter(|_| system.goals[goal].liveness.is_none()) {
            return Decision::witnessed(system, goal, state.index() + 1, self.choices(state));
        }
        let explained = |(fault, state): (Fault, Option<StateIndex>)| {
            let (kind, finding) = explain(system, fault);
            (kind, finding, state.map(|state| self.choices(state)))
        };
        let evidence = Evidence {
            states: self.found.states(),
            faults: self.faults(goal).into_iter().map(explained).collect(),
            cut_short: self.cut_short(place),
            is_met: &|index| self.first[index].is_some(),
        };
        evidence.without_witness(system, &self.entries.sought, goal, place)
    }

    /// What kept a run from being followed or the goal from being tested, each with the state before it.
    fn faults(&self, goal: usize) -> Vec<(Fault, Option<StateIndex>)> {
        let mut faults: Vec<_> = self.at_start.faults.into_iter().flatten().map(|fault| (fault, None)).collect();
        for &(flag, state) in &self.heard {
            let fault = match flag {
                Flag::Stopped(kind) => trouble_after(self.model, Some(self.found.state(state))).faults[kind as usize],
                Flag::Undefined(index) if index == goal => {
                    let mut worker = self.model.worker();
                    self.model.load(&mut worker, Some(self.found.state(state)));
                    self.model.evaluate_goal(&mut worker, goal).err()
                }
                _ => None,
            };
            faults.extend(fault.map(|fault| (fault, Some(state))));
        }
        faults
    }

    fn cut_short(&self, place: Span) -> Option<Diagnostic> {
        let (states, was_heard) = (self.found.states(), |flag| self.heard.iter().any(|(heard, _)| *heard == flag));
        let interrupted = || Some(Diagnostic::new(codes::UNDECIDED, place, "the search was interrupted"));
        let (reason, option) = match self.found.end {
            _ if self.at_start.is_too_wide || was_heard(Flag::TooManyAlternatives) => {
                let message = format!("one step has more than {MOST_ALTERNATIVES} alternatives");
                return Some(
                    Diagnostic::new(codes::UNDECIDED, place, message)
                        .with_help("give the subject fewer open ports, or more initial values"),
                );
            }
            End::Exhausted => return None,
            End::Stopped if was_heard(Flag::Cancelled) => return interrupted(),
            End::Bounded(Bound::Interrupt) => return interrupted(),
            End::Stopped => (format!("the search gave up after {MOST_STATES_WHILE_GROWING} states"), "--max-states"),
            End::Bounded(Bound::States) => {
                (format!("the search stopped at its bound of {states} states"), "--max-states")
            }
            End::Bounded(Bound::Memory) => {
                (format!("the search ran out of memory after {states} states"), "--max-memory")
            }
            End::Bounded(Bound::Time) => (format!("the search ran out of time after {states} states"), "--timeout"),
        };
        let Some((slot, least, greatest)) = self.widest_attribute() else {
            return Some(Diagnostic::new(codes::UNDECIDED, place, reason).with_help(format!("raise `{option}`")));
        };
        let system = self.model.system;
        let span = system.slots[slot.index()].attribute.as_ref().map_or(place, |(_, span)| *span);
        let message =
            format!("{reason}: `{}` grew most, over the range from {least} to {greatest}", variable_name(system, slot));
        Some(
            Diagnostic::new(codes::UNDECIDED, span, message)
                .with_help(format!("bound it with a guard, or raise `{option}`")),
        )
    }

    /// The attribute that takes the most values in a sample of the states, with its least and greatest there.
    fn widest_attribute(&self) -> Option<(Slot, ratio::Exact, ratio::Exact)> {
        let (attributes, mut worker) = (self.model.open_attributes(), self.model.worker());
        let mut values = vec![std::collections::BTreeSet::new(); attributes.len()];
        let states = (0..self.found.states()).rev().step_by(self.found.states() / 4096 + 1).chain([0]);
        for state in states {
            let slots = self.model.load(&mut worker, Some(self.found.state(StateIndex(state as u32))));
            for (slot, seen) in attributes.iter().zip(&mut values) {
                let is_ratio = matches!(self.model.system.slots[slot.index()].format, Format::Ratio(_));
                seen.insert(if is_ratio {
                    ratio::decode(slots[slot.index()])
                } else {
                    i128::from(slots[slot.index()]).into()
                });
            }
        }
        let (slot, seen) =
            attributes.iter().zip(values).filter(|(_, seen)| seen.len() > 1).max_by_key(|(_, seen)| seen.len())?;
        Some((*slot, *seen.first()?, *seen.last()?))
    }
}
