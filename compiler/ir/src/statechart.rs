//! State machines. A region is a state whose parent is parallel.

use crate::*;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Machine {
    /// The object that exhibits it, and whose messages it takes.
    pub owner: ObjectId,
    /// The exhibited state itself.
    pub root: StateId,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State {
    pub site: Site,
    pub kind: StateKind,
    pub machine: MachineId,
    pub parent: Option<StateId>,
    /// In textual order, pseudostates included.
    pub children: Vec<StateId>,
    /// Gives its own attributes their values, on each entry.
    pub begin: Vec<Statement>,
    pub entry: Option<ActionId>,
    pub during: Option<ActionId>,
    pub exit: Option<ActionId>,
    /// `isRunToCompletion`.
    pub runs_to_completion: bool,
    /// `runToCompletionScope`, if it is given.
    pub completion_scope: Option<StateId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StateKind {
    /// At most one child is active. A leaf is of this kind.
    Serial,
    Parallel,
    /// The `done` that its parent inherits.
    Done,
    Choice,
    Junction,
    ShallowHistory,
    DeepHistory,
    Fork,
    Join,
    Terminate,
}

/// The transitions of one owner are in textual order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Transition {
    pub site: Site,
    /// The state in whose body it is written.
    pub owner: StateId,
    /// None for an initial transition of the owner.
    pub source: Option<StateId>,
    pub target: StateId,
    pub trigger: Option<Trigger>,
    pub guard: Option<Expression>,
    pub effect: Option<ActionId>,
    pub weight: Option<Expression>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Trigger {
    Signal {
        ty: Type,
        via: Option<ObjectId>,
        payload: Option<SlotId>,
    },
    After(Expression),
    At(Expression),
    When(Expression),
    /// Holds while this slot of [`Type::Timeout`] is not above zero.
    Timeout(SlotId),
}

impl State {
    pub fn new(site: Site, kind: StateKind, machine: MachineId, parent: Option<StateId>) -> Self {
        Self {
            site,
            kind,
            machine,
            parent,
            children: Vec::new(),
            begin: Vec::new(),
            entry: None,
            during: None,
            exit: None,
            runs_to_completion: true,
            completion_scope: None,
        }
    }
}

impl Trigger {
    /// Its time or its condition.
    pub fn expression(&self) -> Option<&Expression> {
        match self {
            Self::After(it) | Self::At(it) | Self::When(it) => Some(it),
            Self::Signal { .. } | Self::Timeout(_) => None,
        }
    }
}

impl StateKind {
    /// Whether a machine can rest in it.
    pub fn is_proper(self) -> bool {
        matches!(self, Self::Serial | Self::Parallel)
    }
}
