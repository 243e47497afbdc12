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

use pipeline_steps::{Format, Language, Moment, System, Variable, segment};

pub use json::read_witness_json;
pub use listing::{Listed, Listing, Objection, Reading, Unreadable};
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

/// A run that decides a case. The first moment is initialization.
#[derive(Clone, Copy)]
pub struct Witness<'a> {
    pub subject: Subject<'a>,
    pub passes: bool,
    pub run: &'a [Moment],
    /// Of an endless run: the step that the last one leads back to. If that is the last itself, no step is possible.
    pub loops_to: Option<usize>,
}

impl Witness<'_> {
    /// How an endless run goes on, as a sentence without its full stop.
    pub fn sequel(&self) -> Option<String> {
        let (loops_to, last) = (self.loops_to?, self.run.len() - 1);
        let is_shown =
            |variable: &Variable| variable.attribute.is_some() || matches!(variable.format, Format::Substate(_));
        let mut values =
            self.subject.system.slots.iter().zip(self.run[loops_to].slots.iter().zip(&self.run[last].slots));
        let returns = values.all(|(variable, (before, after))| before == after || !is_shown(variable));
        Some(sequel(loops_to, last) + if returns { "" } else { ", in all that the case depends on" })
    }
}

pub fn sequel(loops_to: usize, last: usize) -> String {
    match last - loops_to {
        0 => format!("no step is possible after step {last}"),
        1 => format!("step {last} repeats for ever"),
        _ => format!("steps {} to {last} repeat for ever", loops_to + 1),
    }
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
