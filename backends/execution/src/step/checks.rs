//! Constraints, invariants and lower bounds.
//!
//! A feature that is given its value is checked at once. What an `assign` breaks is only a doubt until the move ends,
//! since a later statement of that move may mend it.

use pipeline_ir::code::{FaultKind, Routine, class_of, has_enough};
use pipeline_ir::*;

use super::{Fallible, Stepper};
use crate::plan::{Pc, Proviso};
use crate::world::FrameKind;

/// What a doubt is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    Count(SlotId),
    Items(SlotId),
    /// The lower bound of a field.
    Field(Holder, FeatureId),
    Whole(Holder),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Holder {
    Object(ObjectId),
    /// A value has no identity, so it goes by the slot that it was reached from, and its class.
    Value(SlotId, ClassId),
}

impl Stepper<'_> {
    /// After a move of this behaviour, or else of the clock.
    pub(super) fn check_constraints(&mut self, behaviour: Option<usize>) -> Fallible {
        let plan = self.plan;
        if let Some((_, fault)) = self.doubts.pop_first() {
            return Err(fault);
        }
        if !plan.program.machines.is_empty() && self.world.tokens.iter().any(|token| plan.is_atomic(token.pc)) {
            return Ok(());
        }
        for index in 0..if plan.exposed.is_empty() { 0 } else { self.world.instances.len() } {
            let (instance, object) =
                (&self.world.instances[index], ObjectId::from_index(plan.program.objects.len() + index));
            if instance.alive && plan.exposed.contains(&instance.class) {
                // When an object that nothing refers to is forgotten must make no difference.
                self.check_whole(&object.into())
                    .or_else(|fault| if self.is_reachable(object) { Err(fault) } else { Ok(()) })?;
            }
        }
        self.check_provisos()?;
        let check = |position: usize| self.assert(plan.constraints[position].0.site, plan.constraints[position].1);
        match behaviour.and_then(|it| plan.watches.of(it)) {
            Some(watched) => watched.iter().copied().try_for_each(check),
            None => (0..plan.constraints.len()).try_for_each(check),
        }
    }

    /// Each is checked with the values of each performance that is under way.
    fn check_provisos(&mut self) -> Fallible {
        let (plan, world) = (self.plan, &self.world);
        if plan.provisos.is_empty() {
            return Ok(());
        }
        let called =
            world.frames.iter().flatten().filter(|it| it.kind != FrameKind::Started).map(|it| (it.anchor, it.parent));
        // A token that has yet to make its first move is not in its action.
        let has_begun = |pc: Pc| plan.ops[pc as usize].is_rest();
        let mut positions: Vec<_> =
            world.tokens.iter().filter(|it| has_begun(it.pc)).map(|it| (it.pc, it.frame)).chain(called).collect();
        positions.sort_unstable();
        for Proviso { constraint, condition, ops } in &plan.provisos {
            let within =
                positions[positions.partition_point(|it| it.0 < ops.start)..].iter().take_while(|it| it.0 < ops.end);
            let mut last = None;
            for &(_, frame) in within.filter(|it| last.replace(it.1) != Some(it.1)) {
                self.swap_in(frame);
                let verdict = self.assert(constraint.site, *condition);
                self.swap_out(frame);
                verdict?;
            }
        }
        Ok(())
    }

    fn is_reachable(&self, wanted: ObjectId) -> bool {
        let world = &self.world;
        let framed = world.frames.iter().flatten().flat_map(|frame| &frame.values);
        let held = world.values.iter().chain(framed).chain(world.started.iter().map(|it| &it.0));
        let mut waiting: Vec<_> = held.chain(world.messages.iter().map(|it| &it.payload)).collect();
        let mut is_seen = vec![false; world.instances.len()];
        while let Some(value) = waiting.pop() {
            match value {
                Value::Object(object) if *object == wanted => return true,
                Value::Object(object) => {
                    let index = object.index().checked_sub(self.plan.program.objects.len());
                    let unseen = index.filter(|&it| !std::mem::replace(&mut is_seen[it], true));
                    waiting.extend(unseen.into_iter().flat_map(|it| &world.instances[it].fields));
                }
                Value::Sequence(items) => waiting.extend(items.iter()),
                Value::Record(record) => waiting.extend(&record.fields),
                _ => {}
            }
        }
        false
    }

    /// A constraint on a feature that has no value yet says nothing.
    pub(super) fn assert(&mut self, site: Site, routine: Routine) -> Fallible {
        match self.holds(routine) {
            Ok(true) => Ok(()),
            Ok(false) => Err(FaultKind::Violated.at(site)),
            Err(fault) if fault.lacks_value() => Ok(()),
            Err(fault) => Err(fault),
        }
    }

    pub(super) fn check_values(&mut self, value: &Value, least: u32, invariants: &[Invariant], site: Site) -> Fallible {
        self.evaluator.check(&self.plan.code, value, least, invariants, site, &mut self.world)
    }

    /// For a slot that has just been given its value, at `site`.
    #[inline]
    pub(super) fn check_slot(&mut self, slot: SlotId, site: Site) -> Fallible {
        let declared = &self.plan.program.slots[slot];
        if declared.least < 2 && declared.invariants.is_empty() {
            return Ok(());
        }
        self.check_values(&self.world.values[slot.index()].clone(), declared.least, &declared.invariants, site)
    }

    fn check_whole(&mut self, value: &Value) -> Fallible {
        let program = self.plan.program;
        let Some(class) = class_of(program, value, &self.world).map(|it| &program.classes[it]) else { return Ok(()) };
        self.check_values(value, 0, &class.invariants, class.site)
    }

    pub(super) fn doubt(&mut self, doubt: Doubt, verdict: Fallible) {
        match verdict {
            Ok(()) => self.doubts.remove(&doubt),
            Err(fault) => self.doubts.insert(doubt, fault),
        };
    }

    pub(super) fn doubt_count(&mut self, slot: SlotId, site: Site) {
        let enough = has_enough(&self.world.values[slot.index()], self.plan.program.slots[slot].least);
        self.doubt(Doubt::Count(slot), enough.map_err(|kind| kind.at(site)));
    }

    /// Checks a slot that has been assigned. Only what the model writes as `assign` can take all its values away.
    pub(super) fn review_slot(&mut self, slot: SlotId, site: Site, is_written: bool) -> Fallible {
        if !is_written {
            // A new performance begins, so what the last one left can no longer be mended.
            let left = [Doubt::Count(slot), Doubt::Items(slot)].iter().find_map(|it| self.doubts.remove(it));
            return left.map_or_else(|| self.check_slot(slot, site), Err);
        }
        self.doubt_count(slot, site);
        let value = self.world.values[slot.index()].clone();
        let verdict = self.check_values(&value, 0, &self.plan.program.slots[slot].invariants, site);
        self.doubt(Doubt::Items(slot), verdict);
        Ok(())
    }

    /// Checks an object or a value, something in which has been assigned.
    pub(super) fn review_whole(&mut self, holder: Holder, value: &Value) {
        let verdict = self.check_whole(value);
        self.doubt(Doubt::Whole(holder), verdict);
    }
}
