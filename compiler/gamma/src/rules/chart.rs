//! The rules of a statechart.

use pipeline_diagnostics::codes;

use super::Checker;
use super::typing::Place;
use crate::ast::{Action, Component, Name, Region, Transition, Trigger, Type};
use crate::names::Element;

impl<'a> Checker<'_, 'a> {
    pub(super) fn chart(&mut self, chart: &'a Component) {
        for variable in &chart.variables {
            if let Some(value) = variable.value {
                self.same_type(value.range, value.type_, variable.type_, &format!("`{}`", variable.name.text));
            }
        }
        chart.regions.iter().for_each(|region| self.region(chart, &mut Vec::new(), region));
    }

    fn region(&mut self, chart: &'a Component, enclosing: &mut Vec<&'a Region>, region: &'a Region) {
        enclosing.push(region);
        self.entry_transitions(region);
        for transition in &region.transitions {
            self.transition(chart, enclosing, region, transition);
        }
        for state in &region.states {
            state.entry.iter().chain(&state.exit).for_each(|action| self.action(chart, enclosing, action));
            state.regions.iter().for_each(|inner| self.region(chart, enclosing, inner));
        }
        enclosing.pop();
    }

    fn entry_transitions(&mut self, region: &Region) {
        let mut entries = region.transitions.iter().filter(|transition| transition.source.is_none());
        let Some(first) = entries.next() else {
            if !self.names.may_be_damaged("entry") {
                let message = format!("region `{}` has no entry transition, so it is never active", region.name.text);
                let example = region.states.first().map_or("STATE", |state| &state.name.text);
                let finding = self.finding(codes::MISSING_ENTRY_TRANSITION, region.name.range, message);
                self.report(finding.with_help(format!("add `entry transition to {example}`")));
            }
            return;
        };
        for again in entries {
            let message = format!("region `{}` has more than one entry transition", region.name.text);
            let finding = self.finding(codes::INVALID_GAMMA_TRANSITION, again.range, message);
            self.report(finding.with_related(first.range.in_file(self.file), "the first one"));
        }
    }

    fn transition(&mut self, chart: &'a Component, regions: &[&'a Region], own: &'a Region, transition: &Transition) {
        transition.source.iter().chain([&transition.target]).for_each(|end| self.end(regions, own, end));
        match &transition.trigger {
            Some(Trigger::Event(written)) => {
                if let Some((port, event)) = self.event(Element::Component(chart), written) {
                    self.direction(codes::WRONG_EVENT_DIRECTION, written.range(), port, event, true);
                }
            }
            Some(Trigger::Timeout(timeout)) => _ = self.expect(Some(Element::Component(chart)), timeout, "timeout"),
            // The trigger may be in the text that recovery dropped.
            None if transition.source.is_none() || self.names.file.has_syntax_errors => {}
            None => {
                let finding =
                    self.finding(codes::INVALID_GAMMA_TRANSITION, transition.range, "this transition has no trigger");
                self.report(finding.with_help(
                    "add `when event PORT.EVENT`, or `when timeout NAME`: a timeout that is never set is always up",
                ));
            }
        }
        if let Some(guard) = &transition.guard {
            self.typed(Place::Chart(chart, regions), guard, Type::Boolean, "a guard");
        }
        transition.actions.iter().for_each(|action| self.action(chart, regions, action));
    }

    fn end(&mut self, regions: &[&'a Region], own: &'a Region, name: &Name) {
        let state_in = |region: &'a Region| self.names.member(Some(Element::Region(region)), &name.text);
        let outer = regions.iter().rev().find_map(|region| state_in(region)).filter(|_| state_in(own).is_none());
        let Some(state) = outer else {
            self.expect(Some(Element::Region(own)), name, "state");
            return;
        };
        let message = format!("`{}` is not a state of region `{}`", name.text, own.name.text);
        let finding = self.finding(codes::INVALID_GAMMA_TRANSITION, name.range, message);
        self.report(
            self.pointing_at(finding, state)
                .with_help("a transition joins two states of the region that it is written in"),
        );
    }

    fn action(&mut self, chart: &'a Component, regions: &[&'a Region], action: &Action) {
        let (scope, place) = (Element::Component(chart), Place::Chart(chart, regions));
        match action {
            Action::Raise(written) => {
                if let Some((port, event)) = self.event(scope, written) {
                    self.direction(codes::WRONG_EVENT_DIRECTION, written.range(), port, event, false);
                }
            }
            Action::Set(timeout, value) => {
                self.expect(Some(scope), timeout, "timeout");
                self.typed(place, value, Type::Integer, "a timeout");
            }
            Action::Assign(name, value) => match self.expect(Some(scope), name, "variable") {
                Some(Element::Variable(variable)) => {
                    self.typed(place, value, variable.type_, &format!("`{}`", name.text))
                }
                _ => _ = self.type_of(place, value),
            },
        }
    }
}
