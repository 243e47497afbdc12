//! What a feature must keep of the features that it subsets or redefines.

use pipeline_diagnostics::{TextRange, codes};
use pipeline_model::{ElementId, Way};
use pipeline_syntax::{Element, Flags, RelationKind, Role, Slot};

use super::Context;
use super::context::direction_word;

pub(super) fn check(ctx: &Context<'_>, feature: ElementId, element: &Element) {
    for relation in &element.relations {
        if matches!(relation.kind, RelationKind::Subsets | RelationKind::Redefines)
            && let Some(general) = ctx.named(&relation.path)
        {
            let (range, is_redefinition) = (relation.path.range(), relation.kind == RelationKind::Redefines);
            check_subsetting(ctx, feature, general, range, is_redefinition);
            if is_redefinition && !relation.path.is_chain() {
                check_redefinition(ctx, feature, general, range);
            }
        }
    }
    // The directions of a subject and an accepted payload are not written.
    if element.role == Role::Member {
        for edge in ctx.edges(feature).iter().filter(|edge| edge.is_implied && edge.is(RelationKind::Redefines)) {
            check_direction(ctx, feature, edge.target, element.focus(), true);
        }
    }
    check_value(ctx, feature, element);
}

fn check_subsetting(
    ctx: &Context<'_>,
    feature: ElementId,
    general: ElementId,
    range: TextRange,
    is_redefinition: bool,
) {
    let report = |code, message: String| ctx.report_with(ctx.at(code, range, message), general, "declared here");
    if ctx.has(feature, Flags::NONUNIQUE) && !ctx.has(general, Flags::NONUNIQUE) {
        report(
            codes::INVALID_REDEFINITION,
            format!("{} has unique values, so this cannot be `nonunique`", ctx.described(general)),
        );
    }
    if ctx.has(general, Flags::CONSTANT) && !ctx.has(feature, Flags::CONSTANT) && ctx.has(feature, Flags::VARIABLE) {
        report(codes::INVALID_REDEFINITION, format!("{} is constant, so this must be too", ctx.described(general)));
    }
    let bounds = |feature: ElementId| ctx.summary(feature).bounds(feature.node);
    let is_end = ctx.has(feature, Flags::END);
    if let (Some(own), Some(its)) = (bounds(feature), bounds(general))
        && is_end == ctx.has(general, Flags::END)
        && (own.upper > its.upper || is_redefinition && !is_end && own.lower < its.lower)
    {
        report(
            codes::MULTIPLICITY_MISMATCH,
            format!("the multiplicity `{own}` does not fit within the `{its}` of {}", ctx.described(general)),
        );
    }
}

fn check_redefinition(ctx: &Context<'_>, feature: ElementId, redefined: ElementId, range: TextRange) {
    let is_plain = |feature| !matches!(ctx.declaration(feature).role, Role::Variant | Role::Unfeatured | Role::Cross);
    let is_featured_by = |feature| ctx.edges(feature).iter().any(|edge| edge.is(RelationKind::FeaturedBy));
    let are_comparable = [feature, redefined].into_iter().all(|each| is_plain(each) && !is_featured_by(each));
    let message = match ctx.owning_type(feature) {
        None if are_comparable && ctx.owning_type(redefined).is_none() => {
            "a feature of a package cannot be redefined in a package"
        }
        Some(owner) if are_comparable && ctx.owning_type(redefined) == Some(owner) => {
            "a feature cannot redefine another of the same type"
        }
        _ if ctx.has(redefined, Flags::END) && !ctx.has(feature, Flags::END) => "only an end can redefine an end",
        _ => return check_direction(ctx, feature, redefined, range, false),
    };
    ctx.report_with(ctx.at(codes::INVALID_REDEFINITION, range, message), redefined, "declared here");
}

fn check_direction(ctx: &Context<'_>, feature: ElementId, redefined: ElementId, range: TextRange, is_implied: bool) {
    let own = ctx.declaration(feature).flags & Flags::INOUT;
    let Some(owner) = ctx.owning_type(feature) else { return };
    let inherited = ctx.direction_in(redefined, owner);
    if inherited == own || inherited.is_empty() || inherited == Flags::INOUT && !own.is_empty() {
        return;
    }
    let inherited = direction_word(inherited);
    let own = if own.is_empty() { "has no direction".into() } else { format!("is `{}`", direction_word(own)) };
    let message =
        format!("this feature {own}, but redefines `{}`, which is `{inherited}`", ctx.qualified_name(redefined));
    let mut diagnostic = ctx.at(codes::INVALID_REDEFINITION, range, message);
    if is_implied {
        diagnostic = diagnostic
            .with_note("parameters redefine those of the general type by position, whatever their names")
            .with_help("declare the parameters in the general type's order, or name the one that is meant with `:>>`");
    } else {
        diagnostic = diagnostic.with_help(format!("declare it with `{inherited}`"));
    }
    ctx.report_with(diagnostic, redefined, "declared here");
}

/// `validateFeatureValueOverriding`: only a default value can be replaced.
fn check_value(ctx: &Context<'_>, feature: ElementId, element: &Element) {
    let Some(value) = element.operand(Slot::Value) else { return };
    let is_bound =
        |&redefined: &ElementId| ctx.declaration(redefined).flags & (Flags::VALUE | Flags::DEFAULT) == Flags::VALUE;
    let Some(bound) = ctx.unlike_generals(feature, Way::Redefinitions).skip(1).find(is_bound) else { return };
    let sign = if ctx.has(bound, Flags::INITIAL) { ":=" } else { "=" };
    let name = ctx.qualified_name(bound);
    let message = format!("the value of `{name}` is given with `{sign}`, so a redefinition cannot replace it");
    let mut diagnostic = ctx.at(codes::OVERRIDDEN_VALUE, value.range, message).with_label("a second value");
    if !ctx.is_library(bound) {
        diagnostic = diagnostic
            .with_help(format!("write `default {sign}` in `{name}` to make its value one that can be replaced"));
    }
    ctx.report_with(diagnostic, bound, "the value is fixed here");
}
