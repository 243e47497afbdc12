//! One case's result, for a person, a script and a CI server.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use pipeline_diagnostics::{Diagnostic, codes};
use pipeline_ir::Language;
use pipeline_steps::{Liveness, Ports, Priority, Time, ratio};
use pipeline_verification::Verdict;
use pipeline_witness::{Row, sequel};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus};
use serde_json::{Value, json};

use super::CaseResult;
use crate::render::{Sources, counted, printable, render_in_full};

/// A longer table is shown with its middle left out.
const MOST_ROWS: usize = 40;

impl CaseResult {
    pub(crate) fn semantics(&self) -> String {
        if self.language == Language::Gamma {
            return "gamma".into();
        }
        let mut words = vec![self.options.time.word()];
        words.extend(matches!(self.options.time, Time::Library(it) if it.is_patient).then_some("patient"));
        words.extend((self.options.priority == Priority::TopDown).then_some("top-down"));
        words.extend((self.options.ports == Ports::Fifo).then_some("fifo"));
        words.join(", ")
    }

    pub(crate) fn tick_text(&self) -> Option<String> {
        self.tick.map(|tick| ratio::text(tick).trim_end_matches(".0").to_owned())
    }

    pub(crate) fn detail(&self) -> String {
        let sequel = self.loops_to().zip(self.steps).map(|(loops_to, last)| format!("; {}", sequel(loops_to, last)));
        let length = |steps| counted(steps, "step") + sequel.as_deref().unwrap_or_default();
        match (self.verdict, self.steps) {
            (Verdict::Passed, Some(steps)) => format!("witness of {}", length(steps)),
            (Verdict::Failed, Some(steps)) => format!("counterexample of {}", length(steps)),
            (Verdict::Passed, None) if !self.findings.is_empty() => {
                format!("holds in {}, perhaps emptily", counted(self.states, "state"))
            }
            (Verdict::Passed, None) => format!("holds in {}", counted(self.states, "state")),
            (Verdict::Failed, None) if self.liveness.is_some() => {
                format!("no such run in {}", counted(self.states, "state"))
            }
            (Verdict::Failed, None) => format!("not reached in {}", counted(self.states, "state")),
            _ => self.message().unwrap_or_default().to_owned(),
        }
    }

    /// The condition of a failed case, in the source.
    pub(crate) fn violation(&self) -> Option<Diagnostic> {
        let (span, seeks) = self.condition.filter(|_| self.verdict == Verdict::Failed)?;
        let finding = Diagnostic::new(codes::FAILED_CASE, span, format!("`{}` does not hold", self.name()));
        let when = |step| if step == 0 { "from the start".to_owned() } else { format!("after step {step}") };
        Some(match (&self.liveness, self.lasso.map(|lasso| when(lasso.since))) {
            (None, _) => finding.with_label(match self.steps {
                Some(steps) => format!("this is {seeks} {}", when(steps)),
                None => format!("this is never {seeks}"),
            }),
            (Some(Liveness::AlwaysPossible), None) => finding.with_label("this is always possible"),
            (Some(_), None) => finding.with_label("no run avoids this"),
            (Some(Liveness::AlwaysPossible), Some(since)) => {
                finding.with_label(format!("{since}, no run makes this true"))
            }
            (Some(Liveness::Inevitably), Some(_)) => finding.with_label("on the run below, this is never true"),
            (Some(Liveness::After(trigger)), Some(since)) => finding
                .with_label("and on the run below, this never follows")
                .with_related(*trigger, format!("this is true {since}")),
        })
    }
}

/// The line above the results of one file, of which there is at least one.
pub(crate) fn file_heading(path: &str, results: &[CaseResult]) -> String {
    let mut ticks: Vec<_> = results.iter().filter_map(CaseResult::tick_text).collect();
    ticks.sort();
    ticks.dedup();
    let ticks = if ticks.is_empty() { String::new() } else { format!("; one tick is {} s", ticks.join(" s or ")) };
    format!("{} (semantics: {}{ticks})\n", printable(path), results[0].semantics())
}

