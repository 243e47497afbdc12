//! Lets a walk up a very long chain of specializations jump over the types that cannot matter to it, as in a skip
//! list. Without that, checking a chain would take the square of its length.

use std::hash::BuildHasher;
use std::rc::Rc;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};
use pipeline_syntax::{Flags, Kind, Name};

use super::{Resolver, World};
use crate::{EdgeKind, ElementId};

/// No walk takes a shortcut before it has met this many elements, so ordinary models never make one.
pub(super) const DEEP: usize = 48;

/// One element in 8 has at least level 1, one in 64 level 2, and so on.
pub(super) fn level(element: ElementId) -> u32 {
    (FixedState::with_seed(0).hash_one(element).trailing_zeros() / 3).min(5)
}

/// The generals of a type as far as the next ones of its level.
#[derive(Default, PartialEq)]
pub struct Shortcut {
    pub(super) skipped: HashSet<ElementId>,
    /// The names of their members, and of what those redefine.
    pub(super) names: HashSet<Name>,
    /// Where the walk goes on.
    pub(super) exits: Vec<ElementId>,
}

/// Those of the parts that are being linked, by start and level. None where making one met a cycle.
pub(super) type OpenShortcuts = HashMap<(ElementId, u32), Option<Rc<Shortcut>>>;

impl Shortcut {
    /// For [`World::shortcut`].
    pub fn of(world: &dyn World, start: ElementId, level: u32) -> Self {
        Resolver::new(world).build_shortcut(start, level)
    }
}

impl Resolver<'_> {
    /// Where a walk may go on from `start`, by the longest shortcut that skips nothing which `matters`.
    pub(super) fn exits(&self, start: ElementId, matters: impl Fn(&Shortcut) -> bool) -> Option<Vec<ElementId>> {
        let exits = |shortcut: &Shortcut| (!matters(shortcut)).then(|| shortcut.exits.clone());
        (1..=level(start)).rev().filter(|_| self.is_skippable(start)).find_map(|level| {
            if !self.is_open(start) {
                return exits(self.world.shortcut(start, level));
            }
            let known = self.shortcuts.borrow().get(&(start, level)).cloned();
            let shortcut = known.unwrap_or_else(|| {
                let (shortcut, is_final) = self.noting_cycles(|| Rc::new(self.build_shortcut(start, level)));
                self.shortcuts.borrow_mut().entry((start, level)).or_insert(is_final.then_some(shortcut)).clone()
            });
            exits(&*shortcut?)
        })
    }

    /// Whether the type offers nothing but its members and its generals.
    fn is_skippable(&self, element: ElementId) -> bool {
        let declaration = self.declaration(element);
        !declaration.has_imports
            && !declaration.flags.intersects(Flags::BROKEN | Flags::BROKEN_MEMBER)
            && self.edges(element).iter().all(|edge| edge.kind != EdgeKind::Unresolved)
            && !self.is_library(element)
    }

    fn build_shortcut(&self, start: ElementId, least: u32) -> Shortcut {
        let generals =
            |element| self.edges(element).iter().rev().filter(|edge| edge.is_general()).map(|edge| edge.target);
        let (mut shortcut, mut seen) = (Shortcut::default(), HashSet::from_iter([start]));
        let mut pending: Vec<_> = generals(start).collect();
        while let Some(general) = pending.pop() {
            if !seen.insert(general) {
                continue;
            }
            if level(general) >= least || !self.is_skippable(general) {
                shortcut.exits.push(general);
                continue;
            }
            let features = self.members(general).filter(|&member| self.declaration(member).kind.is(Kind::Feature));
            for member in self.members(general).chain(features.flat_map(|feature| self.redefinitions(feature))) {
                let declaration = self.declaration(member);
                shortcut.names.extend([declaration.name, declaration.short_name].into_iter().flatten());
            }
            shortcut.skipped.insert(general);
            pending.extend(generals(general));
        }
        shortcut
    }
}
