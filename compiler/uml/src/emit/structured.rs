//! Structured nodes, conditionals, loops and expansion regions.

use super::actions::Body;
use super::activity::Writer;
use super::scope::Slot;
use super::text::{Item, assign, block, declaration};
use crate::flow::Plan;
use crate::model::{Bounds, Kind, Role};

impl Writer<'_> {
    pub(super) fn structured(&mut self, plan: &Plan, node: usize, name: &str) -> Body {
        let (file, action) = (self.file, &self.graph.nodes[node]);
        let bounds = &plan.pins[&node];
        let slot = |(name, bounds): (&String, &Bounds)| Slot {
            input: name.clone(),
            output: name.clone(),
            is_many: bounds.is_many(),
        };
        let mut slots: Vec<Slot> = self.pins[node].iter().zip(bounds).map(slot).collect();
        match &action.kind {
            Kind::Loop(parts) => self.repeat(plan, node, slots, parts.tested_first),
            Kind::Expansion { .. } => {
                let Some(first) = action.pin(Role::InputElement) else {
                    self.refuse(node, "it has no input element");
                    return Body::default();
                };
                let position = self.fresh("position");
                let size = file.apply("size", &[&self.pins[node][first]]);
                let mut elements = Vec::new();
                for pin in action.pins_of(Role::InputElement) {
                    let (name, ty) = (self.fresh("element"), self.graph.input_type(file.unit, node, pin));
                    elements.push(self.variable(
                        &name,
                        ty.as_ref(),
                        Bounds::ONE,
                        &format!("{}#({position})", self.pins[node][pin]),
                    ));
                    slots[pin].input = name;
                }
                // Collections of different sizes are an error in UML, and so they are here.
                let pass = self.pass(plan, node, "each", elements, slots);
                Body::doing(vec![block(format!("for {position} in 1..{size}"), vec![pass])])
            }
            _ => Body { members: self.scope(&plan.inner[&node], name, slots), ..Body::default() },
        }
    }

    fn pass(&mut self, plan: &Plan, node: usize, name: &str, variables: Vec<Item>, slots: Vec<Slot>) -> Item {
        let name = self.fresh(name);
        declaration(format!("action {name}"), [variables, self.scope(&plan.inner[&node], &name, slots)].concat())
    }

    /// A pass runs the test and the body, and leaves whether to go on and the next values of the variables.
    fn repeat(&mut self, plan: &Plan, node: usize, slots: Vec<Slot>, tested_first: bool) -> Body {
        let (file, action) = (self.file, &self.graph.nodes[node]);
        let bounds = &plan.pins[&node];
        let again = self.pin(node, Role::Again);
        let truth = file.unit.type_of_value(&crate::model::Value::Boolean(true));
        let mut members = vec![self.variable(&again, truth.as_ref(), Bounds::OPTIONAL, "()")];
        let (mut before, mut after, mut prologue) = (vec![assign(&again, "false")], Vec::new(), Vec::new());
        let mut inputs = action.pins_of(Role::LoopInput);
        for (variable, next) in action.pins_of(Role::Variable).zip(action.pins_of(Role::Next)) {
            let ty = file.unit.type_of(&action.pins[variable].slot);
            let (name, next_name) = (&self.pins[node][variable], &self.pins[node][next]);
            members.push(self.variable(name, ty.as_ref(), bounds[variable].or_none(), "()"));
            members.push(self.variable(next_name, ty.as_ref(), bounds[next], "()"));
            prologue.extend(inputs.next().map(|input| assign(name, &self.pins[node][input])));
            before.push(assign(next_name, "()"));
            after.push(assign(name, next_name));
        }
        let goes_on = format!("{again} == true");
        if tested_first && !after.is_empty() {
            after = vec![block(format!("if {goes_on}"), after)];
        }
        let pass = self.pass(plan, node, "iteration", Vec::new(), slots);
        let repetition = block("loop", [before, vec![pass], after].concat()).until(&format!("{again} != true"));
        let results = self.assign_results(node, self.pins_of(node, Role::Variable));
        Body { results: Vec::new(), members, statements: [prologue, vec![repetition], results].concat() }
    }
}
