//! Sending. Each object has one pool, in the order of arrival, and a message is accepted once.

use pipeline_ir::code::{FaultKind, has_type};
use pipeline_ir::*;

use super::{Fallible, Stepper};
use crate::plan::{Accept, Arrival, Pc, Receiver, Role, Routes};
use crate::trace::EventKind;
use crate::world::{Message, Status, Token};

const MOST_MESSAGES: usize = 20_000;

impl Stepper<'_> {
    /// Queues the stimuli that are due. One for a part that accepts no such thing goes to its sub-parts that do.
    #[inline]
    pub(super) fn stimulate(&mut self) -> Fallible {
        let (plan, program) = (self.plan, self.plan.program);
        while let Some(&(_, index)) = self.agenda.get(self.world.stimulated).filter(|it| it.0 <= self.world.now) {
            self.world.stimulated += 1;
            let (stimulus, payload) = (&program.stimuli[index], self.evaluate(plan.stimuli[index].0)?);
            let mut message = Message {
                to: stimulus.to,
                arrival: Arrival::Anywhere,
                addressee: None,
                audience: 0,
                external: true,
                payload,
            };
            let mut reached = Vec::new();
            if program.objects[stimulus.to].is_port() {
                self.route(&message, stimulus.to, true, None, &mut reached);
            } else {
                let mut parts = vec![stimulus.to];
                while let Some(part) = parts.pop() {
                    message.to = part;
                    if self.audience(&message) != 0 {
                        reached.push(message.clone());
                    } else {
                        parts.extend(program.owned_by(part).filter(|it| it.1.kind == ObjectKind::Part).map(|it| it.0));
                    }
                }
            }
            self.deliver(reached, &message.payload, stimulus.payload.site, None)?;
        }
        Ok(())
    }

    pub(super) fn send(&mut self, pc: Pc, payload: Value, via: Option<ObjectId>, to: Option<Value>) -> Fallible {
        let (program, site) = (self.plan.program, self.plan.site(pc));
        let mut message = Message {
            to: Program::ROOT,
            arrival: Arrival::Directly,
            addressee: None,
            audience: 0,
            external: false,
            payload,
        };
        let mut reached = Vec::new();
        match (&to, via) {
            (Some(Value::Null), _) => return Err(FaultKind::invalid("the receiver has no value").at(site)),
            (None, Some(port)) => self.route(&message, port, false, None, &mut reached),
            _ => {}
        }
        for receiver in to.iter().flat_map(Value::items) {
            let &Value::Object(receiver) = receiver else {
                return Err(FaultKind::invalid(format_args!("nothing can be sent to {}", receiver.kind())).at(site));
            };
            let object = program.objects.get(receiver);
            (message.to, message.addressee) = match object {
                Some(&Object { kind: ObjectKind::Performance(action), owner: Some(owner), .. }) => (owner, action),
                _ => (receiver, None),
            };
            match via {
                Some(port) => self.route(&message, port, false, Some(message.to), &mut reached),
                None if object.is_some_and(Object::is_port) => self.route(&message, receiver, true, None, &mut reached),
                None => reached.push(message.clone()),
            }
        }
        self.deliver(reached, &message.payload, site, Some(pc))
    }

    /// Adds a copy for each port that the message reaches from `port`, and that belongs to `only` if that is given.
    fn route(
        &self,
        message: &Message,
        port: ObjectId,
        inward: bool,
        only: Option<ObjectId>,
        reached: &mut Vec<Message>,
    ) {
        let (program, routes, first) = (self.plan.program, &self.plan.routes, reached.len());
        for destination in if inward { &routes.inward[port] } else { &routes.outward[port] } {
            let (to, arrival) = (destination.part, destination.arrival);
            let is_carried =
                destination.items.iter().all(|&item| has_type(program, &message.payload, item, false, &self.world));
            let is_meant =
                only.is_none_or(|only| arrival == Arrival::At(only) || program.owners(to).any(|it| it == only));
            if is_carried && is_meant && !reached[first..].iter().any(|it| (it.to, it.arrival) == (to, arrival)) {
                reached.push(Message { to, arrival, ..message.clone() });
            }
        }
    }

    /// A message that nothing could ever take is not kept.
    fn deliver(&mut self, mut reached: Vec<Message>, payload: &Value, site: Site, pc: Option<Pc>) -> Fallible {
        let plan = self.plan;
        reached.iter_mut().for_each(|message| message.audience = self.audience(message));
        reached.retain(|message| message.audience != 0);
        self.note(site, |this| {
            if let Some(posted) = &mut this.posted {
                posted.push((payload.clone(), reached.iter().map(|message| message.to).collect()));
            }
            let to = reached.iter().map(|message| this.show(&Value::Object(message.to))).collect();
            EventKind::Sent { pc, payload: this.show(payload), to }
        });
        // Signals from outside are queued once the initial state is entered, so after what entering it sends.
        let is_starting = |state| self.world.statuses[plan.program.states[state].machine.index()] == Status::Starting;
        let is_early = pc.is_some_and(|pc| matches!(plan.realm(pc).role, Role::Atomic(state) if is_starting(state)));
        for message in reached {
            let messages = &mut self.world.messages;
            if messages.len() >= MOST_MESSAGES + plan.stimuli.len() {
                return Err(
                    FaultKind::Limit(format!("more than {MOST_MESSAGES} messages wait to be accepted")).at(site)
                );
            }
            let first_external =
                if is_early { messages.iter().position(|it| it.external && it.to == message.to) } else { None };
            messages.insert(first_external.unwrap_or(messages.len()), message);
        }
        Ok(())
    }

    pub(super) fn audience(&self, message: &Message) -> u64 {
        let routes = &self.plan.routes;
        let listeners = routes.listeners.get(message.to).into_iter().flatten().chain(&routes.roaming);
        listeners.filter(|it| self.suits(message, it.ty, it.via, it.pc)).fold(0, |audience, listener| {
            let is_over = |machine: MachineId| {
                matches!(self.world.statuses[machine.index()], Status::Completed | Status::Terminated)
            };
            audience
                | listener
                    .machine
                    .map_or(Routes::ACTIONS, |machine| if is_over(machine) { 0 } else { routes.bits[machine] })
        })
    }

    /// Whether an accept, which is at `pc` unless it is a transition's, is one for this message.
    pub(super) fn suits(&self, message: &Message, ty: Type, via: Option<ObjectId>, pc: Option<Pc>) -> bool {
        message.arrival.suits(via)
            && has_type(self.plan.program, &message.payload, ty, false, &self.world)
            && message.addressee.is_none_or(|action| pc.is_some_and(|pc| self.plan.scope(action).ops.contains(&pc)))
    }

    /// The oldest message that a waiting token could take.
    pub(super) fn message_for(&self, token: Token, accept: Accept) -> Option<usize> {
        let receiver = match accept.receiver {
            Receiver::Object(object) => object,
            Receiver::HeldIn(slot) => match self.value_in(token.frame, slot) {
                Value::Object(object) => *object,
                _ => return None,
            },
        };
        self.world
            .messages
            .iter()
            .position(|it| it.to == receiver && self.suits(it, accept.ty, accept.via, Some(token.pc)))
    }
}
