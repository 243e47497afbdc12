//! `NAME.expected.json`: an entry, what it is given, and every outcome that it may have.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;

use anyhow::{Result, anyhow, bail, ensure};
use pipeline_diagnostics::Diagnostic;
use pipeline_execution::{Reduction, Schedule, Setup, explore, run};
use pipeline_lowering::Request;
use pipeline_model::{Database, File};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Presenter, Ticker, find_entry, prepare};
use crate::limits::Limits;

const KEYS: [&str; 6] = ["end", "active", "active_paths", "values", "visits", "probability"];
const MOST_DIFFERENCES: usize = 5;

type Json = Map<String, Value>;

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Scenario {
    #[serde(skip_serializing_if = "Option::is_none")]
    entry: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    set: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    send: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    until: Option<serde_json::Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    schedule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refused: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    outcomes: Option<Vec<Json>>,
}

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
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let scenario: Self = serde_json::from_str(if text.trim().is_empty() { "{}" } else { text })?;
        ensure!(scenario.refused.is_none() || scenario.outcomes.is_none(), "it has both `refused` and `outcomes`");
        for (key, value) in scenario.outcomes.iter().flatten().flatten() {
            ensure!(KEYS.contains(&key.as_str()), "an outcome has no key `{key}`, only `{}`", KEYS.join("`, `"));
            ensure!(key != "values" || value.is_object(), "`values` must be an object");
        }
        Ok(scenario)
    }

    /// One outcome on each line, so that a change reads well in a diff.
    pub(crate) fn text(&self) -> Result<String> {
        let Value::Object(fields) = serde_json::to_value(self)? else { bail!("a scenario is an object") };
        let field = |(key, value): (String, Value)| match value {
            Value::Array(outcomes) if key == "outcomes" && !outcomes.is_empty() => {
                format!(
                    "  \"{key}\": [\n{}\n  ]",
                    outcomes.iter().map(|it| format!("    {it}")).collect::<Vec<_>>().join(",\n")
                )
            }
            value => format!("  \"{key}\": {value}"),
        };
        Ok(format!("{{\n{}\n}}\n", fields.into_iter().map(field).collect::<Vec<_>>().join(",\n")))
    }

    fn lists(&self, key: &str) -> bool {
        self.outcomes.iter().flatten().any(|outcome| outcome.contains_key(key))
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

    /// With the keys that the scenario lists already, or else those that say something.
    fn recorded(&self, outcome: &Json) -> Json {
        let is_new = self.outcomes.as_ref().is_none_or(Vec::is_empty);
        let is_telling = |key: &str, value: &Value| match (key, value) {
            ("active", Value::Array(states)) => !states.is_empty(),
            ("values", Value::Object(values)) => !values.is_empty(),
            ("probability", Value::Array(range)) => {
                range.iter().filter_map(Value::as_f64).any(|chance| chance.fract() != 0.0)
            }
            _ => false,
        };
        let kept = KEYS.into_iter().filter_map(|key| outcome.get_key_value(key));
        kept.filter(|(key, value)| *key == "end" || self.lists(key) || is_new && is_telling(key, value))
            .map(|it| (it.0.clone(), it.1.clone()))
            .collect()
    }

    /// In words, and the positions of the outcomes that are not listed.
    fn differences(&self, reached: &[Json]) -> (Vec<String>, Vec<usize>) {
        let Some(listed) = &self.outcomes else {
            let difference =
                if self.refused.is_some() { "the model is not refused" } else { "the scenario lists no outcomes yet" };
            return (vec![difference.to_owned()], Vec::new());
        };
        // An error or a deadlock must be expected in so many words.
        let allows = |expected: &Json, outcome: &Json| {
            let is_failure = matches!(outcome["end"].as_str(), Some("error" | "deadlock"));
            (!is_failure || expected.contains_key("end")) && includes(expected, outcome)
        };
        let strangers: Vec<_> = (0..reached.len())
            .filter(|&it| !from(listed, it).any(|expected| allows(expected, &reached[it])))
            .take(MOST_DIFFERENCES)
            .collect();
        let missing = listed
            .iter()
            .enumerate()
            .filter(|&(position, expected)| {
                self.schedule.is_none() && !from(reached, position).any(|outcome| allows(expected, outcome))
            })
            .map(|it| it.1);
        let reached = strangers
            .iter()
            .map(|&it| format!("reached, but not listed: {}", Value::from(self.recorded(&reached[it]))));
        let missing = missing
            .take(MOST_DIFFERENCES)
            .map(|expected| format!("listed, but not reached: {}", Value::from(expected.clone())));
        (reached.chain(missing).collect(), strangers)
    }
}

/// All the outcomes, from this position round to it. Recorded ones are in the order found, so a match comes at once.
fn from(outcomes: &[Json], position: usize) -> impl Iterator<Item = &Json> {
    let (before, after) = outcomes.split_at(position.min(outcomes.len()));
    after.iter().chain(before)
}

fn includes(expected: &Json, found: &Json) -> bool {
    expected.iter().all(|(key, expected)| found.get(key).is_some_and(|found| agrees(expected, found)))
}

/// A value equals a list of just itself, and none an empty list. Reals may differ by one part in a billion.
fn agrees(expected: &Value, found: &Value) -> bool {
    fn listed(value: &Value) -> &[Value] {
        match value {
            Value::Array(items) => items,
            Value::Null => &[],
            single => std::slice::from_ref(single),
        }
    }
    match (expected, found) {
        (Value::Array(_), _) | (_, Value::Array(_)) => {
            listed(expected).len() == listed(found).len()
                && listed(expected).iter().zip(listed(found)).all(|(a, b)| agrees(a, b))
        }
        (Value::Object(expected), Value::Object(found)) => includes(expected, found),
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64().zip(b.as_f64()).is_some_and(|(a, b)| (a - b).abs() <= (1e-9 * a.abs().max(b.abs())).max(1e-12))
        }
        _ => expected == found,
    }
}
