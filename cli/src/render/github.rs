//! Workflow commands, which GitHub Actions shows as annotations.

use pipeline_diagnostics::Diagnostic;

use super::sources::Location;
use super::{Sources, printable};

pub(super) fn render(sources: &Sources<'_>, diagnostics: &[Diagnostic]) -> String {
    let line = |diagnostic: &Diagnostic| {
        let Location { file, line, column, end_line, end_column } = sources.location(diagnostic.span());
        // GitHub drops an annotation that has columns and spans lines.
        let columns = if line == end_line { format!(",col={column},endColumn={end_column}") } else { String::new() };
        let file = escaped(&file).replace(':', "%3A").replace(',', "%2C");
        let paragraphs: Vec<_> =
            [&diagnostic.message].into_iter().chain(&diagnostic.help).chain(&diagnostic.notes).cloned().collect();
        let (severity, code, message) =
            (diagnostic.severity.word(), diagnostic.code.word(), escaped(&paragraphs.join("\n")));
        format!("::{severity} file={file},line={line},endLine={end_line}{columns},title={code}::{message}\n")
    };
    diagnostics.iter().map(line).collect()
}

fn escaped(text: &str) -> String {
    text.replace('%', "%25").split('\n').map(printable).collect::<Vec<_>>().join("%0A")
}
