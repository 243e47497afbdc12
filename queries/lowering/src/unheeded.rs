//! What a run would otherwise pass over in silence.

use pipeline_diagnostics::codes;
use pipeline_ir::*;
use pipeline_model::ElementId;
use pipeline_syntax::{Flags, Kind, Role};

use crate::context::{InstanceId, InstanceKind, Lowering};

/// What a message is, and the port or else the part at which something waits for it.
type Listener = (Type, Option<ObjectId>, ObjectId);

impl Lowering<'_, '_> {
    pub(crate) fn report_unheeded(&mut self) {
        for instance in self.instances.ids() {
            self.warn_of_lost_outputs(instance);
            let is_state = matches!(self.instances[instance].kind, InstanceKind::State(_));
            for feature in self.instances[instance].features.clone() {
                if is_state && self.is_forgotten(instance, feature) {
                    let message = format!("its state never performs {}", self.describe(feature));
                    self.warn(
                        codes::NEVER_PERFORMED,
                        self.head(feature),
                        message,
                        "put `entry`, `do` or `exit` before it",
                    );
                }
            }
        }
        for (connector, chain) in std::mem::take(&mut self.loose_ends) {
            let is_given = |it: &ElementId| {
                self.assigned_features.contains(it)
                    || self.valuation(*it).is_some() && self.model.kind(*it).is(Kind::ItemUsage)
            };
            let name = chain.iter().map(|&it| self.name(it)).collect::<Vec<_>>().join(".");
            let help = "declare it as a part, or bind the reference to one with `=`";
            if chain.iter().any(is_given) && chain.iter().any(|&it| self.model.kind(it).is(Kind::PortUsage)) {
                let refusal = self.refuse(
                    connector,
                    format!("only a run knows what `{name}` is, so it cannot be connected"),
                    help,
                );
                self.diagnostics.push(*refusal);
            } else {
                let message =
                    format!("this carries nothing, since `{name}` is no part or port that exists from the start");
                self.warn(codes::NO_EFFECT, self.head(connector), message, help);
            }
        }
        self.warn_of_lost_messages();
    }

    /// A do action that is cut off never comes to write its parameters back.
    fn warn_of_lost_outputs(&mut self, instance: InstanceId) {
        let is_written_back = |&slot: &SlotId| {
            self.direction(self.origins[slot].feature) == Flags::INOUT
                && self.program.slots[slot].fixed
                && self.assigned.contains(&slot)
        };
        let slots: Vec<_> = self.own_slots(instance).into_iter().filter(is_written_back).collect();
        if slots.is_empty() {
            return;
        }
        let during = self.scopes(Some(instance)).find(|&it| self.role(self.instances[it].element) == Role::Do);
        let Some(InstanceKind::State(state)) =
            during.and_then(|it| self.instances[it].parent).map(|it| self.instances[it].kind)
        else {
            return;
        };
        let leaves = |it: &Transition| {
            it.trigger.is_some() && self.program.ancestors(state).any(|state| it.source == Some(state))
        };
        if !self.program.transitions.values().any(leaves) {
            return;
        }
        for feature in slots.into_iter().map(|slot| self.origins[slot].feature).collect::<Vec<_>>() {
            let message = format!(
                "`{}` is written back only as its action ends, and not at all if the state is left first",
                self.name(feature)
            );
            self.warn(
                codes::LOST_OUTPUT,
                self.head(feature),
                message,
                "assign the feature itself, or make it a parameter of the state",
            );
        }
    }

    /// An action in a state that has no part in it, and that nothing else performs.
    fn is_forgotten(&self, state: InstanceId, feature: ElementId) -> bool {
        self.is_step(feature)
            && self.role(feature) == Role::Member
            && !self.flags(feature).intersects(Flags::REFERENCE | Flags::ABSTRACT)
            && !self.instances[state].members.contains_key(&feature)
            && !self.reached.contains(&feature)
    }

    fn warn_of_lost_messages(&mut self) {
        let program = &self.program;
        let (mut listeners, mut sends) = (Vec::<Listener>::new(), Vec::new());
        for transition in program.transitions.values() {
            if let Some(Trigger::Signal { ty, via, .. }) = transition.trigger {
                listeners.push((ty, via, program.machines[program.states[transition.owner].machine].owner));
            }
        }
        let object =
            |it: &Expression| if let Some(&Value::Object(object)) = it.as_constant() { Some(object) } else { None };
        for action in program.actions.values() {
            action.visit(&mut |statement| match &statement.kind {
                StatementKind::Accept { trigger: Trigger::Signal { ty, via, .. }, receiver } => {
                    listeners.extend(object(receiver).map(|part| (*ty, *via, part)));
                }
                StatementKind::Send { payload, via, to } => {
                    sends.push((statement.site, payload, *via, to.as_ref().and_then(object)))
                }
                _ => {}
            });
        }
        let mut heard: Table<ObjectId, Vec<Listener>> = program.objects.ids().map(|_| Vec::new()).collect();
        listeners.into_iter().for_each(|it| heard[it.2].push(it));
        let connected: foldhash::HashSet<_> = program.connections.iter().flat_map(|it| [it.from, it.to]).collect();
        let name = |object: ObjectId| self.sources.name(program.objects[object].site);
        // The ports at which a part accepts the payload, with None for an accept at any.
        let ports_for = |part: ObjectId, payload: &Expression| -> Option<Vec<_>> {
            let ExpressionKind::New(class, _) = payload.kind else { return None };
            let suits =
                |ty| if let Type::Class(general) = ty { program.specializes(class, general) } else { ty == Type::Any };
            Some(heard[part].iter().filter(|it| suits(it.0)).map(|it| it.1).collect())
        };
        let mut lost = Vec::new();
        for (site, payload, via, to) in sends {
            match (via, to) {
                // What leaves the entry's own ports is meant for the world outside.
                (Some(port), _)
                    if program.objects[port].is_port()
                        && !connected.contains(&port)
                        && program.part_of(port) != Program::ROOT =>
                {
                    lost.push((
                        site,
                        format!("the port `{}` is not connected, so this is lost", name(port)),
                        "connect it to a port of the receiver",
                    ));
                }
                (None, Some(part)) => {
                    if let Some(ports) = ports_for(part, payload)
                        && let Some(&Some(port)) = ports.first()
                        && !ports.contains(&None)
                    {
                        let message = format!("`{}` accepts this only via `{}`, so it is lost", name(part), name(port));
                        lost.push((site, message, "send it to that port, or via a port that is connected to it"));
                    }
                }
                _ => {}
            }
        }
        for Stimulus { payload, to: port, .. } in &program.stimuli {
            let is_dead_end = program.objects[*port].is_port() && !connected.contains(port);
            if is_dead_end
                && ports_for(program.part_of(*port), payload)
                    .is_some_and(|all| all.iter().all(|it| it.is_some_and(|it| it != *port)))
            {
                let message = format!("nothing accepts at `{}` what the command sends there", name(*port));
                lost.push((program.objects[*port].site, message, "name another port, or leave out `via`"));
            }
        }
        for (site, message, help) in lost {
            self.warn(codes::NEVER_ACCEPTED, self.sources.span(site), message, help);
        }
    }
}
