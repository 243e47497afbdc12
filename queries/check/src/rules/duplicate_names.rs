//! `validateNamespaceDistinguishibility`. The OMG's implementation only warns.

use pipeline_diagnostics::{TextRange, codes};
use pipeline_model::ElementId;
use pipeline_syntax::{Element, Flags, Identifier, Kind, RelationKind, Role};

use super::Context;

pub(super) fn check(ctx: &Context<'_>, namespace: ElementId, element: &Element) {
    for member in ctx.members(namespace).filter(|&member| !ctx.has(member, Flags::BROKEN)) {
        let syntax = ctx.syntax(member);
        for identifier in [syntax.name, syntax.short_name].into_iter().flatten() {
            let first = ctx
                .summary(namespace)
                .members_named(namespace.node, identifier.name)
                .next()
                .map(|node| namespace.at(node));
            if let Some(first) = first.filter(|&first| first != member && !ctx.has(first, Flags::BROKEN)) {
                let message = format!("`{}` is already the name of {}", identifier.name, ctx.kind(first).indefinite());
                let diagnostic =
                    ctx.at(codes::DUPLICATE_NAME, identifier.range, message).with_label("declared again here");
                ctx.report_with(diagnostic, first, "references mean this one");
            } else if element.kind.is(Kind::Type) && !matches!(syntax.role, Role::Variant | Role::End | Role::Payload) {
                check_inherited(ctx, namespace, member, identifier);
            }
        }
    }
}

fn check_inherited(ctx: &Context<'_>, namespace: ElementId, member: ElementId, identifier: Identifier) {
    let Some(inherited) =
        ctx.inherited_member(namespace, identifier.name).and_then(|member| ctx.follow_alias(member).ok())
    else {
        return;
    };
    let shares_a_general = || {
        let own = ctx.all_redefinitions(member);
        ctx.all_redefinitions(inherited).iter().any(|redefined| own.contains(redefined))
    };
    if ctx.redefines(member, inherited) || shares_a_general() || ctx.is_incomplete(member) {
        return;
    }
    let message = format!(
        "`{}` hides the inherited `{}`, but does not redefine it",
        identifier.name,
        ctx.qualified_name(inherited)
    );
    let mut diagnostic =
        ctx.at(codes::HIDDEN_FEATURE, identifier.range, message).with_label("a second member of this name");
    let are_features = [member, inherited].into_iter().all(|each| ctx.kind(each).is(Kind::Feature));
    if are_features
        && ctx.syntax(member).related(RelationKind::Redefines).next().is_none()
        && !ctx.is_library(inherited)
    {
        let before = TextRange::empty(identifier.range.start).in_file(ctx.file);
        diagnostic = diagnostic.with_fix(
            format!("write `:>> {}` to redefine it, or choose another name", identifier.name),
            before,
            ":>> ",
        );
    }
    ctx.report_with(diagnostic, inherited, "the inherited one");
}
