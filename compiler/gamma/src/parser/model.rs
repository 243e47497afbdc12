//! The declarations of a file.

use chumsky::prelude::*;

use super::combinators::{
    Production, body, closing_brace, dispatch, member, members, name, optional, ranged, repeated_while, select,
    separated, word,
};
use super::expression::{expression, literal};
use super::trace::trace;
use crate::ast::{
    Action, Binding, Case, Channel, Component, Event, File, Instance, Interface, Name, Port, Region, State, Trace,
    Transition, Trigger, Type, Variable,
};

enum Declaration {
    Interface(Interface),
    Component(Component),
    Case(Case),
    Trace(Trace),
}

pub(super) fn file<'a>() -> Production<'a, File> {
    let package =
        word("package").ignore_then(name()).map(Some).recover_with(via_parser(word("package").or_not().to(None)));
    let schedule = dispatch(vec![("top-down", empty().to(false).boxed()), ("bottom-up", empty().to(true).boxed())]);
    let chart = chart();
    let scheduled = word("=").ignore_then(schedule).then_ignore(word("statechart")).then(chart.clone());
    let table = vec![
        ("interface", interface().map(Declaration::Interface).boxed()),
        ("statechart", chart.map(Declaration::Component).boxed()),
        (
            "@RegionSchedule",
            scheduled.map(|(bottom_up, chart)| Declaration::Component(Component { bottom_up, ..chart })).boxed(),
        ),
        ("sync", composite().map(Declaration::Component).boxed()),
        ("verification", case().map(Declaration::Case).boxed()),
        ("trace", trace().map(Declaration::Trace).boxed()),
    ];
    let build = |(package, declarations): (Option<Name>, Vec<Declaration>)| {
        let mut file = File { package, ..File::default() };
        for declaration in declarations {
            match declaration {
                Declaration::Interface(interface) => file.interfaces.push(interface),
                Declaration::Component(component) => file.components.push(component),
                Declaration::Case(case) => file.cases.push(case),
                Declaration::Trace(trace) => file.traces.push(trace),
            }
        }
        file
    };
    package.then(members(table, str::is_empty)).then_ignore(word("")).map(build).boxed()
}

fn interface<'a>() -> Production<'a, Interface> {
    let event = |is_in| word("event").ignore_then(name()).map(move |name| Event { name, is_in }).boxed();
    let events = body(vec![("in", event(true)), ("out", event(false))]);
    name().then(events).map(|(name, events)| Interface { name, events }).boxed()
}

/// A component's name and ports, with nothing in it yet.
fn heading<'a>(is_chart: bool) -> Production<'a, Component> {
    let mode = dispatch(vec![("provides", empty().to(true).boxed()), ("requires", empty().to(false).boxed())]);
    let port = word("port").ignore_then(name()).then_ignore(word(":")).then(mode).then(name());
    let ports = separated(port.map(|((name, provides), interface)| Port { name, provides, interface }).boxed(), ",");
    let ports = select("port", vec![ports, empty().to(Vec::new()).boxed()], |token| Some((token.text == "]").into()));
    let close = select("`,` or `]`", vec![word("]")], |token| (token.text == "]").then_some(0));
    let component = move |(name, ports): (Name, Option<Vec<Port>>)| Component {
        name,
        is_chart,
        bottom_up: false,
        ports: ports.unwrap_or_default(),
        variables: Vec::new(),
        timeouts: Vec::new(),
        regions: Vec::new(),
        instances: Vec::new(),
        bindings: Vec::new(),
        channels: Vec::new(),
    };
    name().then(optional("[", ports.then_ignore(close))).map(component).boxed()
}

enum Content {
    Variable(Variable),
    Timeout(Name),
    Region(Region),
    Instance(Instance),
    Binding(Binding),
    Channel(Channel),
}

fn filled((mut component, contents): (Component, Vec<Content>)) -> Component {
    for content in contents {
        match content {
            Content::Variable(variable) => component.variables.push(variable),
            Content::Timeout(timeout) => component.timeouts.push(timeout),
            Content::Region(region) => component.regions.push(region),
            Content::Instance(instance) => component.instances.push(instance),
            Content::Binding(binding) => component.bindings.push(binding),
            Content::Channel(channel) => component.channels.push(channel),
        }
    }
    component
}

fn chart<'a>() -> Production<'a, Component> {
    let type_ =
        dispatch(vec![("Integer", empty().to(Type::Integer).boxed()), ("Boolean", empty().to(Type::Boolean).boxed())]);
    let variable = name().then_ignore(word(":")).then(type_).then(optional(":=", literal()));
    let contents = body(vec![
        ("var", variable.map(|((name, type_), value)| Content::Variable(Variable { name, type_, value })).boxed()),
        ("timeout", name().map(Content::Timeout).boxed()),
        ("region", region().map(Content::Region).boxed()),
    ]);
    heading(true).then(contents).map(filled).boxed()
}

