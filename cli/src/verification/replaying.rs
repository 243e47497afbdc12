//! Replays a witness or a scenario on its case.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::time::{Instant, SystemTime};

use anyhow::{Result, ensure};
use pipeline_cases::{Blocked, Cases, Group, Part, Trace, stand_in};
use pipeline_diagnostics::{Diagnostic, Span, codes};
use pipeline_ir::{Case, CaseHeading};
use pipeline_model::{Database, Db};
use pipeline_steps::{Mode, Moment, Options, System, Time, Unvalued, lower};
use pipeline_tokens::Questions;
use pipeline_verification::{Replayed, Replayer, Shortfall, Verdict, explain};
use pipeline_witness::{Listing, Objection, Reading, Report, Subject, Witness, report_json};

use super::Folders;
use super::artifacts::write_witness;
use crate::exit::Exit;
use crate::limits::Limits;
use crate::output::write_report;
use crate::render::counted;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Status {
    Valid,
    Inconclusive,
    Invalid,
    Errored,
}

impl Status {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Valid => "valid",
            Self::Inconclusive => "inconclusive",
            Self::Invalid => "invalid",
            Self::Errored => "errored",
        }
    }

    pub(crate) fn exit(self) -> Exit {
        match self {
            Self::Valid => Exit::Success,
            Self::Inconclusive => Exit::Undecided,
            Self::Invalid | Self::Errored => Exit::Findings,
        }
    }

    /// A witness that is a run has passed its own re-verification.
    pub(crate) fn verdict(self) -> Verdict {
        match self {
            Self::Valid => Verdict::Passed,
            Self::Inconclusive => Verdict::Inconclusive,
            Self::Invalid => Verdict::Failed,
            Self::Errored => Verdict::Errored,
        }
    }
}

pub(crate) struct Replay<'a> {
    pub(crate) db: &'a Database,
    pub(crate) options: Options,
    /// Given if Spin is to confirm the result: the flag that cancels it.
    pub(crate) spin: Option<&'a AtomicBool>,
    pub(crate) limits: &'a Limits,
    /// A witness has to end in its case's goal. A scenario need not.
    pub(crate) must_reach_goal: bool,
    /// Where a valid run is written out again.
    pub(crate) folders: Option<&'a Folders>,
}

pub(crate) struct Outcome {
    pub(crate) status: Status,
    pub(crate) message: String,
    pub(crate) findings: Vec<Diagnostic>,
    pub(crate) case: Option<CaseHeading>,
    pub(crate) artifacts: Option<PathBuf>,
    pub(crate) run: Option<Followed>,
}

/// A valid run.
pub(crate) struct Followed {
    system: System,
    /// What its case calls the subject.
    subject: String,
    moments: Vec<Moment>,
    loops_to: Option<usize>,
}

impl Followed {
    pub(crate) fn witness<'a>(&'a self, case: &'a CaseHeading) -> Witness<'a> {
        let subject = Subject { system: &self.system, case: &case.name, name: &self.subject };
        Witness { subject, passes: true, run: &self.moments, loops_to: self.loops_to }
    }
}

impl Outcome {
    pub(crate) fn errored(message: String) -> Self {
        Self { status: Status::Errored, message, findings: Vec::new(), case: None, artifacts: None, run: None }
    }

    fn of(case: &CaseHeading, status: Status, findings: Vec<Diagnostic>) -> Self {
        let message = findings.first().map(|finding| finding.message.clone()).unwrap_or_default();
        Self { status, findings, case: Some(case.clone()), ..Self::errored(message) }
    }

    fn blocked(case: &CaseHeading, blocked: Option<&Blocked>) -> Self {
        let status =
            if blocked.is_none_or(|blocked| blocked.is_error) { Status::Errored } else { Status::Inconclusive };
        Self::of(case, status, blocked.map(|blocked| blocked.reasons.clone()).unwrap_or_default())
    }

    /// The text of `validation/report.json`.
    pub(crate) fn report(&self, replay: &Replay<'_>, case: &str, started: (SystemTime, Instant)) -> String {
        report_json(&Report {
            case,
            verdict: self.status.verdict(),
            message: Some(&self.message),
            options: replay.options,
            tick: None,
            method: "replay",
            states: 0,
            steps: None,
            timeout: replay.limits.timeout,
            started: started.0,
            duration: started.1.elapsed(),
        })
    }
}

