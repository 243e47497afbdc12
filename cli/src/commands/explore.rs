//! `pipeline explore`

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use pipeline_execution::{Exploration, Progress, Reduction, explore};
use serde_json::{Value, json};

use crate::execution::{EntryOptions, Presenter, Ticker};
use crate::exit::Exit;
use crate::options::{Common, OutputFormat};
use crate::render::{counted, printable};
use crate::report::Report;
use crate::session::{Job, Round};

const MOST_LISTED: usize = 50;
const MOST_SCHEDULE: usize = 200;

#[derive(Args)]
pub(crate) struct Arguments {
    /// Files, or folders to search [default: .]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    entry: EntryOptions,
    /// Try every order of steps, even of those that cannot affect one another. The outcomes are the same
    #[arg(long)]
    no_reduce: bool,
    #[command(flatten)]
    common: Common,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Exit> {
    let with_json = arguments.common.format == OutputFormat::Json;
    Job::new(&arguments.common, &arguments.paths)
        .run(|round| explored(round, &arguments.entry, arguments.no_reduce, with_json))
}

pub(crate) fn explored(round: &Round<'_>, entry: &EntryOptions, no_reduce: bool, with_json: bool) -> Result<Report> {
    entry.report(round, |ready| {
            let (lowered, reduction) = (ready.lowered, if no_reduce { Reduction::None } else { Reduction::PartialOrder });
            let exploration = Ticker::watch(round.is_cancelled, |ticker| {
                let mut show = |Progress { states, waiting, depth, bytes }| {
                    ticker.show(|| format!("{states} states, {waiting} to expand, depth {depth}, {} MiB", bytes >> 20));
                };
                round.phase("search", || explore(&lowered.program, &lowered.sources, &ready.setup, reduction, &mut show))
            });
            let Some(exploration) = exploration else { return Ok(Report::default()) };
            let (presenter, is_complete) = (Presenter::new(round.db, lowered, ready.setup.visits), exploration.stops.is_empty());
            let exit = if is_complete { Exit::Success } else { Exit::Undecided };
            let text = text(&ready.name, &presenter, &exploration);
            let mut report = Report { diagnostics: presenter.findings(&exploration), text, exit, ..Report::default() };
            if with_json {
                let endless = exploration.endless.as_ref().map(|it| {
                    json!({"can_be_left": !it.is_trap, "time_passes": it.time_passes, "schedule": it.schedule.to_string()})
                });
                let facts = [
                    ("semantics", "library".into()),
                    ("complete", is_complete.into()),
                    ("states", exploration.states.into()),
                    ("outcomes", exploration.outcomes.iter().map(|outcome| presenter.json(outcome)).collect()),
                    ("endless", endless.into()),
                ];
                report.json.extend(facts.map(|(key, value): (&str, Value)| (key.to_owned(), value)));
            }
            Ok(report)
        })
}

fn text(name: &str, presenter: &Presenter<'_>, exploration: &Exploration) -> String {
    let (outcomes, mut text) = (&exploration.outcomes, String::new());
    let has_chances =
        outcomes.iter().filter_map(|outcome| outcome.probability).flatten().any(|chance| chance.fract() != 0.0);
    for (position, outcome) in outcomes.iter().enumerate().take(MOST_LISTED) {
        let chance = match outcome.probability.filter(|_| has_chances) {
            Some([least, greatest]) if least == greatest => format!(", with probability {least}"),
            Some([least, greatest]) => format!(", with probability {least} to {greatest}"),
            None => String::new(),
        };
        _ = write!(
            text,
            "Outcome {}: {}{chance}\n{}",
            position + 1,
            presenter.ending(outcome.end),
            presenter.details(outcome)
        );
        if let Some(schedule) =
            Some(outcome.schedule.to_string()).filter(|it| outcomes.len() > 1 && it.len() <= MOST_SCHEDULE)
        {
            _ = writeln!(text, "  schedule: {schedule}");
        }
    }
    if outcomes.len() > MOST_LISTED {
        _ = writeln!(text, "and {} more, which `--format json` lists", outcomes.len() - MOST_LISTED);
    }
    if let Some(endless) = &exploration.endless {
        let how = if endless.time_passes { "as time passes" } else { "without time passing" };
        _ = match (endless.is_trap, outcomes.is_empty() && exploration.stops.is_empty()) {
            (_, true) => writeln!(text, "No run ends: the behaviour repeats for ever, {how}."),
            (true, _) => writeln!(text, "Some runs never end: they repeat for ever, {how}."),
            (false, _) => writeln!(text, "A run can repeat for as long as its choices keep it from ending, {how}."),
        };
    }
    let extent = if exploration.stops.is_empty() { "every schedule" } else { "incomplete" };
    let (found, states) = (counted(outcomes.len(), "outcome"), counted(exploration.states, "state"));
    text + &format!("{}: {found} in {states} (semantics: library; {extent}).\n", printable(name))
}
