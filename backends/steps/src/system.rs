//! A flat system of guarded steps: all that a checker needs to know of a subject and its cases.

use std::hash::{Hash, Hasher};

use pipeline_diagnostics::{Diagnostic, Span};
use pipeline_ir::{Language, Liveness};

use crate::outline::{ItemIndex, Outline, PortIndex, StateIndex};
use crate::program::{Block, Op, Slot, Term};
use crate::ratio::Exact;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub time: Time,
    pub priority: Priority,
    pub ports: Ports,
    pub mode: Mode,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Time {
    /// One tick passes after each step.
    #[default]
    Tick,
    /// Any time up to the next deadline passes before each step.
    Clock,
    /// As under the token semantics. Such a system is not lowered: it only holds runs that were found there.
    Library(pipeline_ir::Environment),
}

impl Time {
    /// As `--semantics` names it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Tick => "tick",
            Self::Clock => "clock",
            Self::Library(_) => "library",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Priority {
    #[default]
    BottomUp,
    TopDown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Ports {
    #[default]
    Slot,
    Fifo,
}

/// What the system is for. All have the same verdicts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Mode {
    #[default]
    Reduced,
    /// The reductions that are left out, each as the bit of its number.
    Without(u8),
    /// For replay: a script may ask for any input, wait or initial value.
    Scripted,
}

/// A way to save work that changes no verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    /// A state keeps only what can still be read.
    DeadSlots,
    /// The environment offers only what can be accepted.
    Offers,
    /// Under `clock`, waits go in multiples of what divides all durations.
    Strides,
    Tables,
    Slices,
    /// Under the token semantics, independent moves are tried in one order.
    Orders,
}

impl Mode {
    /// Every input and every variable of the semantics.
    pub const FULL: Self = Self::Without(u8::MAX);

    pub fn without(reductions: impl IntoIterator<Item = Reduction>) -> Self {
        Self::Without(reductions.into_iter().fold(0, |bits, reduction| bits | 1 << reduction as u8))
    }

