//! The rules that a resolved model must keep: the `validate…` constraints of KerML and SysML (clause 8.3 of each),
//! and our own warnings. A rule reads the tree of its own file only, and is silent about what did not resolve.

mod accessibility;
mod action_graphs;
mod bodies;
mod calls;
mod connectors;
mod context;
mod dimensions;
mod duplicate_names;
mod features;
mod imports;
mod metadata;
mod operands;
mod parentheses;
mod redefinitions;
mod specializations;
mod state_machines;
mod usage_types;
mod value_types;

use pipeline_diagnostics::FileId;
use pipeline_model::{ElementId, Model};
use pipeline_syntax::{Element, Flags, Kind};

use self::context::Context;
use crate::finding::Finding;

type Rule = fn(&Context<'_>, ElementId, &Element);

/// Each rule, after the kind of element that it is about.
const RULES: &[(Kind, Rule)] = &[
    (Kind::Namespace, duplicate_names::check),
    (Kind::Type, specializations::check),
    (Kind::Type, bodies::check),
    (Kind::Usage, usage_types::check),
    (Kind::Feature, features::check),
    (Kind::Feature, redefinitions::check),
    (Kind::Element, accessibility::check),
    (Kind::Type, connectors::check),
    (Kind::Element, operands::check),
    (Kind::Element, metadata::check),
    (Kind::TransitionUsage, state_machines::check_transition),
    (Kind::SuccessionAsUsage, state_machines::check_shorthand),
];

pub(crate) fn check(model: Model<'_>, file: FileId) -> Vec<Finding> {
    let ctx = Context::new(model, file);
    for (node, element) in ctx.tree(ctx.file).elements().filter(|(_, element)| !element.flags.contains(Flags::BROKEN)) {
        for (_, rule) in RULES.iter().filter(|(kind, _)| element.kind.is(*kind)) {
            rule(&ctx, ElementId { file: ctx.file, node }, element);
        }
    }
    imports::check_visibility(&ctx);
    // These judge by what is absent, which a mistake elsewhere in the file may explain.
    if ctx.is_intact() {
        let steps = ctx.steps();
        state_machines::check(&ctx, &steps);
        action_graphs::check(&ctx, &steps);
        imports::check_use(&ctx);
    }
    ctx.finish()
}
