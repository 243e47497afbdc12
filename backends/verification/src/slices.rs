//! Decides each goal in the slice of the system that it depends on, the cheap ones first.
//!
//! A slice has every run of the system, so what it cannot reach is unreachable. It may have more, so a witness counts
//! only once it is lifted. The faults that it leaves out are sought in slices of their own. Whatever does not go
//! plainly is decided again in an exact slice, which has the system's runs and no others.

mod searcher;

use pipeline_diagnostics::Span;
use pipeline_search::Bounds;
use pipeline_steps::{Cone, Hazard, Influence, Reduction, Slot, Storage, System};

use self::searcher::Searcher;
pub(crate) use self::searcher::{Effort, Search};
use crate::evidence::Decision;
use crate::verdict::Verdict;

/// Each slice is tried up to this many states before any is searched further.
const TRIAL_STATES: usize = 1 << 14;
/// A guess, for putting slices in order.
const BITS_OF_A_NUMBER: u32 = 16;

/// What is asked of one cone.
struct Question {
    cone: Cone,
    stored: Vec<Slot>,
    bits: u32,
    /// With none, it asks whether a fault can happen.
    goals: Vec<usize>,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Untried,
    Large,
    /// It has been tried together with others, too.
    Alone,
}

#[derive(Clone, Default)]
enum Answer {
    #[default]
    Open,
    /// Its run is none of the whole system.
    Unlifted,
    /// A witness, or the verdict of an exact slice.
    Final(Decision),
    /// There is no witness, but a fault outside the slice would matter.
    Tentative { decision: Decision, lacks_blocks: bool },
}

struct Planner<'a, 's> {
    system: &'a System,
    influence: &'a Influence<'a>,
    searcher: Searcher<'a, 's>,
    questions: Vec<Question>,
    answers: Vec<Answer>,
    /// The faults that no complete search has had in its slice.
    unchecked: Vec<Hazard>,
    /// The result of a search for faults that was cut short.
    doubt: Option<Decision>,
    has_fault: bool,
}

pub(crate) fn decide_in_slices(
    system: &System,
    places: &[Span],
    bounds: Bounds,
    search: &mut Search<'_>,
) -> Vec<Decision> {
    if !system.options.mode.uses(Reduction::Slices) {
        return search(system, places, Effort::new(bounds, None));
    }
    let influence = &Influence::new(system);
    let mut planner = Planner {
        system,
        influence,
        searcher: Searcher::new(system, influence, places, bounds, search),
        questions: Vec::new(),
        answers: vec![Answer::Open; places.len()],
        unchecked: influence.hazards().iter().copied().filter(|hazard| hazard.is_fault).collect(),
        doubt: None,
        has_fault: false,
    };
    (0..places.len()).for_each(|goal| planner.ask_of_goal(goal));
    planner.answer_questions();
    planner.conclude()
}

impl Planner<'_, '_> {
    fn cone_of(&self, goals: &[usize], is_exact: bool) -> Cone {
        let goals = || goals.iter().map(|goal| &self.system.goals[*goal]);
        let named =
            goals().flat_map(|goal| &goal.named_states).map(|(state, _)| self.system.outline[*state].activity());
        let named: Vec<_> = named.collect();
        let terms = goals().flat_map(|goal| goal.terms()).chain(&named);
        // A lasso cannot be checked by lifting it: that the way out is blocked elsewhere shows on no one run.
        if is_exact || goals().any(|goal| goal.liveness.is_some()) {
            return self.influence.exact_cone(terms);
        }
        self.influence.cone(terms)
    }

    fn question(&self, mut cone: Cone, goals: Vec<usize>) -> Question {
        self.influence.add_free_hazards(&mut cone);
        let stored: Vec<_> = self.system.stored().filter(|slot| cone.has(*slot)).collect();
        let width = |slot: &Slot| match self.system.slots[slot.index()].storage {
            Storage::UpTo(greatest) => greatest.ilog2() + 1,
            Storage::Transient | Storage::Open => BITS_OF_A_NUMBER,
        };
        Question { bits: stored.iter().map(width).sum(), stored, cone, goals, stage: Stage::Untried }
    }

