//! The slots of ports, and what actions and triggers do with them.

use pipeline_ir::{ClassId, Expression, FeatureId, Field, ObjectId, ObjectKind, Program, Site, Type};

use super::meaning::{Kind, Meaning};
use super::{Lowered, Lowering, stopping};
use crate::*;

/// Room for one item. Its attributes get slots as they turn out to be needed.
pub(super) struct Cell {
    pub item: Slot,
    pub fields: Vec<(FeatureId, Slot)>,
    /// In a survey: 0, or one more than the `SendIndex` that the item comes from.
    pub origin: Option<Slot>,
    /// Zeroes all of these. Its body is written last.
    pub clear: Procedure,
}

/// The outgoing cell of a port, or a place in its queue. Under `--ports slot` the queue has one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum CellAt {
    Out(PortIndex),
    In(PortIndex, usize),
}

#[derive(Default)]
pub(super) struct PortCode {
    pub object: Option<ObjectId>,
    /// A bound port has no cells.
    pub out: Option<Cell>,
    pub queue: Vec<Cell>,
    pub length: Option<Slot>,
    pub consumed: Option<Slot>,
    /// Only a contested port can be owed.
    pub owed: Option<Slot>,
    /// The moves that accept from it, and the transfers from and to the head of its queue.
    pub listeners: Vec<usize>,
    pub departures: Vec<usize>,
    pub arrivals: Vec<usize>,
    /// The items that its own part sends through it.
    pub sent: Vec<ItemIndex>,
    /// Of an outbox: where its items go.
    pub receiver: Option<PortIndex>,
}

