//! The few literals that a summary keeps, because the rules for other files need them.

use pipeline_syntax::{Element, Expr, ExprKind, Name, RelationKind, Slot, Tree, UnaryOperator};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bounds {
    pub lower: u64,
    /// [`Self::MANY`] for `*`.
    pub upper: u64,
}

impl Bounds {
    pub const MANY: u64 = u64::MAX;

    pub(crate) fn of(element: &Element) -> Option<Self> {
        let bound = |expr: &Expr| match &expr.kind {
            ExprKind::Infinity => Some(Self::MANY),
            ExprKind::Integer(digits) => digits.parse().ok(),
            _ => None,
        };
        let upper = bound(element.operand(Slot::Upper)?)?;
        let lower = element.operand(Slot::Lower).map_or(Some(if upper == Self::MANY { 0 } else { upper }), bound)?;
        Some(Self { lower, upper })
    }
}

impl std::fmt::Display for Bounds {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self { lower, upper: Self::MANY } => write!(formatter, "[{lower}..*]"),
            Self { lower, upper } if lower == upper => write!(formatter, "[{upper}]"),
            Self { lower, upper } => write!(formatter, "[{lower}..{upper}]"),
        }
    }
}

/// `: QuantityPowerFactor { :>> quantity = isq.L; :>> exponent = 2; }`
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PowerFactor {
    pub base: Name,
    /// None unless it is an integer literal.
    pub exponent: Option<i32>,
}

impl PowerFactor {
    pub(crate) fn of(tree: &Tree, element: &Element) -> Option<Self> {
        let is_named =
            |element: &Element, relation, name| element.related(relation).any(|path| path.last().name.as_str() == name);
        if element.members.len() < 2 || !is_named(element, RelationKind::TypedBy, "QuantityPowerFactor") {
            return None;
        }
        let value = |name| {
            let mut members = element.members.iter().map(|&member| &tree[member]);
            members.find(|member| is_named(member, RelationKind::Redefines, name))?.operand(Slot::Value)
        };
        let ExprKind::Reference(base) = &value("quantity")?.kind else { return None };
        Some(Self { base: base.last().name, exponent: small_integer(value("exponent")?) })
    }
}

/// The value of an integer literal, which may be negated.
pub fn small_integer(expr: &Expr) -> Option<i32> {
    match &expr.kind {
        ExprKind::Integer(digits) => digits.parse().ok(),
        ExprKind::Unary(UnaryOperator::Minus, operand) => small_integer(operand)?.checked_neg(),
        _ => None,
    }
}
