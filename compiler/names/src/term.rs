//! The little of an expression that can change what a name means.

use pipeline_syntax::{BinaryOperator, Classification, Expr, ExprKind, Path, UnaryOperator};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Term {
    /// A value of which nothing is known.
    Opaque,
    Reference(Path),
    Member(Box<Term>, Path),
    /// The result of a call.
    Call(Path),
    /// `new T()`, `all T`, `x as T`
    Instance(Path),
    /// `element meta Metaclass`
    Meta(Path, Path),
    // Only filters and the values of metadata keep the rest.
    Boolean(bool),
    Number(Box<str>),
    String(Box<str>),
    /// `@T`, of the element being filtered.
    Has(Path),
    Not(Box<Term>),
    Binary(BinaryOperator, Box<[Term; 2]>),
    Conditional(Box<[Term; 3]>),
}

impl Term {
    /// What decides the members of the expression's result.
    pub fn shape(expr: &Expr) -> Self {
        match &expr.kind {
            ExprKind::Reference(path) => Self::Reference(path.without_positions()),
            ExprKind::Member(operand, path) => Self::Member(Box::new(Self::shape(operand)), path.without_positions()),
            ExprKind::Call(function, _) => Self::Call(function.without_positions()),
            ExprKind::Classify(Classification::Meta, Some(operand), metaclass) => match &operand.kind {
                ExprKind::Metadata(element) => Self::Meta(element.without_positions(), metaclass.without_positions()),
                _ => Self::Instance(metaclass.without_positions()),
            },
            ExprKind::New(path, _) | ExprKind::Extent(path) | ExprKind::Classify(Classification::As, _, path) => {
                Self::Instance(path.without_positions())
            }
            ExprKind::Index(sequence, _) | ExprKind::Select(sequence, _) => Self::shape(sequence),
            _ => Self::Opaque,
        }
    }

    /// What can be evaluated with no instances, as a filter is.
    pub(crate) fn constant(expr: &Expr) -> Self {
        match &expr.kind {
            ExprKind::Boolean(value) => Self::Boolean(*value),
            ExprKind::Integer(digits) | ExprKind::Real(digits) => Self::Number(digits.clone()),
            ExprKind::String(text) => Self::String(text.clone()),
            ExprKind::Unary(UnaryOperator::Not, operand) => Self::Not(Box::new(Self::constant(operand))),
            ExprKind::Binary(operator, left, right) => {
                Self::Binary(*operator, Box::new([Self::constant(left), Self::constant(right)]))
            }
            ExprKind::Conditional(operands) => Self::Conditional(Box::new(operands.each_ref().map(Self::constant))),
            ExprKind::Classify(
                Classification::At | Classification::IsType | Classification::HasType,
                None,
                metaclass,
            ) => Self::Has(metaclass.without_positions()),
            _ => Self::shape(expr),
        }
    }

    /// Visits the paths that are sought from the scope, rather than in a value.
    pub(crate) fn for_each_path<'a>(&'a self, visit: &mut impl FnMut(&'a Path)) {
        match self {
            Self::Reference(path) | Self::Call(path) | Self::Instance(path) | Self::Has(path) => visit(path),
            Self::Meta(element, metaclass) => [element, metaclass].into_iter().for_each(visit),
            Self::Member(operand, path) => {
                visit(path);
                operand.for_each_path(visit);
            }
            Self::Not(operand) => operand.for_each_path(visit),
            Self::Binary(_, operands) => operands.iter().for_each(|operand| operand.for_each_path(visit)),
            Self::Conditional(operands) => operands.iter().for_each(|operand| operand.for_each_path(visit)),
            Self::Opaque | Self::Boolean(_) | Self::Number(_) | Self::String(_) => {}
        }
    }
}
