//! Literals, guards and multiplicities.

use pipeline_diagnostics::{Diagnostic, codes};

use super::Reader;
use super::element::Element;
use crate::model::{Bounds, Direction, Guard, Parameter, Slot, Text, Value};

pub(super) fn text_of(element: Element) -> Text {
    let languages = element.texts("language").chain(std::iter::repeat(""));
    let bodies = languages.zip(element.texts("body")).filter(|(_, body)| !body.trim().is_empty());
    let bodies = bodies.map(|(language, body)| (language.to_owned(), body.trim().to_owned())).collect();
    Text { name: element.name().to_owned(), bodies }
}

/// A number or `*`, however its tool types it.
pub(super) fn written(element: Element<'_>) -> &str {
    element.text("value").or(element.text("body")).unwrap_or_default().trim()
}

/// The literal that an opaque text spells, if it spells one.
fn spelt_literal(text: &str) -> Option<Value> {
    let quoted = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    match quoted {
        Some(inner) => (!inner.contains(['"', '\\'])).then(|| Value::String(inner.to_owned())),
        None if text.eq_ignore_ascii_case("true") => Some(Value::Boolean(true)),
        None if text.eq_ignore_ascii_case("false") => Some(Value::Boolean(false)),
        None => text.parse().ok().map(Value::Integer),
    }
}

impl<'a> Reader<'a> {
    pub(super) fn value(&mut self, element: Element<'a>) -> Value {
        let number = Some(written(element)).filter(|text| !text.is_empty()).unwrap_or("0");
        let value = match element.metaclass() {
            "LiteralNull" => Some(Value::Null),
            "LiteralBoolean" if number == "0" => Some(Value::Boolean(false)),
            "LiteralBoolean" if number == "1" => Some(Value::Boolean(true)),
            "LiteralBoolean" => spelt_literal(number).filter(|value| matches!(value, Value::Boolean(_))),
            "LiteralInteger" => number.parse().ok().map(Value::Integer),
            "LiteralReal" => {
                number.parse::<f64>().ok().filter(|real| real.is_finite()).map(|real| Value::Real(format!("{real:?}")))
            }
            "LiteralString" => Some(Value::String(element.text("value").unwrap_or_default().to_owned())),
            "LiteralUnlimitedNatural" if matches!(number, "*" | "-1") => Some(Value::Unlimited(None)),
            "LiteralUnlimitedNatural" => number.parse().ok().map(|natural| Value::Unlimited(Some(natural))),
            "InstanceValue" if !element.references("instance").is_empty() => {
                self.target(element, "instance").map(Value::Instance)
            }
            _ => {
                let mut text = text_of(element);
                text.bodies.extend(element.text("symbol").map(|symbol| (String::new(), symbol.to_owned())));
                let literal = text.bodies.first().and_then(|(_, body)| spelt_literal(body));
                Some(literal.unwrap_or(Value::Opaque(text)))
            }
        };
        value.unwrap_or_else(|| {
            self.malformed(element, format!("`{number}` is not a value of a {}", element.metaclass()));
            Value::Opaque(Text { name: String::new(), bodies: vec![(String::new(), number.to_owned())] })
        })
    }

    fn malformed(&mut self, element: Element<'a>, message: String) {
        let span = element.range().in_file(self.file);
        self.unreadable.push(element);
        self.document.diagnostics.push(Diagnostic::new(codes::MALFORMED_XMI, span, message));
    }

    pub(super) fn guard(&mut self, edge: Element<'a>) -> Guard {
        let value = match (edge.child("guard"), edge.attribute("guard")) {
            (Some(guard), _) => self.value(guard),
            (None, Some(text)) => Value::String(text.to_owned()),
            (None, None) => return Guard::None,
        };
        let words = match &value {
            Value::String(text) => Some(text.trim()),
            Value::Opaque(text) => Some(text.bodies.first().map_or(text.name.trim(), |(_, body)| body)),
            _ => None,
        };
        match words {
            Some(words) if words.trim_matches(['[', ']']).eq_ignore_ascii_case("else") => Guard::Else,
            Some("") if matches!(value, Value::Opaque(_)) => Guard::None,
            _ => Guard::Value(value),
        }
    }

    pub(super) fn slot(&mut self, element: Element<'a>) -> Slot {
        let lower = self.bound(element, "lowerValue").unwrap_or(1);
        let upper = self.bound(element, "upperValue").unwrap_or(lower.max(1));
        // Enterprise Architect writes `*` as both bounds.
        let lower = if lower == u32::MAX { 0 } else { lower.min(upper) };
        Slot {
            ty: self.target(element, "type"),
            bounds: Bounds { lower, upper },
            is_ordered: element.is("isOrdered"),
            is_unique: element.flag("isUnique").unwrap_or(true),
        }
    }

    fn bound(&mut self, element: Element<'a>, name: &str) -> Option<u32> {
        let bound = element.child(name)?;
        match written(bound) {
            "" | "Unspecified" if bound.metaclass() == "LiteralString" => None,
            "" => Some(0),
            "*" | "-1" => Some(u32::MAX),
            // A bound may be a name such as `n`, which says no more than "some".
            text => Some(text.parse().unwrap_or(u32::MAX)),
        }
    }

    /// Tools write a null, or a string or expression with nothing in it, where no default was given.
    fn default(&mut self, element: Element<'a>) -> Option<Value> {
        let Some(written) = element.child("defaultValue") else {
            return element.text("default").filter(|text| !text.is_empty()).map(|text| Value::String(text.to_owned()));
        };
        Some(self.value(written)).filter(|value| match value {
            Value::Null => false,
            Value::String(text) => !text.is_empty() || written.attribute("value").is_some(),
            Value::Opaque(text) => !text.bodies.is_empty(),
            _ => true,
        })
    }

    pub(super) fn default_text(&mut self, element: Element<'a>) -> Option<String> {
        let text = match self.default(element)? {
            Value::Instance(id) => self.ids.get(id.local()).map_or(id.local(), |each| each.name()).to_owned(),
            value => value.words(),
        };
        Some(text).filter(|text| !text.is_empty())
    }

    pub(super) fn parameters(&mut self, owner: Element<'a>) -> Vec<Parameter> {
        let parameter = |element: Element<'a>| Parameter {
            id: self.locate(element),
            name: element.name().to_owned(),
            comments: self.comments(element),
            direction: match element.text("direction").or(element.text("kind")) {
                Some("out" | "return") => Direction::Out,
                Some("inout") => Direction::InOut,
                _ => Direction::In,
            },
            slot: self.slot(element),
            default: self.default(element),
        };
        owner.children_named("ownedParameter").map(parameter).collect()
    }
}
