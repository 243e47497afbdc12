//! The forms in which a witness is written and read. Every writer works from one replay of the run.

mod calls;
mod gamma;
mod json;
mod listing;
mod oxsts;
mod report;
mod sysml;
mod table;
mod values;

use pipeline_steps::{Language, Moment, System, segment};

pub use json::read_witness_json;
pub use listing::{Listing, Objection, Reading, Unreadable};
pub use oxsts::read_oxsts;
pub use report::{Report, is_report, report_json};
pub use sysml::Vocabulary;
pub use table::Row;

/// A case, by which the paths of its system get their first name.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub system: &'a System,
    /// The qualified name of the case.
    pub case: &'a [String],
    /// What the case calls its subject.
    pub name: &'a str,
}

/// A run that reaches the goal of a case. The first moment is initialization.
#[derive(Clone, Copy)]
pub struct Witness<'a> {
    pub subject: Subject<'a>,
    pub passes: bool,
    pub run: &'a [Moment],
}

impl Subject<'_> {
    /// As Semantifyr's files name the case.
    pub fn qualified_case(&self) -> String {
        qualified_case(self.system.language, self.case)
    }

    fn simple_case(&self) -> &str {
        self.case.last().map_or("", String::as_str)
    }

    fn root(&self) -> String {
        format!("root.{}", segment(self.name))
    }
}

const MODEL: &str = "semantifyr::sysml::model::";

pub fn qualified_case(language: Language, case: &[String]) -> String {
    let names = case.iter().map(|name| segment(name)).collect::<Vec<_>>();
    if language == Language::Sysml { format!("{MODEL}{}", names.join("::")) } else { names.join(".") }
}
