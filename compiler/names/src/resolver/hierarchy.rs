//! Questions about specialization. Cycles are legal, so every walk keeps track of where it has been.

use foldhash::HashSet;
use pipeline_syntax::{Flags, Kind, RelationKind, Role};
use smallvec::{SmallVec, smallvec};

use super::shortcuts::{DEEP, Shortcut};
use super::visited::Visited;
use super::{Resolver, with_stack};
use crate::{Edge, EdgeKind, ElementId};

impl Resolver<'_> {
    /// `start`, and then, depth first, all that it reaches by the edges that pass `follows`.
    pub fn reachable(&self, start: ElementId, follows: impl Fn(&Edge) -> bool) -> impl Iterator<Item = ElementId> {
        self.walk(start, follows, None::<fn(&Shortcut) -> bool>)
    }

    /// With `matters`, a long walk leaves out the stretches of generals of which that is false.
    fn walk(
        &self,
        start: ElementId,
        follows: impl Fn(&Edge) -> bool,
        matters: Option<impl Fn(&Shortcut) -> bool>,
    ) -> impl Iterator<Item = ElementId> {
        let (mut pending, mut visited): (SmallVec<[_; 8]>, _) = (smallvec![start], Visited::default());
        let mut last = None;
        std::iter::from_fn(move || {
            if let Some(element) = last {
                match matters.as_ref().filter(|_| visited.len() > DEEP).and_then(|matters| self.exits(element, matters))
                {
                    Some(exits) => pending.extend(exits.into_iter().rev()),
                    None => pending
                        .extend(self.edges(element).iter().rev().filter(|edge| follows(edge)).map(|edge| edge.target)),
                }
            }
            last = std::iter::from_fn(|| pending.pop()).find(|&element| visited.insert(element));
            last
        })
    }

    /// The type itself, and all that it inherits from.
    pub fn with_generals(&self, element: ElementId) -> impl Iterator<Item = ElementId> {
        self.reachable(element, Edge::is_general)
    }

    /// Whether `specific` is `general`, or inherits from it by any kind of specialization, typing included.
    pub fn specializes(&self, specific: ElementId, general: ElementId) -> bool {
        let matters = |shortcut: &Shortcut| shortcut.skipped.contains(&general);
        self.walk(specific, Edge::is_general, Some(matters)).any(|element| element == general)
    }

    /// Whether some general of the element did not resolve, so that what it inherits is not wholly known.
    pub fn is_incomplete(&self, element: ElementId) -> bool {
        self.walk(element, Edge::is_general, Some(|_: &Shortcut| false)).any(|general| {
            self.declaration(general).flags.contains(Flags::BROKEN)
                || self.edges(general).iter().any(|edge| edge.kind == EdgeKind::Unresolved)
        })
    }

    /// The features that this one redefines, directly or not, nearest first.
    pub fn all_redefinitions(&self, feature: ElementId) -> SmallVec<[ElementId; 4]> {
        let (mut all, mut visited) = (SmallVec::<[_; 4]>::new(), Visited::default());
        visited.insert(feature);
        let (mut current, mut next) =
            (Some(feature).filter(|&feature| self.declaration(feature).kind.is(Kind::Feature)), 0);
        while let Some(redefining) = current {
            all.extend(self.redefinitions(redefining).filter(|&redefined| visited.insert(redefined)));
            (current, next) = (all.get(next).copied(), next + 1);
        }
        all
    }

    /// The feature's types, its own first and then those of the features that it specializes, without any that
    /// another of them specializes.
    pub fn types(&self, feature: ElementId) -> SmallVec<[ElementId; 2]> {
        let is_typing = |edge: &Edge| edge.is(RelationKind::TypedBy) || edge.is(RelationKind::TypedByConjugate);
        let features =
            self.reachable(feature, |edge| edge.is_general() && !is_typing(edge) && !edge.is(RelationKind::Crosses));
        let mut types = SmallVec::<[ElementId; 2]>::new();
        for edge in features.flat_map(|feature| self.edges(feature)).filter(|edge| is_typing(edge)) {
            if !types.iter().any(|&kept| self.specializes(kept, edge.target)) {
                types.retain(|kept| !self.specializes(edge.target, *kept));
                types.push(edge.target);
            }
        }
        types
    }

    /// Whether a port's directions are the reverse of its type's: it, or what it specializes, is typed with `~`.
    pub fn is_conjugated(&self, feature: ElementId) -> bool {
        let features =
            self.reachable(feature, |edge| edge.is_general() && self.declaration(edge.target).kind.is(Kind::Feature));
        let mut typings = features.flat_map(|feature| self.edges(feature));
        typings
            .find(|edge| edge.is(RelationKind::TypedBy) || edge.is(RelationKind::TypedByConjugate))
            .is_some_and(|edge| edge.is(RelationKind::TypedByConjugate))
    }

    /// The result parameter of a function, its own or inherited.
    pub fn result_parameter(&self, function: ElementId) -> Option<ElementId> {
        self.first_feature(function, &|member| member.role == Role::Return, &mut Visited::default())
    }

    /// The parameters in order, own or inherited, without the result.
    pub fn parameters(&self, behavior: ElementId) -> Vec<ElementId> {
        let nth = |position| {
            let test =
                |member: &crate::Declaration| member.is_parameter() && !member.is_end() && member.position == position;
            self.first_feature(behavior, &test, &mut Visited::default())
        };
        (0..).map_while(nth).collect()
    }

    /// The ends in order, own or inherited.
    pub fn ends(&self, connector: ElementId) -> Vec<ElementId> {
        let nth = |position| {
            self.first_feature(
                connector,
                &|member| member.is_end() && member.position == position,
                &mut Visited::default(),
            )
        };
        (0..).map_while(nth).collect()
    }

    /// The features that a type has, without those that another of them redefines. The inherited come first, each
    /// general's in source order. What the type has from the library only by implication is left out.
    pub fn features(&self, element: ElementId) -> Vec<ElementId> {
        let mut features = Vec::new();
        self.add_features(element, &mut Visited::default(), &mut features);
        let redefined: HashSet<_> = features.iter().flat_map(|&feature| self.all_redefinitions(feature)).collect();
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
