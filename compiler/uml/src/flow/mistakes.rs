//! Mistakes in the model itself: edges that can carry nothing, pins that nothing feeds, values of the wrong type.

use foldhash::HashSet;

use super::Graph;
use crate::Unit;
use crate::finding::Gravity;
use crate::model::{Activity, ClassifierKind, Edge, End, Guard, Id, Kind, Primitive, Role, Type};

impl Unit {
    /// Says so if no value of one type is of the other. A data type may stand for a primitive one, so it fits any.
    pub(crate) fn misfit(&self, found: &Type, needed: &Type) -> Option<String> {
        use Primitive::{Integer, Real, UnlimitedNatural};
        let fits = match (found, needed) {
            (Type::Primitive(Integer | UnlimitedNatural), Type::Primitive(Integer | UnlimitedNatural | Real)) => true,
            (Type::Primitive(found), Type::Primitive(needed)) => found == needed,
            (Type::Classifier(id), Type::Primitive(_)) | (Type::Primitive(_), Type::Classifier(id)) => {
                self.elements.classifiers[id].kind == ClassifierKind::DataType
            }
            (Type::Classifier(found), Type::Classifier(needed)) => self.may_be_both(found, needed),
        };
        let name = |ty: &Type| match ty {
            Type::Primitive(primitive) => format!("{primitive:?}"),
            Type::Classifier(id) => self.elements.classifiers[id].name.clone(),
        };
        (!fits).then(|| format!("of type `{}`, where `{}` is needed", name(found), name(needed)))
    }

    /// A value may be of a more special class than its type, and so of any general of that.
    fn may_be_both(&self, first: &Id, second: &Id) -> bool {
        let classifiers = &self.elements.classifiers;
        let has_both = |id: &Id| self.specializes(id, first) && self.specializes(id, second);
        // A data type of the library is known by its name, and the model may also hold a copy.
        let is_copy = first.file() != second.file() && classifiers[first].name == classifiers[second].name;
        is_copy || [first, second].into_iter().chain(classifiers.keys()).any(has_both)
    }
}

impl Graph {
    /// An activity with opaque parts is a drawing. It computes nothing, so it keeps its file.
    pub(super) fn gravity_of_mistakes(&self) -> Gravity {
        if self.is_opaque() { Gravity::Inexact } else { Gravity::Untranslated }
    }

    pub(super) fn check_edges(&mut self, activity: &Activity) {
        let gravity = self.gravity_of_mistakes();
        for edge in 0..activity.edges.len() {
            let Edge { source, target, .. } = self.edges[edge];
            // The pins of a structured node face both ways.
            let role = |end: End| {
                end.pin.filter(|_| !self.kind(end.node).is_structured()).map(|pin| self.nodes[end.node].pins[pin].role)
            };
            let takes_values = matches!(self.kind(target.node), Kind::Output(_)) || target.pin.is_some();
            let reason = match (self.kind(source.node), self.kind(target.node)) {
                (_, Kind::Output(index)) if !activity.parameters[*index].is_output() => {
                    "it leads to an input parameter"
                }
                (Kind::Output(_), _) => "it leaves the node of an output parameter, which offers no tokens",
                (Kind::Final | Kind::FlowFinal, _) => "it leaves a final node, which offers no tokens",
                (_, Kind::Initial) => "it leads to an initial node, which takes no tokens",
                _ if role(source).is_some_and(Role::is_input) => "it leaves an input pin",
                _ if role(target).is_some_and(Role::is_output) => "it leads to an output pin",
                _ if takes_values && !self.carries[edge] => {
                    "it brings no value, and a pin or parameter takes only values"
                }
                _ => continue,
            };
            self.remark_on_edge(gravity, edge, "edge", reason);
        }
    }

    pub(super) fn check_pins(&mut self) {
        let handlers = self.nodes.iter().flat_map(|node| &node.handlers);
        let bodies: HashSet<usize> = handlers.map(|handler| handler.body).collect();
        for node in (0..self.declared).filter(|node| !bodies.contains(node)) {
            let unfed = self.nodes[node].pins.iter().enumerate().find(|(index, pin)| {
                let is_required = pin.role.is_input() && pin.slot.bounds.lower > 0 && pin.value.is_none();
                is_required && self.edge_into(End::pin(node, *index)).is_none()
            });
            if let Some((_, pin)) = unfed {
                let pin =
                    if pin.name.is_empty() { "one of its pins".into() } else { format!("its pin `{}`", pin.name) };
                self.remarks.push(self.remark(
                    Gravity::Dead,
                    node,
                    format!("no edge leads to {pin}, which needs a value"),
                ));
            }
        }
    }

