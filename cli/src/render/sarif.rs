//! SARIF 2.1.0.

use std::collections::BTreeMap;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use pipeline_diagnostics::{Diagnostic, Span};
use serde_json::{Value, json};

use super::Sources;

pub(crate) const NOT_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub(super) fn render(sources: &Sources<'_>, diagnostics: &[Diagnostic]) -> String {
    let codes: BTreeMap<_, _> =
        diagnostics.iter().map(|diagnostic| (diagnostic.code.word(), diagnostic.code)).collect();
    let rules = codes.values().map(|code| {
        json!({
            "id": code.word(),
            "shortDescription": {"text": code.summary()},
            "help": {"text": code.page(), "markdown": code.page()},
            "defaultConfiguration": {"level": code.severity().word()},
        })
    });
    let run = json!({
        "tool": {"driver": {"name": "pipeline", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Vec<_>>()}},
        "columnKind": "unicodeCodePoints",
        "results": diagnostics.iter().map(|diagnostic| result(sources, diagnostic)).collect::<Vec<_>>(),
    });
    json!({"version": "2.1.0", "$schema": "https://json.schemastore.org/sarif-2.1.0.json", "runs": [run]}).to_string()
        + "\n"
}

fn result(sources: &Sources<'_>, diagnostic: &Diagnostic) -> Value {
    let location = |span| json!({"artifactLocation": artifact(sources, span), "region": region(sources, span)});
    let related = diagnostic.related.iter().zip(1..).map(
        |(label, id)| json!({"id": id, "physicalLocation": location(label.span), "message": message(&label.message)}),
    );
    let help = diagnostic.help.as_deref();
    let mut result = json!({
        "ruleId": diagnostic.code.word(),
        "level": diagnostic.severity.word(),
        "message": message(&help.map_or(diagnostic.message.clone(), |help| format!("{}; {help}", diagnostic.message))),
        "locations": [{"physicalLocation": location(diagnostic.span())}],
        "relatedLocations": related.collect::<Vec<_>>(),
    });
    if let Some(fix) = &diagnostic.fix {
        let replacement =
            json!({"deletedRegion": region(sources, fix.span), "insertedContent": {"text": fix.replacement}});
        let change = json!({"artifactLocation": artifact(sources, fix.span), "replacements": [replacement]});
        result["fixes"] = json!([{"description": message(help.unwrap_or_default()), "artifactChanges": [change]}]);
    }
    result
}

/// In a message, braces mark placeholders and square brackets mark links.
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}").replace('[', "\\[").replace(']', "\\]")})
}

fn artifact(sources: &Sources<'_>, span: Span) -> Value {
    let path = sources.path(span.file).replace(std::path::MAIN_SEPARATOR, "/");
    let scheme = if Path::new(&path).has_root() { "file://" } else { "" };
    json!({"uri": format!("{scheme}{}", utf8_percent_encode(&path, NOT_IN_A_PATH))})
}

fn region(sources: &Sources<'_>, span: Span) -> Value {
    let location = sources.location(span);
    json!({"startLine": location.line, "startColumn": location.column, "endLine": location.end_line, "endColumn": location.end_column})
}
