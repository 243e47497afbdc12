//! A SysML part or a Gamma component as a subject, with no case about it.

use pipeline_diagnostics::Diagnostic;
use pipeline_ir::{Case, CaseHeading, Expression, Language, Program, Subject};
use pipeline_lowering::{behaviours, case_heading, entries_named};
use pipeline_model::{Db, ElementId, File, Format, Model};
use pipeline_syntax::Kind;

use crate::{Blocked, Component, Group, components, sysml};

pub struct Part<'db> {
    pub heading: CaseHeading,
    pub language: Language,
    declaration: Declaration<'db>,
}

enum Declaration<'db> {
    Sysml(ElementId),
    Gamma(Component<'db>),
}

/// Those that a qualified name, or the end of one, may mean. With no name, all that have behaviour.
pub fn parts<'db>(db: &'db dyn Db, files: &[File], name: Option<&str>) -> Vec<Part<'db>> {
    let model = Model::new(db);
    let textual: Vec<_> = files.iter().copied().filter(|file| file.is_textual(db)).collect();
    let mut elements = match name {
        Some(name) => entries_named(db, &textual, name),
        None => textual.iter().flat_map(|file| behaviours(db, *file)).copied().collect(),
    };
    elements.retain(|element| model.kind(*element).is_any(&[Kind::PartDefinition, Kind::PartUsage]));
    let of_sysml = elements.into_iter().map(|element| Part {
        heading: case_heading(&model, element),
        language: Language::Sysml,
        declaration: Declaration::Sysml(element),
    });
    let gamma = files.iter().filter(|file| file.format(db) == Format::Gamma).flat_map(|file| components(db, *file));
    let of_gamma = gamma.filter(|component| name.is_none_or(|name| component.is_named(name))).map(|component| Part {
        heading: CaseHeading { name: vec![component.package.into(), component.name.into()], span: component.span },
        language: Language::Gamma,
        declaration: Declaration::Gamma(component),
    });
    of_sysml.chain(of_gamma).collect()
}

impl Part<'_> {
    /// The group has no cases.
    pub fn lower(&self, db: &dyn Db) -> Result<Group, Blocked> {
        match &self.declaration {
            Declaration::Sysml(element) => sysml::part(db, *element),
            Declaration::Gamma(component) => {
                let group = |subject| Group { subject, features: Default::default(), warnings: Vec::new() };
                let blocked = |reasons: Vec<Diagnostic>| crate::gamma::blocked(self.heading.clone(), reasons);
                component.lower(db).map(group).map_err(blocked)
            }
        }
    }
}

/// A case of which every run is a counterexample, so that a finding's run can be written and replayed like any other.
pub fn stand_in(subject: &Subject, heading: CaseHeading) -> Case {
    let condition = Expression::constant(subject.program.objects[Program::ROOT].site, false);
    Case { heading, subject: "subj".into(), condition, seeks: false, passes_if_reached: false, liveness: None }
}
