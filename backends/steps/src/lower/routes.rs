//! Connections: which ports are one, and what is copied between the others, and when.

use pipeline_ir::{ClassId, Connection, ConnectionKind, ObjectKind, Type};

use super::ports::CellAt;
use super::{Lowering, ROOT, minus, plus};
use crate::*;

/// The point in a part's cycle at which an item is copied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum When {
    /// Before its sub-parts run, so that an item from outside reaches them in the same step.
    Inwards,
    /// After it has reacted.
    Flows,
    /// After its own ports have been emptied, since the item is for one of them.
    Last,
}

#[derive(Clone)]
pub(super) struct Transfer {
    pub part: PartIndex,
    pub when: When,
    pub from: CellAt,
    /// An item for `In` joins the port's queue.
    pub to: CellAt,
    item: Type,
    /// Items that the target declares for the other direction only.
    wrong_way: Vec<ClassId>,
}

impl<'a> Lowering<'a> {
    /// The part in whose body a connection is written.
    fn writer(&self, connection: &Connection) -> PartIndex {
        self.parts.get(&connection.owner).copied().unwrap_or(ROOT)
    }

    /// A part's port that is bound to one port inside it, and joined to nothing else there, is another name for that one.
    pub(super) fn bind_ports(&mut self) {
        let (mut uses, mut bindings) = (vec![0; self.ports.len()], Vec::new());
        for connection @ &Connection { from, to, .. } in &self.program.connections {
            let part = self.writer(connection);
            let (Some(&from), Some(&to)) = (self.port_of.get(&from), self.port_of.get(&to)) else { continue };
            let is_own = |port: PortIndex| self.system.outline[port].part == part;
            [from, to].into_iter().filter(|port| is_own(*port)).for_each(|port| uses[port.index()] += 1);
            if connection.kind == ConnectionKind::Binding && is_own(from) != is_own(to) {
                bindings.push(if is_own(from) { (from, to) } else { (to, from) });
            }
        }
        bindings.retain(|(own, _)| uses[own.index()] == 1);
        // Inner ports have the higher numbers, so these are settled first.
        bindings.sort_by_key(|(own, _)| std::cmp::Reverse(*own));
        for (own, inner) in bindings {
            self.system.outline.ports[own.index()].actual = self.actual(inner);
        }
        for port in (0..self.ports.len() as u32).map(PortIndex) {
            if self.actual(port) == port {
                self.give_cells(port);
            }
            let (inputs, outputs) = self.declared(port);
            for item in inputs.iter().chain(outputs).filter_map(|class| self.item_of.get(class)) {
                let actual = self.actual(port);
                self.system.outline.items[item.index()].home.get_or_insert(actual);
            }
        }
    }

    /// Runs once the actions are lowered, since it matters which ports a part itself sends through.
    pub(super) fn route(&mut self) {
        let mut upwards = Vec::new();
        for connection @ &Connection { from, to, .. } in &self.program.connections {
            let part = self.writer(connection);
            let are_ports = self.program.objects[from].is_port() && self.program.objects[to].is_port();
            if connection.kind == ConnectionKind::Binding && !are_ports {
                let stop = self.refuse(connection.site, "a binding of parts", "bind their ports");
                self.values.initial.push(Op::Stop(stop));
            } else if self.program.objects[from].is_port() || self.program.objects[to].is_port() {
                let (from, to) = (self.port_for(from), self.port_for(to));
                if self.actual(from) != self.actual(to) || connection.kind == ConnectionKind::Flow {
                    upwards.extend(self.one_way(part, connection, from, to));
                    if connection.kind != ConnectionKind::Flow {
                        upwards.extend(self.one_way(part, connection, to, from));
                    }
                }
            }
        }
        self.transfers.extend(upwards);
        for outbox in (0..self.ports.len() as u32).map(PortIndex) {
            if let Some(receiver) = self.ports[outbox.index()].receiver {
                let (from, to) = (CellAt::Out(outbox), self.head(receiver));
                self.transfers.push(Transfer {
                    part: ROOT,
                    when: When::Last,
                    from,
                    to,
                    item: Type::Any,
                    wrong_way: Vec::new(),
                });
            }
        }
        for (index, transfer) in self.transfers.iter().enumerate() {
            if let CellAt::In(port, _) = transfer.from {
                self.ports[port.index()].departures.push(index);
            }
            if let CellAt::In(port, _) = transfer.to {
                self.ports[port.index()].arrivals.push(index);
            }
        }
        self.spread_fields();
        self.system.outline.links = self.transfers.iter().map(|transfer| self.link(transfer)).collect();
    }

    pub(super) fn departures(&self, port: PortIndex) -> impl Iterator<Item = &Transfer> {
        self.ports[self.actual(port).index()].departures.iter().map(|index| &self.transfers[*index])
    }

    pub(super) fn arrivals(&self, port: PortIndex) -> impl Iterator<Item = &Transfer> {
        self.ports[self.actual(port).index()].arrivals.iter().map(|index| &self.transfers[*index])
    }

    fn link(&self, transfer: &Transfer) -> Link {
        let side = |cell| match cell {
            CellAt::In(port, _) => Side::In(port),
            CellAt::Out(port) => Side::Out(port),
        };
        let barred = (0..).zip(&self.item_classes).filter(|(_, class)| !self.carries(transfer, **class));
        Link { from: side(transfer.from), to: side(transfer.to), barred: barred.map(|it| ItemIndex(it.0)).collect() }
    }

