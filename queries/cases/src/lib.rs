//! The verification cases of a file in either language, lowered and grouped by subject; and the checks of Gamma.

mod components;
mod gamma;
mod library;
mod parts;
mod sysml;

use foldhash::HashSet;
use pipeline_diagnostics::Diagnostic;
use pipeline_ir::{CaseHeading, Language, Subject};
use pipeline_model::{Db, File, Format};

pub use components::{Component, components};
pub use gamma::{Trace, all_gamma_models, check_gamma, check_written_trace, gamma_models, gamma_syntax, traces};
pub use library::library_cases;
pub use parts::{Part, parts, stand_in};

/// The cases of one file. Each is in a group, or else blocked.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Cases {
    pub groups: Vec<Group>,
    pub blocked: Vec<Blocked>,
}

/// The cases that are about one definition.
#[derive(Debug, PartialEq, Eq)]
pub struct Group {
    pub subject: Subject,
    /// The names of the subject's members at any depth, which a trace must not hide.
    pub features: HashSet<&'static str>,
    pub warnings: Vec<Diagnostic>,
}

/// A case that could not be lowered.
#[derive(Debug, PartialEq, Eq)]
pub struct Blocked {
    pub heading: CaseHeading,
    pub language: Language,
    /// Whether the model is wrong, rather than beyond what can be lowered.
    pub is_error: bool,
    pub reasons: Vec<Diagnostic>,
}

impl Cases {
    /// In the order of the text.
    pub fn headings(&self) -> Vec<&CaseHeading> {
        let lowered = self.groups.iter().flat_map(|group| &group.subject.cases).map(|case| &case.heading);
        let mut headings: Vec<_> = lowered.chain(self.blocked.iter().map(|blocked| &blocked.heading)).collect();
        headings.sort_by_key(|heading| heading.span);
        headings
    }
}

#[salsa::tracked]
pub fn cases(db: &dyn Db, file: File) -> Cases {
    match file.format(db) {
        Format::Gamma => gamma::cases(db, file),
        Format::Text(_) => sysml::cases(db, file, false),
        Format::Uml => Cases::default(),
    }
}
