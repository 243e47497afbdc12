//! A finding and its fixed parts.

use crate::{Code, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Warning,
    Error,
}

impl Severity {
    pub fn word(self) -> &'static str {
        match self {
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    pub code: Code,
    pub severity: Severity,
    /// One line that makes sense alone.
    pub message: String,
    /// The fault. Its message may be empty.
    pub primary: Label,
    /// What the fault refers to, in any file.
    pub related: Vec<Label>,
    pub notes: Vec<String>,
    /// The next step, if there is a real one.
    pub help: Option<String>,
    /// The edit that `help` describes.
    pub fix: Option<Fix>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    pub span: Span,
    pub message: String,
}

/// Text to put in place of a span, which is empty for an insertion.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fix {
    pub span: Span,
    pub replacement: String,
}

impl Diagnostic {
    /// A finding at its code's default severity.
    pub fn new(code: Code, span: Span, message: impl Into<String>) -> Self {
        Self {
            code,
            severity: code.severity(),
            message: message.into(),
            primary: Label { span, message: String::new() },
            related: Vec::new(),
            notes: Vec::new(),
            help: None,
            fix: None,
        }
    }

    pub fn with_label(mut self, message: impl Into<String>) -> Self {
        self.primary.message = message.into();
        self
    }

    pub fn with_related(mut self, span: Span, message: impl Into<String>) -> Self {
        self.related.push(Label { span, message: message.into() });
        self
    }

    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn with_fix(mut self, help: impl Into<String>, span: Span, replacement: impl Into<String>) -> Self {
        self.fix = Some(Fix { span, replacement: replacement.into() });
        self.with_help(help)
    }

    pub fn span(&self) -> Span {
        self.primary.span
    }

    /// Whether it leaves a model without a meaning. A model that only breaks a rule can still be run and verified.
    pub fn is_fatal(&self) -> bool {
        self.is_error() && !self.code.is_rule()
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}