impl Lowering<'_> {
    pub(super) fn declare_port(
        &mut self,
        part: PartIndex,
        names: Vec<String>,
        path: String,
        kind: PortKind,
        object: Option<ObjectId>,
    ) -> PortIndex {
        let index = PortIndex(self.ports.len() as u32);
        self.system.outline.ports.push(Port { names, path, part, actual: index, kind });
        self.ports.push(PortCode { object, ..PortCode::default() });
        self.part_ports[part.index()].push(index);
        index
    }

    pub(super) fn give_cells(&mut self, port: PortIndex) {
        let Port { path, kind, .. } = self.system.outline[port].clone();
        let cell = |lowering: &mut Self, name: &str| Cell {
            item: lowering.slot(Some(format!("{path}.{name}")), Format::Item, Storage::Transient),
            fields: Vec::new(),
            origin: lowering.is_survey.then(|| lowering.scratch()),
            clear: lowering.procedure(Vec::new()),
        };
        if kind != PortKind::Outbox {
            if self.system.options.ports == Ports::Fifo {
                self.ports[port.index()].queue = vec![cell(self, "incomingItems[0]"), cell(self, "incomingItems[1]")];
                self.ports[port.index()].length =
                    Some(self.slot(Some(format!("{path}.incomingCount")), Format::Integer, Storage::UpTo(2)));
            } else {
                self.ports[port.index()].queue = vec![cell(self, self.policy.incoming)];
            }
            if self.policy.consumes {
                self.ports[port.index()].consumed =
                    Some(self.slot(Some(format!("{path}.consumed")), Format::Boolean, Storage::Transient));
            }
        }
        self.ports[port.index()].out = Some(cell(self, self.policy.outgoing));
    }

    pub(super) fn actual(&self, port: PortIndex) -> PortIndex {
        self.system.outline[port].actual
    }

    /// The port that an object is, or the inbox of the part that it is or belongs to.
    pub(super) fn port_for(&mut self, object: ObjectId) -> PortIndex {
        if let Some(port) = self.port_of.get(&object) {
            return *port;
        }
        let Some(&part) = self.parts.get(&object) else {
            return self.port_for(self.program.objects[object].owner.unwrap_or(Program::ROOT));
        };
        let inbox = self.declare_port(part, Vec::new(), self.system.outline[part].path.clone(), PortKind::Inbox, None);
        self.give_cells(inbox);
        self.port_of.insert(object, inbox);
        inbox
    }

    pub(super) fn ports_of(&self, part: PartIndex) -> Vec<PortIndex> {
        self.part_ports[part.index()].clone()
    }

    /// Without `via`, an `accept` takes what is sent to its part and what arrives at any port of it.
    pub(super) fn listening(&mut self, part: PartIndex, via: Option<ObjectId>) -> Vec<PortIndex> {
        let named = self.port_for(via.unwrap_or(self.part_objects[part.index()]));
        let is_own =
            |port: &PortIndex| self.actual(*port) == *port && self.system.outline[*port].kind == PortKind::Declared;
        let others = self.ports_of(part).into_iter().filter(|port| via.is_none() && is_own(port));
        others.chain([self.actual(named)]).collect()
    }

    pub(super) fn head(&self, port: PortIndex) -> CellAt {
        CellAt::In(self.actual(port), 0)
    }

    pub(super) fn cell(&self, at: CellAt) -> &Cell {
        let cell = match at {
            CellAt::Out(port) => self.ports[port.index()].out.as_ref(),
            CellAt::In(port, place) => self.ports[port.index()].queue.get(place),
        };
        cell.expect("a port that is not bound has cells")
    }

    pub(super) fn clear(&self, at: CellAt) -> Op {
        Op::Call(self.cell(at).clear)
    }

    pub(super) fn cell_field(&mut self, at: CellAt, feature: FeatureId) -> Slot {
        if let Some((_, slot)) = self.cell(at).fields.iter().find(|(known, _)| *known == feature) {
            return *slot;
        }
        let (item, name) =
            (&self.system.slots[self.cell(at).item.index()], self.sources.name(self.program.features[feature]));
        let namesakes = self
            .cell(at)
            .fields
            .iter()
            .filter(|(known, _)| self.sources.name(self.program.features[*known]) == name)
            .count();
        let name = if namesakes == 0 { name.to_owned() } else { format!("{name}_{namesakes}") };
        let path = item.path.as_ref().map(|path| format!("{path}.{}", segment(&name)));
        let slot = self.slot(path, Format::Integer, Storage::Transient);
        match at {
            CellAt::Out(port) => {
                self.ports[port.index()].out.iter_mut().for_each(|cell| cell.fields.push((feature, slot)))
            }
            CellAt::In(port, place) => self.ports[port.index()].queue[place].fields.push((feature, slot)),
        }
        slot
    }

    pub(super) fn conforms(&self, class: ClassId, ty: Type) -> bool {
        ty == Type::Any || matches!(ty, Type::Class(general) if self.program.specializes(class, general))
    }

    /// Whether the cell holds an item that passes the test.
    pub(super) fn holds_item(&self, at: CellAt, test: impl Fn(ClassId) -> bool) -> Term {
        let slot = self.cell(at).item;
        let passing: Vec<_> = (1..)
            .zip(&self.item_classes)
            .filter(|(_, class)| test(**class))
            .map(|(code, _)| Term::equal(slot, code as i64))
            .collect();
        if passing.len() > 1 && passing.len() == self.item_classes.len() {
            Term::nonzero(slot)
        } else {
            Term::any(passing)
        }
    }

    pub(super) fn contest(&mut self, port: PortIndex) {
        self.ports[port.index()].owed = self.ports[port.index()].owed.or_else(|| Some(self.scratch()));
    }

    /// The mark that firing leaves on a port, if anything reads it.
    pub(super) fn consumption(&self, port: PortIndex) -> Option<Slot> {
        let code = &self.ports[port.index()];
        code.consumed.filter(|_| code.owed.or(code.length).is_some())
    }

    pub(super) fn offers(&self, port: PortIndex, ty: Type) -> Term {
        let is_free = self.consumption(port).map_or(Term::TRUE, |consumed| Term::from(consumed).negated());
        Term::all([self.holds_item(self.head(port), |class| self.conforms(class, ty)), is_free])
    }

    pub(super) fn consume(&self, port: PortIndex) -> Option<Op> {
        self.consumption(port).map(|consumed| Op::assign(consumed, true))
    }

    /// The attributes of an item that travel with it. A bound one is computed from those.
    pub(super) fn carried(&self, class: ClassId) -> Vec<(FeatureId, Kind)> {
        let carried =
            |field: &Field| Some((field.feature, self.kind_of(field.ty).filter(|_| !field.many && !field.bound)?));
        self.program.classes[class].fields.iter().filter_map(carried).collect()
    }

    fn accepted(&mut self, port: PortIndex, class: ClassId, wanted: impl Fn(FeatureId) -> bool) -> Meaning {
        let mut fields = Vec::new();
        for (feature, kind) in self.carried(class).into_iter().filter(|(feature, _)| wanted(*feature)) {
            self.read_fields.insert(feature);
            fields.push((feature, Meaning::Scalar(self.cell_field(self.head(port), feature).into(), kind)));
        }
        Meaning::Record(class, fields)
    }

    /// Items of one type may each bind the attribute in their own way.
    pub(super) fn payload_field(&mut self, site: Site, port: PortIndex, ty: Type, feature: FeatureId) -> Lowered {
        let mut result = Err(self.error(site, "the accepted item is not of this type"));
        for (code, class) in (1..).zip(self.item_classes.clone()) {
            if self.conforms(class, ty) {
                let is_carried = self.carried(class).iter().any(|(carried, _)| *carried == feature);
                let record = self.accepted(port, class, |each| each == feature || !is_carried);
                let value = self.field(site, record, feature);
                result =
                    Ok(self.either(site, Term::equal(self.cell(self.head(port)).item, code as i64), value, result)?);
            }
        }
        result
    }

    pub(super) fn send(
        &mut self,
        site: Site,
        part: PartIndex,
        payload: &Expression,
        via: Option<ObjectId>,
        to: Option<&Expression>,
    ) -> Lowered<Block> {
        let mut ports = Vec::new();
        match to {
            Some(to) => {
                for receiver in self.meaning(to, false)?.items() {
                    let Meaning::Object(receiver) = receiver else {
                        return Err(self.refuse(to.site, "sending to anything but a fixed part or port", ""));
                    };
                    ports.push(self.outbox(part, receiver));
                }
            }
            None => ports.extend(via.map(|via| self.port_for(via))),
        }
        let payload = self.meaning(payload, false)?;
        let mut block = Vec::new();
        for port in ports {
            if self.system.outline[port].part != part {
                return Err(self.refuse(
                    site,
                    "sending through a port of another part",
                    "bind it to a port of this part",
                ));
            }
            let Meaning::Payload(from, ty) = payload else {
                block.extend(self.put(site, port, payload.clone())?);
                continue;
            };
            for (code, class) in (1..).zip(self.item_classes.clone()) {
                if self.conforms(class, ty) {
                    let item = self.accepted(from, class, |_| true);
                    block.push(Op::when(
                        Term::equal(self.cell(self.head(from)).item, code as i64),
                        self.put(site, port, item)?,
                    ));
                }
            }
        }
        Ok(block)
    }

    fn put(&mut self, site: Site, port: PortIndex, item: Meaning) -> Lowered<Block> {
        let Some((index, class, given)) = (match item {
            Meaning::Record(class, given) => self.item_of.get(&class).map(|index| (*index, class, given)),
            _ => None,
        }) else {
            return Err(self.refuse(
                site,
                "sending anything but an item",
                "send `new Item(…)`, with the value as an attribute",
            ));
        };
        let (out, carried) = (CellAt::Out(self.actual(port)), self.carried(class));
        if given.iter().any(|(feature, _)| carried.iter().all(|(known, _)| known != feature)) {
            let instead = "give each attribute of the item one Boolean, number, quantity, string or enumeration value";
            return Err(self.refuse(
                site,
                "an item attribute that is untyped, structured, bound or has several values",
                instead,
            ));
        }
        self.ports[port.index()].sent.push(index);
        let (mut block, mut values) = (Vec::new(), Vec::new());
        block.extend([self.clear(out), Op::assign(self.cell(out).item, i64::from(index.0) + 1)]);
        for (feature, kind) in carried {
            let slot = self.cell_field(out, feature);
            values.push(slot.into());
            let Some((_, value)) = given.iter().find(|(known, _)| *known == feature) else {
                let what = format!(
                    "an item whose attribute `{}` is read but has no value",
                    self.sources.name(self.program.features[feature])
                );
                let (check, stop) = (self.procedure(Vec::new()), self.refuse_outright(site, &what, "give it one here"));
                self.unset_fields.push((feature, check, stop));
                block.push(Op::Call(check));
                continue;
            };
            if let Meaning::Scalar(_, Kind::Ratio(Some(dimension))) = value {
                self.field_dimensions.insert(feature, dimension.clone());
            }
            block.push(Op::Assign(slot, self.convert(site, value.clone(), &kind).unwrap_or_else(stopping)));
        }
        block.push(Op::Record(Event::Send(port, index), values));
        block.extend(self.stamp(site, port, index));
        Ok(block)
    }

    /// The port that carries what `part` sends to `receiver`: that itself, if it is a port of the part.
    fn outbox(&mut self, part: PartIndex, receiver: ObjectId) -> PortIndex {
        let target = self.port_for(receiver);
        let row = self.system.outline[target].clone();
        if row.part == part && row.kind == PortKind::Declared {
            return target;
        }
        let outboxes: Vec<_> =
            self.ports_of(part).into_iter().filter(|port| self.ports[port.index()].receiver.is_some()).collect();
        if let Some(known) = outboxes.iter().find(|port| self.ports[port.index()].receiver == Some(target)) {
            return *known;
        }
        // The sender sees the parts of each part around it by their names.
        let around =
            |object| std::iter::successors(Some(object), |object: &ObjectId| self.program.objects[*object].owner);
        let below = around(self.part_objects[row.part.index()])
            .take_while(|object| around(self.part_objects[part.index()]).all(|own| own != *object));
        let parts = below
            .filter(|object| self.program.objects[*object].kind == ObjectKind::Part)
            .filter_map(|object| self.parts.get(&object));
        let mut names: Vec<_> = parts.map(|part| self.system.outline[*part].name.clone()).collect();
        names.reverse();
        names.extend(row.names);
        let path = format!("{}.outbox{}", self.system.outline[part].path, outboxes.len() + 1);
        let outbox = self.declare_port(part, names, path, PortKind::Outbox, None);
        self.give_cells(outbox);
        self.ports[outbox.index()].receiver = Some(target);
        outbox
    }
}
