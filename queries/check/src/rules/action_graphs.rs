//! The successions at control nodes. The OMG's implementation does not count them, so these rules only warn.

use foldhash::{HashMap, HashSet};
use pipeline_diagnostics::codes;
use pipeline_model::ElementId;
use pipeline_syntax::Kind;

use super::Context;
use super::context::Step;

type Adjacent<'s> = HashMap<ElementId, Vec<&'s Step>>;

pub(super) fn check(ctx: &Context<'_>, steps: &[Step]) {
    let (mut incoming, mut outgoing) = (Adjacent::default(), Adjacent::default());
    for step in steps {
        incoming.entry(step.target).or_default().push(step);
        outgoing.entry(step.source).or_default().push(step);
    }
    let is_in_state =
        |node| ctx.owner(node).is_some_and(|owner| ctx.kind(owner).is_any(&[Kind::StateDefinition, Kind::StateUsage]));
    for node in ctx.elements(ctx.file).filter(|&node| ctx.kind(node).is(Kind::ControlNode) && !is_in_state(node)) {
        let (adjacent, way, help) = match ctx.kind(node) {
            Kind::DecisionNode | Kind::ForkNode => {
                (&incoming, "incoming", "bring them together first, in a `merge` or a `join`")
            }
            _ => (&outgoing, "outgoing", "branch after it, in a `fork` or a `decide`"),
        };
        if let Some([_, second, ..]) = adjacent.get(&node).map(Vec::as_slice) {
            let message = format!("{} can have only one {way} succession", ctx.kind(node).indefinite());
            let diagnostic =
                ctx.at(codes::CONTROL_NODE_ARITY, ctx.syntax(second.edge).head(), message).with_label("a second one");
            ctx.report_with(diagnostic.with_help(help), node, "of this node");
        }
        if ctx.kind(node) == Kind::DecisionNode {
            check_decision(ctx, node, &incoming, &outgoing);
        }
    }
}

fn check_decision(ctx: &Context<'_>, decision: ElementId, incoming: &Adjacent<'_>, outgoing: &Adjacent<'_>) {
    // The join that a branch runs into, if nothing enters or leaves it on the way.
    let join_of = |branch: &&Step| {
        let mut node = branch.target;
        while !ctx.kind(node).is(Kind::ControlNode) {
            let ([_], [next]) = (&incoming.get(&node)?[..], &outgoing.get(&node)?[..]) else { return None };
            node = next.target;
        }
        (ctx.kind(node) == Kind::JoinNode && node.file == ctx.file).then_some(node)
    };
    let mut met = HashSet::default();
    if let Some(join) =
        outgoing.get(&decision).into_iter().flatten().filter_map(join_of).find(|&join| !met.insert(join))
    {
        let message = format!("{} waits for two branches of a decision, which takes only one", ctx.described(join));
        let diagnostic =
            ctx.at(codes::DECISION_INTO_JOIN, ctx.syntax(join).focus(), message).with_label("this can never go on");
        ctx.report_with(diagnostic.with_help("bring the branches together in a `merge`"), decision, "the decision");
    }
}
