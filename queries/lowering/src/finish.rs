//! The last pass: what depends on knowing every assignment.

use foldhash::HashSet;
use pipeline_diagnostics::{Diagnostic, codes};
use pipeline_ir::*;
use pipeline_syntax::Flags;

use crate::Lowered;
use crate::context::{Equation, InstanceKind, Lowering, Member, Style, refusal};

impl Lowering<'_, '_> {
    pub(crate) fn finish(mut self) -> Lowered {
        self.describe_objects();
        // From connectors that were met after the action that they start at.
        for (instance, statements) in std::mem::take(&mut self.outputs) {
            if let InstanceKind::Action(action, _) = self.instances[instance].kind {
                self.program.actions[action].end.extend(statements);
            }
        }
        for object in self.program.objects.values() {
            self.assigned.extend(
                object.fields.iter().filter(|field| self.assigned_fields.contains(&field.0)).map(|field| field.1),
            );
        }
        self.settle_equations();
        for (id, slot) in self.program.slots.ids().zip(self.program.slots.values_mut()) {
            // A reference to a part stays what it is when a feature of that part is assigned through it.
            if let Initial::Bound(bound) = &slot.initial
                && self.assigned.contains(&id)
                && (!matches!(bound.as_constant().map(Value::items), Some([Value::Object(_), ..]))
                    || self.assigned_features.contains(&self.origins[id].feature))
            {
                slot.initial = Initial::Value(bound.clone());
            }
        }
        self.watch_invariants();
        self.order_values();
        self.read_inputs_on_beginning();
        self.stamp_times();
        self.order_starts();
        self.warn_of_snapshots();
        self.warn_of_empty_claims();
        self.report_unheeded();
        let mut seen = HashSet::default();
        self.diagnostics.retain(|diagnostic| seen.insert((diagnostic.span(), diagnostic.message.clone())));
        let spans = self
            .reached
            .iter()
            .filter(|&&it| !self.model.is_library(it))
            .map(|&it| self.model.syntax(it).range.in_file(it.file));
        let mut reached: Vec<_> = spans.collect();
        reached.sort_unstable();
        reached.dedup_by(|inner, outer| inner.file == outer.file && outer.range.contains(inner.range));
        pipeline_model::sort_by_path(self.model.db(), &mut reached, |span| span.file);
        let instances = self.instances.values().filter(|instance| instance.parent.is_none());
        let roots = instances.filter_map(|instance| Some((instance.object?, instance.element))).collect();
        Lowered {
            roots,
            program: self.program,
            sources: self.sources,
            observed: Vec::new(),
            diagnostics: self.diagnostics,
            misuse: None,
            reached,
        }
    }

    /// Gives each object its fields, and each port its items.
    fn describe_objects(&mut self) {
        for instance in self.instances.ids() {
            let Some(object) = self.instances[instance].object else { continue };
            for feature in self.instances[instance].features.clone() {
                let Some(&(Member::Slot(slot) | Member::Instances(_, Some(slot)))) =
                    self.instances[instance].members.get(&feature)
                else {
                    continue;
                };
                let (id, direction) = (self.feature_id(feature), self.port_direction(instance, feature));
                let object = &mut self.program.objects[object];
                object.fields.push((id, slot));
                if let (ObjectKind::Port { inputs, outputs }, Type::Class(item)) =
                    (&mut object.kind, self.program.slots[slot].ty)
                {
                    inputs.extend(direction.contains(Flags::IN).then_some(item));
                    outputs.extend(direction.contains(Flags::OUT).then_some(item));
                }
            }
        }
    }

    /// Of two slots that must be equal, the one with less of a value of its own follows the other.
    fn settle_equations(&mut self) {
        let mut waiting = std::mem::take(&mut self.equated);
        let mut followers = HashSet::default();
        for least in [3, 2, 1, 0] {
            let mut has_settled = true;
            while std::mem::take(&mut has_settled) {
                waiting.retain(|&Equation { site, slots, is_flow }| {
                    let firmness = |slot: SlotId| match &self.program.slots[slot] {
                        _ if followers.contains(&slot)
                            || self.assigned.contains(&slot)
                            || self.inputs.contains_key(&slot) =>
                        {
                            3
                        }
                        Slot { fixed: true, .. } => 2,
                        Slot { initial: Initial::Unset, .. }
                            if self.valuation(self.origins[slot].feature).is_none() =>
                        {
                            0
                        }
                        _ => 1,
                    };
                    let [leader, follower] =
                        if is_flow || firmness(slots[0]) >= firmness(slots[1]) { slots } else { [slots[1], slots[0]] };
                    if !is_flow && firmness(leader) < least {
                        return true;
                    }
                    has_settled = true;
                    let follows = |mut slot: SlotId| {
                        while let Initial::Bound(Expression { kind: ExpressionKind::Slot(next), .. }) =
                            self.program.slots[slot].initial
                            && followers.contains(&slot)
                        {
                            slot = next;
                        }
                        slot
                    };
                    let is_lasting = self.origins[follower].holder.is_none_or(|holder| {
                        matches!(
                            self.instances[holder].kind,
                            InstanceKind::Structure | InstanceKind::Action(_, Style::Started)
                        ) || self.instances[holder].parent.is_none()
                            || matches!(self.instances[holder].kind, InstanceKind::State(_)) && firmness(follower) == 0
                    });
                    if follows(leader) == follows(follower) {
                    } else if firmness(follower) < 2 && is_lasting {
                        self.program.slots[follower].initial = Initial::Bound(Expression::slot(site, leader));
                        followers.insert(follower);
                    } else if self.may_change(follows(leader)) && (self.may_change(follows(follower)) || !is_flow) {
                        let name = self.sources.name(self.program.slots[follower].site);
                        let message = format!(
                            "`{name}` gets its value elsewhere too, so this cannot keep it equal to the other end"
                        );
                        self.diagnostics.push(*refusal(
                            self.sources.span(site),
                            message,
                            "give a value to one end only",
                        ));
                    }
                    false
                });
            }
        }
    }

