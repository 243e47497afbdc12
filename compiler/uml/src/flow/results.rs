//! How many values each pin of an action gives when the action fires.

use super::plan::{Plan, Planner};
use crate::model::{Access, Bounds, Kind, Role, Value};

impl Planner<'_> {
    /// Completes `pins`, whose inputs are known, and plans what the node holds.
    pub(super) fn results(&mut self, plan: &mut Plan, node: usize, mut pins: Vec<Bounds>) {
        let action = &self.graph.nodes[node];
        if action.kind.is_structured() {
            let inner = self.structured(node, &mut pins);
            plan.inner.insert(node, inner);
        } else {
            for (position, pin) in action.pins_of(Role::Result).enumerate() {
                pins[pin] = self.result(node, position, &pins).unwrap_or(action.pins[pin].slot.bounds);
            }
            action.pins_of(Role::Caller).for_each(|pin| pins[pin] = Bounds::ONE);
        }
        for handler in &action.handlers {
            let body = &self.graph.nodes[handler.body];
            let given = |pin: usize| {
                if handler.input == Some(pin) || body.pins[pin].value.is_some() { Bounds::ONE } else { Bounds::NONE }
            };
            self.results(plan, handler.body, (0..body.pins.len()).map(given).collect());
            let mut replacing = body.pins_of(Role::Result).map(|pin| plan.pins[&handler.body][pin]);
            for (index, pin) in action.pins.iter().enumerate().filter(|(_, pin)| pin.role.is_output()) {
                let replacement = if pin.role == Role::Result { replacing.next() } else { None };
                pins[index] = pins[index].or(replacement.unwrap_or(Bounds::NONE));
            }
        }
        plan.pins.insert(node, pins);
    }

    fn structured(&mut self, node: usize, pins: &mut [Bounds]) -> std::rc::Rc<Plan> {
        let action = &self.graph.nodes[node];
        let listed = |role| action.pins_of(role).collect::<Vec<_>>();
        let (variables, inputs) = (listed(Role::Variable), listed(Role::LoopInput));
        for (index, &variable) in variables.iter().enumerate() {
            pins[variable] = inputs.get(index).map_or(Bounds::NONE, |&input| pins[input]);
        }
        let inner = loop {
            let seen = |(pin, &bounds): (&crate::model::Pin, &Bounds)| match pin.role {
                Role::InputElement => Bounds::ONE,
                role if role.is_input() || role == Role::Variable => bounds,
                _ => Bounds::NONE,
            };
            let inner = self.scope(Some(node), &action.pins.iter().zip(&*pins).map(seen).collect::<Vec<_>>());
            let mut grew = false;
            for (&variable, next) in variables.iter().zip(listed(Role::Next)) {
                // What the body gives when it runs: a pass that skips it keeps the old value.
                let sink = inner.order.nodes().find(|&each| *self.graph.kind(each) == Kind::Output(next));
                let offers = sink.iter().flat_map(|&sink| &self.graph.incoming[sink]).map(|edge| inner.flows[edge]);
                let given = offers.map(|flow| if flow.occasion.is_some() { flow.offer } else { flow.total }).next();
                grew |= pins[variable].widen_to(given.unwrap_or(Bounds::NONE));
                pins[next] = inner.output(next).or_none();
            }
            if !grew {
                break inner;
            }
        };
        let mut variables = variables.into_iter();
        for (index, pin) in action.pins.iter().enumerate() {
            pins[index] = match (pin.role, &action.kind) {
                (Role::Result, Kind::Loop(_)) => variables.next().map_or(Bounds::NONE, |variable| pins[variable]),
                (role, Kind::Expansion { .. }) if role.is_output() => Bounds::ANY,
                (role, _) if role.is_output() || role == Role::Again => inner.output(index),
                _ => continue,
            };
        }
        inner
    }

    /// `None` where only the pin's declaration tells.
    fn result(&self, node: usize, position: usize, pins: &[Bounds]) -> Option<Bounds> {
        let (unit, widths) = (self.analysis.unit, &self.analysis.widths);
        let action = &self.graph.nodes[node];
        Some(match &action.kind {
            Kind::Value(Value::Null) => Bounds::NONE,
            Kind::Call(id) if let Some(function) = unit.function(id) => {
                let literals: Vec<_> =
                    action.pins_of(Role::Argument).map(|pin| self.graph.literal(node, pin)).collect();
                match function.name {
                    "WriteLine" => Bounds::NONE,
                    "ListConcat" => {
                        action.pins_of(Role::Argument).map(|pin| pins[pin]).fold(Bounds::NONE, Bounds::plus)
                    }
                    _ if !self.graph.is_exact || function.is_defined_for(&literals) => Bounds::ONE,
                    _ => Bounds::OPTIONAL,
                }
            }
            kind @ (Kind::Call(_) | Kind::CallOperation(_) | Kind::AcceptCall(_)) => {
                let given = unit.callees(kind).into_iter().filter_map(|callee| {
                    let outputs = callee.parameters.iter().zip(self.analysis.outputs(&callee.id));
                    outputs.filter(|(parameter, _)| parameter.is_output()).nth(position).map(|(_, &bounds)| bounds)
                });
                given.reduce(Bounds::or).or_else(|| Some(widths.parameter(unit.results_of(kind).get(position)?)))?
            }
            Kind::Feature(id, Access::Read) => match &unit.elements.properties[id] {
                end if end.association.is_some() => Bounds::ANY,
                attribute => widths.property(attribute),
            },
            Kind::Unmarshall(id) | Kind::Accept { signal: id, unmarshall: true } => {
                widths.property(unit.attributes(id).get(position)?)
            }
            Kind::ReadExtent(_) | Kind::Link(..) => Bounds::ANY,
            Kind::Opaque(_) => return None,
            _ => Bounds::ONE,
        })
    }
}
