//! The tree of one file. Every construct is an [`Element`]: a kind, the names that it refers to, the expressions
//! that it holds, and its members.
//!
//! | Written | Element |
//! | --- | --- |
//! | `connect a to b`, `bind`, `flow`, `message`, `allocate`, `first a then b` | a [`Role::End`] member for each end, with a [`RelationKind::References`] |
//! | `then b;` | a succession with [`Flags::SHORTHAND`], whose first end refers to nothing |
//! | `then action b;` | a succession with [`Flags::SHORTHAND`], whose two ends refer to nothing; then the action |
//! | `first a;` | a [`Kind::InitialNode`] with a [`RelationKind::Target`] |
//! | `transition …`, `first a if g then b;`, `if g then b;`, `else b;`, `accept S then b;` | a transition with a [`RelationKind::Source`] if one is written, a [`RelationKind::Target`], a [`Slot::Guard`], and [`Role::Trigger`] and [`Role::Effect`] members |
//! | `accept s : S via p`, `accept after d` | an accept action with a [`Role::Payload`] member, or [`Slot::At`], [`Slot::After`] or [`Slot::When`]; and [`Slot::Via`] |
//! | `send s via p to q` | [`Slot::Payload`], [`Slot::Via`], [`Slot::To`] |
//! | `assign a.b := e`, `terminate a` | [`Slot::Target`], and for the first [`Slot::Assigned`] |
//! | `if c { } else { }` | [`Slot::Condition`], with [`Role::Body`] and [`Role::Else`] members |
//! | `while c { } until d;`, `loop { }` | [`Slot::Condition`], a [`Role::Body`] member, [`Slot::Until`] |
//! | `for x in s { }` | a [`Role::LoopVariable`] member, [`Slot::Sequence`], a [`Role::Body`] member |
//! | `entry;`, `do a;`, `exit send …` | an action of the written kind, with [`Role::Entry`], [`Role::Do`] or [`Role::Exit`] |
//! | `perform a`, `exhibit s`, `assert c`, `require c`, `verify r` | a [`RelationKind::References`] |
//! | `#M`, `@M { x = 1; }` | a metadata member, with [`Role::Prefix`] for the first |

use std::ops::Index;

use pipeline_diagnostics::TextRange;
use serde::{Deserialize, Serialize};

use crate::{Expr, Identifier, Kind, Name, Path};

/// An element of one file. Declarations are numbered apart from *local* elements (those inside expressions, and
/// comments without a name), so that editing an expression or a comment renumbers no declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeId(u32);

impl NodeId {
    /// The file's root namespace.
    pub const ROOT: Self = Self(0);
    const LOCAL: u32 = 1 << 31;

    #[inline]
    pub fn new(index: usize, is_local: bool) -> Self {
        Self(index as u32 | if is_local { Self::LOCAL } else { 0 })
    }

    #[inline]
    pub fn is_local(self) -> bool {
        self.0 & Self::LOCAL != 0
    }

    /// The position among the declarations, or among the local elements.
    #[inline]
    pub fn index(self) -> usize {
        (self.0 & !Self::LOCAL) as usize
    }
}

/// Both lists are in source order, with an owner before its members.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Tree {
    pub declarations: Vec<Element>,
    pub locals: Vec<Element>,
    /// The names that recovery skipped, each after the namespace in which a broken member may have meant to declare it.
    pub skipped_names: Vec<(NodeId, Name)>,
}

impl Tree {
    pub fn elements(&self) -> impl Iterator<Item = (NodeId, &Element)> {
        [(&self.declarations, false), (&self.locals, true)].into_iter().flat_map(|(elements, is_local)| {
            elements.iter().enumerate().map(move |(index, element)| (NodeId::new(index, is_local), element))
        })
    }
}

impl Index<NodeId> for Tree {
    type Output = Element;