    /// Adds the transfers of one direction. Those that pass an item out of the part are returned instead: they come after
    /// the others, which would take the item for one that the part itself has sent.
    fn one_way(&mut self, part: PartIndex, connection: &Connection, from: PortIndex, to: PortIndex) -> Vec<Transfer> {
        let is_own = |port: PortIndex| self.system.outline[port].part == part;
        let mut sources = Vec::new();
        if is_own(from) {
            sources.push(self.head(from));
        }
        if !is_own(from) || !self.ports[from.index()].sent.is_empty() {
            sources.push(CellAt::Out(self.actual(from)));
        }
        let (inputs, outputs) = self.declared(to);
        let is_plain_flow = connection.kind == ConnectionKind::Flow && !is_own(from) && !is_own(to);
        let only = |these: &[ClassId], those: &[ClassId]| {
            let is_among = |class: ClassId, generals: &[ClassId]| {
                generals.iter().any(|general| self.program.specializes(class, *general))
            };
            self.item_classes
                .iter()
                .copied()
                .filter(|class| !is_plain_flow && is_among(*class, these) && !is_among(*class, those))
                .collect()
        };
        let is_heard = !is_own(to) || !self.ports[self.actual(to).index()].listeners.is_empty();
        let (mut inner, mut upwards) = (Vec::new(), Vec::new());
        for from in sources {
            let transfer = |when, to, wrong_way| Transfer { part, when, from, to, item: connection.item, wrong_way };
            let when = match from {
                CellAt::In(..) => When::Inwards,
                CellAt::Out(_) if is_own(to) => When::Last,
                CellAt::Out(_) => When::Flows,
            };
            if is_heard {
                inner.push(transfer(when, self.head(to), only(outputs, inputs)));
            }
            if is_own(to) {
                upwards.push(transfer(
                    if when == When::Last { When::Flows } else { when },
                    CellAt::Out(self.actual(to)),
                    only(inputs, outputs),
                ));
            }
        }
        self.transfers.extend(inner);
        upwards
    }

    /// Gives cells that exchange items the same attribute slots.
    fn spread_fields(&mut self) {
        let mut pairs: Vec<_> = self.transfers.iter().map(|transfer| (transfer.from, transfer.to)).collect();
        let queues = (0..).zip(&self.ports).filter(|(_, port)| port.queue.len() > 1).map(|(port, _)| PortIndex(port));
        pairs.extend(queues.map(|port| (CellAt::In(port, 0), CellAt::In(port, 1))));
        let mut slots = 0;
        while std::mem::replace(&mut slots, self.system.slots.len()) != self.system.slots.len() {
            for (from, to) in pairs.iter().flat_map(|&(left, right)| [(left, right), (right, left)]) {
                self.cell(from).fields.clone().into_iter().for_each(|(feature, _)| _ = self.cell_field(to, feature));
            }
        }
    }

    pub(super) fn carries(&self, transfer: &Transfer, class: ClassId) -> bool {
        self.conforms(class, transfer.item) && !transfer.wrong_way.contains(&class)
    }

    pub(super) fn transfer(&self, transfer: &Transfer) -> Op {
        let is_filtered = transfer.item != Type::Any || !transfer.wrong_way.is_empty();
        let condition = if is_filtered {
            self.holds_item(transfer.from, |class| self.carries(transfer, class))
        } else {
            Term::nonzero(self.cell(transfer.from).item)
        };
        Op::when(condition, self.deliver(transfer.to, |to| self.copy(transfer.from, to)))
    }

    /// Writes an item into a cell or, for a queue, into its first free place. A full queue drops the item.
    pub(super) fn deliver(&self, to: CellAt, write: impl Fn(CellAt) -> Block) -> Block {
        let CellAt::In(port, _) = to else { return write(to) };
        let Some(length) = self.ports[port.index()].length else { return write(to) };
        let append = |place| [write(CellAt::In(port, place)), vec![Op::assign(length, plus(length, 1))]].concat();
        vec![Op::Switch(length, vec![append(0), append(1), Vec::new()])]
    }

    fn copy(&self, from: CellAt, to: CellAt) -> Block {
        let (from, to) = (self.cell(from), self.cell(to));
        let fields = to
            .fields
            .iter()
            .filter_map(|(feature, slot)| Some((*slot, from.fields.iter().find(|(known, _)| known == feature)?.1)));
        [(to.item, from.item)]
            .into_iter()
            .chain(to.origin.zip(from.origin))
            .chain(fields)
            .map(|(to, from)| Op::assign(to, from))
            .collect()
    }

    /// Removes the oldest item of a queue.
    pub(super) fn dequeue(&self, port: PortIndex) -> Block {
        let Some(length) = self.ports[port.index()].length else { return Vec::new() };
        let mut block = self.copy(CellAt::In(port, 1), CellAt::In(port, 0));
        block.extend([self.clear(CellAt::In(port, 1)), Op::assign(length, minus(length, 1))]);
        block
    }

    /// The inputs and outputs that a port declares.
    pub(super) fn declared(&self, port: PortIndex) -> (&'a [ClassId], &'a [ClassId]) {
        match self.ports[port.index()].object.map(|object| &self.program.objects[object].kind) {
            Some(ObjectKind::Port { inputs, outputs }) => (inputs, outputs),
            _ => (&[], &[]),
        }
    }
}
