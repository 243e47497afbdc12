//! Makes a summary of a tree.

use pipeline_syntax::{Element, Flags, Kind, Name, NodeId, Relation, RelationKind, Role, Slot, Tree, Visibility};

use super::{Declaration, Summary};
use crate::links::inherits;
use crate::{Bounds, PowerFactor, Term};

/// Summarises the tree's declarations, or with `is_local` its local elements.
pub fn summarise(tree: &Tree, is_local: bool) -> Summary {
    let elements = if is_local { &tree.locals } else { &tree.declarations };
    let mut summary = Summary { is_local, declarations: Vec::with_capacity(elements.len()), ..Summary::default() };
    for (index, element) in elements.iter().enumerate() {
        let node = NodeId::new(index, is_local);
        let start = summary.members.len() as u32;
        summary.members.extend(element.members.iter().filter(|member| member.is_local() == is_local));
        let borrowed_name = borrowed_name(element);
        let first_importing = summary.importing.len();
        let is_importing =
            |member: &&NodeId| tree[**member].kind.is_any(&[Kind::Import, Kind::ElementFilterMembership]);
        summary.importing.extend(element.members.iter().filter(is_importing).map(|&member| (node, member)));
        let imports = || {
            summary.importing[first_importing..]
                .iter()
                .map(|&(_, member)| &tree[member])
                .filter(|member| member.kind.is(Kind::Import))
        };
        let is_accepted = element.role == Role::Payload && tree[element.owner].kind == Kind::AcceptActionUsage;
        summary.declarations.push(Declaration {
            kind: element.kind,
            role: element.role,
            visibility: element.visibility,
            flags: if is_accepted { element.flags | Flags::INOUT } else { element.flags },
            owner: element.owner,
            name: element.name.map(|identifier| identifier.name).or(borrowed_name),
            short_name: element.short_name.map(|identifier| identifier.name),
            has_borrowed_name: borrowed_name.is_some(),
            has_result_expression: element.operand(Slot::Result).is_some(),
            has_imports: imports().next().is_some(),
            public_imports: imports().filter(|import| import.visibility == Visibility::Public).take(255).count() as u8,
            position: 0,
            members: start..summary.members.len() as u32,
            first_relation: summary.relations.len() as u32,
        });
        let linked = element.relations.iter().filter(|relation| is_linked(element.kind, relation.kind));
        summary.relations.extend(
            linked.map(|Relation { kind, path }| (node, Relation { kind: *kind, path: path.without_positions() })),
        );
        summary.terms.extend(terms(tree, element).map(|term| (node, term)));
        if element.kind.is(Kind::MetadataFeature) && element.related(RelationKind::About).next().is_some() {
            summary.remote_metadata.push(node);
        }
        summary.bounds.extend(Bounds::of(element).map(|bounds| (node, bounds)));
        summary.power_factors.extend(PowerFactor::of(tree, element).map(|factor| (node, factor)));
        // The payload of a trigger is a parameter of its transition too.
        if is_accepted && tree[element.owner].role == Role::Trigger {
            summary.hoisted.push((tree[element.owner].owner, node));
        }
    }
    summary.skipped_names.extend(tree.skipped_names.iter().filter(|(owner, _)| owner.is_local() == is_local));
    number_parameters_and_ends(&mut summary);
    summary.followed = followed_members(&summary);
    summary
}

fn is_linked(element: Kind, relation: RelationKind) -> bool {
    match relation {
        RelationKind::Target => element.is_any(&[Kind::Import, Kind::Membership]),
        RelationKind::About => element.is(Kind::MetadataFeature),
        _ => inherits(relation) || relation == RelationKind::FeaturedBy,
    }
}

/// An unnamed feature has the name of what it redefines (KerML 7.3.4.5), or in SysML of what it performs, requires
/// or offers as a variant.
fn borrowed_name(element: &Element) -> Option<Name> {
    if element.name.is_some() || element.short_name.is_some() {
        return None;
    }
    let is_named_by_reference = element.kind.is(Kind::PerformActionUsage)
        || matches!(
            element.role,
            Role::Variant | Role::Assume | Role::Require | Role::Frame | Role::Verify | Role::Render
        );
    let referenced = element.related(RelationKind::References).filter(|_| is_named_by_reference);
    referenced.chain(element.related(RelationKind::Redefines)).next().map(|path| path.last().name)
}

fn terms<'a>(tree: &'a Tree, element: &'a Element) -> impl Iterator<Item = Term> + 'a {
    element.operands.iter().filter_map(move |operand| match operand.slot {
        Slot::Filter => Some(Term::constant(&operand.expr)),
        Slot::Value if element.role == Role::MetadataValue || tree[element.owner].kind.is(Kind::Metaclass) => {
            Some(Term::constant(&operand.expr))
        }
        Slot::Value if is_typed_by_value(element.flags, element.relations.iter()) => {
            Some(Term::shape(&operand.expr)).filter(|shape| *shape != Term::Opaque)
        }
        _ => None,
    })
}

/// `checkFeatureValuationSpecialization`
pub(crate) fn is_typed_by_value<'a>(flags: Flags, mut relations: impl Iterator<Item = &'a Relation>) -> bool {
    flags & (Flags::VALUE | Flags::INOUT | Flags::DEFAULT) == Flags::VALUE
        && !relations.any(|relation| inherits(relation.kind))
}

fn number_parameters_and_ends(summary: &mut Summary) {
    for owner in 0..summary.declarations.len() {
        let (mut parameters, mut ends) = (0, 0);
        for member in summary.declarations[owner].members.clone() {
            let declaration = &mut summary.declarations[summary.members[member as usize].index()];
            let counter = match declaration {
                _ if declaration.is_end() => &mut ends,
                _ if declaration.is_parameter() => &mut parameters,
                _ => continue,
            };
            declaration.position = *counter;
            *counter += 1;
        }
    }
}

fn followed_members(summary: &Summary) -> Vec<(NodeId, NodeId)> {
    let mut followed = Vec::new();
    for owner in summary.nodes() {
        let mut last = None;
        for &member in summary.members(owner) {
            let Declaration { kind, flags, .. } = *summary.declaration(member);
            let is_edge = kind.is_any(&[Kind::Connector, Kind::TransitionUsage]) && !flags.contains(Flags::MESSAGE);
            let is_feature = kind.is(Kind::Feature) && !kind.is(Kind::MetadataFeature);
            if flags.contains(Flags::SHORTHAND) {
                followed.extend(last.map(|last| (member, last)));
            } else if kind == Kind::InitialNode || is_feature && !is_edge && !flags.intersects(Flags::INOUT) {
                last = Some(member);
            }
        }
    }
    followed.sort_unstable();
    followed
}
