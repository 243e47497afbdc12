//! Turns a report into text, with one file for each format.

mod github;
mod human;
mod json;
mod junit;
mod sarif;
mod short;
mod sources;

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{ErrorKind, Write as _};
use std::time::Duration;

use anstream::stream::{AsLockedWrite, RawStream};
use anyhow::{Context, Result};
use pipeline_model::Database;
use serde_json::json;

pub(crate) use self::human::render as render_in_full;
pub(crate) use self::junit::junit_by_file;
pub(crate) use self::sarif::NOT_IN_A_PATH;
pub(crate) use self::sources::Sources;
use crate::options::OutputFormat;
use crate::report::Report;

pub(crate) struct Stats {
    pub(crate) phases: Vec<(&'static str, Duration)>,
    pub(crate) queries: BTreeMap<String, usize>,
}

pub(crate) fn render(db: &Database, mut report: Report, stats: Option<Stats>, format: OutputFormat) -> Result<String> {
    let sources = Sources::new(db);
    let diagnostics = &report.diagnostics;
    let mut stats_text = stats.as_ref().map(Stats::text).unwrap_or_default();
    let text = match format {
        OutputFormat::Human | OutputFormat::Short if report.text_is_the_result => {
            let render = if format == OutputFormat::Human { human::render } else { short::render };
            stats_text.insert_str(0, &render(&sources, diagnostics)?);
            report.text
        }
        OutputFormat::Human => human::render(&sources, diagnostics)? + &report.text + &std::mem::take(&mut stats_text),
        OutputFormat::Short => short::render(&sources, diagnostics)? + &report.text + &std::mem::take(&mut stats_text),
        OutputFormat::Github => github::render(&sources, diagnostics) + &report.text + &std::mem::take(&mut stats_text),
        OutputFormat::Sarif => sarif::render(&sources, diagnostics),
        OutputFormat::Junit => junit::render(&sources, diagnostics, report.junit)?,
        OutputFormat::Json => {
            stats_text.clear();
            report.json.extend(stats.map(|stats| ("stats".to_owned(), stats.json())));
            json::render(&sources, diagnostics, report.json)
        }
    };
    // SARIF and JUnit have no place for these.
    let _ = write_whole(std::io::stderr().lock(), &stats_text);
    Ok(text)
}

impl Stats {
    fn text(&self) -> String {
        let mut text = String::from("\nPhases\n");
        for (phase, time) in &self.phases {
            let _ = writeln!(text, "  {phase:<24} {:>9.1} ms", time.as_secs_f64() * 1e3);
        }
        text.push_str("Queries\n");
        for (query, count) in &self.queries {
            let _ = writeln!(text, "  {query:<24} {count:>9}");
        }
        text
    }

    fn json(&self) -> serde_json::Value {
        let seconds: serde_json::Map<_, _> =
            self.phases.iter().map(|(phase, time)| ((*phase).to_owned(), time.as_secs_f64().into())).collect();
        json!({"seconds": seconds, "queries": self.queries})
    }
}

#[derive(PartialEq)]
pub(crate) enum Printed {
    Whole,
    /// The reader has gone, which is not our failure.
    PipeClosed,
}

/// Writes to standard output, without the colour codes unless they are wanted there.
pub(crate) fn print(text: &str) -> Result<Printed> {
    match write_whole(std::io::stdout().lock(), text) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(Printed::PipeClosed),
        result => result.map(|()| Printed::Whole).context("cannot write the results"),
    }
}

/// In one piece: a stream that strips the colour codes itself writes what lies between them bit by bit.
fn write_whole(stream: impl RawStream + AsLockedWrite, text: &str) -> std::io::Result<()> {
    let is_coloured = anstream::AutoStream::choice(&stream) != anstream::ColorChoice::Never;
    let plain = (!is_coloured).then(|| anstream::adapter::strip_str(text).to_string());
    let mut output = anstream::AutoStream::always(stream);
    output.write_all(plain.as_deref().unwrap_or(text).as_bytes()).and_then(|()| output.flush())
}

/// "1 file", "2 files"
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The text on one line, with nothing in it that a terminal would obey.
pub(crate) fn printable(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() { printable.extend(character.escape_default()) } else { printable.push(character) }
    }
    printable
}
