//! What `verify` is asked: a subject with its cases, and scenarios to replay on it.

use pipeline_diagnostics::{Span, TextRange};

use crate::{ClassId, Expression, FeatureId, ObjectId, Program, SlotId, Sources};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Sysml,
    Gamma,
}

/// A part definition or a component, with the cases that are about it. They share one search.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subject {
    pub language: Language,
    pub program: Program,
    pub sources: Sources,
    /// The qualified name of the definition.
    pub definition: Vec<String>,
    pub cases: Vec<Case>,
    /// For each machine, whether outer transitions have priority. Empty if the run's options decide.
    pub top_down: Vec<bool>,
    /// For each transition without a name, how many such come before it in its file.
    pub transition_ordinals: Vec<u32>,
    pub field_ranges: Vec<FieldRange>,
    /// The `in` features of the subject and of its ports. One without a value gets any, in each step.
    pub inputs: Vec<SlotId>,
    /// The objects that are declared outside the subject but referred to, each with its qualified name.
    pub outsiders: Vec<(ObjectId, Vec<String>)>,
}

/// What the environment of a subject does under the token semantics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Environment {
    /// Whether it acts only when nothing in the subject can move.
    pub is_patient: bool,
    /// A bound of the search: it sends nothing while this many items wait at one part.
    pub most_waiting: u16,
}

/// What an item definition says of the values of an attribute, beyond its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FieldRange {
    pub class: ClassId,
    pub feature: FeatureId,
    /// The least and the greatest, as integers. None if they cannot be listed so.
    pub values: Option<(i64, i64)>,
}

/// One question: is there a witness?
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    pub heading: CaseHeading,
    /// What the case calls its subject.
    pub subject: String,
    pub condition: Expression,
    /// A witness is a run to a state where the condition has this value, unless there is `liveness`.
    pub seeks: bool,
    pub passes_if_reached: bool,
    pub liveness: Option<Liveness<Expression>>,
}

/// A demand that a case's condition comes true. Its witness is an endless run on which the demand is not met.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Liveness<Condition> {
    Inevitably,
    /// Inevitably, from each state where this trigger holds.
    After(Condition),
    /// On some run, from every state.
    AlwaysPossible,
}

impl<Condition> Liveness<Condition> {
    pub fn trigger(&self) -> Option<&Condition> {
        if let Self::After(trigger) = self { Some(trigger) } else { None }
    }

    pub fn map<New>(&self, convert: impl FnOnce(&Condition) -> New) -> Liveness<New> {
        let Ok(new) = self.try_map(|trigger| Ok::<_, std::convert::Infallible>(convert(trigger)));
        new
    }

    pub fn try_map<New, Error>(
        &self,
        convert: impl FnOnce(&Condition) -> Result<New, Error>,
    ) -> Result<Liveness<New>, Error> {
        Ok(match self {
            Self::Inevitably => Liveness::Inevitably,
            Self::After(trigger) => Liveness::After(convert(trigger)?),
            Self::AlwaysPossible => Liveness::AlwaysPossible,
        })
    }
}

/// What is known of a case even if it cannot be lowered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CaseHeading {
    /// Qualified.
    pub name: Vec<String>,
    pub span: Span,
}

/// A Gamma trace with its names resolved. Paths are relative to the subject, and begin with a dot.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scenario {
    /// The first is initialization.
    pub steps: Vec<ScenarioStep>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ScenarioStep {
    pub inputs: Vec<ScenarioLine>,
    pub asserts: Vec<ScenarioLine>,
    /// Why its acts are not those of a step.
    pub malformed: Option<(TextRange, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScenarioLine {
    pub assertion: Assertion,
    pub text: String,
    pub range: TextRange,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Assertion {
    /// The event has its qualified name.
    Raised {
        port: String,
        event: Vec<String>,
    },
    Fired(String),
    Active(String),
    /// A Boolean is 0 or 1.
    Equals(String, i64),
}
