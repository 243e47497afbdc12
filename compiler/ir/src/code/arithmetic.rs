//! The operators. Integers are exact, and a quantity is converted to the unit of the left operand.

use std::cmp::Ordering;
use std::sync::Arc;

use num_bigint::BigInt;
use num_traits::{FromPrimitive, Zero};

use super::{FaultKind, MOST_ITEMS};
use crate::BinaryOp::{self, *};
use crate::{Program, Quantity, Real, UnaryOp, Unit, Value};

const MOST_BITS: u64 = 1 << 20;

/// A result that owns nothing.
pub(super) enum Plain {
    Integer(i64),
    Boolean(bool),
}

impl Plain {
    /// A register mostly holds what it held before, and then nothing need be dropped.
    #[inline(always)]
    pub(super) fn store(self, register: &mut Value) {
        match (self, register) {
            (Self::Integer(new), Value::Integer(old)) => *old = new,
            (Self::Integer(new), register @ Value::Null) => std::mem::forget(std::mem::replace(register, new.into())),
            (Self::Boolean(new), register @ Value::Null) => std::mem::forget(std::mem::replace(register, new.into())),
            (Self::Integer(new), register) => *register = new.into(),
            (Self::Boolean(new), register) => *register = new.into(),
        }
    }
}

/// The common case. None if the result is anything but a small integer or a Boolean.
#[inline(always)]
pub(super) fn integers(op: BinaryOp, a: i64, b: i64) -> Option<Plain> {
    Some(match op {
        Add => Plain::Integer(a.checked_add(b)?),
        Subtract => Plain::Integer(a.checked_sub(b)?),
        Multiply => Plain::Integer(a.checked_mul(b)?),
        Quotient => Plain::Integer(a.checked_div(b)?),
        Remainder => Plain::Integer(a.checked_rem(b)?),
        Divide if a.checked_rem(b)? == 0 => Plain::Integer(a / b),
        Less => Plain::Boolean(a < b),
        LessOrEqual => Plain::Boolean(a <= b),
        Greater => Plain::Boolean(a > b),
        GreaterOrEqual => Plain::Boolean(a >= b),
        Equal => Plain::Boolean(a == b),
        NotEqual => Plain::Boolean(a != b),
        _ => return None,
    })
}

pub fn unary(op: UnaryOp, operand: &Value) -> Result<Value, FaultKind> {
    match (op, operand) {
        (UnaryOp::Not, Value::Boolean(holds)) => Ok((!holds).into()),
        (_, Value::Null) => Err(FaultKind::NoValue),
        (UnaryOp::Not, other) => Err(FaultKind::invalid(format_args!("`not` cannot take {}", other.kind()))),
        (UnaryOp::Negate, Value::Quantity(it)) => Ok(quantity(unary(op, &it.number)?, it.unit.clone())),
        (UnaryOp::Negate, number) => numbers(Subtract, &Value::Integer(0), number),
    }
}

pub fn binary(program: &Program, op: BinaryOp, left: &Value, right: &Value) -> Result<Value, FaultKind> {
    match (op, left, right) {
        (Equal | NotEqual, ..) => Ok((equal(program, left, right)? == (op == Equal)).into()),
        (Less | LessOrEqual | Greater | GreaterOrEqual, ..) => {
            let order = compare(program, left, right)?.ok_or_else(|| mismatch(op, left, right))?;
            let test =
                [Ordering::is_lt, Ordering::is_le, Ordering::is_gt, Ordering::is_ge][op as usize - Less as usize];
            Ok(test(order).into())
        }
        (Xor, Value::Boolean(a), Value::Boolean(b)) => Ok((a != b).into()),
        (And, Value::Boolean(a), Value::Boolean(b)) => Ok((*a && *b).into()),
        (Or, Value::Boolean(a), Value::Boolean(b)) => Ok((*a || *b).into()),
        (Implies, Value::Boolean(a), Value::Boolean(b)) => Ok((!*a || *b).into()),
        (Coalesce, ..) => Ok(if *left == Value::Null { right } else { left }.clone()),
        (Range, &Value::Integer(first), &Value::Integer(last)) => {
            within_limit(usize::try_from(last.saturating_sub(first).saturating_add(1)).unwrap_or(0), "a sequence")?;
            Ok(Value::sequence((first..=last).map(Value::Integer).collect()))
        }
        (Index, items, &Value::Integer(position)) => {
            let item = usize::try_from(position).ok().and_then(|it| items.items().get(it.checked_sub(1)?));
            let size = items.items().len();
            item.cloned()
                .ok_or_else(|| FaultKind::invalid(format_args!("there is no item {position} in a sequence of {size}")))
        }
        (Measure, numbers, Value::Unit(unit)) if numbers.items().iter().all(|it| it.as_f64().is_some()) => {
            Ok(Value::sequence(numbers.items().iter().map(|it| quantity(it.clone(), unit.clone())).collect()))
        }
        (Add, Value::String(a), Value::String(b)) => {
            within_limit(a.len() + b.len(), "a string")?;
            Ok([a.as_str(), b].concat().into())
        }
        (Add | Subtract | Multiply | Divide | Quotient | Remainder | Power, ..) => {
            match (underlying(program, left), underlying(program, right)) {
                (a @ (Value::Quantity(_) | Value::Unit(_)), b) | (a, b @ (Value::Quantity(_) | Value::Unit(_))) => {
                    quantities(op, a, b)
                }
                (a, b) => numbers(op, a, b),
            }
        }
        _ => Err(mismatch(op, left, right)),
    }
}

