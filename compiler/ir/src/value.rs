//! Values. Each has one form, so that `==` on two of them tells whether two states are the same.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use num_bigint::BigInt;
use num_traits::ToPrimitive;

use crate::{ClassId, ObjectId};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Value {
    /// No value, which is also the empty sequence.
    #[default]
    Null,
    Boolean(bool),
    Integer(i64),
    Real(Real),
    /// `*`.
    Infinity,
    /// Of an enumeration, by position.
    Literal(ClassId, u32),
    Object(ObjectId),
    /// An integer that does not fit in `Integer`.
    Large(Arc<BigInt>),
    String(Arc<String>),
    /// Two or more values.
    Sequence(Arc<Items>),
    Record(Arc<Record>),
    Quantity(Arc<Quantity>),
    Unit(Arc<Unit>),
}

/// The values of a sequence. One that has a single owner grows at its end, and shrinks at its start, in constant time.
#[derive(Debug)]
pub struct Items {
    all: Vec<Value>,
    /// How many at the start of `all` have been removed.
    gone: usize,
}

/// A finite number, never negative zero.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Real(f64);

/// An instance of an attribute definition, with a value for each of its class's fields.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Record {
    pub class: ClassId,
    pub fields: Vec<Value>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Quantity {
    pub number: Value,
    pub unit: Arc<Unit>,
}

/// `n` of this unit are `n * scale + offset` of the product of its base units.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unit {
    /// How it is written: symbols and their powers.
    pub symbols: Vec<(String, i32)>,
    /// Base units and their powers, sorted.
    pub dimension: Vec<(String, i32)>,
    pub scale: Real,
    pub offset: Real,
}

impl Real {
    pub const ZERO: Self = Self(0.0);
    pub const ONE: Self = Self(1.0);

    #[inline]
    pub fn new(number: f64) -> Option<Self> {
        number.is_finite().then_some(Self(number + 0.0))
    }

    #[inline]
    pub fn get(self) -> f64 {
        self.0
    }
}

impl Items {
    pub fn extend(&mut self, more: &[Value]) {
        self.all.extend_from_slice(more);
    }

    pub fn remove_first(&mut self) {
        self.all[self.gone] = Value::Null;
        self.gone += 1;
        if self.gone > self.all.len() / 2 {
            self.all.drain(..std::mem::take(&mut self.gone));
        }
    }
}

impl From<Vec<Value>> for Items {
    fn from(all: Vec<Value>) -> Self {
        Self { all, gone: 0 }
    }
}

impl Deref for Items {
    type Target = [Value];

    #[inline]
    fn deref(&self) -> &[Value] {
        &self.all[self.gone..]
    }
}

impl DerefMut for Items {
    fn deref_mut(&mut self) -> &mut [Value] {
        &mut self.all[self.gone..]
    }
}

impl Clone for Items {
    fn clone(&self) -> Self {
        self.to_vec().into()
    }
}

impl PartialEq for Items {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Items {}

impl Hash for Items {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl Eq for Real {}

impl Hash for Real {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}

impl Value {
    /// The items must not be sequences, or null.
    pub fn sequence(mut items: Vec<Value>) -> Self {
        if items.len() > 1 { Self::Sequence(Arc::new(items.into())) } else { items.pop().unwrap_or_default() }
    }

    #[inline]
    pub fn items(&self) -> &[Value] {
        match self {
            Self::Null => &[],
            Self::Sequence(items) => items,
            single => std::slice::from_ref(single),
        }
    }

    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Integer(integer) => Some(*integer as f64),
            Self::Large(large) => large.to_f64(),
            Self::Real(real) => Some(real.get()),
            Self::Infinity => Some(f64::INFINITY),
            _ => None,
        }
    }

    /// A duration in seconds. A bare number counts as seconds.
    pub fn as_seconds(&self) -> Option<f64> {
        let Self::Quantity(quantity) = self else { return self.as_f64() };
        let is_time = matches!(&quantity.unit.dimension[..], [(base, 1)] if base == Unit::SECOND);
        Some(quantity.number.as_f64()? * quantity.unit.scale.get()).filter(|_| is_time)
    }

    /// What it is, for a message.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "no value",
            Self::Boolean(_) => "a Boolean",
            Self::Integer(_) | Self::Large(_) => "an Integer",
            Self::Real(_) => "a Real",
            Self::Infinity => "`*`",
            Self::Literal(..) => "an enumeration value",
            Self::Object(_) => "an object",
            Self::String(_) => "a String",
            Self::Sequence(_) => "a sequence",
            Self::Record(_) => "a structured value",
            Self::Quantity(_) => "a quantity",
            Self::Unit(_) => "a unit",
        }
    }
}

