//! `pipeline test`

mod cases;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use pipeline_diagnostics::{Diagnostic, TextRange, codes};
use pipeline_model::{File, Format, in_parallel};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde_json::json;

use crate::execution::{Judgement, Scenario};
use crate::exit::Exit;
use crate::limits::Limits;
use crate::migration::{SNAPSHOT, Snapshot, snapshot};
use crate::options::{Common, OutputFormat};
use crate::output::write_durably;
use crate::project::read_text;
use crate::render::{counted, printable};
use crate::report::Report;
use crate::session::{Job, Round};

const SCENARIO: &str = ".expected.json";

#[derive(Args)]
pub(crate) struct Arguments {
    /// Files, or folders to search [default: .]
    paths: Vec<PathBuf>,
    /// Record what is found now, in place of what was expected
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    common: Common,
}

/// One test of any kind.
struct Tested {
    /// Also the name of its JUnit suite.
    kind: &'static str,
    name: String,
    status: Status,
    details: Vec<String>,
    findings: Vec<Diagnostic>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Passed,
    Updated,
    Failed,
    Undecided,
}

impl Status {
    fn word(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Updated => "updated",
            Self::Failed => "failed",
            Self::Undecided => "undecided",
        }
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<Exit> {
    let paths: Vec<_> = arguments.paths.iter().map(|path| model_of(path).unwrap_or_else(|| path.clone())).collect();
    let also_reads = &|path: &Path| model_of(path).is_some() || path.to_string_lossy().ends_with(SNAPSHOT);
    Job { formats: &[OutputFormat::Junit], also_reads, ..Job::new(&arguments.common, &paths) }.run(|round| {
        let mut tests = round.phase("scenarios", || scenarios(round, arguments))?;
        tests.extend(cases::verification_cases(round, &arguments.limits)?);
        tests.extend(round.phase("traces", || cases::traces(round, &arguments.limits))?);
        tests.extend(round.phase("snapshots", || snapshots(round, arguments))?);
        Ok(report(tests, arguments.common.format))
    })
}

/// The model that a scenario file belongs to.
fn model_of(path: &Path) -> Option<PathBuf> {
    Some(path.with_file_name(format!("{}.sysml", path.file_name()?.to_str()?.strip_suffix(SCENARIO)?)))
}

fn scenarios(round: &Round<'_>, arguments: &Arguments) -> Result<Vec<Tested>> {
    let models = round.files().filter(|file| file.path(round.db).extension().is_some_and(|it| it == "sysml"));
    let pairs: Vec<_> = models.map(|file| (file, file.path(round.db).with_extension(&SCENARIO[1..]))).collect();
    let (is_cancelled, present) =
        (round.is_cancelled, pairs.iter().filter(|pair| pair.1.exists()).cloned().collect::<Vec<_>>());
    let tested = in_parallel(round.db, &present, |db, (file, path): &(File, PathBuf)| {
        let name = path.display().to_string();
        let text = read_text(path)?;
        let scenario = Scenario::parse(&text);
        if let Some(error) = scenario.as_ref().err().and_then(|it| it.downcast_ref()) {
            let finding = Scenario::malformed(db, path, &text, error);
            return Ok(Tested {
                kind: "scenario",
                name,
                status: Status::Failed,
                details: vec![finding.message.clone()],
                findings: vec![finding],
            });
        }
        let judged = scenario.and_then(|scenario| scenario.judge(db, *file, &arguments.limits, is_cancelled));
        let (status, details, mut findings) = match judged {
            Ok(Judgement::Passed) => (Status::Passed, Vec::new(), Vec::new()),
            Ok(Judgement::Undecided(findings)) => {
                (Status::Undecided, findings.iter().map(|it| it.message.clone()).collect(), findings)
            }
            Ok(Judgement::Failed { updated: Some(updated), .. }) if arguments.update => {
                write_durably(path, updated.text().context("cannot record the outcomes")?)?;
                (Status::Updated, Vec::new(), Vec::new())
            }
            Ok(Judgement::Failed { differences, findings, .. }) => (Status::Failed, differences, findings),
            Err(misfit) => (Status::Failed, vec![format!("{misfit:#}")], Vec::new()),
        };
        if status == Status::Failed {
            let failure = Diagnostic::new(
                codes::FAILED_SCENARIO,
                TextRange::default().in_file(file.id(db)),
                format!("the scenario {name} fails"),
            );
            findings.push(Diagnostic { notes: details.clone(), ..failure });
        }
        Ok(Tested { kind: "scenario", name, status, details, findings })
    });
    // A scenario whose model has been renamed would otherwise stop being run, in silence.
    let searches_folders = arguments.paths.is_empty() || arguments.paths.iter().any(|path| path.is_dir());
    let folders: BTreeSet<_> = pairs.iter().filter(|_| searches_folders).filter_map(|pair| pair.1.parent()).collect();
    let files = folders.into_iter().filter_map(|folder| Some((folder, Path::new(".").join(folder).read_dir().ok()?)));
    let files = files.flat_map(|(folder, entries)| entries.flatten().map(move |entry| folder.join(entry.file_name())));
    let orphans: BTreeSet<_> = files.filter(|path| model_of(path).is_some_and(|model| !model.exists())).collect();
    let orphans = orphans.into_iter().map(|path| {
        let details = vec!["there is no model of that name beside it".to_owned()];
        Ok(Tested {
            kind: "scenario",
            name: path.display().to_string(),
            status: Status::Failed,
            details,
            findings: Vec::new(),
        })
    });
    tested.into_iter().chain(orphans).collect()
}

fn snapshots(round: &Round<'_>, arguments: &Arguments) -> Result<Vec<Tested>> {
    let models: Vec<File> = round.files().filter(|file| file.format(round.db) == Format::Uml).collect();
    let tested = |(path, snapshot): (PathBuf, Snapshot)| {
        let (status, details, findings) = match snapshot {
            Snapshot::Same => (Status::Passed, Vec::new(), Vec::new()),
            Snapshot::Updated => (Status::Updated, Vec::new(), Vec::new()),
            Snapshot::Differs(lines) => (Status::Failed, lines, Vec::new()),
            Snapshot::Broken(faults) => (Status::Failed, faults.iter().map(|it| it.message.clone()).collect(), faults),
        };
        Tested { kind: "snapshot", name: path.display().to_string(), status, details, findings }
    };
    let snapshots = in_parallel(round.db, &models, |db, &file| snapshot(db, file, arguments.update));
    snapshots.into_iter().filter_map(Result::transpose).map(|snapshot| snapshot.map(tested)).collect()
}

fn report(tests: Vec<Tested>, format: OutputFormat) -> Report {
    let mut report = Report::default();
    let json = tests
        .iter()
        .map(|it| json!({"kind": it.kind, "name": it.name, "status": it.status.word(), "details": it.details}));
    report.json.insert("tests".into(), json.collect());
    for of_kind in tests.chunk_by(|a, b| a.kind == b.kind) {
        let mut suite = TestSuite::new(of_kind[0].kind);
        suite.add_test_cases(of_kind.iter().map(junit));
        report.junit.push(suite);
    }
    let counts = [Status::Passed, Status::Updated, Status::Failed, Status::Undecided]
        .map(|status| (tests.iter().filter(|it| it.status == status).count(), status.word()));
    let tally: Vec<_> = counts.iter().filter(|it| it.0 > 0).map(|(count, word)| format!("{count} {word}")).collect();
    let summary = if tests.is_empty() {
        "No tests.\n".to_owned()
    } else {
        format!("Ran {}: {}.\n", counted(tests.len(), "test"), tally.join(", "))
    };
    for test in tests.into_iter().filter(|test| test.status != Status::Passed) {
        _ = writeln!(report.text, "{:<9} {}", test.status.word(), printable(&test.name));
        // The short form of a finding leaves out its notes.
        let has_notes = test.findings.iter().any(|finding| finding.notes == test.details);
        if test.findings.is_empty() || has_notes && format == OutputFormat::Short {
            test.details.iter().for_each(|detail| _ = writeln!(report.text, "{:<9} {}", "", printable(detail)));
        }
        report.exit = report.exit.max(match test.status {
            Status::Failed => Exit::Findings,
            Status::Undecided => Exit::Undecided,
            Status::Passed | Status::Updated => Exit::Success,
        });
        report.diagnostics.extend(test.findings);
    }
    report.text += &summary;
    report
}

fn junit(test: &Tested) -> TestCase {
    let mut status = match test.status {
        Status::Passed | Status::Updated => TestCaseStatus::success(),
        Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Undecided => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    if let Some(first) = test.details.first().filter(|_| test.status != Status::Passed) {
        status.set_type(test.status.word()).set_message(first.as_str()).set_description(test.details.join("\n"));
    }
    TestCase::new(test.name.as_str(), status)
}
