//! `validateTransitionUsageTriggerActions`: only a transition that leaves a state can wait for a trigger.

use pipeline_diagnostics::{Diagnostic, codes};
use pipeline_model::{ElementId, Model};
use pipeline_syntax::{Kind, Role};

use crate::finding::{Finding, described};

pub(super) fn check(model: &Model<'_>, transition: ElementId, findings: &mut Vec<Finding>) {
    let Some(trigger) = model.members_in_role(transition, Role::Trigger).next() else { return };
    let Some(source) = model.source(transition).filter(|&source| !model.kind(source).is(Kind::StateUsage)) else {
        return;
    };
    let message =
        format!("only a transition from a state can have a trigger, and this one leaves {}", described(model, source));
    let mut diagnostic =
        Diagnostic::new(codes::MISPLACED_TRIGGER, model.syntax(trigger).head().in_file(trigger.file), message)
            .with_label("the trigger");
    if model.declaration(source).role == Role::Entry {
        diagnostic =
            diagnostic.with_help("go from the entry action to a state with `then`, and wait for the trigger there");
    }
    findings.push(Finding::from(diagnostic).pointing_at(source, "not a state"));
}