    pub(crate) fn may_change(&self, slot: SlotId) -> bool {
        self.assigned.contains(&slot)
            || self.program.slots_read(&Expression::slot(Site(0), slot)).iter().any(|it| self.assigned.contains(it))
    }

    /// Puts each statement that gives a feature its value after those whose features it reads.
    fn order_values(&mut self) {
        for (instance, count) in std::mem::take(&mut self.value_counts).into_iter().filter(|it| it.1 > 1) {
            let kind = self.instances[instance].kind;
            let Some(begin) = begin_of(&mut self.program, kind).filter(|begin| begin.len() >= count) else { continue };
            let values = begin.drain(..count).filter_map(|it| {
                if let StatementKind::Assign(place, value) = it.kind {
                    Some((it.site, place.slot, value))
                } else {
                    None
                }
            });
            let values = values.collect();
            let ordered = self.program.in_order_of_use(values, |it: &(Site, SlotId, Expression)| (it.1, &it.2));
            let statements = ordered.into_iter().map(|(site, slot, value)| Statement::assign(site, slot, value));
            begin_of(&mut self.program, kind).into_iter().next().map(|begin| begin.splice(0..0, statements).count());
        }
    }

    /// `attribute x = e` in an action or a state looks like a binding, but `e` is read once.
    fn warn_of_snapshots(&mut self) {
        let program = &self.program;
        let begins =
            program.actions.values().flat_map(|it| &it.begin).chain(program.states.values().flat_map(|it| &it.begin));
        let on_beginning = begins.filter_map(|it| {
            if let StatementKind::Assign(place, value) = &it.kind { Some((place.slot, value)) } else { None }
        });
        let at_start = program
            .slots
            .iter()
            .filter_map(|(id, slot)| if let Initial::Value(value) = &slot.initial { Some((id, value)) } else { None });
        for (slot, value) in
            on_beginning.chain(at_start).filter(|it| program.slots[it.0].fixed && !self.assigned.contains(&it.0))
        {
            let origin = self.origins[slot];
            let is_of_behaviour = origin.holder.is_some_and(|it| self.instances[it].kind != InstanceKind::Structure);
            if !is_of_behaviour
                || !self.direction(origin.feature).is_empty()
                || self.inputs.contains_key(&slot)
                || !self.may_outlast_a_change(origin.holder, value)
            {
                continue;
            }
            let Some(changing) = program.slots_read(value).into_iter().find(|it| self.assigned.contains(it)) else {
                continue;
            };
            let (name, other) = (self.name(origin.feature), program.slots[changing].site);
            let message =
                format!("`{name}` is read once, at the beginning, and does not follow `{}`", self.sources.name(other));
            let warning = Diagnostic::new(codes::READ_ONCE, self.head(origin.feature), message)
                .with_related(self.sources.span(other), "this is assigned");
            self.diagnostics.push(
                warning.with_help("write `:=` if that is meant; otherwise use the expression itself, or a `calc`"),
            );
        }
    }

    /// False for an action that is one move and assigns nothing that the value reads.
    fn may_outlast_a_change(&self, holder: Option<crate::context::InstanceId>, value: &Expression) -> bool {
        let Some(InstanceKind::Action(action, _)) = holder.map(|it| self.instances[it].kind) else { return true };
        let (action, read) = (&self.program.actions[action], self.program.slots_read(value));
        let mut may = matches!(action.body, Body::Graph(_));
        action.visit(&mut |statement| match &statement.kind {
            StatementKind::Assign(place, _) => may |= read.contains(&place.slot) && self.assigned.contains(&place.slot),
            StatementKind::Perform(_) | StatementKind::Accept { .. } | StatementKind::Call(_) => may = true,
            _ => {}
        });
        may
    }
}

fn begin_of(program: &mut Program, kind: InstanceKind) -> Option<&mut Vec<Statement>> {
    match kind {
        InstanceKind::Action(action, _) => Some(&mut program.actions[action].begin),
        InstanceKind::State(state) => Some(&mut program.states[state].begin),
        _ => None,
    }
}
