//! One search for all the goals of a system, begun again whenever a number outgrows its bits.

use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fixedbitset::FixedBitSet;
use pipeline_search::{
    Bound, Bounds, End, Found, Lasso, Model, Observer, Options, Progress, StateIndex, Successors, search,
};
use pipeline_steps::{Packing, System};

use crate::liveness::Watch;
use crate::model::{Entries, Flag, Packed, Trouble, compile};
use crate::slices::Effort;

/// Unless a number of states is given, a search gives up here if an attribute has grown large: it most likely has no end.
pub(crate) const MOST_STATES_WHILE_GROWING: usize = 1 << 24;
const MOST_TABLE_BYTES: usize = 1 << 30;
/// A search that has got this far starts again for one number this often, and then makes room for all.
const STATES_WORTH_KEEPING: usize = 1 << 10;
const MOST_SINGLE_RESTARTS: usize = 2;

/// What `conclude` makes of the search.
pub(crate) fn searched<Conclusion>(
    system: &System,
    Effort { bounds, most_alternatives }: Effort,
    keep_edges: bool,
    is_cancelled: &AtomicBool,
    progress: &mut dyn FnMut(Progress),
    conclude: impl FnOnce(&Searched<'_, '_>) -> Conclusion,
) -> Conclusion {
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
        let found = search(&model, Options { bounds, keep_edges }, &mut listener);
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
        return conclude(&Searched {
            model: &model,
            entries: &entries,
            found,
            at_start,
            first: listener.first,
            heard: listener.heard,
            lassos: listener.lassos,
            open: listener.open,
        });
    }
}

pub(crate) fn trouble_after(model: &Packed<'_>, state: Option<&[u8]>) -> Trouble {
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

pub(crate) struct Refutation {
    pub goal: usize,
    pub run: Vec<StateIndex>,
    pub lasso: Lasso,
    /// How many had been found by then.
    pub states: usize,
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
                if matches!(flag, Flag::Stopped(_)) {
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

pub(crate) struct Searched<'l, 'a> {
    pub model: &'l Packed<'a>,
    pub entries: &'l Entries,
    pub found: Found,
    pub at_start: Trouble,
    pub first: Vec<Option<StateIndex>>,
    pub heard: Vec<(Flag, StateIndex)>,
    pub lassos: Vec<Refutation>,
    /// The states with an alternative that cannot be followed.
    pub open: FixedBitSet,
}

impl Searched<'_, '_> {
    pub(crate) fn choices(&self, state: StateIndex) -> Vec<u32> {
        self.model.choices(&self.found, self.found.path(state))
    }

    pub(crate) fn was_heard(&self, flag: Flag) -> bool {
        self.heard.iter().any(|(heard, _)| *heard == flag)
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.found.end == End::Bounded(Bound::Interrupt) || self.was_heard(Flag::Cancelled)
    }
}
