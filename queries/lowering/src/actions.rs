//! An action's values: what it reads as it begins, and what it hands on as it ends.

use pipeline_ir::*;
use pipeline_syntax::{Flags, Kind};

use crate::context::{Input, InstanceId, InstanceKind, Lowerable, Lowering, Member, Style, Work};

impl Lowering<'_, '_> {
    pub(crate) fn define_lasting_values(&mut self, instance: InstanceId) {
        for slot in self.own_slots(instance) {
            let defined = self.define_lasting_value(slot, Some(instance));
            self.report(defined);
        }
    }

    /// For a feature of a part or a package. `finish` unbinds it if something assigns it.
    pub(crate) fn define_lasting_value(&mut self, slot: SlotId, holder: Option<InstanceId>) -> Lowerable {
        let valuation = self.valuation(self.origins[slot].feature);
        let is_set = self.inputs.contains_key(&slot);
        let is_bound = holder.is_none_or(|it| self.instances[it].kind == InstanceKind::Structure)
            && !is_set
            && valuation.map_or(self.subsets.contains_key(&slot), |it| {
                !it.flags.contains(Flags::INITIAL) && !matches!(it.expr.kind, pipeline_syntax::ExprKind::New(..))
            });
        if let Some(value) = self.first_value(slot)? {
            self.program.slots[slot].initial = if is_bound { Initial::Bound(value) } else { Initial::Value(value) };
        }
        Ok(())
    }

    fn first_value(&mut self, slot: SlotId) -> Lowerable<Option<Expression>> {
        let origin = self.origins[slot];
        if let Some(Input::Value(value)) = self.inputs.get(&slot) {
            return Ok(Some(value.clone()));
        }
        match self.valuation(origin.feature) {
            Some(valuation) => self.expression(origin.holder, valuation.written.file, valuation.expr).map(Some),
            None if self.subsets.contains_key(&slot) => self.gathered_value(slot),
            None => self.implicit_value(slot),
        }
    }

    pub(crate) fn define_action(&mut self, instance: InstanceId, action: ActionId, style: Style) -> Lowerable {
        self.check_host(instance)?;
        let body = if style == Style::Caller { self.recursive_call(instance)? } else { self.body(instance, style)? };
        self.program.actions[action].body = body;
        let (begin, mut end) = self.define_values(instance)?;
        end.extend(self.outputs.remove(&instance).unwrap_or_default());
        (self.program.actions[action].begin, self.program.actions[action].end) = (begin, end);
        Ok(())
    }

    /// The statements for the beginning and for the end of an action or a state.
    pub(crate) fn define_values(&mut self, instance: InstanceId) -> Lowerable<(Vec<Statement>, Vec<Statement>)> {
        let (style, range) = match self.instances[instance].kind {
            InstanceKind::Action(action, style) => (style, self.program.actions[action].slots.clone()),
            InstanceKind::State(state) if self.program.states[state].parent.is_none() => (Style::Started, 0..0),
            _ => (Style::Block, 0..0),
        };
        let (mut begin, mut later, mut end) = (Vec::new(), Vec::new(), Vec::new());
        for slot in self.own_slots(instance) {
            let feature = self.origins[slot].feature;
            let site = self.sources.unnamed(self.head(feature));
            let (direction, valuation) = (self.direction(feature), self.valuation(feature));
            let null = || Expression::constant(site, Value::Null);
            let is_callees =
                style == Style::Caller && direction == Flags::OUT && valuation.is_some_and(|it| it.written != feature);
            let mut value = if is_callees { None } else { self.first_value(slot)? };
            if let Some(valuation) =
                valuation.filter(|it| it.is_fixed() && direction.contains(Flags::OUT) && !range.is_empty())
            {
                let is_of_a_step = |it: &SlotId| range.contains(&it.0) && self.origins[*it].holder != Some(instance);
                if value.as_ref().is_some_and(|value| self.program.slots_read(value).iter().any(is_of_a_step)) {
                    end.extend(value.take().map(|value| self.assign(site, slot, value)));
                } else if self.assigned.contains(&slot) && !is_callees {
                    let place = self.place(instance, valuation.written.file, valuation.expr)?;
                    let outside = place.filter(|place| !range.contains(&place.slot.0));
                    end.extend(outside.map(|place| self.assign(site, place, Expression::slot(site, slot))));
                } else if direction == Flags::OUT
                    && let Some(result) = value.clone().filter(|it| self.can_follow(slot, it))
                {
                    if self.instances[instance].element == self.entry && style == Style::Started {
                        self.program.slots[slot].initial = Initial::Bound(result);
                        continue;
                    }
                    end.push(Statement::assign(site, slot, result));
                }
            }
            if matches!(self.instances[instance].kind, InstanceKind::State(_))
                && direction == Flags::IN
                && let Some(input) = value.take_if(|it| self.can_follow(slot, it))
            {
                self.program.slots[slot].initial = Initial::Bound(input);
                continue;
            }
            if let Some(&Input::Delivery(inbox, takes_all)) = self.inputs.get(&slot) {
                let of_inbox = |builtin| Expression::builtin(site, builtin, vec![Expression::slot(site, inbox)]);
                let delivered = if takes_all { Expression::slot(site, inbox) } else { of_inbox(Builtin::Front) };
                begin.push(Statement::assign(
                    site,
                    slot,
                    Expression::conditional(site, of_inbox(Builtin::NotEmpty), delivered, value.unwrap_or_else(null)),
                ));
                later.push(Statement::assign(site, inbox, if takes_all { null() } else { of_inbox(Builtin::Dequeue) }));
                continue;
            }
            match value {
                Some(value) if style == Style::Started => self.program.slots[slot].initial = Initial::Value(value),
                Some(value) if style == Style::Callee && direction.contains(Flags::IN) => {
                    begin.push(Statement::assign(
                        site,
                        slot,
                        Expression::binary(site, BinaryOp::Coalesce, Expression::slot(site, slot), value),
                    ));
                }
                Some(value) => begin.push(Statement::assign(site, slot, value)),
                // What an earlier performance left must not show through.
                None if self.assigned.contains(&slot) && !matches!(style, Style::Started | Style::Callee) => {
                    begin.push(Statement::assign(site, slot, null()));
                }
                None => {}
            }
        }
        self.value_counts.push((instance, begin.len()));
        for &(flow, inbox) in &self.instances[instance].scratch {
            let site = self.program.slots[inbox].site;
            if self.assigned.contains(&inbox) && style != Style::Started && self.model.kind(flow).is(Kind::Flow) {
                later.push(Statement::assign(site, inbox, Expression::constant(site, Value::Null)));
            }
        }
        begin.append(&mut later);
        Ok((begin, end))
    }

