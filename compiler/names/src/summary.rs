//! The firewall between text and meaning: a file's declarations with no offsets, comments or expression bodies.

use std::iter::successors;
use std::ops::Range;
use std::sync::OnceLock;

use foldhash::{HashMap, HashMapExt, HashSet};
use pipeline_syntax::{Element, Flags, Kind, Name, NodeId, Relation, RelationKind, Role, Slot, Tree, Visibility};
use serde::{Deserialize, Serialize};

use crate::links::inherits;
use crate::{Bounds, PowerFactor, Term};

/// A stored summary comes with its links, so it leaves out the references that they resolve.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    is_local: bool,
    declarations: Vec<Declaration>,
    members: Vec<NodeId>,
    /// Named members that belong to a namespace other than their owner.
    hoisted: Vec<(NodeId, NodeId)>,
    /// The multiplicities that are written with literals.
    bounds: Vec<(NodeId, Bounds)>,
    power_factors: Vec<(NodeId, PowerFactor)>,
    /// Metadata with an `about`.
    remote_metadata: Vec<NodeId>,
    #[serde(skip)]
    relations: Vec<(NodeId, Relation)>,
    #[serde(skip)]
    terms: Vec<(NodeId, Term)>,
    #[serde(skip)]
    skipped_names: HashSet<(NodeId, Name)>,
    #[serde(skip)]
    index: OnceLock<Index>,
}

impl PartialEq for Summary {
    fn eq(&self, other: &Self) -> bool {
        (&self.declarations, &self.members, &self.hoisted, &self.relations, &self.terms)
            == (&other.declarations, &other.members, &other.hoisted, &other.relations, &other.terms)
            && (&self.bounds, &self.power_factors, &self.skipped_names)
                == (&other.bounds, &other.power_factors, &other.skipped_names)
    }
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Declaration {
    pub kind: Kind,
    pub role: Role,
    pub visibility: Visibility,
    pub flags: Flags,
    pub owner: NodeId,
    pub name: Option<Name>,
    pub short_name: Option<Name>,
    /// The name is not declared, but is that of the feature which this one redefines or refers to.
    pub has_borrowed_name: bool,
    pub has_result_expression: bool,
    pub(crate) has_imports: bool,
    /// It stops counting at 255.
    pub(crate) public_imports: u8,
    /// The place among the owner's parameters, or among its ends.
    pub(crate) position: u32,
    members: Range<u32>,
    #[serde(skip)]
    first_relation: u32,
}

impl Declaration {
    pub fn is_end(&self) -> bool {
        self.flags.contains(Flags::END)
    }

    /// A result is not counted, since it has no place in the order.
    pub fn is_parameter(&self) -> bool {
        self.flags.intersects(Flags::INOUT) && self.role != Role::Return && self.role != Role::Cross
    }

    pub fn is_named(&self, name: Name) -> bool {
        self.name == Some(name) || self.short_name == Some(name)
    }
}

#[derive(Debug)]
struct Index {
    first: HashMap<(NodeId, Name), NodeId>,
    /// From a member to the next one of that name in its namespace.
    next: HashMap<(NodeId, Name), NodeId>,
}

impl Summary {
    pub fn is_empty(&self) -> bool {
        self.declarations.is_empty()
    }

    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        let is_local = self.is_local;
        (0..self.declarations.len()).map(move |index| NodeId::new(index, is_local))
    }

    #[inline]
    pub fn declaration(&self, node: NodeId) -> &Declaration {
        &self.declarations[node.index()]
    }

    #[inline]
    pub fn members(&self, node: NodeId) -> &[NodeId] {
        let range = &self.declaration(node).members;
        &self.members[range.start as usize..range.end as usize]
    }

    /// The members of `namespace` that have `name` or that short name, in order.
    pub fn members_named(&self, namespace: NodeId, name: Name) -> impl Iterator<Item = NodeId> {
        let index = self.index.get_or_init(|| self.build_index());
        let has_members = !self.declaration(namespace).members.is_empty();
        let first = if has_members { index.first.get(&(namespace, name)).copied() } else { None };
        successors(
            first,
            move |&member| if index.next.is_empty() { None } else { index.next.get(&(member, name)).copied() },
        )
    }

