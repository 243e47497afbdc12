//! As much of a value's type as is certain. Whatever is in doubt is unknown, and no rule objects to that.

use pipeline_model::{ElementId, Way, small_integer};
use pipeline_syntax::{BinaryOperator, Classification, Expr, ExprKind, Kind, UnaryOperator};

use super::Context;
use super::dimensions::{self, Dimension};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ValueType {
    Unknown,
    Boolean,
    Integer,
    /// A number that need not be whole.
    Real,
    String,
    Quantity(Option<Dimension>),
    Unit(Option<Dimension>),
    /// An instance of that enumeration or occurrence definition, or of what `new` made.
    Instance(ElementId),
}

impl ValueType {
    pub(super) fn is_numeric(self) -> bool {
        matches!(self, Self::Integer | Self::Real | Self::Quantity(_) | Self::Unit(_))
    }

    /// A bare number has none, rather than that of a pure number, since people give quantities as bare numbers.
    pub(super) fn dimension(self) -> Option<Dimension> {
        match self {
            Self::Quantity(dimension) | Self::Unit(dimension) => dimension,
            _ => None,
        }
    }

    pub(super) fn words(self, ctx: &Context<'_>) -> String {
        match self {
            Self::Unknown => "a value".into(),
            Self::Boolean => "a Boolean".into(),
            Self::Integer => "an integer".into(),
            Self::Real => "a real number".into(),
            Self::String => "a string".into(),
            Self::Quantity(Some(dimension)) => format!("a quantity of {dimension}"),
            Self::Quantity(None) => "a quantity".into(),
            Self::Unit(Some(dimension)) => format!("a unit of {dimension}"),
            Self::Unit(None) => "a unit".into(),
            Self::Instance(definition) => format!("an instance of {}", ctx.described(definition)),
        }
    }
}

/// The type of the values of a feature, or of the instances of a definition.
pub(super) fn of_element(ctx: &Context<'_>, element: ElementId) -> ValueType {
    if let Some(&known) = ctx.value_types.borrow().get(&element) {
        return known;
    }
    // It stands while the generals are asked, since they may form a cycle.
    ctx.value_types.borrow_mut().insert(element, ValueType::Unknown);
    let kind = ctx.kind(element);
    let value_type = match () {
        // Naming a constraint or a calculation may mean its result.
        () if kind.is_any(&[Kind::Expression, Kind::Function]) => ValueType::Unknown,
        () if kind.is(Kind::Feature) => of_feature(ctx, element),
        () => of_definition(ctx, element),
    };
    ctx.value_types.borrow_mut().insert(element, value_type);
    value_type
}

/// The nearest type that says anything.
fn of_feature(ctx: &Context<'_>, feature: ElementId) -> ValueType {
    let features = ctx.unlike_generals(feature, Way::OwnFeatures);
    let types = features
        .flat_map(|feature| ctx.edges(feature))
        .filter(|edge| edge.is_typing() && !ctx.kind(edge.target).is(Kind::Feature));
    types
        .map(|edge| of_element(ctx, edge.target))
        .find(|&known| known != ValueType::Unknown)
        .unwrap_or(ValueType::Unknown)
}

fn of_definition(ctx: &Context<'_>, definition: ElementId) -> ValueType {
    let is = |standard| ctx.is_a(definition, standard);
    match () {
        () if ctx.kind(definition).is(Kind::Structure) => ValueType::Instance(definition),
        () if is("ScalarValues::Boolean") => ValueType::Boolean,
        () if is("ScalarValues::Integer") => ValueType::Integer,
        () if is("ScalarValues::Real") => ValueType::Real,
        () if is("ScalarValues::String") => ValueType::String,
        () if is("Quantities::ScalarQuantityValue") => ValueType::Quantity(dimensions::of_quantity(ctx, definition)),
        () if is("MeasurementReferences::MeasurementUnit") => ValueType::Unit(dimensions::of_unit(ctx, definition)),
        () if ctx.kind(definition) == Kind::EnumerationDefinition && ctx.edges(definition).len() == 1 => {
            ValueType::Instance(definition)
        }
        () => ValueType::Unknown,
    }
}

