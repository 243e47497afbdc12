//! `pipeline check`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use pipeline_diagnostics::{Diagnostic, Severity};
use pipeline_model::{File, Format};

use crate::exit::Exit;
use crate::options::{Common, OutputFormat};
use crate::render::{counted, junit_by_file};
use crate::report::Report;
use crate::session::{Job, Round};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Files, or folders to search [default: .]
    paths: Vec<PathBuf>,
    /// Fail on warnings too
    #[arg(long)]
    deny_warnings: bool,
    #[command(flatten)]
    common: Common,
}

pub(crate) fn run(arguments: Arguments) -> Result<Exit> {
    let formats = &[OutputFormat::Sarif, OutputFormat::Github, OutputFormat::Junit];
    let job = Job { formats, ..Job::new(&arguments.common, &arguments.paths) };
    job.run(|round| {
        let diagnostics = round.project.config.apply_levels(round.phase("check", || check(round)));
        let count = |severity| {
            diagnostics.iter().chain(&round.project.unreadable).filter(|each| each.severity == severity).count()
        };
        let (errors, warnings) = (count(Severity::Error), count(Severity::Warning));
        let tally = match (errors, warnings) {
            (0, 0) => "no errors".to_owned(),
            (0, _) => format!("no errors, {}", counted(warnings, "warning")),
            (_, 0) => counted(errors, "error"),
            _ => format!("{}, {}", counted(errors, "error"), counted(warnings, "warning")),
        };
        let files = &round.project.reported;
        let mut report =
            Report { text: format!("Checked {}: {tally}.\n", counted(files.len(), "file")), ..Report::default() };
        report.json.insert("files".into(), files.len().into());
        if arguments.common.format == OutputFormat::Junit {
            let all: Vec<_> = round.project.unreadable.iter().chain(&diagnostics).collect();
            report.junit = junit_by_file(round.db, files, &all, arguments.deny_warnings);
        }
        if arguments.deny_warnings && warnings > 0 {
            report.exit = Exit::Findings;
        }
        Ok(Report { diagnostics, ..report })
    })
}

/// The findings for each named file that could be read, whatever its language.
pub(crate) fn check(round: &Round<'_>) -> Vec<Diagnostic> {
    let db = round.db;
    let (textual, others): (Vec<File>, Vec<File>) = round.files().partition(|file| file.is_textual(db));
    let mut diagnostics = pipeline_check::check_files(db, &textual);
    let (gamma, others): (Vec<File>, Vec<File>) = others.into_iter().partition(|file| file.format(db) == Format::Gamma);
    diagnostics
        .extend(pipeline_model::in_parallel(db, &gamma, |db, file| pipeline_cases::check_gamma(db, *file)).concat());
    diagnostics
        .extend(pipeline_model::in_parallel(db, &others, |db, file| pipeline_migration::check_uml(db, *file)).concat());
    diagnostics
}
