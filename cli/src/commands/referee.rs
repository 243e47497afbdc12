//! `pipeline referee`

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::{ArgGroup, Args};
use foldhash::{HashMap, HashSet};
use pipeline_diagnostics::{Diagnostic, TextRange, codes};
use pipeline_migration::{model_name, read_xmi};
use pipeline_model::{Database, File, in_parallel};
use pipeline_referee::{Baseline, Bucket, Entry, Record, Row, counts, judge, judge_owned};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde_json::json;

use crate::exit::Exit;
use crate::limits::Limits;
use crate::migration::{Named, Observer, RulesOption, activities, contents, ensure_unedited, uml_files};
use crate::options::{Common, OutputFormat};
use crate::output::{digest, write_durably, write_file};
use crate::project::read_text;
use crate::render::{counted, printable};
use crate::report::Report;
use crate::session::{Job, Round};

#[derive(Args)]
#[command(group(ArgGroup::new("use").args(["check", "update"]).requires("baseline").conflicts_with("filter")))]
pub(crate) struct Arguments {
    /// UML files, or folders to search [default: .]
    models: Vec<PathBuf>,
    /// What each activity computes, as JSON
    #[arg(long, value_name = "FILE")]
    record: PathBuf,
    /// Referee only the activities whose names contain this
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Write the emitted text here
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// The file that --check reads and --update writes
    #[arg(long, value_name = "FILE", requires = "use")]
    baseline: Option<PathBuf>,
    /// Fail only if a row is not in the bucket that the baseline has it in
    #[arg(long)]
    check: bool,
    /// Record the rows as the new baseline
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    rules: RulesOption,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    common: Common,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Exit> {
    let observer = Observer::default();
    let is_read = |path: &Path| {
        std::iter::once(&arguments.record).chain(&arguments.baseline).any(|own| own.file_name() == path.file_name())
    };
    let job = Job {
        formats: &[OutputFormat::Junit],
        out: arguments.keep.as_deref(),
        also_reads: &is_read,
        ..Job::new(&arguments.common, &arguments.models)
    };
    job.run(|round| referee(round, arguments, &observer))
}

/// A record is true only of the files that it was made from.
fn stale(db: &Database, file: File, record: &Record) -> Result<Option<Diagnostic>> {
    let name = model_name(db, file);
    let pinned: Vec<_> = record.pins.iter().filter(|pin| pin.file == name).map(|pin| &pin.digest).collect();
    let Some(recorded) = pinned.first() else { return Ok(None) };
    let bytes = fs::read(file.path(db)).with_context(|| format!("cannot read {}", file.path(db).display()))?;
    let digest = digest(bytes);
    let message =
        format!("this is not the file that the record was made from: its SHA-256 digest is {digest}, not {recorded}");
    let diagnostic = Diagnostic::new(codes::STALE_RECORD, TextRange::default().in_file(file.id(db)), message);
    Ok(pinned
        .iter()
        .all(|pinned| !digest.eq_ignore_ascii_case(pinned))
        .then(|| diagnostic.with_help("get the pinned file, with its own line ends, or make the record again")))
}

/// A pin that names no known file, beside a file that has none, is likely a slip in that file's name.
fn ensure_pins_apply(record: &Record, names: &BTreeSet<String>) -> Result<()> {
    let recorded: HashSet<_> = record.entries.iter().filter_map(|entry| entry.model.as_ref()).collect();
    let pinned: HashSet<_> = record.pins.iter().map(|pin| &pin.file).collect();
    let stray = record.pins.iter().find(|pin| !names.contains(&pin.file) && !recorded.contains(&pin.file));
    if let Some((stray, unpinned)) = stray.zip(names.iter().find(|name| !pinned.contains(name))) {
        bail!("the record pins {}, which is not among the models, and does not pin {unpinned}", stray.file);
    }
    Ok(())
}

/// The activities by their ids and by their names.
struct Activities<'a, 'db> {
    by_id: HashMap<&'a str, Vec<&'a Named<'db>>>,
    by_name: HashMap<&'a str, Vec<&'a Named<'db>>>,
}

impl<'a, 'db> Activities<'a, 'db> {
    fn new(all: &'a [Named<'db>]) -> Self {
        let mut activities = Self { by_id: HashMap::default(), by_name: HashMap::default() };
        for each in all {
            activities.by_id.entry(each.subject.activity.local()).or_default().push(each);
            activities.by_name.entry(each.name).or_default().push(each);
        }
        activities
    }

