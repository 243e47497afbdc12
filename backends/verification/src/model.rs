//! A step system as the search sees it: packed states, their successors, and flags for what the search is to hear.

use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pipeline_search::{Found, Model, StateIndex, Successors};
use pipeline_steps::{
    Code, Compiler, Entry, Fault, Field, Goal, MOST_ALTERNATIVES, Machine, Packing, Reduction, Slot, Stepper, StopKind,
    Storage, System, Tables,
};

use crate::evidence::Conditions;
use crate::pace::Pace;
use crate::verdict::kind_of;

/// An attribute beyond this may be growing without end.
const LARGE_VALUE: u64 = 1 << 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flag {
    /// A successor does not fit the packing.
    TooNarrow,
    TooManyAlternatives,
    HasLargeValue,
    Cancelled,
    /// An alternative of the step from here cannot be followed.
    Stopped(StopKind),
    /// The condition with this index holds here, or cannot be evaluated.
    Holds(usize),
    Undefined(usize),
}

const PLAIN_FLAGS: [Flag; 7] = [
    Flag::Cancelled,
    Flag::TooNarrow,
    Flag::TooManyAlternatives,
    Flag::HasLargeValue,
    Flag::Stopped(StopKind::Limit),
    Flag::Stopped(StopKind::Unsupported),
    Flag::Stopped(StopKind::Error),
];

impl Flag {
    pub(crate) fn number(self) -> u32 {
        let plain = PLAIN_FLAGS.len();
        (match self {
            Self::Holds(index) => plain + 2 * index,
            Self::Undefined(index) => plain + 2 * index + 1,
            _ => PLAIN_FLAGS.iter().take_while(|flag| **flag != self).count(),
        }) as u32
    }

    pub(crate) fn numbered(number: u32) -> Self {
        match (number as usize).checked_sub(PLAIN_FLAGS.len()) {
            None => PLAIN_FLAGS[number as usize],
            Some(rest) if rest % 2 == 0 => Self::Holds(rest / 2),
            Some(rest) => Self::Undefined(rest / 2),
        }
    }
}

pub(crate) struct Packed<'a> {
    pub system: &'a System,
    pub packing: Packing,
    /// A step with more is not followed.
    pub most_alternatives: usize,
    /// What the tables of all threads may hold.
    pub table_bytes: usize,
    code: &'a Code,
    entries: &'a Entries,
    /// For each condition, whether a state is known where it holds. It is then no longer evaluated.
    pub is_met: Vec<AtomicBool>,
    open_attributes: Vec<Slot>,
    open_fields: Vec<Field>,
    /// For this packing. They are made when a worker first wants them.
    tables: &'a OnceLock<Tables>,
    is_cancelled: &'a AtomicBool,
}

pub(crate) struct Entries {
    initialize: Entry,
    step: Entry,
    pub conditions: Vec<Entry>,
    /// The terms of each liveness goal.
    lively: Vec<Option<[Entry; 3]>>,
    pub sought: Conditions,
}

pub(crate) fn compile(system: &System) -> (Code, Entries) {
    let mut compiler = Compiler::new(system, false);
    let [initialize, step] =
        [&system.initialize, &system.step].map(|block| compiler.sequence(&[block, &system.forget]));
    let sought = Conditions::new(system);
    let conditions = sought.terms.iter().map(|condition| compiler.condition(condition)).collect();
    let terms = |goal: &Goal| goal.liveness.is_some().then(|| goal.terms().map(|term| compiler.condition(term)));
    let lively = system.goals.iter().map(terms).collect();
    (compiler.finish(), Entries { initialize, step, conditions, lively, sought })
}

pub(crate) struct Worker<'a> {
    machine: Machine<'a>,
    words: Vec<u64>,
    stepper: Option<Stepper<'a>>,
    pace: Pace,
}

/// What kept the alternatives of one step from all becoming successors.
#[derive(Default, PartialEq)]
pub(crate) struct Trouble {
    pub misfit: Option<(Slot, i64)>,
    pub is_too_wide: bool,
    /// The first of each kind, by its rank.
    pub faults: [Option<Fault>; 3],
}

