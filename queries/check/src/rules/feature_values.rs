//! `validateFeatureValueOverriding`: only a default value can be replaced in a redefinition.

use pipeline_diagnostics::{Diagnostic, codes};
use pipeline_model::{ElementId, Model};
use pipeline_syntax::{Flags, Slot};

use crate::finding::Finding;

pub(super) fn check_overriding(model: &Model<'_>, feature: ElementId, findings: &mut Vec<Finding>) {
    let Some(value) = model.syntax(feature).operand(Slot::Value) else { return };
    let is_bound =
        |&redefined: &ElementId| model.declaration(redefined).flags & (Flags::VALUE | Flags::DEFAULT) == Flags::VALUE;
    let Some(bound) = model.all_redefinitions(feature).into_iter().find(is_bound) else { return };
    let sign = if model.declaration(bound).flags.contains(Flags::INITIAL) { ":=" } else { "=" };
    let name = model.qualified_name(bound);
    let message = format!("the value of `{name}` is given with `{sign}`, so a redefinition cannot replace it");
    let diagnostic = Diagnostic::new(codes::OVERRIDDEN_VALUE, value.range.in_file(feature.file), message)
        .with_label("a second value");
    let help = format!("write `default {sign}` in `{name}` to make its value one that can be replaced");
    let diagnostic = if model.is_library(bound) { diagnostic } else { diagnostic.with_help(help) };
    findings.push(Finding::from(diagnostic).pointing_at(bound, "the value is fixed here"));
}
