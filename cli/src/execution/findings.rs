//! What a run or a search has found, as diagnostics on the model.

use pipeline_diagnostics::{Diagnostic, codes};
use pipeline_execution::{Bound, Cause, End, Endless, Exploration, Outcome, Schedule, Stop};
use pipeline_ir::Program;
use pipeline_ir::code::FaultKind;

use super::Presenter;

const MOST_RACES: usize = 3;
const MOST_SCHEDULE: usize = 200;

fn with_schedule(diagnostic: Diagnostic, schedule: &Schedule) -> Diagnostic {
    match schedule.to_string() {
        text if text.len() > MOST_SCHEDULE => {
            diagnostic.with_note("the schedule that leads here is in the report with `--format json`")
        }
        text => diagnostic.with_note(format!("schedule: {text}")),
    }
}

impl Presenter<'_> {
    /// The error or the deadlock that an outcome is.
    pub(crate) fn failure(&self, outcome: &Outcome) -> Option<Diagnostic> {
        let (program, sources) = (&self.lowered.program, &self.lowered.sources);
        let diagnostic = match (&outcome.fault, outcome.end) {
            (Some(fault), _) => {
                let code =
                    if fault.kind == FaultKind::Violated { codes::VIOLATED_CONSTRAINT } else { codes::RUN_FAILED };
                Diagnostic::new(code, self.span(fault.site), fault.message(program, sources))
            }
            (None, End::Deadlock) => {
                let mut waits = outcome.waiting.iter().take(10).map(|waiting| self.wait(waiting));
                let (site, first) =
                    waits.next().unwrap_or_else(|| (program.objects[Program::ROOT].site, "waits".to_owned()));
                let message = format!("`{}` {first}, and nothing else can move", self.label(site));
                waits.fold(
                    Diagnostic::new(codes::DEADLOCK, self.span(site), message).with_label(first),
                    |it, (site, wait)| it.with_related(self.span(site), wait),
                )
            }
            (None, _) => return None,
        };
        Some(with_schedule(diagnostic, &outcome.schedule))
    }

    /// `what` is "run" or "search".
    pub(crate) fn unfinished(&self, what: &str, stop: &Stop, schedule: Option<&Schedule>) -> Diagnostic {
        let (program, sources) = (&self.lowered.program, &self.lowered.sources);
        let clock = if program.machines.is_empty() { "" } else { ", or stop the clock with `--until`" };
        let bounded = |reached, option| {
            let help = format!("give a greater `{option}`{clock}");
            (None, format!("the {what} stopped at its bound on {reached}"), Some(help))
        };
        let (site, message, help) = match stop {
            Stop::Limit(fault) => (Some(fault.site), fault.message(program, sources), None),
            Stop::Bound(Bound::States) if what == "run" => bounded("moves", "--max-states"),
            Stop::Bound(Bound::States) => bounded("states", "--max-states"),
            Stop::Bound(Bound::Memory) => bounded("memory", "--max-memory"),
            Stop::Bound(Bound::Time) => bounded("time", "--timeout"),
            Stop::Bound(Bound::Interrupt) => (None, format!("the {what} was interrupted"), None),
            Stop::Repeats => {
                let help = "stop the clock with `--until`, or see with `pipeline explore` whether any schedule ends";
                (None, "the run has come back to where it was, so it never ends".to_owned(), Some(help.to_owned()))
            }
            Stop::ScheduleEnded => (None, "the schedule ends before the run does".to_owned(), None),
            Stop::ScheduleMisfits => (None, "the schedule does not fit the model".to_owned(), None),
        };
        let diagnostic =
            Diagnostic::new(codes::UNFINISHED, self.span(site.unwrap_or(program.objects[Program::ROOT].site)), message);
        schedule.into_iter().fold(Diagnostic { help, ..diagnostic }, with_schedule)
    }

    pub(crate) fn findings(&self, exploration: &Exploration) -> Vec<Diagnostic> {
        let mut findings: Vec<Diagnostic> = Vec::new();
        let mut seen = foldhash::HashSet::default();
        let failures = exploration
            .outcomes
            .iter()
            .filter(|it| it.fault.is_some() || it.end == End::Deadlock && seen.insert(&it.waiting));
        findings.extend(failures.take(100).filter_map(|outcome| self.failure(outcome)));
        let mut pairs = Vec::new();
        for (position, outcome) in exploration.outcomes.iter().enumerate() {
            let Some(Cause::Race { from, first, second }) = outcome.cause else { continue };
            let (one, other) = (self.span(first), self.span(second));
            let is_statement = |site| self.lowered.program.states.values().all(|state| state.site != site);
            if one != other
                && is_statement(first)
                && pairs.len() < MOST_RACES
                && !pairs.contains(&(one.min(other), one.max(other)))
            {
                pairs.push((one.min(other), one.max(other)));
                let message = format!(
                    "`{}` and `{}` can go in either order, and the outcome depends on it",
                    self.label(first),
                    self.label(second)
                );
                let race =
                    Diagnostic::new(codes::RACE, one, message).with_label(format!("first in outcome {}", position + 1));
                findings.push(race.with_related(other, format!("first in outcome {}", from + 1)));
            }
        }
        if let Some(Endless { schedule, is_trap: true, time_passes: false, site }) = &exploration.endless {
            let endless = Diagnostic::new(
                codes::ENDLESS_RUN,
                self.span(*site),
                "a run can go round here for ever, without time passing",
            );
            findings.push(with_schedule(endless, schedule));
        }
        findings.extend(
            exploration
                .stops
                .iter()
                .take(10)
                .map(|(stop, schedule)| self.unfinished("search", stop, schedule.as_ref())),
        );
        findings
    }
}
