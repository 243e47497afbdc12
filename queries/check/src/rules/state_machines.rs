//! The rules for a transition, and machines that cannot start or have states which they never enter.

use foldhash::{HashMap, HashSet};
use pipeline_diagnostics::codes;
use pipeline_model::ElementId;
use pipeline_syntax::{Element, Flags, Kind, Path, RelationKind, Role};

use super::Context;
use super::context::Step;

/// After a state, `then` is a transition. Before a member, it needs one before it to follow.
pub(super) fn check_shorthand(ctx: &Context<'_>, succession: ElementId, element: &Element) {
    let Some(end) =
        ctx.members_in_role(succession, Role::End).nth(1).filter(|_| element.flags.contains(Flags::SHORTHAND))
    else {
        return;
    };
    let target = ctx.resolved(ctx.syntax(end), RelationKind::References).next();
    if ctx.syntax(end).relations.is_empty() && ctx.members(succession.at(element.owner)).next() == Some(succession) {
        ctx.report(
            ctx.at(codes::INVALID_END, element.head(), "no member stands before this `then`")
                .with_help("remove it, or begin with `first start;`"),
        );
    } else if ctx.source(succession).is_some_and(|source| ctx.kind(source).is(Kind::StateUsage)) {
        check_end(ctx, "ends", target);
    }
}

/// Returns whether it is wrong.
fn check_end(ctx: &Context<'_>, verb: &str, end: Option<(&Path, ElementId)>) -> bool {
    let Some((path, end)) = end.filter(|&(_, end)| !ctx.kind(end).is(Kind::ActionUsage)) else { return false };
    let message =
        format!("a transition {verb} at a state or an action, but `{path}` is {}", ctx.kind(end).indefinite());
    ctx.report_with(ctx.at(codes::WRONG_KIND, path.range(), message), end, "declared here");
    true
}

/// `validateTransitionUsageTriggerActions` and `validateTransitionUsageSuccession`
pub(super) fn check_transition(ctx: &Context<'_>, transition: ElementId, element: &Element) {
    check_end(ctx, "ends", ctx.resolved(element, RelationKind::Target).next());
    if check_end(ctx, "starts", ctx.resolved(element, RelationKind::Source).next()) {
        return;
    }
    let Some(trigger) = ctx.members_in_role(transition, Role::Trigger).next() else { return };
    let Some(source) = ctx.source(transition).filter(|&source| !ctx.kind(source).is(Kind::StateUsage)) else { return };
    let message =
        format!("only a transition from a state can have a trigger, and this one leaves {}", ctx.described(source));
    let mut diagnostic =
        ctx.at(codes::MISPLACED_TRIGGER, ctx.syntax(trigger).head(), message).with_label("the trigger");
    if ctx.declaration(source).role == Role::Entry {
        diagnostic =
            diagnostic.with_help("go from the entry action to a state with `then`, and wait for the trigger there");
    }
    ctx.report_with(diagnostic, source, "not a state");
}

pub(super) fn check(ctx: &Context<'_>, steps: &[Step]) {
    let is_state = |element| ctx.kind(element).is_any(&[Kind::StateDefinition, Kind::StateUsage]);
    let steps: Vec<_> = steps.iter().filter(|step| ctx.owner(step.edge).is_some_and(is_state)).collect();
    let is_initial = |step: &Step| {
        ctx.declaration(step.source).role == Role::Entry
            || ctx.name(step.source).is_some_and(|name| name.as_str() == "start")
    };
    let started: HashSet<_> =
        steps.iter().filter(|step| is_initial(step)).filter_map(|step| ctx.owner(step.edge)).collect();
    // The states in which a transition from outside ends.
    let mut entered_directly = HashSet::default();
    for step in &steps {
        let around =
            ctx.owner(step.target).filter(|&state| ctx.scopes(step.source).skip(1).all(|scope| scope != state));
        entered_directly.extend(around.filter(|_| !is_initial(step) || !step.through.is_empty()));
    }
    let with_transitions: HashSet<_> = steps.iter().filter_map(|step| ctx.owner(step.source)).collect();
    let mut judged = Vec::new();
    for machine in ctx.elements(ctx.file).filter(|&machine| is_state(machine) && stands_alone(ctx, machine)) {
        let substates = || {
            ctx.members(machine).filter(|&member| {
                ctx.kind(member).is(Kind::StateUsage) && !ctx.has(member, Flags::INOUT | Flags::REFERENCE)
            })
        };
        if started.contains(&machine) {
            judged.extend(substates().filter(|&state| ctx.name(state).is_some_and(|name| name.as_str() != "start")));
        } else if let Some(first) = substates().next().and_then(|first| ctx.name(first))
            && (with_transitions.contains(&machine) || substates().count() > 1)
            && !entered_directly.contains(&machine)
        {
            let diagnostic = ctx.at(
                codes::NO_INITIAL_STATE,
                ctx.syntax(machine).focus(),
                format!("{} has substates, but none is its initial one", ctx.described(machine)),
            );
            ctx.report(diagnostic.with_help(format!("add `entry; then {first};`, or make it `parallel`")));
        }
    }
    report_unreached(ctx, &steps, judged, is_initial);
}

/// Whether all its substates and transitions are written in it, and one of them is active at a time.
fn stands_alone(ctx: &Context<'_>, machine: ElementId) -> bool {
    !ctx.has(machine, Flags::PARALLEL | Flags::ABSTRACT)
        && ctx.edges(machine).iter().all(|edge| ctx.is_library(edge.target) && edge.is_implied)
}

fn report_unreached(ctx: &Context<'_>, steps: &[&Step], judged: Vec<ElementId>, is_initial: impl Fn(&Step) -> bool) {
    let mut unreached: HashSet<_> = judged.iter().copied().collect();
    let mut leaving: HashMap<ElementId, Vec<&Step>> = HashMap::default();
    let mut pending = Vec::new();
    for &step in steps {
        if unreached.contains(&step.source) {
            leaving.entry(step.source).or_default().push(step)
        } else {
            pending.push(step)
        }
    }
    while let Some(step) = pending.pop() {
        // A transition into a substate enters the states around it too, unless it starts within them.
        let around = ctx.scopes(step.target).take_while(|&state| {
            state == step.target || !is_initial(step) && ctx.scopes(step.edge).all(|scope| scope != state)
        });
        for state in around.chain(step.through.iter().copied()) {
            if unreached.remove(&state) {
                pending.extend(leaving.remove(&state).unwrap_or_default());
            }
        }
    }
    for state in judged.into_iter().filter(|state| unreached.contains(state)) {
        let diagnostic = ctx.at(
            codes::UNREACHABLE_STATE,
            ctx.syntax(state).focus(),
            format!("no way leads from the initial state to {}", ctx.described(state)),
        );
        ctx.report(diagnostic.with_label("never entered"));
    }
}
