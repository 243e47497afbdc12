//! What the environment may send, and where. Only what something can accept is listed.

use pipeline_ir::code::{Evaluator, Routine};
use pipeline_ir::*;

use super::domains::Survey;
use super::is_waiting;
use crate::plan::{Arrival, Op, Pc, Plan, Receiver};
use crate::world::World;

/// The items of one type, at one port or to the subject.
pub(super) struct Offer {
    pub(super) port: Option<ObjectId>,
    /// Where a copy arrives.
    pub(super) copies: Vec<(ObjectId, Arrival)>,
    pub(super) payloads: Vec<Routine>,
    /// The attribute that has values besides those of the payloads.
    pub(super) sampled: Option<Site>,
    /// The sources of the transitions that accept it, and the operations that do.
    pub(super) sources: Vec<StateId>,
    pub(super) accepts: Vec<Pc>,
    /// Whether it can lie in a queue while nothing moves: for an action, or for a machine that waits in a transition.
    pub(super) may_wait: bool,
}

/// A transition or an action that accepts something.
struct Acceptor {
    site: Site,
    /// None if only a run knows it.
    object: Option<ObjectId>,
    ty: Type,
    via: Option<ObjectId>,
    payload: Option<SlotId>,
    source: Option<StateId>,
    pc: Option<Pc>,
}

struct Exchange<'a> {
    plan: &'a Plan<'a>,
    acceptors: Vec<Acceptor>,
    /// The type of what each operation sends, and the port through which it does.
    sends: Vec<(Type, Option<ObjectId>)>,
    /// For each machine, whether it can wait half way through a transition.
    stalls: Vec<bool>,
}

pub(super) fn offers(plan: &mut Plan, survey: &Survey) -> Vec<Offer> {
    let (program, exchange) = (plan.program, Exchange::new(plan));
    let ports = program.objects.iter().filter(|(id, it)| it.is_port() && program.part_of(*id) == Program::ROOT);
    let mut listed = Vec::new();
    for ty in exchange.types() {
        let at_port = |(port, _)| {
            Some((Some(port), exchange.through(port, ty))).filter(|it| exchange.may_arrive(port, ty, &it.1))
        };
        let mut ways: Vec<_> = ports.clone().filter_map(at_port).filter(|it| !it.1.is_empty()).collect();
        ways.extend(Some((None, exchange.without_port(ty, ways.is_empty()))).filter(|it| !it.1.is_empty()));
        for (port, copies) in ways {
            let takers: Vec<_> = copies.iter().flat_map(|&copy| exchange.takers(copy, ty)).collect();
            let (site, slots): (_, Vec<_>) = (takers[0].site, takers.iter().filter_map(|it| it.payload).collect());
            let (domain, is_read) = (survey.payloads(site, ty, &slots), slots.iter().any(|&slot| survey.is_read(slot)));
            let offer = Offer {
                port,
                payloads: Vec::new(),
                sampled: domain.sampled.filter(|_| is_read),
                sources: takers.iter().filter_map(|it| it.source).collect(),
                accepts: takers.iter().filter_map(|it| it.pc).collect(),
                may_wait: takers.iter().any(|it| exchange.may_keep_waiting(it)),
                copies,
            };
            listed.push((offer, domain.values, is_read, site));
        }
    }
    let compiled = |(offer, values, is_read, site): (Offer, Vec<Expression>, bool, Site)| {
        let (mut evaluator, mut world) = (Evaluator::default(), World::new(program));
        let routines = values.iter().filter_map(|value| {
            let routine = plan.code.compile(value);
            evaluator.evaluate(&plan.code, routine, &mut world).is_ok().then_some(routine)
        });
        // If nothing looks at the item, one stands for all.
        let payloads: Vec<_> = routines.take(if is_read { usize::MAX } else { 1 }).collect();
        Offer { sampled: offer.sampled.or(payloads.is_empty().then_some(site)), payloads, ..offer }
    };
    listed.into_iter().map(compiled).collect()
}

impl<'a> Exchange<'a> {
    fn new(plan: &'a Plan<'a>) -> Self {
        let (program, mut acceptors) = (plan.program, Vec::new());
        for &Transition { site, owner, source, ref trigger, .. } in program.transitions.values() {
            if let Some(Trigger::Signal { ty, via, payload }) = *trigger {
                let object = Some(program.machines[program.states[owner].machine].owner);
                acceptors.push(Acceptor { site, object, ty, via, payload, source, pc: None });
            }
        }
        for (pc, op) in (0..).zip(&plan.ops) {
            if let Op::Accept(crate::plan::Accept { ty, via, payload, receiver }) = *op {
                let object = if let Receiver::Object(object) = receiver { Some(object) } else { None };
                acceptors.push(Acceptor { site: plan.site(pc), object, ty, via, payload, source: None, pc: Some(pc) });
            }
        }
        let sent = |(op, origin): (&Op, &crate::plan::Origin)| {
            let Op::Send { via, .. } = *op else { return None };
            let ty = match origin.reads.first()?.kind {
                ExpressionKind::New(class, _) | ExpressionKind::Constant(Value::Literal(class, _)) => {
                    Type::Class(class)
                }
                // What is passed on has its origin elsewhere.
                ExpressionKind::Slot(slot) if acceptors.iter().any(|it| it.payload == Some(slot)) => return None,
                ExpressionKind::Slot(slot) => program.slots[slot].ty,
                ExpressionKind::Constant(Value::Boolean(_)) => Type::Boolean,
                ExpressionKind::Constant(Value::String(_)) => Type::String,
                ExpressionKind::Constant(Value::Integer(_) | Value::Real(_) | Value::Quantity(_)) => Type::Real,
                _ => Type::Any,
            };
            Some((ty, via))
        };
        let sends = plan.ops.iter().zip(&plan.origins).filter_map(sent).collect();
        let mut stalls = vec![false; program.machines.len()];
        let waits = (0..).zip(&plan.ops).filter(|&(pc, op)| plan.is_atomic(pc) && is_waiting(op));
        waits.filter_map(|(pc, _)| plan.machine_at(pc)).for_each(|machine| stalls[machine.index()] = true);
        Self { plan, acceptors, sends, stalls }
    }

