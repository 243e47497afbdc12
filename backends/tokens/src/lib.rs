//! Verification cases under the token semantics: `verify --semantics library`.
//!
//! The search is that of `pipeline_execution`. What it finds is written down as a step system whose only runs are the
//! witnesses, so that every writer, table and picture of the step semantics serves here too.

mod recording;
mod retracing;
mod verdicts;

use std::hash::{Hash, Hasher};
use std::sync::atomic::AtomicBool;

use pipeline_diagnostics::Span;
use pipeline_execution::{Bounds, Deed, Open, Progress, Reduction, Teller};
use pipeline_ir::{Case, Subject};
use pipeline_steps::{Event, Moment, Options, System, Time};
use pipeline_verification::{Decision, Lasso};

use self::recording::Recorder;
pub use self::retracing::has_moves;

/// Some cases of one subject.
pub struct Questions<'a> {
    subject: &'a Subject,
    /// Their positions among the subject's.
    cases: Vec<usize>,
    open: Open<'a>,
    recorder: Recorder<'a>,
}

impl<'a> Questions<'a> {
    /// None unless the options ask for the token semantics.
    pub fn new(subject: &'a Subject, cases: &[&Case], options: Options) -> Option<Self> {
        let Time::Library(environment) = options.time else { return None };
        let position = |case: &&Case| subject.cases.iter().position(|it| it.heading == case.heading);
        Some(Self {
            subject,
            cases: cases.iter().filter_map(position).collect(),
            open: Open::new(subject, environment),
            recorder: Recorder::new(subject, cases, options),
        })
    }

    /// It has a goal for each case, and no run.
    pub fn system(&self) -> &System {
        self.recorder.system()
    }

    /// `places` has the span of each case. The runs of the decisions are for `record`.
    pub fn decide(
        &self,
        places: &[Span],
        bounds: Bounds,
        is_cancelled: &AtomicBool,
        progress: &mut dyn FnMut(Progress),
    ) -> Vec<Decision> {
        let reduces = self.system().options.mode.uses(pipeline_steps::Reduction::Orders);
        let reduction = if reduces { Reduction::PartialOrder } else { Reduction::None };
        let answers = self.open.decide(&self.cases, reduction, bounds, is_cancelled, progress);
        answers
            .into_iter()
            .zip(places)
            .enumerate()
            .map(|(goal, (answer, place))| self.decision(goal, answer, *place))
            .collect()
    }

    /// A system with the runs of these decisions, and the decisions with choices in that. Of a run with more than
    /// `most_values` only the length is kept. None if one is not a run.
    pub fn record(self, mut decisions: Vec<Decision>, most_values: usize) -> Option<(System, Vec<Decision>)> {
        let Self { open, mut recorder, .. } = self;
        let (listed, mut runs) = (recorder.listed(), Vec::new());
        for (decision, &case) in decisions.iter_mut().zip(&self.cases) {
            let Some(choices) = decision.witness.as_mut().or(decision.lead_up.as_mut()) else { continue };
            let (mut run, mut steps, lasso) = (Vec::<Moment>::new(), 0, decision.lasso);
            if Teller::length(choices) * recorder.system().slots.len() > most_values {
                choices.truncate(Teller::length(choices));
                continue;
            }
            Teller::new(&open, case, &listed).follow(choices, &mut |told| {
                let mut moment = recorder.moment(told);
                // The environment lets time pass grain by grain, but a reader wants one wait.
                let is_marked =
                    lasso.is_some_and(|Lasso { since, loops_to }| [since + 1, loops_to + 1].contains(&steps));
                let is_wait = |last: &mut Moment| last.happenings.first().is_some_and(|it| it.event == Event::Wait);
                if let Some(earlier) =
                    run.pop_if(|last| matches!(told.deeds[..], [Deed::Wait(_)]) && !is_marked && is_wait(last))
                {
                    let waited = &mut moment.happenings[0].values[0];
                    *waited = waited.saturating_add(earlier.happenings[0].values[0]);
                }
                if let Some((new, old)) = decision.lasso.as_mut().zip(lasso) {
                    new.since = if steps == old.since { run.len() } else { new.since };
                    new.loops_to = if steps == old.loops_to { run.len() } else { new.loops_to };
                }
                steps += 1;
                run.push(moment);
            })?;
            *choices = std::iter::once(runs.len() as u32).chain(std::iter::repeat(0)).take(run.len()).collect();
            runs.push(run);
        }
        Some((recorder.with_runs(&runs), decisions))
    }
}

/// All that the answers depend on besides the options, which is no name and no position.
impl Hash for Questions<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let Subject { program, cases, field_ranges, inputs, .. } = self.subject;
        let properties: Vec<_> = cases.iter().map(|case| (&case.condition, case.seeks, &case.liveness)).collect();
        (program, properties, field_ranges, inputs, &self.cases).hash(hasher);
    }
}
