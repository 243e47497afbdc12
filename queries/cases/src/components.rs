//! The components of a Gamma file, whether or not a case is about them.

use foldhash::HashSet;
use pipeline_diagnostics::{Diagnostic, Span};
use pipeline_gamma::ast;
use pipeline_ir::Subject;
use pipeline_model::{Db, File};

use crate::gamma::{gamma_model_findings, gamma_syntax};

pub struct Component<'db> {
    pub package: &'db str,
    pub name: &'db str,
    pub(crate) span: Span,
    /// Whether no component has an instance of it.
    pub is_outermost: bool,
    file: File,
    syntax: &'db ast::Component,
}

pub fn components(db: &dyn Db, file: File) -> Vec<Component<'_>> {
    let (tree, _) = gamma_syntax(db, file);
    let used: HashSet<_> = tree.components.iter().flat_map(|it| &it.instances).map(|it| &it.component.text).collect();
    let package = tree.package.as_ref().map_or("", |package| &package.text);
    let components = tree.components.iter();
    components
        .map(|syntax| {
            let name = &syntax.name.text;
            Component {
                package,
                name,
                span: syntax.name.range.in_file(file.id(db)),
                is_outermost: !used.contains(name),
                file,
                syntax,
            }
        })
        .collect()
}

impl Component<'_> {
    /// By its simple name, or qualified in either way.
    pub fn is_named(&self, name: &str) -> bool {
        name == self.name || ["::", "."].iter().any(|separator| name == [self.package, self.name].join(separator))
    }

    /// Fails with the errors of its file, but for those in cases.
    pub fn lower(&self, db: &dyn Db) -> Result<Subject, Vec<Diagnostic>> {
        let (id, (tree, _)) = (self.file.id(db), gamma_syntax(db, self.file));
        let is_in_case = |finding: &Diagnostic| tree.cases.iter().any(|case| case.range.contains(finding.span().range));
        let findings = gamma_model_findings(db, self.file).iter();
        let errors: Vec<_> = findings.filter(|finding| finding.is_error() && !is_in_case(finding)).cloned().collect();
        if !errors.is_empty() {
            return Err(errors);
        }
        pipeline_gamma::lower_component(&pipeline_gamma::Model::new(id, tree), self.syntax)
            .map_err(|reason| vec![*reason])
    }
}
