//! The type of the values on each edge. It follows from what produces them: fUML ignores what a pin declares.

use super::Graph;
use super::graph::opaque;
use crate::model::{Access, Activity, End, Guard, Kind, Parameter, Primitive, Role, Text, Type, Value};
use crate::{Rules, Unit};

impl Unit {
    pub(crate) fn type_of_value(&self, value: &Value) -> Option<Type> {
        Some(Type::Primitive(match value {
            Value::Boolean(_) => Primitive::Boolean,
            Value::Integer(_) => Primitive::Integer,
            Value::Real(_) => Primitive::Real,
            Value::String(_) => Primitive::String,
            Value::Unlimited(_) => Primitive::UnlimitedNatural,
            Value::Instance(id) => return self.type_named(self.elements.instances.get(id)?.classifier.as_ref()?),
            Value::Null | Value::Opaque(_) => return None,
        }))
    }

    /// The parameters that the result pins of a node stand for, in their order.
    pub(crate) fn results_of(&self, kind: &Kind) -> Vec<&Parameter> {
        let (parameters, outputs) = match kind {
            Kind::Call(id) => (self.elements.activities.get(id).map(|callee| &callee.parameters), true),
            Kind::CallOperation(id) => (self.elements.operations.get(id).map(|operation| &operation.parameters), true),
            Kind::AcceptCall(id) => (self.elements.operations.get(id).map(|operation| &operation.parameters), false),
            _ => (None, true),
        };
        parameters
            .into_iter()
            .flatten()
            .filter(|each| if outputs { each.is_output() } else { each.is_input() })
            .collect()
    }
}

impl Graph {
    /// The type of what arrives at an input pin.
    pub(crate) fn input_type(&self, unit: &Unit, node: usize, pin: usize) -> Option<Type> {
        let declared = &self.nodes[node].pins[pin];
        let arriving = self.edge_into(End::pin(node, pin)).and_then(|edge| self.types[edge].clone());
        arriving.or_else(|| unit.type_of_value(declared.value.as_ref()?)).or_else(|| unit.type_of(&declared.slot))
    }

    pub(crate) fn output_type(&self, unit: &Unit, activity: &Activity, node: usize, pin: usize) -> Option<Type> {
        let action = &self.nodes[node];
        let position = action.pins_of(Role::Result).position(|each| each == pin).unwrap_or(usize::MAX);
        let input = |role| self.input_type(unit, node, action.pin(role)?);
        let property = |id| unit.type_of(&unit.elements.properties.get(id)?.slot);
        let declared = || unit.type_of(&action.pins[pin].slot);
        match &action.kind {
            Kind::Value(value) => unit.type_of_value(value),
            Kind::Call(id) if let Some(function) = unit.function(id) => {
                let lists = action.pins_of(Role::Argument).enumerate().filter(|(index, _)| function.takes_list(*index));
                function
                    .result
                    .map(Type::Primitive)
                    .or_else(|| common(lists.map(|(_, pin)| self.input_type(unit, node, pin))))
            }
            Kind::Create(id) | Kind::ReadExtent(id) | Kind::Accept { signal: id, unmarshall: false } => {
                unit.type_named(id)
            }
            Kind::Unmarshall(id) | Kind::Accept { signal: id, .. } => {
                unit.type_of(&unit.attributes(id).get(position)?.slot)
            }
            Kind::ReadSelf => {
                let is_class = unit.is_instantiated(&activity.id);
                unit.type_named(activity.owner.as_ref().filter(|_| !is_class).unwrap_or(&activity.id))
            }
            Kind::IsClassified { .. } | Kind::TestIdentity => Some(Type::Primitive(Primitive::Boolean)),
            Kind::Feature(id, Access::Read) => property(id),
            Kind::Feature(..) => input(Role::Object),
            Kind::Link(_, ends) => property(&ends.iter().find(|end| end.value.is_none())?.end),
            Kind::Pass => input(Role::Argument),
            kind if kind.is_structured() => {
                let members = (self.declared..self.nodes.len()).filter(|&each| self.nodes[each].parent == Some(node));
                let inner =
                    members.filter(|&each| *self.kind(each) == Kind::Output(pin)).flat_map(|each| &self.incoming[each]);
                declared().or_else(|| {
                    common(inner.map(|&edge| self.types[edge].clone())).filter(|_| action.handlers.is_empty())
                })
            }
            kind => unit
                .results_of(kind)
                .get(position)
                .and_then(|parameter| unit.type_of(&parameter.slot))
                .or_else(declared),
        }
    }

