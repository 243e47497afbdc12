//! The part of UML that activities use. It holds no positions, so moving text about leaves it equal.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::library::Function;

/// `file#xmi:id`, with the file's name alone, as other files refer to it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(Arc<str>);

impl Id {
    pub fn new(file: &str, local: &str) -> Self {
        Self([file, "#", local].concat().into())
    }

    /// What a reference to an id that several elements have leads to. No element has it: an `xmi:id` has no spaces.
    pub(crate) fn ambiguous(&self) -> Self {
        Self([&self.0, " "].concat().into())
    }

    pub(crate) fn is_ambiguous(&self) -> bool {
        self.0.ends_with(' ')
    }

    pub fn file(&self) -> &str {
        self.0.rsplit_once('#').map_or("", |(file, _)| file)
    }

    pub fn local(&self) -> &str {
        self.0.rsplit_once('#').map_or("", |(_, local)| local)
    }
}

/// What a file declares, or the part of several files that one activity needs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Elements {
    pub activities: BTreeMap<Id, Arc<Activity>>,
    pub classifiers: BTreeMap<Id, Arc<Classifier>>,
    pub properties: BTreeMap<Id, Arc<Property>>,
    pub operations: BTreeMap<Id, Arc<Operation>>,
    pub instances: BTreeMap<Id, Arc<Instance>>,
    /// Behaviours other than activities.
    pub behaviors: BTreeMap<Id, Behavior>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Behavior {
    Library(&'static Function),
    Opaque(Text),
    /// Its metaclass and name.
    Other(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    Boolean,
    Integer,
    Real,
    String,
    UnlimitedNatural,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Primitive(Primitive),
    Classifier(Id),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ClassifierKind {
    Class,
    /// An activity, seen as the class of its executions.
    Activity,
    Signal,
    DataType,
    Enumeration,
    Association,
    Primitive(Primitive),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Classifier {
    pub id: Id,
    pub name: String,
    pub comments: Vec<String>,
    pub kind: ClassifierKind,
    pub is_abstract: bool,
    pub generals: Vec<Id>,
    /// Its own attributes or, of an association, its ends.
    pub properties: Vec<Id>,
    pub operations: Vec<Id>,
    pub literals: Vec<String>,
    pub classifier_behavior: Option<Id>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Property {
    pub id: Id,
    pub name: String,
    pub comments: Vec<String>,
    pub owner: Id,
    pub association: Option<Id>,
    pub slot: Slot,
    pub is_composite: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Operation {
    pub id: Id,
    pub name: String,
    pub owner: Id,
    pub parameters: Vec<Parameter>,
    pub method: Option<Id>,
    pub redefines: Vec<Id>,
}

/// An enumeration literal, or a structured value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Instance {
    pub name: String,
    pub classifier: Option<Id>,
    pub slots: Vec<(Id, Vec<Value>)>,
}

/// The type and multiplicity of whatever holds values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Slot {
    pub ty: Option<Id>,
    pub bounds: Bounds,
    pub is_ordered: bool,
    pub is_unique: bool,
}

impl Slot {
    pub(crate) fn untyped(bounds: Bounds) -> Self {
        Self { ty: None, bounds, is_ordered: true, is_unique: false }
    }
}

/// How many values or tokens there may be. `u32::MAX` stands for `*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Bounds {
    pub lower: u32,
    pub upper: u32,
}

impl Bounds {
    pub(crate) const NONE: Self = Self { lower: 0, upper: 0 };
    pub(crate) const ONE: Self = Self { lower: 1, upper: 1 };
    pub(crate) const OPTIONAL: Self = Self { lower: 0, upper: 1 };
    pub(crate) const ANY: Self = Self { lower: 0, upper: u32::MAX };

    pub(crate) fn is_many(self) -> bool {
        self.upper > 1
    }

    pub(crate) fn within(self, other: Self) -> bool {
        other.lower <= self.lower && self.upper <= other.upper
    }

    pub(crate) fn or(self, other: Self) -> Self {
        Self { lower: self.lower.min(other.lower), upper: self.upper.max(other.upper) }
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self { lower: self.lower.saturating_add(other.lower), upper: self.upper.saturating_add(other.upper) }
    }

    pub(crate) fn times(self, other: Self) -> Self {
        Self { lower: self.lower.saturating_mul(other.lower), upper: self.upper.saturating_mul(other.upper) }
    }

    pub(crate) fn or_none(self) -> Self {
        self.or(Self::NONE)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    In,
    InOut,
    /// `return` too.
    Out,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Parameter {
    pub id: Id,
    pub name: String,
    pub comments: Vec<String>,
    pub direction: Direction,
    pub slot: Slot,
    /// As it is written. [`crate::Unit::default_of`] reads it by the parameter's type.
    pub default: Option<Value>,
}

impl Parameter {
    pub(crate) fn is_input(&self) -> bool {
        self.direction != Direction::Out
    }

    pub(crate) fn is_output(&self) -> bool {
        self.direction != Direction::In
    }
}

/// Words in some language that we do not interpret.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Text {
    pub name: String,
    /// Each language with its body.
    pub bodies: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    Null,
    Boolean(bool),
    Integer(i128),
    /// A finite number, spelt with a point or an exponent.
    Real(String),
    String(String),
    /// `None` is `*`.
    Unlimited(Option<u64>),
    Instance(Id),
    Opaque(Text),
}

impl Value {
    /// For people to read.
    pub(crate) fn words(&self) -> String {
        match self {
            Self::Null => "null".to_owned(),
            Self::Boolean(truth) => truth.to_string(),
            Self::Integer(number) => number.to_string(),
            Self::Real(text) | Self::String(text) => text.clone(),
            Self::Unlimited(number) => number.map_or("*".to_owned(), |number| number.to_string()),
            Self::Instance(id) => id.local().to_owned(),
            Self::Opaque(text) => text.bodies.first().map_or(&text.name, |(_, body)| body).clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Activity {
    pub id: Id,
    pub name: String,
    pub comments: Vec<String>,
    pub owner: Option<Id>,
    /// The operation that it is the method of.
    pub specification: Option<Id>,
    pub parameters: Vec<Parameter>,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// For each end that edges lead to, the node that they come from, if there is only one edge.
    pub sources: foldhash::HashMap<End, Option<usize>>,
    /// The names and comments of edges, and the comments of pins, which may have no element of their own in SysML.
    pub notes: Vec<String>,
    /// What the reader met that no rule set translates.
    pub faults: Vec<Fault>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    pub element: Id,
    pub construct: String,
    pub place: String,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Node {
    pub id: Id,
    pub name: String,
    pub metaclass: String,
    pub comments: Vec<String>,
    pub kind: Kind,
    /// The structured node that holds it.
    pub parent: Option<usize>,
    pub pins: Vec<Pin>,
    pub handlers: Vec<Handler>,
}

impl Node {
    pub(crate) fn pins_of(&self, role: Role) -> impl Iterator<Item = usize> {
        (0..self.pins.len()).filter(move |&pin| self.pins[pin].role == role)
    }

    pub(crate) fn pin(&self, role: Role) -> Option<usize> {
        self.pins_of(role).next()
    }

    /// What a message calls it.
    pub(crate) fn label(&self) -> &str {
        if self.name.is_empty() { &self.metaclass } else { &self.name }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Initial,
    Final,
    FlowFinal,
    Fork,
    Join,
    Merge,
    /// Its decision input arrives at a pin.
    Decision {
        behavior: Option<Id>,
    },
    /// Offers a parameter of the activity or, inside a structured node, a pin of that node.
    Input(usize),
    Output(usize),
    Buffer,
    Store,

    Value(Value),
    Call(Id),
    CallOperation(Id),
    Create(Id),
    Destroy {
        links: bool,
        owned: bool,
    },
    ReadSelf,
    ReadExtent(Id),
    IsClassified {
        classifier: Id,
        direct: bool,
    },
    TestIdentity,
    Unmarshall(Id),
    Feature(Id, Access),
    Link(LinkAccess, Vec<LinkEnd>),
    ClearAssociation(Id),
    Start,
    Send(Id),
    Accept {
        signal: Id,
        unmarshall: bool,
    },
    AcceptCall(Id),
    Reply(Id),
    Raise,
    /// Takes one token from a buffer and hands it on.
    Pass,
    Opaque(Text),

    Structured,
    Conditional(Vec<Clause>),
    Loop(Box<Loop>),
    Expansion {
        parallel: bool,
    },

    /// Refused by a [`Fault`] of the activity.
    Unsupported,
}

impl Kind {
    pub(crate) fn is_structured(&self) -> bool {
        matches!(self, Self::Structured | Self::Conditional(_) | Self::Loop(_) | Self::Expansion { .. })
    }

    /// Passes each token on at once.
    pub(crate) fn is_wire(&self) -> bool {
        matches!(self, Self::Fork | Self::Merge)
    }

    pub(crate) fn is_sink(&self) -> bool {
        matches!(self, Self::Final | Self::FlowFinal | Self::Output(_))
    }

    pub(crate) fn holds_tokens(&self) -> bool {
        matches!(self, Self::Buffer | Self::Store)
    }

    pub(crate) fn is_action(&self) -> bool {
        let routes = matches!(self, Self::Initial | Self::Join | Self::Decision { .. } | Self::Input(_));
        !(routes || self.is_wire() || self.is_sink() || self.holds_tokens())
    }

    pub(crate) fn accepts(&self) -> bool {
        matches!(self, Self::Accept { .. } | Self::AcceptCall(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Add { replace: bool },
    Remove { duplicates: bool },
    Clear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LinkAccess {
    Read,
    Create,
    Destroy,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct LinkEnd {
    pub end: Id,
    pub value: Option<usize>,
    pub position: Option<usize>,
    /// `isReplaceAll` or `isDestroyDuplicates`.
    pub all: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Clause {
    pub test: Vec<usize>,
    pub body: Vec<usize>,
    pub decider: Option<End>,
    pub outputs: Vec<End>,
    pub predecessors: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Loop {
    pub tested_first: bool,
    pub setup: Vec<usize>,
    pub clause: Clause,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Handler {
    pub id: Id,
    pub types: Vec<Id>,
    pub body: usize,
    pub input: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Pin {
    pub name: String,
    pub role: Role,
    pub slot: Slot,
    /// Of a value pin.
    pub value: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Argument,
    /// `object` or `target`.
    Object,
    /// `value` or `exception`.
    Value,
    /// `insertAt` or `removeAt`.
    Position,
    /// The `returnInformation` that a reply takes.
    Call,
    LoopInput,
    InputElement,
    /// Stands for an edge that enters a structured node. It neither starts nor holds up that node.
    Entering,

    Result,
    /// The `returnInformation` that an accept gives.
    Caller,
    OutputElement,
    /// Stands for an edge that leaves a structured node.
    Leaving,

    /// These three are seen only from inside a loop.
    Variable,
    Next,
    Again,
}

impl Role {
    pub(crate) fn is_output(self) -> bool {
        matches!(self, Self::Result | Self::Caller | Self::OutputElement | Self::Leaving)
    }

    pub(crate) fn is_input(self) -> bool {
        !self.is_output() && !matches!(self, Self::Variable | Self::Next | Self::Again)
    }
}

/// A node, or one of its pins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct End {
    pub node: usize,
    pub pin: Option<usize>,
}

impl End {
    pub(crate) fn node(node: usize) -> Self {
        Self { node, pin: None }
    }

    pub(crate) fn pin(node: usize, pin: usize) -> Self {
        Self { node, pin: Some(pin) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Edge {
    pub id: Id,
    pub source: End,
    pub target: End,
    pub guard: Guard,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Guard {
    None,
    Else,
    Value(Value),
    /// Holds if that pin of the decision is true.
    Pin(usize),
}
