//! The findings for a SysML or KerML file: its syntax errors, its names that do not resolve, and the rules it breaks.

mod allowances;
mod finding;
mod names;
mod rules;
mod suggestions;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use foldhash::{HashMap, HashSet};
use pipeline_diagnostics::{Diagnostic, FileId, TextRange, codes};
use pipeline_model::{Database, Db, File, Model, in_dependency_order, in_parallel, parse};

pub use crate::allowances::allowances;
use crate::finding::Finding;

/// Looking for a fix is slow beside checking, and nobody reads that far.
const MAX_SUGGESTIONS: usize = 100;

/// The findings for `files`, in that order and then by position. The work is spread over the current thread pool.
pub fn check_files(db: &Database, files: &[File]) -> Vec<Diagnostic> {
    let ordered = in_dependency_order(db, files);
    let crashed: Vec<_> =
        in_parallel(db, &ordered, |db, &file| crashes(db, file).then_some(file)).into_iter().flatten().collect();
    let checked: Vec<_> = files.iter().copied().filter(|file| !crashed.contains(file)).collect();
    let crash = |file: &File| {
        let span = TextRange::default().in_file(file.id(db));
        Diagnostic::new(codes::INTERNAL_ERROR, span, "pipeline crashed while it checked this file")
    };
    diagnostics(db, &checked).into_iter().chain(crashed.iter().map(crash)).collect()
}

/// The findings for one file, on this thread. A query may call it.
pub fn check_file(db: &dyn Db, file: File) -> Vec<Diagnostic> {
    diagnostics(db, &[file])
}

/// The findings that [`check_files`] would give for `file`, if it were asked for all that pass `is_reported`.
pub fn check_among(db: &dyn Db, file: File, is_reported: impl Fn(FileId) -> bool) -> Vec<Diagnostic> {
    unexplained(db, &[file], is_reported)
}

/// A crash in one file must not stop the others. A cancellation must.
fn crashes(db: &Database, file: File) -> bool {
    match catch_unwind(AssertUnwindSafe(|| findings(db, file))) {
        Ok(_) => false,
        Err(payload) => match payload.downcast_ref::<salsa::Cancelled>() {
            None | Some(salsa::Cancelled::PropagatedPanic) => true,
            Some(_) => resume_unwind(payload),
        },
    }
}

fn diagnostics(db: &dyn Db, files: &[File]) -> Vec<Diagnostic> {
    let reported: HashSet<_> = files.iter().map(|file| file.id(db)).collect();
    unexplained(db, files, |file| reported.contains(&file))
}

/// A finding that follows from another mistake is left out, but only if that mistake is reported: otherwise a broken
/// model could pass.
fn unexplained(db: &dyn Db, files: &[File], is_reported: impl Fn(FileId) -> bool) -> Vec<Diagnostic> {
    let is_own_error = |finding: &Finding| finding.cause.is_none() && finding.diagnostic.is_error();
    let mut known = HashMap::default();
    let mut explains = |cause| {
        *known
            .entry(cause)
            .or_insert_with(|| is_reported(cause) && findings(db, db.file(cause)).iter().any(is_own_error))
    };
    let model = Model::new(db);
    let all = files.iter().flat_map(|&file| findings(db, file));
    let mut suggestions = 0..MAX_SUGGESTIONS;
    let located = |finding: &Finding| {
        let index = finding.missing_name.filter(|_| suggestions.next().is_some());
        let advised =
            index.and_then(|index| names::suggestion(db, db.file(finding.diagnostic.span().file), index).as_ref());
        advised.unwrap_or(finding).located(&model)
    };
    all.filter(|finding| !finding.cause.is_some_and(&mut explains)).map(located).collect()
}

#[salsa::tracked]
fn findings(db: &dyn Db, file: File) -> Vec<Finding> {
    let model = Model::new(db);
    let mut findings: Vec<_> = parse(db, file).diagnostics.iter().cloned().map(Finding::from).collect();
    names::check(&model, file, &mut findings);
    findings.extend(rules::check(model, file.id(db)));
    let is_allowed = allowances(file.text(db));
    findings.retain(|finding| !is_allowed(&finding.diagnostic));
    findings.sort_by_key(|finding| finding.diagnostic.span());
    findings
}
