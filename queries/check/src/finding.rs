//! A diagnostic that holds no position in another file, so that an edit which only moves text there leaves it equal.

use pipeline_diagnostics::{Diagnostic, FileId};
use pipeline_model::{ElementId, Model};

#[derive(Debug, PartialEq)]
pub(crate) struct Finding {
    pub(crate) diagnostic: Diagnostic,
    /// Elements to label.
    related: Vec<(ElementId, String)>,
    /// The file with the mistake from which this may follow.
    pub(crate) cause: Option<FileId>,
    /// Its place among the file's questionable references, if it is a name for which a fix may be sought.
    pub(crate) missing_name: Option<usize>,
}

impl From<Diagnostic> for Finding {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, related: Vec::new(), cause: None, missing_name: None }
    }
}

impl Finding {
    pub(crate) fn pointing_at(mut self, element: ElementId, label: impl Into<String>) -> Self {
        self.related.push((element, label.into()));
        self
    }

    pub(crate) fn located(&self, model: &Model<'_>) -> Diagnostic {
        let mut diagnostic = self.diagnostic.clone();
        if let Some(cause) = self.cause.filter(|&cause| cause != diagnostic.span().file) {
            let path = model.db().file(cause).path(model.db()).display();
            diagnostic = diagnostic.with_note(format!("an error in {path} may be the cause"));
        }
        self.related
            .iter()
            .fold(diagnostic, |diagnostic, (element, label)| diagnostic.with_related(model.span(*element), label))
    }
}

/// The element in the modeller's words, as in "the part `engine`".
pub(crate) fn described(model: &Model<'_>, element: ElementId) -> String {
    let words = model.kind(element).words();
    model.name(element).map_or_else(|| format!("this {words}"), |name| format!("the {words} `{name}`"))
}
