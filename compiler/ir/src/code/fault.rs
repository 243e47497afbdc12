//! Why an evaluation has no result.

use std::fmt;

use crate::{FeatureId, Program, Site, SlotId, Sources};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fault {
    pub site: Site,
    pub kind: FaultKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum FaultKind {
    DivisionByZero,
    /// An operand that had to have a value was this slot, which has none.
    Unset(SlotId),
    /// Or it was something else that has none.
    NoValue,
    NoSuchFeature(FeatureId, &'static str),
    /// The constraint at the site is false.
    Violated,
    /// The model's fault, in a sentence.
    Invalid(String),
    /// One of our limits was met, so the result is unknown rather than wrong.
    Limit(String),
}

impl Fault {
    pub fn is_limit(&self) -> bool {
        matches!(self.kind, FaultKind::Limit(_))
    }

    /// Whether it comes only of something having no value.
    pub fn lacks_value(&self) -> bool {
        matches!(self.kind, FaultKind::Unset(_) | FaultKind::NoValue)
    }

    pub fn message(&self, program: &Program, sources: &Sources) -> String {
        match &self.kind {
            FaultKind::DivisionByZero => "division by zero".to_owned(),
            FaultKind::Unset(slot) => format!("`{}` has no value", sources.name(program.slots[*slot].site)),
            FaultKind::Violated => {
                match (sources.name(self.site), sources.parent(self.site).map_or("", |it| sources.name(it))) {
                    ("", "") => "the constraint is violated".to_owned(),
                    ("", owner) => format!("a constraint of `{owner}` is violated"),
                    (name, _) => format!("the constraint `{name}` is violated"),
                }
            }
            FaultKind::NoValue => "a value is needed here, but there is none".to_owned(),
            FaultKind::NoSuchFeature(feature, kind) => {
                format!("{kind} here has no feature `{}`", sources.name(program.features[*feature]))
            }
            FaultKind::Invalid(message) | FaultKind::Limit(message) => message.clone(),
        }
    }
}

impl FaultKind {
    #[cold]
    pub fn invalid(message: impl fmt::Display) -> Self {
        Self::Invalid(message.to_string())
    }

    #[cold]
    pub fn at(self, site: Site) -> Box<Fault> {
        Box::new(Fault { site, kind: self })
    }
}
