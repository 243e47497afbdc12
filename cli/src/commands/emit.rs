//! `pipeline emit`

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::{Args, ValueEnum};
use pipeline_diagnostics::nearest_spelling;
use pipeline_migration::{Subject, diagnostics, read_xmi, subjects};
use pipeline_model::{Database, File, Format, in_parallel};
use pipeline_uml::Rules;
use serde_json::json;

use crate::exit::Exit;
use crate::options::Common;
use crate::output::{digest, write_file};
use crate::project::read_text;
use crate::render::{counted, printable};
use crate::report::Report;
use crate::session::{Job, Round};

/// How the first line of each file starts. It goes on with a digest of the rest, by which an edit is noticed.
const HEADER: &str = "// Translated from UML by pipeline";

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

#[derive(Args)]
pub(crate) struct RulesOption {
    /// Which rules translate
    #[arg(long, value_enum, default_value = "all")]
    rules: RuleSet,
}

#[derive(Clone, Copy, ValueEnum)]
enum RuleSet {
    /// One SysML node for each UML node
    Core,
    /// Also what SysML spells directly
    Native,
    /// Also encodings: queues, links, exceptions, operations and loops
    All,
}

impl RulesOption {
    pub(crate) fn get(&self) -> Rules {
        match self.rules {
            RuleSet::Core => Rules::Core,
            RuleSet::Native => Rules::Native,
            RuleSet::All => Rules::All,
        }
    }
}

/// An activity, and the name of its file.
pub(crate) struct Named<'db> {
    pub(crate) subject: Subject,
    pub(crate) name: &'db str,
    pub(crate) file_name: String,
}

pub(crate) fn uml_files(round: &Round<'_>) -> Result<Vec<File>> {
    let is_uml = |file: &File| file.format(round.db) == Format::Uml;
    ensure!(round.project.reported.iter().any(is_uml), "no UML file (.uml, .xmi, .mdxml or .mdzip) is among the paths");
    Ok(round.files().filter(is_uml).collect())
}

/// File names are safe on every system, and differ by more than case.
pub(crate) fn activities<'db>(db: &'db Database, files: &[File], rules: Rules) -> Vec<Named<'db>> {
    let mut taken = BTreeSet::new();
    let name_file = |(subject, name): (Subject, &'db str)| {
        let is_safe = |each: char| each.is_alphanumeric() || "-_$+()".contains(each);
        let mut stem: String =
            name.trim().chars().take(50).map(|each| if is_safe(each) { each } else { '_' }).collect();
        let device = stem.trim_end_matches(|each: char| each.is_ascii_digit()).to_ascii_lowercase();
        if stem.is_empty()
            || stem.starts_with('-')
            || ["con", "prn", "aux", "nul", "com", "lpt"].contains(&device.as_str())
        {
            stem.insert_str(0, "Activity");
        }
        let mut candidates = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}_{number}")));
        let stem = candidates.find(|stem| taken.insert(stem.to_lowercase())).unwrap_or_default();
        Named { subject, name, file_name: stem + ".sysml" }
    };
    files.iter().flat_map(|&file| subjects(db, file, rules)).map(name_file).collect()
}

/// The text of an activity's file, if it is translated and the front end accepts it.
pub(crate) fn contents(db: &Database, subject: &Subject) -> Option<String> {
    let translation = subject.translation(db).filter(|translation| translation.errors.is_empty())?;
    Some(with_header(translation.file.text(db)))
}

fn with_header(text: &str) -> String {
    format!("{HEADER} ({}).\n{text}", &digest(text)[..8])
}

/// Fails if writing `path` would lose anything that a person wrote.
pub(crate) fn ensure_unedited(path: &Path, advice: &str) -> Result<()> {
    let is_ours = |text: String| text.split_once('\n').is_some_and(|(_, rest)| with_header(rest) == text);
    let is_unedited = !path.exists() || read_text(path).is_ok_and(|text| is_ours(text.replace("\r\n", "\n")));
    ensure!(is_unedited, "{} is not as pipeline wrote it, so it is not replaced: {advice}", path.display());
    Ok(())
}

/// A unified diff, or `None` if the two differ in nothing but line ends.
pub(crate) fn difference(path: &Path, stored: &str, emitted: &str) -> Option<String> {
    let (stored, path) = (stored.replace("\r\n", "\n"), path.display());
    let diff = similar::TextDiff::from_lines(stored.as_str(), emitted);
    let text = diff.unified_diff().header(&format!("{path} (stored)"), &format!("{path} (emitted now)")).to_string();
    (stored != emitted).then(|| text.lines().map(|line| format!("{}\n", printable(line))).collect())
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
            "model": each.subject.file.path(db).file_name().map(|name| name.to_string_lossy()),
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

/// They are never removed, since people edit what is emitted.
fn stale_files(out: &Path, emitted: &BTreeSet<&str>) -> Vec<String> {
    let paths = fs::read_dir(out)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| !emitted.contains(entry.file_name().to_string_lossy().as_ref()));
    let is_ours = |path: &PathBuf| {
        path.extension().is_some_and(|extension| extension == "sysml")
            && read_text(path).is_ok_and(|text| text.starts_with(HEADER))
    };
    let mut stale: Vec<String> =
        paths.map(|entry| entry.path()).filter(is_ours).map(|path| path.display().to_string()).collect();
    stale.sort();
    stale
}
