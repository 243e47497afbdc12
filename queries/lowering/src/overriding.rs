//! `perform hook` names the `hook` of the definition that it is written in, but performs that of the instance around
//! it, which may have redefined it.

use foldhash::HashSet;
use pipeline_model::ElementId;
use pipeline_syntax::Kind;

use crate::context::{InstanceId, Lowering};

impl Lowering<'_, '_> {
    /// What gives `element` its body, besides what it specializes.
    fn overriders(&self, element: ElementId, around: Option<InstanceId>) -> Vec<ElementId> {
        let mut overriders = self.redefiners(element, around);
        let mut generals = overriders.iter().chain([&element]).flat_map(|&it| self.own_generals(it));
        let variant = generals.find_map(|it| self.selected_variant(it));
        drop(generals);
        overriders.extend(variant);
        overriders
    }

    /// What has taken the place, in the instances around, of the behaviours that `element` performs or subsets.
    fn redefiners(&self, element: ElementId, around: Option<InstanceId>) -> Vec<ElementId> {
        let is_behaviour = |it: &ElementId| self.model.kind(*it).is(Kind::ActionUsage);
        if !is_behaviour(&element) || self.hosted_chain(element).is_some() {
            return Vec::new();
        }
        let named =
            self.own_generals(element).filter(|it| is_behaviour(it) && self.aliases(element).all(|own| own != *it));
        let in_place_of = |general: ElementId| {
            let owner = self.model.owner(general).filter(|&it| self.model.kind(it).is(Kind::Type))?;
            let scope = self.scopes(around).find(|&it| self.model.specializes(self.instances[it].element, owner))?;
            self.instances[scope].features.iter().copied().find(|&it| self.aliases(it).any(|alias| alias == general))
        };
        named.filter_map(in_place_of).filter(|&it| self.own_generals(element).all(|general| general != it)).collect()
    }

    /// The features of `element`, as they are where it is used.
    pub(crate) fn features_in(&mut self, element: ElementId, around: Option<InstanceId>) -> Vec<ElementId> {
        let (overriders, own) = (self.overriders(element, around), self.features(element));
        if overriders.is_empty() {
            return own;
        }
        let mut seen = HashSet::default();
        let mut features: Vec<_> =
            overriders.into_iter().flat_map(|it| self.features(it)).chain(own).filter(|&it| seen.insert(it)).collect();
        let redefined: HashSet<_> = features.iter().flat_map(|&it| self.aliases(it).skip(1)).collect();
        features.retain(|it| !redefined.contains(it));
        features
    }

    /// An instance's element, and all that it gets its body from.
    pub(crate) fn bodies(&self, instance: InstanceId) -> Vec<ElementId> {
        let (element, around) = (self.instances[instance].element, self.instances[instance].parent);
        let starts = self.overriders(element, around).into_iter().chain([element]);
        let mut bodies = vec![element];
        for body in starts.flat_map(|it| self.own_generals(it)) {
            if !bodies.contains(&body) {
                bodies.push(body);
            }
        }
        bodies
    }
}
