//! The side tables of a step system: what its slots and events stand for in the model. The search never reads them.
//!
//! A `path` is relative to the subject and begins with a dot, since each case has its own name for the subject.

use std::borrow::Cow;

use pipeline_diagnostics::Span;
use pipeline_ir::{StateId, TransitionId, ids};

use crate::program::{Slot, Term};
use crate::system::Format;

ids! { pub fn index; PartIndex, StateIndex, TransitionIndex, PortIndex, ItemIndex, ActivityIndex, SendIndex, }

/// Parts, ports and states are each in depth-first, textual order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outline {
    /// The qualified name of the subject's definition.
    pub definition: Vec<String>,
    pub parts: Vec<Part>,
    pub states: Vec<State>,
    pub transitions: Vec<Transition>,
    pub ports: Vec<Port>,
    pub links: Vec<Link>,
    pub items: Vec<Item>,
    pub enumerations: Vec<Enumeration>,
    /// The strings that a slot of format `Text` indexes. The first is empty.
    pub texts: Vec<String>,
    pub activities: Vec<Activity>,
    /// Only for a survey.
    pub sends: Vec<Sending>,
}

/// A `send` as one part runs it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sending {
    pub port: PortIndex,
    pub item: ItemIndex,
    pub span: Span,
}

/// Under the token semantics: what a move does that is no firing.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Activity {
    /// None for the environment.
    pub part: Option<PartIndex>,
    /// What a trace names its occurrence after. With an empty one it has no occurrence.
    pub name: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub name: String,
    pub path: String,
    /// Whether its usage has several instances, so that it cannot be named alone.
    pub is_one_of_many: bool,
    /// Its qualified name, if it is declared outside the subject.
    pub outside: Option<Vec<String>>,
    pub children: Vec<PartIndex>,
    pub machines: Vec<StateIndex>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    pub id: StateId,
    /// Empty if it has none.
    pub name: String,
    pub path: String,
    pub part: PartIndex,
    pub parent: Option<StateIndex>,
    pub children: Vec<StateIndex>,
    pub is_parallel: bool,
    /// It is active when this slot has this value. With none, it always is.
    pub activity: Option<(Slot, i64)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transition {
    pub id: TransitionId,
    pub name: Option<String>,
    pub path: String,
    pub owner: StateIndex,
    pub source: StateIndex,
    /// None for `done`.
    pub target: Option<StateIndex>,
    /// As Gamma writes it after `when`.
    pub trigger: String,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    /// The feature chain by which its part names it, or the receiver of an outbox. Empty if there is none.
    pub names: Vec<String>,
    pub path: String,
    pub part: PartIndex,
    /// The port whose slots it uses: itself, unless it is bound.
    pub actual: PortIndex,
    pub kind: PortKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PortKind {
    Declared,
    /// Where items arrive that are sent to the part itself.
    Inbox,
    /// Where items wait that the part sends to one receiver.
    Outbox,
}

/// Items are copied along it, from one side of a port to one of another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub from: Side,
    pub to: Side,
    /// The items that it does not carry.
    pub barred: Vec<ItemIndex>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    In(PortIndex),
    Out(PortIndex),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    /// Qualified. For a Gamma event: the interface, then the event.
    pub name: Vec<String>,
    /// The first port that carries it, by which Gamma's witnesses name an event.
    pub home: Option<PortIndex>,
    pub fields: Vec<(String, Format)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Enumeration {
    pub name: Vec<String>,
    pub literals: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// The environment offers an item. The values are its fields.
    Input(PortIndex, ItemIndex),
    /// The values are the item's fields.
    Send(PortIndex, ItemIndex),
    /// Everything up to the next `Fired` is part of this firing.
    Fire(TransitionIndex),
    /// Likewise, everything up to the next `Fired` is part of it.
    Perform(ActivityIndex),
    Fired,
    Enter(StateIndex),
    /// Under `clock`, the time that passes before a step. The value is in ticks.
    Wait,
    /// Only in a survey. The value is 0 for no item of the model's, or one more than a `SendIndex`.
    Journey(Stage),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    Sent,
    /// By a transition, or by the environment.
    Taken,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Happening {
    pub event: Event,
    pub values: Vec<i64>,
}

/// Initialization or one step: what happened, and every slot afterwards.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Moment {
    pub happenings: Vec<Happening>,
    pub slots: Vec<i64>,
}

macro_rules! tables {
    ($($table:ident: $index:ty => $row:ty),*) => {$(
        impl std::ops::Index<$index> for Outline {
            type Output = $row;

            fn index(&self, index: $index) -> &$row {
                &self.$table[index.index()]
            }
        }
    )*};
}

tables!(
    parts: PartIndex => Part,
    states: StateIndex => State,
    transitions: TransitionIndex => Transition,
    ports: PortIndex => Port,
    items: ItemIndex => Item,
    activities: ActivityIndex => Activity,
    sends: SendIndex => Sending
);

impl Item {
    pub fn simple_name(&self) -> &str {
        self.name.last().map_or("", String::as_str)
    }
}

impl State {
    /// Holds while it is active.
    pub fn activity(&self) -> Term {
        self.activity.map_or(Term::TRUE, |(slot, value)| Term::equal(slot, value))
    }

    pub fn is_active(&self, slots: &[i64]) -> bool {
        self.activity.is_none_or(|(slot, value)| slots[slot.index()] == value)
    }
}

impl Outline {
    /// The active states with no active state inside them.
    pub fn active_leaves<'a>(&'a self, slots: &'a [i64]) -> impl Iterator<Item = StateIndex> + 'a {
        let is_leaf = move |state: &State| {
            state.is_active(slots) && !state.children.iter().any(|child| self[*child].is_active(slots))
        };
        (0..).zip(&self.states).filter(move |(_, state)| is_leaf(state)).map(|(index, _)| StateIndex(index))
    }
}

/// A name as one segment of a path: quoted, unless it is an identifier.
pub fn segment(name: &str) -> Cow<'_, str> {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || character == '_';
    if name.chars().all(is_plain) && name.starts_with(|first: char| !first.is_ascii_digit()) {
        return name.into();
    }
    format!("'{}'", escaped(name, '\'')).into()
}

/// The inside of a literal that `quote` delimits, with the escapes of KerML.
pub fn escaped(text: &str, quote: char) -> String {
    let mut result = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => result.push_str("\\n"),
            '\r' => result.push_str("\\r"),
            '\t' => result.push_str("\\t"),
            _ if character == quote || character == '\\' => result.extend(['\\', character]),
            _ => result.push(character),
        }
    }
    result
}