    fn ask_of_goal(&mut self, goal: usize) {
        let question = self.question(self.cone_of(&[goal], false), vec![goal]);
        match self.questions.iter_mut().find(|known| known.stored == question.stored) {
            Some(known) => {
                known.cone.join(&question.cone);
                known.goals.push(goal);
            }
            None => self.questions.push(question),
        }
    }

    /// Later hazards come first: their cones tend to hold the earlier ones.
    fn ask_of_faults(&mut self) {
        let mut unasked = self.unchecked.clone();
        while let Some(hazard) = unasked.pop() {
            let question = self.question(self.influence.cone_of_hazard(hazard), Vec::new());
            unasked.retain(|hazard| !question.cone.covers(*hazard));
            self.questions.push(question);
        }
    }

    fn answer_questions(&mut self) {
        let mut faults_matter = false;
        loop {
            if !faults_matter && self.answers.iter().any(|answer| matches!(answer, Answer::Tentative { .. })) {
                faults_matter = true;
                self.ask_of_faults();
            }
            let urgency = |it: &Question| (it.stage != Stage::Untried, it.bits, it.goals.is_empty());
            let next = (0..self.questions.len()).min_by_key(|index| urgency(&self.questions[*index]));
            let Some(mut question) = next.map(|index| self.questions.remove(index)) else { return };
            let is_settled = self.has_fault || self.doubt.is_some();
            if question.goals.is_empty() && (is_settled || !self.unchecked.iter().any(|it| question.cone.covers(*it))) {
                continue;
            }
            if question.stage != Stage::Untried || self.questions.is_empty() {
                let states = self.answer(&question, None);
                self.answer_together(&question, states);
            } else if self.answer(&question, Some(TRIAL_STATES)).is_none() && self.reopen(&mut question) {
                self.questions.push(Question { stage: Stage::Large, ..question });
            }
        }
    }

    /// Leaves a question its open goals, and tells whether it is still worth asking.
    fn reopen(&self, question: &mut Question) -> bool {
        let is_of_faults = question.goals.is_empty();
        question.goals.retain(|goal| matches!(self.answers[*goal], Answer::Open));
        is_of_faults || !question.goals.is_empty()
    }

    /// Large slices that overlap may have much the same states, so those that are like the last one get one search.
    /// If the last one was decided, in `states`, theirs may take a few times as many. Otherwise it is their only one.
    fn answer_together(&mut self, last: &Question, states: Option<usize>) {
        let is_alike = |it: &mut Question| {
            let is_due = if states.is_some() { it.stage == Stage::Large } else { it.stage != Stage::Untried };
            is_due && last.stored.iter().any(|slot| it.cone.has(*slot))
        };
        let mut alike: Vec<_> = self.questions.extract_if(.., is_alike).collect();
        if alike.len() > 1 {
            let mut cone = self.influence.cone([]);
            alike.iter().for_each(|question| cone.join(&question.cone));
            let together = self.question(cone, alike.iter().flat_map(|question| question.goals.clone()).collect());
            self.answer(&together, states.map(|states| 4 * states.max(TRIAL_STATES)));
            alike.iter_mut().for_each(|question| question.stage = Stage::Alone);
            alike.retain_mut(|question| self.reopen(question));
        }
        self.questions.extend(alike);
    }

