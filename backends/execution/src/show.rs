//! Values as a reader sees them: with names, and with objects spelled out.

use std::fmt;

use num_bigint::BigInt;
use pipeline_ir::code::class_of;
use pipeline_ir::*;

use crate::step::Stepper;

const MOST_DEPTH: usize = 64;
/// In a trace, of a longer sequence or string only both ends are shown.
const MOST_TRACED_ITEMS: usize = 32;
const MOST_TRACED_BYTES: usize = 500;
const MOST_OBJECTS: usize = 100_000;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shown {
    Null,
    Boolean(bool),
    Integer(BigInt),
    Real(Real),
    String(String),
    /// An enumeration literal, a unit, or `*`.
    Name(String),
    Sequence(Vec<Shown>),
    Quantity(Box<Shown>, String),
    Object(Box<ShownObject>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ShownObject {
    pub type_name: String,
    /// Numbers the objects of one outcome from 1, as they appear. None for a value of an attribute definition.
    pub identity: Option<usize>,
    pub alive: bool,
    /// None where the object appears within itself.
    pub features: Option<Vec<(String, Shown)>>,
}

/// The objects met so far in one outcome.
#[derive(Default)]
pub(crate) struct Identities {
    pub(crate) numbers: std::collections::HashMap<ObjectId, usize>,
    open: Vec<Option<ObjectId>>,
    spelled: usize,
    is_brief: bool,
}

impl Stepper<'_> {
    /// For a trace. A part of the model goes by its path.
    pub(crate) fn show(&mut self, value: &Value) -> String {
        match value {
            Value::Object(object) if object.index() < self.plan.program.objects.len() => {
                self.plan.path(self.plan.program.objects[*object].site)
            }
            _ => self.shown(value, false, &mut Identities { is_brief: true, ..Identities::default() }).to_string(),
        }
    }

    pub(crate) fn shown(&mut self, value: &Value, many: bool, identities: &mut Identities) -> Shown {
        match value {
            Value::Sequence(items) if identities.is_brief && items.len() > MOST_TRACED_ITEMS => {
                let ends = items[..MOST_TRACED_ITEMS / 2].iter().chain(&items[items.len() - MOST_TRACED_ITEMS / 2..]);
                let mut shown: Vec<_> = ends.map(|item| self.shown(item, false, identities)).collect();
                shown.insert(
                    MOST_TRACED_ITEMS / 2,
                    Shown::Name(format!("… {} more …", items.len() - MOST_TRACED_ITEMS)),
                );
                Shown::Sequence(shown)
            }
            Value::String(text) if identities.is_brief && text.len() > MOST_TRACED_BYTES => {
                let [head, tail] =
                    [MOST_TRACED_BYTES / 2, text.len() - MOST_TRACED_BYTES / 2].map(|at| text.floor_char_boundary(at));
                Shown::String(format!("{}…{}", &text[..head], &text[tail..]))
            }
            _ if many || matches!(value, Value::Sequence(_)) => {
                Shown::Sequence(value.items().iter().map(|item| self.shown(item, false, identities)).collect())
            }
            Value::Null | Value::Sequence(_) => Shown::Null,
            Value::Boolean(holds) => Shown::Boolean(*holds),
            Value::Integer(integer) => Shown::Integer((*integer).into()),
            Value::Large(large) => Shown::Integer(BigInt::clone(large)),
            Value::Real(real) => Shown::Real(*real),
            Value::Infinity => Shown::Name("*".to_owned()),
            Value::Literal(class, index) => {
                Shown::Name(self.plan.program.classes[*class].literals[*index as usize].name.to_string())
            }
            Value::String(text) => Shown::String(String::clone(text)),
            Value::Unit(unit) => Shown::Name(unit.to_string()),
            Value::Quantity(it) => {
                Shown::Quantity(Box::new(self.shown(&it.number, false, identities)), it.unit.to_string())
            }
            Value::Object(object) => self.shown_object(value, Some(*object), identities),
            Value::Record(_) => self.shown_object(value, None, identities),
        }
    }

    fn shown_object(&mut self, value: &Value, object: Option<ObjectId>, identities: &mut Identities) -> Shown {
        let (plan, program) = (self.plan, self.plan.program);
        let class = class_of(program, value, &self.world).map(|class| &program.classes[class]);
        let fixed = object.and_then(|object| program.objects.get(object));
        let site = class.map(|class| class.site).or(fixed.map(|object| object.site));
        let next = identities.numbers.len() + 1;
        let identity = object.map(|object| *identities.numbers.entry(object).or_insert(next));
        let alive = object
            .and_then(|it| it.index().checked_sub(program.objects.len()))
            .is_none_or(|it| self.world.instances[it].alive);
        let is_open = object.is_some() && identities.open.contains(&object);
        identities.spelled += 1;
        let features = (!is_open
            && identities.open.len() < MOST_DEPTH
            && identities.spelled < if identities.is_brief { MOST_TRACED_ITEMS * 2 } else { MOST_OBJECTS })
        .then(|| {
            let fields: Vec<_> = match fixed {
                Some(object) => {
                    object.fields.iter().map(|&(feature, slot)| (feature, program.slots[slot].many)).collect()
                }
                None => class.iter().flat_map(|class| &class.fields).map(|field| (field.feature, field.many)).collect(),
            };
            identities.open.push(object);
            let features = fields.into_iter().map(|(feature, many)| {
                let field = self.evaluator.read_field(&plan.code, value, feature, &mut self.world).unwrap_or_default();
                (plan.sources.name(program.features[feature]).to_owned(), self.shown(&field, many, identities))
            });
            let features = features.collect();
            identities.open.pop();
            features
        });
        let type_name = site.map_or("", |site| plan.sources.name(site)).to_owned();
        Shown::Object(Box::new(ShownObject { type_name, identity, alive, features }))
    }
}

impl Shown {
    /// An order for listing outcomes: numbers by size, and all else by its text.
    pub(crate) fn compare(&self, other: &Self) -> std::cmp::Ordering {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => a.cmp(b),
            (Self::Real(a), Self::Real(b)) => a.get().total_cmp(&b.get()),
            (Self::String(a), Self::String(b)) => a.cmp(b),
            _ if self == other => std::cmp::Ordering::Equal,
            _ if std::mem::discriminant(self) == std::mem::discriminant(other) => {
                self.to_string().cmp(&other.to_string())
            }
            _ => self.rank().cmp(&other.rank()),
        }
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Null => 0,
            Self::Boolean(_) => 1,
            Self::Integer(_) => 2,
            Self::Real(_) => 3,
            Self::String(_) => 4,
            Self::Name(_) => 5,
            Self::Sequence(_) => 6,
            Self::Quantity(..) => 7,
            Self::Object(_) => 8,
        }
    }
}

impl fmt::Display for Shown {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => formatter.write_str("null"),
            Self::Boolean(holds) => holds.fmt(formatter),
            Self::Integer(integer) => integer.fmt(formatter),
            Self::Real(real) => write!(formatter, "{:?}", real.get()),
            Self::String(text) => write!(formatter, "{text:?}"),
            Self::Name(name) => formatter.write_str(name),
            Self::Sequence(items) => {
                write!(formatter, "({})", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Quantity(number, unit) => write!(formatter, "{number} [{unit}]"),
            Self::Object(object) => match object.features.as_deref() {
                Some([]) => formatter.write_str(&object.type_name),
                Some(features) => {
                    let features: Vec<_> = features.iter().map(|(name, value)| format!("{name} = {value}")).collect();
                    write!(formatter, "{}({})", object.type_name, features.join(", "))
                }
                None => write!(formatter, "{}(…)", object.type_name),
            },
        }
    }
}
