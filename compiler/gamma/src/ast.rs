//! The syntax tree. It holds what parsed; members with a syntax error are left out.

use pipeline_diagnostics::TextRange;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct File {
    pub package: Option<Name>,
    pub interfaces: Vec<Interface>,
    pub components: Vec<Component>,
    pub cases: Vec<Case>,
    pub traces: Vec<Trace>,
    /// The names in members that did not parse, sorted. Any of them may be a declaration that the tree lacks.
    pub damaged: Vec<String>,
    pub has_syntax_errors: bool,
}

impl File {
    pub fn package_name(&self) -> Option<&str> {
        self.package.as_ref().map(|name| name.text.as_str())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    pub text: String,
    pub range: TextRange,
}

/// One name or more, joined by dots.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path(pub Vec<Name>);

impl Path {
    pub fn range(&self) -> TextRange {
        self.0.iter().map(|name| name.range).reduce(TextRange::cover).unwrap_or_default()
    }

    pub fn dotted(&self) -> String {
        self.0.iter().map(|name| name.text.as_str()).collect::<Vec<_>>().join(".")
    }
}

/// `owner.member`: an event of a port, or a port of an instance.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub owner: Name,
    pub name: Name,
}

impl Member {
    pub fn range(&self) -> TextRange {
        self.owner.range.cover(self.name.range)
    }

    pub fn dotted(&self) -> String {
        format!("{}.{}", self.owner.text, self.name.text)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interface {
    pub name: Name,
    pub events: Vec<Event>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub name: Name,
    pub is_in: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    pub name: Name,
    pub provides: bool,
    pub interface: Name,
}

impl Port {
    pub fn receives(&self, event: &Event) -> bool {
        self.provides == event.is_in
    }

    pub fn mode(&self) -> &'static str {
        if self.provides { "provides" } else { "requires" }
    }
}

/// A statechart, which has no instances, bindings or channels, or a composite, which has nothing else.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Component {
    pub name: Name,
    pub is_chart: bool,
    pub bottom_up: bool,
    pub ports: Vec<Port>,
    pub variables: Vec<Variable>,
    pub timeouts: Vec<Name>,
    pub regions: Vec<Region>,
    pub instances: Vec<Instance>,
    pub bindings: Vec<Binding>,
    pub channels: Vec<Channel>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Integer,
    Boolean,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub name: Name,
    pub type_: Type,
    pub value: Option<Literal>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Literal {
    pub type_: Type,
    /// For a Boolean, 0 or 1.
    pub value: i64,
    pub range: TextRange,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    pub name: Name,
    pub states: Vec<State>,
    /// Entry transitions too, in the order written.
    pub transitions: Vec<Transition>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    pub name: Name,
    pub entry: Vec<Action>,
    pub exit: Vec<Action>,
    pub regions: Vec<Region>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transition {
    /// None for an entry transition.
    pub source: Option<Name>,
    pub target: Name,
    pub trigger: Option<Trigger>,
    pub guard: Option<Expression>,
    pub actions: Vec<Action>,
    /// Its source and target.
    pub range: TextRange,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trigger {
    Event(Member),
    Timeout(Name),
}

impl Trigger {
    /// As it is written after `when`.
    pub fn text(&self) -> String {
        match self {
            Self::Event(event) => format!("event {}", event.dotted()),
            Self::Timeout(timeout) => format!("timeout {}", timeout.text),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Raise(Member),
    Set(Name, Expression),
    Assign(Name, Expression),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instance {
    pub name: Name,
    pub component: Name,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    pub own: Name,
    pub inner: Member,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Channel {
    pub from: Member,
    pub to: Member,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    pub name: Name,
    pub instance: Instance,
    pub property: Expression,
    pub range: TextRange,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expression {
    pub kind: ExpressionKind,
    pub range: TextRange,
}

impl Expression {
    pub fn without_parentheses(&self) -> &Self {
        match &self.kind {
            ExpressionKind::Parentheses(inner) => inner.without_parentheses(),
            _ => self,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExpressionKind {
    Literal(Literal),
    Path(Path),
    IsActive(Path),
    Parentheses(Box<Expression>),
    Prefix(Prefix, Box<Expression>),
    Binary(Operator, Box<Expression>, Box<Expression>),
    Temporal(Temporal, Box<Expression>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Temporal {
    /// `AG`
    Always,
    /// `EF`
    Possibly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    Not,
    Plus,
    Minus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Multiply,
    Divide,
    Add,
    Subtract,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    And,
    Or,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trace {
    pub name: Name,
    pub case: Name,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// Its opening brace.
    pub opening: TextRange,
    pub acts: Vec<(Act, TextRange)>,
    pub claims: Vec<(Claim, TextRange)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Act {
    Reset,
    Raise(Path),
    Schedule,
    Elapse(i64),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Claim {
    Transition(Firing),
    Raise(Path),
    State(Path),
    Variable(Path, Literal),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Firing {
    pub source: Path,
    pub target: Name,
    pub trigger: Option<Trigger>,
    /// `#2` picks the second of the transitions that match. It is our extension, for those that differ only in guard or
    /// actions.
    pub ordinal: Option<Literal>,
}
