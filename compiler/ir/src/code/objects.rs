//! Types of values, and creating and reading objects and records.

use std::sync::Arc;

use num_bigint::{BigInt, Sign};
use num_traits::FromPrimitive;

use super::builtins::append;
use super::evaluate::not_a_condition;
use super::{Code, Evaluator, Fault, FaultKind, MOST_ITEMS, Memory};
use crate::*;

/// An object that a run has created.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instance {
    pub class: ClassId,
    pub alive: bool,
    /// One for each of the class's fields.
    pub fields: Vec<Value>,
}

pub fn class_of<M: Memory + ?Sized>(program: &Program, value: &Value, memory: &M) -> Option<ClassId> {
    match value {
        Value::Literal(class, _) => Some(*class),
        Value::Record(record) => Some(record.class),
        Value::Object(object) => match program.objects.get(*object) {
            Some(object) => object.class,
            None => Some(memory.instances()[object.index() - program.objects.len()].class),
        },
        _ => None,
    }
}

/// Whether one value is of a type, or with `exact` of that very type and no specialization of it.
pub fn has_type<M: Memory + ?Sized>(program: &Program, value: &Value, ty: Type, exact: bool, memory: &M) -> bool {
    match (ty, value) {
        (Type::Any, _) => !exact,
        (Type::Boolean, Value::Boolean(_)) | (Type::String, Value::String(_)) | (Type::Real, Value::Real(_)) => true,
        (Type::Integer | Type::Timeout, Value::Integer(_) | Value::Large(_)) => true,
        (Type::Natural, Value::Integer(integer)) => *integer >= 0,
        (Type::Natural, Value::Large(large)) => large.sign() == Sign::Plus,
        (Type::Natural | Type::Integer, Value::Infinity) | (Type::Real, Value::Integer(_) | Value::Large(_)) => !exact,
        (Type::Class(wanted), _) => class_of(program, value, memory)
            .is_some_and(|class| if exact { class == wanted } else { program.specializes(class, wanted) }),
        _ => false,
    }
}

/// The value in the form that a feature of this type holds it in, or why the feature cannot hold it.
#[inline]
pub fn conform(value: Value, ty: Type, many: bool) -> Result<Value, FaultKind> {
    match (ty, &value) {
        (Type::Integer, Value::Integer(_)) | (Type::Boolean, Value::Boolean(_)) | (Type::Real, Value::Real(_)) => {
            Ok(value)
        }
        _ => convert(value, ty, many),
    }
}

/// Whether a feature with this upper bound can hold the value.
#[inline]
pub fn within_bound(value: &Value, most: Option<u32>) -> Result<(), FaultKind> {
    match (most, value.items().len()) {
        (Some(most), count) if count > most as usize => {
            Err(FaultKind::invalid(format_args!("{count} values are given to a feature that holds at most {most}")))
        }
        _ => Ok(()),
    }
}

/// Whether the values are as many as a lower bound asks for.
pub fn has_enough(value: &Value, least: u32) -> Result<(), FaultKind> {
    let given = match value.items().len() {
        count if count >= least as usize => return Ok(()),
        0 => "no value is".to_owned(),
        1 => "1 value is".to_owned(),
        count => format!("{count} values are"),
    };
    Err(FaultKind::invalid(format_args!("{given} given to a feature that holds at least {least}")))
}

impl Slot {
    pub fn admit(&self, value: Value) -> Result<Value, FaultKind> {
        within_bound(&value, self.most)?;
        conform(value, self.ty, self.many)
    }
}

impl Field {
    pub fn admit(&self, value: Value) -> Result<Value, FaultKind> {
        within_bound(&value, self.most)?;
        conform(value, self.ty, self.many)
    }
}

pub(super) fn enough_if_any(value: &Value, least: u32) -> Result<(), FaultKind> {
    if *value == Value::Null { Ok(()) } else { has_enough(value, least) }
}

fn convert(value: Value, ty: Type, many: bool) -> Result<Value, FaultKind> {
    if let Value::Sequence(items) = &value {
        if !many {
            return Err(FaultKind::invalid(format_args!(
                "{} values are given to a feature that holds one: it needs a multiplicity such as `[*]`",
                items.len()
            )));
        }
        let fits = |item: &Value| match ty {
            Type::Any | Type::Class(_) => true,
            Type::Real => matches!(item, Value::Real(_)),
            Type::Integer => matches!(item, Value::Integer(_)),
            Type::String => matches!(item, Value::String(_)),
            Type::Boolean | Type::Natural | Type::Timeout => false,
        };
        if matches!(ty, Type::Any | Type::Class(_)) || items.iter().all(fits) {
            return Ok(value);
        }
        return items
            .iter()
            .map(|item| conform(item.clone(), ty, false))
            .collect::<Result<_, _>>()
            .map(Value::sequence);
    }
    let wanted = match (ty, &value) {
        (Type::Any | Type::Class(_), _) | (_, Value::Null | Value::Literal(..)) => return Ok(value),
        (Type::Boolean, Value::Boolean(_)) | (Type::String, Value::String(_)) => return Ok(value),
        (Type::Real, Value::Integer(_) | Value::Large(_)) => {
            return super::arithmetic::real(value.as_f64().unwrap_or(f64::INFINITY));
        }
        (Type::Natural, _) if value.as_f64().is_some_and(|number| number < 0.0) => {
            return Err(FaultKind::invalid("a negative number is given to a Natural"));
        }
        (Type::Natural | Type::Integer | Type::Timeout, Value::Real(real)) => {
            let whole = BigInt::from_f64(real.get()).filter(|_| real.get().fract() == 0.0);
            let fault =
                || FaultKind::invalid(format_args!("{} is given to a feature that holds whole numbers", real.get()));
            return whole.map(Value::from).ok_or_else(fault);
        }
        (Type::Boolean, _) => "a Boolean",
        (Type::String, _) => "a String",
        (_, Value::Integer(_) | Value::Large(_) | Value::Real(_) | Value::Infinity | Value::Quantity(_)) => {
            return Ok(value);
        }
        (Type::Natural | Type::Integer | Type::Real | Type::Timeout, _) => "a number",
    };
    Err(FaultKind::invalid(format_args!("{} is given to a feature that holds {wanted}", value.kind())))
}

