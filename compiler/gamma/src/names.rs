//! What each name of a file stands for.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use crate::ast::{Case, Component, Event, File, Instance, Interface, Name, Port, Region, State, Trace, Variable};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Element<'a> {
    Interface(&'a Interface),
    Event(&'a Event),
    Component(&'a Component),
    Port(&'a Port),
    Variable(&'a Variable),
    Timeout(&'a Name),
    Region(&'a Region),
    State(&'a State),
    Instance(&'a Instance),
    Case(&'a Case),
    Trace(&'a Trace),
}

impl<'a> Element<'a> {
    pub(crate) fn name(self) -> &'a Name {
        match self {
            Self::Interface(Interface { name, .. })
            | Self::Event(Event { name, .. })
            | Self::Component(Component { name, .. })
            | Self::Port(Port { name, .. })
            | Self::Variable(Variable { name, .. })
            | Self::Timeout(name)
            | Self::Region(Region { name, .. })
            | Self::State(State { name, .. })
            | Self::Instance(Instance { name, .. })
            | Self::Case(Case { name, .. })
            | Self::Trace(Trace { name, .. }) => name,
        }
    }

    pub(crate) fn kind(self) -> &'static str {
        match self {
            Self::Interface(_) => "interface",
            Self::Event(_) => "event",
            Self::Component(_) => "component",
            Self::Port(_) => "port",
            Self::Variable(_) => "variable",
            Self::Timeout(_) => "timeout",
            Self::Region(_) => "region",
            Self::State(_) => "state",
            Self::Instance(_) => "instance",
            Self::Case(_) => "case",
            Self::Trace(_) => "trace",
        }
    }

    /// What is declared directly inside it.
    pub(crate) fn members(self) -> Vec<Element<'a>> {
        match self {
            Self::Interface(interface) => interface.events.iter().map(Self::Event).collect(),
            Self::Component(component) => (component.ports.iter().map(Self::Port))
                .chain(component.variables.iter().map(Self::Variable))
                .chain(component.timeouts.iter().map(Self::Timeout))
                .chain(component.regions.iter().map(Self::Region))
                .chain(component.instances.iter().map(Self::Instance))
                .collect(),
            Self::Region(region) => region.states.iter().map(Self::State).collect(),
            Self::State(state) => state.regions.iter().map(Self::Region).collect(),
            _ => Vec::new(),
        }
    }
}

/// An element whose members can be named, or none for the file.
pub(crate) type Scope<'a> = Option<Element<'a>>;

pub(crate) struct Names<'a> {
    pub file: &'a File,
    /// A scope goes by the offset of its own name.
    members: HashMap<(Option<u32>, &'a str), Element<'a>>,
    /// Each later declaration of a name, with the first one, which references bind to.
    pub duplicates: Vec<(Element<'a>, Element<'a>)>,
}

impl<'a> Names<'a> {
    pub(crate) fn new(file: &'a File) -> Self {
        let mut names = Self { file, members: HashMap::default(), duplicates: Vec::new() };
        let mut scopes = vec![None];
        while let Some(scope) = scopes.pop() {
            let mut members = names.members_of(scope);
            members.sort_by_key(|member| member.name().range);
            for member in members {
                match names.members.entry((key(scope), &member.name().text)) {
                    Entry::Occupied(first) => names.duplicates.push((member, *first.get())),
                    Entry::Vacant(entry) => _ = entry.insert(member),
                }
                scopes.push(Some(member));
            }
        }
        names
    }

    pub(crate) fn members_of(&self, scope: Scope<'a>) -> Vec<Element<'a>> {
        scope.map(Element::members).unwrap_or_else(|| {
            (self.file.interfaces.iter().map(Element::Interface))
                .chain(self.file.components.iter().map(Element::Component))
                .chain(self.file.cases.iter().map(Element::Case))
                .chain(self.file.traces.iter().map(Element::Trace))
                .collect()
        })
    }

    pub(crate) fn member(&self, scope: Scope<'a>, name: &str) -> Option<Element<'a>> {
        self.members.get(&(key(scope), name)).copied()
    }

    pub(crate) fn component(&self, instance: &Instance) -> Option<&'a Component> {
        let Element::Component(component) = self.member(None, &instance.component.text)? else { return None };
        Some(component)
    }

    pub(crate) fn interface(&self, port: &Port) -> Option<&'a Interface> {
        let Element::Interface(interface) = self.member(None, &port.interface.text)? else { return None };
        Some(interface)
    }

    /// Where the name after a dot is sought: an instance or a port stands for its type. None if that is unresolved.
    pub(crate) fn behind(&self, element: Element<'a>) -> Option<Element<'a>> {
        match element {
            Element::Instance(instance) => self.component(instance).map(Element::Component),
            Element::Port(port) => self.interface(port).map(Element::Interface),
            other => Some(other),
        }
    }

    /// The first name of a path inside a statechart. `regions` enclose it, outermost first. A lone name that is used
    /// as a value can only be a variable, so a state does not hide one.
    pub(crate) fn in_chart(
        &self,
        chart: &'a Component,
        regions: &[&'a Region],
        name: &str,
        is_value: bool,
    ) -> Option<Element<'a>> {
        let own = self.member(Some(Element::Component(chart)), name);
        if is_value && matches!(own, Some(Element::Variable(_))) {
            return own;
        }
        regions.iter().rev().find_map(|region| self.member(Some(Element::Region(region)), name)).or(own)
    }

    /// Whether a member that did not parse may have declared `name`.
    pub(crate) fn may_be_damaged(&self, name: &str) -> bool {
        self.file.damaged.binary_search_by(|damaged| damaged.as_str().cmp(name)).is_ok()
    }
}

fn key(scope: Scope<'_>) -> Option<u32> {
    scope.map(|element| element.name().range.start)
}
