//! `pipeline replay`

use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use anyhow::{Result, bail, ensure};
use clap::Args;
use pipeline_cases::Cases;
use pipeline_diagnostics::{Diagnostic, TextRange};
use pipeline_ir::{CaseHeading, Language};
use pipeline_model::{Db, Format, Scope};
use pipeline_steps::Mode;
use pipeline_witness::{Unreadable, qualified_case, read_oxsts, read_witness_json};
use serde_json::json;

use super::check::check;
use super::verify::cases_of;
use crate::exit::Exit;
use crate::limits::Limits;
use crate::options::Common;
use crate::output::{ignore_folder, write_report};
use crate::project::read_text;
use crate::render::{Sources, printable};
use crate::report::Report;
use crate::session::{Job, Round};
use crate::verification::{
    DEFAULT_OUT, Engine, Folders, Outcome, Replay, Semantics, Status, case_name, distinct, find_part, part_of_finding,
    replay_finding, replay_listing, replay_trace, selecting_names,
};

#[derive(Args)]
pub(crate) struct Arguments {
    /// A witness.oxsts, a trace.gamma or a witness.json
    witness: PathBuf,
    /// The models: files, or folders to search [default: .]
    paths: Vec<PathBuf>,
    /// The case that it is a witness of. A witness.json does not say that itself
    #[arg(long, value_name = "NAME")]
    case: Option<String>,
    #[command(flatten)]
    semantics: Semantics,
    /// Write a valid run out again in every form, into a folder below this one
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Accepted as by `verify`. A replay never uses a cache
    #[arg(long, hide = true)]
    no_cache: bool,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    common: Common,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Exit> {
    ensure!(!arguments.witness.is_dir(), "{} is a folder: name the witness.oxsts in it", arguments.witness.display());
    arguments.semantics.check()?;
    let stored = Stored { witness: &arguments.witness, case: arguments.case.as_ref() };
    let paths = stored.with_models(&arguments.paths)?;
    let also_reads = &|path: &Path| path.file_name() == arguments.witness.file_name();
    let job = Job { out: arguments.out.as_deref(), also_reads, ..Job::new(&arguments.common, &paths) };
    job.run(|round| {
        let started = (SystemTime::now(), Instant::now());
        let errors: Vec<_> = round.phase("check", || check(round)).into_iter().filter(Diagnostic::is_error).collect();
        let options = arguments.semantics.options(Mode::Scripted);
        let (files, cases) = cases_of(round, options.time);
        let folders = Folders::new(round.db, arguments.out.as_deref().unwrap_or(Path::new(DEFAULT_OUT)), &files);
        let replay = Replay {
            db: round.db,
            options,
            spin: (arguments.semantics.engine == Engine::Spin).then_some(round.is_cancelled),
            limits: &arguments.limits,
            must_reach_goal: true,
            folders: arguments.out.is_some().then_some(&folders),
        };
        let outcome = stored.replay(round, &replay, &cases)?;
        let language = outcome.case.as_ref().map(|heading| language_of(&replay, heading));
        if let Some((heading, language)) = outcome.case.as_ref().zip(language).filter(|_| arguments.out.is_none()) {
            let report = outcome.report(&replay, &qualified_case(language, &heading.name), started);
            write_validation(&arguments.witness, &folders.of(heading), &report)?;
        }
        let name = outcome.case.as_ref().zip(language).map(|(heading, language)| case_name(language, heading));
        Ok(report(outcome, name, errors))
    })
}

/// The file of a witness, and the case that the user says it is of.
pub(super) struct Stored<'a> {
    pub(super) witness: &'a Path,
    pub(super) case: Option<&'a String>,
}

impl Stored<'_> {
    fn is_trace(&self) -> bool {
        Format::of(self.witness) == Some(Format::Gamma)
    }

    /// The paths to load.
    pub(super) fn with_models(&self, models: &[PathBuf]) -> Result<Vec<PathBuf>> {
        ensure!(
            self.is_trace() || Format::of(self.witness).is_none(),
            "{} is a model, not a witness: replay the witness.oxsts beside a trace.sysml",
            self.witness.display()
        );
        let mut paths = if models.is_empty() { vec![PathBuf::from(".")] } else { models.to_vec() };
        // A trace is a model file too. It comes last, so that the named models are searched before its neighbours.
        paths.extend(self.is_trace().then(|| self.witness.to_owned()));
        Ok(paths)
    }

    pub(super) fn replay(&self, round: &Round<'_>, replay: &Replay<'_>, cases: &[&Cases]) -> Result<Outcome> {
        let text = read_text(self.witness)?;
        let headings: Vec<_> = cases.iter().flat_map(|cases| cases.headings()).collect();
        round.phase("replay", || {
            if self.is_trace() {
                of_traces(round, replay, self)
            } else {
                of_listing(round, replay, self, &text, &headings)
            }
        })
    }
}

