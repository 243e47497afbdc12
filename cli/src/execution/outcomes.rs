//! Outcomes as JSON and as text.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use pipeline_diagnostics::Span;
use pipeline_execution::{Cause, End, Outcome, Shown, Waiting};
use pipeline_ir::{Site, StateId, Type};
use pipeline_lowering::Lowered;
use pipeline_model::Database;
use serde_json::{Map, Value, json};

use crate::render::{Sources, printable};

/// Longer texts are cut short in the report for people. The JSON has them whole.
const MOST_QUOTED: usize = 60;
const MOST_SHOWN: usize = 2000;

pub(crate) struct Presenter<'a> {
    pub(super) lowered: &'a Lowered,
    pub(super) files: Sources<'a>,
    shows_visits: bool,
}

fn shortened(text: &str, most: usize) -> String {
    printable(&text.char_indices().nth(most).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end])))
}

fn value_json(value: &Shown) -> Value {
    match value {
        Shown::Null => Value::Null,
        Shown::Boolean(holds) => (*holds).into(),
        Shown::Integer(integer) => integer.to_string().parse().map_or(Value::Null, Value::Number),
        Shown::Real(real) => real.get().into(),
        Shown::String(text) | Shown::Name(text) => text.as_str().into(),
        Shown::Sequence(items) => items.iter().map(value_json).collect(),
        Shown::Quantity(number, unit) => json!({"value": value_json(number), "unit": unit}),
        Shown::Object(object) => {
            let features: Map<_, _> =
                object.features.iter().flatten().map(|(name, value)| (name.clone(), value_json(value))).collect();
            let mut json = Map::from_iter([
                ("type".to_owned(), object.type_name.as_str().into()),
                ("features".to_owned(), features.into()),
            ]);
            json.extend(object.identity.map(|identity| ("id".to_owned(), identity.into())));
            json.extend((!object.alive).then(|| ("alive".to_owned(), false.into())));
            json.into()
        }
    }
}

impl<'a> Presenter<'a> {
    pub(crate) fn new(db: &'a Database, lowered: &'a Lowered, shows_visits: bool) -> Self {
        Self { lowered, files: Sources::new(db), shows_visits }
    }

    pub(super) fn span(&self, site: Site) -> Span {
        self.lowered.sources.span(site)
    }

    pub(super) fn line(&self, site: Site) -> usize {
        self.files.location(self.span(site)).line
    }

    /// Its dotted path below the entry.
    pub(super) fn path(&self, site: Site) -> String {
        self.lowered.program.path(&self.lowered.sources, site)
    }

    /// Its path if it has a name, and otherwise its text.
    pub(super) fn label(&self, site: Site) -> String {
        if !self.lowered.sources.name(site).is_empty() {
            return printable(&self.path(site));
        }
        let span = self.span(site);
        let words: Vec<_> =
            self.files.text(span.file)[span.range.bytes()].split_whitespace().take(MOST_QUOTED).collect();
        shortened(words.join(" ").trim_end_matches(';'), MOST_QUOTED)
    }

    pub(super) fn cited(&self, site: Site) -> String {
        format!("`{}` (line {})", self.label(site), self.line(site))
    }

    fn names(&self, states: &[StateId]) -> Vec<&str> {
        states.iter().map(|&state| self.lowered.sources.name(self.lowered.program.states[state].site)).collect()
    }

    fn active_paths(&self, outcome: &Outcome) -> Vec<String> {
        let mut paths: Vec<_> =
            outcome.active.iter().map(|&state| self.path(self.lowered.program.states[state].site)).collect();
        paths.sort();
        paths
    }

    /// Where a token waits, and for what.
    pub(super) fn wait(&self, waiting: &Waiting) -> (Site, String) {
        match *waiting {
            Waiting::Signal { accept, ty: Type::Class(class) } => {
                (accept, format!("waits for `{}`", self.lowered.sources.name(self.lowered.program.classes[class].site)))
            }
            Waiting::Signal { accept, .. } => (accept, "waits for a message".to_owned()),
            Waiting::Change { accept } => (accept, "waits for its condition".to_owned()),
            Waiting::Successions { node, ref missing } => (
                node,
                format!(
                    "waits for {}",
                    missing.iter().take(5).map(|&edge| self.cited(edge)).collect::<Vec<_>>().join(" and ")
                ),
            ),
        }
    }

