//! A component to the IR. A statechart is a parallel state whose children are its regions, and so is each state that
//! has regions. The file must be free of errors: whatever does not resolve here makes the result `None`.

use foldhash::HashMap;
use pipeline_diagnostics::{Diagnostic, TextRange, codes};
use pipeline_ir::{self as ir, ClassId, Id, MachineId, ObjectId, Site, SlotId, StateId, Subject};

use crate::Model;
use crate::ast::{
    Action, Case, Component, Expression, ExpressionKind, File, Literal, Member, Name, Operator, Path, Prefix, Region,
    Temporal, Transition, Trigger, Type,
};
use crate::names::{Element, Names};

const MOST_ELEMENTS: usize = 1_000_000;
const DEEPEST_INSTANCE: usize = 200;

/// The subject of `cases`, which are all about one component.
pub fn lower<'a>(model: &Model<'a>, cases: &[&'a Case]) -> Result<Subject, Box<Diagnostic>> {
    lower_subject(model, None, cases)
}

/// A component by itself, with no cases.
pub fn lower_component<'a>(model: &Model<'a>, component: &'a Component) -> Result<Subject, Box<Diagnostic>> {
    lower_subject(model, Some(component), &[])
}

fn lower_subject<'a>(
    model: &Model<'a>,
    component: Option<&'a Component>,
    cases: &[&'a Case],
) -> Result<Subject, Box<Diagnostic>> {
    let mut lowering = Lowering {
        model,
        names: model.names(),
        program: ir::Program::default(),
        sources: ir::Sources::default(),
        top_down: Vec::new(),
        events: HashMap::default(),
        things: HashMap::default(),
    };
    lowering.subject(model.file, component, cases).ok_or_else(|| {
        let message = format!(
            "this component has more than {MOST_ELEMENTS} elements in all, or {DEEPEST_INSTANCE} levels of instances"
        );
        let named = cases.first().map(|case| &case.instance.component).or(component.map(|it| &it.name));
        let range = named.map(|name| name.range).unwrap_or_default();
        Box::new(Diagnostic::new(codes::UNDECIDED, range.in_file(model.id), message))
    })
}

struct Lowering<'n, 'a> {
    model: &'n Model<'a>,
    names: &'n Names<'a>,
    program: ir::Program,
    sources: ir::Sources,
    top_down: Vec<bool>,
    events: HashMap<TextRange, ClassId>,
    /// The number of the object, slot or state that a declaration became in an instance.
    things: HashMap<(ObjectId, TextRange), usize>,
}

/// Where in which instance something is written.
#[derive(Clone, Copy)]
struct Scope<'s, 'a> {
    object: ObjectId,
    component: &'a Component,
    regions: &'s [&'a Region],
    /// In a property, a path begins with the instance itself.
    case: Option<&'a Case>,
}