impl<'a> Packed<'a> {
    pub(crate) fn new(
        system: &'a System,
        packing: Packing,
        code: &'a Code,
        entries: &'a Entries,
        tables: &'a OnceLock<Tables>,
        is_cancelled: &'a AtomicBool,
    ) -> Self {
        let open = (0..)
            .zip(&system.slots)
            .filter(|(_, variable)| variable.storage == Storage::Open && variable.attribute.is_some());
        let open_attributes: Vec<_> = open.map(|(slot, _)| Slot(slot)).collect();
        let open_fields = packing
            .fields()
            .iter()
            .filter(|field| open_attributes.binary_search(&field.slot).is_ok())
            .copied()
            .collect();
        let is_met = entries.conditions.iter().map(|_| AtomicBool::new(false)).collect();
        Self {
            system,
            packing,
            most_alternatives: MOST_ALTERNATIVES,
            table_bytes: 0,
            code,
            entries,
            is_met,
            is_cancelled,
            open_attributes,
            open_fields,
            tables,
        }
    }

    pub(crate) fn open_attributes(&self) -> &[Slot] {
        &self.open_attributes
    }

    /// With no state, the slots as they are before initialization.
    pub(crate) fn load<'w>(&self, worker: &'w mut Worker<'a>, state: Option<&[u8]>) -> &'w [i64] {
        worker.machine.clear();
        let Some(state) = state else { return worker.machine.slots() };
        for (word, bytes) in worker.words.iter_mut().zip(state.as_chunks().0) {
            *word = u64::from_le_bytes(*bytes);
        }
        self.packing.unpack(&worker.words, worker.machine.slots());
        worker.machine.slots()
    }

    pub(crate) fn evaluate(&self, worker: &mut Worker<'a>, condition: usize) -> Result<bool, Fault> {
        worker.machine.holds(self.entries.conditions[condition])
    }

    /// The terms of a goal. Of one that is only to be reached, the others hold.
    pub(crate) fn evaluate_goal(&self, worker: &mut Worker<'a>, goal: usize) -> Result<[bool; 3], Fault> {
        let Some(terms) = self.entries.lively[goal] else { return Ok([self.evaluate(worker, goal)?, true, true]) };
        let [condition, trigger, fairness] = terms.map(|entry| worker.machine.holds(entry));
        Ok([condition?, trigger?, fairness?])
    }

