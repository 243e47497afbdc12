//! The ends of associations and connectors, cross features, and the direction of flows.

use pipeline_diagnostics::{TextRange, codes};
use pipeline_model::ElementId;
use pipeline_syntax::{Element, Flags, Kind, Path, RelationKind, Role};

use super::Context;

pub(super) fn check(ctx: &Context<'_>, id: ElementId, element: &Element) {
    if element.kind.is_any(&[Kind::Association, Kind::Connector]) {
        check_ends(ctx, id, element);
    }
    if element.kind.is(Kind::Flow) && !element.flags.contains(Flags::MESSAGE) {
        check_flow(ctx, id);
    }
    if let Some((path, crossed)) = ctx.resolved(element, RelationKind::Crosses).next() {
        check_crossing(ctx, id, path, crossed);
    }
}

fn report(ctx: &Context<'_>, range: TextRange, message: impl Into<String>) {
    ctx.report(ctx.at(codes::INVALID_END, range, message));
}

fn check_ends(ctx: &Context<'_>, id: ElementId, element: &Element) {
    let own: Vec<_> = ctx.members(id).filter(|&member| ctx.has(member, Flags::END)).collect();
    let is_association = element.kind.is(Kind::Association);
    let what = || element.kind.indefinite();
    if own.len() > 2 && (element.kind == Kind::FlowDefinition || ctx.is_a(id, "Links::BinaryLink")) {
        report(
            ctx,
            ctx.syntax(own[2]).head(),
            format!("{} is binary, so it cannot have a third end", ctx.described(id)),
        );
    }
    for &end in &own {
        let syntax = ctx.syntax(end);
        if element.kind.is_any(&[Kind::InterfaceDefinition, Kind::InterfaceUsage]) && syntax.kind != Kind::PortUsage {
            report(ctx, syntax.focus(), "an end of an interface must be a port");
        } else if element.kind == Kind::InterfaceUsage
            && let Some((path, found)) = ctx
                .resolved(syntax, RelationKind::References)
                .find(|&(_, found)| ctx.kind(found).is_any(&[Kind::ItemUsage, Kind::AttributeUsage, Kind::ActionUsage]))
        {
            report(
                ctx,
                path.range(),
                format!("an interface connects ports, but `{path}` is {}", ctx.kind(found).indefinite()),
            );
        } else if is_association
            && !ctx.is_incomplete(end)
            && let [first, second, ..] = ctx.types(end)[..]
        {
            let (first, second) = (ctx.qualified_name(first), ctx.qualified_name(second));
            report(
                ctx,
                syntax.focus(),
                format!("an end of {} must have one type, but this has both `{first}` and `{second}`", what()),
            );
        }
    }
    let is_written_whole = own.len() >= 2 && own.iter().all(|&end| ctx.declaration(end).role == Role::End);
    if is_written_whole
        || element.flags.intersects(Flags::ABSTRACT | Flags::VARIATION | Flags::MESSAGE)
        || ctx.is_incomplete(id)
    {
        return;
    }
    let is_attached = |&end: &ElementId| {
        let mut holders = std::iter::once(end).chain(ctx.all_redefinitions(end));
        holders.any(|holder| {
            ctx.edges(holder).iter().any(|edge| edge.is(RelationKind::References)) || ctx.is_incomplete(holder)
        })
    };
    let ends = ctx.ends(id);
    if is_association && ends.len() < 2 {
        let diagnostic = ctx.at(codes::INVALID_END, element.focus(), format!("{} must have at least two ends", what()));
        ctx.report(diagnostic.with_help("declare them with `end`, or make it `abstract`"));
    } else if !is_association
        && ends.iter().filter(|end| is_attached(end)).count() < 2
        && !(element.kind.is(Kind::Flow) && own.is_empty())
    {
        let diagnostic =
            ctx.at(codes::INVALID_END, element.focus(), format!("{} must connect at least two features", what()));
        ctx.report(diagnostic.with_help("name its ends, or make it `abstract`"));
    }
}

