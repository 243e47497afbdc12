//! A feature has values only in an instance of its type, so it can be used only where there is one
//! (`validateSubsettingFeaturingTypes`, `checkConnectorTypeFeaturing`, `validateFeatureChainingFeatureConformance`).

use pipeline_diagnostics::{Diagnostic, TextRange, codes};
use pipeline_model::ElementId;
use pipeline_syntax::{Element, Expr, ExprKind, Flags, Joint, Kind, Path, RelationKind, Role, Segment, Slot};

use super::Context;

pub(super) fn check(ctx: &Context<'_>, id: ElementId, element: &Element) {
    for relation in &element.relations {
        let is_vertex = element.kind == Kind::TransitionUsage && relation.kind == RelationKind::Target;
        match relation.kind {
            _ if is_vertex => check_vertex(ctx, id, &relation.path),
            RelationKind::References if element.role == Role::End && is_in_state_succession(ctx, id) => {
                check_vertex(ctx, id.at(element.owner), &relation.path);
            }
            RelationKind::Subsets | RelationKind::References => check_path(ctx, id, &relation.path),
            RelationKind::Redefines if element.role != Role::MetadataValue => check_path(ctx, id, &relation.path),
            _ => check_chain(ctx, &relation.path),
        }
    }
    let is_evaluated_in_place = |slot| !matches!(slot, Slot::Filter | Slot::Lower | Slot::Upper | Slot::Target);
    for operand in element.operands.iter().filter(|operand| is_evaluated_in_place(operand.slot)) {
        check_expression(ctx, id, &operand.expr);
    }
}

fn is_in_state_succession(ctx: &Context<'_>, end: ElementId) -> bool {
    let mut owners = ctx.scopes(end).skip(1).map(|owner| ctx.kind(owner));
    owners.next() == Some(Kind::SuccessionAsUsage)
        && owners.next().is_some_and(|owner| owner.is_any(&[Kind::StateDefinition, Kind::StateUsage]))
}

fn check_expression(ctx: &Context<'_>, holder: ElementId, expr: &Expr) {
    expr.for_each_operand(|operand| check_expression(ctx, holder, operand));
    if let ExprKind::Reference(path) = &expr.kind {
        check_path(ctx, holder, path);
    }
}

/// The type in whose instances the feature has values. None if that is any type, or is too intricate to judge.
fn featuring_type(ctx: &Context<'_>, feature: ElementId) -> Option<ElementId> {
    let owner = ctx
        .owning_type(feature)
        .filter(|_| !ctx.edges(feature).iter().any(|edge| edge.is(RelationKind::FeaturedBy)))?;
    // A trigger's payload is a parameter of the transition too.
    if ctx.declaration(owner).role == Role::Trigger { ctx.owner(owner) } else { Some(owner) }
}

fn has_features_of(ctx: &Context<'_>, context: ElementId, owner: ElementId) -> bool {
    context == owner || ctx.specializes(context, owner) || ctx.is_incomplete(context) || {
        let redefined = ctx.all_redefinitions(owner);
        ctx.all_redefinitions(context).iter().any(|each| redefined.contains(each))
    }
}

/// Whether `user` lies in a type that has the features of `owner`. A nested definition lies in none around it.
fn is_within(ctx: &Context<'_>, user: ElementId, owner: ElementId) -> bool {
    let is_unjudged = |scope| {
        let declaration = ctx.declaration(scope);
        declaration.kind.is_any(&[Kind::MetadataFeature, Kind::ElementFilterMembership, Kind::Import])
            || matches!(declaration.role, Role::Unfeatured | Role::Cross)
            // A connector in a package is featured by whatever features its ends.
            || declaration.kind.is(Kind::Connector) && ctx.owning_type(scope).is_none()
            || ctx.edges(scope).iter().any(|edge| edge.is(RelationKind::FeaturedBy))
    };
    let mut is_in_feature = true;
    let contexts: Vec<_> = ctx
        .scopes(user)
        .take_while(|&scope| std::mem::replace(&mut is_in_feature, ctx.kind(scope).is(Kind::Feature)))
        .collect();
    contexts.contains(&owner)
        || contexts.iter().rev().any(|&scope| is_unjudged(scope) || has_features_of(ctx, scope, owner))
}

/// The first step of the path and its feature, with the type that features it.
fn first_step<'p>(ctx: &Context<'_>, path: &'p Path) -> Option<(&'p [Segment], ElementId, ElementId)> {
    let step = path.steps().next()?;
    let feature = ctx.segment_target(ctx.file, step.last()?)?;
    Some((step, feature, featuring_type(ctx, feature)?))
}

