//! One JSON object on one line.

use pipeline_diagnostics::Diagnostic;
use serde::Serialize;
use serde_json::{Map, Value};

use super::Sources;
use super::sources::Location;

#[derive(Serialize)]
struct Report<'a> {
    diagnostics: Vec<Finding<'a>>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Serialize)]
struct Finding<'a> {
    severity: &'a str,
    code: &'a str,
    message: &'a str,
    #[serde(flatten)]
    location: Location,
    #[serde(skip_serializing_if = "str::is_empty")]
    label: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    related: Vec<Related<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    notes: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    help: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<Fix<'a>>,
}

#[derive(Serialize)]
struct Related<'a> {
    message: &'a str,
    #[serde(flatten)]
    location: Location,
}

#[derive(Serialize)]
struct Fix<'a> {
    replacement: &'a str,
    #[serde(flatten)]
    location: Location,
}

pub(super) fn render(sources: &Sources<'_>, diagnostics: &[Diagnostic], rest: Map<String, Value>) -> String {
    let findings = diagnostics.iter().map(|diagnostic| Finding {
        severity: diagnostic.severity.word(),
        code: diagnostic.code.word(),
        message: &diagnostic.message,
        location: sources.location(diagnostic.span()),
        label: &diagnostic.primary.message,
        related: diagnostic
            .related
            .iter()
            .map(|label| Related { message: &label.message, location: sources.location(label.span) })
            .collect(),
        notes: &diagnostic.notes,
        help: diagnostic.help.as_deref(),
        fix: diagnostic
            .fix
            .as_ref()
            .map(|fix| Fix { replacement: &fix.replacement, location: sources.location(fix.span) }),
    });
    serde_json::to_string(&Report { diagnostics: findings.collect(), rest }).expect("every key is a string") + "\n"
}
