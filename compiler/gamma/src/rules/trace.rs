//! The trace validator. It is static: whether the run is possible is for replay to say.

use pipeline_diagnostics::{Diagnostic, FileId, TextRange, codes, nearest_spelling};

use super::Checker;
use crate::ast::{Act, Case, Claim, File, Firing, Path, Region, Trace, Trigger};
use crate::model::{Model, find_case, in_package};
use crate::names::Element;

/// The findings of one trace of `file`. `models` are the files that it sees, its own first.
pub fn check_trace(id: FileId, file: &File, trace: &Trace, models: &[Model<'_>]) -> Vec<Diagnostic> {
    let Some((model, case)) = find_case(file, trace, models) else {
        return missing_case(id, file, trace, models).into_iter().collect();
    };
    let mut checker = Checker::new(id, model);
    for step in &trace.steps {
        for (act, _) in &step.acts {
            if let Act::Raise(path) = act {
                checker.raised(case, path, true);
            }
        }
        step.claims.iter().for_each(|(claim, range)| checker.claim(case, claim, *range));
    }
    checker.diagnostics
}

fn missing_case(id: FileId, file: &File, trace: &Trace, models: &[Model<'_>]) -> Option<Diagnostic> {
    let (name, package) = (&trace.case.text, &file.package.as_ref()?.text);
    if in_package(file, models).any(|model| model.file.damaged.contains(name)) {
        return None;
    }
    let span = trace.case.range.in_file(id);
    let finding =
        Diagnostic::new(codes::UNRESOLVED_NAME, span, format!("no case named `{name}` in package `{package}`"));
    let cases = in_package(file, models).flat_map(|model| &model.file.cases).map(|case| case.name.text.as_str());
    Some(match nearest_spelling(name, cases) {
        Some(near) => finding.with_fix(format!("did you mean `{near}`?"), span, near),
        None => finding.with_help("name the model's file on the command line too, or keep the trace beside it"),
    })
}

impl<'a> Checker<'_, 'a> {
    fn trace_path(&mut self, case: &'a Case, path: &Path) -> Option<Vec<Element<'a>>> {
        let (first, rest) = path.0.split_first()?;
        let instance = &case.instance.name.text;
        if first.text == *instance {
            return self.follow(Element::Instance(&case.instance), rest);
        }
        if self.names.member(None, &first.text).is_some() {
            let message = format!("A trace path starts at '{instance}', the component instance of the traced case");
            self.report(self.finding(codes::INVALID_TRACE_PATH, first.range, message));
        } else {
            self.wrong_start(case, first);
        }
        None
    }

    fn wrong_end(&mut self, path: &Path, elements: &[Element<'a>], expected: &str) {
        let finding = self.finding(codes::INVALID_TRACE_PATH, path.range(), format!("Expected {expected}"));
        let label = elements.last().map(|last| format!("this is the {} `{}`", last.kind(), last.name().text));
        self.report(finding.with_label(label.unwrap_or_default()));
    }

    fn raised(&mut self, case: &'a Case, path: &Path, is_input: bool) {
        match self.trace_path(case, path).as_deref() {
            Some([.., Element::Port(port), Element::Event(event)]) => {
                self.direction(codes::INVALID_TRACE_EVENT, path.range(), port, event, is_input);
            }
            Some(other) => self.wrong_end(path, other, "an event of a port"),
            None => {}
        }
    }

    fn claim(&mut self, case: &'a Case, claim: &Claim, range: TextRange) {
        let path = match claim {
            Claim::Raise(path) => return self.raised(case, path, false),
            Claim::Transition(Firing { source: path, .. }) | Claim::State(path) | Claim::Variable(path, _) => path,
        };
        let Some(elements) = self.trace_path(case, path) else { return };
        match (claim, elements.as_slice()) {
            (Claim::State(_), [.., Element::State(_)]) => {}
            (Claim::Variable(_, value), [.., Element::Variable(variable)]) => {
                if value.type_ != variable.type_ {
                    let message = format!("The value does not match the type of '{}'", variable.name.text);
                    let finding = self.finding(codes::INVALID_TRACE_VALUE, value.range, message);
                    self.report(self.pointing_at(finding, Element::Variable(variable)));
                }
            }
            (Claim::Transition(firing), [.., Element::Region(region), Element::State(source)]) => {
                let instance = elements.iter().rfind(|element| matches!(element, Element::Instance(_)));
                if let Some(chart) = instance.and_then(|instance| self.names.behind(*instance)) {
                    self.firing(chart, region, &source.name.text, firing, range);
                }
            }
            (Claim::Variable(..), _) => self.wrong_end(path, &elements, "a variable"),
            _ => self.wrong_end(path, &elements, "a state"),
        }
    }

    fn firing(&mut self, chart: Element<'a>, region: &'a Region, source: &str, firing: &Firing, range: TextRange) {
        let has_target = self.expect(Some(Element::Region(region)), &firing.target, "state").is_some();
        let has_trigger = match &firing.trigger {
            Some(Trigger::Event(event)) => self.event(chart, event).is_some(),
            Some(Trigger::Timeout(timeout)) => self.expect(Some(chart), timeout, "timeout").is_some(),
            None => true,
        };
        if !has_target || !has_trigger || self.names.file.has_syntax_errors {
            return;
        }
        let (matching, target) = (self.model.matching_transitions(region, firing), &firing.target.text);
        let picked = firing.ordinal.map_or(1, |ordinal| ordinal.value);
        if !(1..=matching.len() as i64).contains(&picked) {
            let message = format!("No transition from '{source}' to '{target}' matches");
            self.report(self.finding(codes::UNKNOWN_TRACE_TRANSITION, range, message));
        } else if matching.len() > 1 && firing.ordinal.is_none() {
            let message = format!("More than one transition from '{source}' to '{target}' matches, name the trigger");
            let mut finding = self.finding(codes::AMBIGUOUS_TRACE_TRANSITION, range, message);
            for (index, transition) in matching.iter().enumerate() {
                finding = finding.with_related(transition.range.in_file(self.model.id), format!("#{}", index + 1));
            }
            if firing.trigger.is_some() {
                finding = finding.with_help("these share their trigger: pick one by adding `#1`, `#2` and so on");
            }
            self.report(finding);
        }
    }
}