/// One line, and with `in_full` the violated condition and the steps to it.
pub(crate) fn case_text(sources: &Sources<'_>, result: &CaseResult, in_full: bool) -> Result<String> {
    let colour = match result.verdict {
        Verdict::Passed => AnsiColor::Green,
        Verdict::Failed | Verdict::Errored => AnsiColor::Red,
        Verdict::Inconclusive | Verdict::NotSupported => AnsiColor::Yellow,
    };
    let (style, dim) = (colour.on_default().bold(), Style::new().dimmed());
    let (name, detail) = (printable(&result.name()), printable(&result.detail()));
    let mut text = format!("{style}{:<13}{style:#} {name} {dim}({detail}){dim:#}\n", result.verdict.word());
    if in_full && (result.verdict == Verdict::Failed || !result.table.is_empty()) {
        _ = write!(text, "\n{}", render_in_full(sources, result.violation().as_slice())?);
        text.extend((!result.table.is_empty()).then(|| steps_text(result)));
    }
    Ok(text)
}

/// The table of a run, and where its files are.
pub(super) fn steps_text(result: &CaseResult) -> String {
    let folder = result.artifacts.as_ref().filter(|_| result.steps.is_some());
    let place = folder.map(|folder| format!("  witness: {}\n", printable(&folder.display().to_string())));
    format!("{}{}\n", table(&result.table), place.unwrap_or_default())
}

fn table(rows: &[Row]) -> String {
    let mut lines = vec![["step", "input", "fires", "changes"].map(str::to_owned)];
    for (index, row) in rows.iter().enumerate() {
        if rows.len() > MOST_ROWS && (MOST_ROWS / 4..rows.len() - MOST_ROWS * 3 / 4).contains(&index) {
            lines.extend((index == MOST_ROWS / 4).then(|| ["...", "", "", ""].map(str::to_owned)));
            continue;
        }
        let (first, last) = row.steps;
        let steps = [if first == last { first.to_string() } else { format!("{first}-{last}") }];

        let columns = [&steps[..], &row.inputs, &row.firings, &row.changes];
        let height = columns.iter().map(|column| column.len()).max().unwrap_or(1);
        lines.extend(
            (0..height)
                .map(|line| columns.map(|column| column.get(line).map(|cell| printable(cell)).unwrap_or_default())),
        );
    }
    let [steps, inputs, firings] =
        [0, 1, 2].map(|column| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0));
    let line = |[step, input, firing, change]: &[String; 4]| {
        format!("  {step:>steps$}  {input:<inputs$}  {firing:<firings$}  {change}").trim_end().to_owned() + "\n"
    };
    let sequel = rows.iter().flat_map(|row| &row.sequel).map(|sequel| format!("  ({sequel})\n"));
    lines.iter().map(line).chain(sequel).collect()
}

pub(crate) fn case_json(sources: &Sources<'_>, result: &CaseResult) -> Value {
    let location = sources.location(result.heading.span);
    json!({
        "name": result.name(),
        "file": location.file,
        "line": location.line,
        "verdict": result.verdict.word(),
        "states": result.states,
        "steps": result.steps,
        "loops_to": result.loops_to(),
        "artifacts": result.artifacts.as_ref().map(|folder| folder.display().to_string()),
        "message": result.message(),
        "semantics": result.semantics(),
        "tick": result.tick.map(|tick| *tick.numer() as f64 / *tick.denom() as f64),
    })
}

/// An undecided case is an error there, since a skipped one would leave the build green.
pub(crate) fn case_junit(sources: &Sources<'_>, result: &CaseResult) -> TestCase {
    let mut status = match result.verdict {
        Verdict::Passed => TestCaseStatus::success(),
        Verdict::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::Inconclusive | Verdict::NotSupported | Verdict::Errored => {
            TestCaseStatus::non_success(NonSuccessKind::Error)
        }
    };
    if result.verdict != Verdict::Passed {
        status.set_type(result.verdict.word()).set_message(result.detail());
    }
    if !result.table.is_empty() {
        status.set_description(table(&result.table));
    }
    let mut case = TestCase::new(result.name(), status);
    case.set_classname(sources.path(result.heading.span.file)).set_time(result.duration);
    case
}