    /// By id where the record gives one that the model has, and else by name.
    fn of(&self, entry: &Entry) -> Result<&'a Named<'db>, String> {
        let in_model = |all: Option<&Vec<&'a Named<'db>>>| -> Vec<_> {
            let is_meant =
                |each: &&Named| entry.model.as_ref().is_none_or(|model| model == each.subject.activity.file());
            all.into_iter().flatten().copied().filter(is_meant).collect()
        };
        let by_id = in_model(entry.id.as_deref().and_then(|id| self.by_id.get(id)));
        let found = if by_id.is_empty() { in_model(self.by_name.get(entry.name.as_str())) } else { by_id };
        match found[..] {
            [only] => Ok(only),
            [] => Err("no activity has this name".into()),
            _ => Err("several activities have this name: give the entry an `id` or a `model`".into()),
        }
    }
}

fn referee(round: &Round<'_>, arguments: &Arguments, observer: &Observer) -> Result<Report> {
    let (db, rules) = (round.db, arguments.rules.get());
    let files = uml_files(round)?;
    let path = arguments.record.display();
    let record = round.phase("record", || {
        Record::parse(&read_text(&arguments.record)?).map_err(|problem| anyhow!("{path} is not a record: {problem}"))
    })?;
    let mut report = Report::default();
    let read = |db: &Database, &file: &File| {
        Ok([Vec::from_iter(stale(db, file, &record)?), read_xmi(db, file).diagnostics.clone()].concat())
    };
    report.diagnostics =
        round.phase("read", || in_parallel(db, &files, read)).into_iter().collect::<Result<Vec<_>>>()?.concat();
    if report.diagnostics.iter().any(|each| each.code == codes::STALE_RECORD) || !round.project.unreadable.is_empty() {
        return Ok(Report { exit: Exit::Misuse, ..report });
    }

    let all = activities(db, &files, rules);
    let names: BTreeSet<String> = files.iter().map(|&file| model_name(db, file)).collect();
    ensure_pins_apply(&record, &names)?;
    let index = Activities::new(&all);
    let entries = record.entries.iter().filter(|entry| entry.model.as_ref().is_none_or(|model| names.contains(model)));
    let entries: Vec<(&Entry, _)> = entries.map(|entry| (entry, index.of(entry))).collect();
    let is_wanted = |entry: &Entry| arguments.filter.as_ref().is_none_or(|text| entry.name.contains(text));
    ensure!(!entries.is_empty(), "{path} has no entry for {}", Vec::from_iter(names).join(" or "));
    ensure!(
        entries.iter().any(|(entry, _)| is_wanted(entry)),
        "no activity of the record has `{}` in its name",
        arguments.filter.as_deref().unwrap_or_default()
    );
    // An owned behaviour is judged by the rows that run it, whether or not those are shown.
    let owned = entries.iter().filter(|(entry, _)| !entry.is_executed && is_wanted(entry));
    let owned: Vec<_> = owned.filter_map(|(_, named)| Some(&named.as_ref().ok()?.subject.activity)).collect();
    let is_cancelled = round.is_cancelled;
    let run = |db: &Database, (entry, named): &(&Entry, Result<&Named, String>)| {
        let subject = &named.as_ref().ok().filter(|_| entry.is_executed)?.subject;
        let holds_owned = || owned.iter().any(|id| subject.emission(db).outline.activities.contains(id));
        let observe = || observer.observe(db, subject, entry, &arguments.limits, is_cancelled);
        (is_wanted(entry) || holds_owned())
            .then(|| judge(entry, subject.unit(db), subject.emission(db), rules, observe))
    };
    let judged = round.phase("referee", || in_parallel(db, &entries, run));
    let executed: Vec<Row> = judged.iter().flatten().cloned().collect();
    let mut rows = Vec::new();
    for ((entry, named), row) in entries.iter().zip(judged).filter(|((entry, _), _)| is_wanted(entry)) {
        let (mut row, model) = match named {
            Ok(Named { subject, file_name, .. }) => {
                if let Some((folder, text)) =
                    arguments.keep.as_ref().and_then(|folder| Some((folder, contents(db, subject)?)))
                {
                    ensure_unedited(&folder.join(file_name), "move it away")?;
                    write_file(&folder.join(file_name), &text)?;
                }
                (
                    row.unwrap_or_else(|| judge_owned(entry, &subject.activity, subject.emission(db), &executed)),
                    model_name(db, subject.file),
                )
            }
            Err(reason) => (Row::failed(entry, reason), entry.model.clone().unwrap_or_default()),
        };
        row.model = model;
        rows.push(row);
    }
    let recorded: HashSet<_> = entries.iter().filter_map(|(_, named)| Some(&named.as_ref().ok()?.subject)).collect();
    let unrecorded: Vec<&str> =
        all.iter().filter(|each| !recorded.contains(&each.subject)).map(|each| each.name).collect();
    report.text = text(&rows, unrecorded.len());
    let other_models = record.entries.iter().filter_map(|entry| entry.model.as_ref());
    let other_models: BTreeSet<&String> = other_models.filter(|model| !names.contains(*model)).collect();
    for model in &other_models {
        writeln!(report.text, "The entries for {} are not judged: no such file was given.", printable(model))?;
    }
    report.junit = junit(&rows);
    report.json.extend(
        [
            ("rules", json!(rules.word())),
            ("counts", json!(counts(&rows))),
            ("rows", json!(rows)),
            ("unrecorded", json!(unrecorded)),
            ("otherModels", json!(other_models)),
        ]
        .map(|(key, value)| (key.to_owned(), value)),
    );
    if arguments.common.stats {
        report.json.insert("searches".into(), observer.take_searches().into());
    }
    let failing = rows.iter().filter(|row| row.bucket == Bucket::Fail);
    report.exit =
        failing.map(|row| if row.is_undecided { Exit::Undecided } else { Exit::Findings }).max().unwrap_or_default();
    if let Some(path) = &arguments.baseline {
        if round.is_cut_short() {
            return Ok(Report { exit: Exit::Undecided, ..report });
        }
        compare(path, &Baseline::new(&record.provenance, rules, &rows), arguments.update, &mut report)?;
    }
    Ok(report)
}

