//! Cuts each edge at the borders that it crosses, and turns those that close a cycle so that all point downwards.

use crate::diagram::{Diagram, Shape};

/// The part of an edge that lies directly in one box. An end that is no node is that box's border: the top for the
/// start, and the bottom for the end.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub(super) edge: usize,
    /// Its place among the pieces of the edge.
    pub(super) order: usize,
    pub(super) from: Option<usize>,
    pub(super) to: Option<usize>,
    pub(super) has_label: bool,
}

pub(super) struct Cut {
    /// For each node, the pieces that lie directly in it.
    pub(super) pieces: Vec<Vec<Piece>>,
    /// For each node, the edges to itself.
    pub(super) loops: Vec<Vec<usize>>,
    /// For each edge, whether its pieces go from its target to its source.
    pub(super) is_upward: Vec<bool>,
}

/// The innermost box that holds an edge, and the nodes from each end up to that box, which is left out.
struct Climb {
    shared: usize,
    sides: [Vec<usize>; 2],
}

pub(super) fn cut(diagram: &Diagram) -> Cut {
    let climbs: Vec<_> = diagram.edges.iter().map(|edge| climb(diagram, [edge.from, edge.to])).collect();
    let is_upward = back_edges(diagram, &climbs);
    let (mut pieces, mut loops) = (vec![Vec::new(); diagram.nodes.len()], vec![Vec::new(); diagram.nodes.len()]);
    for (edge, Climb { shared, sides: [source, target] }) in climbs.iter().enumerate() {
        if source.is_empty() && target.is_empty() {
            loops[*shared].push(edge);
            continue;
        }
        let (above, below) = if is_upward[edge] { (target, source) } else { (source, target) };
        let leaving = above.windows(2).map(|pair| (pair[1], Some(pair[0]), None));
        let entering = below.windows(2).rev().map(|pair| (pair[1], None, Some(pair[0])));
        let all = leaving.chain([(*shared, above.last().copied(), below.last().copied())]).chain(entering);
        for (order, (around, from, to)) in all.enumerate() {
            let has_label = around == *shared && !diagram.edges[edge].label.is_empty();
            pieces[around].push(Piece { edge, order, from, to, has_label });
        }
    }
    Cut { pieces, loops, is_upward }
}

fn climb(diagram: &Diagram, ends: [usize; 2]) -> Climb {
    let [mut source, mut target] = ends.map(|end| diagram.ancestors(end).collect::<Vec<_>>());
    let mut shared = 0;
    while let Some(around) = source.pop_if(|around| target.last() == Some(around)) {
        target.pop();
        shared = around;
    }
    Climb { shared, sides: [source, target] }
}

/// The edges that close a cycle, on a walk that begins at the initial nodes, so that a behaviour reads from the top.
fn back_edges(diagram: &Diagram, climbs: &[Climb]) -> Vec<bool> {
    let count = diagram.nodes.len();
    let mut leaving = vec![Vec::new(); count];
    for (edge, Climb { sides: [source, target], .. }) in climbs.iter().enumerate().rev() {
        source.last().zip(target.last()).into_iter().for_each(|(&from, &to)| leaving[from].push((edge, to)));
    }
    let (mut backwards, mut is_open) = (vec![false; climbs.len()], vec![false; count]);
    for start in (0..count).filter(|&node| diagram.nodes[node].shape == Shape::Initial).chain(0..count) {
        let mut path = vec![start];
        while let Some(&node) = path.last() {
            is_open[node] = true;
            match leaving[node].pop() {
                Some((edge, next)) if is_open[next] => backwards[edge] = true,
                Some((_, next)) => path.push(next),
                None => {
                    is_open[node] = false;
                    path.pop();
                }
            }
        }
    }
    backwards
}
