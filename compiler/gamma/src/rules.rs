//! Name resolution and the well-formedness rules. An unresolved name silences the rules that need it.

mod chart;
mod composite;
mod trace;
mod typing;

use pipeline_diagnostics::{Code, Diagnostic, FileId, TextRange, codes, nearest_spelling};

use crate::Model;
use crate::ast::{Case, Event, ExpressionKind, File, Member, Name, Port, Type};
use crate::names::{Element, Names, Scope};
pub use trace::check_trace;
use typing::Place;

/// Looking for a fix reads the whole scope, and nobody reads that far.
const MAX_SUGGESTIONS: usize = 100;

/// The findings of everything in a file but its traces.
pub fn check_model(id: FileId, file: &File) -> Vec<Diagnostic> {
    let model = Model::new(id, file);
    let mut checker = Checker::new(id, &model);
    for (again, first) in &model.names().duplicates {
        let (name, first) = (again.name(), first.name());
        let message = format!("`{}` is declared twice in one scope", name.text);
        let finding = checker.finding(codes::DUPLICATE_NAME, name.range, message);
        let finding = Diagnostic { severity: pipeline_diagnostics::Severity::Error, ..finding };
        checker.diagnostics.push(finding.with_related(first.range.in_file(id), "first declared here"));
    }
    for component in &file.components {
        for port in &component.ports {
            checker.expect(None, &port.interface, "interface");
        }
        checker.chart(component);
        checker.composite(component);
    }
    checker.containment();
    file.cases.iter().for_each(|case| checker.case(case));
    checker.diagnostics.sort_by_key(Diagnostic::span);
    checker.diagnostics
}

struct Checker<'n, 'a> {
    /// The file that is checked. For a trace it need not be that of the model.
    file: FileId,
    model: &'n Model<'a>,
    names: &'n Names<'a>,
    diagnostics: Vec<Diagnostic>,
}

impl<'n, 'a> Checker<'n, 'a> {
    fn new(file: FileId, model: &'n Model<'a>) -> Self {
        Self { file, model, names: model.names(), diagnostics: Vec::new() }
    }

    fn finding(&self, code: Code, range: TextRange, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(code, range.in_file(self.file), message)
    }

    fn report(&mut self, finding: Diagnostic) {
        self.diagnostics.push(finding);
    }

    fn pointing_at(&self, finding: Diagnostic, element: Element<'_>) -> Diagnostic {
        let label = format!("the {} is declared here", element.kind());
        finding.with_related(element.name().range.in_file(self.model.id), label)
    }

    /// The member `name` of `scope`, which must be of `kind`.
    fn expect(&mut self, scope: Scope<'a>, name: &Name, kind: &'static str) -> Option<Element<'a>> {
        let found = self.names.member(scope, &name.text);
        if found.is_some_and(|element| element.kind() == kind) {
            return found;
        }
        let is_hidden = |(again, _): &(Element<'_>, _)| again.name().text == name.text && again.kind() == kind;
        if !self.names.duplicates.iter().any(is_hidden) {
            let names = self.names;
            let candidates =
                || names.members_of(scope).into_iter().filter(|candidate| candidate.kind() == kind).collect();
            self.unresolved(scope, name, kind, candidates, found);
        }
        None
    }

    fn unresolved(
        &mut self,
        scope: Scope<'a>,
        name: &Name,
        kind: &str,
        candidates: impl FnOnce() -> Vec<Element<'a>>,
        namesake: Option<Element<'a>>,
    ) {
        if self.names.may_be_damaged(&name.text) {
            return;
        }
        let place = scope.map_or("this file".to_owned(), |scope| format!("`{}`", scope.name().text));
        let message = format!("no {kind} named `{}` in {place}", name.text);
        let mut finding = self.finding(codes::UNRESOLVED_NAME, name.range, message);
        let holds_it = |region: &&Element<'a>| {
            matches!(region, Element::Region(_)) && self.names.member(Some(**region), &name.text).is_some()
        };
        let span = name.range.in_file(self.file);
        let candidates = if self.diagnostics.len() < MAX_SUGGESTIONS { candidates() } else { Vec::new() };
        if let Some(namesake) = namesake {
            finding = self.pointing_at(finding, namesake);
        } else if let Some(region) = candidates.iter().find(holds_it) {
            let full = format!("{}.{}", region.name().text, name.text);
            finding = finding.with_fix(format!("a path names the region too: `{full}`"), span, full);
        } else if let Some(near) = nearest_spelling(&name.text, candidates.iter().map(|each| each.name().text.as_str()))
        {
            finding = finding.with_fix(format!("did you mean `{near}`?"), span, near);
        }
        self.report(finding);
    }

    /// What each name of a path stands for, given the first.
    fn follow(&mut self, first: Element<'a>, rest: &[Name]) -> Option<Vec<Element<'a>>> {
        let mut elements = vec![first];
        for name in rest {
            let scope = self.names.behind(*elements.last()?)?;
            let Some(member) = self.names.member(Some(scope), &name.text) else {
                let kind = match scope {
                    Element::Interface(_) => "event",
                    Element::Region(_) => "state",
                    Element::State(_) => "region",
                    _ => "member",
                };
                self.unresolved(Some(scope), name, kind, || scope.members(), None);
                return None;
            };
            elements.push(member);
        }
        Some(elements)
    }

    /// `port.event`, for a port of `owner`.
    fn event(&mut self, owner: Element<'a>, written: &Member) -> Option<(&'a Port, &'a Event)> {
        let port = self.expect(Some(owner), &written.owner, "port")?;
        match (port, self.expect(Some(self.names.behind(port)?), &written.name, "event")?) {
            (Element::Port(port), Element::Event(event)) => Some((port, event)),
            _ => None,
        }
    }

    /// Reports an event that goes the other way through its port.
    fn direction(&mut self, code: Code, range: TextRange, port: &'a Port, event: &'a Event, is_input: bool) {
        if port.receives(event) != is_input {
            let (wanted, actual) = if is_input { ("input", "outputs") } else { ("output", "inputs") };
            let message = format!("'{}' is not an {wanted} event of port '{}'", event.name.text, port.name.text);
            let declared = if event.is_in { "in" } else { "out" };
            let note = format!("on a `{}` port, the interface's `{declared}` events are {actual}", port.mode());
            self.report(self.pointing_at(self.finding(code, range, message).with_note(note), Element::Port(port)));
        }
    }

    fn case(&mut self, case: &'a Case) {
        self.expect(None, &case.instance.component, "component");
        let property = case.property.without_parentheses();
        if let ExpressionKind::Temporal(_, condition) = &property.kind {
            return self.typed(Place::Case(case), condition, Type::Boolean, "a property");
        }
        let before = self.diagnostics.len();
        self.type_of(Place::Case(case), property);
        if !self.diagnostics[before..].iter().any(|found| found.code == codes::INVALID_PROPERTY) {
            let finding = self.finding(codes::INVALID_PROPERTY, property.range, "a property begins with `AG` or `EF`");
            self.report(finding.with_help("write `AG` for what must always hold, or `EF` for what must be reachable"));
        }
    }
}
