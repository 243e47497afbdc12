//! Lets a walk up a very long chain of specializations jump over the types that cannot matter to it, as in a skip
//! list. Without that, checking a chain would take the square of its length.

use std::hash::BuildHasher;
use std::rc::Rc;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};
use pipeline_syntax::{Flags, Kind, Name, RelationKind};
use smallvec::SmallVec;

use super::{Resolver, World};
use crate::summary::Seat;
use crate::{Edge, EdgeKind, ElementId};

/// No walk takes a shortcut before it has met this many elements, so ordinary models never make one.
pub(super) const DEEP: usize = 48;

/// One element in 8 has at least level 1, one in 64 level 2, and so on.
pub(super) fn level(element: ElementId) -> u32 {
    (FixedState::with_seed(0).hash_one(element).trailing_zeros() / 3).min(5)
}

/// The edges that a walk follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Way {
    /// All that a type inherits from.
    Generals,
    /// Those, but not what it has from the library only by its kind.
    OwnGenerals,
    /// The features whose types a feature has.
    Features,
    /// The features among its own generals.
    OwnFeatures,
    Redefinitions,
}

/// The generals of a type as far as the next ones of its level.
#[derive(Default, PartialEq)]
pub struct Shortcut {
    pub(super) skipped: HashSet<ElementId>,
    /// The first of the skipped with each kind, set of flags and list of types.
    pub(super) samples: Vec<ElementId>,
    /// The names of their members, and of what those redefine.
    pub(super) names: HashSet<Name>,
    pub(super) seats: HashSet<Seat>,
    /// Where the walk goes on.
    pub(super) exits: Vec<ElementId>,
}

/// Those of the parts that are being linked, by start, way and level. None where making one met a cycle.
pub(super) type OpenShortcuts = HashMap<(ElementId, Way, u32), Option<Rc<Shortcut>>>;

impl Shortcut {
    /// For [`World::shortcut`].
    pub fn of(world: &dyn World, start: ElementId, way: Way, level: u32) -> Self {
        Resolver::new(world).build_shortcut(start, way, level)
    }
}

impl Resolver<'_> {
    /// The elements that one step leads to.
    pub(super) fn onward(&self, element: ElementId, way: Way) -> impl DoubleEndedIterator<Item = ElementId> {
        let is_own = |edge: &Edge| !edge.is_implied || edge.is_from_value || !self.is_library(edge.target);
        let follows = move |edge: &&Edge| match way {
            Way::Generals => true,
            Way::OwnGenerals => is_own(edge),
            Way::Features => !edge.is_typing() && !edge.is(RelationKind::Crosses),
            Way::OwnFeatures => {
                !edge.is_typing() && is_own(edge) && self.declaration(edge.target).kind.is(Kind::Feature)
            }
            Way::Redefinitions => edge.is(RelationKind::Redefines),
        };
        self.edges(element).iter().filter(|edge| edge.is_general()).filter(follows).map(|edge| edge.target)
    }

    /// What `take` makes of the longest shortcut from `start` that it does not decline.
    pub(super) fn by_shortcut<T>(
        &self,
        start: ElementId,
        way: Way,
        mut take: impl FnMut(&Shortcut) -> Option<T>,
    ) -> Option<T> {
        (1..=level(start)).rev().filter(|_| self.is_skippable(start)).find_map(|level| {
            if !self.is_open(start) {
                return take(self.world.shortcut(start, way, level));
            }
            let known = self.shortcuts.borrow().get(&(start, way, level)).cloned();
            let shortcut = known.unwrap_or_else(|| {
                let (shortcut, is_final) = self.noting_cycles(|| Rc::new(self.build_shortcut(start, way, level)));
                self.shortcuts.borrow_mut().entry((start, way, level)).or_insert(is_final.then_some(shortcut)).clone()
            });
            take(&*shortcut?)
        })
    }

    /// Where a walk through all generals may go on from `start`, having skipped nothing that `matters`.
    pub(super) fn exits(&self, start: ElementId, matters: impl Fn(&Shortcut) -> bool) -> Option<Vec<ElementId>> {
        self.by_shortcut(start, Way::Generals, |shortcut| (!matters(shortcut)).then(|| shortcut.exits.clone()))
    }

    /// Whether the type offers nothing but its members and its generals.
    fn is_skippable(&self, element: ElementId) -> bool {
        let declaration = self.declaration(element);
        !declaration.has_imports
            && !declaration.flags.intersects(Flags::BROKEN | Flags::BROKEN_MEMBER)
            && self.edges(element).iter().all(|edge| edge.kind != EdgeKind::Unresolved)
            && !self.is_library(element)
    }

    fn build_shortcut(&self, start: ElementId, way: Way, least: u32) -> Shortcut {
        let (mut shortcut, mut seen) = (Shortcut::default(), HashSet::from_iter([start]));
        let mut sampled = HashSet::default();
        let mut pending: Vec<_> = self.onward(start, way).rev().collect();
        while let Some(general) = pending.pop() {
            if !seen.insert(general) {
                continue;
            }
            if level(general) >= least || !self.is_skippable(general) {
                shortcut.exits.push(general);
                continue;
            }
            if way == Way::Generals {
                self.note_members(general, &mut shortcut);
            } else {
                let declaration = self.declaration(general);
                let types: SmallVec<[Edge; 1]> = self.edges(general).iter().copied().filter(Edge::is_typing).collect();
                let is_new =
                    sampled.insert((declaration.kind, declaration.flags, declaration.has_result_expression, types));
                shortcut.samples.extend(is_new.then_some(general));
            }
            pending.extend(self.onward(general, way).rev());
        }
        shortcut
    }

    fn note_members(&self, skipped: ElementId, shortcut: &mut Shortcut) {
        let features = self.members(skipped).filter(|&member| self.declaration(member).kind.is(Kind::Feature));
        for member in self.members(skipped).chain(features.flat_map(|feature| self.redefinitions(feature))) {
            let declaration = self.declaration(member);
            shortcut.names.extend([declaration.name, declaration.short_name].into_iter().flatten());
        }
        shortcut.seats.extend(self.members(skipped).flat_map(|member| self.declaration(member).seats()));
        shortcut.skipped.insert(skipped);
    }
}