    pub(super) fn infer_types(&mut self, unit: &Unit, activity: &Activity) {
        self.types = vec![None; self.edges.len()];
        let mut pending: Vec<usize> = (0..self.edges.len()).rev().collect();
        let mut inner: foldhash::HashMap<usize, Vec<usize>> = foldhash::HashMap::default();
        for node in (0..self.nodes.len()).filter(|&node| matches!(self.kind(node), Kind::Input(_))) {
            inner.entry(self.nodes[node].parent.unwrap_or(usize::MAX)).or_default().extend(&self.outgoing[node]);
        }
        // A type is set once, so a cycle cannot keep this going.
        while let Some(edge) = pending.pop() {
            if self.types[edge].is_some() || !self.carries[edge] {
                continue;
            }
            let End { node, pin } = self.edges[edge].source;
            self.types[edge] = match (self.kind(node), pin, self.nodes[node].parent) {
                (_, Some(pin), _) => self.output_type(unit, activity, node, pin),
                (Kind::Input(parameter), _, None) => unit.type_of(&activity.parameters[*parameter].slot),
                (Kind::Input(pin), _, Some(holder)) => self.input_type(unit, holder, *pin),
                _ => {
                    let entering =
                        self.incoming[node].iter().filter(|&&each| self.carries[each] && self.inlet(each).is_none());
                    common(entering.map(|&each| self.types[each].clone()))
                }
            };
            if self.types[edge].is_some() {
                let target = self.target(edge);
                let holder = self.nodes[target].parent.filter(|_| matches!(self.kind(target), Kind::Output(_)));
                pending.extend(
                    self.outgoing[holder.unwrap_or(target)].iter().chain(inner.get(&target).into_iter().flatten()),
                );
            }
        }
    }

    /// The edge whose value the guards of a decision are compared with.
    pub(crate) fn decided_on(&self, decision: usize) -> Option<usize> {
        self.edge_into(End::pin(decision, 0)).or(self.edge_into(End::node(decision))).filter(|&edge| self.carries[edge])
    }

    /// Tells the guards that are literals from those that are words.
    pub(super) fn read_guards(&mut self, rules: Rules) {
        let mut unguarded = Vec::new();
        for edge in 0..self.edges.len() {
            let Guard::Value(value) = self.edges[edge].guard.clone() else { continue };
            let decided = self.decided_on(self.source(edge));
            let words = |text: String| Value::Opaque(Text { name: String::new(), bodies: vec![(String::new(), text)] });
            let value = match (value, decided.map(|edge| &self.types[edge])) {
                (Value::String(text), Some(None | Some(Type::Primitive(Primitive::String)))) => Value::String(text),
                (Value::String(text), None) if text.trim().is_empty() => Value::Boolean(true),
                (Value::String(text), None | Some(Some(Type::Primitive(Primitive::Boolean))))
                    if let Ok(truth) = text.parse() =>
                {
                    Value::Boolean(truth)
                }
                (Value::String(text), Some(_)) if let Ok(number) = text.parse() => Value::Integer(number),
                (Value::String(text) | Value::Real(text), None) | (Value::String(text), _) => words(text),
                (Value::Integer(number), None) => words(number.to_string()),
                (Value::Instance(_) | Value::Unlimited(_) | Value::Null, None) => {
                    words("a value, where the decision has no input".into())
                }
                // Tools put `true` on every edge that is given no guard.
                (Value::Boolean(true), Some(Some(ty))) if *ty != Type::Primitive(Primitive::Boolean) => {
                    self.edges[edge].guard = Guard::None;
                    unguarded.push(edge);
                    continue;
                }
                (value, _) => value,
            };
            if let Value::Opaque(_) = value {
                self.remark_on_edge(opaque(rules), edge, "guard", "it is text, which fUML gives no meaning");
            }
            self.edges[edge].guard = match (value, decided) {
                (Value::Boolean(true), None) => Guard::None,
                (value, _) => Guard::Value(value),
            };
        }
        // Beside a real guard, the two readings send the token different ways.
        for edge in unguarded {
            if self.guards(self.source(edge)).any(|guard| *guard != Guard::None) {
                let reason = "`true` may mean no guard, or one that never holds, since the token is no Boolean";
                self.remark_on_edge(self.gravity_of_mistakes(), edge, "guard", reason);
            }
        }
    }

    fn guards(&self, decision: usize) -> impl Iterator<Item = &Guard> {
        self.outgoing[decision].iter().map(|&edge| &self.edges[edge].guard)
    }

    /// Whether every token finds a branch. Guards in words are taken to cover all cases, if there are several.
    pub(crate) fn is_exhaustive(&self, decision: usize) -> bool {
        let has = |truth| self.guards(decision).any(|guard| *guard == Guard::Value(Value::Boolean(truth)));
        let in_words = self.guards(decision).filter(|guard| matches!(guard, Guard::Value(Value::Opaque(_)))).count();
        self.guards(decision).any(|guard| matches!(guard, Guard::None | Guard::Else))
            || (has(true) && has(false))
            || in_words > 1
    }

    /// Whether two guards may hold for one token.
    pub(crate) fn has_overlapping_guards(&self, decision: usize) -> bool {
        let tests: Vec<&Guard> = self.guards(decision).filter(|guard| **guard != Guard::Else).collect();
        let is_literal = |guard: &Guard| matches!(guard, Guard::Value(value) if !matches!(value, Value::Opaque(_)));
        tests.len() > 1
            && (0..tests.len()).any(|index| !is_literal(tests[index]) || tests[..index].contains(&tests[index]))
    }
}

fn common(mut types: impl Iterator<Item = Option<Type>>) -> Option<Type> {
    let first = types.next()?;
    first.clone().filter(|_| types.all(|other| other == first))
}
