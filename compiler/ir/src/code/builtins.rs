//! The functions of the Kernel Function Library.

use std::collections::HashSet;
use std::mem::discriminant;
use std::sync::Arc;

use num_bigint::BigInt;
use num_traits::{FromPrimitive, Signed, Zero};

use super::arithmetic::{binary, compare, convert, equal, large, quantity, real, unary, within_limit};
use super::{FaultKind, Memory, conform};
use crate::Builtin::{self, *};
use crate::{BinaryOp, Id, Program, Type, UnaryOp, Unit, Value};

/// Adds to a sequence, in place if nothing else shares it.
pub fn append(to: &mut Value, more: &Value) -> Result<(), FaultKind> {
    within_limit(to.items().len() + more.items().len(), "a sequence")?;
    match to {
        Value::Sequence(items) => Arc::make_mut(items).extend(more.items()),
        Value::Null => *to = more.clone(),
        _ => *to = Value::sequence([to.items(), more.items()].concat()),
    }
    Ok(())
}

/// Removes the first item, in place if nothing else shares the sequence.
pub fn shorten(items: &mut Value) {
    match items.items() {
        [_, last] => *items = last.clone(),
        _ => dequeue(items),
    }
}

/// A queue of deliveries is the one sequence whose items may be sequences, or that may have one item.
pub fn enqueue(queue: &mut Value, delivery: Value) {
    match queue {
        Value::Sequence(items) => Arc::make_mut(items).extend(&[delivery]),
        _ => *queue = Value::Sequence(Arc::new(vec![delivery].into())),
    }
}

pub fn dequeue(queue: &mut Value) {
    match queue {
        Value::Sequence(items) if items.len() > 1 => Arc::make_mut(items).remove_first(),
        _ => *queue = Value::Null,
    }
}

/// Tells whether each of `some` is among `all`.
fn membership<'a>(program: &'a Program, all: &'a Value, some: &Value) -> impl Fn(&Value) -> bool + use<'a> {
    let (all, some) = (all.items(), some.items());
    // Values of different kinds may be equal, as 1 and 1.0 are, and so may quantities in different units.
    let is_plain =
        |it: &Value| discriminant(it) == discriminant(&all[0]) && !matches!(it, Value::Quantity(_) | Value::Record(_));
    let set: Option<HashSet<_>> =
        (all.len().min(some.len()) > 16 && all.iter().chain(some).all(is_plain)).then(|| all.iter().collect());
    move |item| match &set {
        Some(set) => set.contains(item),
        None => all.iter().any(|it| equal(program, it, item) == Ok(true)),
    }
}

pub(super) fn call_builtin<M: Memory + ?Sized>(
    program: &Program,
    builtin: Builtin,
    arguments: &mut [Value],
    memory: &mut M,
) -> Result<Value, FaultKind> {
    let created = |item: &Value| match item {
        Value::Object(object) => object.index().checked_sub(program.objects.len()),
        _ => None,
    };
    match (builtin, arguments) {
        (Concatenate, [first, rest @ ..]) => {
            rest.iter().try_for_each(|more| append(first, more))?;
            Ok(std::mem::take(first))
        }
        (Tail, [items]) => {
            shorten(items);
            Ok(std::mem::take(items))
        }
        (Enqueue, [queue, delivery]) => {
            enqueue(queue, std::mem::take(delivery));
            Ok(std::mem::take(queue))
        }
        (Dequeue, [queue]) => {
            dequeue(queue);
            Ok(std::mem::take(queue))
        }
        (IsAlive, [objects]) => {
            let lives = |item| created(item).is_none_or(|index| memory.instances()[index].alive);
            Ok((*objects != Value::Null && objects.items().iter().all(lives)).into())
        }
        (Destroy, [objects]) => {
            for item in objects.items() {
                match created(item).zip(memory.instances_mut()) {
                    Some((index, instances)) => instances[index].alive = false,
                    None => return Err(FaultKind::invalid("only an object that `new` created can be destroyed")),
                }
            }
            Ok(objects.clone())
        }
        (Now, []) => {
            let seconds = memory.seconds().ok_or_else(|| FaultKind::invalid("the clock cannot be read here"))?;
            Ok(quantity(real(seconds)?, Arc::new(Unit::base("s", Unit::SECOND))))
        }
        (_, arguments) => {
            let result = of_sequences(program, builtin, arguments)?;
            let result = if result.is_some() { result } else { of_scalars(program, builtin, arguments)? };
            result.ok_or_else(|| {
                if arguments.contains(&Value::Null) {
                    return FaultKind::NoValue;
                }
                let kinds: Vec<_> = arguments.iter().map(Value::kind).collect();
                FaultKind::invalid(format_args!("`{}` cannot take {}", builtin.name(), kinds.join(" and ")))
            })
        }
    }
}

