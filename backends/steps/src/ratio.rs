//! Exact fractions in one slot. Each has one encoding, so equal values are equal states; zero is 0, and small
//! fractions need few bits.
//!
//! From the lowest bit up: five bits that give the width of the next field, the denominator less one, the numerator.

use num_rational::Ratio;
use num_traits::{CheckedAdd, CheckedDiv, CheckedMul, CheckedSub, Zero};

use crate::program::Undefined;

pub type Exact = Ratio<i128>;

pub const ONE: i64 = 1 << 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    /// The exponent is an integer.
    Power,
    /// Gives a Boolean.
    Less,
    /// The fraction of two integers.
    Of,
    /// The greatest integer not above the quotient.
    Floor,
    /// The quotient, which must be an integer.
    Whole,
}

pub fn encode(value: Exact) -> Option<i64> {
    let below = u32::try_from(*value.denom() - 1).ok()?;
    let width = u32::BITS - below.leading_zeros();
    let numerator = i128::from(i64::try_from(*value.numer()).ok()?);
    (width < 32).then(|| i64::try_from(((numerator << width | i128::from(below)) << 5) | i128::from(width)).ok())?
}

pub fn decode(slot: i64) -> Exact {
    let width = slot & 31;
    Exact::new_raw((slot >> 5 >> width).into(), ((slot >> 5 & ((1 << width) - 1)) + 1).into())
}

/// As a decimal if it has one, and otherwise as `1/3`.
pub fn text(value: Exact) -> String {
    let scaled = |places: u32| Some((places as usize, value.checked_mul(&10_i128.pow(places).into())?));
    match (1..=31).map_while(scaled).find(|(_, scaled)| scaled.is_integer()) {
        Some((places, scaled)) => {
            let digits = format!("{:0>1$}", scaled.numer().unsigned_abs(), places + 1);
            let (whole, fraction) = digits.split_at(digits.len() - places);
            format!("{}{whole}.{fraction}", if *value.numer() < 0 { "-" } else { "" })
        }
        None => value.to_string(),
    }
}

/// Reads what `text` writes, and integers.
pub fn parse(text: &str) -> Option<Exact> {
    let Some((whole, fraction)) = text.split_once('.') else { return text.parse().ok() };
    Some(Exact::new(format!("{whole}{fraction}").parse().ok()?, 10_i128.checked_pow(fraction.len().try_into().ok()?)?))
}

impl Operator {
    pub(crate) fn apply(self, first: i64, second: i64) -> Result<i64, Undefined> {
        let (left, right) = (decode(first), decode(second));
        let integer = |value: Exact| i64::try_from(value.to_integer()).map_err(|_| Undefined::Overflow);
        let result = match self {
            Self::Divide | Self::Remainder | Self::Of | Self::Floor | Self::Whole if second == 0 => {
                return Err(Undefined::DivisionByZero);
            }
            Self::Power if second < 0 && left.is_zero() => return Err(Undefined::DivisionByZero),
            Self::Add => left.checked_add(&right),
            Self::Subtract => left.checked_sub(&right),
            Self::Multiply => left.checked_mul(&right),
            Self::Divide => left.checked_div(&right),
            Self::Remainder => Some(left % right),
            Self::Power => {
                let base = if second < 0 { left.recip() } else { left };
                let power = |part: &i128| part.checked_pow(second.unsigned_abs().try_into().ok()?);
                power(base.numer()).zip(power(base.denom())).map(Exact::from)
            }
            Self::Less => return Ok((left < right).into()),
            Self::Of => Some(Exact::new(first.into(), second.into())),
            Self::Floor => return integer((left / right).floor()),
            Self::Whole if !(left / right).is_integer() => return Err(Undefined::Inexact),
            Self::Whole => return integer(left / right),
        };
        result.and_then(encode).ok_or(Undefined::Overflow)
    }
}

#[cfg(test)]
mod tests {
    use super::{Exact, Operator, decode, encode, parse, text};
    use crate::program::Undefined;

    #[test]
    fn fractions_survive_a_slot_and_a_text() {
        for (numerator, denominator) in [(0, 1), (-7, 1), (1, 3), (-1, 8), (22, 7), (1, 1_000_000_000), (1 << 56, 1)] {
            let value = Exact::new(numerator, denominator);
            assert_eq!(encode(value).map(decode), Some(value));
            assert_eq!(parse(&text(value)), Some(value));
        }
        assert_eq!(encode(Exact::new(0, 5)), Some(0));
        assert_eq!(text(Exact::new(-1, 8)), "-0.125");
    }

    #[test]
    fn what_does_not_fit_is_an_overflow_and_never_rounded() {
        let third = encode(Exact::new(1, 3)).unwrap();
        assert_eq!(Operator::Power.apply(third, 2).map(decode), Ok(Exact::new(1, 9)));
        assert_eq!(Operator::Power.apply(third, 30), Err(Undefined::Overflow));
        assert_eq!(Operator::Divide.apply(third, 0), Err(Undefined::DivisionByZero));
    }
}
