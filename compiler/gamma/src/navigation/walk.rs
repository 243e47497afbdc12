//! Visits each name that refers to something, with what it found and what else it could have found.

use pipeline_diagnostics::FileId;

use crate::ast::{
    Act, Action, Case, Claim, Component, Expression, ExpressionKind, Member, Name, Path, Region, Trace, Trigger,
};
use crate::model::{Model, find_case, in_package};
use crate::names::{Element, Names, Scope};

pub(super) struct Sought<'s, 'a> {
    pub(super) name: &'s Name,
    /// The file in which it was sought.
    pub(super) model: FileId,
    pub(super) found: Option<Element<'a>>,
    pub(super) candidates: &'s dyn Fn() -> Vec<Element<'a>>,
}

type Visit<'v> = dyn FnMut(Sought<'_, '_>) + 'v;

/// `models` are those that its traces see, its own first.
pub(super) fn walk(models: &[Model<'_>], visit: &mut Visit<'_>) {
    let (id, file) = (models[0].id, models[0].file);
    let mut walk = Walk { names: models[0].names(), model: id, visit };
    file.components.iter().for_each(|component| walk.component(component));
    for case in &file.cases {
        walk.member(None, &case.instance.component, "component");
        walk.expression(Start::Case(case), &case.property);
    }
    for trace in &file.traces {
        let traced = find_case(file, trace, models);
        visit(Sought {
            name: &trace.case,
            model: traced.map_or(id, |(model, _)| model.id),
            found: traced.map(|(_, case)| Element::Case(case)),
            candidates: &|| in_package(file, models).flat_map(|model| &model.file.cases).map(Element::Case).collect(),
        });
        if let Some((model, case)) = traced {
            Walk { names: model.names(), model: model.id, visit }.trace(case, trace);
        }
    }
}

/// What a path must end in.
#[derive(Clone, Copy, PartialEq)]
enum Goal {
    Variable,
    State,
    Event,
}

impl Goal {
    /// Whether a path through the element can get there.
    fn admits(self, element: Element<'_>) -> bool {
        match element {
            Element::Variable(_) => self == Self::Variable,
            Element::Region(_) | Element::State(_) => self == Self::State,
            Element::Port(_) | Element::Event(_) => self == Self::Event,
            other => matches!(other, Element::Instance(_)),
        }
    }
}

/// What the first name of a path is sought in.
#[derive(Clone, Copy)]
enum Start<'s, 'a> {
    Chart(&'a Component, &'s [&'a Region]),
    Case(&'a Case),
}

struct Walk<'w, 'v, 'a> {
    names: &'w Names<'a>,
    model: FileId,
    visit: &'w mut Visit<'v>,
}

impl<'a> Walk<'_, '_, 'a> {
    fn note(
        &mut self,
        name: &Name,
        found: Option<Element<'a>>,
        candidates: impl Fn() -> Vec<Element<'a>>,
    ) -> Option<Element<'a>> {
        (self.visit)(Sought { name, model: self.model, found, candidates: &candidates });
        found
    }

    fn member(&mut self, scope: Scope<'a>, name: &Name, kind: &str) -> Option<Element<'a>> {
        let (names, fits) = (self.names, |member: &Element<'a>| member.kind() == kind);
        let found = names.member(scope, &name.text).filter(fits);
        self.note(name, found, || names.members_of(scope).into_iter().filter(fits).collect())
    }

    fn pair(&mut self, owner: Element<'a>, written: &Member, kinds: [&str; 2]) -> Option<Element<'a>> {
        let first = self.member(Some(owner), &written.owner, kinds[0])?;
        self.member(Some(self.names.behind(first)?), &written.name, kinds[1])
    }

    fn component(&mut self, component: &'a Component) {
        let scope = Element::Component(component);
        for port in &component.ports {
            self.member(None, &port.interface, "interface");
        }
        for instance in &component.instances {
            self.member(None, &instance.component, "component");
        }
        for binding in &component.bindings {
            self.member(Some(scope), &binding.own, "port");
        }
        let ends = component.channels.iter().flat_map(|channel| [&channel.from, &channel.to]);
        for end in ends.chain(component.bindings.iter().map(|binding| &binding.inner)) {
            self.pair(scope, end, ["instance", "port"]);
        }
        component.regions.iter().for_each(|region| self.region(component, &mut Vec::new(), region));
    }

    fn region(&mut self, chart: &'a Component, enclosing: &mut Vec<&'a Region>, region: &'a Region) {
        enclosing.push(region);
        for transition in &region.transitions {
            for end in transition.source.iter().chain([&transition.target]) {
                self.member(Some(Element::Region(region)), end, "state");
            }
            self.trigger(Element::Component(chart), transition.trigger.as_ref());
            transition.guard.iter().for_each(|guard| self.expression(Start::Chart(chart, enclosing), guard));
            transition.actions.iter().for_each(|action| self.action(chart, enclosing, action));
        }
        for state in &region.states {
            state.entry.iter().chain(&state.exit).for_each(|action| self.action(chart, enclosing, action));
            state.regions.iter().for_each(|inner| self.region(chart, enclosing, inner));
        }
        enclosing.pop();
    }

    fn trigger(&mut self, chart: Element<'a>, trigger: Option<&Trigger>) {
        match trigger {
            Some(Trigger::Event(event)) => self.pair(chart, event, ["port", "event"]),
            Some(Trigger::Timeout(timeout)) => self.member(Some(chart), timeout, "timeout"),
            None => None,
        };
    }

    fn action(&mut self, chart: &'a Component, regions: &[&'a Region], action: &Action) {
        let (name, kind, value) = match action {
            Action::Raise(event) => {
                self.pair(Element::Component(chart), event, ["port", "event"]);
                return;
            }
            Action::Set(name, value) => (name, "timeout", value),
            Action::Assign(name, value) => (name, "variable", value),
        };
        self.member(Some(Element::Component(chart)), name, kind);
        self.expression(Start::Chart(chart, regions), value);
    }

    fn expression(&mut self, start: Start<'_, 'a>, expression: &Expression) {
        match &expression.kind {
            ExpressionKind::Literal(_) => {}
            ExpressionKind::Path(path) => _ = self.path(start, path, Goal::Variable),
            ExpressionKind::IsActive(path) => _ = self.path(start, path, Goal::State),
            ExpressionKind::Parentheses(inner)
            | ExpressionKind::Prefix(_, inner)
            | ExpressionKind::Temporal(_, inner) => {
                self.expression(start, inner);
            }
            ExpressionKind::Binary(_, left, right) => {
                self.expression(start, left);
                self.expression(start, right);
            }
        }
    }

    /// What each name stands for, if all resolve.
    fn path(&mut self, start: Start<'_, 'a>, path: &Path, goal: Goal) -> Option<Vec<Element<'a>>> {
        let (name, rest) = path.0.split_first()?;
        let first = match start {
            Start::Chart(chart, regions) => {
                let found = self.names.in_chart(chart, regions, &name.text, goal == Goal::Variable && rest.is_empty());
                let scopes = || regions.iter().rev().map(|region| Element::Region(region));
                self.note(name, found, || {
                    [Element::Component(chart)]
                        .into_iter()
                        .chain(scopes())
                        .flat_map(Element::members)
                        .filter(|&each| goal.admits(each))
                        .collect()
                })
            }
            Start::Case(case) => {
                let instance = Element::Instance(&case.instance);
                self.note(name, (case.instance.name.text == name.text).then_some(instance), || vec![instance])
            }
        };
        let mut elements = vec![first?];
        for name in rest {
            let scope = self.names.behind(*elements.last()?)?;
            let candidates = || scope.members().into_iter().filter(|&each| goal.admits(each)).collect();
            elements.push(self.note(name, self.names.member(Some(scope), &name.text), candidates)?);
        }
        Some(elements)
    }

    fn trace(&mut self, case: &'a Case, trace: &Trace) {
        for step in &trace.steps {
            for (act, _) in &step.acts {
                if let Act::Raise(path) = act {
                    self.path(Start::Case(case), path, Goal::Event);
                }
            }
            step.claims.iter().for_each(|(claim, _)| _ = self.claim(case, claim));
        }
    }

    fn claim(&mut self, case: &'a Case, claim: &Claim) -> Option<()> {
        let firing = match claim {
            Claim::Transition(firing) => firing,
            Claim::Raise(path) => return self.path(Start::Case(case), path, Goal::Event).map(drop),
            Claim::State(path) => return self.path(Start::Case(case), path, Goal::State).map(drop),
            Claim::Variable(path, _) => return self.path(Start::Case(case), path, Goal::Variable).map(drop),
        };
        let elements = self.path(Start::Case(case), &firing.source, Goal::State)?;
        let last = |kind| elements.iter().copied().rfind(|element| element.kind() == kind);
        self.member(Some(last("region")?), &firing.target, "state");
        self.trigger(self.names.behind(last("instance")?)?, firing.trigger.as_ref());
        Some(())
    }
}