    /// Whether a slot is bound to a value that may change, and that can be read again without making anything.
    fn can_follow(&self, slot: SlotId, value: &Expression) -> bool {
        let (mut reads, mut makes) = (false, false);
        self.program.visit_deeply(value, &mut |inner| match inner.kind {
            ExpressionKind::Slot(_) | ExpressionKind::Field(..) => reads = true,
            ExpressionKind::New(class, _) => makes |= self.program.classes[class].kind == ClassKind::Occurrence,
            ExpressionKind::Builtin(Builtin::Destroy, _) => makes = true,
            _ => {}
        });
        reads
            && !makes
            && self.program.slots[slot].fixed
            && !self.assigned.contains(&slot)
            && !self.inputs.contains_key(&slot)
    }

    fn recursive_call(&mut self, caller: InstanceId) -> Lowerable<Body> {
        let (element, site) = (self.instances[caller].element, self.instances[caller].site);
        let performed = self.performed(element).unwrap_or(element);
        let is_own_step = |&it: &_| self.is_step(it) && self.model.owner(it) == Some(element);
        if let Some(step) = self.model.members(element).find(is_own_step) {
            return Err(self.refuse(
                step,
                "a recursive use of an action can give it arguments, but no further steps",
                "move this into the definition",
            ));
        }
        let around = self.instance_around(Some(caller), performed).unwrap_or(self.performer(caller));
        let callee = match self.callees.get(&(performed, Some(around))) {
            Some(&known) => known,
            None => {
                let callee = self.declare_action(performed, Some(around), Style::Callee)?;
                self.callees.insert((performed, Some(around)), callee);
                self.work.push_back(Work::Instance(callee));
                callee
            }
        };
        let InstanceKind::Action(action, _) = self.instances[callee].kind else {
            return Ok(Body::Sequence(Vec::new()));
        };
        let mut call = Call { action, inputs: Vec::new(), outputs: Vec::new() };
        for slot in self.own_slots(caller) {
            let (feature, members) = (self.origins[slot].feature, &self.instances[callee].members);
            let Some(&Member::Slot(parameter)) = self.aliases(feature).find_map(|alias| members.get(&alias)) else {
                continue;
            };
            let direction = self.direction(feature);
            call.inputs.extend(direction.contains(Flags::IN).then_some((slot, parameter)));
            if direction.contains(Flags::OUT) {
                call.outputs.push((slot, parameter));
                self.assigned.insert(slot);
            }
        }
        Ok(Body::Sequence(vec![Statement { site, kind: StatementKind::Call(call) }]))
    }
}