impl Evaluator {
    /// Whether the values suit a lower bound and what is asserted of each. None at all are taken as not yet given.
    pub fn check<M: Memory + ?Sized>(
        &mut self,
        code: &Code,
        value: &Value,
        least: u32,
        invariants: &[Invariant],
        site: Site,
        memory: &mut M,
    ) -> Result<(), Box<Fault>> {
        self.reset();
        enough_if_any(value, least).map_err(|kind| kind.at(site))?;
        value.items().iter().try_for_each(|item| self.uphold(code, item, invariants, 0, memory))
    }

    /// An invariant says nothing while a feature that it needs has no value.
    fn uphold<M: Memory + ?Sized>(
        &mut self,
        code: &Code,
        value: &Value,
        invariants: &[Invariant],
        free: usize,
        memory: &mut M,
    ) -> Result<(), Box<Fault>> {
        for invariant in invariants {
            match self.nested(code, code.functions[invariant.function], Some(value.clone()), free, memory) {
                Ok(Value::Boolean(true) | Value::Null) => {}
                Ok(Value::Boolean(false)) => return Err(FaultKind::Violated.at(invariant.site)),
                Ok(other) => return Err(not_a_condition(&other).at(invariant.site)),
                Err(fault) if fault.lacks_value() => {}
                Err(fault) => return Err(fault),
            }
        }
        Ok(())
    }

    pub(super) fn field<M: Memory + ?Sized>(
        &mut self,
        code: &Code,
        of: &Value,
        feature: FeatureId,
        site: Site,
        free: usize,
        memory: &mut M,
    ) -> Result<Value, Box<Fault>> {
        let program = code.program;
        let missing = || FaultKind::NoSuchFeature(feature, of.kind()).at(site);
        let (class, fields) = match of {
            Value::Null => return Ok(Value::Null),
            Value::Sequence(items) => {
                let mut all = Value::Null;
                for item in items.iter() {
                    append(&mut all, &self.field(code, item, feature, site, free, memory)?)
                        .map_err(|it| it.at(site))?;
                }
                return Ok(all);
            }
            Value::Literal(class, index) => {
                return self.field(
                    code,
                    &program.classes[*class].literals[*index as usize].value,
                    feature,
                    site,
                    free,
                    memory,
                );
            }
            Value::Record(record) => (record.class, &record.fields),
            Value::Object(object) => match program.objects.get(*object) {
                Some(object) => return self.slot(code, object.slot(feature).ok_or_else(missing)?, free, memory),
                None => {
                    let instance = &memory.instances()[object.index() - program.objects.len()];
                    (instance.class, &instance.fields)
                }
            },
            _ => return Err(missing()),
        };
        let position = program.classes[class].position(feature).ok_or_else(missing)?;
        match (&fields[position], &program.classes[class].fields[position]) {
            (Value::Null, Field { bound: true, default: Some(default), .. }) => {
                self.nested(code, code.functions[*default], Some(of.clone()), free, memory)
            }
            (value, _) => Ok(value.clone()),
        }
    }

    pub(super) fn create<M: Memory + ?Sized>(
        &mut self,
        code: &Code,
        class: ClassId,
        given: Vec<(FeatureId, Value)>,
        site: Site,
        free: usize,
        memory: &mut M,
    ) -> Result<Value, Box<Fault>> {
        let declared = &code.program.classes[class];
        let mut fields = vec![Value::Null; declared.fields.len()];
        for (feature, value) in &given {
            let at =
                declared.position(*feature).ok_or_else(|| FaultKind::NoSuchFeature(*feature, "the type").at(site))?;
            let field = &declared.fields[at];
            enough_if_any(value, field.least).map_err(|kind| kind.at(site))?;
            fields[at] = field.admit(value.clone()).map_err(|kind| kind.at(site))?;
        }
        // Without a place for objects, an item is just its fields.
        let mut created = match memory.instances_mut().filter(|_| declared.kind == ClassKind::Occurrence) {
            Some(instances) if instances.len() >= MOST_ITEMS / 4 => {
                return Err(FaultKind::Limit(format!("there are more than {} objects", MOST_ITEMS / 4)).at(site));
            }
            Some(instances) => {
                instances.push(Instance { class, alive: true, fields });
                Value::Object(ObjectId::from_index(code.program.objects.len() + instances.len() - 1))
            }
            None => Value::Record(Arc::new(Record { class, fields })),
        };
        for (at, field) in declared.fields.iter().enumerate() {
            let is_open = !field.bound && given.iter().all(|it| it.0 != field.feature);
            let Some(default) = field.default.filter(|_| is_open) else { continue };
            let value = self.nested(code, code.functions[default], Some(created.clone()), free, memory)?;
            let value =
                enough_if_any(&value, field.least).and_then(|()| field.admit(value)).map_err(|kind| kind.at(site))?;
            match (&mut created, memory.instances_mut()) {
                (Value::Record(record), _) => Arc::make_mut(record).fields[at] = value,
                (Value::Object(object), Some(instances)) => {
                    instances[object.index() - code.program.objects.len()].fields[at] = value;
                }
                _ => {}
            }
        }
        self.uphold(code, &created, &declared.invariants, free, memory)?;
        Ok(created)
    }
}