/// The part of `size` things from `first` to `last`, both counted from 1.
fn section(first: &Value, last: &Value, size: usize) -> Result<std::ops::Range<usize>, FaultKind> {
    match (first, last) {
        (&Value::Integer(first), &Value::Integer(last)) if first >= 1 && last < first && first as usize <= size + 1 => {
            Ok(first as usize - 1..first as usize - 1)
        }
        (&Value::Integer(first), &Value::Integer(last)) if first >= 1 && last >= first && last as usize <= size => {
            Ok(first as usize - 1..last as usize)
        }
        (Value::Integer(first), Value::Integer(last)) => {
            Err(FaultKind::invalid(format_args!("{first}..{last} is not within 1..{size}")))
        }
        _ => Err(FaultKind::invalid("a position must be an Integer")),
    }
}

fn of_sequences(program: &Program, builtin: Builtin, arguments: &[Value]) -> Result<Option<Value>, FaultKind> {
    let items = arguments.first().map_or(&[][..], Value::items);
    let includes = |all: &Value, some: &Value| some.items().iter().all(membership(program, all, some));
    let size = Value::Integer(items.len() as i64);
    Ok(Some(match (builtin, arguments) {
        (Concatenate, []) => Value::Null,
        (Present, [value]) if *value != Value::Null => value.clone(),
        (Assert, [Value::Boolean(false)]) => return Err(FaultKind::Violated),
        (Assert, [Value::Boolean(true)]) => Value::Null,
        (Size, _) => size,
        (IsEmpty, _) => items.is_empty().into(),
        (NotEmpty, _) => (!items.is_empty()).into(),
        (Includes, [all, some]) => includes(all, some).into(),
        (IncludesOnly, [a, b]) => (includes(a, b) && includes(b, a)).into(),
        (Excludes, [all, some]) => (!some.items().iter().any(membership(program, all, some))).into(),
        (Equals, [a, b]) => equal(program, a, b)?.into(),
        (Intersection | Excluding, [own, other]) => {
            let is_in_other = membership(program, other, own);
            Value::sequence(items.iter().filter(|it| is_in_other(it) == (builtin == Intersection)).cloned().collect())
        }
        (IncludingAt, [_, more, position]) => {
            let (before, after) = items.split_at(section(position, &Value::Integer(0), items.len())?.start);
            within_limit(items.len() + more.items().len(), "a sequence")?;
            Value::sequence([before, more.items(), after].concat())
        }
        (ExcludingAt, [_, first, last @ ..]) => {
            let gone = section(first, last.first().unwrap_or(first), items.len())?;
            Value::sequence([&items[..gone.start], &items[gone.end..]].concat())
        }
        (Subsequence, [_, first, last @ ..]) => {
            Value::sequence(items[section(first, last.first().unwrap_or(&size), items.len())?].to_vec())
        }
        (Head | Front, _) => items.first().cloned().unwrap_or_default(),
        (Last, _) => items.last().cloned().unwrap_or_default(),
        (Sum | Product, _) => {
            let (op, neutral) = if builtin == Sum { (BinaryOp::Add, 0) } else { (BinaryOp::Multiply, 1) };
            items.iter().try_fold(Value::Integer(neutral), |so_far, item| binary(program, op, &so_far, item))?
        }
        (AllTrue | AnyTrue, _) if items.iter().any(|item| !matches!(item, Value::Boolean(_))) => return Ok(None),
        (AllTrue, _) => (!items.contains(&false.into())).into(),
        (AnyTrue, _) => items.contains(&true.into()).into(),
        (Min | Max, [a, b]) if *a == Value::Null || *b == Value::Null => return Ok(None),
        (Min | Max, _) => {
            let mut all = arguments.iter().flat_map(Value::items);
            let Some(mut best) = all.next() else { return Ok(Some(Value::Null)) };
            for item in all {
                let Some(order) = compare(program, item, best)? else { return Ok(None) };
                if if builtin == Min { order.is_lt() } else { order.is_gt() } {
                    best = item;
                }
            }
            best.clone()
        }
        _ => return Ok(None),
    }))
}