    pub fn uses(self, reduction: Reduction) -> bool {
        !matches!(self, Self::Without(bits) if bits & 1 << reduction as u8 != 0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct System {
    pub language: Language,
    pub options: Options,
    pub slots: Vec<Variable>,
    pub procedures: Vec<Block>,
    /// From all slots at 0 to each initial state.
    pub initialize: Block,
    /// From a state to each successor.
    pub step: Block,
    /// Zeroes slots that are written before they are read again. The search runs it after the two above; a witness
    /// shows the values without it.
    pub forget: Block,
    /// One for each case, in order.
    pub goals: Vec<Goal>,
    /// In seconds.
    pub tick: Exact,
    pub inputs: Vec<Input>,
    /// Under `clock`: the time so far, and where a script asks for a time, as one more than it.
    pub clock: Option<Clock>,
    pub unvalued: Vec<Unvalued>,
    pub sites: Vec<Place>,
    pub stops: Vec<Stopping>,
    pub warnings: Vec<Diagnostic>,
    pub outline: Outline,
}

impl System {
    /// Its three programs and its procedures.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        [&self.initialize, &self.step, &self.forget].into_iter().chain(&self.procedures)
    }

    /// For each procedure, how many calls of it there are, in the blocks and in these terms.
    pub fn callers<'t>(&self, terms: impl IntoIterator<Item = &'t Term>) -> Vec<usize> {
        let mut callers = vec![0; self.procedures.len()];
        let mut count = |op: &Op| {
            if let Op::Call(procedure) = op {
                callers[procedure.index()] += 1;
            }
        };
        self.blocks().flatten().for_each(|op| op.visit(&mut count));
        terms.into_iter().for_each(|term| term.visit(&mut count));
        callers
    }

    /// The slots that can tell two states apart.
    pub fn stored(&self) -> impl Iterator<Item = Slot> {
        let slots = (0..).map(Slot).zip(&self.slots);
        slots.filter(|(_, it)| it.storage.is_stored()).map(|(slot, _)| slot)
    }

    /// The token semantics has no tick. Its runs only count their time in one.
    pub fn stated_tick(&self) -> Option<Exact> {
        (!matches!(self.options.time, Time::Library(_))).then_some(self.tick)
    }

    /// All that a search depends on, which is no name and no position.
    pub fn hash_behaviour(&self, hasher: &mut impl Hasher) {
        let storage: Vec<_> = self.slots.iter().map(|variable| variable.storage).collect();
        let goals: Vec<_> = self.goals.iter().map(|goal| (&goal.condition, &goal.liveness, &goal.fairness)).collect();
        (storage, goals, &self.procedures, &self.initialize, &self.step, &self.forget).hash(hasher);
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Its name in a witness, relative to the subject. Scratch slots have none.
    pub path: Option<String>,
    /// For an attribute: its own path, and where it is declared.
    pub attribute: Option<(String, Span)>,
    pub format: Format,
    pub storage: Storage,
    /// What Gamma's witnesses show before initialization.
    pub declared: i64,
}

/// How a slot is kept from one step to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    /// Not at all: what an earlier step left in it matters to witnesses at most.
    Transient,
    /// From 0 to this.
    UpTo(u64),
    /// Any value. The search finds out how many bits it needs.
    Open,
}

impl Variable {
    /// A number that no witness shows.
    pub fn unnamed(storage: Storage) -> Self {
        Self { path: None, attribute: None, format: Format::Integer, storage, declared: 0 }
    }
}

impl Storage {
    pub fn is_stored(self) -> bool {
        !matches!(self, Self::Transient | Self::UpTo(0))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Boolean,
    Integer,
    /// A fraction, encoded as `ratio` does. A quantity is counted in base units, which are given by their qualified names.
    Ratio(Option<String>),
    /// An index into the literals of this enumeration of the outline.
    Literal(usize),
    Text,
    /// One of the outline's texts, which spells a value of any kind.
    Spelled,
    /// 0 for none, or one more than an index into the state's children.
    Substate(StateIndex),
    /// 0 for none, or one more than an `ItemIndex`.
    Item,
}

/// Can a state be reached where `condition` holds? With `liveness`: is there an endless run that fails to reach one?
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Goal {
    pub condition: Term,
    /// Whether the case passes if the answer is yes.
    pub passes_if_reached: bool,
    pub liveness: Option<Liveness<Term>>,
    /// An endless run counts only if, again and again, this holds or no next step could make it hold.
    pub fairness: Term,
    /// The states that the property tests. A pass is empty if one can never be active.
    pub named_states: Vec<(StateIndex, Span)>,
    /// An attribute that can influence the goal and of whose initial values only some are tried. With one, the goal can
    /// be shown reachable but not unreachable.
    pub sampled: Option<Slot>,
}

impl Goal {
    pub fn reaching(condition: Term) -> Self {
        Self {
            condition,
            passes_if_reached: true,
            liveness: None,
            fairness: Term::TRUE,
            named_states: Vec::new(),
            sampled: None,
        }
    }

    /// All that it reads: its condition, its trigger and its fairness.
    pub fn terms(&self) -> [&Term; 3] {
        [&self.condition, self.liveness.as_ref().and_then(Liveness::trigger).unwrap_or(&Term::TRUE), &self.fairness]
    }
}

/// A port that is open to the environment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    pub port: PortIndex,
    pub items: Vec<ItemIndex>,
    /// Where a script asks for an item: 0 leaves it free, and otherwise this is one more than an `Item` slot's value.
    pub wanted: Option<Slot>,
    /// A slot that still holds what was offered when the step ends.
    pub echo: Option<Slot>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clock {
    pub now: Slot,
    pub wanted: Slot,
}

/// An attribute that may start with any of infinitely many values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unvalued {
    pub slot: Slot,
    /// Where a script gives one more value to try.
    pub wanted: Slot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub span: Span,
    /// The slot whose new value is computed here.
    pub target: Option<Slot>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stopping {
    pub kind: StopKind,
    pub diagnostic: Diagnostic,
}

/// In rising order of what the user should hear first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StopKind {
    Limit,
    Unsupported,
    Error,
}
