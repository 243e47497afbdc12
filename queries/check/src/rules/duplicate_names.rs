//! `validateNamespaceDistinguishibility`, for a namespace's own members. The OMG's implementation only warns.

use pipeline_diagnostics::{Diagnostic, codes};
use pipeline_model::{ElementId, Model};

use crate::finding::Finding;

pub(super) fn check(model: &Model<'_>, namespace: ElementId, findings: &mut Vec<Finding>) {
    let summary = model.summary(namespace);
    if !summary.has_duplicates() {
        return;
    }
    for member in model.members(namespace) {
        let syntax = model.syntax(member);
        for identifier in [syntax.name, syntax.short_name].into_iter().flatten() {
            let mut namesakes = summary.members_named(namespace.node, identifier.name).map(|node| namespace.at(node));
            if let Some(first) = namesakes.next().filter(|&first| first != member) {
                let message =
                    format!("`{}` is already the name of {}", identifier.name, model.kind(first).indefinite());
                let diagnostic = Diagnostic::new(codes::DUPLICATE_NAME, identifier.range.in_file(member.file), message);
                findings.push(
                    Finding::from(diagnostic.with_label("declared again here"))
                        .pointing_at(first, "references mean this one"),
                );
            }
        }
    }
}
