//! `NAME.expected.json`: an entry, what it is given, and every outcome that it may have.

mod form;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::AtomicBool;

use anyhow::{Result, anyhow, bail};
use pipeline_diagnostics::{Diagnostic, TextRange, codes};
use pipeline_execution::{Reduction, Schedule, Setup, explore, run};
use pipeline_lowering::Request;
use pipeline_model::{Database, Db, File, Scope};
use serde_json::{Map, Value};

pub(crate) use self::form::Scenario;
use super::{Presenter, Ticker, find_entry, prepare};
use crate::limits::Limits;

pub(crate) enum Judgement {
    Passed,
    /// The differences, the findings behind them, and the scenario that would pass, unless the model has errors.
    Failed {
        differences: Vec<String>,
        findings: Vec<Diagnostic>,
        updated: Option<Box<Scenario>>,
    },
    Undecided(Vec<Diagnostic>),
}

impl Scenario {
    /// What `parse` has found wrong with the JSON, as a finding in the scenario's own text.
    pub(crate) fn malformed(db: &Database, path: &Path, text: &str, error: &serde_json::Error) -> Diagnostic {
        let line: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let start = text.floor_char_boundary(line + error.column().saturating_sub(1));
        let range = TextRange::new(start as u32, text.ceil_char_boundary(start + 1) as u32);
        let whole = error.to_string();
        let reason = whole.rsplit_once(" at line ").map_or(&*whole, |it| it.0);
        let words = [
            ("invalid type: ", "found "),
            ("unknown field", "there is no key"),
            ("duplicate field", "repeated key"),
            ("struct Scenario", "an object"),
            ("sequence", "list"),
            ("a map", "an object"),
            ("EOF while parsing", "the file ends within"),
        ];
        let reason = words.into_iter().fold(reason.to_owned(), |reason, (theirs, ours)| reason.replace(theirs, ours));
        let what = if error.is_data() { "this is not a scenario" } else { "the scenario is not JSON" };
        let file = db.scratch_file(path, text, Scope::Isolated).id(db);
        Diagnostic::new(codes::FAILED_SCENARIO, range.in_file(file), format!("{what}: {reason}"))
    }

    /// An error means that the scenario does not fit the model at all.
    pub(crate) fn judge(
        &self,
        db: &Database,
        file: File,
        limits: &Limits,
        is_cancelled: &AtomicBool,
    ) -> Result<Judgement> {
        let failed = |difference: &str, findings, updated| {
            Ok(Judgement::Failed { differences: vec![difference.to_owned()], findings, updated })
        };
        let entry = match find_entry(db, &[file], self.entry.as_deref()) {
            Ok(entry) => entry,
            Err(misuse) => {
                let errors: Vec<_> =
                    pipeline_check::check_file(db, file).into_iter().filter(Diagnostic::is_fatal).collect();
                return if errors.is_empty() { Err(misuse) } else { failed("the model has errors", errors, None) };
            }
        };
        let values = self.outcomes.iter().flatten().filter_map(|outcome| outcome.get("values")?.as_object());
        let mut seen = BTreeSet::new();
        let observe = values.flat_map(Map::keys).filter(|name| seen.insert(*name)).cloned().collect();
        let (lowered, obstacles) =
            prepare(db, entry, Request { set: self.set.clone(), send: self.send.clone(), observe });
        match (obstacles.first(), &lowered.misuse) {
            (Some(_), _) if self.refused.is_some() => return Ok(Judgement::Passed),
            (Some(first), _) => {
                let is_new = self.outcomes.is_none() && !first.is_fatal();
                let updated = is_new.then(|| Box::new(Self { refused: Some(first.message.clone()), ..self.clone() }));
                return failed("the model cannot be run", obstacles, updated);
            }
            (None, Some(misuse)) => bail!("{misuse}"),
            (None, None) => {}
        }
        let until = self.until.as_ref().map(|it| {
            it.as_f64()
                .filter(|it| (0.0..1e24).contains(it))
                .ok_or_else(|| anyhow!("`until` must be a number of seconds"))
        });
        let setup = Setup {
            observed: lowered.observed.clone(),
            visits: self.lists("visits"),
            objects: false,
            until: until.transpose()?,
            bounds: limits.bounds(),
        };
        let schedule =
            self.schedule.as_deref().map(str::parse::<Schedule>).transpose().map_err(|reason| anyhow!(reason))?;
        let (presenter, program, sources) =
            (Presenter::new(db, lowered, setup.visits), &lowered.program, &lowered.sources);
        let found = Ticker::watch(is_cancelled, |ticker| match &schedule {
            Some(schedule) => {
                let run = run(program, sources, &setup, schedule, None, &mut |moves| {
                    ticker.show(|| format!("{moves} moves"))
                });
                (
                    vec![run.outcome],
                    run.stop.into_iter().map(|stop| presenter.unfinished("run", &stop, None)).collect::<Vec<_>>(),
                )
            }
            None => {
                let found = explore(program, sources, &setup, Reduction::PartialOrder, &mut |it| {
                    ticker.show(|| format!("{} states", it.states))
                });
                (
                    found.outcomes,
                    found
                        .stops
                        .iter()
                        .map(|(stop, schedule)| presenter.unfinished("search", stop, schedule.as_ref()))
                        .collect(),
                )
            }
        });
        let Some((outcomes, stops)) = found else { return Ok(Judgement::Undecided(Vec::new())) };
        if !stops.is_empty() {
            return Ok(Judgement::Undecided(stops));
        }
        let reached: Vec<_> = outcomes.iter().map(|outcome| presenter.json(outcome)).collect();
        let (differences, strangers) = self.differences(&reached);
        if differences.is_empty() {
            return Ok(Judgement::Passed);
        }
        let findings = strangers.into_iter().filter_map(|position| presenter.failure(&outcomes[position])).collect();
        let mut recorded: Vec<_> = reached.iter().map(|outcome| self.recorded(outcome)).collect();
        let mut seen = BTreeSet::new();
        recorded.retain(|outcome| seen.insert(Value::from(outcome.clone()).to_string()));
        Ok(Judgement::Failed {
            differences,
            findings,
            updated: Some(Box::new(Self { refused: None, outcomes: Some(recorded), ..self.clone() })),
        })
    }
}