    /// The classes that are not those of parts and ports, and all else that is accepted by name.
    fn types(&self) -> Vec<Type> {
        let program = self.plan.program;
        let is_named =
            |class| self.acceptors.iter().any(|it| it.ty != Type::Any && self.conforms(Type::Class(class), it.ty));
        let is_item = |class: ClassId| {
            program.classes[class].kind != ClassKind::Enumeration
                && program.objects.values().all(|it| it.class != Some(class))
        };
        let classes = program.classes.ids().filter(|&class| is_named(class) || is_item(class)).map(Type::Class);
        let bare = [Type::Boolean, Type::Natural, Type::Integer, Type::Real, Type::String];
        classes.chain(bare.into_iter().filter(|&ty| self.acceptors.iter().any(|it| it.ty == ty))).collect()
    }

    /// Whether a value of the first type may be one of the second.
    fn conforms(&self, ty: Type, wanted: Type) -> bool {
        match (ty, wanted) {
            (Type::Class(class), Type::Class(general)) => self.plan.program.specializes(class, general),
            (Type::Natural | Type::Integer, Type::Natural | Type::Integer | Type::Real) | (_, Type::Any) => true,
            _ => ty == wanted,
        }
    }

    fn takers(&self, (to, arrival): (ObjectId, Arrival), ty: Type) -> impl Iterator<Item = &Acceptor> {
        let takes = move |it: &&Acceptor| {
            it.object.is_none_or(|it| it == to) && arrival.suits(it.via) && self.conforms(ty, it.ty)
        };
        self.acceptors.iter().filter(takes)
    }

    fn may_keep_waiting(&self, acceptor: &Acceptor) -> bool {
        let plan = self.plan;
        let of_source = acceptor.source.map(|source| plan.program.states[source].machine);
        of_source.or_else(|| plan.dispatcher(acceptor.pc?)).is_none_or(|machine| self.stalls[machine.index()])
    }

    fn through(&self, port: ObjectId, ty: Type) -> Vec<(ObjectId, Arrival)> {
        let mut copies = Vec::new();
        for destination in
            self.plan.routes.inward[port].iter().filter(|it| it.items.iter().all(|&it| self.conforms(ty, it)))
        {
            let copy = (destination.part, destination.arrival);
            if self.takers(copy, ty).next().is_some() && !copies.contains(&copy) {
                copies.push(copy);
            }
        }
        copies
    }

    /// The ports through which the model sends such items. None stands for a receiver that is named.
    fn senders(&self, ty: Type) -> impl Iterator<Item = Option<ObjectId>> {
        let is_number = |ty| matches!(ty, Type::Natural | Type::Integer | Type::Real);
        let may_be = move |sent| {
            sent == ty || is_number(sent) && is_number(ty) || sent == Type::Any && !matches!(ty, Type::Class(_))
        };
        self.sends.iter().filter(move |it| may_be(it.0)).map(|it| it.1)
    }

    fn may_arrive(&self, port: ObjectId, ty: Type, copies: &[(ObjectId, Arrival)]) -> bool {
        let ObjectKind::Port { inputs, outputs } = &self.plan.program.objects[port].kind else { return false };
        let is_among = |classes: &[ClassId]| classes.iter().any(|&class| self.conforms(ty, Type::Class(class)));
        if is_among(inputs) || inputs.is_empty() && outputs.is_empty() {
            return true;
        }
        // An accepted item that its port does not declare is offered all the same, or its transition would be dead and
        // every property about it true.
        let is_covered = inputs.iter().any(|&input| self.conforms(Type::Class(input), ty));
        let is_named = |it: &Acceptor| it.ty == ty && it.via.is_some_and(|via| via == port || !is_among(outputs));
        let leads_here =
            |from: ObjectId| self.plan.routes.outward[from].iter().any(|it| it.arrival == Arrival::FromWithin(port));
        !is_covered
            && copies.iter().flat_map(|&copy| self.takers(copy, ty)).any(is_named)
            && !self.senders(ty).flatten().any(leads_here)
    }

    /// As under `--send`, what the subject does not accept goes to its parts that do, if it can come in no other way.
    fn without_port(&self, ty: Type, may_go_deeper: bool) -> Vec<(ObjectId, Arrival)> {
        let program = self.plan.program;
        let stays_inside = |via: Option<ObjectId>| {
            via.is_none_or(|port| program.part_of(port) != Program::ROOT || !self.plan.routes.outward[port].is_empty())
        };
        let (mut copies, mut parts) =
            (Vec::new(), Vec::from_iter((!self.senders(ty).any(stays_inside)).then_some(Program::ROOT)));
        while let Some(part) = parts.pop() {
            if self.takers((part, Arrival::Directly), ty).next().is_some() {
                copies.push((part, Arrival::Directly));
            } else if may_go_deeper {
                parts.extend(program.owned_by(part).filter(|it| it.1.kind == ObjectKind::Part).map(|it| it.0));
            }
        }
        copies.sort_by_key(|copy| copy.0);
        copies
    }
}
