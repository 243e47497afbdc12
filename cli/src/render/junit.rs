//! JUnit XML.

use anyhow::Result;
use foldhash::HashMap;
use pipeline_diagnostics::{Diagnostic, FileId};
use pipeline_model::{Database, File};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{Sources, counted, short};

/// If no case fails, errors get cases of their own, so that a run which failed never reads as one that passed.
pub(super) fn render(sources: &Sources<'_>, diagnostics: &[Diagnostic], mut suites: Vec<TestSuite>) -> Result<String> {
    if suites.iter().all(|suite| suite.failures + suite.errors == 0) {
        let errors: Vec<_> = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).collect();
        let mut files: Vec<_> = errors.iter().map(|error| error.span().file).collect();
        files.sort_by_cached_key(|&file| (sources.path(file), file));
        files.dedup();
        suites.extend((!files.is_empty()).then(|| suite(sources, &files, &errors, false)));
    }
    let mut report = Report::new("pipeline");
    report.add_test_suites(suites);
    Ok(report.to_string()?)
}

/// One case for each file.
pub(crate) fn junit_by_file(
    db: &Database,
    files: &[File],
    diagnostics: &[&Diagnostic],
    denies_warnings: bool,
) -> Vec<TestSuite> {
    let files: Vec<_> = files.iter().map(|file| file.id(db)).collect();
    vec![suite(&Sources::new(db), &files, diagnostics, denies_warnings)]
}

fn suite(sources: &Sources<'_>, files: &[FileId], diagnostics: &[&Diagnostic], denies_warnings: bool) -> TestSuite {
    let mut by_file: HashMap<FileId, Vec<Diagnostic>> = HashMap::default();
    for &diagnostic in diagnostics {
        by_file.entry(diagnostic.span().file).or_default().push(diagnostic.clone());
    }
    let mut suite = TestSuite::new("check");
    for &file in files {
        let own = by_file.remove(&file).unwrap_or_default();
        let lines = short::render(sources, &own).unwrap_or_default();
        let failures = own.iter().filter(|diagnostic| denies_warnings || diagnostic.is_error()).count();
        let mut status = if failures == 0 {
            TestCaseStatus::success()
        } else {
            TestCaseStatus::non_success(NonSuccessKind::Failure)
        };
        if failures > 0 {
            status.set_message(counted(failures, "finding")).set_description(lines.as_str());
        }
        let mut case = TestCase::new(sources.path(file), status);
        if failures == 0 && !lines.is_empty() {
            case.set_system_out(lines);
        }
        case.set_classname("check");
        suite.add_test_case(case);
    }
    suite
}