fn composite<'a>() -> Production<'a, Component> {
    let binding = name().then_ignore(word("->")).then(member());
    let end = member().delimited_by(word("["), word("]"));
    let channel = end.clone().then_ignore(word("->")).then(end);
    let contents = body(vec![
        ("component", instance().map(Content::Instance).boxed()),
        ("bind", binding.map(|(own, inner)| Content::Binding(Binding { own, inner })).boxed()),
        ("channel", channel.map(|(from, to)| Content::Channel(Channel { from, to })).boxed()),
    ]);
    word("component").ignore_then(heading(false)).then(contents).map(filled).boxed()
}

fn instance<'a>() -> Production<'a, Instance> {
    name().then_ignore(word(":")).then(name()).map(|(name, component)| Instance { name, component }).boxed()
}

fn case<'a>() -> Production<'a, Case> {
    let instance = word("{").then(word("component")).ignore_then(instance());
    let property = word("property").then(word("{")).ignore_then(expression()).then_ignore(word("}"));
    let case = word("case").ignore_then(name()).then(instance).then(property).then_ignore(closing_brace());
    ranged(case.boxed()).map(|(((name, instance), property), range)| Case { name, instance, property, range }).boxed()
}

enum RegionMember {
    State(State),
    Transition(Transition),
}

enum StateMember {
    Entry(Vec<Action>),
    Exit(Vec<Action>),
    Region(Region),
}

fn region<'a>() -> Production<'a, Region> {
    recursive(|region| {
        let members = body(vec![
            ("state", state(region.boxed()).map(RegionMember::State).boxed()),
            ("entry", entry_transition().map(RegionMember::Transition).boxed()),
            ("transition", transition().map(RegionMember::Transition).boxed()),
        ]);
        name().then(members).map(|(name, members)| {
            let mut region = Region { name, states: Vec::new(), transitions: Vec::new() };
            for member in members {
                match member {
                    RegionMember::State(state) => region.states.push(state),
                    RegionMember::Transition(transition) => region.transitions.push(transition),
                }
            }
            region
        })
    })
    .boxed()
}

fn state<'a>(region: Production<'a, Region>) -> Production<'a, State> {
    let actions = word("/").ignore_then(actions());
    let members = body(vec![
        ("entry", actions.clone().map(StateMember::Entry).boxed()),
        ("exit", actions.map(StateMember::Exit).boxed()),
        ("region", region.map(StateMember::Region).boxed()),
    ]);
    let none = empty().map(|()| Vec::new()).boxed();
    let members = select("{", vec![none, members], |token| Some((token.text == "{").into()));
    let build = |(name, members): (Name, Vec<StateMember>)| {
        let mut state = State { name, entry: Vec::new(), exit: Vec::new(), regions: Vec::new() };
        for member in members {
            match member {
                StateMember::Entry(actions) => state.entry.extend(actions),
                StateMember::Exit(actions) => state.exit.extend(actions),
                StateMember::Region(region) => state.regions.push(region),
            }
        }
        state
    };
    name().then(members).map(build).boxed()
}

fn entry_transition<'a>() -> Production<'a, Transition> {
    let build =
        |(target, range)| Transition { source: None, target, trigger: None, guard: None, actions: Vec::new(), range };
    ranged(word("transition").then(word("to")).ignore_then(name()).boxed()).map(build).boxed()
}

fn transition<'a>() -> Production<'a, Transition> {
    let ends = name().then_ignore(word("to")).then(name());
    let guard = optional("[", expression().then_ignore(word("]")));
    ends.then(optional("when", trigger()))
        .then(guard)
        .then(optional("/", actions()))
        .map(|((((source, target), trigger), guard), actions)| Transition {
            range: source.range.cover(target.range),
            source: Some(source),
            target,
            trigger,
            guard,
            actions: actions.unwrap_or_default(),
        })
        .boxed()
}

pub(super) fn trigger<'a>() -> Production<'a, Trigger> {
    dispatch(vec![("event", member().map(Trigger::Event).boxed()), ("timeout", name().map(Trigger::Timeout).boxed())])
}

fn actions<'a>() -> Production<'a, Vec<Action>> {
    let assignment = name().then_ignore(word(":=")).then(expression());
    let action = dispatch(vec![
        ("raise", member().map(Action::Raise).boxed()),
        ("set", assignment.clone().then_ignore(word("s")).map(|(timeout, value)| Action::Set(timeout, value)).boxed()),
        ("assign", assignment.map(|(variable, value)| Action::Assign(variable, value)).boxed()),
    ]);
    repeated_while(action.then_ignore(word(";")).boxed(), |text| matches!(text, "raise" | "set" | "assign"))
}