pub(super) fn within_limit(size: usize, what: &str) -> Result<(), FaultKind> {
    if size > MOST_ITEMS { Err(FaultKind::Limit(format!("{what} has grown longer than {MOST_ITEMS}"))) } else { Ok(()) }
}

pub(super) fn real(number: f64) -> Result<Value, FaultKind> {
    Real::new(number).map(Value::Real).ok_or_else(|| FaultKind::invalid("the result is not a finite Real"))
}

pub(super) fn quantity(number: Value, unit: Arc<Unit>) -> Value {
    Value::Quantity(Arc::new(Quantity { number, unit }))
}

/// What an enumeration literal stands for, if it was given a value.
fn underlying<'a>(program: &'a Program, value: &'a Value) -> &'a Value {
    let Value::Literal(class, index) = value else { return value };
    match &program.classes[*class].literals[*index as usize].value {
        Value::Null | Value::Record(_) => value,
        given => given,
    }
}

fn mismatch(op: BinaryOp, left: &Value, right: &Value) -> FaultKind {
    if *left == Value::Null || *right == Value::Null {
        return FaultKind::NoValue;
    }
    const SYMBOLS: [&str; 21] = [
        "+", "-", "*", "/", "/", "%", "**", "<", "<=", ">", ">=", "==", "!=", "xor", "and", "or", "implies", "??",
        "..", "#", "[",
    ];
    FaultKind::invalid(format_args!("`{}` cannot take {} and {}", SYMBOLS[op as usize], left.kind(), right.kind()))
}

pub(super) fn large(value: &Value) -> Option<BigInt> {
    match value {
        Value::Integer(integer) => Some((*integer).into()),
        Value::Large(large) => Some(BigInt::clone(large)),
        _ => None,
    }
}

fn numbers(op: BinaryOp, left: &Value, right: &Value) -> Result<Value, FaultKind> {
    let (Some(x), Some(y)) = (left.as_f64(), right.as_f64()) else { return Err(mismatch(op, left, right)) };
    if matches!(op, Divide | Quotient | Remainder) && y == 0.0 || op == Power && x == 0.0 && y < 0.0 {
        return Err(FaultKind::DivisionByZero);
    }
    if !matches!(right, Value::Real(_))
        && let Some(a) = large(left)
        && let Some(b) = large(right)
    {
        let too_large = || FaultKind::Limit(format!("an Integer has grown beyond {MOST_BITS} bits"));
        let exact = match op {
            Add => Some(a + b),
            Subtract => Some(a - b),
            Multiply => Some(a * b),
            Quotient => Some(a / b),
            Remainder => Some(a % b),
            Divide if (&a % &b).is_zero() => Some(a / b),
            Power if y >= 0.0 && a.bits() <= 1 => Some(a.pow(if b.is_zero() { 0 } else { 2 - u32::from(b.bit(0)) })),
            Power if y * (a.bits() as f64 - 1.0) > MOST_BITS as f64 => return Err(too_large()),
            Power if y >= 0.0 => Some(a.pow(y as u32)),
            _ => None,
        };
        if let Some(exact) = exact {
            return if exact.bits() > MOST_BITS { Err(too_large()) } else { Ok(exact.into()) };
        }
    }
    real(match op {
        Add => x + y,
        Subtract => x - y,
        Multiply => x * y,
        Divide | Quotient => x / y,
        Remainder => x % y,
        _ => x.powf(y),
    })
}

/// The number of `to` that a quantity is.
pub(super) fn convert(from: &Quantity, to: &Unit) -> Result<Value, FaultKind> {
    if from.unit.dimension != to.dimension {
        return Err(FaultKind::invalid(format_args!("[{}] cannot be converted to [{to}]", from.unit)));
    }
    if (from.unit.scale, from.unit.offset) == (to.scale, to.offset) {
        return Ok(from.number.clone());
    }
    let base = from.number.as_f64().unwrap_or_default() * from.unit.scale.get() + from.unit.offset.get();
    let exact = (base - to.offset.get()) / to.scale.get();
    // Factors are decimal, so the last binary digits are noise: 0.3 [km] must be 300 [m].
    real(format!("{exact:.14e}").parse().unwrap_or(exact))
}

