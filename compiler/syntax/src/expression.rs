//! Expressions, which both languages share.

use pipeline_diagnostics::TextRange;

use crate::{NodeId, Path};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expr {
    pub kind: ExprKind,
    pub range: TextRange,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExprKind {
    /// `null` or `()`
    Null,
    Boolean(bool),
    /// The digits as written, since integers have no bound.
    Integer(Box<str>),
    /// The digits as written.
    Real(Box<str>),
    /// With its escapes undone.
    String(Box<str>),
    /// `*`
    Infinity,
    /// `a`, `P::a` or `a.b.c`
    Reference(Path),
    /// `.b.c` after anything but a name, as in `f(x).b.c`
    Member(Box<Expr>, Path),
    /// `a.metadata`, and the left side of `meta` and `@@`
    Metadata(Path),
    Unary(UnaryOperator, Box<Expr>),
    Binary(BinaryOperator, Box<Expr>, Box<Expr>),
    /// `if a ? b else c`
    Conditional(Box<[Expr; 3]>),
    /// `a istype T` and its kin. A filter leaves out the operand.
    Classify(Classification, Option<Box<Expr>>, Path),
    /// `all T`
    Extent(Path),
    /// `(a, b)`
    Sequence(Box<[Expr]>),
    /// `a#(i)`
    Index(Box<Expr>, Box<Expr>),
    /// `5 [kg]`
    Quantity(Box<Expr>, Box<Expr>),
    /// `f(a, b)`, and `a->f(b)` read as that
    Call(Path, Box<[Argument]>),
    /// `new T(a, b)`
    New(Path, Box<[Argument]>),
    /// The `g` of `a->f g`
    Function(Path),
    /// `{ in x; x + 1 }`: an element with parameters as members and a [`crate::Slot::Result`]
    Body(NodeId),
    /// `a.{ … }`
    Collect(Box<Expr>, Box<Expr>),
    /// `a.?{ … }`
    Select(Box<Expr>, Box<Expr>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    pub parameter: Option<Path>,
    pub value: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOperator {
    Plus,
    Minus,
    /// `~`
    Complement,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOperator {
    /// `??`
    Coalesce,
    Implies,
    Or,
    /// `|`, which evaluates both sides
    EagerOr,
    Xor,
    And,
    /// `&`, which evaluates both sides
    EagerAnd,
    Equal,
    NotEqual,
    /// `===`
    Same,
    NotSame,
    Less,
    Greater,
    LessOrEqual,
    GreaterOrEqual,
    /// `..`
    Range,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    /// `**` or `^`
    Power,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Classification {
    IsType,
    HasType,
    /// `@`
    At,
    /// `@@`
    MetaAt,
    As,
    Meta,
}

impl Expr {
    /// Visits the direct operands in source order. A body's are in its element, and are not visited.
    pub fn for_each_operand<'a>(&'a self, mut visit: impl FnMut(&'a Expr)) {
        match &self.kind {
            ExprKind::Member(operand, _) | ExprKind::Unary(_, operand) => visit(operand),
            ExprKind::Classify(_, operand, _) => operand.as_deref().into_iter().for_each(visit),
            ExprKind::Binary(_, left, right)
            | ExprKind::Index(left, right)
            | ExprKind::Quantity(left, right)
            | ExprKind::Collect(left, right)
            | ExprKind::Select(left, right) => [&**left, &**right].into_iter().for_each(visit),
            ExprKind::Conditional(operands) => operands.iter().for_each(visit),
            ExprKind::Sequence(operands) => operands.iter().for_each(visit),
            ExprKind::Call(_, arguments) | ExprKind::New(_, arguments) => {
                arguments.iter().for_each(|argument| visit(&argument.value));
            }
            ExprKind::Null
            | ExprKind::Boolean(_)
            | ExprKind::Integer(_)
            | ExprKind::Real(_)
            | ExprKind::String(_)
            | ExprKind::Infinity
            | ExprKind::Reference(_)
            | ExprKind::Metadata(_)
            | ExprKind::Extent(_)
            | ExprKind::Function(_)
            | ExprKind::Body(_) => {}
        }
    }
}
