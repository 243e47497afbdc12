//! The verification cases of a SysML file.

use foldhash::HashMap;
use pipeline_diagnostics::{Diagnostic, FileId, Span, codes};
use pipeline_ir::Language;
use pipeline_lowering::{LoweredCases, case_entry, case_heading, lower_cases, verification_cases};
use pipeline_model::{Db, ElementId, File, Model};
use pipeline_syntax::Kind;

use crate::{Blocked, Cases, Group};

pub(crate) fn cases(db: &dyn Db, file: File) -> Cases {
    let model = Model::new(db);
    let mut sorter = Sorter { db, model: &model, errors: HashMap::default(), cases: Cases::default() };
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

struct Sorter<'m, 'db> {
    db: &'db dyn Db,
    model: &'m Model<'db>,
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
        let is_refusal = |reason: &Diagnostic| reason.code == codes::NOT_EXECUTABLE;
        let is_error = !reasons.iter().all(is_refusal);
        // What `run` cannot go on without leaves a case undecided, which is no finding.
        let code = codes::NOT_VERIFIABLE;
        let reword = |reason: Diagnostic| {
            if is_refusal(&reason) { Diagnostic { code, severity: code.severity(), ..reason } } else { reason }
        };
        let reasons = reasons.into_iter().map(reword).collect();
        self.cases.blocked.push(Blocked {
            heading: case_heading(self.model, case),
            language: Language::Sysml,
            is_error,
            reasons,
        });
    }

    fn lower(&mut self, group: &[ElementId]) {
        let Some(LoweredCases { subject, refused, diagnostics, reached, features }) = lower_cases(self.model, group)
        else {
            return;
        };
        let (refusals, warnings): (Vec<_>, Vec<_>) = diagnostics.into_iter().partition(Diagnostic::is_error);
        let errors = self.errors_in(&reached);
        let reasons = if errors.is_empty() { refusals } else { errors };
        match group {
            _ if reasons.is_empty() => {
                refused.into_iter().for_each(|(case, reason)| self.block(case, vec![reason]));
                self.cases.groups.extend((!subject.cases.is_empty()).then_some(Group { subject, features, warnings }));
            }
            [case] => self.block(*case, reasons),
            // The fault may lie in what only one property refers to.
            _ => group.iter().for_each(|case| self.lower(&[*case])),
        }
    }
}
