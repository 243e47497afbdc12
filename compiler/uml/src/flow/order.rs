//! The order, cycles and reachability of the nodes of one scope.

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

use super::Graph;

/// Depth first from each root in turn, giving each vertex after those that it leads to.
pub(super) fn postorder(roots: impl IntoIterator<Item = usize>, successors: &[Vec<usize>]) -> Vec<usize> {
    let mut seen = FixedBitSet::with_capacity(successors.len());
    let mut found = Vec::new();
    roots.into_iter().for_each(|root| visit(root, successors, &mut seen, &mut found));
    found
}

fn visit(root: usize, successors: &[Vec<usize>], seen: &mut FixedBitSet, found: &mut Vec<usize>) {
    let mut stack = if seen.put(root) { Vec::new() } else { vec![(root, successors[root].iter())] };
    while let Some((vertex, rest)) = stack.last_mut() {
        match rest.find(|&&next| !seen.put(next)) {
            Some(&next) => stack.push((next, successors[next].iter())),
            None => {
                found.push(*vertex);
                stack.pop();
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct Order {
    /// The strongly connected components, each before those that it leads to, with their nodes in flow order.
    pub components: Vec<Vec<usize>>,
    /// For each node, its component and its rank in the flow order.
    places: HashMap<usize, (usize, usize)>,
    /// The components that each one leads to. It leads to itself if it is a cycle.
    reached: Vec<FixedBitSet>,
}

impl Order {
    pub(super) fn new(graph: &Graph, members: &[usize]) -> Self {
        let local: HashMap<usize, usize> = members.iter().enumerate().map(|(index, &node)| (node, index)).collect();
        // The search goes backwards through the file, so that its reverse follows the file.
        let successors: Vec<Vec<usize>> =
            members.iter().map(|&node| graph.successors(node).rev().map(|next| local[&next]).collect()).collect();
        let predecessors: Vec<Vec<usize>> =
            members.iter().map(|&node| graph.predecessors(node).map(|each| local[&each]).collect()).collect();
        let sources = (0..members.len()).rev().filter(|&each| predecessors[each].is_empty());
        let mut flow = postorder(sources.chain(0..members.len()), &successors);
        flow.reverse();
        let mut ranks = vec![0; members.len()];
        flow.iter().enumerate().for_each(|(rank, &each)| ranks[each] = rank);

        let mut order = Self::default();
        let mut seen = FixedBitSet::with_capacity(members.len());
        for root in flow {
            let mut component = Vec::new();
            visit(root, &predecessors, &mut seen, &mut component);
            component.sort_by_key(|&each| ranks[each]);
            order.places.extend(component.iter().map(|&each| (members[each], (order.components.len(), ranks[each]))));
            if !component.is_empty() {
                order.components.push(component.into_iter().map(|each| members[each]).collect());
            }
        }
        let count = order.components.len();
        order.reached = vec![FixedBitSet::new(); count];
        for index in (0..count).rev() {
            let mut reached = FixedBitSet::with_capacity(count);
            for next in order.components[index].iter().flat_map(|&node| graph.successors(node)) {
                reached.insert(order.component(next));
                reached.union_with(&order.reached[order.component(next)]);
            }
            order.reached[index] = reached;
        }
        order
    }

    pub(crate) fn nodes(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.components.iter().flatten().copied()
    }

    pub(crate) fn component(&self, node: usize) -> usize {
        self.places[&node].0
    }

    pub(crate) fn reaches(&self, from: usize, to: usize) -> bool {
        self.reached[self.component(from)].contains(self.component(to))
    }

    pub(crate) fn is_cyclic(&self, node: usize) -> bool {
        self.reaches(node, node)
    }

    /// Whether an edge between the two closes a cycle.
    pub(crate) fn goes_back(&self, from: usize, to: usize) -> bool {
        self.places[&to] <= self.places[&from]
    }
}