    pub(crate) fn json(&self, outcome: &Outcome) -> Map<String, Value> {
        let values: Map<_, _> = self
            .lowered
            .observed
            .iter()
            .zip(&outcome.values)
            .map(|(it, value)| (it.name.clone(), value_json(value)))
            .collect();
        let mut active = self.names(&outcome.active);
        active.sort_unstable();
        let mut json = Map::from_iter(
            [
                ("end", outcome.end.word().into()),
                ("values", values.into()),
                ("active", active.into()),
                ("active_paths", self.active_paths(outcome).into()),
                ("visits", self.names(&outcome.visits).into()),
                ("probability", json!(outcome.probability)),
                ("schedule", outcome.schedule.to_string().into()),
            ]
            .map(|(key, value): (&str, Value)| (key.to_owned(), value)),
        );
        let place = |site| json!(self.files.location(self.span(site)));
        if let Some(fault) = &outcome.fault {
            let message = fault.message(&self.lowered.program, &self.lowered.sources);
            json.insert("error".into(), json!({"message": message, "at": place(fault.site)}));
        }
        if !outcome.waiting.is_empty() {
            let waits = outcome
                .waiting
                .iter()
                .map(|it| self.wait(it))
                .map(|(site, message)| json!({"message": message, "at": place(site)}));
            json.insert("waiting".into(), waits.collect());
        }
        let cause = outcome.cause.as_ref().map(|cause| match *cause {
            Cause::Race { from, first, second } => {
                json!({"kind": "race", "against": from, "first": place(first), "second": place(second)})
            }
            Cause::Choice { from, at, here, there } => {
                json!({"kind": "choice", "against": from, "at": place(at), "here": place(here), "there": place(there)})
            }
        });
        json.extend(cause.map(|cause| ("cause".to_owned(), cause)));
        json
    }

    pub(crate) fn ending(&self, end: End) -> String {
        let (colour, words) = match end {
            End::Completed => (AnsiColor::Green, "completed"),
            End::Rest => (AnsiColor::Green, "at rest"),
            End::Terminated => (AnsiColor::Yellow, "terminated"),
            End::Deadlock => (AnsiColor::Red, "deadlock"),
            End::Error => (AnsiColor::Red, "error"),
        };
        let style = Style::new().bold().fg_color(Some(colour.into()));
        format!("{style}{words}{style:#}")
    }

    /// The indented lines below an outcome's heading.
    pub(crate) fn details(&self, outcome: &Outcome) -> String {
        let mut text = String::new();
        for (observed, value) in self.lowered.observed.iter().zip(&outcome.values) {
            _ = writeln!(text, "  {} = {}", printable(&observed.name), shortened(&value.to_string(), MOST_SHOWN));
        }
        if !outcome.active.is_empty() {
            _ = writeln!(text, "  active: {}", printable(&self.active_paths(outcome).join(", ")));
        }
        if self.shows_visits {
            _ = writeln!(text, "  visits: {}", shortened(&self.names(&outcome.visits).join(", "), MOST_SHOWN));
        }
        for (site, message) in outcome.waiting.iter().take(10).map(|waiting| self.wait(waiting)) {
            _ = writeln!(text, "  {} {}", self.cited(site), printable(&message));
        }
        if let Some(fault) = &outcome.fault {
            _ = writeln!(
                text,
                "  line {}: {}",
                self.line(fault.site),
                printable(&fault.message(&self.lowered.program, &self.lowered.sources))
            );
        }
        _ = match outcome.cause {
            Some(Cause::Race { from, first, second }) => {
                writeln!(
                    text,
                    "  unlike in outcome {}, {} goes before {}",
                    from + 1,
                    self.cited(first),
                    self.cited(second)
                )
            }
            Some(Cause::Choice { from, here, there, .. }) => {
                writeln!(
                    text,
                    "  {} is taken, where outcome {} takes {}",
                    self.cited(here),
                    from + 1,
                    self.cited(there)
                )
            }
            None => Ok(()),
        };
        text
    }
}
