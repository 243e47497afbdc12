//! One action with its pins.

use super::activity::{Catch, Writer};
use super::representations;
use super::text::{Item, assign, chain, declaration, documentation, line, paragraphs, room, valued};
use crate::flow::Plan;
use crate::library::Function;
use crate::model::{Bounds, Id, Kind, Role, Type};

/// What an action does, in terms of the names of its pins.
#[derive(Default)]
pub(super) struct Body {
    /// For each result pin in turn, its expression. Statements assign those that have none.
    pub results: Vec<String>,
    /// Members that are no statements.
    pub members: Vec<Item>,
    pub statements: Vec<Item>,
}

impl Body {
    pub(super) fn giving(result: String) -> Self {
        Self { results: vec![result], ..Self::default() }
    }

    pub(super) fn doing(statements: Vec<Item>) -> Self {
        Self { statements, ..Self::default() }
    }
}

impl Writer<'_> {
    /// Whether statements can be added to the end of an action's body.
    pub(super) fn takes_statements(&self, node: usize) -> bool {
        let action = &self.graph.nodes[node];
        let is_closed = matches!(
            action.kind,
            Kind::Opaque(_) | Kind::Structured | Kind::Conditional(_) | Kind::Accept { unmarshall: false, .. }
        );
        !action.handlers.is_empty() || !(is_closed || self.direct_callee(node).is_some())
    }

    fn pin_type(&self, node: usize, pin: usize) -> Option<Type> {
        let (unit, action) = (self.file.unit, &self.graph.nodes[node]);
        if action.pins[pin].role.is_output() {
            return self
                .graph
                .output_type(unit, self.activity, node, pin)
                .filter(|_| action.pins[pin].role != Role::Caller);
        }
        let arriving = self.graph.input_type(unit, node, pin);
        // The pin must be of a type that has the feature.
        let needed = match (&action.kind, action.pins[pin].role) {
            (Kind::Feature(id, _), Role::Object) => match &unit.elements.properties[id] {
                end if end.association.is_some() => unit.opposite(end).and_then(|near| near.slot.ty.clone()),
                attribute => Some(attribute.owner.clone()),
            },
            (Kind::Feature(id, _), Role::Value) if unit.elements.properties[id].association.is_some() => {
                unit.elements.properties[id].slot.ty.clone()
            }
            (Kind::Link(_, ends), _) => ends
                .iter()
                .find(|end| end.value == Some(pin))
                .and_then(|end| unit.elements.properties[&end.end].slot.ty.clone()),
            (Kind::Unmarshall(id), Role::Object) => Some(id.clone()),
            (Kind::Start, Role::Object) => return self.started_type(node),
            (_, Role::Call) => return None,
            _ => None,
        };
        match (needed, arriving) {
            (Some(needed), Some(Type::Classifier(id))) if unit.specializes(&id, &needed) => Some(Type::Classifier(id)),
            (Some(needed), _) => unit.type_named(&needed),
            (None, arriving) => arriving,
        }
    }

    /// The type of the object of a start action, if that type has a behaviour.
    fn started_type(&self, node: usize) -> Option<Type> {
        let (unit, action) = (self.file.unit, &self.graph.nodes[node]);
        let pin = action.pin(Role::Object)?;
        let runs = |id: &Id| {
            unit.lineage(id)
                .iter()
                .filter_map(|each| unit.started(each))
                .any(|id| unit.elements.activities.contains_key(&id))
        };
        let candidates = [self.graph.input_type(unit, node, pin), unit.type_of(&action.pins[pin].slot)];
        candidates
            .into_iter()
            .flatten()
            .find(|ty| matches!(ty, Type::Classifier(id) if runs(id) && !self.file.is_action(id)))
    }

    /// `bindings` has an expression for each input pin that no flow feeds. `then` runs after the action's own work.
    pub(super) fn action(&mut self, plan: &Plan, node: usize, bindings: &[Option<String>], then: Vec<Item>) -> Item {
        let (file, action) = (self.file, &self.graph.nodes[node]);
        let name = self.name(node);
        let mut head = documentation(&action.comments);
        let value = |pin: usize| bindings[pin].clone().or_else(|| Some(file.literal(action.pins[pin].value.as_ref()?)));
        if let Some(callee) = self.direct_callee(node) {
            let parameters = self.parameters_by_pin(node, callee);
            let argument = |id: &Id| {
                (0..action.pins.len()).filter(|&pin| parameters[pin].is_some_and(|each| each.id == *id)).find_map(value)
            };
            return self.call(&name, callee, None, &argument, head).standing_for(&action.id);
        }
        if let (Kind::Accept { signal, unmarshall: false }, []) = (&action.kind, &action.handlers[..]) {
            let payload =
                action.pin(Role::Result).map(|pin| format!("{} : ", self.pins[node][pin])).unwrap_or_default();
            return declaration(format!("action {name} accept {payload}{}", file.name(signal)), head)
                .standing_for(&action.id);
        }
        let mut body =
            if action.handlers.is_empty() { self.body(plan, node, &name) } else { self.protected(plan, node) };
        let mut results = std::mem::take(&mut body.results).into_iter();
        let mut outputs = Vec::new();
        for (index, pin) in action.pins.iter().enumerate() {
            let bounds = plan.pins[&node][index];
            let declared = |bounds| {
                format!("{}{}{}", self.pins[node][index], file.typed(self.pin_type(node, index).as_ref()), room(bounds))
            };
            if pin.role.is_input() {
                head.push(line(format!(
                    "in {}{};",
                    declared(bounds),
                    value(index).map(|value| format!(" = {value}")).unwrap_or_default()
                )));
            } else if pin.role.is_output() {
                outputs.push(match if pin.role == Role::Result { results.next() } else { None } {
                    Some(result) => valued(format!("out {} =", declared(bounds)), &result),
                    None if matches!(action.kind, Kind::Opaque(_)) => line(format!("out {};", declared(bounds))),
                    None => line(format!("out {} := ();", declared(bounds.or_none()))),
                });
            }
        }
        head.extend(outputs);
        body.statements.extend(then);
        let members = match action.kind {
            Kind::Structured | Kind::Conditional(_) if action.handlers.is_empty() => paragraphs([head, body.members]),
            _ => [head, body.members, chain(body.statements)].concat(),
        };
        declaration(format!("action {name}"), members).standing_for(&action.id)
    }

    /// `name` is that of the action that will hold the body.
    pub(super) fn body(&mut self, plan: &Plan, node: usize, name: &str) -> Body {
        let (file, action) = (self.file, &self.graph.nodes[node]);
        let object = self.pin(node, Role::Object);
        let arguments = self.pins_of(node, Role::Argument);
        match &action.kind {
            Kind::Value(value) => Body::giving(file.literal(value)),
            Kind::Pass => Body::giving(arguments.concat()),
            Kind::Call(id) if let Some(function) = file.unit.function(id) => {
                self.function(plan, node, function, &arguments)
            }
            Kind::Call(_) | Kind::CallOperation(_) | Kind::AcceptCall(_) | Kind::Reply(_) => self.invocation(node),
            Kind::Create(class) => Body::giving(file.construct(&file.name(class), [])),
            Kind::Destroy { links, owned } => self.destroy(node, *links, *owned),
            Kind::ReadSelf => Body::giving(self.context.clone()),
            Kind::ReadExtent(class) => {
                let each = self.local(node, "each");
                let lives = format!("{}({each})", file.library("OccurrenceFunctions", "isDuring"));
                Body::giving(file.each(&format!("(all {})", file.name(class)), "select", &each, &lives))
            }
            Kind::IsClassified { classifier, direct } => {
                let ty = file.unit.type_named(classifier).map(|ty| file.type_name(&ty)).unwrap_or_default();
                Body::giving(format!("{object} {} {ty}", if *direct { "hastype" } else { "istype" }))
            }
            Kind::TestIdentity => Body::giving(arguments.join(" === ")),
            Kind::Unmarshall(ty) => Body { results: self.attributes_of(&object, ty), ..Body::default() },
            Kind::Feature(feature, access) => self.feature(node, &file.unit.elements.properties[feature], *access),
            Kind::Link(access, ends) => self.link_action(node, *access, ends),
            Kind::ClearAssociation(association) => self.clear_association(node, association),
            Kind::Start => {
                // Without a name of its own it would be a second `start`.
                let launch = self.local(node, "launch");
                if self.started_type(node).is_none() {
                    self.refuse(node, "the class of its object has no activity as its classifier behaviour");
                }
                Body::doing(vec![line(format!(
                    "perform action {launch} references {object}.classifierBehavior.start;"
                ))])
            }
            Kind::Send(signal) => {
                let attributes = file.unit.attributes(signal).into_iter().map(|attribute| file.name(&attribute.id));
                Body::doing(vec![line(format!(
                    "send {} to {object};",
                    file.construct(&file.name(signal), attributes.zip(arguments))
                ))])
            }
            Kind::Accept { signal, unmarshall } => {
                let (payload, wait) = self.accept(node, &file.name(signal));
                let values = if *unmarshall { self.attributes_of(&payload, signal) } else { vec![payload] };
                Body::doing([vec![wait], self.assign_results(node, values)].concat())
            }
            Kind::Raise => Body::doing(self.raise(&self.pin(node, Role::Value))),
            Kind::Opaque(text) => {
                let issue = declaration("@ModelingMetadata::Issue", vec![line("text = \"not executable\";")]);
                Body { members: [vec![issue], representations(text, action.label())].concat(), ..Body::default() }
            }
            _ => self.structured(plan, node, name),
        }
    }

    fn attributes_of(&self, value: &str, ty: &Id) -> Vec<String> {
        self.file
            .unit
            .attributes(ty)
            .into_iter()
            .map(|attribute| format!("{value}.{}", self.file.name(&attribute.id)))
            .collect()
    }

    pub(super) fn assign_results(&self, node: usize, values: impl IntoIterator<Item = String>) -> Vec<Item> {
        self.pins_of(node, Role::Result).iter().zip(values).map(|(pin, value)| assign(pin, value)).collect()
    }

    /// An accept as a statement, and the expression for what it accepted.
    pub(super) fn accept(&mut self, node: usize, ty: &str) -> (String, Item) {
        let (wait, payload) = (self.local(node, "wait"), self.local(node, "received"));
        (format!("{wait}.{payload}"), line(format!("action {wait} accept {payload} : {ty};")))
    }

    fn function(&mut self, plan: &Plan, node: usize, function: &Function, arguments: &[String]) -> Body {
        let file = self.file;
        if function.writes_line() {
            let lines = line(format!(
                "attribute lines : {}[0..*] ordered nonunique := ();",
                file.library("ScalarValues", "String")
            ));
            let console = file.helper(CONSOLE.into(), "console", &|_| false, &|name| {
                declaration(format!("part {name}"), vec![lines.clone()])
            });
            return Body::doing(vec![super::text::append(&format!("{console}.lines"), &arguments.concat())]);
        }
        let filled = |template: &str| {
            let mut pieces = template.split('$');
            let first = pieces.next().unwrap_or_default().to_owned();
            pieces.fold(first, |text, piece| text + &arguments[usize::from(piece.as_bytes()[0] - b'0')] + &piece[1..])
        };
        let may_lack = self.graph.nodes[node].pin(Role::Result).is_some_and(|pin| plan.pins[&node][pin] != Bounds::ONE);
        Body::giving(match function.domain.filter(|_| may_lack) {
            Some(domain) => format!("if {} ? {} else null", filled(domain), filled(function.expression)),
            None => filled(function.expression),
        })
    }

    pub(super) fn raise(&self, exception: &str) -> Vec<Item> {
        let raise = |catch: &Catch| [assign(&catch.feature, exception), line(format!("terminate {};", catch.action))];
        self.catch.iter().flat_map(raise).collect()
    }

    /// The body runs in an action of its own, which an exception ends. A handler then gives the results.
    fn protected(&mut self, plan: &Plan, node: usize) -> Body {
        let (file, graph) = (self.file, self.graph);
        let (thrown, attempt) = (self.fresh("thrown"), self.fresh_step("attempt"));
        let outer = self.catch.replace(Catch { feature: thrown.clone(), action: attempt.clone() });
        let body = self.body(plan, node, &attempt);
        self.catch = outer;
        let statements = [self.assign_results(node, body.results), body.statements].concat();
        let mut arms = Vec::new();
        for handler in &graph.nodes[node].handlers {
            let types = handler.types.iter().filter_map(|ty| file.unit.type_named(ty));
            let tests: Vec<String> = types.map(|ty| format!("{thrown} istype {}", file.type_name(&ty))).collect();
            let bindings: Vec<_> = (0..graph.nodes[handler.body].pins.len())
                .map(|pin| (handler.input == Some(pin)).then(|| thrown.clone()))
                .collect();
            let results = self
                .pins_of(handler.body, Role::Result)
                .into_iter()
                .map(|pin| format!("{}.{pin}", self.name(handler.body)));
            let results = self.assign_results(node, results.chain(std::iter::repeat("()".to_owned())));
            let test = if tests.is_empty() { "true".to_owned() } else { tests.join(" or ") };
            arms.push((Some(test), [vec![self.action(plan, handler.body, &bindings, Vec::new())], results].concat()));
        }
        arms.push((None, self.raise(&thrown)));
        let handling = self.choose(arms, file.unit.handlers_overlap(&graph.nodes[node].handlers));
        Body {
            results: Vec::new(),
            members: vec![self.variable(&thrown, None, Bounds::OPTIONAL, "()")],
            statements: vec![
                declaration(format!("action {attempt}"), [body.members, chain(statements)].concat()),
                super::text::block(format!("if {}", file.apply("notEmpty", &[&thrown])), handling),
            ],
        }
    }
}

/// The key of the helper that holds the printed lines.
pub(super) const CONSOLE: &str = "console";
