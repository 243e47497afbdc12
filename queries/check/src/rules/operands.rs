//! The types of operands: of operators, and of the places that hold an expression, such as guards and triggers.

use pipeline_diagnostics::{Code, TextRange, codes};
use pipeline_model::ElementId;
use pipeline_syntax::{
    BinaryOperator, Element, Expr, ExprKind, Flags, Kind, Operand, RelationKind, Role, Slot, UnaryOperator,
};
use smallvec::SmallVec;

use super::dimensions::Dimension;
use super::value_types::{self, ValueType};
use super::{Context, calls, parentheses};

pub(super) fn check(ctx: &Context<'_>, id: ElementId, element: &Element) {
    let mut assigned = None;
    for Operand { slot, expr } in &element.operands {
        let found = walk(ctx, expr);
        let demand = |code: Code, is_met: bool, what: &str, wanted: &str| {
            if !is_met && found != ValueType::Unknown {
                ctx.report(ctx.at(
                    code,
                    expr.range,
                    format!("{what} must be {wanted}, but this is {}", found.words(ctx)),
                ));
            }
        };
        let is_boolean = found == ValueType::Boolean;
        let is_time = matches!(found, ValueType::Quantity(None | Some(Dimension::TIME)));
        match slot {
            Slot::Guard => demand(codes::OPERAND_TYPE, is_boolean, "a guard", "a Boolean"),
            Slot::Filter => demand(codes::INVALID_OPERAND, is_boolean, "a filter", "a Boolean"),
            Slot::When if !element.flags.contains(Flags::BARE_TRIGGER) => {
                demand(codes::INVALID_OPERAND, is_boolean, "what follows `when`", "a Boolean")
            }
            Slot::After => {
                demand(codes::INVALID_OPERAND, is_time, "what follows `after`", "a duration, such as `5 [s]`")
            }
            Slot::At => demand(codes::INVALID_OPERAND, is_time, "what follows `at`", "an instant of time"),
            Slot::Lower | Slot::Upper => {
                demand(codes::INVALID_OPERAND, found == ValueType::Integer, "a bound", "a whole number")
            }
            Slot::Condition | Slot::Until => demand(codes::OPERAND_TYPE, is_boolean, "a condition", "a Boolean"),
            Slot::Result if element.kind.is_any(&[Kind::Predicate, Kind::BooleanExpression]) => {
                demand(codes::OPERAND_TYPE, is_boolean, "the result of a constraint", "a Boolean");
            }
            Slot::Result if element.role != Role::ExpressionBody => {
                let result =
                    ctx.result_parameter(id).map_or(ValueType::Unknown, |result| value_types::of_element(ctx, result));
                check_given(ctx, result, found, expr);
            }
            Slot::Value => check_given(ctx, value_types::of_element(ctx, id), found, expr),
            Slot::By if !matches!(expr.kind, ExprKind::Reference(_)) => {
                ctx.report(ctx.at(codes::INVALID_OPERAND, expr.range, "only a feature can satisfy a requirement"))
            }
            Slot::Target => assigned = Some(found),
            Slot::Assigned => check_given(ctx, assigned.unwrap_or(ValueType::Unknown), found, expr),
            _ => {}
        }
    }
    if element.kind.is(Kind::BindingConnector) {
        let bound = ctx.members_in_role(id, Role::End).filter_map(|end| ctx.related(end, RelationKind::References));
        if let [left, right] =
            bound.map(|feature| value_types::of_element(ctx, feature)).collect::<SmallVec<[_; 2]>>()[..]
        {
            check_alike(ctx, left, right, element.head(), "bound to");
        }
    }
}

