//! What metadata may annotate, and the expressions that must be evaluated on the model itself.

use pipeline_diagnostics::codes;
use pipeline_model::ElementId;
use pipeline_syntax::{
    Element, Expr, ExprKind, Flags, Kind, Language, RelationKind, Role, Slot, UnaryOperator, quoted,
};

use super::Context;

pub(super) fn check(ctx: &Context<'_>, id: ElementId, element: &Element) {
    if element.kind.is(Kind::MetadataFeature) {
        check_annotation(ctx, id, element);
    }
    let is_model_level = |slot| slot == Slot::Filter || slot == Slot::Value && element.role == Role::MetadataValue;
    for operand in element.operands.iter().filter(|operand| is_model_level(operand.slot)) {
        if let Some(part) = needs_instances(ctx, &operand.expr) {
            let what = if operand.slot == Slot::Filter { "a filter" } else { "the value of metadata" };
            let diagnostic = ctx.at(
                codes::INVALID_METADATA,
                part.range,
                format!("{what} is evaluated on the model, and this cannot be"),
            );
            ctx.report(diagnostic.with_help("use literals, operators, and the names of features that no type owns"));
        }
    }
}

/// A part of the expression that is not model-level evaluable (KerML 7.4.9).
fn needs_instances<'e>(ctx: &Context<'_>, expr: &'e Expr) -> Option<&'e Expr> {
    match &expr.kind {
        ExprKind::Unary(UnaryOperator::Complement, _) | ExprKind::Extent(_) | ExprKind::Quantity(..) => {
            return Some(expr);
        }
        ExprKind::Reference(path) => {
            let first = ctx.segment_target(ctx.file, path.steps().next()?.last()?)?;
            let is_of_metadata =
                ctx.scopes(first).any(|scope| ctx.kind(scope).is_any(&[Kind::Metaclass, Kind::MetadataFeature]));
            if ctx.owning_type(first).is_some() && !is_of_metadata && !ctx.is_library(first) {
                return Some(expr);
            }
        }
        ExprKind::Call(function, arguments) => {
            let has_body = arguments.iter().any(|argument| matches!(argument.value.kind, ExprKind::Body(_)));
            if has_body || ctx.named(function).is_some_and(|function| !is_operator(ctx, function)) {
                return Some(expr);
            }
        }
        _ => {}
    }
    let mut found = None;
    expr.for_each_operand(|operand| found = found.or_else(|| needs_instances(ctx, operand)));
    found
}

/// Whether an operator stands for the function. Its name is then a symbol or a keyword, but for two.
fn is_operator(ctx: &Context<'_>, function: ElementId) -> bool {
    let [package, name] = ctx.name_segments(function)[..] else { return false };
    matches!(package.as_str(), "BaseFunctions" | "DataFunctions" | "ControlFunctions")
        && (matches!(name.as_str(), "select" | "collect") || quoted(name.as_str(), Language::KerML) != name.as_str())
}

fn check_annotation(ctx: &Context<'_>, metadata: ElementId, element: &Element) {
    let Some((path, metaclass)) = ctx.resolved(element, RelationKind::TypedBy).next() else { return };
    let report = |message: String| {
        ctx.report_with(ctx.at(codes::INVALID_METADATA, path.range(), message), metaclass, "declared here")
    };
    if ctx.has(metaclass, Flags::ABSTRACT) {
        return report(format!("`{path}` is abstract, so it cannot annotate anything"));
    }
    let Some(standard) = ctx.standard("Metaobjects::Metaobject::annotatedElement") else { return };
    let is_target = |&feature: &ElementId| ctx.specializes(feature, standard) && !ctx.has(feature, Flags::ABSTRACT);
    let targets: Vec<_> =
        ctx.features(metaclass).into_iter().filter(is_target).map(|feature| ctx.types(feature)).collect();
    let about: Vec<_> = ctx.resolved(element, RelationKind::About).map(|(_, annotated)| annotated).collect();
    let owner = ctx.owner(metadata).filter(|_| element.related(RelationKind::About).next().is_none());
    for annotated in about.into_iter().chain(owner).filter(|_| !targets.is_empty()) {
        let Some(its) = ctx.metaclass(annotated) else { continue };
        if !targets.iter().any(|types| types.iter().all(|&wanted| ctx.specializes(its, wanted))) {
            let allowed: Vec<_> =
                targets.iter().flatten().filter_map(|&wanted| Some(format!("`{}`", ctx.name(wanted)?))).collect();
            report(format!(
                "`{path}` cannot annotate {}: it is for {}",
                ctx.kind(annotated).indefinite(),
                allowed.join(", ")
            ));
        }
    }
}
