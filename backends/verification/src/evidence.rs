//! From what a search found, whichever engine ran it, to the verdict that this justifies.

use pipeline_diagnostics::{Diagnostic, Span, codes};
use pipeline_search::Lasso;
use pipeline_steps::{Slot, StateIndex, StopKind, System, Term};

use crate::verdict::{Verdict, variable_name};

#[derive(Clone, Debug)]
pub struct Decision {
    pub verdict: Verdict,
    /// How many states it took to decide.
    pub states: usize,
    /// The witness, for `Replayer::follow`: a choice for initialization and for each step.
    pub witness: Option<Vec<u32>>,
    /// How the witness of a liveness goal goes on.
    pub lasso: Option<Lasso>,
    /// Why the case is undecided, or why its pass is empty.
    pub findings: Vec<Diagnostic>,
    /// The run after which a step or the property fails.
    pub lead_up: Option<Vec<u32>>,
    /// Without a witness: the watched conditions that held in no state. The warnings are made from these.
    pub unmet: Vec<usize>,
}

impl Decision {
    pub fn witnessed(system: &System, goal: usize, states: usize, choices: Vec<u32>) -> Self {
        let verdict = if system.goals[goal].passes_if_reached { Verdict::Passed } else { Verdict::Failed };
        Self {
            verdict,
            states,
            witness: Some(choices),
            lasso: None,
            findings: Vec::new(),
            lead_up: None,
            unmet: Vec::new(),
        }
    }
}

/// What a search looks for.
pub struct Conditions {
    /// The condition of each goal or, with liveness, its trigger; and then whether each of `watched` is active.
    pub terms: Vec<Term>,
    pub watched: Vec<StateIndex>,
}

impl Conditions {
    pub fn new(system: &System) -> Self {
        let mut watched: Vec<_> =
            system.goals.iter().flat_map(|goal| &goal.named_states).map(|(state, _)| *state).collect();
        watched.sort();
        watched.dedup();
        let is_active = |state: &StateIndex| system.outline[*state].activity();
        let goals = system.goals.iter().map(|goal| goal.terms()[usize::from(goal.liveness.is_some())].clone());
        Self { terms: goals.chain(watched.iter().map(is_active)).collect(), watched }
    }
}

/// What is known of a goal that was not reached.
pub struct Evidence<'a> {
    pub states: usize,
    /// What kept a run from being followed or the goal from being tested, each with the run before it.
    pub faults: Vec<(StopKind, Diagnostic, Option<Vec<u32>>)>,
    /// Why the search is not complete.
    pub cut_short: Option<Diagnostic>,
    /// Whether the condition with this index held in some state.
    pub is_met: &'a dyn Fn(usize) -> bool,
}

impl Evidence<'_> {
    pub fn without_witness(mut self, system: &System, conditions: &Conditions, index: usize, place: Span) -> Decision {
        let (goal, states) = (&system.goals[index], self.states);
        let unmet = (0..conditions.terms.len()).filter(|index| !(self.is_met)(*index)).collect();
        let decided = |verdict, findings| Decision {
            verdict,
            states,
            witness: None,
            lasso: None,
            findings,
            lead_up: None,
            unmet,
        };
        if let Some((kind, finding, lead_up)) = self.faults.drain(..).rev().max_by_key(|(kind, ..)| *kind) {
            return Decision { lead_up, ..decided(kind.into(), vec![finding]) };
        }
        match self.cut_short.take().or_else(|| only_sampled(system, goal.sampled?)) {
            Some(finding) => decided(Verdict::Inconclusive, vec![finding]),
            None if goal.passes_if_reached => decided(Verdict::Failed, Vec::new()),
            None => decided(Verdict::Passed, self.emptiness(system, conditions, index, place)),
        }
    }

    fn emptiness(&self, system: &System, conditions: &Conditions, goal: usize, place: Span) -> Vec<Diagnostic> {
        if self.states == 0 {
            let finding = Diagnostic::new(
                codes::EMPTY_PASS,
                place,
                "this case passes only because its subject has no initial state",
            );
            return vec![finding.with_note(
                "every initial transition of some state has a false guard, or an `assert constraint` cannot be met",
            )];
        }
        let is_never_active = |state| {
            conditions.watched.binary_search(state).is_ok_and(|index| !(self.is_met)(system.goals.len() + index))
        };
        let mut dead: Vec<_> =
            system.goals[goal].named_states.iter().filter(|(state, _)| is_never_active(state)).collect();
        dead.sort();
        dead.dedup_by_key(|(state, _)| *state);
        let finding = |(state, span): &(StateIndex, Span)| {
            let state = &system.outline[*state];
            Diagnostic::new(
                codes::EMPTY_PASS,
                *span,
                format!("`{}` is never active, so this pass may be empty", state.path.trim_start_matches('.')),
            )
        };
        let mut findings: Vec<_> = dead.into_iter().map(finding).collect();
        if findings.is_empty() && system.goals[goal].liveness.is_some() && !(self.is_met)(goal) {
            findings.push(Diagnostic::new(
                codes::EMPTY_PASS,
                place,
                "this case passes only because its trigger never holds",
            ));
        }
        findings
    }
}

fn only_sampled(system: &System, slot: Slot) -> Option<Diagnostic> {
    let message = format!(
        "`{}` has no initial value, and only some of its infinitely many were tried",
        variable_name(system, slot)
    );
    let finding = Diagnostic::new(codes::UNDECIDED, system.slots[slot.index()].attribute.as_ref()?.1, message);
    Some(finding.with_help("give it a value with `:=`, or bound it with an `assert constraint`"))
}
