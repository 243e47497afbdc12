//! What one round of a command found, before it is rendered.

use pipeline_diagnostics::{Diagnostic, codes};
use quick_junit::TestSuite;

use crate::exit::Exit;

#[derive(Default)]
pub(crate) struct Report {
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// Printed after the diagnostics in the `human` and `short` formats. It may hold colour codes.
    pub(crate) text: String,
    /// Whether `text` is a document, to be saved as it is. The diagnostics then go to standard error.
    pub(crate) text_is_the_result: bool,
    /// The keys of the JSON object besides `diagnostics`.
    pub(crate) json: serde_json::Map<String, serde_json::Value>,
    pub(crate) junit: Vec<TestSuite>,
    /// The least status. The diagnostics may raise it.
    pub(crate) exit: Exit,
}

impl Report {
    pub(crate) fn status(&self) -> Exit {
        let of = |diagnostic: &Diagnostic| match diagnostic.code {
            code if code == codes::INTERNAL_ERROR => Exit::Bug,
            code if code == codes::UNREADABLE_FILE => Exit::Misuse,
            _ if diagnostic.is_error() => Exit::Findings,
            _ => Exit::Success,
        };
        self.diagnostics.iter().map(of).fold(self.exit, Exit::max)
    }
}
