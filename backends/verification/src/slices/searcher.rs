//! Searches one slice, and gives the decisions in terms of the whole system.

use std::cell::OnceCell;

use pipeline_diagnostics::Span;
use pipeline_search::Bounds;
use pipeline_steps::{Cone, Goal, Influence, MOST_ALTERNATIVES, Runner, System, Term};

use crate::evidence::{Conditions, Decision};
use crate::verdict::Verdict;

/// How far one search may go.
#[derive(Clone, Copy)]
pub(crate) struct Effort {
    pub bounds: Bounds,
    pub most_alternatives: usize,
}

impl Effort {
    /// A `budget` of states makes it a trial.
    pub(crate) fn new(bounds: Bounds, budget: Option<usize>) -> Self {
        Self {
            bounds: Bounds { max_states: budget.into_iter().chain(bounds.max_states).min(), ..bounds },
            most_alternatives: budget.map_or(MOST_ALTERNATIVES, |states| states.min(MOST_ALTERNATIVES)),
        }
    }
}

/// Decides all the goals of a system, given the span of each one's case.
pub(crate) type Search<'s> = dyn FnMut(&System, &[Span], Effort) -> Vec<Decision> + 's;

pub(super) struct Searcher<'a, 's> {
    system: &'a System,
    influence: &'a Influence<'a>,
    runner: OnceCell<Runner>,
    conditions: Conditions,
    places: &'a [Span],
    bounds: Bounds,
    search: &'a mut Search<'s>,
}

impl<'a, 's> Searcher<'a, 's> {
    pub(super) fn new(
        system: &'a System,
        influence: &'a Influence<'a>,
        places: &'a [Span],
        bounds: Bounds,
        search: &'a mut Search<'s>,
    ) -> Self {
        Self { system, influence, runner: OnceCell::new(), conditions: Conditions::new(system), places, bounds, search }
    }

    /// A decision is missing if its run could not be lifted. With no goals, there is one for a goal that is never reached.
    pub(super) fn decide(
        &mut self,
        cone: Option<&Cone>,
        goals: &[usize],
        budget: Option<usize>,
    ) -> Vec<Option<Decision>> {
        let is_whole = cone.is_none();
        let mut slice = cone.map_or_else(|| self.system.clone(), |cone| self.influence.slice(cone));
        slice.goals = goals.iter().map(|goal| self.system.goals[*goal].clone()).collect();
        let mut places: Vec<_> = goals.iter().map(|goal| self.places[*goal]).collect();
        if goals.is_empty() {
            slice.goals.push(Goal::reaching(Term::FALSE));
            places.push(self.system.sites[0].span);
        }
        let decisions = (self.search)(&slice, &places, Effort::new(self.bounds, budget));
        let (terms, runner) = (Conditions::new(&slice).terms, OnceCell::new());
        let lifted = |mut decision: Decision| {
            decision.lead_up.take_if(|_| decision.verdict != Verdict::Errored);
            for run in decision.witness.iter_mut().chain(&mut decision.lead_up).filter(|_| !is_whole) {
                let whole = self.runner.get_or_init(|| Runner::new(self.system));
                *run = whole.lift(runner.get_or_init(|| Runner::new(&slice)), run)?;
            }
            let is_unmet =
                |index: &usize| decision.unmet.iter().any(|own| terms[*own] == self.conditions.terms[*index]);
            decision.unmet = (0..self.conditions.terms.len()).filter(is_unmet).collect();
            Some(decision)
        };
        decisions.into_iter().map(lifted).collect()
    }
}
