//! The least and the greatest probability of each outcome, over all schedulers, by value iteration.

use pipeline_search::{Found, StateIndex};

use super::Space;
use crate::step::Pick;

/// How many nodes may be evaluated in all before the remaining outcomes go without a range.
const MOST_EVALUATIONS: u64 = 2_000_000_000;

/// The moves out of one state, in prefix order.
enum Node {
    State(StateIndex),
    /// A scheduler takes one of this many subtrees.
    Open(usize),
    /// Subtrees with these probabilities.
    Draw(Vec<f64>),
}

/// `outcomes` gives the states that have each.
pub(super) fn ranges(space: &Space, found: &Found, outcomes: &[&[StateIndex]]) -> Vec<Option<[f64; 2]>> {
    let (graph, mut worker) = (found.graph(), pipeline_search::Model::worker(space));
    let (mut nodes, mut starts) = (Vec::new(), Vec::new());
    for state in (0..graph.expanded() as u32).map(StateIndex) {
        let mut moves = Vec::new();
        space.expand(&mut worker, found.state(state), |_, made| {
            moves.push((
                [made.mover].iter().chain(made.within).copied().collect(),
                graph.successors(state)[moves.len()],
            ));
        });
        starts.push((!moves.is_empty()).then_some(nodes.len()));
        grow(&moves, 0, &mut nodes);
    }
    let mut components: Vec<(Vec<StateIndex>, bool)> = Vec::new();
    graph.components(|members, _| {
        let is_circle = members.len() > 1 || graph.successors(members[0]).contains(&members[0]);
        match components.last_mut() {
            Some((earlier, false)) if !is_circle => earlier.extend(members),
            _ => components.push((members.iter().rev().copied().collect(), is_circle)),
        }
    });
    let mut budget = MOST_EVALUATIONS;
    let range = |ends: &&[StateIndex]| {
        let mut values = vec![[0.0; 2]; graph.expanded()];
        ends.iter().for_each(|end| values[end.index()] = [1.0; 2]);
        for (members, is_circle) in &components {
            loop {
                let mut has_changed = false;
                for (member, mut next) in members.iter().filter_map(|member| Some((member, starts[member.index()]?))) {
                    let start = next;
                    let value = evaluate(&nodes, &mut next, &values);
                    budget = budget.checked_sub((next - start) as u64)?;
                    has_changed |= value.iter().zip(values[member.index()]).any(|(new, old)| new - old > new * 1e-16);
                    values[member.index()] = value;
                }
                if !(has_changed && *is_circle) {
                    break;
                }
            }
        }
        // Twelve digits are more than any model's weights have, and hide the noise of adding.
        Some(values[0].map(|value| format!("{value:.11e}").parse().unwrap_or(value)))
    };
    outcomes.iter().map(range).collect()
}

/// Adds the tree of moves that share their first `depth` picks.
fn grow(moves: &[(Vec<Pick>, StateIndex)], depth: usize, nodes: &mut Vec<Node>) {
    let Some((first, state)) = moves.first() else { return };
    if depth == first.len() {
        return nodes.push(Node::State(*state));
    }
    let groups = || moves.chunk_by(|a, b| a.0[depth].taken == b.0[depth].taken);
    let chances: Option<Vec<_>> = groups().map(|group| group[0].0[depth].chance).collect();
    nodes.push(chances.map_or_else(|| Node::Open(groups().count()), Node::Draw));
    groups().for_each(|group| grow(group, depth + 1, nodes));
}

fn evaluate(nodes: &[Node], next: &mut usize, values: &[[f64; 2]]) -> [f64; 2] {
    *next += 1;
    match &nodes[*next - 1] {
        Node::State(state) => values[state.index()],
        Node::Open(count) => (0..*count).fold([1.0, 0.0], |[least, greatest], _| {
            let [low, high] = evaluate(nodes, next, values);
            [low.min(least), high.max(greatest)]
        }),
        Node::Draw(chances) => chances.iter().fold([0.0; 2], |[least, greatest], chance| {
            let [low, high] = evaluate(nodes, next, values);
            [least + chance * low, greatest + chance * high]
        }),
    }
}
