//! `pipeline run`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use pipeline_execution::{Event, Schedule, Stop};

use crate::execution::{EntryOptions, Presenter, Ticker, Trace};
use crate::exit::Exit;
use crate::options::{Common, OutputFormat};
use crate::project::read_text;
use crate::render::{counted, printable};
use crate::report::Report;
use crate::session::Job;

#[derive(Args)]
pub(crate) struct Arguments {
    /// Files, or folders to search [default: .]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    entry: EntryOptions,
    /// declared, reverse, seed:N, or replay:FILE for a schedule that `explore` gave
    #[arg(long, value_name = "SCHEDULE", default_value = "declared")]
    schedule: String,
    /// Print each move and each choice point
    #[arg(long)]
    trace: bool,
    #[command(flatten)]
    common: Common,
}

fn schedule(written: &str) -> Result<Schedule> {
    let text =
        written.strip_prefix("replay:").map_or_else(|| Ok(written.to_owned()), |file| read_text(Path::new(file)))?;
    text.parse()
        .map_err(|reason: String| anyhow!(printable(&reason)))
        .with_context(|| format!("cannot follow `{}`", printable(written)))
}

pub(crate) fn run(arguments: &Arguments) -> Result<Exit> {
    let replayed = arguments.schedule.strip_prefix("replay:").and_then(|file| Path::new(file).file_name());
    let also_reads = &|path: &Path| replayed.is_some() && path.file_name() == replayed;
    Job { also_reads, ..Job::new(&arguments.common, &arguments.paths) }.run(|round| {
        let schedule = schedule(&arguments.schedule)?;
        arguments.entry.report(round, |ready| {
            let (lowered, mut trace) = (ready.lowered, Trace::default());
            let run = Ticker::watch(round.is_cancelled, |ticker| {
                let mut hear = |event| trace.hear(event);
                let listener = arguments.trace.then_some(&mut hear as &mut dyn FnMut(Event));
                let mut poll = |moves| ticker.show(|| format!("{moves} moves"));
                round.phase("run", || pipeline_execution::run(&lowered.program, &lowered.sources, &ready.setup, &schedule, listener, &mut poll))
            });
            let Some(run) = run else { return Ok(Report::default()) };
            ensure!(
                run.stop != Some(Stop::ScheduleMisfits),
                "the schedule does not fit after {}: it was found for another model, or with another --set, --send or --until",
                counted(run.moves as usize, "move")
            );
            let presenter = Presenter::new(round.db, lowered, ready.setup.visits);
            let mut report = Report::default();
            let is_json = arguments.common.format == OutputFormat::Json;
            let mut outcome = if is_json { presenter.json(&run.outcome) } else { Default::default() };
            outcome.insert("time".into(), run.time.into());
            let ending = match &run.stop {
                None => {
                    report.diagnostics.extend(presenter.failure(&run.outcome));
                    report.json.insert("outcomes".into(), vec![outcome].into());
                    presenter.ending(run.outcome.end)
                }
                Some(stop) => {
                    report.diagnostics.push(presenter.unfinished("run", stop, None));
                    report.exit = Exit::Undecided;
                    outcome.shift_remove("end");
                    report.json.insert("unfinished".into(), outcome.into());
                    "unfinished".to_owned()
                }
            };
            let facts = [("semantics", "library".into()), ("complete", run.stop.is_none().into()), ("states", (run.moves + 1).into()), ("time", run.time.into())];
            report.json.extend(facts.map(|(key, value): (&str, serde_json::Value)| (key.to_owned(), value)));
            match arguments.trace {
                true if is_json => _ = report.json.insert("trace".into(), trace.json(&presenter)),
                true => report.text = trace.text(&presenter),
                false => {}
            }
            let time = if run.time > 0.0 { format!(" at {} s", run.time) } else { String::new() };
            let (name, policy) = (printable(&ready.name), printable(&arguments.schedule));
            report.text += &format!("{name}: {ending}{time} (semantics: library; schedule: {policy})\n{}", presenter.details(&run.outcome));
            Ok(report)
        })
    })
}
