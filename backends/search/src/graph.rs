//! The edges between the states found, and the questions about cycles that need them.

use std::collections::VecDeque;

use foldhash::HashMap;

use crate::StateIndex;

#[derive(Default)]
pub struct Graph {
    targets: Vec<StateIndex>,
    ends: Vec<usize>,
}

impl Graph {
    pub(crate) fn add_edge(&mut self, target: StateIndex) {
        self.targets.push(target);
    }

    pub(crate) fn finish_state(&mut self) {
        self.ends.push(self.targets.len());
    }

    pub(crate) fn memory(&self) -> usize {
        size_of_val(&self.targets[..]) + size_of_val(&self.ends[..])
    }

    /// How many states were expanded. They are the first ones.
    pub fn expanded(&self) -> usize {
        self.ends.len()
    }

    /// In the model's order. None for a state that was not expanded.
    pub fn successors(&self, state: StateIndex) -> &[StateIndex] {
        let Some(&end) = self.ends.get(state.index()) else { return &[] };
        &self.targets[state.index().checked_sub(1).map_or(0, |before| self.ends[before])..end]
    }

    /// Visits the strongly connected components of the expanded states, each after all that it leads to. The second
    /// argument tells whether an edge leaves the component.
    pub fn components(&self, visit: impl FnMut(&[StateIndex], bool)) {
        self.components_within(|_| true, visit);
    }

    /// The same, as if the other states had not been expanded.
    pub(crate) fn components_within(
        &self,
        is_inside: impl Fn(StateIndex) -> bool,
        mut visit: impl FnMut(&[StateIndex], bool),
    ) {
        const FINISHED: u32 = u32::MAX;
        // Tarjan's algorithm, with a state's position on the stack, plus one, as its index.
        let start = |state| if is_inside(StateIndex(state)) { 0 } else { FINISHED };
        let mut low: Vec<_> = (0..self.expanded() as u32).map(start).collect();
        let mut stack: Vec<StateIndex> = Vec::new();
        let mut calls: Vec<(StateIndex, u32, u32)> = Vec::new();
        for root in (0..self.expanded() as u32).map(StateIndex) {
            let mut entering = (low[root.index()] == 0).then_some(root);
            loop {
                if let Some(state) = entering.take() {
                    stack.push(state);
                    low[state.index()] = stack.len() as u32;
                    calls.push((state, 0, stack.len() as u32));
                }
                let Some((state, edge, position)) = calls.last_mut() else { break };
                if let Some(&target) = self.successors(*state).get(*edge as usize) {
                    match low.get(target.index()).copied().unwrap_or(FINISHED) {
                        0 => entering = Some(target),
                        reached => {
                            low[state.index()] = low[state.index()].min(reached);
                            *edge += 1;
                        }
                    }
                    continue;
                }
                if low[state.index()] == *position {
                    let first = *position as usize - 1;
                    let is_outside = |target: &StateIndex| low.get(target.index()).is_none_or(|&it| it == FINISHED);
                    let members = &stack[first..];
                    visit(members, members.iter().flat_map(|&member| self.successors(member)).any(is_outside));
                    stack.drain(first..).for_each(|member| low[member.index()] = FINISHED);
                }
                calls.pop();
            }
        }
    }

    /// A shortest way from `state` back to itself: the states after it, ending with it.
    pub fn cycle(&self, state: StateIndex) -> Option<Vec<StateIndex>> {
        self.way(state, |_| true, |target| target == state)
    }

    /// A shortest way of at least one step from `start` to an end, through states that are inside: the states after `start`.
    pub(crate) fn way(
        &self,
        start: StateIndex,
        is_inside: impl Fn(StateIndex) -> bool,
        is_end: impl Fn(StateIndex) -> bool,
    ) -> Option<Vec<StateIndex>> {
        let mut parents = HashMap::default();
        let mut queue = VecDeque::from([start]);
        while let Some(from) = queue.pop_front() {
            for &target in self.successors(from).iter().filter(|target| is_inside(**target)) {
                if is_end(target) {
                    let earlier = std::iter::successors(Some(from), |it| parents.get(it).copied());
                    let mut way: Vec<_> = [target].into_iter().chain(earlier.take_while(|&it| it != start)).collect();
                    way.reverse();
                    return Some(way);
                }
                parents.entry(target).or_insert_with(|| {
                    queue.push_back(target);
                    from
                });
            }
        }
        None
    }
}