fn walk(ctx: &Context<'_>, expr: &Expr) -> ValueType {
    parentheses::check(ctx, expr);
    let mut operands = SmallVec::<[ValueType; 3]>::new();
    expr.for_each_operand(|operand| operands.push(walk(ctx, operand)));
    let demand = |operand: &Expr, found: ValueType, is_met: bool, wanted: &str| {
        if !is_met && found != ValueType::Unknown {
            ctx.report(ctx.at(
                codes::OPERAND_TYPE,
                operand.range,
                format!("this operand must be {wanted}, but is {}", found.words(ctx)),
            ));
        }
    };
    let boolean = |operand: &Expr, found| demand(operand, found, found == ValueType::Boolean, "a Boolean");
    let numeric = |operand: &Expr, found: ValueType| demand(operand, found, found.is_numeric(), "a number");
    match (&expr.kind, &operands[..]) {
        (ExprKind::Unary(UnaryOperator::Not, operand), &[found]) => boolean(operand, found),
        (ExprKind::Unary(UnaryOperator::Minus | UnaryOperator::Plus, operand), &[found]) => numeric(operand, found),
        (ExprKind::Conditional(parts), &[found, ..]) => boolean(&parts[0], found),
        (
            ExprKind::Quantity(_, unit),
            &[_, found @ (ValueType::Integer | ValueType::Real | ValueType::Boolean | ValueType::String)],
        ) => {
            let message = format!("what stands in square brackets must be a unit, but this is {}", found.words(ctx));
            ctx.report(ctx.at(codes::OPERAND_TYPE, unit.range, message).with_help("to index a sequence, write `#(…)`"));
        }
        (ExprKind::Binary(operator, left, right), &[first, second]) => {
            use BinaryOperator::*;
            let both = |check: &dyn Fn(&Expr, ValueType)| {
                [(left, first), (right, second)].into_iter().for_each(|(operand, found)| check(operand, found))
            };
            let is_text = [first, second].iter().all(|found| matches!(found, ValueType::String | ValueType::Unknown));
            match operator {
                And | Or | Implies | Xor | EagerAnd | EagerOr => both(&boolean),
                Multiply | Divide | Remainder | Power | Range => both(&numeric),
                Add | Subtract if first.is_numeric() && second.is_numeric() => {
                    check_alike(ctx, first, second, expr.range, "summed with")
                }
                Add if is_text => {}
                Add | Subtract => both(&numeric),
                Equal | NotEqual | Less | Greater | LessOrEqual | GreaterOrEqual => {
                    check_alike(ctx, first, second, expr.range, "compared with")
                }
                Coalesce | Same | NotSame => {}
            }
        }
        (ExprKind::Call(..) | ExprKind::New(..), _) => calls::check(ctx, expr, &operands),
        _ => {}
    }
    value_types::of_expression(ctx, expr, &operands)
}

/// A value that is given to a feature or a parameter.
pub(super) fn check_given(ctx: &Context<'_>, wanted: ValueType, found: ValueType, value: &Expr) {
    if (wanted, found) == (ValueType::Integer, ValueType::Real) && matches!(value.kind, ExprKind::Real(_)) {
        ctx.report(ctx.at(codes::OPERAND_TYPE, value.range, "a real number is given for an integer"));
    } else {
        check_alike(ctx, found, wanted, value.range, "given for");
    }
}

fn check_alike(ctx: &Context<'_>, left: ValueType, right: ValueType, range: TextRange, verb: &str) {
    let is_enumeration = |definition| ctx.kind(definition) == Kind::EnumerationDefinition;
    let code = match (left, right) {
        (ValueType::Unknown, _) | (_, ValueType::Unknown) => return,
        _ if left.dimension().zip(right.dimension()).is_some_and(|(left, right)| left != right) => {
            codes::DIMENSION_MISMATCH
        }
        _ if left == right || left.is_numeric() && right.is_numeric() => return,
        // One object may be of two unrelated definitions.
        (ValueType::Instance(left), ValueType::Instance(right)) if !is_enumeration(left) && !is_enumeration(right) => {
            return;
        }
        _ => codes::OPERAND_TYPE,
    };
    ctx.report(ctx.at(code, range, format!("{} is {verb} {}", left.words(ctx), right.words(ctx))));
}