    #[inline]
    fn index(&self, node: NodeId) -> &Element {
        &(if node.is_local() { &self.locals } else { &self.declarations })[node.index()]
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Element {
    pub kind: Kind,
    pub role: Role,
    pub visibility: Visibility,
    pub flags: Flags,
    /// The root is its own owner. An expression's body is owned by the element that holds the expression.
    pub owner: NodeId,
    pub name: Option<Identifier>,
    pub short_name: Option<Identifier>,
    pub range: TextRange,
    /// Where the text before the body ends.
    pub head_end: u32,
    pub relations: Vec<Relation>,
    pub operands: Vec<Operand>,
    pub members: Vec<NodeId>,
}

impl Element {
    pub fn related(&self, kind: RelationKind) -> impl Iterator<Item = &Path> {
        self.relations.iter().filter(move |relation| relation.kind == kind).map(|relation| &relation.path)
    }

    pub fn operand(&self, slot: Slot) -> Option<&Expr> {
        self.operands.iter().find(|operand| operand.slot == slot).map(|operand| &operand.expr)
    }

    /// The declaration without its body.
    pub fn head(&self) -> TextRange {
        TextRange::new(self.range.start, self.head_end)
    }

    /// The best short place to point at: the name, or else the head.
    pub fn focus(&self) -> TextRange {
        self.name.or(self.short_name).map_or(self.head(), |identifier| identifier.range)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Visibility {
    Public,
    Protected,
    Private,
}

/// What an element is to its owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Role {
    Member,
    /// KerML's `member feature`, which its owner does not feature.
    Unfeatured,
    /// Also an enumeration's values.
    Variant,
    Return,
    Subject,
    Actor,
    Stakeholder,
    Objective,
    Assume,
    Require,
    Frame,
    Verify,
    Render,
    Entry,
    Do,
    Exit,
    Trigger,
    Effect,
    /// An end written in the head of its connector.
    End,
    /// What stands between `end` and the kind's keyword.
    Cross,
    Payload,
    LoopVariable,
    Body,
    Else,
    /// `#Metadata`
    Prefix,
    /// `name = value;` in the body of a metadata usage.
    MetadataValue,
    /// The `{ … }` of an expression.
    ExpressionBody,
    /// The non-standard `choice c;`, a state. The next three likewise.
    Choice,
    Junction,
    ShallowHistory,
    DeepHistory,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct Flags: u64 {
        const IN = 1 << 0;
        const OUT = 1 << 1;
        const INOUT = Self::IN.bits() | Self::OUT.bits();
        const ABSTRACT = 1 << 2;
        const VARIATION = 1 << 3;
        const DERIVED = 1 << 4;
        const CONSTANT = 1 << 5;
        const VARIABLE = 1 << 6;
        /// `ref` is written.
        const REFERENCE = 1 << 7;
        /// KerML's `composite` is written.
        const COMPOSITE = 1 << 8;
        const PORTION = 1 << 9;
        const END = 1 << 10;
        const INDIVIDUAL = 1 << 11;
        const SNAPSHOT = 1 << 12;
        const TIMESLICE = 1 << 13;
        const ORDERED = 1 << 14;
        const NONUNIQUE = 1 << 15;
        /// `all`, on a type or an import.
        const ALL = 1 << 16;
        const PARALLEL = 1 << 17;
        /// `assert not`, `not satisfy`, `inv false`
        const NEGATED = 1 << 18;
        const STANDARD = 1 << 19;
        /// An import with `::*`.
        const WILDCARD = 1 << 20;
        /// An import with `::**`.
        const RECURSIVE = 1 << 21;
        /// There is a [`Slot::Value`].
        const VALUE = 1 << 22;
        /// The value is given with `:=`.
        const INITIAL = 1 << 23;
        const DEFAULT = 1 << 24;
        /// A flow written as `message`.
        const MESSAGE = 1 << 25;
        /// A succession or transition that takes its source from the members before it.
        const SHORTHAND = 1 << 26;
        /// `else target;`
        const ELSE = 1 << 27;
        /// The non-standard trigger `when X`, whose [`Slot::When`] is a condition or else names a signal.
        const BARE_TRIGGER = 1 << 28;
        /// The non-standard trigger `accept operation()`.
        const CALL_TRIGGER = 1 << 29;
        /// The head has a syntax error, so the element may have more generals than it shows.
        const BROKEN = 1 << 30;
        /// It has [`Tree::skipped_names`].
        const BROKEN_MEMBER = 1 << 31;
    }
}

/// A name that an element's head refers to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relation {
    pub kind: RelationKind,
    pub path: Path,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum RelationKind {
    /// `:>` on a type that is not a feature.
    Specializes,
    TypedBy,
    /// `: ~Port`
    TypedByConjugate,
    Subsets,
    Redefines,
    References,
    Crosses,
    Conjugates,
    Chains,
    Inverts,
    FeaturedBy,
    DisjointFrom,
    Unions,
    Intersects,
    Differences,
    /// What a comment or metadata is `about`.
    About,
    /// Of a transition, a dependency or a relationship that stands alone.
    Source,
    /// Of those, and of an import, an alias or an initial node.
    Target,
}

/// An expression that an element holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operand {
    pub slot: Slot,
    pub expr: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    Value,
    /// The `1` of `[1..4]`.
    Lower,
    /// The `4` of `[1..4]` or of `[4]`.
    Upper,
    Result,
    /// Of a `filter`; an import may have several.
    Filter,
    Guard,
    Condition,
    Until,
    Sequence,
    Payload,
    Via,
    To,
    At,
    After,
    When,
    Target,
    Assigned,
    /// `satisfy r by subject`
    By,
}
