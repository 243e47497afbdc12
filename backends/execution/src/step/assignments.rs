//! The assignments that do more than replace a slot's value.

use std::sync::Arc;

use pipeline_ir::code::{
    FaultKind, MOST_ITEMS, Routine, append, binary, conform, dequeue, enqueue, has_enough, shorten, within_bound,
};
use pipeline_ir::*;

use super::checks::{Doubt, Holder};
use super::{Fallible, Stepper};
use crate::plan::{Growth, Pc, needs_check};
use crate::trace::EventKind;

const MOST_DELIVERIES: usize = 250_000;

/// An assignment through a path of features.
#[derive(Clone, Copy)]
pub(super) struct Assignment {
    pub(super) root: SlotId,
    pub(super) site: Site,
    pub(super) appends: bool,
    pub(super) is_written: bool,
}

impl Stepper<'_> {
    #[inline]
    pub(super) fn note_assignment(&mut self, pc: Pc, slot: SlotId) {
        if self.events.is_some() {
            self.record(self.plan.site(pc), |this| {
                let site = this.plan.program.slots[slot].site;
                if this.plan.sources.name(site).is_empty() {
                    return EventKind::Tested { pc };
                }
                EventKind::Assigned {
                    pc,
                    target: this.plan.path(site),
                    value: this.show(&this.world.values[slot.index()].clone()),
                }
            });
        }
    }

    pub(super) fn extend_slot(&mut self, pc: Pc, slot: SlotId, more: Routine, growth: Growth) -> Fallible {
        let (more, site, declared) = (self.evaluate(more)?, self.plan.site(pc), &self.plan.program.slots[slot]);
        let added = needs_check(declared).then(|| more.clone());
        self.extend(slot, more, growth).map_err(|kind| kind.at(site))?;
        self.note_assignment(pc, slot);
        match added {
            Some(added) if growth == Growth::Items => {
                self.doubt_count(slot, site);
                if let Err(fault) = self.check_values(&added, 0, &declared.invariants, site) {
                    self.doubt(Doubt::Items(slot), Err(fault));
                }
                Ok(())
            }
            Some(_) => self.review_slot(slot, site, true),
            None => Ok(()),
        }
    }

    pub(super) fn shorten_slot(&mut self, pc: Pc, slot: SlotId, is_queue: bool) {
        let values = &mut self.world.values[slot.index()];
        if is_queue {
            dequeue(values)
        } else {
            shorten(values)
        }
        self.note_assignment(pc, slot);
        if self.plan.program.slots[slot].least > 0 {
            self.doubt_count(slot, self.plan.site(pc));
        }
    }

    pub(super) fn assign_path(&mut self, pc: Pc, place: &Place, value: Routine, assignment: Assignment) -> Fallible {
        let (plan, site, value) = (self.plan, self.plan.site(pc), self.evaluate(value)?);
        self.note(site, |this| {
            let features = place.path.iter().map(|&it| format!(".{}", plan.sources.name(plan.program.features[it])));
            let target = plan.path(plan.program.slots[place.slot].site) + &features.collect::<String>();
            let mut whole = Value::Null;
            if assignment.appends {
                let root = this.evaluator.read(&plan.code, place.slot, &mut this.world);
                let read = |of: Value, &feature| this.evaluator.read_field(&plan.code, &of, feature, &mut this.world);
                whole = root.and_then(|root| place.path.iter().try_fold(root, read)).unwrap_or_default();
            }
            _ = append(&mut whole, &value);
            EventKind::Assigned { pc, target, value: this.show(&whole) }
        });
        let root = self.evaluator.read(&plan.code, place.slot, &mut self.world)?;
        if let Some(changed) = self.assign_within(root, &place.path, value, assignment)? {
            self.store(place.slot, changed, site)?;
        }
        if plan.program.slots[place.slot].invariants.is_empty() {
            Ok(())
        } else {
            self.review_slot(place.slot, site, true)
        }
    }

    fn extend(&mut self, slot: SlotId, more: Value, growth: Growth) -> Result<(), FaultKind> {
        let (program, value) = (self.plan.program, &mut self.world.values[slot.index()]);
        match (&mut *value, &more) {
            (Value::Sequence(queue), _) if growth == Growth::Deliveries && queue.len() >= MOST_DELIVERIES => {
                return Err(FaultKind::Limit(format!(
                    "more than {MOST_DELIVERIES} deliveries of a flow wait to be taken"
                )));
            }
            _ if growth == Growth::Deliveries => enqueue(value, more),
            _ if growth == Growth::Items => {
                append(value, &conform(more, program.slots[slot].ty, true)?)?;
                within_bound(value, program.slots[slot].most)?;
            }
            (Value::String(start), Value::String(more)) if start.len() + more.len() <= MOST_ITEMS => {
                Arc::make_mut(start).push_str(more)
            }
            (Value::Null, _) => return Err(FaultKind::Unset(slot)),
            _ => *value = binary(program, BinaryOp::Add, value, &more)?,
        }
        Ok(())
    }

    fn writable(&self, slot: SlotId, site: Site) -> Fallible<&Slot> {
        let declared = &self.plan.program.slots[slot];
        if matches!(declared.initial, Initial::Bound(_)) {
            let name = self.plan.sources.name(declared.site);
            return Err(FaultKind::invalid(format_args!("`{name}` is bound, and cannot be assigned")).at(site));
        }
        Ok(declared)
    }

    pub(super) fn store(&mut self, slot: SlotId, value: Value, site: Site) -> Fallible {
        self.world.values[slot.index()] = self.writable(slot, site)?.admit(value).map_err(|kind| kind.at(site))?;
        Ok(())
    }

    /// Assigns a feature inside `holder`. Gives the new holder if that is a record, which is a value and not shared.
    fn assign_within(
        &mut self,
        mut holder: Value,
        path: &[FeatureId],
        value: Value,
        assignment: Assignment,
    ) -> Fallible<Option<Value>> {
        let (plan, program, Assignment { root, site, appends, is_written }) =
            (self.plan, self.plan.program, assignment);
        let Some((&feature, rest)) = path.split_first() else { return Ok(Some(value)) };
        let missing = FaultKind::NoSuchFeature(feature, holder.kind());
        let appends = appends && rest.is_empty();
        let inner = if rest.is_empty() && !appends {
            Value::Null
        } else {
            self.evaluator.read_field(&plan.code, &holder, feature, &mut self.world)?
        };
        let identity = match &holder {
            Value::Record(record) => Some(Holder::Value(root, record.class)),
            &Value::Object(object) if object.index() >= program.objects.len() => Some(Holder::Object(object)),
            _ => None,
        }
        .filter(|_| plan.has_checks);
        let (mut old, inner) = if appends { (inner, Value::Null) } else { (Value::Null, inner) };
        // What is replaced lets go of the old values first, so that they grow in place.
        let mut replace = |place: &mut Value, value: Value, ty: Type, many: bool, most: Option<u32>| {
            let value = conform(value, ty, many)?;
            if !many && old != Value::Null && value != Value::Null {
                conform(Value::sequence(vec![old.clone(), value.clone()]), ty, false)?;
            }
            *place = std::mem::take(&mut old);
            append(place, &value)?;
            within_bound(place, most)
        };
        let Some(value) = self.assign_within(inner, rest, value, assignment)? else {
            identity.into_iter().for_each(|it| self.review_whole(it, &holder));
            return Ok(None);
        };
        let (class, fields) = match &mut holder {
            Value::Object(object) if object.index() < program.objects.len() => {
                let slot = program.objects[*object].slot(feature).ok_or_else(|| missing.at(site))?;
                let Slot { ty, many, most, .. } = *self.writable(slot, site)?;
                replace(&mut self.world.values[slot.index()], value, ty, many, most).map_err(|kind| kind.at(site))?;
                return self.review_slot(slot, site, is_written).map(|()| None);
            }
            Value::Object(object) => {
                let instance = &mut self.world.instances[object.index() - program.objects.len()];
                (instance.class, &mut instance.fields)
            }
            Value::Record(record) => (record.class, &mut Arc::make_mut(record).fields),
            other => {
                let name = plan.sources.name(program.features[feature]);
                return Err(
                    FaultKind::invalid(format_args!("`{name}` cannot be assigned in {}", other.kind())).at(site)
                );
            }
        };
        let position = program.classes[class].position(feature).ok_or_else(|| missing.at(site))?;
        let field = &program.classes[class].fields[position];
        replace(&mut fields[position], value, field.ty, field.many, field.most).map_err(|kind| kind.at(site))?;
        let enough = if is_written || fields[position] != Value::Null {
            has_enough(&fields[position], field.least)
        } else {
            Ok(())
        };
        if let Some(identity) = identity {
            self.doubt(Doubt::Field(identity, feature), enough.map_err(|kind| kind.at(site)));
            self.review_whole(identity, &holder);
        }
        Ok(matches!(holder, Value::Record(_)).then_some(holder))
    }
}
