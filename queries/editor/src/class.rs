//! The few sorts of thing that an editor tells apart, by a colour or an icon.

use pipeline_model::Declaration;
use pipeline_syntax::{Flags, Kind, Role};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Package,
    Definition,
    /// The definition of a value.
    DataType,
    /// The definition of a port.
    Interface,
    Enumeration,
    EnumerationValue,
    /// The definition of an action, a calculation, a constraint or a case.
    Behavior,
    Step,
    State,
    Event,
    Attribute,
    Parameter,
    /// Any other feature.
    Usage,
    Metadata,
    Keyword,
    Number,
    String,
    Comment,
}

/// The first that fits counts.
const OF_KINDS: &[(Kind, Class)] = &[
    (Kind::Metaclass, Class::Metadata),
    (Kind::MetadataFeature, Class::Metadata),
    (Kind::EnumerationDefinition, Class::Enumeration),
    (Kind::DataType, Class::DataType),
    (Kind::PortDefinition, Class::Interface),
    (Kind::Behavior, Class::Behavior),
    (Kind::Classifier, Class::Definition),
    (Kind::StateUsage, Class::State),
    (Kind::Step, Class::Step),
    (Kind::EventOccurrenceUsage, Class::Event),
    (Kind::AttributeUsage, Class::Attribute),
    (Kind::Feature, Class::Usage),
    (Kind::Type, Class::Definition),
    (Kind::Namespace, Class::Package),
];

impl Class {
    pub(crate) fn of(declaration: &Declaration) -> Self {
        match declaration.kind {
            Kind::EnumerationUsage if declaration.role == Role::Variant => Self::EnumerationValue,
            _ if declaration.flags.intersects(Flags::INOUT) => Self::Parameter,
            kind => OF_KINDS.iter().find(|(general, _)| kind.is(*general)).map_or(Self::Usage, |&(_, class)| class),
        }
    }

    pub(crate) fn of_gamma(kind: &str) -> Self {
        match kind {
            "package" | "region" => Self::Package,
            "interface" => Self::Interface,
            "component" => Self::Definition,
            "case" | "trace" => Self::Behavior,
            "state" => Self::State,
            "event" | "timeout" => Self::Event,
            "variable" => Self::Attribute,
            _ => Self::Usage,
        }
    }
}
