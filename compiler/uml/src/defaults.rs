//! The default values of parameters.

use crate::Unit;
use crate::model::{Kind, Node, Parameter, Primitive, Role, Text, Type, Value};

impl Unit {
    /// Some tools write every default as a string. One that spells no value of the parameter's type is opaque.
    pub(crate) fn default_of(&self, parameter: &Parameter) -> Option<Value> {
        let value = parameter.default.clone()?;
        let (Value::String(text), Some(ty)) = (&value, self.type_of(&parameter.slot)) else { return Some(value) };
        let text = text.trim();
        let read = match ty {
            Type::Primitive(Primitive::String) => return Some(value),
            _ if text.is_empty() => return None,
            Type::Primitive(Primitive::Boolean) => text.parse().ok().map(Value::Boolean),
            Type::Primitive(Primitive::Integer) => text.parse().ok().map(Value::Integer),
            Type::Primitive(Primitive::UnlimitedNatural) => text.parse().ok().map(|it| Value::Unlimited(Some(it))),
            Type::Primitive(Primitive::Real) => {
                text.parse::<f64>().ok().filter(|real| real.is_finite()).map(|real| Value::Real(format!("{real:?}")))
            }
            Type::Classifier(_) => None,
        };
        read.or_else(|| Some(Value::Opaque(Text { name: String::new(), bodies: vec![(String::new(), text.into())] })))
    }

    /// The default that the emitted parameter has.
    pub(crate) fn literal_default(&self, parameter: &Parameter) -> Option<Value> {
        self.default_of(parameter).filter(|value| !matches!(value, Value::Opaque(_)))
    }

    /// A parameter with a default for which a call may have no value. UML then takes the default, and SysML nothing.
    pub(crate) fn left_to_default(&self, node: &Node) -> Option<&Parameter> {
        let operation = match &node.kind {
            Kind::Call(_) => None,
            Kind::CallOperation(id) => self.elements.operations.get(id).map(|operation| &operation.parameters),
            _ => return None,
        };
        self.callees(&node.kind).into_iter().map(|callee| &callee.parameters).chain(operation).find_map(|parameters| {
            let mut pins = node.pins_of(Role::Argument).map(|pin| &node.pins[pin]);
            parameters.iter().filter(|each| each.is_input()).find(|parameter| {
                let may_be_empty = pins.next().is_none_or(|pin| pin.slot.bounds.lower == 0 && pin.value.is_none());
                may_be_empty && self.default_of(parameter).is_some()
            })
        })
    }
}
