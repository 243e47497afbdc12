//! The actions that begin with their parts: which wait for others, and when they read their inputs.

use foldhash::HashSet;
use pipeline_diagnostics::codes;
use pipeline_ir::*;
use pipeline_model::ElementId;
use pipeline_syntax::{Flags, Kind};

use crate::context::{InstanceId, InstanceKind, Lowerable, Lowering, Style};
use crate::names::Meaning;

/// One end of a succession in a part.
enum End {
    Started(Vec<ActionId>),
    /// A machine, a state, or a step of an action.
    Running,
    Idle,
    /// An event, a message, or the part's own `start` or `done`.
    Passive,
}

impl Lowering<'_, '_> {
    pub(crate) fn define_precedences(&mut self, part: InstanceId) -> Lowerable {
        for edge in self.instances[part].features.clone() {
            let kind = self.model.kind(edge);
            if !kind.is_any(&[Kind::Succession, Kind::TransitionUsage]) || !self.running.contains(&part) {
                continue;
            }
            let Ok(chains) = self.ends_of(edge) else { continue };
            let is_plain = !kind.is(Kind::TransitionUsage) && !self.flags(edge).contains(Flags::ELSE);
            let is_boundary = chains.iter().flatten().any(|&it| self.model.is_library(it));
            match chains.map(|chain| self.end_in(part, edge, chain)) {
                [End::Started(before), End::Started(after)] if is_plain => {
                    let site = self.head_site(edge, part);
                    let pairs = before.iter().flat_map(|&one| after.iter().map(move |&other| (site, [one, other])));
                    self.precedences.extend(pairs);
                }
                [End::Passive, End::Passive] => {}
                [End::Passive, End::Started(_) | End::Running] if is_plain && is_boundary => {}
                [End::Started(_) | End::Running, End::Passive] if is_plain => {}
                [End::Idle | End::Passive, End::Idle | End::Passive] => self.warn(
                    codes::NO_EFFECT,
                    self.head(edge),
                    "this orders actions that the part does not perform",
                    "declare them with `perform action`, or make them steps of one performed action",
                ),
                _ => {
                    return Err(self.refuse(
                        edge,
                        "in a part, a succession can only order two whole performed actions, without a guard",
                        "make them steps of one performed action, or states of one machine",
                    ));
                }
            }
        }
        Ok(())
    }

    fn end_in(&mut self, part: InstanceId, edge: ElementId, mut chain: Vec<ElementId>) -> End {
        let Some(last) = chain.iter().rposition(|&it| !self.model.is_library(it) && self.is_step(it)) else {
            return End::Passive;
        };
        let is_inner = chain[last + 1..].iter().any(|&it| self.model.is_library(it));
        chain.truncate(last + 1);
        let at = self.mention(Some(part), self.head(edge));
        let Ok(Meaning::Instances(instances)) = self.resolve_chain(at, &chain) else { return End::Idle };
        let kinds = instances.iter().map(|&it| self.instances[it].kind);
        let started = kinds
            .clone()
            .map(|it| if let InstanceKind::Action(action, Style::Started) = it { Some(action) } else { None });
        match started.collect() {
            Some(actions) if !is_inner => End::Started(actions),
            _ if kinds.clone().all(|it| it == InstanceKind::Structure) => End::Idle,
            _ => End::Running,
        }
    }

    /// An action of a part reads what may change as its first move, which others can come before.
    pub(crate) fn read_inputs_on_beginning(&mut self) {
        let started = |holder: InstanceId| match self.instances[holder].kind {
            InstanceKind::Action(action, Style::Started) if self.instances[holder].element != self.entry => {
                Some(action)
            }
            _ => None,
        };
        let actions: Vec<_> = self.instances.ids().filter_map(started).collect();
        if actions.is_empty() {
            return;
        }
        let mut late: HashSet<_> = actions
            .iter()
            .flat_map(|&it| &self.program.actions[it].begin)
            .filter_map(|it| if let StatementKind::Assign(place, _) = &it.kind { Some(place.slot) } else { None })
            .collect();
        let mut reads = Vec::new();
        for (slot, value) in self.program.initial_values() {
            let is_own = |it: &SlotId| self.origins[*it].holder == self.origins[slot].holder;
            let changes = |it: &SlotId| late.contains(it) || self.assigned.contains(it) && !is_own(it);
            if let Some(action) = self.origins[slot].holder.and_then(started)
                && self.program.slots_read(value).iter().any(changes)
            {
                late.insert(slot);
                reads.push((action, slot, value.clone()));
            }
        }
        for (action, slot, value) in reads {
            self.program.slots[slot].initial = Initial::Unset;
            self.program.actions[action].begin.push(Statement::assign(value.site, slot, value));
        }
    }

    /// Makes the later action of each succession wait until the earlier has ended.
    pub(crate) fn order_starts(&mut self) {
        for (site, [before, after]) in std::mem::take(&mut self.precedences) {
            let has_ended = self.add_hidden_slot(self.entry, None);
            let slot = &mut self.program.slots[has_ended];
            (slot.ty, slot.many, slot.initial) =
                (Type::Boolean, false, Initial::Value(Expression::constant(site, false)));
            self.program.actions[before].end.push(Statement::assign(site, has_ended, Expression::constant(site, true)));
            let (trigger, receiver) =
                (Trigger::When(Expression::slot(site, has_ended)), Expression::constant(site, Program::ROOT));
            self.program.actions[after]
                .begin
                .insert(0, Statement { site, kind: StatementKind::Accept { trigger, receiver } });
        }
    }
}