    pub(super) fn check_types(&mut self, unit: &Unit, activity: &Activity) {
        let gravity = self.gravity_of_mistakes();
        for node in 0..self.nodes.len() {
            for end in
                std::iter::once(End::node(node)).chain((0..self.nodes[node].pins.len()).map(|pin| End::pin(node, pin)))
            {
                let Some(needed) = self.needed_type(unit, activity, end) else { continue };
                let own = end.pin.and_then(|pin| unit.type_of_value(self.nodes[node].pins[pin].value.as_ref()?));
                let arriving = self.edge_into(end).map(|edge| self.types_on(edge)).unwrap_or_default();
                let misfit = own.iter().chain(arriving).find_map(|found| unit.misfit(found, &needed));
                self.remarks
                    .extend(misfit.map(|misfit| self.remark(gravity, node, format!("it gets a value {misfit}"))));
            }
        }
        for edge in 0..self.edges.len() {
            let Guard::Value(value) = &self.edges[edge].guard else { continue };
            let decided = self.decided_on(self.source(edge)).and_then(|input| self.types[input].as_ref());
            let Some((guard, token)) = unit.type_of_value(value).zip(decided) else { continue };
            if let Some(misfit) = unit.misfit(token, &guard).and(unit.misfit(&guard, token)) {
                self.remark_on_edge(gravity, edge, "guard", &format!("it is {misfit}"));
            }
        }
    }

    fn needed_type(&self, unit: &Unit, activity: &Activity, end: End) -> Option<Type> {
        let node = &self.nodes[end.node];
        let Some(pin) = end.pin else {
            let (Kind::Output(index), None) = (&node.kind, node.parent) else { return None };
            return unit.type_of(&activity.parameters[*index].slot);
        };
        let argument = node.pins_of(Role::Argument).position(|each| each == pin);
        let (parameters, inputs) = match &node.kind {
            Kind::Call(id) if let Some(function) = unit.function(id) => {
                return function.argument_type(argument?).map(Type::Primitive);
            }
            Kind::Feature(id, _) if node.pins[pin].role == Role::Value => {
                return unit.type_of(&unit.elements.properties.get(id)?.slot);
            }
            Kind::Feature(id, _) if node.pins[pin].role == Role::Object => {
                let attribute = unit.elements.properties.get(id).filter(|property| property.association.is_none())?;
                // What an activity on its own reads as self depends on its caller.
                let origin = (end.node < activity.nodes.len()).then(|| activity.origin_of_object(end.node)).flatten();
                return unit
                    .type_named(&attribute.owner)
                    .filter(|_| origin.is_none_or(|origin| activity.nodes[origin].kind != Kind::ReadSelf));
            }
            Kind::Send(signal) => return unit.type_of(&unit.attributes(signal).get(argument?)?.slot),
            Kind::Call(id) => (&unit.elements.activities.get(id)?.parameters, true),
            Kind::CallOperation(id) => (&unit.elements.operations.get(id)?.parameters, true),
            Kind::Reply(id) => (&unit.elements.operations.get(id)?.parameters, false),
            _ => return None,
        };
        let mut given = parameters.iter().filter(|each| if inputs { each.is_input() } else { each.is_output() });
        unit.type_of(&given.nth(argument?)?.slot)
    }

    /// The type of an edge or, where several meet, those of the edges before it.
    fn types_on(&self, edge: usize) -> Vec<&Type> {
        let (mut found, mut pending, mut seen) = (Vec::new(), vec![edge], HashSet::default());
        while let Some(edge) = pending.pop() {
            let source = self.source(edge);
            found.extend(&self.types[edge]);
            if self.types[edge].is_none() && !self.kind(source).is_action() && seen.insert(source) {
                pending.extend(self.incoming[source].iter().filter(|&&each| self.inlet(each).is_none()));
            }
        }
        found
    }
}
