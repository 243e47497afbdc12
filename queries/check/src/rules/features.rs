//! Which features may be variable, constant, portions, ends or composite, and which may be assigned.

use pipeline_diagnostics::codes;
use pipeline_model::ElementId;
use pipeline_syntax::{Element, ExprKind, Flags, Kind, Role, Slot};

use super::Context;

pub(super) fn check(ctx: &Context<'_>, feature: ElementId, element: &Element) {
    if let Some((message, help)) = fault(ctx, feature, element) {
        ctx.report(ctx.at(codes::INVALID_MODIFIER, element.focus(), message).with_help(help));
    }
    if element.kind == Kind::AssignmentActionUsage {
        check_assigned(ctx, element);
    }
}

fn fault(ctx: &Context<'_>, feature: ElementId, element: &Element) -> Option<(&'static str, &'static str)> {
    const WHAT_VARIES: &str = "only the features of an occurrence, such as a part or an action, can change";
    let (flags, owner) = (element.flags, feature.at(element.owner));
    let is_in_occurrence = || ctx.owning_type(feature).is_some_and(|owner| ctx.is_occurrence(owner));
    let is_in_port = ctx.kind(owner).is_any(&[Kind::PortDefinition, Kind::PortUsage]);
    let is_featured = !matches!(element.role, Role::Variant | Role::Cross);
    Some(match () {
        () if flags.contains(Flags::PORTION | Flags::VARIABLE) => {
            ("a portion cannot be variable", "remove `var` or `const`")
        }
        () if flags.contains(Flags::VARIABLE) && is_featured && !is_in_occurrence() => {
            ("this feature cannot be variable", WHAT_VARIES)
        }
        () if flags.contains(Flags::CONSTANT) && is_featured && !ctx.is_variable(feature) => {
            ("only a feature that could change can be `constant`", WHAT_VARIES)
        }
        () if flags.contains(Flags::INITIAL) && !ctx.is_variable(feature) => {
            ("only a feature that can change has an initial value", "give it its value with `=`")
        }
        () if flags.contains(Flags::END) && flags.intersects(Flags::INOUT) => {
            ("an end cannot have a direction", "remove the direction")
        }
        () if flags.contains(Flags::END)
            && flags.intersects(
                Flags::DERIVED
                    | Flags::ABSTRACT
                    | Flags::VARIATION
                    | Flags::COMPOSITE
                    | Flags::PORTION
                    | Flags::SNAPSHOT
                    | Flags::TIMESLICE,
            ) =>
        {
            ("an end cannot be derived, abstract, composite or a portion", "remove that keyword")
        }
        () if flags.intersects(Flags::SNAPSHOT | Flags::TIMESLICE)
            && !(ctx.kind(owner).is(Kind::Type) && ctx.is_occurrence(owner)) =>
        {
            (
                "a snapshot or a time slice must be part of an occurrence",
                "declare it in the occurrence that it is a portion of",
            )
        }
        () if is_in_port && element.kind != Kind::PortUsage && ctx.is_composite(feature) => (
            "a port cannot own a composite usage, other than a port",
            "give it a direction (`in`, `out`, `inout`), or declare it with `ref`",
        ),
        () => return None,
    })
}

fn check_assigned(ctx: &Context<'_>, assignment: &Element) {
    let Some(target) = assignment.operand(Slot::Target) else { return };
    let (ExprKind::Reference(path) | ExprKind::Member(_, path)) = &target.kind else {
        return ctx.report(ctx.at(codes::INVALID_OPERAND, target.range, "only a feature can be assigned"));
    };
    if let Some(feature) =
        ctx.named(path).filter(|&feature| ctx.owning_type(feature).is_some() && !ctx.is_variable(feature))
    {
        let message = format!("{} cannot change, so it cannot be assigned", ctx.described(feature));
        let diagnostic = ctx
            .at(codes::INVALID_OPERAND, path.last().range, message)
            .with_note("only the features of an occurrence, such as a part or an action, can change")
            .with_help("assign the whole value, with `new`, or declare its type with `item def`");
        ctx.report_with(diagnostic, feature, "declared here");
    }
}