/// `place` is the witness's file as a whole.
pub(crate) fn replay_listing(
    replay: &Replay<'_>,
    heading: &CaseHeading,
    listing: &Listing,
    place: Span,
) -> Result<Outcome> {
    replay.on_case(heading, place, Some(listing), |subject, case| {
        if !matches!(replay.options.time, Time::Library(_)) && pipeline_tokens::has_moves(listing, &case.subject) {
            return Err(Objection {
                message: "this is a witness of `--semantics library`: add that option".into(),
                range: None,
            });
        }
        if listing.passes.is_some_and(|passes| passes != case.passes_if_reached) {
            let verdict = if case.passes_if_reached { "passes" } else { "fails" };
            return Err(Objection {
                message: format!("`prop` has the wrong sign: with a witness, this case {verdict}"),
                range: None,
            });
        }
        Ok(subject.read_listing(listing))
    })
}

/// The witness of a finding of `verify --subject`. It is valid if it is a run.
pub(crate) fn replay_finding(
    replay: &Replay<'_>,
    part: &Part<'_>,
    name: &str,
    listing: &Listing,
    place: Span,
) -> Result<Outcome> {
    ensure!(
        !matches!(replay.options.time, Time::Library(_)),
        "the witness of a finding does not go with `--semantics library`"
    );
    let heading = CaseHeading { name: [part.heading.name.clone(), vec![name.into()]].concat(), ..part.heading };
    match part.lower(replay.db) {
        Ok(group) => {
            let (replay, case) = (Replay { must_reach_goal: false, ..*replay }, stand_in(&group.subject, heading));
            replay.on_lowered(&group, &case, place, None, |subject, _| Ok(subject.read_listing(listing)))
        }
        Err(blocked) => Ok(Outcome::blocked(&heading, Some(&blocked))),
    }
}

pub(crate) fn replay_trace(replay: &Replay<'_>, trace: &Trace) -> Result<Outcome> {
    match (&trace.run, trace.findings.first()) {
        (Some((heading, scenario)), _) => {
            replay.on_case(heading, trace.span, None, |subject, _| subject.read_scenario(scenario))
        }
        (None, Some(finding)) => {
            Ok(Outcome { findings: trace.findings.clone(), ..Outcome::errored(finding.message.clone()) })
        }
        (None, None) => Ok(Outcome::errored("the trace or its model has syntax errors".into())),
    }
}