    /// Gives the states that it took, unless something is undecided. That stays open if there is a `budget`.
    fn answer(&mut self, Question { cone, goals, .. }: &Question, budget: Option<usize>) -> Option<usize> {
        let decisions = self.searcher.decide(Some(cone), goals, budget);
        let found = || decisions.iter().flatten();
        if found().any(|decision| decision.witness.is_none() && decision.verdict.is_decided()) {
            self.unchecked.retain(|hazard| !cone.covers(*hazard));
        }
        self.has_fault |= found().any(is_fault);
        let undecided = found().find(|decision| decision.verdict == Verdict::Inconclusive);
        let states = undecided.is_none().then(|| found().map(|decision| decision.states).max().unwrap_or(0));
        if goals.is_empty() && budget.is_none() {
            self.doubt = undecided.cloned();
        }
        let mut left_out = self.influence.hazards().iter().filter(|hazard| !cone.covers(**hazard));
        let (is_exact, lacks_blocks) = (left_out.clone().next().is_none(), left_out.any(|hazard| !hazard.is_fault));
        for (goal, decision) in goals.iter().zip(decisions) {
            self.answers[*goal] = match decision {
                None => Answer::Unlifted,
                Some(decision) if budget.is_some() && !decision.verdict.is_decided() => Answer::Open,
                Some(decision) if is_exact || decision.witness.is_some() => Answer::Final(decision),
                Some(decision) => Answer::Tentative { decision, lacks_blocks },
            };
        }
        states.filter(|_| goals.iter().all(|goal| !matches!(self.answers[*goal], Answer::Open)))
    }

    fn goals_where(&self, test: impl Fn(&Answer) -> bool) -> Vec<usize> {
        (0..self.answers.len()).filter(|goal| test(&self.answers[*goal])).collect()
    }

    fn conclude(mut self) -> Vec<Decision> {
        let is_unsafe = self.has_fault || (self.doubt.is_none() && !self.unchecked.is_empty());
        if !is_unsafe {
            // If all runs are soon blocked elsewhere, a pass is empty and an endless counter has an end.
            let goals = self.goals_where(|answer| matches!(answer, Answer::Tentative { lacks_blocks: true, .. }));
            self.decide_again(Some(&self.cone_of(&goals, true)), &goals, Some(TRIAL_STATES));
        }
        let goals = self.goals_where(|answer| match answer {
            Answer::Open | Answer::Unlifted => true,
            Answer::Tentative { .. } => is_unsafe,
            Answer::Final(_) => false,
        });
        self.decide_again(Some(&self.cone_of(&goals, true)), &goals, None);
        // What is left met an overflow outside its slice.
        let goals = self.goals_where(|answer| matches!(answer, Answer::Unlifted));
        self.decide_again(None, &goals, None);
        let note = "the case does not depend on this, but a step that may fail does";
        let doubt = self.doubt.map(|doubt| Decision {
            findings: doubt.findings.into_iter().map(|finding| finding.with_note(note)).collect(),
            ..doubt
        });
        let decision = |answer| match (answer, &doubt) {
            (Answer::Tentative { decision, .. }, Some(doubt)) if decision.verdict.is_decided() => doubt.clone(),
            (Answer::Tentative { decision, .. } | Answer::Final(decision), _) => decision,
            (Answer::Open | Answer::Unlifted, _) => unreachable!("the whole system has nothing to lift"),
        };
        self.answers.into_iter().map(decision).collect()
    }

    fn decide_again(&mut self, cone: Option<&Cone>, goals: &[usize], budget: Option<usize>) {
        if goals.is_empty() {
            return;
        }
        for (goal, decision) in goals.iter().zip(self.searcher.decide(cone, goals, budget)) {
            let is_decided = decision.as_ref().is_some_and(|decision| decision.verdict.is_decided());
            // A fault that a slice has met stands if the time is up before it is met again.
            let is_cut_short = decision.as_ref().is_some_and(|decision| decision.verdict == Verdict::Inconclusive);
            let had_fault = matches!(&self.answers[*goal], Answer::Tentative { decision, .. } if is_fault(decision));
            if is_decided || (budget.is_none() && !(is_cut_short && had_fault)) {
                self.answers[*goal] = decision.map_or(Answer::Unlifted, Answer::Final);
            }
        }
    }
}

fn is_fault(decision: &Decision) -> bool {
    matches!(decision.verdict, Verdict::Errored | Verdict::NotSupported)
}