fn check_path(ctx: &Context<'_>, user: ElementId, path: &Path) {
    check_chain(ctx, path);
    let Some((step, feature, owner)) = first_step(ctx, path) else { return };
    // The library's types and features are often specialized only by implication, which the links leave out.
    let is_implied = ctx.is_library(owner);
    let connector = ctx.owner(user).filter(|&owner| ctx.has(user, Flags::END) && ctx.kind(owner).is(Kind::Connector));
    let loose_connector = connector.filter(|&connector| is_in_package(ctx, connector));
    // What a connector connects belongs to the type that has the connector, not to one further out.
    let is_accessible = match connector.and_then(|connector| featuring_type(ctx, connector)) {
        Some(context) if ctx.declaration(user).role == Role::End => has_features_of(ctx, context, owner),
        _ => loose_connector.map_or_else(
            || is_within(ctx, user, owner),
            |connector| has_features_of(ctx, connector, owner) || ends_share_a_type(ctx, connector),
        ),
    };
    if !is_implied && !is_accessible {
        let message = format!(
            "`{}` is a feature of {}, and there is no instance of that here",
            path_of(step),
            ctx.described(owner)
        );
        let mut diagnostic =
            with_dots(ctx, ctx.at(codes::INACCESSIBLE_FEATURE, path_of(step).range(), message), step, owner);
        if loose_connector.is_none() && is_within(ctx, user, owner) {
            diagnostic.message = format!("`{}` lies outside the owner of this connector", path_of(step));
            diagnostic.help =
                Some(format!("move the connector to {}, and reach the inner end with dots", ctx.described(owner)));
        }
        ctx.report_with(diagnostic, feature, "declared here");
    }
}

fn is_in_package(ctx: &Context<'_>, connector: ElementId) -> bool {
    ctx.kind(connector).is(Kind::Usage)
        && !ctx.has(connector, Flags::MESSAGE)
        && ctx.owner(connector).is_some_and(|owner| !ctx.kind(owner).is(Kind::Type))
}

/// Whether one type has all the features that the connector connects, and so can feature it.
fn ends_share_a_type(ctx: &Context<'_>, connector: ElementId) -> bool {
    let paths = ctx
        .members(connector)
        .filter(|&end| ctx.has(end, Flags::END))
        .flat_map(|end| ctx.resolved(ctx.syntax(end), RelationKind::References));
    let owners: Option<Vec<_>> = paths.map(|(path, _)| Some(first_step(ctx, path)?.2)).collect();
    owners.is_some_and(|owners| {
        owners.is_empty()
            || owners.iter().any(|&context| owners.iter().all(|&owner| has_features_of(ctx, context, owner)))
    })
}

fn path_of(step: &[Segment]) -> Path {
    let first = Segment { joint: if step[0].joint == Joint::Dot { Joint::Start } else { step[0].joint }, ..step[0] };
    Path { segments: [first].into_iter().chain(step[1..].iter().copied()).collect() }
}

/// Offers a dot in place of the last `::`, if a feature stands before it.
fn with_dots(ctx: &Context<'_>, diagnostic: Diagnostic, step: &[Segment], owner: ElementId) -> Diagnostic {
    match step {
        [.., before, last]
            if ctx.segment_target(ctx.file, before).is_some_and(|qualifier| ctx.kind(qualifier).is(Kind::Feature)) =>
        {
            diagnostic.with_fix(
                "reach a nested feature with a dot",
                TextRange::new(before.range.end, last.range.start).in_file(ctx.file),
                ".",
            )
        }
        [.., last] if !ctx.kind(owner).is(Kind::Feature) => {
            diagnostic.with_help(format!("reach it through a usage of that type, as in `usage.{}`", last.name))
        }
        _ => diagnostic,
    }
}

/// In `a.T::b`, `b` must still be a feature of `a`.
fn check_chain(ctx: &Context<'_>, path: &Path) {
    for (before, step) in path.steps().zip(path.steps().skip(1)).filter(|(_, step)| step.len() > 1) {
        let target = |step: &[Segment]| ctx.segment_target(ctx.file, step.last()?);
        if let (Some(before), Some(feature)) = (target(before), target(step))
            && let Some(owner) = featuring_type(ctx, feature).filter(|&owner| !has_features_of(ctx, before, owner))
        {
            let message = format!("`{}` is not a feature of {}", path_of(step), ctx.described(before));
            let diagnostic = ctx.at(codes::INACCESSIBLE_FEATURE, path_of(step).range(), message);
            ctx.report_with(with_dots(ctx, diagnostic, step, owner), feature, "declared here");
        }
    }
}

/// A transition to a state outside its own has one meaning, and real models rely on it.
fn check_vertex(ctx: &Context<'_>, transition: ElementId, path: &Path) {
    let Some((step, vertex, owner)) = first_step(ctx, path) else { return };
    let Some(state) = ctx.owner(transition).filter(|&state| !has_features_of(ctx, state, owner)) else { return };
    let message = format!(
        "`{}` is not a member of {}, so this transition is not standard SysML",
        path_of(step),
        ctx.described(state)
    );
    let diagnostic = ctx
        .at(codes::NONSTANDARD_NOTATION, path_of(step).range(), message)
        .with_help("write the transition in the state that holds both its ends, and reach nested ones with dots");
    ctx.report_with(diagnostic, vertex, "declared here");
}
