//! The verification cases of a SysML file.

use foldhash::HashMap;
use pipeline_diagnostics::{Diagnostic, FileId, Span, codes};
use pipeline_ir::Language;
use pipeline_lowering::{LoweredCases, case_entry, case_heading, lower_cases, lower_part, verification_cases};
use pipeline_model::{Db, ElementId, File, Model};
use pipeline_syntax::Kind;

use crate::{Blocked, Cases, Group};

/// With `asserts_all`, every constraint that `run` checks is lowered.
pub(crate) fn cases(db: &dyn Db, file: File, asserts_all: bool) -> Cases {
    let model = Model::new(db);
    let mut sorter = Sorter { db, model: &model, asserts_all, errors: HashMap::default(), cases: Cases::default() };
    let mut by_entry = Vec::<(ElementId, Vec<ElementId>)>::new();
    for case in verification_cases(&model, file.id(db)) {
        let errors = sorter.errors_in(&[model.syntax(case).range.in_file(case.file)]);
        match case_entry(&model, case) {
            _ if !errors.is_empty() => sorter.block(case, errors),
            Err(reason) => sorter.block(case, vec![*reason]),
            Ok(entry) => match by_entry.iter_mut().find(|(known, _)| *known == entry) {
                Some((_, group)) => group.push(case),
                None => by_entry.push((entry, vec![case])),
            },
        }
    }
    by_entry.into_iter().for_each(|(_, group)| sorter.lower(&group));
    sorter.cases
}

pub(crate) fn part(db: &dyn Db, part: ElementId) -> Result<Group, Blocked> {
    let model = Model::new(db);
    let mut sorter =
        Sorter { db, model: &model, asserts_all: false, errors: HashMap::default(), cases: Cases::default() };
    sorter.admit(lower_part(&model, part)).map_err(|reasons| blocked(&model, part, reasons))
}

fn blocked(model: &Model<'_>, element: ElementId, reasons: Vec<Diagnostic>) -> Blocked {
    let is_refusal = |reason: &Diagnostic| reason.code == codes::NOT_EXECUTABLE;
    let is_error = !reasons.iter().all(is_refusal);
    // What `run` cannot go on without leaves a case undecided, which is no finding.
    let code = codes::NOT_VERIFIABLE;
    let reword = |reason: Diagnostic| {
        if is_refusal(&reason) { Diagnostic { code, severity: code.severity(), ..reason } } else { reason }
    };
    let reasons = reasons.into_iter().map(reword).collect();
    Blocked { heading: case_heading(model, element), language: Language::Sysml, is_error, reasons }
}

struct Sorter<'m, 'db> {
    db: &'db dyn Db,
    model: &'m Model<'db>,
    asserts_all: bool,
    /// The fatal errors of each file, and whether each lies outside all declarations.
    errors: HashMap<FileId, Vec<(bool, Diagnostic)>>,
    cases: Cases,
}

impl Sorter<'_, '_> {
    /// The errors that may leave one of these declarations without a meaning: those in them, and those that lie in no
    /// declaration of their files, such as an import that does not resolve.
    fn errors_in(&mut self, declarations: &[Span]) -> Vec<Diagnostic> {
        let (model, mut found) = (self.model, Vec::new());
        for of_file in declarations.chunk_by(|left, right| left.file == right.file) {
            let file = of_file[0].file;
            let is_loose = |error: &Diagnostic| {
                !model.elements(file).any(|element| {
                    model.kind(element).is(Kind::Type) && model.syntax(element).range.contains(error.span().range)
                })
            };
            let check =
                || pipeline_check::check_file(self.db, self.db.file(file)).into_iter().filter(Diagnostic::is_fatal);
            let errors =
                self.errors.entry(file).or_insert_with(|| check().map(|error| (is_loose(&error), error)).collect());
            let is_inside =
                |error: &Diagnostic| of_file.iter().any(|declaration| declaration.range.contains(error.span().range));
            found.extend(
                errors.iter().filter(|(is_loose, error)| *is_loose || is_inside(error)).map(|(_, error)| error.clone()),
            );
        }
        found
    }

    fn block(&mut self, case: ElementId, reasons: Vec<Diagnostic>) {
        self.cases.blocked.push(blocked(self.model, case, reasons));
    }

    /// Fails with what stands against all of its cases.
    fn admit(&mut self, lowered: LoweredCases) -> Result<Group, Vec<Diagnostic>> {
        let LoweredCases { subject, diagnostics, reached, features, .. } = lowered;
        let (refusals, warnings): (Vec<_>, Vec<_>) = diagnostics.into_iter().partition(Diagnostic::is_error);
        let errors = self.errors_in(&reached);
        let reasons = if errors.is_empty() { refusals } else { errors };
        if reasons.is_empty() { Ok(Group { subject, features, warnings }) } else { Err(reasons) }
    }

    fn lower(&mut self, cases: &[ElementId]) {
        let Some(mut lowered) = lower_cases(self.model, cases, self.asserts_all) else { return };
        let refused = std::mem::take(&mut lowered.refused);
        match (self.admit(lowered), cases) {
            (Ok(group), _) => {
                refused.into_iter().for_each(|(case, reason)| self.block(case, vec![reason]));
                self.cases.groups.extend((!group.subject.cases.is_empty()).then_some(group));
            }
            (Err(reasons), [case]) => self.block(*case, reasons),
            // The fault may lie in what only one property refers to.
            (Err(_), _) => cases.iter().for_each(|case| self.lower(&[*case])),
        }
    }
}
