//! Nodes that wait for several successions. A join waits for all. Any other waits for those that can still deliver.

use std::ops::Range;

use pipeline_ir::*;

use super::{Pc, Plan};

pub(crate) struct Gate {
    pub(crate) site: Site,
    /// One operation for each incoming edge. The node's body follows them.
    pub(crate) arrivals: Range<Pc>,
    pub(crate) scope: usize,
    /// Which of the plan's `node_starts` are those of its graph.
    pub(super) numbering: usize,
    /// For each edge and each node, whether a token there can come over the edge. None for a join.
    pub(crate) feeders: Option<Vec<Vec<bool>>>,
}

impl Gate {
    /// Whether a token at `pc`, in the gate's own performance, may yet arrive at `arrival`. False for a join.
    pub(crate) fn awaits(&self, plan: &Plan, arrival: Pc, pc: Pc) -> bool {
        let (Some(feeders), scope) = (&self.feeders, &plan.scopes[self.scope]) else { return false };
        let node = plan.node_starts[self.numbering].partition_point(|&start| start <= pc).checked_sub(1);
        node.is_some_and(|node| pc < scope.finish && feeders[(arrival - self.arrivals.start) as usize][node])
    }
}

pub(super) fn gated_nodes(graph: &Graph, incoming: &[Vec<usize>], outgoing: &[Vec<usize>]) -> Vec<bool> {
    let splits = |(id, node): (NodeId, &Node)| node.kind != NodeKind::Decide && outgoing[id.index()].len() > 1;
    let has_several_tokens = graph.initial.len() > 1 || graph.nodes.iter().any(splits);
    let waits = |(id, node): (NodeId, &Node)| match node.kind {
        _ if incoming[id.index()].len() < 2 => false,
        NodeKind::Join => true,
        NodeKind::Merge | NodeKind::Done => false,
        NodeKind::Start | NodeKind::Step | NodeKind::Fork | NodeKind::Decide => has_several_tokens,
    };
    graph.nodes.iter().map(waits).collect()
}

/// A way through the gate itself does not count, nor does one through another gate that would wait for this one.
pub(super) fn feeders(
    graph: &Graph,
    gate: NodeId,
    incoming: &[Vec<usize>],
    outgoing: &[Vec<usize>],
    gated: &[bool],
) -> Vec<Vec<bool>> {
    let forward = |node: NodeId| outgoing[node.index()].iter().map(|&edge| graph.edges[edge].to);
    let backward = |node: NodeId| incoming[node.index()].iter().map(|&edge| graph.edges[edge].from);
    let without_gate = reach(graph, graph.initial.clone(), forward, |node| node != gate);
    // A loop's head is reached from inside only through the gate, but it does not wait for that on its way in.
    let heads_loop = |node: NodeId| {
        graph.nodes[node].kind != NodeKind::Join
            && !reach(graph, graph.initial.clone(), forward, |other| other != node)[gate.index()]
    };
    let after_gate = reach(graph, vec![gate], forward, |_| true);
    let needs_gate = |node: NodeId| {
        let only_through_gate = |from: NodeId| after_gate[from.index()] && !without_gate[from.index()];
        gated[node.index()] && without_gate[node.index()] && backward(node).any(only_through_gate) && !heads_loop(node)
    };
    let is_way = |node: NodeId| node != gate && !needs_gate(node);
    backward(gate).map(|source| reach(graph, vec![source], backward, is_way)).collect()
}

fn reach<Next: Iterator<Item = NodeId>>(
    graph: &Graph,
    mut waiting: Vec<NodeId>,
    next: impl Fn(NodeId) -> Next,
    is_open: impl Fn(NodeId) -> bool,
) -> Vec<bool> {
    let mut reached = vec![false; graph.nodes.len()];
    while let Some(node) = waiting.pop() {
        if !reached[node.index()] && is_open(node) {
            reached[node.index()] = true;
            waiting.extend(next(node));
        }
    }
    reached
}
