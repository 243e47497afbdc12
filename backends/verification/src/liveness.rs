//! Looks for the lassos of liveness goals among the states that a search has expanded.

use fixedbitset::FixedBitSet;
use pipeline_search::{Found, Lasso, Model, Obligation, StateIndex};
use pipeline_steps::Liveness;
use rayon::prelude::*;

use crate::model::Packed;

/// What is known of one liveness goal. It grows with the search.
pub(crate) struct Watch {
    pub goal: usize,
    /// For each state so far, the bits below.
    marks: Vec<u8>,
}

const MET: u8 = 1;
const TRIGGERED: u8 = 2;
const FAIR: u8 = 4;
const UNDEFINED: u8 = 8;

impl Watch {
    pub(crate) fn new(goal: usize) -> Self {
        Self { goal, marks: Vec::new() }
    }

    /// `open` has the states with an alternative that cannot be followed.
    pub(crate) fn lasso(
        &mut self,
        model: &Packed<'_>,
        found: &Found,
        open: &FixedBitSet,
    ) -> Option<(Vec<StateIndex>, Lasso)> {
        self.mark(model, found);
        let goal = &model.system.goals[self.goal];
        let has = |state: StateIndex, bits| self.marks[state.index()] & bits != 0;
        let is_open = |state: StateIndex| open.contains(state.index());
        let may_be_fair = |next: &StateIndex| next.index() >= self.marks.len() || has(*next, FAIR);
        let obligation = Obligation {
            is_incurred: &|state| match goal.liveness {
                Some(Liveness::Inevitably) => found.is_initial(state),
                _ => has(state, TRIGGERED),
            },
            is_met: &|state| has(state, MET | UNDEFINED),
            is_fair: &|state| {
                has(state, FAIR) || !(is_open(state) || found.graph().successors(state).iter().any(may_be_fair))
            },
            is_open: &is_open,
        };
        match goal.liveness {
            // A value that was not tried may be the way out.
            Some(Liveness::AlwaysPossible) => found.forfeiting(&obligation).filter(|_| goal.sampled.is_none()),
            _ => found.neglecting(&obligation),
        }
    }

    /// The first state in which the property cannot be evaluated.
    pub(crate) fn undefined(&self) -> Option<StateIndex> {
        self.marks.iter().position(|marks| marks & UNDEFINED != 0).map(|index| StateIndex(index as u32))
    }

    fn mark(&mut self, model: &Packed<'_>, found: &Found) {
        let goal = self.goal;
        let states = (self.marks.len()..found.graph().expanded()).into_par_iter().with_min_len(1 << 12);
        self.marks.par_extend(states.map_init(
            || model.worker(),
            |worker, state| {
                model.load(worker, Some(found.state(StateIndex(state as u32))));
                let bit = |holds, bit| if holds { bit } else { 0 };
                model.evaluate_goal(worker, goal).map_or(UNDEFINED, |[met, triggered, fair]| {
                    bit(met, MET) | bit(triggered, TRIGGERED) | bit(fair, FAIR)
                })
            },
        ));
    }
}