/// The type of an expression, given those of its operands.
pub(super) fn of_expression(ctx: &Context<'_>, expr: &Expr, operands: &[ValueType]) -> ValueType {
    let named = |path| ctx.named(path).map_or(ValueType::Unknown, |element| of_element(ctx, element));
    match (&expr.kind, operands) {
        (ExprKind::Boolean(_) | ExprKind::Unary(UnaryOperator::Not, _), _) => ValueType::Boolean,
        (ExprKind::Integer(_) | ExprKind::Infinity, _) => ValueType::Integer,
        (ExprKind::Real(_), _) => ValueType::Real,
        (ExprKind::String(_), _) => ValueType::String,
        (
            ExprKind::Reference(path) | ExprKind::Member(_, path) | ExprKind::Classify(Classification::As, _, path),
            _,
        ) => named(path),
        (ExprKind::New(path, _), _) => named(path),
        (ExprKind::Classify(Classification::Meta, ..), _) => ValueType::Unknown,
        (ExprKind::Classify(..), _) => ValueType::Boolean,
        (ExprKind::Call(path, _), _) => match ctx.named(path).and_then(|function| ctx.result_parameter(function)) {
            // The library's functions of numbers are also called with quantities.
            Some(result) if !ctx.is_library(result) || !of_element(ctx, result).is_numeric() => of_element(ctx, result),
            _ => ValueType::Unknown,
        },
        (ExprKind::Unary(UnaryOperator::Plus | UnaryOperator::Minus, _), &[operand]) if operand.is_numeric() => operand,
        (ExprKind::Quantity(..), &[ValueType::Integer | ValueType::Real, ValueType::Unit(dimension)]) => {
            ValueType::Quantity(dimension)
        }
        (ExprKind::Conditional(_), &[_, then, otherwise]) if then == otherwise => then,
        (ExprKind::Binary(operator, _, right), &[left, right_type]) => of_operation(*operator, left, right_type, right),
        _ => ValueType::Unknown,
    }
}

fn of_operation(operator: BinaryOperator, left: ValueType, right: ValueType, right_expr: &Expr) -> ValueType {
    use BinaryOperator::*;
    use ValueType::{Integer, Quantity, Real, Unit, Unknown};
    // In a product, a number may be a quantity whose type was given as a number, so only a literal is surely pure.
    let combined = |power| left.dimension()?.times(right.dimension()?, power);
    let is_literal = matches!(right_expr.kind, ExprKind::Integer(_) | ExprKind::Real(_));
    match (operator, left, right) {
        (
            Implies | Or | And | Equal | NotEqual | Same | NotSame | Less | Greater | LessOrEqual | GreaterOrEqual,
            ..,
        ) => ValueType::Boolean,
        (EagerOr | EagerAnd | Xor, ValueType::Boolean, ValueType::Boolean) => ValueType::Boolean,
        (Add, ValueType::String, ValueType::String) => ValueType::String,
        (Add | Subtract | Multiply | Remainder, Integer, Integer) => Integer,
        (Add | Subtract | Multiply | Remainder | Divide, Integer | Real, Integer | Real)
            if (left, right) != (Integer, Integer) =>
        {
            Real
        }
        (Add | Subtract, Quantity(_), Quantity(_)) => Quantity(left.dimension().filter(|_| left == right)),
        (Multiply | Divide, Unit(_), Unit(_)) => Unit(combined(if operator == Multiply { 1 } else { -1 })),
        (Multiply | Divide, Quantity(_), Quantity(_)) => Quantity(combined(if operator == Multiply { 1 } else { -1 })),
        (Multiply | Divide, Quantity(_), Integer | Real) => Quantity(left.dimension().filter(|_| is_literal)),
        (Power, Unit(base), _) => Unit(raised(base, right_expr)),
        (Power, Quantity(base), _) => Quantity(raised(base, right_expr)),
        _ => Unknown,
    }
}

fn raised(base: Option<Dimension>, exponent: &Expr) -> Option<Dimension> {
    Dimension::default().times(base?, small_integer(exponent)?)
}
