//! Items on their way. Each way that one takes gets a port of its own in the outline, linked to where it arrives.

use foldhash::HashMap;
use pipeline_execution::Item as Sent;
use pipeline_ir::{ClassId, ObjectId, Value};
use pipeline_steps::*;

use super::{Recorder, guarded};

/// The sender, which is none for the environment, the port and the receivers.
type Way = (Option<PartIndex>, Option<ObjectId>, Vec<ObjectId>);

#[derive(Default)]
pub(super) struct Transfers {
    ways: HashMap<Way, PortIndex>,
    items: HashMap<(ClassId, Vec<(String, Format)>), ItemIndex>,
    enumerations: HashMap<ClassId, usize>,
}

fn add_port(outline: &mut Outline, port: Port) -> PortIndex {
    let actual = PortIndex(outline.ports.len() as u32);
    outline.ports.push(Port { actual, ..port });
    actual
}

fn inbox(outline: &Outline, part: PartIndex) -> Port {
    Port { names: Vec::new(), path: outline[part].path.clone(), part, actual: PortIndex(0), kind: PortKind::Inbox }
}

impl Recorder<'_> {
    /// With the words by which a witness lists it.
    pub(super) fn input(&mut self, port: Option<ObjectId>, item: &Sent, receivers: &[ObjectId]) -> (Happening, String) {
        let (way, text) = (self.way(None, port, receivers), self.spelled(item, port));
        match self.item(item) {
            Some((index, values)) => (Happening { event: Event::Input(way, index), values }, text),
            None => (self.activity(None, "", text.clone()), text),
        }
    }

    pub(super) fn send(
        &mut self,
        sender: ObjectId,
        via: Option<ObjectId>,
        item: &Sent,
        receivers: &[ObjectId],
    ) -> Happening {
        let part = self.part(sender);
        match self.item(item) {
            Some((index, values)) => {
                Happening { event: Event::Send(self.way(Some(part), via, receivers), index), values }
            }
            None => self.activity(Some(part), "", format!("send {}", self.spelled(item, via))),
        }
    }

    fn spelled(&self, item: &Sent, port: Option<ObjectId>) -> String {
        let port = port.and_then(|port| self.described.ports.get(&port)).map(|port| &self.system().outline[*port].path);
        item.text.clone() + &port.map(|path| format!(" via {}", path.trim_start_matches('.'))).unwrap_or_default()
    }

    fn way(&mut self, sender: Option<PartIndex>, port: Option<ObjectId>, receivers: &[ObjectId]) -> PortIndex {
        let key = (sender, port, receivers.to_vec());
        if let Some(known) = self.transfers.ways.get(&key) {
            return *known;
        }
        let mut parts: Vec<_> = receivers.iter().filter_map(|it| self.described.parts.get(it).copied()).collect();
        let declared =
            port.and_then(|port| self.described.ports.get(&port)).map(|port| self.system().outline[*port].clone());
        let row = match (sender, declared) {
            // A picture shows an input as arriving at the part of its port.
            (None, declared) => {
                let part = parts.pop().unwrap_or(PartIndex(0));
                Port { part, ..declared.unwrap_or_else(|| inbox(&self.system().outline, part)) }
            }
            (Some(part), Some(declared)) if declared.part == part => declared,
            (Some(part), _) => {
                let names = if let [receiver] = receivers { self.names_from(part, *receiver) } else { Vec::new() };
                Port { names, kind: PortKind::Outbox, ..inbox(&self.system().outline, part) }
            }
        };
        let outline = &mut self.described.system.outline;
        let way = add_port(outline, row);
        for part in parts {
            let (from, to) = (
                if sender.is_some() { Side::Out(way) } else { Side::In(way) },
                add_port(outline, inbox(outline, part)),
            );
            outline.links.push(Link { from, to: Side::In(to), barred: Vec::new() });
        }
        self.transfers.ways.insert(key, way);
        way
    }

    /// A part sees the parts of each part around it by their names.
    fn names_from(&self, sender: PartIndex, receiver: ObjectId) -> Vec<String> {
        let (outline, objects) = (&self.system().outline, &self.subject.program.objects);
        let owners = std::iter::successors(Some(receiver), |object| objects.get(*object)?.owner);
        let is_around = |part: &Part| {
            outline[sender].path.strip_prefix(&part.path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let parts = owners.filter_map(|object| self.described.parts.get(&object)).map(|part| &outline[*part]);
        let mut names: Vec<_> = parts.take_while(|part| !is_around(part)).map(|part| part.name.clone()).collect();
        names.reverse();
        names
    }

    /// None for a bare value.
    fn item(&mut self, item: &Sent) -> Option<(ItemIndex, Vec<i64>)> {
        let (class, subject) = (item.class?, self.subject);
        let field = |(feature, value, text): &(_, Value, String)| {
            let (format, value) = self.field(value, text);
            ((subject.sources.name(subject.program.features[*feature]).to_owned(), format), value)
        };
        let (fields, values): (Vec<_>, _) = item.fields.iter().map(field).unzip();
        let (name, items) = (self.qualified(class), &mut self.described.system.outline.items);
        let index = self.transfers.items.entry((class, fields)).or_insert_with_key(|(_, fields)| {
            items.push(Item { name, home: None, fields: fields.clone() });
            ItemIndex(items.len() as u32 - 1)
        });
        Some((*index, values))
    }

    fn qualified(&self, class: ClassId) -> Vec<String> {
        self.subject.sources.path(self.subject.program.classes[class].site).into_iter().map(str::to_owned).collect()
    }

    /// In a format that a trace can write as an expression, if there is one.
    fn field(&mut self, value: &Value, text: &str) -> (Format, i64) {
        match (value, ratio::parse(text).and_then(ratio::encode)) {
            (Value::Boolean(holds), _) => (Format::Boolean, i64::from(*holds)),
            (Value::Integer(integer), _) => (Format::Integer, *integer),
            (Value::Real(_), Some(exact)) => (Format::Ratio(None), exact),
            (Value::String(text), _) => (Format::Text, self.text(String::clone(text))),
            (&Value::Literal(class, position), _) => {
                let literals =
                    self.subject.program.classes[class].literals.iter().map(|it| it.name.to_string()).collect();
                let (name, known) = (self.qualified(class), &mut self.described.system.outline.enumerations);
                let index = self.transfers.enumerations.entry(class).or_insert_with(|| {
                    known.push(Enumeration { name, literals });
                    known.len() - 1
                });
                (Format::Literal(*index), position.into())
            }
            _ => (Format::Spelled, self.text(guarded(text))),
        }
    }
}
