//! JSON lets an object repeat a key, and parsers keep the last value. In a record that would drop an expectation.

use std::collections::BTreeSet;
use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};

/// Reads as `serde_json::from_str` does, but fails at a repeated key.
pub(crate) fn from_json<'text, T: Deserialize<'text>>(text: &'text str) -> Result<T, String> {
    ensure_unrepeated(text).and_then(|()| serde_json::from_str(text)).map_err(|error| error.to_string())
}

pub fn ensure_unrepeated(text: &str) -> serde_json::Result<()> {
    serde_json::from_str(text).map(|Unrepeated| ())
}

struct Unrepeated;

impl<'de> Deserialize<'de> for Unrepeated {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($method:ident $($value:ty)?),*) => {
        $(fn $method<E>(self $(, _: $value)?) -> Result<Self, E> { Ok(self) })*
    };
}

impl<'de> Visitor<'de> for Unrepeated {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any JSON")
    }

    accept!(visit_unit, visit_bool bool, visit_i64 i64, visit_u64 u64, visit_f64 f64, visit_str &str);

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while let Some(Self) = items.next_element()? {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
        let mut keys = BTreeSet::new();
        while let Some(key) = members.next_key::<String>()? {
            if let Some(key) = keys.replace(key) {
                return Err(Error::custom(format!("the key `{key}` is repeated")));
            }
            members.next_value::<Self>()?;
        }
        Ok(self)
    }
}
