//! Calls of activities and of operations. An operation without a method is called by a message, and answered by one.

use super::actions::Body;
use super::activity::Writer;
use super::names::{Names, spelled};
use super::text::{Item, assign, block, declaration, line, room};
use crate::model::{Activity, Direction, Id, Kind, Operation, Parameter, Role};

impl<'a> Writer<'a> {
    /// The activity that a node calls, if the node can be a plain usage of its definition.
    pub(super) fn direct_callee(&self, node: usize) -> Option<&'a Activity> {
        let (file, action) = (self.file, &self.graph.nodes[node]);
        let Kind::Call(id) = &action.kind else { return None };
        let callee = file.unit.elements.activities.get(id)?;
        // In a recursive call the callee's members would hide the caller's, and it is not written yet.
        let is_plain =
            file.members.contains_key(id) && !file.raised.contains_key(id) && !file.contexts.contains_key(id);
        let has_inout = callee.parameters.iter().any(|parameter| parameter.direction == Direction::InOut);
        let fits = self.parameters_by_pin(node, callee).iter().all(Option::is_some);
        (is_plain && fits && !has_inout && action.handlers.is_empty()).then_some(callee)
    }

    pub(super) fn parameters_by_pin(&self, node: usize, callee: &'a Activity) -> Vec<Option<&'a Parameter>> {
        let mut inputs = callee.parameters.iter().filter(|parameter| parameter.is_input());
        let mut outputs = callee.parameters.iter().filter(|parameter| parameter.is_output());
        let parameter = |pin: &crate::model::Pin| match pin.role {
            Role::Argument => inputs.next(),
            Role::Result => outputs.next(),
            _ => None,
        };
        self.graph.nodes[node].pins.iter().map(parameter).collect()
    }

    /// A usage of an activity. Its parameters redefine by position, so all up to the last argument are written.
    pub(super) fn call(
        &self,
        name: &str,
        callee: &Activity,
        context: Option<&str>,
        argument: &dyn Fn(&Id) -> Option<String>,
        mut members: Vec<Item>,
    ) -> Item {
        let file = self.file;
        let told =
            file.contexts.get(&callee.id).map(|parameter| ("in", spelled(parameter), context.map(str::to_owned)));
        let declared = file.parameter_order(callee).into_iter().map(|index| {
            let parameter = &callee.parameters[index];
            let direction = match parameter.direction {
                Direction::In => "in",
                Direction::InOut => "inout",
                Direction::Out => "out",
            };
            (direction, file.name(&parameter.id), argument(&parameter.id))
        });
        let mut parameters: Vec<_> = told.into_iter().chain(declared).collect();
        parameters.truncate(parameters.iter().rposition(|(.., value)| value.is_some()).map_or(0, |last| last + 1));
        for (direction, name, value) in parameters {
            let sign = if direction == "inout" { ":=" } else { "=" };
            members.push(line(format!(
                "{direction} {name}{};",
                value.map(|value| format!(" {sign} {value}")).unwrap_or_default()
            )));
        }
        declaration(format!("action {name} : {}", file.name(&callee.id)), members)
    }

    /// Calls an activity from within the node, and raises again what it raised.
    fn run(&mut self, node: usize, callee: &'a Activity, context: &str) -> Vec<Item> {
        let file = self.file;
        let name = self.local(node, "run");
        let parameters = self.parameters_by_pin(node, callee);
        let pins = || {
            parameters
                .iter()
                .zip(&self.graph.nodes[node].pins)
                .zip(&self.pins[node])
                .filter_map(|((parameter, pin), name)| Some(((*parameter)?, pin.role, name)))
        };
        let argument = |id: &Id| {
            pins()
                .find(|(parameter, role, _)| parameter.id == *id && *role == Role::Argument)
                .map(|(.., pin)| pin.clone())
        };
        let mut statements = vec![self.call(&name, callee, Some(context), &argument, Vec::new())];
        if let Some(raised) = file.raised.get(&callee.id).map(|raised| format!("{name}.{}", spelled(raised))) {
            statements.push(block(format!("if {}", file.apply("notEmpty", &[&raised])), self.raise(&raised)));
        }
        let results = pins().filter(|(_, role, _)| *role == Role::Result);
        statements
            .extend(results.map(|(parameter, _, pin)| assign(pin, format!("{name}.{}", file.name(&parameter.id)))));
        statements
    }

    pub(super) fn invocation(&mut self, node: usize) -> Body {
        let (file, unit) = (self.file, self.file.unit);
        let arguments = self.pins_of(node, Role::Argument);
        Body::doing(match self.graph.kind(node) {
            Kind::Call(id) => self.run(node, &unit.elements.activities[id], &self.context.clone()),
            Kind::AcceptCall(id) => {
                let (call, features) = self.message(&unit.elements.operations[id], true);
                let (payload, wait) = self.accept(node, &call);
                let mut values = features.iter().map(|feature| format!("{payload}.{feature}"));
                let caller = values.next().unwrap_or_default();
                let callers = self.pins_of(node, Role::Caller).iter().map(|pin| assign(pin, &caller)).collect();
                [vec![wait], callers, self.assign_results(node, values)].concat()
            }
            Kind::Reply(id) => {
                let (reply, features) = self.message(&unit.elements.operations[id], false);
                vec![line(format!(
                    "send {} to {};",
                    file.construct(&reply, features.into_iter().zip(arguments)),
                    self.pin(node, Role::Call)
                ))]
            }
            Kind::CallOperation(id) => self.dispatch(node, id, arguments),
            _ => Vec::new(),
        })
    }

    /// Tests the classes that override the operation first.
    fn dispatch(&mut self, node: usize, id: &Id, arguments: Vec<String>) -> Vec<Item> {
        let (file, unit) = (self.file, self.file.unit);
        let target = self.pin(node, Role::Object);
        let operation = &unit.elements.operations[id];
        let mut arms = Vec::new();
        for overriding in unit.methods(id) {
            if let Some(method) = overriding.method.as_ref().and_then(|method| unit.elements.activities.get(method)) {
                arms.push((
                    Some(format!("{target} istype {}", file.name(&overriding.owner))),
                    self.run(node, method, &target),
                ));
            }
        }
        let is_accepted = || unit.nodes().any(|node| node.kind == Kind::AcceptCall(id.clone()));
        match arms.last_mut() {
            Some((test, _)) if operation.method.is_some() || !is_accepted() => *test = None,
            _ => {
                let ((call, inputs), (reply, outputs)) =
                    (self.message(operation, true), self.message(operation, false));
                let values = inputs.into_iter().zip(std::iter::once("this".to_owned()).chain(arguments));
                let (payload, wait) = self.accept(node, &reply);
                let results = self.assign_results(node, outputs.iter().map(|feature| format!("{payload}.{feature}")));
                arms.push((
                    None,
                    [vec![line(format!("send {} to {target};", file.construct(&call, values))), wait], results]
                        .concat(),
                ));
            }
        }
        self.choose(arms, false)
    }

    /// The item definition of a call or a reply, with its features. The first feature of a call is the caller.
    fn message(&self, operation: &Operation, is_call: bool) -> (String, Vec<String>) {
        let file = self.file;
        let mut names = Names::default();
        let mut features = Vec::new();
        if is_call {
            features.push((spelled(&names.keep("caller", "", &|_| false)), None));
        }
        let is_type = |name: &str| {
            file.names.iter().any(|(id, known)| known == name && file.unit.elements.classifiers.contains_key(id))
        };
        for parameter in
            operation.parameters.iter().filter(|each| if is_call { each.is_input() } else { each.is_output() })
        {
            features.push((spelled(&names.fresh(&parameter.name, "value", &is_type)), Some(parameter)));
        }
        let declare = |(name, parameter): &(String, Option<&Parameter>)| {
            let ty = parameter.and_then(|parameter| file.unit.type_of(&parameter.slot));
            let multiplicity = parameter.map_or("", |parameter| room(file.analysis.widths.parameter(parameter)));
            line(format!("{} {name}{}{multiplicity};", file.keyword(ty.as_ref()), file.typed(ty.as_ref())))
        };
        let word = if is_call { "Call" } else { "Reply" };
        let make = |name: &str| declaration(format!("item def {name}"), features.iter().map(declare).collect());
        let name =
            file.helper(format!("{word} {:?}", operation.id), &format!("{}{word}", operation.name), &|_| false, &make);
        (name, features.into_iter().map(|(name, _)| name).collect())
    }
}
