//! The queries of Gamma. A model is one file, so each query is the size of a file. Only a trace reads other files, and
//! so is checked again when they change.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use pipeline_diagnostics::{Diagnostic, FileId, Span, codes};
use pipeline_gamma::{Model, ast};
use pipeline_ir::{CaseHeading, Language, Scenario};
use pipeline_model::{Db, File, Format, Workspace};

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
        let run =
            case.and_then(|(model, case)| Some((model.heading(case), pipeline_gamma::scenario(trace, model, case)?)));
        Trace { name: trace.name.text.clone(), span: trace.name.range.in_file(id), findings, run }
    };
    tree.traces.iter().map(checked).collect()
}

/// `file`, and then the files that have the cases of its traces; or, if one is missing, all that might.
pub fn gamma_models(db: &dyn Db, file: File) -> Vec<Model<'_>> {
    let tree = &gamma_syntax(db, file).0;
    let own: HashSet<_> = tree.cases.iter().map(|case| &case.name.text).collect();
    let home = |trace: &ast::Trace| {
        case_homes(db, file.sees(db)).get(&(tree.package_name()?.to_owned(), trace.case.text.clone())).copied()
    };
    let homes: Option<BTreeMap<_, _>> =
        tree.traces.iter().filter(|trace| !own.contains(&trace.case.text)).map(home).collect();
    homes.map_or_else(
        || all_gamma_models(db, file),
        |homes| [file].into_iter().chain(homes.into_values()).map(|file| model(db, file)).collect(),
    )
}

/// `file`, and then all in which a trace of it could find its case, in order.
pub fn all_gamma_models(db: &dyn Db, file: File) -> Vec<Model<'_>> {
    [file].into_iter().chain(gamma_files(db, file.sees(db))).map(|file| model(db, file)).collect()
}

fn model(db: &dyn Db, file: File) -> Model<'_> {
    Model::new(file.id(db), &gamma_syntax(db, file).0)
}

fn gamma_files(db: &dyn Db, workspace: Workspace) -> impl Iterator<Item = File> {
    workspace.files(db).iter().chain(workspace.library(db)).copied().filter(|file| file.format(db) == Format::Gamma)
}

/// For each package and name of a case, the first file that declares it, after that file's place in the order.
#[salsa::tracked]
fn case_homes(db: &dyn Db, workspace: Workspace) -> HashMap<(String, String), (usize, File)> {
    let mut homes = HashMap::default();
    for (place, file) in gamma_files(db, workspace).enumerate() {
        let tree = &gamma_syntax(db, file).0;
        for (package, case) in tree.cases.iter().filter_map(|case| Some((tree.package_name()?, case))) {
            homes.entry((package.to_owned(), case.name.text.clone())).or_insert((place, file));
        }
    }
    homes
}

pub fn check_gamma(db: &dyn Db, file: File) -> Vec<Diagnostic> {
    let of_traces = traces(db, file).iter().flat_map(|trace| &trace.findings);
    let mut findings: Vec<_> = gamma_model_findings(db, file).iter().chain(of_traces).cloned().collect();
    findings.sort_by_key(Diagnostic::span);
    findings
}

/// The findings of a trace that is about to be written, against its own model: another file may have the same package.
pub fn check_written_trace(db: &dyn Db, file: File, model: FileId) -> Vec<Diagnostic> {
    let ((tree, syntax_errors), models) = (gamma_syntax(db, file), [self::model(db, db.file(model))]);
    let findings = tree.traces.iter().flat_map(|trace| pipeline_gamma::check_trace(file.id(db), tree, trace, &models));
    syntax_errors.iter().cloned().chain(findings).collect()
}

pub(crate) fn cases(db: &dyn Db, file: File) -> Cases {
    let model = model(db, file);
    let blocked = |case: &ast::Case, reasons| blocked(model.heading(case), reasons);
    // An error can change the meaning of every case, unless it lies in one.
    let mut errors: HashMap<Option<usize>, Vec<&Diagnostic>> = HashMap::default();
    for error in gamma_model_findings(db, file).iter().filter(|finding| finding.is_fatal()) {
        let (all, range) = (&model.file.cases, error.span().range);
        let last_before = all.partition_point(|case| case.range.start <= range.start).checked_sub(1);
        errors.entry(last_before.filter(|&place| all[place].range.contains(range))).or_default().push(error);
    }
    let (mut cases, mut groups, mut places) = (Cases::default(), Vec::<Vec<&ast::Case>>::new(), HashMap::default());
    for (place, case) in model.file.cases.iter().enumerate() {
        let reasons: Vec<_> = [None, Some(place)]
            .iter()
            .filter_map(|key| errors.get(key))
            .flatten()
            .map(|&error| error.clone())
            .collect();
        if reasons.is_empty() {
            let group = *places.entry(&case.instance.component.text).or_insert(groups.len());
            groups.resize_with(groups.len().max(group + 1), Vec::new);
            groups[group].push(case);
        } else {
            cases.blocked.push(blocked(case, reasons));
        }
    }
    for group in groups {
        match pipeline_gamma::lower(&model, &group) {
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
