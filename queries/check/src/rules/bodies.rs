//! The members of which a body may have only one, and those that only some bodies may have.

use pipeline_diagnostics::codes;
use pipeline_model::{ElementId, Way};
use pipeline_syntax::{Element, Flags, Kind, Role, Slot};

use super::Context;

const SINGLE: &[(Role, &str)] = &[
    (Role::Entry, "entry action"),
    (Role::Do, "do action"),
    (Role::Exit, "exit action"),
    (Role::Return, "result"),
    (Role::Subject, "subject"),
    (Role::Render, "rendering"),
];

pub(super) fn check(ctx: &Context<'_>, id: ElementId, element: &Element) {
    let mut first = [None; SINGLE.len()];
    let mut has_multiplicity = element.operand(Slot::Upper).is_some();
    for member in ctx.members(id) {
        let syntax = ctx.syntax(member);
        if let Some(row) = SINGLE.iter().position(|&(role, _)| role == syntax.role)
            && let Some(earlier) = first[row].replace(first[row].unwrap_or(member))
        {
            repeated(ctx, id, member, SINGLE[row].1, earlier);
        }
        if syntax.kind == Kind::Multiplicity && std::mem::replace(&mut has_multiplicity, true) {
            repeated(ctx, id, member, "multiplicity", id);
        }
        if let Some((message, help)) = misplacement(ctx, id, member, syntax) {
            ctx.report(ctx.at(codes::MISPLACED_MEMBER, syntax.head(), message).with_help(help));
        }
    }
    if element.kind.is_any(&[Kind::CaseDefinition, Kind::CaseUsage]) {
        check_objectives(ctx, id);
    }
    if element.kind.is_any(&[
        Kind::CaseDefinition,
        Kind::CaseUsage,
        Kind::RequirementDefinition,
        Kind::RequirementUsage,
    ]) {
        check_subject(ctx, id);
    }
    if element.kind.is_any(&[Kind::Function, Kind::Expression]) {
        check_result_expression(ctx, id, element);
    }
}

fn repeated(ctx: &Context<'_>, owner: ElementId, member: ElementId, what: &str, first: ElementId) {
    let message = format!("{} can have only one {what}", ctx.kind(owner).indefinite());
    ctx.report_with(
        ctx.at(codes::REPEATED_MEMBER, ctx.syntax(member).head(), message),
        first,
        format!("its other {what}"),
    );
}

fn misplacement(
    ctx: &Context<'_>,
    owner: ElementId,
    member: ElementId,
    syntax: &Element,
) -> Option<(&'static str, &'static str)> {
    let holder = ctx.declaration(owner);
    let is_verification_objective = || {
        let case = ctx.kind(owner.at(holder.owner));
        holder.role == Role::Objective && case.is_any(&[Kind::VerificationCaseDefinition, Kind::VerificationCaseUsage])
    };
    let is_parameter =
        syntax.flags.intersects(Flags::INOUT) && syntax.role != Role::Member || syntax.role == Role::Objective;
    Some(match syntax.role {
        _ if syntax.flags.contains(Flags::BROKEN) => return None,
        Role::Variant if !ctx.is_variation(owner) => {
            ("only a variation has variants", "declare its owner with `variation`")
        }
        Role::Verify
            if holder.kind.is_any(&[Kind::RequirementDefinition, Kind::RequirementUsage])
                && !is_verification_objective() =>
        {
            ("`verify` cannot stand here", "it belongs in the objective of a verification case")
        }
        _ if holder.flags.contains(Flags::VARIATION) && ctx.owning_type(member).is_some() && !is_parameter => {
            ("each usage in a variation must be a variant", "write `variant` before it, or move it to a general type")
        }
        _ if holder.flags.contains(Flags::PARALLEL)
            && syntax.kind.is_any(&[Kind::TransitionUsage, Kind::SuccessionAsUsage]) =>
        {
            (
                "a parallel state cannot own a transition: its substates are all active",
                "move it into one of the substates",
            )
        }
        _ => return None,
    })
}

fn check_objectives(ctx: &Context<'_>, case: ElementId) {
    let objectives: Vec<_> =
        ctx.features(case).into_iter().filter(|&feature| ctx.declaration(feature).role == Role::Objective).collect();
    let [first, others @ ..] = &objectives[..] else { return };
    let mut own: Vec<_> = others.iter().copied().filter(|&objective| ctx.owner(objective) == Some(case)).collect();
    if own.is_empty() && !others.is_empty() {
        own.push(case);
    }
    for objective in own {
        repeated(ctx, case, objective, "objective", *first);
    }
}

/// Parameters are matched by position, and the library's first is the subject.
fn check_subject(ctx: &Context<'_>, id: ElementId) {
    let mut inputs =
        ctx.members(id).filter(|&member| ctx.declaration(member).is_parameter() && ctx.has(member, Flags::IN));
    let Some(first) = inputs.next().filter(|&first| ctx.declaration(first).role != Role::Subject) else { return };
    let message = format!("the subject must be the first parameter of {}", ctx.kind(id).indefinite());
    let (place, help) = match inputs.find(|&input| ctx.declaration(input).role == Role::Subject) {
        Some(subject) => (subject, "move it before the other parameters, actors and stakeholders"),
        None => (id, "declare `subject;` before the other parameters, actors and stakeholders"),
    };
    ctx.report_with(
        ctx.at(codes::MISPLACED_MEMBER, ctx.syntax(place).focus(), message).with_help(help),
        first,
        "this comes first",
    );
}

fn check_result_expression(ctx: &Context<'_>, id: ElementId, element: &Element) {
    let mut holders =
        ctx.unlike_generals(id, Way::OwnGenerals).filter(|&general| ctx.declaration(general).has_result_expression);
    if let (Some(_), Some(inherited)) = (holders.next(), holders.next()) {
        let range = element.operand(Slot::Result).map_or(element.focus(), |result| result.range);
        let message =
            format!("{} already has a result expression, from `{}`", ctx.described(id), ctx.qualified_name(inherited));
        ctx.report_with(ctx.at(codes::REPEATED_MEMBER, range, message), inherited, "this has one");
    }
}
