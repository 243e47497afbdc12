//! One line for each finding, written by codespan-reporting.

use std::ops::Range;

use anyhow::Result;
use codespan_reporting::diagnostic::{self, Label};
use codespan_reporting::files::{Error, Files};
use codespan_reporting::term::{Config, DisplayStyle, emit_to_string};
use pipeline_diagnostics::{Diagnostic, FileId, Severity};

use super::{Sources, printable};

pub(super) fn render(sources: &Sources<'_>, diagnostics: &[Diagnostic]) -> Result<String> {
    let config = Config { display_style: DisplayStyle::Short, ..Config::default() };
    let mut output = String::new();
    for Diagnostic { code, severity, message, primary, help, .. } in diagnostics {
        let severity =
            if *severity == Severity::Error { diagnostic::Severity::Error } else { diagnostic::Severity::Warning };
        let message = help.as_ref().map_or(message.clone(), |help| format!("{message}; {help}"));
        let diagnostic = diagnostic::Diagnostic::new(severity)
            .with_code(code.word())
            .with_message(printable(&message))
            .with_label(Label::primary(primary.span.file, primary.span.range.bytes()));
        emit_to_string(&mut output, &config, sources, &diagnostic)?;
    }
    Ok(output)
}

impl<'a> Files<'a> for Sources<'_> {
    type FileId = FileId;
    type Name = String;
    type Source = &'a str;

    fn name(&'a self, file: FileId) -> Result<String, Error> {
        Ok(printable(&self.path(file)))
    }

    fn source(&'a self, file: FileId) -> Result<&'a str, Error> {
        Ok(self.text(file))
    }

    fn line_index(&'a self, file: FileId, offset: usize) -> Result<usize, Error> {
        Ok(Sources::line_index(self, file, offset))
    }

    fn line_range(&'a self, file: FileId, index: usize) -> Result<Range<usize>, Error> {
        Ok(Sources::line_range(self, file, index))
    }

    fn column_number(&'a self, file: FileId, _: usize, offset: usize) -> Result<usize, Error> {
        Ok(self.position(file, offset).1)
    }
}
