//! The queries of Gamma. A model is one file, so each query is the size of a file. Only a trace reads other files, and
//! so is checked again when they change.

use pipeline_diagnostics::{Diagnostic, FileId, Span, codes};
use pipeline_gamma::ast;
use pipeline_ir::{CaseHeading, Language, Scenario};
use pipeline_model::{Db, File, Format};

use crate::{Blocked, Cases, Group};

#[salsa::tracked]
pub fn gamma_syntax(db: &dyn Db, file: File) -> (ast::File, Vec<Diagnostic>) {
    pipeline_gamma::parse(file.id(db), file.text(db))
}

/// Syntax, names and types, leaving the traces aside.
#[salsa::tracked]
pub(crate) fn gamma_model_findings(db: &dyn Db, file: File) -> Vec<Diagnostic> {
    let (tree, syntax_errors) = gamma_syntax(db, file);
    syntax_errors.iter().cloned().chain(pipeline_gamma::check_model(file.id(db), tree)).collect()
}

/// A trace of a file, checked against the model that it names.
#[derive(Debug, PartialEq, Eq)]
pub struct Trace {
    pub name: String,
    pub span: Span,
    pub findings: Vec<Diagnostic>,
    /// None if the trace has errors, or its model has syntax errors that hide them.
    pub run: Option<(CaseHeading, Scenario)>,
}

#[salsa::tracked(returns(deref))]
pub fn traces(db: &dyn Db, file: File) -> Vec<Trace> {
    let (id, (tree, _)) = (file.id(db), gamma_syntax(db, file));
    if tree.traces.is_empty() {
        return Vec::new();
    }
    let models = gamma_models(db, file);
    let checked = |trace: &ast::Trace| {
        let findings = pipeline_gamma::check_trace(id, tree, trace, &models);
        let case =
            pipeline_gamma::find_case(tree, trace, &models).filter(|_| findings.is_empty() && !tree.has_syntax_errors);
        let run = case.and_then(|(id, model, case)| {
            Some((pipeline_gamma::heading(id, model, case), pipeline_gamma::scenario(trace, model, case)?))
        });
        Trace { name: trace.name.text.clone(), span: trace.name.range.in_file(id), findings, run }
    };
    tree.traces.iter().map(checked).collect()
}

/// The files in which a trace of `file` seeks its case, in order.
pub fn gamma_models(db: &dyn Db, file: File) -> Vec<(FileId, &ast::File)> {
    let workspace = file.sees(db);
    let others =
        workspace.files(db).iter().chain(workspace.library(db)).filter(|other| other.format(db) == Format::Gamma);
    std::iter::once(&file).chain(others).map(|model| (model.id(db), &gamma_syntax(db, *model).0)).collect()
}

pub fn check_gamma(db: &dyn Db, file: File) -> Vec<Diagnostic> {
    let of_traces = traces(db, file).iter().flat_map(|trace| &trace.findings);
    let mut findings: Vec<_> = gamma_model_findings(db, file).iter().chain(of_traces).cloned().collect();
    findings.sort_by_key(Diagnostic::span);
    findings
}

/// The findings of a trace that is about to be written, against its own model: another file may have the same package.
pub fn check_written_trace(db: &dyn Db, file: File, model: FileId) -> Vec<Diagnostic> {
    let ((tree, syntax_errors), models) = (gamma_syntax(db, file), [(model, &gamma_syntax(db, db.file(model)).0)]);
    let findings = tree.traces.iter().flat_map(|trace| pipeline_gamma::check_trace(file.id(db), tree, trace, &models));
    syntax_errors.iter().cloned().chain(findings).collect()
}

pub(crate) fn cases(db: &dyn Db, file: File) -> Cases {
    let (id, (tree, _), findings) = (file.id(db), gamma_syntax(db, file), gamma_model_findings(db, file));
    let (mut cases, mut by_component) = (Cases::default(), Vec::<Vec<&ast::Case>>::new());
    let blocked = |case: &ast::Case, reasons| blocked(pipeline_gamma::heading(id, tree, case), reasons);
    for case in &tree.cases {
        let others = tree.cases.iter().filter(|other| !findings.is_empty() && other.range != case.range);
        let errors = errors_outside(findings, &others.map(|other| other.range.in_file(id)).collect::<Vec<_>>());
        let group =
            by_component.iter_mut().find(|group| group[0].instance.component.text == case.instance.component.text);
        match group {
            _ if !errors.is_empty() => cases.blocked.push(blocked(case, errors)),
            Some(group) => group.push(case),
            None => by_component.push(vec![case]),
        }
    }
    for group in by_component {
        match pipeline_gamma::lower(id, tree, &group) {
            Ok(subject) => cases.groups.push(Group { subject, features: Default::default(), warnings: Vec::new() }),
            Err(reason) => cases.blocked.extend(group.iter().map(|case| blocked(case, vec![(*reason).clone()]))),
        }
    }
    cases
}

pub(crate) fn blocked(heading: CaseHeading, reasons: Vec<Diagnostic>) -> Blocked {
    let is_error = reasons.iter().any(|reason| reason.code != codes::UNDECIDED);
    Blocked { heading, language: Language::Gamma, is_error, reasons }
}

/// The errors that can change the meaning of one case: all but those that lie in another.
fn errors_outside(findings: &[Diagnostic], others: &[Span]) -> Vec<Diagnostic> {
    let is_in_other = |finding: &Diagnostic| {
        others.iter().any(|other| other.file == finding.span().file && other.range.contains(finding.span().range))
    };
    findings.iter().filter(|finding| finding.is_fatal() && !is_in_other(finding)).cloned().collect()
}