    pub fn bounds(&self, node: NodeId) -> Option<Bounds> {
        find(&self.bounds, node)
    }

    /// What a member of a unit's definition adds to its dimension.
    pub fn power_factor(&self, node: NodeId) -> Option<PowerFactor> {
        find(&self.power_factors, node)
    }

    /// The names that this file offers to all others.
    pub fn root_names(&self) -> impl Iterator<Item = Name> {
        let members = self.members(NodeId::ROOT).iter().map(|&member| self.declaration(member));
        let offered = members.filter(|member| member.visibility == Visibility::Public);
        offered.flat_map(|member| [member.name, member.short_name]).flatten()
    }

    /// Visits each name with which linking this summary may begin a search. Only through one of them can it reach
    /// another file.
    pub fn for_each_leading_name(&self, mut visit: impl FnMut(Name)) {
        let mut visit_path = |path: &pipeline_syntax::Path| path.steps().for_each(|step| visit(step[0].name));
        self.relations.iter().for_each(|(_, relation)| visit_path(&relation.path));
        self.terms.iter().for_each(|(_, term)| term.for_each_path(&mut visit_path));
    }

    pub(crate) fn relations(&self, node: NodeId) -> impl Iterator<Item = &Relation> {
        let from_first = self.relations[self.declaration(node).first_relation as usize..].iter();
        from_first.take_while(move |(owner, _)| *owner == node).map(|(_, relation)| relation)
    }

    /// A feature's value or a filter's conditions, where they matter to names.
    pub(crate) fn terms(&self, node: NodeId) -> impl Iterator<Item = &Term> {
        let from_first = self.terms[self.terms.partition_point(|(owner, _)| *owner < node)..].iter();
        from_first.take_while(move |(owner, _)| *owner == node).map(|(_, term)| term)
    }

    /// Whether the name stands in a broken member of `namespace`, which may have meant to declare it.
    pub(crate) fn skipped(&self, namespace: NodeId, name: Name) -> bool {
        self.skipped_names.contains(&(namespace, name))
    }

    pub(crate) fn remote_metadata(&self) -> &[NodeId] {
        &self.remote_metadata
    }

    fn build_index(&self) -> Index {
        let named = self.declarations.iter().filter(|declaration| declaration.name.is_some()).count();
        let mut index = Index { first: HashMap::with_capacity(named), next: HashMap::new() };
        let owned = self.nodes().rev().map(|node| (self.declaration(node).owner, node));
        for (namespace, member) in owned.chain(self.hoisted.iter().copied()) {
            let Declaration { name, short_name, .. } = *self.declaration(member);
            for name in [name, short_name.filter(|_| short_name != name)].into_iter().flatten() {
                if let Some(later) = index.first.insert((namespace, name), member) {
                    index.next.insert((member, name), later);
                }
            }
        }
        index
    }
}

fn find<T: Copy>(table: &[(NodeId, T)], node: NodeId) -> Option<T> {
    table.binary_search_by_key(&node, |&(its, _)| its).ok().map(|index| table[index].1)
}

/// Summarises the tree's declarations, or with `is_local` its local elements.
pub fn summarise(tree: &Tree, is_local: bool) -> Summary {
    let elements = if is_local { &tree.locals } else { &tree.declarations };
    let mut summary = Summary { is_local, declarations: Vec::with_capacity(elements.len()), ..Summary::default() };
    for (index, element) in elements.iter().enumerate() {
        let node = NodeId::new(index, is_local);
        let start = summary.members.len() as u32;
        summary.members.extend(element.members.iter().filter(|member| member.is_local() == is_local));
        let borrowed_name = borrowed_name(element);
        let imports =
            || element.members.iter().map(|&member| &tree[member]).filter(|member| member.kind.is(Kind::Import));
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
