//! Numbers and values as bytes. Small ones take one byte.

use std::sync::Arc;

use num_bigint::BigInt;
use pipeline_ir::*;

/// A value's first number below this is its kind. From here on it is an integer.
const KINDS: u128 = 16;

pub(super) struct Writer<'a>(pub(super) &'a mut Vec<u8>);

/// Reads zeros once it is at the end.
pub(super) struct Reader<'a>(pub(super) &'a [u8]);

impl Writer<'_> {
    #[inline]
    pub(super) fn number(&mut self, number: impl Into<u128>) {
        let mut number = number.into();
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }

    #[inline]
    pub(super) fn list<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, &T)) {
        self.number(items.len() as u64);
        items.iter().for_each(|item| write(self, item));
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.0.extend_from_slice(bytes);
    }

    fn real(&mut self, real: Real) {
        // Round numbers end in zero bytes, which then cost nothing.
        self.number(real.get().to_bits().swap_bytes());
    }

    fn unit(&mut self, unit: &Unit) {
        for powers in [&unit.symbols, &unit.dimension] {
            self.list(powers, |out, (name, power)| {
                out.bytes(name.as_bytes());
                out.value(&Value::Integer((*power).into()));
            });
        }
        self.real(unit.scale);
        self.real(unit.offset);
    }

    #[inline]
    pub(super) fn value(&mut self, value: &Value) {
        match value {
            Value::Integer(integer) => self.number(KINDS + u128::from((integer << 1 ^ integer >> 63) as u64)),
            Value::Null => self.0.push(0),
            Value::Boolean(holds) => self.0.push(1 + u8::from(*holds)),
            other => self.rare_value(other),
        }
    }

    fn rare_value(&mut self, value: &Value) {
        let mut kind = |kind: u8| self.0.push(kind);
        match value {
            Value::Null | Value::Boolean(_) | Value::Integer(_) => self.value(value),
            Value::Infinity => kind(3),
            Value::Real(real) => {
                kind(4);
                self.real(*real);
            }
            Value::Literal(class, index) => {
                kind(5);
                self.number(class.0);
                self.number(*index);
            }
            Value::Object(object) => {
                kind(6);
                self.number(object.0);
            }
            Value::Large(large) => {
                kind(7);
                self.bytes(&large.to_signed_bytes_le());
            }
            Value::String(text) => {
                kind(8);
                self.bytes(text.as_bytes());
            }
            Value::Sequence(items) => {
                kind(9);
                self.list(items, Self::value);
            }
            Value::Record(record) => {
                kind(10);
                self.number(record.class.0);
                self.list(&record.fields, Self::value);
            }
            Value::Quantity(quantity) => {
                kind(11);
                self.value(&quantity.number);
                self.unit(&quantity.unit);
            }
            Value::Unit(unit) => {
                kind(12);
                self.unit(unit);
            }
        }
    }
}

impl<'a> Reader<'a> {
    #[inline]
    pub(super) fn number(&mut self) -> u128 {
        let (mut number, mut shift) = (0, 0);
        while let Some((&byte, rest)) = self.0.split_first() {
            self.0 = rest;
            number |= u128::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                break;
            }
            shift += 7;
        }
        number
    }

    #[inline]
    pub(super) fn small(&mut self) -> u32 {
        self.number() as u32
    }

    #[inline]
    pub(super) fn list<T>(&mut self, items: &mut Vec<T>, mut read: impl FnMut(&mut Self) -> T) {
        items.clear();
        let count = self.small();
        items.extend((0..count).map(|_| read(self)));
    }

    pub(super) fn values(&mut self) -> Vec<Value> {
        (0..self.small()).map(|_| self.value()).collect()
    }

    fn bytes(&mut self) -> &'a [u8] {
        let length = self.small() as usize;
        self.0.split_off(..length).unwrap_or_default()
    }

    fn text(&mut self) -> String {
        String::from_utf8_lossy(self.bytes()).into_owned()
    }

    fn real(&mut self) -> Real {
        Real::new(f64::from_bits((self.number() as u64).swap_bytes())).unwrap_or(Real::ZERO)
    }

    fn unit(&mut self) -> Arc<Unit> {
        let mut powers =
            || (0..self.small()).map(|_| (self.text(), self.value().as_f64().unwrap_or_default() as i32)).collect();
        let (symbols, dimension) = (powers(), powers());
        Arc::new(Unit { symbols, dimension, scale: self.real(), offset: self.real() })
    }

    #[inline]
    pub(super) fn value(&mut self) -> Value {
        match self.number() {
            integer @ KINDS.. => {
                let folded = (integer - KINDS) as u64;
                Value::Integer((folded >> 1) as i64 ^ -((folded & 1) as i64))
            }
            kind => self.rare_value(kind as u8),
        }
    }

    fn rare_value(&mut self, kind: u8) -> Value {
        match kind {
            1 | 2 => Value::Boolean(kind == 2),
            3 => Value::Infinity,
            4 => Value::Real(self.real()),
            5 => Value::Literal(ClassId(self.small()), self.small()),
            6 => Value::Object(ObjectId(self.small())),
            7 => BigInt::from_signed_bytes_le(self.bytes()).into(),
            8 => self.text().into(),
            9 => Value::Sequence(Arc::new(self.values().into())),
            10 => Value::Record(Arc::new(Record { class: ClassId(self.small()), fields: self.values() })),
            11 => Value::Quantity(Arc::new(Quantity { number: self.value(), unit: self.unit() })),
            12 => Value::Unit(self.unit()),
            _ => Value::Null,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_value_comes_back_as_it_was() {
        let unit = Arc::new(Unit::base("m", "SI::metre").times(&Unit::base("s", Unit::SECOND), -2).unwrap());
        let values = vec![
            Value::Null,
            true.into(),
            i64::MIN.into(),
            i64::MAX.into(),
            (-BigInt::from(7).pow(40)).into(),
            Value::Real(Real::new(-0.1).unwrap()),
            Value::Infinity,
            Value::Literal(ClassId(300), 2),
            ObjectId(9).into(),
            "größer".to_owned().into(),
            Value::Record(Arc::new(Record {
                class: ClassId(1),
                fields: vec![Value::sequence(vec![1.into(), 2.into()])],
            })),
            Value::Quantity(Arc::new(Quantity { number: 3.into(), unit: unit.clone() })),
            Value::Unit(unit),
        ];
        let mut bytes = Vec::new();
        Writer(&mut bytes).list(&values, Writer::value);
        assert_eq!(Reader(&bytes).values(), values);
    }
}