impl Replay<'_> {
    fn on_case(
        &self,
        heading: &CaseHeading,
        place: Span,
        listing: Option<&Listing>,
        read: impl FnOnce(Subject<'_>, &Case) -> Result<Reading, Objection>,
    ) -> Result<Outcome> {
        let cases: &Cases = super::cases_under(self.db, self.db.file(heading.span.file), self.options.time);
        let found = cases
            .groups
            .iter()
            .find_map(|group| Some((group, group.subject.cases.iter().find(|case| case.heading == *heading)?)));
        match found {
            Some((group, case)) => self.on_lowered(group, case, place, listing, read),
            None => Ok(Outcome::blocked(heading, cases.blocked.iter().find(|blocked| blocked.heading == *heading))),
        }
    }

    fn on_lowered(
        &self,
        group: &Group,
        case: &Case,
        place: Span,
        listing: Option<&Listing>,
        read: impl FnOnce(Subject<'_>, &Case) -> Result<Reading, Objection>,
    ) -> Result<Outcome> {
        let heading = &case.heading;
        let outcome = |status, findings| Outcome::of(heading, status, findings);
        let (system, retraced) = match Questions::new(&group.subject, &[case], self.options).zip(listing) {
            Some((questions, listing)) => {
                let (system, replayed) = questions.retrace(listing, self.must_reach_goal, self.limits.bounds());
                (system, Some(replayed))
            }
            None => (lower(&group.subject, &[case], Options { mode: Mode::Scripted, ..self.options }), None),
        };
        let subject = Subject { system: &system, case: &heading.name, name: &case.subject };
        let invalid = |Objection { message, range }| {
            outcome(
                Status::Invalid,
                vec![Diagnostic::new(
                    codes::INVALID_WITNESS,
                    range.map_or(place, |range| range.in_file(place.file)),
                    message,
                )],
            )
        };
        let undecided =
            |message: String| outcome(Status::Inconclusive, vec![Diagnostic::new(codes::UNDECIDED, place, message)]);
        let reading = match read(subject, case) {
            Ok(reading) => reading,
            Err(objection) => return Ok(invalid(objection)),
        };
        let last = reading.script.steps.len() - 1;
        let loops_to = case.liveness.as_ref().map(|_| reading.script.loops_to.unwrap_or(last));
        let is_given =
            |unvalued: &Unvalued| reading.script.steps[0].settings.iter().any(|(slot, _)| *slot == unvalued.wanted);
        let is_sampled = system.goals[0].sampled.is_some() && !system.unvalued.iter().all(is_given);
        let goal = self.must_reach_goal.then_some(0);
        let replayed =
            retraced.unwrap_or_else(|| Replayer::new(&system).replay(&reading.script, goal, self.limits.bounds()));
        let is_decided =
            !matches!(replayed, Replayed::Stopped { .. } | Replayed::TooMany { .. } | Replayed::TooWide { .. });
        if let Some(is_cancelled) = self.spin.filter(|_| is_decided) {
            // Of a lasso, Spin confirms the steps.
            let product = pipeline_promela::scripted(&system, &reading.script, goal.filter(|_| loops_to.is_none()));
            let is_run = loops_to.is_some() && matches!(replayed, Replayed::MissesGoal(_));
            let second = super::spin::decide(&product, &[place], self.limits.bounds(), is_cancelled)?.remove(0);
            if !matches!(second.verdict, Verdict::Passed | Verdict::Failed) {
                return Ok(outcome(Status::Inconclusive, second.findings));
            }
            ensure!(
                second.witness.is_some() == (is_run || matches!(replayed, Replayed::Valid(_))),
                "Spin and the built-in replay disagree about this witness; this is a bug in pipeline"
            );
        }
        Ok(match replayed {
            Replayed::Valid(run) => {
                let witness = Witness { subject, passes: case.passes_if_reached, run: &run, loops_to };
                let (artifacts, findings) = self.write_again(group, heading, &system, witness)?;
                let ending = match witness.sequel() {
                    _ if !self.must_reach_goal => String::new(),
                    Some(sequel) => format!(" that decides the case: {sequel}"),
                    None => " that ends in the goal of the case".to_owned(),
                };
                let confirmed =
                    self.spin.map_or("", |_| loops_to.map_or(", confirmed by Spin", |_| "; Spin confirms its steps"));
                Outcome {
                    message: format!("a run of {}{ending}{confirmed}", counted(last, "step")),
                    artifacts,
                    run: Some(Followed { system, subject: case.subject.clone(), moments: run, loops_to }),
                    ..outcome(Status::Valid, findings)
                }
            }
            Replayed::MissesGoal(Shortfall::Undecided(reason)) => outcome(Status::Inconclusive, vec![*reason]),
            Replayed::Disagrees { .. } | Replayed::MissesGoal(_) if is_sampled => {
                undecided("no run was found, but the file leaves out an attribute that may start with any value".into())
            }
            Replayed::Disagrees { step, nearest } => invalid(subject.objection(&reading, step, nearest.as_ref())),
            Replayed::MissesGoal(shortfall) => invalid(subject.shortfall(&reading, &shortfall, case.seeks)),
            Replayed::Stopped { step, fault } => {
                let (kind, finding) = explain(&system, fault);
                let status =
                    if Verdict::from(kind) == Verdict::Errored { Status::Errored } else { Status::Inconclusive };
                Outcome { message: format!("step {step}: {}", finding.message), ..outcome(status, vec![finding]) }
            }
            Replayed::TooWide { step } => {
                undecided(format!("step {step} has more than {} alternatives", pipeline_steps::MOST_ALTERNATIVES))
            }
            Replayed::TooMany { step, most } => undecided(format!(
                "step {step}: more than {most} runs agree with the file so far; raise `--max-states`"
            )),
        })
    }

    fn write_again(
        &self,
        group: &Group,
        heading: &CaseHeading,
        system: &System,
        witness: Witness<'_>,
    ) -> Result<(Option<PathBuf>, Vec<Diagnostic>)> {
        let Some(folders) = self.folders else { return Ok((None, Vec::new())) };
        let (folder, start) = (folders.of(heading), Instant::now());
        let finding = write_witness(self.db, &folder, group, heading, witness)?;
        let report = Report {
            case: &witness.subject.qualified_case(),
            verdict: if witness.passes { Verdict::Passed } else { Verdict::Failed },
            message: None,
            options: system.options,
            tick: system.stated_tick(),
            method: "replay",
            states: witness.run.len() as u64,
            steps: Some(witness.run.len() - 1),
            timeout: self.limits.timeout,
            started: SystemTime::now(),
            duration: start.elapsed(),
        };
        write_report(&folder.join("report.json"), &report_json(&report))?;
        folders.ignore_by_default()?;
        Ok((Some(folder), finding.into_iter().collect()))
    }
}
