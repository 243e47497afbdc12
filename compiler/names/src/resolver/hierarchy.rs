//! Questions about specialization. Cycles are legal, so every walk keeps track of where it has been.

use foldhash::HashSet;
use pipeline_syntax::{Flags, Kind, Name, RelationKind, Role};
use smallvec::{SmallVec, smallvec};

use super::shortcuts::{DEEP, Shortcut, Way};
use super::visited::Visited;
use super::{Resolver, with_stack};
use crate::summary::Seat;
use crate::{Edge, EdgeKind, ElementId};

impl Resolver<'_> {
    /// `start`, and then, depth first, all that it reaches by the edges that pass `follows`.
    pub fn reachable(&self, start: ElementId, follows: impl Fn(&Edge) -> bool) -> impl Iterator<Item = ElementId> {
        let (mut pending, mut visited): (SmallVec<[_; 8]>, _) = (smallvec![start], Visited::default());
        let mut last = None;
        std::iter::from_fn(move || {
            if let Some(element) = last {
                pending.extend(self.edges(element).iter().rev().filter(|edge| follows(edge)).map(|edge| edge.target));
            }
            last = std::iter::from_fn(|| pending.pop()).find(|&element| visited.insert(element));
            last
        })
    }

    /// `start`, and then, depth first, all that lies along `way`. Once it is long, it takes each shortcut of which
    /// `matters` is false, and gives only its samples.
    fn walk(&self, start: ElementId, way: Way, matters: impl Fn(&Shortcut) -> bool) -> impl Iterator<Item = ElementId> {
        // With each element, whether the walk goes on from it.
        let (mut pending, mut visited): (SmallVec<[_; 8]>, _) = (smallvec![(start, true)], Visited::default());
        let mut last = None;
        std::iter::from_fn(move || {
            if let Some((element, true)) = last {
                let jump = |shortcut: &Shortcut| {
                    let exits = shortcut.exits.iter().map(|&exit| (exit, true));
                    (!matters(shortcut)).then(|| {
                        pending.extend(shortcut.samples.iter().map(|&sample| (sample, false)).chain(exits).rev())
                    })
                };
                if visited.len() <= DEEP || self.by_shortcut(element, way, jump).is_none() {
                    pending.extend(self.onward(element, way).rev().map(|next| (next, true)));
                }
            }
            last = std::iter::from_fn(|| pending.pop()).find(|&(element, _)| visited.insert(element));
            last.map(|(element, _)| element)
        })
    }

    /// `start`, and then what lies along `way`, the nearest first. Of elements that have the same kind, flags and types,
    /// the later ones may be left out, so that a long chain is quick. `way` is not [`Way::Generals`].
    pub fn unlike_generals(&self, start: ElementId, way: Way) -> impl Iterator<Item = ElementId> {
        self.walk(start, way, |_| false)
    }

    /// The type and its generals, of which those without a member called `name` may be left out.
    pub(super) fn generals_with(&self, element: ElementId, name: Name) -> impl Iterator<Item = ElementId> {
        self.walk(element, Way::Generals, move |shortcut| shortcut.names.contains(&name))
    }

    /// The type itself, and all that it inherits from.
    pub fn with_generals(&self, element: ElementId) -> impl Iterator<Item = ElementId> {
        self.reachable(element, Edge::is_general)
    }

    /// Whether `specific` is `general`, or inherits from it by any kind of specialization, typing included.
    pub fn specializes(&self, specific: ElementId, general: ElementId) -> bool {
        let matters = |shortcut: &Shortcut| shortcut.skipped.contains(&general);
        self.walk(specific, Way::Generals, matters).any(|element| element == general)
    }

    /// Whether some general of the element did not resolve, so that what it inherits is not wholly known.
    pub fn is_incomplete(&self, element: ElementId) -> bool {
        self.walk(element, Way::Generals, |_| false).any(|general| {
            self.declaration(general).flags.contains(Flags::BROKEN)
                || self.edges(general).iter().any(|edge| edge.kind == EdgeKind::Unresolved)
        })
    }

    /// The features that this one redefines, directly or not, nearest first.
    pub fn all_redefinitions(&self, feature: ElementId) -> SmallVec<[ElementId; 4]> {
        self.redefined_features(feature).collect()
    }

    /// Directly or not.
    pub fn redefines(&self, feature: ElementId, redefined: ElementId) -> bool {
        self.redefined_features(feature).any(|each| each == redefined)
    }

    fn redefined_features(&self, feature: ElementId) -> impl Iterator<Item = ElementId> {
        let (mut found, mut visited) = (SmallVec::<[_; 4]>::new(), Visited::default());
        visited.insert(feature);
        let (mut current, mut next) =
            (Some(feature).filter(|&feature| self.declaration(feature).kind.is(Kind::Feature)), 0);
        std::iter::from_fn(move || {
            found.extend(self.redefinitions(current?).filter(|&redefined| visited.insert(redefined)));
            (current, next) = (found.get(next).copied(), next + 1);
            current
        })
    }

    /// The feature's types, its own first and then those of the features that it specializes, without any that
    /// another of them specializes.
    pub fn types(&self, feature: ElementId) -> SmallVec<[ElementId; 2]> {
        let mut types = SmallVec::<[ElementId; 2]>::new();
        for edge in self.typings(feature) {
            if !types.iter().any(|&kept| self.specializes(kept, edge.target)) {
                types.retain(|kept| !self.specializes(edge.target, *kept));
                types.push(edge.target);
            }
        }
        types
    }

    /// Whether a port's directions are the reverse of its type's: it, or what it specializes, is typed with `~`.
    pub fn is_conjugated(&self, feature: ElementId) -> bool {
        self.typings(feature).next().is_some_and(|edge| edge.is(RelationKind::TypedByConjugate))
    }

    fn typings(&self, feature: ElementId) -> impl Iterator<Item = &Edge> {
        self.unlike_generals(feature, Way::Features)
            .flat_map(|feature| self.edges(feature))
            .filter(|edge| edge.is_typing())
    }

    /// The result parameter of a function, its own or inherited.
    pub fn result_parameter(&self, function: ElementId) -> Option<ElementId> {
        self.seated(function, Seat::Role(Role::Return), &mut Visited::default())
    }

    /// The parameters in order, own or inherited, without the result.
    pub fn parameters(&self, behavior: ElementId) -> Vec<ElementId> {
        (0..).map_while(|position| self.seated(behavior, Seat::Parameter(position), &mut Visited::default())).collect()
    }

    /// The ends in order, own or inherited.
    pub fn ends(&self, connector: ElementId) -> Vec<ElementId> {
        (0..).map_while(|position| self.seated(connector, Seat::End(position), &mut Visited::default())).collect()
    }

    /// The type's own feature in that seat, or else the first that it inherits.
    pub(super) fn seated(&self, owner: ElementId, seat: Seat, visited: &mut Visited) -> Option<ElementId> {
        if !visited.insert(owner) {
            return None;
        }
        if let Some(own) = self.summary(owner).seated(owner.node, seat) {
            return Some(owner.at(own));
        }
        let exits =
            if visited.len() > DEEP { self.exits(owner, |shortcut| shortcut.seats.contains(&seat)) } else { None };
        let inherited = |general| self.seated(general, seat, visited);
        let found: SmallVec<[_; 2]> = with_stack(|| match exits {
            Some(exits) => exits.into_iter().filter_map(inherited).collect(),
            None => self.onward(owner, Way::Generals).filter_map(inherited).collect(),
        });
        let is_redefined = |feature| found.iter().any(|&other| other != feature && self.redefines(other, feature));
        found.iter().copied().find(|&feature| !is_redefined(feature)).or(found.first().copied())
    }

    /// The features that a type has, without those that another of them redefines. The inherited come first, each
    /// general's in source order. What the type has from the library only by implication is left out.
    pub fn features(&self, element: ElementId) -> Vec<ElementId> {
        let mut features = Vec::new();
        self.add_features(element, &mut Visited::default(), &mut features);
        let (mut redefined, mut pending) = (HashSet::default(), features.clone());
        while let Some(feature) = pending.pop() {
            pending
                .extend(self.redefinitions(feature).filter(|&general| general != feature && redefined.insert(general)));
        }
        features.retain(|feature| !redefined.contains(feature));
        features
    }

    fn add_features(&self, element: ElementId, visited: &mut Visited, features: &mut Vec<ElementId>) {
        if !visited.insert(element) {
            return;
        }
        for edge in self
            .edges(element)
            .iter()
            .filter(|edge| edge.is_general() && !(edge.is_implied && self.is_library(edge.target)))
        {
            with_stack(|| self.add_features(edge.target, visited, features));
        }
        features.extend(self.members(element).filter(|&member| {
            let declaration = self.declaration(member);
            declaration.kind.is(Kind::Feature)
                && !declaration.kind.is(Kind::MetadataFeature)
                && !matches!(declaration.role, Role::Variant | Role::Unfeatured | Role::Cross)
        }));
    }
}