impl From<bool> for Value {
    fn from(boolean: bool) -> Self {
        Self::Boolean(boolean)
    }
}

impl From<i64> for Value {
    fn from(integer: i64) -> Self {
        Self::Integer(integer)
    }
}

impl From<BigInt> for Value {
    fn from(large: BigInt) -> Self {
        large.to_i64().map_or_else(|| Self::Large(Arc::new(large)), Self::Integer)
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(Arc::new(text))
    }
}

impl From<ObjectId> for Value {
    fn from(object: ObjectId) -> Self {
        Self::Object(object)
    }
}

impl Unit {
    /// The name of the base unit of time.
    pub const SECOND: &str = "SI::second";

    /// A unit that is defined by no other. `name` tells it from all others.
    pub fn base(symbol: &str, name: &str) -> Self {
        Self { dimension: vec![(name.to_owned(), 1)], ..Self::one().written(symbol) }
    }

    pub fn one() -> Self {
        Self { symbols: Vec::new(), dimension: Vec::new(), scale: Real::ONE, offset: Real::ZERO }
    }

    pub fn written(self, symbol: &str) -> Self {
        Self { symbols: vec![(symbol.to_owned(), 1)], ..self }
    }

    /// The SI base units that say the same, if they are fewer: `m` for `km*s/h`, but not `m/s` for `km/h`.
    pub fn simplified(&self) -> Option<Self> {
        const BASES: [(&str, &str, f64); 5] = [
            ("SI::gram", "kg", 1000.0),
            ("SI::metre", "m", 1.0),
            (Unit::SECOND, "s", 1.0),
            ("SI::ampere", "A", 1.0),
            ("SI::kelvin", "K", 1.0),
        ];
        let size = |powers: &[(String, i32)]| powers.iter().map(|it| u64::from(it.1.unsigned_abs())).sum::<u64>();
        let mut bases = self.dimension.iter().filter(|_| size(&self.dimension) < size(&self.symbols)).peekable();
        bases.peek()?;
        bases.try_fold(Self::one(), |unit, (name, power)| {
            let &(_, symbol, scale) = BASES.iter().find(|base| base.0 == name)?;
            unit.times(&Self { scale: Real::new(scale)?, ..Self::base(symbol, name) }, *power)
        })
    }

    /// The unit of the difference between two points on this scale.
    pub fn interval(&self) -> Self {
        let symbols = self.symbols.iter().map(|it| (it.0.trim_end_matches("_abs").to_owned(), it.1)).collect();
        Self { symbols, offset: Real::ZERO, ..self.clone() }
    }

    /// None unless each base unit gets a whole power.
    pub fn power(&self, power: f64) -> Option<Self> {
        if power.fract() == 0.0 {
            return Self::one().times(self, power as i32);
        }
        let raised = |powers: &[(String, i32)]| {
            let whole = |exact: f64| ((exact - exact.round()).abs() < 1e-9).then_some(exact.round() as i32);
            powers.iter().map(|it| Some((it.0.clone(), whole(f64::from(it.1) * power)?))).collect::<Option<_>>()
        };
        let scale = Real::new(self.scale.get().powf(power))?;
        Some(Self { symbols: raised(&self.symbols)?, dimension: raised(&self.dimension)?, scale, offset: Real::ZERO })
    }

    /// This unit times a power of another.
    pub fn times(&self, other: &Self, power: i32) -> Option<Self> {
        let combine = |left: &[(String, i32)], right: &[(String, i32)]| {
            let mut all = left.to_vec();
            for (name, exponent) in right {
                let exponent = exponent.checked_mul(power)?;
                match all.iter_mut().find(|it| it.0 == *name) {
                    Some(known) => known.1 = known.1.checked_add(exponent)?,
                    None => all.push((name.clone(), exponent)),
                }
            }
            all.retain(|it| it.1 != 0);
            Some(all)
        };
        let mut dimension = combine(&self.dimension, &other.dimension)?;
        dimension.sort();
        let factor = other.scale.get().powi(power.checked_abs()?);
        let scale = Real::new(if power < 0 { self.scale.get() / factor } else { self.scale.get() * factor })?;
        Some(Self { symbols: combine(&self.symbols, &other.symbols)?, dimension, scale, offset: Real::ZERO })
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let powers = |sign: i32| {
            let written = self.symbols.iter().filter(move |it| it.1.signum() == sign);
            written.map(|(symbol, power)| match power.unsigned_abs() {
                1 => symbol.clone(),
                power => format!("{symbol}^{power}"),
            })
        };
        let above = powers(1).collect::<Vec<_>>().join("*");
        formatter.write_str(if above.is_empty() { "1" } else { &above })?;
        powers(-1).try_for_each(|below| write!(formatter, "/{below}"))
    }
}