impl<'a> Lowering<'_, 'a> {
    fn subject(&mut self, file: &'a File, component: Option<&'a Component>, cases: &[&'a Case]) -> Option<Subject> {
        let package = &file.package.as_ref()?.text;
        let component = component.or_else(|| self.names.component(&cases.first()?.instance))?;
        for interface in &file.interfaces {
            let parent = self.site(&interface.name, None);
            for event in &interface.events {
                let site = self.site(&event.name, Some(parent));
                self.events
                    .insert(event.name.range, self.program.classes.push(ir::Class::new(site, ir::ClassKind::Data)));
            }
        }
        let object = self.instance(component, &component.name, None, 0)?;
        let mut lowered = Vec::new();
        for case in cases {
            let ExpressionKind::Temporal(operator, condition) = &case.property.without_parentheses().kind else {
                return None;
            };
            lowered.push(ir::Case {
                heading: self.model.heading(case),
                subject: case.instance.name.text.clone(),
                condition: self.expression(Scope { object, component, regions: &[], case: Some(case) }, condition)?,
                seeks: *operator == Temporal::Possibly,
                passes_if_reached: *operator == Temporal::Possibly,
                liveness: None,
            });
        }
        Some(Subject {
            language: ir::Language::Gamma,
            program: std::mem::take(&mut self.program),
            sources: std::mem::take(&mut self.sources),
            definition: vec![package.clone(), component.name.text.clone()],
            cases: lowered,
            top_down: std::mem::take(&mut self.top_down),
            transition_ordinals: Vec::new(),
            field_ranges: Vec::new(),
            outsiders: Vec::new(),
            inputs: Vec::new(),
        })
    }

    fn site(&mut self, name: &Name, parent: Option<Site>) -> Site {
        self.sources.add(name.range.in_file(self.model.id), &name.text, parent)
    }

    fn place(&mut self, range: TextRange) -> Site {
        self.sources.unnamed(range.in_file(self.model.id))
    }

    fn thing<I: Id>(&self, object: ObjectId, declaration: &Name) -> Option<I> {
        self.things.get(&(object, declaration.range)).map(|index| I::from_index(*index))
    }

    /// What `name` is, among the members of the component.
    fn member<I: Id>(&self, object: ObjectId, component: &'a Component, name: &Name) -> Option<I> {
        self.thing(object, self.names.member(Some(Element::Component(component)), &name.text)?.name())
    }

    fn object(&mut self, name: &Name, kind: ir::ObjectKind, owner: Option<ObjectId>) -> ObjectId {
        let site = self.site(name, owner.map(|owner| self.program.objects[owner].site));
        let object = self.program.objects.push(ir::Object { site, kind, owner, class: None, fields: Vec::new() });
        self.things.extend(owner.map(|owner| ((owner, name.range), object.index())));
        object
    }

    fn slot(&mut self, object: ObjectId, name: &Name, ty: ir::Type, value: ir::Value) {
        let site = self.site(name, Some(self.program.objects[object].site));
        let initial = ir::Initial::Value(ir::Expression::constant(site, value));
        let slot = self.program.slots.push(ir::Slot::new(site, ty, initial));
        self.program.objects[object].fields.push((self.program.features.push(site), slot));
        self.things.insert((object, name.range), slot.index());
    }

    fn instance(
        &mut self,
        component: &'a Component,
        name: &Name,
        owner: Option<ObjectId>,
        depth: usize,
    ) -> Option<ObjectId> {
        if depth > DEEPEST_INSTANCE || self.sources.0.len() > MOST_ELEMENTS {
            return None;
        }
        let object = self.object(name, ir::ObjectKind::Part, owner);
        for port in &component.ports {
            let events = &self.names.interface(port)?.events;
            let going = |is_input| {
                events
                    .iter()
                    .filter(|event| port.receives(event) == is_input)
                    .map(|event| self.events[&event.name.range])
                    .collect()
            };
            self.object(&port.name, ir::ObjectKind::Port { inputs: going(true), outputs: going(false) }, Some(object));
        }
        for variable in &component.variables {
            let ty = if variable.type_ == Type::Integer { ir::Type::Integer } else { ir::Type::Boolean };
            let zero = Literal { type_: variable.type_, value: 0, range: variable.name.range };
            self.slot(object, &variable.name, ty, value(variable.value.unwrap_or(zero)));
        }
        component.timeouts.iter().for_each(|timeout| self.slot(object, timeout, ir::Type::Timeout, 0.into()));
        for instance in &component.instances {
            self.instance(self.names.component(instance)?, &instance.name, Some(object), depth + 1)?;
        }
        for binding in &component.bindings {
            let ends =
                (self.member(object, component, &binding.own)?, self.inner_port(object, component, &binding.inner)?);
            self.connect(ir::ConnectionKind::Binding, object, ends, binding.own.range);
        }
        for channel in &component.channels {
            let ends =
                (self.inner_port(object, component, &channel.from)?, self.inner_port(object, component, &channel.to)?);
            self.connect(ir::ConnectionKind::Flow, object, ends, channel.from.range());
        }
        if !component.regions.is_empty() {
            self.machine(Scope { object, component, regions: &[], case: None })?;
        }
        Some(object)
    }

    fn inner_port(&self, object: ObjectId, composite: &'a Component, port: &Member) -> Option<ObjectId> {
        let instance = self.names.member(Some(Element::Component(composite)), &port.owner.text)?;
        let Element::Component(component) = self.names.behind(instance)? else { return None };
        self.member(self.thing(object, instance.name())?, component, &port.name)
    }

    fn connect(
        &mut self,
        kind: ir::ConnectionKind,
        owner: ObjectId,
        (from, to): (ObjectId, ObjectId),
        range: TextRange,
    ) {
        let site = self.place(range);
        self.program.connections.push(ir::Connection { site, kind, owner, from, to, item: ir::Type::Any });
    }

    fn machine(&mut self, scope: Scope<'_, 'a>) -> Option<()> {
        let (machine, site) = (self.program.machines.next_id(), self.place(scope.component.name.range));
        let root = self.program.states.push(ir::State::new(site, ir::StateKind::Parallel, machine, None));
        self.program.machines.push(ir::Machine { owner: scope.object, root });
        self.program.starts.push(ir::Start::Machine(machine));
        self.top_down.push(!scope.component.bottom_up);
        // All states come first, since a guard may test any of them.
        scope
            .component
            .regions
            .iter()
            .for_each(|region| self.declare(scope.object, machine, root, Element::Region(region)));
        scope.component.regions.iter().try_for_each(|region| self.region(scope, region))
    }

    fn declare(&mut self, object: ObjectId, machine: MachineId, parent: StateId, element: Element<'a>) {
        let members = element.members();
        let is_parallel = matches!(element, Element::State(_)) && !members.is_empty();
        let site = self.site(element.name(), Some(self.program.states[parent].site));
        let kind = if is_parallel { ir::StateKind::Parallel } else { ir::StateKind::Serial };
        let state = self.program.states.push(ir::State::new(site, kind, machine, Some(parent)));
        self.program.states[parent].children.push(state);
        self.things.insert((object, element.name().range), state.index());
        members.into_iter().for_each(|member| self.declare(object, machine, state, member));
    }

    fn region(&mut self, outer: Scope<'_, 'a>, region: &'a Region) -> Option<()> {
        let regions = [outer.regions, &[region]].concat();
        let scope = Scope { regions: &regions, ..outer };
        for state in &region.states {
            let id: StateId = self.thing(scope.object, &state.name)?;
            self.program.states[id].entry = self.actions(scope, &state.entry, state.name.range)?;
            self.program.states[id].exit = self.actions(scope, &state.exit, state.name.range)?;
            state.regions.iter().try_for_each(|inner| self.region(scope, inner))?;
        }
        region.transitions.iter().try_for_each(|transition| self.transition(scope, region, transition))
    }

    fn transition(&mut self, scope: Scope<'_, 'a>, region: &'a Region, transition: &Transition) -> Option<()> {
        let state = |name: &Name| {
            self.thing(scope.object, self.names.member(Some(Element::Region(region)), &name.text)?.name())
        };
        let (source, target) = (
            transition.source.as_ref().map_or(Some(None), |source| state(source).map(Some))?,
            state(&transition.target)?,
        );
        let trigger = match &transition.trigger {
            Some(Trigger::Event(written)) => {
                let (port, event) = self.event(scope, written)?;
                Some(ir::Trigger::Signal { ty: ir::Type::Class(event), via: Some(port), payload: None })
            }
            Some(Trigger::Timeout(timeout)) => {
                Some(ir::Trigger::Timeout(self.member(scope.object, scope.component, timeout)?))
            }
            None => None,
        };
        let guard = transition.guard.as_ref().map_or(Some(None), |guard| self.expression(scope, guard).map(Some))?;
        let (owner, effect) =
            (self.thing(scope.object, &region.name)?, self.actions(scope, &transition.actions, transition.range)?);
        let name = Name { text: self.model.transition_name(transition), range: transition.range };
        let site = self.site(&name, Some(self.program.states[owner].site));
        self.program.transitions.push(ir::Transition {
            site,
            owner,
            source,
            target,
            trigger,
            guard,
            effect,
            weight: None,
        });
        Some(())
    }

    fn event(&self, scope: Scope<'_, 'a>, written: &Member) -> Option<(ObjectId, ClassId)> {
        let port = self.names.member(Some(Element::Component(scope.component)), &written.owner.text)?;
        let event = self.names.member(self.names.behind(port), &written.name.text)?;
        Some((self.thing(scope.object, port.name())?, *self.events.get(&event.name().range)?))
    }

    /// The inner `None` is for an empty list.
    fn actions(&mut self, scope: Scope<'_, 'a>, actions: &[Action], range: TextRange) -> Option<Option<ir::ActionId>> {
        let mut statements = Vec::new();
        for action in actions {
            statements.push(match action {
                Action::Raise(written) => {
                    let (site, (port, event)) = (self.place(written.range()), self.event(scope, written)?);
                    let payload = ir::Expression { site, kind: ir::ExpressionKind::New(event, Vec::new()) };
                    ir::Statement { site, kind: ir::StatementKind::Send { payload, via: Some(port), to: None } }
                }
                Action::Set(name, value) | Action::Assign(name, value) => {
                    let slot: SlotId = self.member(scope.object, scope.component, name)?;
                    ir::Statement::assign(
                        self.place(name.range.cover(value.range)),
                        slot,
                        self.expression(scope, value)?,
                    )
                }
            });
        }
        let site = self.place(range);
        Some(
            (!statements.is_empty())
                .then(|| self.program.actions.push(ir::Action::new(site, ir::Body::Sequence(statements)))),
        )
    }

    fn path<I: Id>(&self, scope: Scope<'_, 'a>, path: &Path, is_value: bool) -> Option<I> {
        let (first, rest) = path.0.split_first()?;
        let mut object = scope.object;
        let mut element = match scope.case {
            Some(_) => Element::Component(scope.component),
            None => self.names.in_chart(scope.component, scope.regions, &first.text, is_value && rest.is_empty())?,
        };
        for name in rest {
            if let Element::Instance(instance) = element {
                object = self.thing(object, &instance.name)?;
            }
            element = self.names.member(Some(self.names.behind(element)?), &name.text)?;
        }
        self.thing(object, element.name())
    }

    fn expression(&mut self, scope: Scope<'_, 'a>, expression: &Expression) -> Option<ir::Expression> {
        let site = self.place(expression.range);
        Some(match &expression.kind {
            ExpressionKind::Literal(literal) => ir::Expression::constant(site, value(*literal)),
            ExpressionKind::Path(path) => ir::Expression::slot(site, self.path(scope, path, true)?),
            ExpressionKind::IsActive(path) => {
                ir::Expression { site, kind: ir::ExpressionKind::IsActive(self.path(scope, path, false)?) }
            }
            ExpressionKind::Parentheses(inner) | ExpressionKind::Prefix(Prefix::Plus, inner) => {
                self.expression(scope, inner)?
            }
            ExpressionKind::Prefix(Prefix::Not, inner) => {
                ir::Expression::unary(site, ir::UnaryOp::Not, self.expression(scope, inner)?)
            }
            ExpressionKind::Prefix(Prefix::Minus, inner) => {
                ir::Expression::unary(site, ir::UnaryOp::Negate, self.expression(scope, inner)?)
            }
            ExpressionKind::Binary(operator, left, right) => ir::Expression::binary(
                site,
                binary(*operator),
                self.expression(scope, left)?,
                self.expression(scope, right)?,
            ),
            ExpressionKind::Temporal(..) => return None,
        })
    }
}

fn value(literal: Literal) -> ir::Value {
    if literal.type_ == Type::Integer { literal.value.into() } else { (literal.value != 0).into() }
}

fn binary(operator: Operator) -> ir::BinaryOp {
    match operator {
        Operator::Multiply => ir::BinaryOp::Multiply,
        Operator::Divide => ir::BinaryOp::Quotient,
        Operator::Add => ir::BinaryOp::Add,
        Operator::Subtract => ir::BinaryOp::Subtract,
        Operator::Less => ir::BinaryOp::Less,
        Operator::LessOrEqual => ir::BinaryOp::LessOrEqual,
        Operator::Greater => ir::BinaryOp::Greater,
        Operator::GreaterOrEqual => ir::BinaryOp::GreaterOrEqual,
        Operator::Equal => ir::BinaryOp::Equal,
        Operator::NotEqual => ir::BinaryOp::NotEqual,
        Operator::And => ir::BinaryOp::And,
        Operator::Or => ir::BinaryOp::Or,
    }
}