/// With a baseline, what counts is whether a row has moved.
fn compare(path: &Path, now: &Baseline, update: bool, report: &mut Report) -> Result<()> {
    let parse = || {
        Baseline::parse(&read_text(path)?).map_err(|problem| anyhow!("{} is not a baseline: {problem}", path.display()))
    };
    let before = (!update || path.exists()).then(parse).transpose()?;
    let other = before.as_ref().and_then(|before| before.other_provenance(now));
    let moved = before.filter(|_| other.is_none()).map(|before| before.moves(now)).unwrap_or_default();
    for line in &moved {
        writeln!(report.text, "moved: {}", printable(line))?;
    }
    let shown = path.display();
    match &other {
        _ if update => {
            write_durably(path, now.text()).and_then(|()| Ok(writeln!(report.text, "Wrote the baseline {shown}.")?))?
        }
        Some(reason) => writeln!(report.text, "The rows cannot be compared with {shown}: {reason}.")?,
        None if moved.is_empty() => writeln!(report.text, "No row has moved since the baseline {shown}.")?,
        None => writeln!(
            report.text,
            "The rows differ from the baseline {shown}. If that is right, record it with --update."
        )?,
    }
    let differs = !update && (other.is_some() || !moved.is_empty());
    let mut status =
        if differs { TestCaseStatus::non_success(NonSuccessKind::Failure) } else { TestCaseStatus::success() };
    status.set_description(other.iter().chain(&moved).cloned().collect::<Vec<_>>().join("\n"));
    report.junit.push(TestSuite::new("baseline").add_test_case(TestCase::new(shown.to_string(), status)).clone());
    report.exit = if differs {
        Exit::Findings
    } else if report.exit == Exit::Undecided {
        Exit::Undecided
    } else {
        Exit::Success
    };
    report.json.insert("baseline".into(), json!({"moved": moved, "incomparable": other}));
    Ok(())
}

fn text(rows: &[Row], unrecorded: usize) -> String {
    let mut text = String::new();
    for row in
        rows.iter().filter(|row| row.bucket != Bucket::Pass || (row.reached.len() > 1 && !row.reasons.is_empty()))
    {
        let model = if row.model.is_empty() { String::new() } else { format!(" ({})", printable(&row.model)) };
        _ = writeln!(text, "{:<18} {}{model}", row.bucket.word(), printable(&row.name));
        row.reasons.iter().for_each(|reason| _ = writeln!(text, "    {}", printable(reason)));
        row.fired
            .iter()
            .filter(|_| row.bucket == Bucket::Fail)
            .for_each(|note| _ = writeln!(text, "    note: {}", printable(note)));
    }
    let tally: Vec<String> =
        counts(rows).into_iter().map(|(bucket, count)| format!("{count} {}", bucket.word())).collect();
    let rest = if unrecorded == 0 { String::new() } else { format!(" The record leaves out {unrecorded} more.") };
    text + &format!("Refereed {}: {}.{rest}\n", counted(rows.len(), "row"), tally.join(", "))
}

fn junit(rows: &[Row]) -> Vec<TestSuite> {
    let case = |row: &Row| {
        let mut status = match row.bucket {
            Bucket::Pass => TestCaseStatus::success(),
            Bucket::Fail => TestCaseStatus::non_success(if row.is_undecided {
                NonSuccessKind::Error
            } else {
                NonSuccessKind::Failure
            }),
            Bucket::DiffersByDesign | Bucket::NotExpressible => TestCaseStatus::skipped(),
        };
        status.set_type(row.bucket.word()).set_message(row.reasons.join("; "));
        TestCase::new(row.name.as_str(), status)
    };
    rows.chunk_by(|a, b| a.model == b.model)
        .map(|rows| TestSuite::new(rows[0].model.as_str()).add_test_cases(rows.iter().map(case)).clone())
        .collect()
}
