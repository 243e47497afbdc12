//! `part front :> wheels`: what a feature holds is also among the values of each feature that it subsets.

use foldhash::{HashMap, HashSet};
use pipeline_ir::*;
use pipeline_model::ElementId;
use pipeline_syntax::{Kind, RelationKind};

use crate::context::{InstanceId, InstanceKind, Lowerable, Lowering, Member};
use crate::names::{Meaning, Mention};

impl Lowering<'_, '_> {
    /// Declares the features that are no behaviours, each after those that subset it.
    pub(crate) fn declare_all_data(
        &mut self,
        instance: InstanceId,
        features: &[ElementId],
        lasting: bool,
    ) -> Lowerable {
        let mut subsetters: HashMap<ElementId, Vec<ElementId>> = HashMap::default();
        for &feature in features.iter().filter(|&&it| self.holds_value(it)) {
            for written in self.aliases(feature) {
                let paths = self.model.syntax(written).related(RelationKind::Subsets).filter(|path| !path.is_chain());
                for general in paths.filter_map(|path| self.model.target(written.file, path)) {
                    subsetters.entry(general).or_default().push(feature);
                }
            }
        }
        let mut entered = HashSet::default();
        let mut waiting: Vec<_> = features.iter().rev().map(|&feature| (feature, false)).collect();
        while let Some((feature, is_ready)) = waiting.pop() {
            let mut seen = HashSet::default();
            let all = self.aliases(feature).filter_map(|it| subsetters.get(&it)).flatten().copied();
            let subsets: Vec<_> = all.filter(|&it| it != feature && seen.insert(it)).collect();
            if is_ready {
                self.declare_data(instance, feature, lasting, &subsets)?;
            } else if entered.insert(feature) {
                waiting.push((feature, true));
                waiting.extend(subsets.into_iter().rev().map(|it| (it, false)));
            }
        }
        Ok(())
    }

    /// The parts that the subsets of a slot's feature stand for. If only a run knows them, there are none, and the slot
    /// gets a value that gathers them.
    pub(crate) fn subsetting_parts(
        &mut self,
        instance: InstanceId,
        slot: SlotId,
        subsets: &[ElementId],
        lower: u64,
    ) -> Lowerable<Vec<InstanceId>> {
        let feature = self.origins[slot].feature;
        if subsets.is_empty() || self.valuation(feature).is_some() || !self.direction(feature).is_empty() {
            return Ok(Vec::new());
        }
        let (mut parts, mut seen, mut unknown) = (Vec::new(), HashSet::default(), 0);
        for &subset in subsets {
            match self.instances[instance].members.get(&subset) {
                Some(Member::Instances(members, _)) => parts.extend(members.iter().filter(|&&it| seen.insert(it))),
                Some(Member::Slot(own)) => {
                    let is_empty = self.model.kind(subset).is(Kind::OccurrenceUsage)
                        && self.instances[instance].kind == InstanceKind::Structure
                        && self.valuation(subset).is_none()
                        && !self.subsets.contains_key(own)
                        && !self.variable.contains(&subset);
                    self.presumed.extend(is_empty.then_some(subset));
                    unknown += u64::from(!is_empty);
                }
                _ => {}
            }
        }
        if let Some(upper) = self.multiplicity(feature)?.and_then(|it| it.upper).filter(|&it| it < parts.len() as u64) {
            let message =
                format!("{} holds at most {upper}, but {} parts subset it", self.describe(feature), parts.len());
            return Err(self.refuse(feature, message, "widen its multiplicity"));
        }
        if unknown == 0 && !self.variable.contains(&feature) {
            return Ok(parts);
        }
        if lower > parts.len() as u64 + unknown {
            let message = format!("a run cannot tell how many of {} are still to be made", self.describe(feature));
            return Err(self.refuse(feature, message, "declare a part for each, or lower its multiplicity to `[*]`"));
        }
        if self.program.slots[slot].many || self.model.kind(feature).is(Kind::OccurrenceUsage) {
            self.program.slots[slot].many |= subsets.len() > 1;
            self.subsets.insert(slot, subsets.to_vec());
        }
        Ok(Vec::new())
    }

    /// The values of the features that subset a slot's.
    pub(crate) fn gathered_value(&mut self, slot: SlotId) -> Lowerable<Option<Expression>> {
        let Some((subsets, holder)) = self.subsets.get(&slot).cloned().zip(self.origins[slot].holder) else {
            return Ok(None);
        };
        let at = Mention::new(Some(holder), self.program.slots[slot].site);
        let mut values = Vec::new();
        for subset in subsets {
            let meaning = self.step(at, Meaning::Instances(vec![holder]), subset)?;
            values.push(self.value_of(at, meaning)?);
        }
        Ok(Some(Expression::builtin(at.site, Builtin::Concatenate, values)))
    }
}
