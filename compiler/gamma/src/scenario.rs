//! A trace that the validator accepts, as a scenario to replay.

use pipeline_diagnostics::TextRange;
use pipeline_ir::{Assertion, Scenario, ScenarioLine, ScenarioStep};

use crate::Model;
use crate::ast::{Act, Case, Claim, Firing, Name, Path, Step, Trace, Type};
use crate::names::{Element, Names};

/// None if a name in it does not resolve. `case` is in `model`.
pub fn scenario<'a>(trace: &Trace, model: &Model<'a>, case: &'a Case) -> Option<Scenario> {
    let reader = Reader { model, names: model.names(), case };
    let mut steps = trace
        .steps
        .iter()
        .enumerate()
        .map(|(index, step)| reader.step(step, index == 0))
        .collect::<Option<Vec<_>>>()?;
    if steps.is_empty() {
        let malformed = Some((trace.name.range, "a trace begins with a step whose only act is `reset`".to_owned()));
        steps.push(ScenarioStep { malformed, ..ScenarioStep::default() });
    }
    Some(Scenario { steps })
}

struct Reader<'m, 'a> {
    model: &'m Model<'a>,
    names: &'m Names<'a>,
    case: &'a Case,
}

/// Without the name of the case's instance.
fn relative(names: &[Name]) -> String {
    names.iter().skip(1).flat_map(|name| [".", &name.text]).collect()
}

impl<'a> Reader<'_, 'a> {
    fn step(&self, step: &Step, is_first: bool) -> Option<ScenarioStep> {
        let mut inputs = Vec::new();
        for (act, range) in &step.acts {
            if let Act::Raise(path) = act {
                inputs.push(self.raised(path, *range)?);
            }
        }
        let count = |wanted: Act| step.acts.iter().filter(|(act, _)| *act == wanted).count();
        let problem = if is_first {
            (count(Act::Reset) != 1 || step.acts.len() != 1).then_some("the first step's only act is `reset`")
        } else {
            let is_step =
                count(Act::Schedule) == 1 && count(Act::Elapse(1)) == 1 && step.acts.len() == inputs.len() + 2;
            (!is_step).then_some("the acts of a step are any `raise`, one `schedule component` and one `elapse 1 s`")
        };
        let asserts = step.claims.iter().map(|(claim, range)| self.claim(claim, *range)).collect::<Option<_>>()?;
        Some(ScenarioStep { inputs, asserts, malformed: problem.map(|problem| (step.opening, problem.to_owned())) })
    }

    fn resolve(&self, names: &[Name]) -> Option<Element<'a>> {
        let member = |element, name: &Name| self.names.member(Some(self.names.behind(element)?), &name.text);
        names.iter().skip(1).try_fold(Element::Instance(&self.case.instance), member)
    }

    fn raised(&self, path: &Path, range: TextRange) -> Option<ScenarioLine> {
        let (event, port) = path.0.split_last()?;
        let interface = self.names.behind(self.resolve(port)?)?;
        let assertion =
            Assertion::Raised { port: relative(port), event: vec![interface.name().text.clone(), event.text.clone()] };
        Some(ScenarioLine { assertion, text: format!("raise {}", path.dotted()), range })
    }

    fn claim(&self, claim: &Claim, range: TextRange) -> Option<ScenarioLine> {
        let (assertion, text) = match claim {
            Claim::Raise(path) => return self.raised(path, range),
            Claim::State(path) => (Assertion::Active(relative(&path.0)), format!("state {}", path.dotted())),
            Claim::Variable(path, literal) => {
                let value = if literal.type_ == Type::Integer {
                    literal.value.to_string()
                } else {
                    (literal.value != 0).to_string()
                };
                (Assertion::Equals(relative(&path.0), literal.value), format!("variable {} == {value}", path.dotted()))
            }
            Claim::Transition(firing) => {
                (self.fired(firing)?, format!("transition {} to {}", firing.source.dotted(), firing.target.text))
            }
        };
        Some(ScenarioLine { assertion, text, range })
    }

    fn fired(&self, firing: &Firing) -> Option<Assertion> {
        let (_, path) = firing.source.0.split_last()?;
        let Element::Region(region) = self.resolve(path)? else { return None };
        let position = usize::try_from(firing.ordinal.map_or(1, |ordinal| ordinal.value) - 1).ok()?;
        let transition = *self.model.matching_transitions(region, firing).get(position)?;
        Some(Assertion::Fired(format!("{}.{}", relative(path), self.model.transition_name(transition))))
    }
}
