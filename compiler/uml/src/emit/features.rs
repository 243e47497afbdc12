//! Reading and writing the attributes of objects and of structured values.

use super::actions::Body;
use super::activity::Writer;
use super::text::assign;
use crate::model::{Access, ClassifierKind, Kind, Property, Role, Type, Value};

impl Writer<'_> {
    pub(super) fn feature(&mut self, node: usize, property: &Property, access: Access) -> Body {
        if property.association.is_some() {
            return self.end_feature(node, property, access);
        }
        let (file, unit) = (self.file, self.file.unit);
        let (object, name) = (self.pin(node, Role::Object), file.name(&property.id));
        let feature = if self.is_own_attribute(node, property) { name.clone() } else { format!("{object}.{name}") };
        let value = self.pin(node, Role::Value);
        let is_many = file.analysis.widths.property(property).is_many();
        let position = self.graph.nodes[node].pin(Role::Position);
        let after = match access {
            Access::Read => return Body::giving(feature),
            Access::Clear => "()".to_owned(),
            Access::Add { replace } if replace || !is_many => value,
            Access::Add { .. } => {
                let without = |part: String| {
                    if property.slot.is_unique { file.apply("excluding", &[&part, &value]) } else { part }
                };
                match position {
                    // The reference implementation chooses the first place.
                    None => format!("({value}, {})", without(feature.clone())),
                    Some(pin) => self.inserted(node, pin, &feature, &value, &without),
                }
            }
            Access::Remove { duplicates } => {
                match position.filter(|_| !duplicates || self.graph.nodes[node].pin(Role::Value).is_none()) {
                    Some(pin) => self.without_place(node, &feature, &self.pins[node][pin].clone()),
                    None if duplicates || !is_many || property.slot.is_unique => {
                        file.apply("excluding", &[&feature, &value])
                    }
                    None => {
                        let each = self.local(node, "place");
                        let places = self.places(&feature, &each, &format!("{feature}#({each}) == {value}"));
                        self.without_place(node, &feature, &file.apply("head", &[&places]))
                    }
                }
            }
        };
        if matches!(unit.elements.classifiers[&property.owner].kind, ClassifierKind::Class | ClassifierKind::Activity) {
            return Body { statements: vec![assign(&feature, after)], ..Body::giving(object) };
        }
        // A data value does not change: the result is a changed copy.
        let arriving = self.graph.nodes[node].pin(Role::Object).and_then(|pin| self.graph.input_type(unit, node, pin));
        let ty = match arriving {
            Some(Type::Classifier(id)) if unit.specializes(&id, &property.owner) => id,
            _ => property.owner.clone(),
        };
        if unit.elements.classifiers.keys().any(|other| *other != ty && unit.specializes(other, &ty)) {
            self.refuse(node, "it changes a value that may be of several types");
        }
        let copied = |each: &Property| {
            if each.id == property.id { after.clone() } else { format!("{object}.{}", file.name(&each.id)) }
        };
        Body::giving(file.construct(
            &file.name(&ty),
            unit.attributes(&ty).into_iter().map(|each| (file.name(&each.id), copied(each))),
        ))
    }

    /// Whether the object is surely the running activity, whose attributes are those of the action definition.
    fn is_own_attribute(&self, node: usize, property: &Property) -> bool {
        let (file, activity) = (self.file, self.activity);
        let is_performance =
            file.is_action(&activity.id) && activity.owner.is_none() && !file.contexts.contains_key(&activity.id);
        let reads_self =
            || activity.origin_of_object(node).is_some_and(|origin| activity.nodes[origin].kind == Kind::ReadSelf);
        is_performance && file.unit.specializes(&activity.id, &property.owner) && reads_self()
    }

    /// The positions in `values` for which `test` holds of `each`.
    fn places(&self, values: &str, each: &str, test: &str) -> String {
        self.file.each(&format!("(1..{})", self.file.apply("size", &[values])), "select", each, test)
    }

    /// The values at some positions. The library's own functions fail at a position that a sequence does not have.
    fn values_where(&mut self, node: usize, values: &str, test: &str) -> String {
        let each = self.local(node, "at_");
        self.file.each(
            &self.places(values, &each, &format!("{each} {test}")),
            "collect",
            &each,
            &format!("{values}#({each})"),
        )
    }

    pub(super) fn without_place(&mut self, node: usize, values: &str, position: &str) -> String {
        self.values_where(node, values, &format!("!= {position}"))
    }

    /// `values` with `value` at the position that a pin gives, counted from 1. `filter` is applied to the old values.
    pub(super) fn inserted(
        &mut self,
        node: usize,
        pin: usize,
        values: &str,
        value: &str,
        filter: &dyn Fn(String) -> String,
    ) -> String {
        let position = self.pins[node][pin].clone();
        let appended = format!("({}, {value})", filter(values.to_owned()));
        let literal = self.graph.literal(node, pin);
        match literal {
            Some(Value::Unlimited(None)) => return appended,
            Some(Value::Unlimited(Some(0 | 1)) | Value::Integer(0 | 1)) => {
                return format!("({value}, {})", filter(values.to_owned()));
            }
            _ => {}
        }
        let (before, after) = (
            self.values_where(node, values, &format!("< {position}")),
            self.values_where(node, values, &format!(">= {position}")),
        );
        let placed = format!("(\n    {},\n    {value},\n    {})", filter(before), filter(after));
        if literal.is_some() {
            placed
        } else {
            format!("if {position} == {} ? {appended} else {placed}", self.file.unlimited())
        }
    }
}