    /// Takes a step from the slots that are loaded, or initializes.
    pub(crate) fn expand(&self, worker: &mut Worker<'a>, is_initial: bool, out: &mut Successors) -> Trouble {
        let (mut trouble, mut count, Worker { machine, words, .. }) = (Trouble::default(), 0, worker);
        _ = machine.run(if is_initial { self.entries.initialize } else { self.entries.step }, |outcome| {
            if let Some(fault) = outcome.fault {
                trouble.faults[kind_of(self.system, fault) as usize].get_or_insert(fault);
            } else if let Err(misfit) = self.packing.pack(outcome.slots, words) {
                trouble.misfit = Some(misfit);
                return ControlFlow::Break(());
            } else {
                push(out, words);
            }
            count += 1;
            trouble.is_too_wide = count > self.most_alternatives;
            if trouble.is_too_wide { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        trouble
    }

    /// A run, as `Replayer::follow` takes it.
    pub(crate) fn choices(&self, found: &Found, run: Vec<StateIndex>) -> Vec<u32> {
        found.choices_along(self, run).into_iter().map(|choice| choice as u32).collect()
    }

    fn has_large_value(&self, state: &[u8]) -> bool {
        self.open_fields.iter().any(|field| field.value_in(state).unsigned_abs() > LARGE_VALUE)
    }

    /// Lets every test that searches also compare the tables with the machine.
    fn agrees(&self, worker: &mut Worker<'a>, stepper: &Stepper<'a>, states: &[&[u8]]) -> bool {
        let (mut looked_up, mut computed) = (Successors::default(), Successors::default());
        let usual = stepper.successors().filter(|(origin, _)| !stepper.is_unusual(*origin));
        usual.for_each(|(_, words)| push(&mut looked_up, words));
        let is_plain = |(_, state): (usize, &&[u8])| {
            self.load(worker, Some(state));
            let mut sought = (0..self.is_met.len()).filter(|index| !self.is_met[*index].load(Relaxed));
            sought.all(|index| self.evaluate(worker, index) == Ok(false))
                && self.expand(worker, false, &mut computed) == Trouble::default()
        };
        states.iter().enumerate().filter(|(position, _)| !stepper.is_unusual(*position)).all(is_plain)
            && looked_up.iter().eq(computed.iter())
    }

    /// Does what `successors` does for each state, or else nothing. Tells which.
    fn look_up(
        &self,
        worker: &mut Worker<'a>,
        stepper: &mut Stepper<'a>,
        states: &[&[u8]],
        out: &mut Successors,
    ) -> bool {
        if !stepper.step(states.iter().copied(), |index| !self.is_met[index].load(Relaxed)) {
            return false;
        }
        let mut successors = stepper.successors().peekable();
        for (position, state) in states.iter().enumerate() {
            let own = std::iter::from_fn(|| successors.next_if(|(origin, _)| *origin == position));
            if stepper.is_unusual(position) {
                own.for_each(drop);
                self.successors(worker, state, out);
            } else {
                own.for_each(|(_, words)| push(out, words));
                if self.has_large_value(state) {
                    out.flag(Flag::HasLargeValue.number());
                }
            }
            if out.finish_state().is_break() {
                break;
            }
        }
        true
    }
}

#[inline]
fn push(out: &mut Successors, words: &[u64]) {
    out.push_with(|bytes| words.iter().for_each(|word| bytes.extend_from_slice(&word.to_le_bytes())));
}

impl<'a> Model for Packed<'a> {
    type Worker = Worker<'a>;

    fn worker(&self) -> Worker<'a> {
        Worker {
            machine: Machine::new(self.code),
            words: vec![0; self.packing.words()],
            stepper: None,
            pace: Pace::new(),
        }
    }

    fn width(&self) -> Option<usize> {
        Some(self.packing.words() * size_of::<u64>())
    }

    /// The search hears no flags from here, so `decide` looks for trouble in initialization itself.
    fn initial(&self, worker: &mut Worker<'a>, out: &mut Successors) {
        self.load(worker, None);
        self.expand(worker, true, out);
    }

    fn successors_of_each(&self, worker: &mut Worker<'a>, states: &[&[u8]], out: &mut Successors) {
        let mut stepper = None;
        if worker.pace.wants_tables()
            && self.system.options.mode.uses(Reduction::Tables)
            && !self.is_cancelled.load(Relaxed)
        {
            let tables =
                self.tables.get_or_init(|| Tables::new(self.system, &self.packing, &self.entries.sought.terms));
            stepper =
                worker.stepper.take().or_else(|| Stepper::new(tables, self.table_bytes / rayon::current_num_threads()));
            if stepper.is_none() {
                worker.pace.give_up();
            }
        }
        let start = worker.pace.start(states.len());
        let is_done = stepper.as_mut().is_some_and(|stepper| self.look_up(worker, stepper, states, out));
        if !is_done {
            _ = states.iter().try_for_each(|state| {
                self.successors(worker, state, out);
                out.finish_state()
            });
        }
        worker.pace.note(states.len(), start);
        if let Some(stepper) = stepper {
            debug_assert!(!is_done || self.agrees(worker, &stepper, states), "the tables differ from the machine");
            worker.stepper = Some(stepper);
        }
    }

    fn successors(&self, worker: &mut Worker<'a>, state: &[u8], out: &mut Successors) {
        self.load(worker, Some(state));
        for index in (0..self.is_met.len()).filter(|index| !self.is_met[*index].load(Relaxed)) {
            match self.evaluate(worker, index) {
                Ok(false) => {}
                Ok(true) => out.flag(Flag::Holds(index).number()),
                Err(_) => out.flag(Flag::Undefined(index).number()),
            }
        }
        let trouble = self.expand(worker, false, out);
        for fault in trouble.faults.into_iter().flatten() {
            out.flag(Flag::Stopped(kind_of(self.system, fault)).number());
        }
        let raised = [
            (Flag::TooNarrow, trouble.misfit.is_some()),
            (Flag::TooManyAlternatives, trouble.is_too_wide),
            (Flag::HasLargeValue, self.has_large_value(state)),
            (Flag::Cancelled, self.is_cancelled.load(Relaxed)),
        ];
        raised.into_iter().filter(|(_, is_raised)| *is_raised).for_each(|(flag, _)| out.flag(flag.number()));
    }
}