fn of_scalars(program: &Program, builtin: Builtin, arguments: &[Value]) -> Result<Option<Value>, FaultKind> {
    let unreadable = |text: &str, what| FaultKind::invalid(format_args!("{text:?} is not {what}"));
    Ok(Some(match (builtin, arguments) {
        (Length, [Value::String(text)]) => Value::Integer(text.chars().count() as i64),
        (Substring, [Value::String(text), first, last]) => {
            let part = section(first, last, text.chars().count())?;
            text.chars().skip(part.start).take(part.len()).collect::<String>().into()
        }
        (ToString, [value]) => return Ok(text(program, value).map(Value::from)),
        (ToBoolean, [Value::String(text)]) => text.parse::<bool>().map_err(|_| unreadable(text, "a Boolean"))?.into(),
        (ToNatural, [Value::String(text)]) if text.as_str() == "*" => Value::Infinity,
        (ToInteger, [Value::String(text)]) => {
            text.parse::<BigInt>().map_err(|_| unreadable(text, "an Integer"))?.into()
        }
        (ToReal, [Value::String(text)]) => real(text.parse().map_err(|_| unreadable(text, "a Real"))?)?,
        (ToNatural, _) => {
            return of_scalars(program, ToInteger, arguments)?.map(|it| conform(it, Type::Natural, false)).transpose();
        }
        (Convert, [Value::Quantity(from), Value::Unit(to)]) => quantity(convert(from, to)?, to.clone()),
        (Magnitude, [Value::Quantity(it)]) => it.number.clone(),
        (Magnitude, [bare]) => bare.clone(),
        (UnitOf, [Value::Quantity(it)]) => Value::Unit(it.unit.clone()),
        (Abs | Floor | Round, [Value::Quantity(it)]) => {
            let number = of_scalars(program, builtin, std::slice::from_ref(&it.number))?;
            return Ok(number.map(|number| quantity(number, it.unit.clone())));
        }
        (IsZero | IsUnit, [Value::Quantity(it)]) => {
            return of_scalars(program, builtin, std::slice::from_ref(&it.number));
        }
        (Sqrt, [Value::Quantity(it)]) if it.unit.power(0.5).is_some() => quantity(
            real(it.number.as_f64().unwrap_or_default().sqrt())?,
            Arc::new(it.unit.power(0.5).unwrap_or_else(Unit::one)),
        ),
        (Sin | Cos | Tan | Cot | Sqrt | ToReal, [Value::Quantity(it)]) => {
            return of_scalars(program, builtin, &[convert(it, &Unit::one())?]);
        }
        (Gcd, [a, b]) => {
            let Some((mut a, mut b)) = large(a).zip(large(b)) else { return Ok(None) };
            while !b.is_zero() {
                (a, b) = (b.clone(), a % b);
            }
            a.abs().into()
        }
        (Floor | Round | ToInteger, [whole @ (Value::Integer(_) | Value::Large(_))]) => whole.clone(),
        (_, [value]) => {
            let Some(x) = value.as_f64() else { return Ok(None) };
            let whole = |x: f64| BigInt::from_f64(x).map(Value::from);
            match builtin {
                Abs if x < 0.0 => unary(UnaryOp::Negate, value)?,
                Abs => value.clone(),
                IsZero => (x == 0.0).into(),
                IsUnit => (x == 1.0).into(),
                Floor => return Ok(whole(x.floor())),
                Round => return Ok(whole(x.round())),
                ToInteger => return Ok(whole(x.trunc())),
                ToReal => real(x)?,
                Sqrt => real(x.sqrt())?,
                Sin => real(x.sin())?,
                Cos => real(x.cos())?,
                Tan => real(x.tan())?,
                Cot => real(x.tan().recip())?,
                Arcsin => real(x.asin())?,
                Arccos => real(x.acos())?,
                Arctan => real(x.atan())?,
                Degrees => real(x.to_degrees())?,
                Radians => real(x.to_radians())?,
                _ => return Ok(None),
            }
        }
        _ => return Ok(None),
    }))
}

fn text(program: &Program, value: &Value) -> Option<String> {
    Some(match value {
        Value::Null => "null".to_owned(),
        Value::Boolean(holds) => holds.to_string(),
        Value::Integer(integer) => integer.to_string(),
        Value::Large(large) => large.to_string(),
        Value::Real(real) => format!("{:?}", real.get()),
        Value::Infinity => "*".to_owned(),
        Value::String(text) => String::clone(text),
        Value::Literal(class, index) => program.classes[*class].literals[*index as usize].name.to_string(),
        Value::Unit(unit) => unit.to_string(),
        Value::Quantity(it) => format!("{} [{}]", text(program, &it.number)?, it.unit),
        Value::Object(_) | Value::Sequence(_) | Value::Record(_) => return None,
    })
}
