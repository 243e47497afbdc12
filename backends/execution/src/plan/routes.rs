//! Where a message goes from a port, and who listens at each object.

use std::collections::HashSet;

use pipeline_ir::*;

use super::{Accept, Op, Pc, Plan, Receiver};

/// How a message came to its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Arrival {
    Directly,
    /// From outside the model, with no port named: it will do for any port.
    Anywhere,
    At(ObjectId),
    /// At a port, from the part's own inside, so that only an accept that names the port takes it.
    FromWithin(ObjectId),
}

impl Arrival {
    #[inline]
    pub(crate) fn suits(self, via: Option<ObjectId>) -> bool {
        match (self, via) {
            (Self::Anywhere, _) | (Self::Directly | Self::At(_), None) => true,
            (Self::At(port) | Self::FromWithin(port), Some(via)) => port == via,
            (Self::Directly, Some(_)) | (Self::FromWithin(_), None) => false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Destination {
    pub(crate) part: ObjectId,
    pub(crate) arrival: Arrival,
    /// What the flows on the way carry.
    pub(crate) items: Vec<Type>,
}

pub(crate) struct Listener {
    pub(crate) ty: Type,
    pub(crate) via: Option<ObjectId>,
    /// The machine that takes it in its turn. None for an action, which takes it whenever it waits for it.
    pub(crate) machine: Option<MachineId>,
    pub(crate) pc: Option<Pc>,
}

#[derive(Default)]
pub(crate) struct Routes {
    /// For each port, where what is sent through it arrives.
    pub(crate) outward: Table<ObjectId, Vec<Destination>>,
    /// For each port, where what is sent to it arrives.
    pub(crate) inward: Table<ObjectId, Vec<Destination>>,
    pub(crate) listeners: Table<ObjectId, Vec<Listener>>,
    /// Those of behaviours whose object is known only to a run.
    pub(crate) roaming: Vec<Listener>,
    /// For each object, the machines that it exhibits.
    pub(crate) machines: Table<ObjectId, Vec<MachineId>>,
    /// For each machine, its bit in a message's audience.
    pub(crate) bits: Table<MachineId, u64>,
}

impl Routes {
    /// The bit of a message's audience that stands for all the object's actions.
    pub(crate) const ACTIONS: u64 = 1;

    pub(super) fn new(plan: &Plan) -> Self {
        let program = plan.program;
        let mut touching: Table<ObjectId, Vec<&Connection>> = program.objects.ids().map(|_| Vec::new()).collect();
        for connection in &program.connections {
            [connection.from, connection.to].into_iter().for_each(|end| touching[end].push(connection));
        }
        let mut routes = Self {
            outward: program.objects.ids().map(|port| destinations(program, &touching, port, &[false, true])).collect(),
            inward: program.objects.ids().map(|port| destinations(program, &touching, port, &[true])).collect(),
            listeners: program.objects.ids().map(|_| Vec::new()).collect(),
            machines: program.objects.ids().map(|_| Vec::new()).collect(),
            ..Self::default()
        };
        for (port, _) in program.objects.iter().filter(|it| it.1.is_port()) {
            routes.inward[port]
                .insert(0, Destination { part: program.part_of(port), arrival: Arrival::At(port), items: Vec::new() });
        }
        for (id, machine) in program.machines.iter() {
            routes.machines[machine.owner].push(id);
            routes.bits.push(1 << routes.machines[machine.owner].len().min(63));
        }
        let mut seen = HashSet::new();
        for transition in program.transitions.values() {
            let Some(Trigger::Signal { ty, via, .. }) = transition.trigger else { continue };
            let machine = program.states[transition.owner].machine;
            let listeners = &mut routes.listeners[program.machines[machine].owner];
            if seen.insert((ty, via, machine)) {
                listeners.push(Listener { ty, via, machine: Some(machine), pc: None });
            }
        }
        for (pc, op) in (0..).zip(&plan.ops) {
            let &Op::Accept(Accept { ty, via, receiver, .. }) = op else { continue };
            let listener = Listener { ty, via, machine: plan.dispatcher(pc), pc: Some(pc) };
            match receiver {
                Receiver::Object(object) => routes.listeners[object].push(listener),
                Receiver::HeldIn(_) => routes.roaming.push(listener),
            }
        }
        routes
    }
}

impl Plan<'_> {
    /// The machine that hands signals to the accept at `pc`: that of its do action, if they share a receiver.
    pub(crate) fn dispatcher(&self, pc: Pc) -> Option<MachineId> {
        let Op::Accept(accept) = &self.ops[pc as usize] else { return None };
        self.doing(pc).filter(|&machine| accept.receiver == Receiver::Object(self.program.machines[machine].owner))
    }
}

/// A message crosses each port that it meets: having come from outside a part it goes on inside, and the reverse.
/// So two senders that are linked to one port do not hear each other.
fn destinations(
    program: &Program,
    touching: &Table<ObjectId, Vec<&Connection>>,
    start: ObjectId,
    sides: &[bool],
) -> Vec<Destination> {
    let is_inside = |connection: &Connection, port: ObjectId| {
        let part = program.part_of(port);
        program.owners(connection.owner).any(|it| it == part)
    };
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    let mut waiting: std::collections::VecDeque<_> = sides.iter().map(|&inside| (start, inside, Vec::new())).collect();
    while let Some((port, inside, items)) = waiting.pop_front() {
        for connection in touching[port].iter().filter(|connection| is_inside(connection, port) == inside) {
            let next = if connection.from == port { connection.to } else { connection.from };
            if next == start || connection.kind == ConnectionKind::Flow && connection.from != port {
                continue;
            }
            let from_within = is_inside(connection, next);
            let arrival = match program.objects[next].is_port() {
                true if from_within => Arrival::FromWithin(next),
                true => Arrival::At(next),
                false => Arrival::Directly,
            };
            let mut items = items.clone();
            items.extend(Some(connection.item).filter(|item| *item != Type::Any && !items.contains(item)));
            let destination = Destination { part: program.part_of(next), arrival, items: items.clone() };
            if seen.insert(destination.clone()) {
                found.push(destination);
                waiting.extend(program.objects[next].is_port().then_some((next, !from_within, items)));
            }
        }
    }
    found
}
