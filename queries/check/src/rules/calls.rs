//! What may be called, and how arguments meet parameters.

use foldhash::HashSet;
use pipeline_diagnostics::{TextRange, codes};
use pipeline_model::{ElementId, Way};
use pipeline_syntax::{Expr, ExprKind, Flags, Kind};

use super::Context;
use super::operands::check_given;
use super::value_types::{self, ValueType};

/// `types` are those of the arguments.
pub(super) fn check(ctx: &Context<'_>, expr: &Expr, types: &[ValueType]) {
    let (ExprKind::Call(path, arguments) | ExprKind::New(path, arguments)) = &expr.kind else { return };
    let Some(callee) = ctx.named(path).filter(|&callee| !ctx.is_incomplete(callee)) else { return };
    let is_new = matches!(expr.kind, ExprKind::New(..));
    let report = |diagnostic| ctx.report_with(diagnostic, callee, "declared here");
    if !is_new && !is_callable(ctx, callee) {
        let diagnostic =
            ctx.at(codes::INVALID_CALL, path.range(), format!("{} cannot be called", ctx.described(callee)));
        let before = TextRange::empty(path.range().start).in_file(ctx.file);
        let can_make = ctx.kind(callee).is(Kind::Classifier) && expr.range.start == path.range().start;
        return report(if can_make {
            diagnostic.with_fix(format!("to make an instance, write `new {path}(…)`"), before, "new ")
        } else {
            diagnostic
        });
    }
    let has_positions = arguments.iter().any(|argument| argument.parameter.is_none());
    let is_input = |&parameter: &ElementId| {
        ctx.unlike_generals(parameter, Way::Redefinitions).any(|general| ctx.has(general, Flags::IN))
    };
    let inputs: Vec<_> = if has_positions && !is_new {
        ctx.parameters(callee).into_iter().filter(is_input).collect()
    } else {
        Vec::new()
    };
    let mut given = HashSet::default();
    for (index, (argument, &found)) in arguments.iter().zip(types).enumerate() {
        let range = argument.parameter.as_ref().map_or(argument.value.range, |parameter| parameter.range());
        let fault = |message: String| report(ctx.at(codes::INVALID_CALL, range, message));
        let parameter = match &argument.parameter {
            Some(parameter) => ctx.named(parameter),
            // The order of an instance's features, own and inherited, is not one that tools agree on.
            None if is_new => None,
            None if index >= inputs.len() => {
                return fault(format!(
                    "`{path}` takes {} argument{}, but has {}",
                    inputs.len(),
                    if inputs.len() == 1 { "" } else { "s" },
                    arguments.len()
                ));
            }
            None => Some(inputs[index]),
        };
        match parameter {
            Some(parameter) if !given.insert(parameter) => {
                fault(format!("{} is given twice", ctx.described(parameter)))
            }
            Some(parameter) if !is_new && !is_input(&parameter) => {
                fault(format!("{} is not an input of `{path}`", ctx.described(parameter)))
            }
            Some(parameter) if !ctx.is_library(parameter) => {
                check_given(ctx, value_types::of_element(ctx, parameter), found, &argument.value)
            }
            _ => {}
        }
    }
}

fn is_callable(ctx: &Context<'_>, callee: ElementId) -> bool {
    let kind = ctx.kind(callee);
    kind.is_any(&[Kind::Behavior, Kind::Step])
        || kind.is(Kind::Feature) && ctx.types(callee).iter().any(|&its| ctx.kind(its).is(Kind::Behavior))
}
