//! The firewall between text and meaning: a file's declarations with no offsets, comments or expression bodies.

mod summarising;

use std::iter::successors;
use std::ops::Range;
use std::sync::OnceLock;

use foldhash::{HashMap, HashMapExt, HashSet};
use pipeline_syntax::{Flags, Kind, Name, NodeId, Relation, Role, Visibility};
use serde::{Deserialize, Serialize};

pub(crate) use self::summarising::is_typed_by_value;
pub use self::summarising::summarise;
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
    /// The imports and filters of each namespace.
    importing: Vec<(NodeId, NodeId)>,
    /// For each shorthand succession or transition, the member that it follows.
    followed: Vec<(NodeId, NodeId)>,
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
    /// Made only if a type with many members is asked.
    #[serde(skip)]
    seats: OnceLock<HashMap<(NodeId, Seat), NodeId>>,
}

/// A type with more members finds its seats by a table.
const FEW_MEMBERS: usize = 64;

/// The place by which a feature corresponds to one of another type, whatever their names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Seat {
    Role(Role),
    End(u32),
    Parameter(u32),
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

    /// A subject has two, since it is a parameter as well.
    pub(crate) fn seats(&self) -> impl Iterator<Item = Seat> + use<> {
        let by_role =
            matches!(self.role, Role::Return | Role::Objective | Role::Subject).then_some(Seat::Role(self.role));
        let by_position = if self.is_end() {
            Some(Seat::End(self.position))
        } else {
            self.is_parameter().then_some(Seat::Parameter(self.position))
        };
        by_role.into_iter().chain(by_position)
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

    /// The nearest feature before a shorthand that is no connector, transition or parameter (SysML 7.17.4).
    pub fn followed(&self, shorthand: NodeId) -> Option<NodeId> {
        find(&self.followed, shorthand)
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
        entries(&self.terms, node)
    }

    /// The imports and the filters among the members.
    pub(crate) fn importing(&self, namespace: NodeId) -> impl Iterator<Item = NodeId> {
        entries(&self.importing, namespace).copied()
    }

    /// The first of the type's own members in that seat.
    pub(crate) fn seated(&self, owner: NodeId, seat: Seat) -> Option<NodeId> {
        let members = self.members(owner);
        if members.len() <= FEW_MEMBERS {
            return members.iter().copied().find(|&member| self.declaration(member).seats().any(|its| its == seat));
        }
        let seats = |&member: &NodeId| {
            let declaration = self.declaration(member);
            declaration.seats().map(move |seat| ((declaration.owner, seat), member))
        };
        self.seats.get_or_init(|| self.members.iter().rev().flat_map(seats).collect()).get(&(owner, seat)).copied()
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

fn entries<T>(table: &[(NodeId, T)], node: NodeId) -> impl Iterator<Item = &T> {
    let from_first = table[table.partition_point(|(owner, _)| *owner < node)..].iter();
    from_first.take_while(move |(owner, _)| *owner == node).map(|(_, entry)| entry)
}
