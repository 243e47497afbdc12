//! The rules that a resolved model must keep: the `validate…` constraints of KerML and SysML, and our own warnings.
//! A rule reads the trees of its own file only, and says nothing where a name that it needs did not resolve.

mod duplicate_names;
mod feature_values;
mod transitions;

use pipeline_diagnostics::FileId;
use pipeline_model::{ElementId, Model};
use pipeline_syntax::{Flags, Kind};

use crate::finding::Finding;

type Rule = fn(&Model<'_>, ElementId, &mut Vec<Finding>);

/// Each rule, after the kind of element that it is about.
const RULES: &[(Kind, Rule)] = &[
    (Kind::Namespace, duplicate_names::check),
    (Kind::Feature, feature_values::check_overriding),
    (Kind::TransitionUsage, transitions::check),
];

pub(crate) fn check(model: &Model<'_>, file: FileId, findings: &mut Vec<Finding>) {
    for (node, element) in model.tree(file).elements().filter(|(_, element)| !element.flags.contains(Flags::BROKEN)) {
        for (_, rule) in RULES.iter().filter(|(kind, _)| element.kind.is(*kind)) {
            rule(model, ElementId { file, node }, findings);
        }
    }
}
