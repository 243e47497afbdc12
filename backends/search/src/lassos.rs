//! Runs that go on for ever, or stop for good, without reaching what they should.

use fixedbitset::FixedBitSet;

use crate::{Found, StateIndex};

/// How a finite list of states stands for an endless run. Both numbers are positions in the list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lasso {
    /// From here on, the run owes what it never gives.
    pub since: usize,
    /// The last state is the same as this one. If this is the last, no step is possible there.
    pub loops_to: usize,
}

type Test<'a> = &'a dyn Fn(StateIndex) -> bool;

/// That a run comes to a state where this is met. The tests are asked of expanded states only.
pub struct Obligation<'a> {
    pub is_incurred: Test<'a>,
    pub is_met: Test<'a>,
    /// A loop counts only if it has such a state, or cannot be left.
    pub is_fair: Test<'a>,
    /// Whether the state may have more successors than the graph shows.
    pub is_open: Test<'a>,
}

/// All of these need `Options::keep_edges`. What they find is real even if the search is not complete.
impl Found {
    /// A run that incurs the obligation, as early as any, and never meets it.
    pub fn neglecting(&self, obligation: &Obligation<'_>) -> Option<(Vec<StateIndex>, Lasso)> {
        let graph = self.graph();
        let is_unmet = |state: StateIndex| state.index() < graph.expanded() && !(obligation.is_met)(state);
        let (mut loops, mut doomed) = (self.no_states(), self.no_states());
        graph.components_within(is_unmet, |members, has_exit| {
            let is_closed = !has_exit && !members.iter().any(|member| (obligation.is_open)(*member));
            let is_circle = members.len() > 1 || graph.successors(members[0]).contains(&members[0]);
            let has_fair = is_circle && members.iter().any(|member| (obligation.is_fair)(*member));
            let counts = |member: &&StateIndex| if has_fair { (obligation.is_fair)(**member) } else { is_closed };
            loops.extend(members.iter().filter(counts).map(|member| member.index()));
            if has_fair || is_closed || self.leads_into(members, &doomed) {
                doomed.extend(members.iter().map(|member| member.index()));
            }
        });
        let start = doomed.ones().map(|index| StateIndex(index as u32)).find(|it| (obligation.is_incurred)(*it))?;
        Some(self.lasso(start, &|state| doomed[state.index()], &|state| loops[state.index()]))
    }

    /// A run through the nearest state that incurs the obligation and from which no run can meet it.
    pub fn forfeiting(&self, obligation: &Obligation<'_>) -> Option<(Vec<StateIndex>, Lasso)> {
        let (graph, mut hopeful) = (self.graph(), self.no_states());
        hopeful.insert_range(graph.expanded()..);
        graph.components(|members, _| {
            let may_meet = |member: &StateIndex| (obligation.is_met)(*member) || (obligation.is_open)(*member);
            if members.iter().any(may_meet) || self.leads_into(members, &hopeful) {
                hopeful.extend(members.iter().map(|member| member.index()));
            }
        });
        if hopeful.is_full() {
            return None;
        }
        self.neglecting(&Obligation { is_met: &|state| hopeful[state.index()], ..*obligation })
    }

    /// A shortest run to `start`, on to the nearest state that `is_anchor`, and once around from there. After `start` it
    /// stays where `is_inside` holds.
    fn lasso(&self, start: StateIndex, is_inside: Test<'_>, is_anchor: Test<'_>) -> (Vec<StateIndex>, Lasso) {
        let mut states = self.path(start);
        let since = states.len() - 1;
        if !is_anchor(start) {
            states.extend(self.graph().way(start, is_inside, is_anchor).into_iter().flatten());
        }
        let loops_to = states.len() - 1;
        let anchor = states[loops_to];
        states.extend(self.graph().way(anchor, is_inside, |state| state == anchor).into_iter().flatten());
        (states, Lasso { since, loops_to })
    }

    fn no_states(&self) -> FixedBitSet {
        FixedBitSet::with_capacity(self.states())
    }

    fn leads_into(&self, members: &[StateIndex], set: &FixedBitSet) -> bool {
        members.iter().flat_map(|member| self.graph().successors(*member)).any(|target| set[target.index()])
    }
}
