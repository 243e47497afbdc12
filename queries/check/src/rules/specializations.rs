//! What a type may specialize, conjugate, or be made of.

use pipeline_diagnostics::codes;
use pipeline_model::ElementId;
use pipeline_syntax::{Element, Kind, Path, Relation, RelationKind};

use super::Context;

pub(super) fn check(ctx: &Context<'_>, id: ElementId, element: &Element) {
    let report =
        |path: &Path, message: String| ctx.report(ctx.at(codes::INVALID_SPECIALIZATION, path.range(), message));
    for (index, relation) in element.relations.iter().enumerate() {
        let Some(general) = ctx.named(&relation.path) else { continue };
        let alike = |others: &[Relation]| others.iter().any(|other| other.kind == relation.kind);
        let (is_repeated, is_alone) =
            (|| alike(&element.relations[..index]), || !alike(&element.relations[index + 1..]));
        let mut chain = relation.path.steps().filter_map(|step| ctx.segment_target(ctx.file, step.last()?));
        let message = match relation.kind {
            RelationKind::Specializes | RelationKind::TypedBy | RelationKind::Subsets | RelationKind::Redefines => {
                if let Some(reason) = conflict(ctx, id, general, relation.kind) {
                    ctx.report_with(
                        ctx.at(codes::INVALID_SPECIALIZATION, relation.path.range(), reason),
                        general,
                        "declared here",
                    );
                }
                continue;
            }
            RelationKind::References if is_repeated() => "a feature can have only one `references`",
            RelationKind::Crosses if is_repeated() => "a feature can have only one `crosses`",
            RelationKind::Conjugates if is_repeated() => "a type can conjugate only one other",
            RelationKind::Conjugates
                if !ctx.is_a(id, "Base::Anything") && !ctx.is_incomplete(id) && ctx.specializes(general, id) =>
            {
                "a type cannot be its own conjugate"
            }
            RelationKind::Unions | RelationKind::Intersects | RelationKind::Differences if general == id => {
                "a type cannot be made of itself"
            }
            RelationKind::Unions | RelationKind::Intersects | RelationKind::Differences
                if !is_repeated() && is_alone() =>
            {
                "a union, an intersection or a difference needs at least two types"
            }
            RelationKind::Chains if !relation.path.is_chain() && !is_repeated() && is_alone() => {
                "a chain needs at least two features"
            }
            RelationKind::Chains if chain.any(|step| step == id) => "a feature cannot be in its own chain",
            _ => continue,
        };
        report(&relation.path, message.into());
    }
}

/// Why `specific` cannot specialize `general`.
fn conflict(ctx: &Context<'_>, specific: ElementId, general: ElementId, relation: RelationKind) -> Option<String> {
    let (own, its) = (ctx.kind(specific), ctx.kind(general));
    let is_unlike = own.is(Kind::DataType) && its.is_any(&[Kind::Class, Kind::Association])
        || own.is(Kind::Class) && (its.is(Kind::DataType) || its.is(Kind::Association) && !own.is(Kind::Association))
        || own.is(Kind::Structure) && its.is(Kind::Behavior)
        || own.is(Kind::Behavior) && its.is(Kind::Structure);
    if is_unlike {
        Some(format!("{} cannot specialize {}", own.indefinite(), its.indefinite()))
    } else if ctx.is_variation(specific)
        && ctx.is_variation(general)
        && !(relation == RelationKind::TypedBy && own.is(Kind::AttributeUsage))
    {
        let what = if own == Kind::EnumerationDefinition { "an enumeration" } else { "a variation" };
        Some(format!("{what} cannot specialize another: its variants are all that there are"))
    } else if ctx.edges(specific).iter().any(|edge| edge.is(RelationKind::Conjugates)) {
        Some("a conjugated type cannot also specialize".into())
    } else {
        None
    }
}