/// A bare number is a quantity of dimension one.
fn as_quantity(value: &Value) -> Option<Quantity> {
    match value {
        Value::Quantity(quantity) => Some(Quantity::clone(quantity)),
        Value::Unit(unit) => Some(Quantity { number: Value::Integer(1), unit: unit.clone() }),
        number => number.as_f64().map(|_| Quantity { number: number.clone(), unit: Arc::new(Unit::one()) }),
    }
}

/// Both numbers in one unit. A bare zero is zero of any unit.
fn aligned(a: Quantity, b: Quantity) -> Result<(Value, Value, Arc<Unit>), FaultKind> {
    let is_bare_zero = |it: &Quantity| it.unit.symbols.is_empty() && it.number.as_f64() == Some(0.0);
    if is_bare_zero(&a) {
        return Ok((a.number, b.number, b.unit));
    }
    let converted = if is_bare_zero(&b) { b.number } else { convert(&b, &a.unit)? };
    Ok((a.number, converted, a.unit))
}

fn quantities(op: BinaryOp, left: &Value, right: &Value) -> Result<Value, FaultKind> {
    let (Some(a), Some(mut b)) = (as_quantity(left), as_quantity(right)) else { return Err(mismatch(op, left, right)) };
    let unit = match op {
        Multiply => a.unit.times(&b.unit, 1),
        Divide | Quotient => a.unit.times(&b.unit, -1),
        Power => right.as_f64().filter(|power| power.abs() < 1000.0).and_then(|power| a.unit.power(power)),
        _ => {
            let is_interval = op == Subtract && a.unit.offset != Real::ZERO && b.unit.offset != Real::ZERO;
            // What is added to a temperature on a scale is a difference, whatever its own unit's zero.
            if a.unit.offset != b.unit.offset && (op == Add || b.unit.offset == Real::ZERO) {
                Arc::make_mut(&mut b.unit).offset = a.unit.offset;
            }
            let (a, b, unit) = aligned(a, b)?;
            return Ok(quantity(numbers(op, &a, &b)?, if is_interval { Arc::new(unit.interval()) } else { unit }));
        }
    };
    let unit = Arc::new(unit.ok_or_else(|| mismatch(op, left, right))?);
    let number = numbers(op, &a.number, &b.number)?;
    let is_unit = |value: &Value| matches!(value, Value::Unit(_));
    if is_unit(left) && (is_unit(right) || op == Power) || is_unit(right) && *left == Value::Integer(1) && op == Divide
    {
        Ok(Value::Unit(unit))
    } else if unit.dimension.is_empty() && !a.unit.dimension.is_empty() {
        convert(&Quantity { number, unit }, &Unit::one())
    } else if let Some(simpler) = unit.simplified() {
        Ok(quantity(convert(&Quantity { number, unit }, &simpler)?, Arc::new(simpler)))
    } else {
        Ok(quantity(number, unit))
    }
}

/// None if values of these kinds have no order.
pub(super) fn compare(program: &Program, left: &Value, right: &Value) -> Result<Option<Ordering>, FaultKind> {
    Ok(match (underlying(program, left), underlying(program, right)) {
        (Value::Integer(a), Value::Integer(b)) => Some(a.cmp(b)),
        (Value::Real(a), Value::Real(b)) => a.partial_cmp(b),
        (Value::String(a), Value::String(b)) => Some(a.cmp(b)),
        (Value::Literal(class, a), Value::Literal(other, b)) if class == other => Some(a.cmp(b)),
        (a @ Value::Quantity(_), b) | (a, b @ Value::Quantity(_)) => {
            let (Some(a), Some(b)) = (as_quantity(a), as_quantity(b)) else { return Ok(None) };
            let (a, b, _) = aligned(a, b)?;
            compare(program, &a, &b)?
        }
        (Value::Infinity, Value::Large(_)) => Some(Ordering::Greater),
        (Value::Large(_), Value::Infinity) => Some(Ordering::Less),
        (a, b) => match a.as_f64().zip(b.as_f64()) {
            // Beyond 2^53, different integers round to the same float.
            Some((x, y)) if x == y && x.abs() >= 9e15 => {
                let exact = |value, float| large(value).or_else(|| BigInt::from_f64(float));
                Some(exact(a, x).cmp(&exact(b, y)))
            }
            Some((x, y)) => x.partial_cmp(&y),
            None => None,
        },
    })
}

pub(super) fn equal(program: &Program, left: &Value, right: &Value) -> Result<bool, FaultKind> {
    let all_equal = |a: &[Value], b: &[Value]| {
        a.iter().zip(b).try_fold(a.len() == b.len(), |so_far, (a, b)| Ok(so_far && equal(program, a, b)?))
    };
    match (left, right) {
        (Value::Sequence(a), Value::Sequence(b)) => all_equal(a, b),
        (Value::Record(a), Value::Record(b)) => Ok(a.class == b.class && all_equal(&a.fields, &b.fields)?),
        (Value::Literal(..), Value::Literal(..)) => Ok(left == right),
        _ => Ok(compare(program, left, right)?.map_or_else(|| left == right, Ordering::is_eq)),
    }
}