fn language_of(replay: &Replay<'_>, heading: &CaseHeading) -> Language {
    if replay.db.file(heading.span.file).format(replay.db) == Format::Gamma { Language::Gamma } else { Language::Sysml }
}

fn is_named(heading: &CaseHeading, name: &String) -> bool {
    selecting_names(heading).contains(name)
}

/// Of several traces in the file, the worst counts.
fn of_traces(round: &Round<'_>, replay: &Replay<'_>, stored: &Stored<'_>) -> Result<Outcome> {
    let canonical = stored.witness.canonicalize().ok();
    let file = round.files().find(|file| file.path(round.db).canonicalize().ok() == canonical);
    let traces = file.into_iter().flat_map(|file| pipeline_cases::traces(round.db, file));
    let is_wanted = |run: &Option<(CaseHeading, _)>| {
        run.as_ref().zip(stored.case).is_none_or(|((heading, _), name)| is_named(heading, name))
    };
    let outcomes = traces
        .filter(|trace| is_wanted(&trace.run))
        .map(|trace| replay_trace(replay, trace))
        .collect::<Result<Vec<_>>>()?;
    let of_case = stored.case.map(|name| format!(" of `{name}`")).unwrap_or_default();
    let worst = outcomes.into_iter().rev().max_by_key(|outcome| outcome.status);
    Ok(worst.unwrap_or_else(|| Outcome::errored(format!("the file holds no trace{of_case} that can be read"))))
}

fn of_listing(
    round: &Round<'_>,
    replay: &Replay<'_>,
    stored: &Stored<'_>,
    text: &str,
    headings: &[&CaseHeading],
) -> Result<Outcome> {
    let is_json =
        text.trim_start().starts_with('{') || stored.witness.extension().is_some_and(|extension| extension == "json");
    ensure!(!is_json || stored.case.is_some(), "a witness.json does not name its case: add --case NAME");
    let listing = match if is_json { read_witness_json(text) } else { read_oxsts(text) } {
        Ok(listing) => listing,
        Err(Unreadable(message)) => return Ok(Outcome::errored(message)),
    };
    let is_meant = |heading: &&&CaseHeading| match stored.case {
        Some(name) => is_named(heading, name),
        None => listing.names_case(&qualified_case(language_of(replay, heading), &heading.name)),
    };
    let name = stored.case.or(listing.case.as_ref()).map_or("", String::as_str);
    let name = name.rsplit("::model::").next().unwrap_or(name);
    let place =
        TextRange::default().in_file(replay.db.scratch_file(stored.witness, text, Scope::Isolated).id(replay.db));
    let heading = match headings.iter().filter(is_meant).collect::<Vec<_>>().as_slice() {
        [] => {
            if let Some((part, finding)) = part_of_finding(name)
                && let Some(part) = find_part(round, part, true)?
            {
                return replay_finding(replay, &part, finding, &listing, place);
            }
            return Ok(Outcome::errored(format!("the models have no case `{name}`")));
        }
        [heading] => **heading,
        several => {
            let sources = Sources::new(replay.db);
            let places: Vec<_> = several
                .iter()
                .map(|heading| format!("{} in {}", heading.name.join("::"), sources.path(heading.span.file)))
                .collect();
            bail!(
                "`{}` could be {}: name one file, or the case in full",
                printable(name),
                printable(&places.join(" or "))
            )
        }
    };
    replay_listing(replay, heading, &listing, place)
}

/// Into the case's folder: the one that the witness is in or, if it is in none, the one that `verify` would use.
fn write_validation(witness: &Path, default_folder: &Path, report: &str) -> Result<()> {
    if witness.with_file_name("report.json").is_file() {
        return write_report(&witness.with_file_name("validation").join("report.json"), report);
    }
    ignore_folder(&default_folder.join("validation"))?;
    write_report(&default_folder.join("validation/report.json"), report)
}

fn report(outcome: Outcome, case: Option<String>, errors: Vec<Diagnostic>) -> Report {
    let Outcome { status, message, findings, artifacts, .. } = outcome;
    let artifacts = artifacts.map(|folder| folder.display().to_string());
    let mut text = format!("{}: {}\n", status.word(), printable(&message));
    text.extend(artifacts.as_ref().map(|folder| format!("Written to {}.\n", printable(folder))));
    // Errors elsewhere in the models are shown only if they may be why.
    let diagnostics = distinct(errors.into_iter().filter(|_| status == Status::Errored).chain(findings));
    let keys = [
        ("status", json!(status.word())),
        ("message", json!(message)),
        ("case", json!(case)),
        ("artifacts", json!(artifacts)),
    ];
    let json = keys.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
    Report { diagnostics, text, json, exit: status.exit(), ..Report::default() }
}
