//! What a run leaves behind, in the UML model's own names.

use std::collections::BTreeMap;
use std::fmt::Write;

/// Those that hold nothing are left out.
pub type Features = BTreeMap<String, Vec<Datum>>;

#[derive(Clone, Debug, PartialEq)]
pub enum Datum {
    Boolean(bool),
    Integer(i128),
    Real(f64),
    String(String),
    /// An enumeration literal, or `*`.
    Name(String),
    /// A signal or a structured value, with its type.
    Value(String, Features),
    /// An index into [`Results::objects`].
    Object(usize),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Object {
    /// `None` once it is destroyed.
    pub ty: Option<String>,
    /// `None` if a record does not give them.
    pub features: Option<Features>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Results {
    pub outputs: Features,
    pub objects: Vec<Object>,
    /// The objects and links that are alive. A record may leave it out, and `stdout` too.
    pub extent: Option<Vec<Datum>>,
    pub stdout: Option<String>,
}

/// A reason stays readable however much a run holds.
const LONGEST: usize = 400;

impl Results {
    /// `TestClass#1{x = 7; y = 5, 3}`, with `-` for no value and `#1` for an object that has been mentioned.
    pub(crate) fn show(&self, values: &[Datum]) -> String {
        let mut text = String::new();
        self.write(values, &mut Vec::new(), &mut text);
        text
    }

    fn write(&self, values: &[Datum], mentioned: &mut Vec<usize>, text: &mut String) {
        text.push_str(if values.is_empty() { "-" } else { "" });
        for (index, value) in values.iter().enumerate() {
            text.push_str(if index == 0 { "" } else { ", " });
            if text.len() > LONGEST {
                return text.push('…');
            }
            let (head, features) = match value {
                Datum::Boolean(truth) => (truth.to_string(), None),
                Datum::Integer(number) => (number.to_string(), None),
                Datum::Real(number) => (format!("{:?}", *number as f32), None),
                Datum::String(string) => (format!("{string:?}"), None),
                Datum::Name(name) => (name.clone(), None),
                Datum::Value(ty, features) => (ty.clone(), Some(features)),
                Datum::Object(object) => match mentioned.iter().position(|each| each == object) {
                    Some(number) => (format!("#{}", number + 1), None),
                    None => {
                        mentioned.push(*object);
                        let Object { ty, features } = &self.objects[*object];
                        (format!("{}#{}", ty.as_deref().unwrap_or("destroyed"), mentioned.len()), features.as_ref())
                    }
                },
            };
            text.push_str(&head);
            for (index, (name, values)) in features.into_iter().flatten().enumerate() {
                let _ = write!(text, "{}{name} = ", if index == 0 { "{" } else { "; " });
                self.write(values, mentioned, text);
            }
            text.push_str(if features.is_some_and(|features| !features.is_empty()) { "}" } else { "" });
        }
    }
}
