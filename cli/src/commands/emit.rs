//! `pipeline emit`

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use pipeline_diagnostics::nearest_spelling;
use pipeline_migration::{Subject, diagnostics, model_name, read_xmi};
use pipeline_model::in_parallel;
use serde_json::json;

use crate::exit::Exit;
use crate::migration::{RulesOption, activities, contents, difference, ensure_unedited, stale_files, uml_files};
use crate::options::Common;
use crate::output::write_file;
use crate::project::read_text;
use crate::render::{counted, printable};
use crate::report::Report;
use crate::session::{Job, Round};

#[derive(Args)]
pub(crate) struct Arguments {
    /// UML files, or folders to search [default: .]
    models: Vec<PathBuf>,
    /// Write one file for each activity here, instead of to standard output
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Translate only this activity (repeatable)
    #[arg(long, value_name = "NAME")]
    activity: Vec<String>,
    /// Write nothing, and fail with a diff if the files in --out are not what would be emitted
    #[arg(long, requires = "out")]
    check: bool,
    /// Also replace files in --out that were edited, or that pipeline did not write
    #[arg(long, requires = "out", conflicts_with = "check")]
    force: bool,
    #[command(flatten)]
    rules: RulesOption,
    #[command(flatten)]
    common: Common,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Exit> {
    let job = Job { out: arguments.out.as_deref(), ..Job::new(&arguments.common, &arguments.models) };
    job.run(|round| emit(round, arguments))
}

fn emit(round: &Round<'_>, arguments: &Arguments) -> Result<Report> {
    let db = round.db;
    let files = uml_files(round)?;
    let mut found =
        round.phase("read", || in_parallel(db, &files, |db, &file| read_xmi(db, file).diagnostics.clone())).concat();
    let mut selected = activities(db, &files, arguments.rules.get());
    let is_whole = round.project.unreadable.is_empty()
        && found.iter().all(|each| each.code != pipeline_diagnostics::codes::MALFORMED_XMI);
    if let Some(wanted) =
        arguments.activity.iter().find(|wanted| is_whole && selected.iter().all(|each| each.name != *wanted))
    {
        let hint = nearest_spelling(wanted, selected.iter().map(|each| each.name))
            .map(|near| format!(": did you mean `{near}`?"));
        bail!("no activity is named `{wanted}`{}", hint.unwrap_or_default());
    }
    selected
        .retain(|each| arguments.activity.is_empty() || arguments.activity.iter().any(|wanted| wanted == each.name));
    let texts = round.phase("emit", || in_parallel(db, &selected, |db, each| contents(db, &each.subject)));
    let subjects: Vec<Subject> = selected.iter().map(|each| each.subject.clone()).collect();
    found.extend(
        diagnostics(db, &subjects).into_iter().chain(subjects.iter().filter_map(|subject| subject.invalidity(db))),
    );
    let mut report = Report { diagnostics: round.project.config.apply_levels(found), ..Report::default() };

    if let Some(out) = arguments.out.as_ref().filter(|_| !arguments.check && !arguments.force) {
        for (each, _) in selected.iter().zip(&texts).filter(|(_, text)| text.is_some()) {
            ensure_unedited(&out.join(&each.file_name), "move it away, or give --force")?;
        }
    }
    let (mut rows, mut changed) = (Vec::new(), 0);
    for (each, text) in selected.iter().zip(&texts) {
        let emission = each.subject.emission(db);
        let path = arguments.out.as_ref().filter(|_| text.is_some()).map(|out| out.join(&each.file_name));
        let mut row = json!({
            "model": model_name(db, each.subject.file),
            "name": each.name,
            "class": emission.class(),
            "file": path.as_ref().map(|path| path.to_string_lossy()),
            "entry": text.as_ref().map(|_| &emission.entry),
            "reasons": emission.reasons(),
        });
        match (path, text) {
            (Some(path), Some(text)) if arguments.check => {
                let stored = if path.exists() { read_text(&path)? } else { String::new() };
                if let Some(diff) = difference(&path, &stored, text) {
                    changed += 1;
                    report.text += &diff;
                    row["diff"] = diff.into();
                }
            }
            (Some(path), Some(text)) => write_file(&path, text)?,
            (_, Some(text)) => {
                report.text += if report.text.is_empty() { "" } else { "\n" };
                report.text += text;
                row["text"] = text.as_str().into();
            }
            (_, None) => report.exit = Exit::Findings,
        }
        rows.push(row);
    }
    report.json.insert("activities".into(), rows.into());
    let Some(out) = &arguments.out else { return Ok(Report { text_is_the_result: true, ..report }) };

    let emitted: BTreeSet<&str> = selected
        .iter()
        .zip(&texts)
        .filter(|(_, text)| text.is_some())
        .map(|(each, _)| each.file_name.as_str())
        .collect();
    let stale = if arguments.activity.is_empty() && is_whole { stale_files(out, &emitted) } else { Vec::new() };
    for path in &stale {
        writeln!(
            report.text,
            "{} was emitted once, but is not now. Delete it, or delete its first line to keep it.",
            printable(path)
        )?;
    }
    let refused = match selected.len() - emitted.len() {
        0 => String::new(),
        count => format!("; {count} cannot be translated"),
    };
    let (files, out) = (counted(emitted.len(), "file"), out.display());
    match changed + stale.len() {
        _ if !arguments.check => writeln!(report.text, "Wrote {files} to {out}{refused}.")?,
        0 => writeln!(report.text, "Checked {files} in {out}: all as emitted{refused}.")?,
        count => {
            writeln!(report.text, "Checked {files} in {out}: {count} not as emitted{refused}.")?;
            report.exit = Exit::Findings;
        }
    }
    report.json.insert("stale".into(), stale.into());
    Ok(report)
}