fn check_flow(ctx: &Context<'_>, flow: ElementId) {
    let paths =
        ctx.members_in_role(flow, Role::End).filter_map(|end| ctx.syntax(end).related(RelationKind::References).next());
    let ends: Vec<_> = paths.filter_map(|path| Some((path, ctx.chain(ctx.file, path)?))).collect();
    for (path, chain) in &ends {
        // Any other qualified name is an inaccessible feature.
        let is_in_scope = |end| ctx.scopes(flow).any(|scope| Some(scope) == ctx.owning_type(end));
        if chain.len() == 1 && (path.segments.len() == 1 || is_in_scope(chain[0])) {
            let diagnostic = ctx.at(
                codes::NONSTANDARD_NOTATION,
                path.range(),
                "in standard SysML a flow's end is a feature of a feature, such as `a.b`",
            );
            ctx.report(diagnostic.with_help("to pass on a parameter of the enclosing action, `bind` it"));
        }
    }
    let is_plain = |outer: &[ElementId]| outer.iter().all(|&feature| !ctx.is_conjugated(feature));
    // A reference by a chain may pass through a conjugated port, which its edge does not tell.
    let is_direct = |feature| {
        ctx.edges(feature).iter().all(|edge| {
            !edge.is_chain
                || !ctx.kind(edge.target).is(Kind::PortUsage)
                || ctx
                    .owning_type(edge.target)
                    .is_none_or(|owner| !ctx.kind(owner).is_any(&[Kind::PortDefinition, Kind::PortUsage]))
        })
    };
    // What leaves by a port or a parameter of the flow's own owner rightly goes from an output to an output.
    let is_output_of_sibling = |chain: &[ElementId]| match *chain {
        [first, .., last] => {
            let is_inner =
                (ctx.kind(first) != Kind::PortUsage || ctx.has(first, Flags::END)) && !ctx.has(first, Flags::INOUT);
            is_inner
                && is_direct(first)
                && ctx.scopes(flow).all(|scope| scope != first)
                && ctx.direction_in(last, chain[chain.len() - 2]) == Flags::OUT
                && is_plain(&chain[..chain.len() - 2])
        }
        _ => false,
    };
    if let [(from, source), (to, target)] = &ends[..]
        && is_output_of_sibling(source)
        && is_output_of_sibling(target)
    {
        let diagnostic = ctx.at(
            codes::FLOW_DIRECTION,
            to.range(),
            format!("this flow goes from the output `{from}` to another output"),
        );
        let diagnostic = diagnostic
            .with_label("an output")
            .with_help("end it at an `in` feature; for a port, conjugate its type with `~`");
        ctx.report_with(diagnostic, target[target.len() - 1], "declared here");
    }
}

fn check_crossing(ctx: &Context<'_>, end: ElementId, path: &Path, crossed: ElementId) {
    let ends = ctx.owning_type(end).map(|owner| ctx.ends(owner)).unwrap_or_default();
    let chain = ctx.chain(ctx.file, path).unwrap_or_default();
    let crossed_by = |end| {
        let edge = ctx.edges(end).iter().find(|edge| edge.is(RelationKind::Crosses));
        edge.map(|edge| edge.target)
    };
    let types = |feature| ctx.types(feature).into_iter().collect::<foldhash::HashSet<_>>();
    // A feature that no type owns takes its type and its generals from the end.
    let is_declared = ctx.owning_type(crossed).is_some();
    if ctx.is_incomplete(end) {
        return;
    }
    if !ctx.has(end, Flags::END) || ends.len() < 2 {
        report(ctx, path.range(), "only one of two or more ends can cross a feature");
    } else if chain.len() != 2 || ends.len() == 2 && (chain[0] == end || !ends.contains(&chain[0])) {
        report(ctx, path.range(), "an end crosses a feature of the opposite end, as in `other.feature`");
    } else if let Some(own) = ctx.members_in_role(end, Role::Cross).next() {
        report(ctx, ctx.syntax(own).focus(), "an end that crosses a feature cannot also declare its own cross feature");
    } else if is_declared && types(crossed) != types(end) {
        report(ctx, path.range(), "a crossed feature must have the type of its end");
    } else if is_declared
        && ctx.redefinitions(end).filter_map(crossed_by).any(|inherited| !ctx.specializes(crossed, inherited))
    {
        report(ctx, path.range(), "a crossed feature must specialize the one that the redefined end crosses");
    }
}
