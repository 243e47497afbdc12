//! Operands that the specification's grammar allows bare, and the OMG's implementation reads only in parentheses.

use pipeline_diagnostics::codes;
use pipeline_syntax::{BinaryOperator, Expr, ExprKind};

use super::Context;

pub(super) fn check(ctx: &Context<'_>, expr: &Expr) {
    expr.for_each_operand(|operand| {
        if needs_parentheses(&expr.kind, &operand.kind) && !has_parentheses(operand) {
            let written = &ctx.db().file(ctx.file).text(ctx.db())[operand.range.bytes()];
            let message = "other tools read this operand only in parentheses";
            let diagnostic = ctx.at(codes::NONSTANDARD_NOTATION, operand.range, message);
            ctx.report(diagnostic.with_fix("add them", operand.range.in_file(ctx.file), format!("({written})")));
        }
    });
}

fn needs_parentheses(outer: &ExprKind, operand: &ExprKind) -> bool {
    use BinaryOperator::*;
    match (outer, operand) {
        (ExprKind::Unary(..), ExprKind::Unary(..) | ExprKind::Classify(..))
        | (ExprKind::Classify(..), ExprKind::Classify(..))
        | (ExprKind::Binary(Range, ..), ExprKind::Binary(Range, ..)) => true,
        (ExprKind::Binary(operator, ..), ExprKind::Classify(..)) => {
            matches!(operator, Less | Greater | LessOrEqual | GreaterOrEqual | Range)
                || matches!(operator, Add | Subtract | Multiply | Divide | Remainder | Power)
        }
        _ => false,
    }
}

/// The range of an expression takes in the parentheses around it.
fn has_parentheses(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Unary(_, last) | ExprKind::Binary(_, _, last) => last.range.end < expr.range.end,
        ExprKind::Classify(.., last) => last.range().end < expr.range.end,
        _ => false,
    }
}
