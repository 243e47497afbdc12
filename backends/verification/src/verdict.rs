//! Verdicts, and what a run that could not be followed means for them.

use pipeline_diagnostics::{Diagnostic, Span, codes};
use pipeline_search::Bound;
use pipeline_steps::{Fault, Slot, StopKind, System, Undefined};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    Failed,
    Inconclusive,
    NotSupported,
    Errored,
}

impl Verdict {
    pub fn is_decided(self) -> bool {
        matches!(self, Self::Passed | Self::Failed)
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Inconclusive => "inconclusive",
            Self::NotSupported => "not_supported",
            Self::Errored => "errored",
        }
    }
}

impl From<StopKind> for Verdict {
    fn from(kind: StopKind) -> Self {
        match kind {
            StopKind::Limit => Self::Inconclusive,
            StopKind::Unsupported => Self::NotSupported,
            StopKind::Error => Self::Errored,
        }
    }
}

/// What kind of stop a fault is, and the finding on its place in the source.
pub fn explain(system: &System, fault: Fault) -> (StopKind, Diagnostic) {
    let (undefined, place) = match fault {
        Fault::Stop(stop) => return (system.stops[stop.index()].kind, system.stops[stop.index()].diagnostic.clone()),
        Fault::Arithmetic(undefined, site) => (undefined, system.sites[site.index()]),
    };
    let message = match (undefined, place.target) {
        (Undefined::DivisionByZero, _) => "division by zero".to_owned(),
        (Undefined::Inexact, _) => "the result is not a whole number, or not of whole ticks".to_owned(),
        (Undefined::Overflow, None) => "overflow: the result does not fit 64 bits".to_owned(),
        (Undefined::Overflow, Some(slot)) => format!("overflow: `{}` grew beyond 64 bits", variable_name(system, slot)),
    };
    let kind = kind_of(system, fault);
    (
        kind,
        Diagnostic::new(
            if kind == StopKind::Error { codes::FAILED_STEP } else { codes::UNDECIDED },
            place.span,
            message,
        ),
    )
}

pub fn kind_of(system: &System, fault: Fault) -> StopKind {
    match fault {
        Fault::Stop(stop) => system.stops[stop.index()].kind,
        Fault::Arithmetic(Undefined::DivisionByZero, _) => StopKind::Error,
        Fault::Arithmetic(Undefined::Overflow | Undefined::Inexact, _) => StopKind::Limit,
    }
}

/// The finding of a search that met a bound or, with none, gave up by itself. `grown` says what grew, and where it is.
pub fn stopped_short(bound: Option<Bound>, states: usize, place: Span, grown: Option<(Span, String)>) -> Diagnostic {
    let (reason, option) = match bound {
        Some(Bound::Interrupt) => return Diagnostic::new(codes::UNDECIDED, place, "the search was interrupted"),
        None => (format!("the search gave up after {states} states"), "--max-states"),
        Some(Bound::States) => (format!("the search stopped at its bound of {states} states"), "--max-states"),
        Some(Bound::Memory) => (format!("the search ran out of memory after {states} states"), "--max-memory"),
        Some(Bound::Time) => (format!("the search ran out of time after {states} states"), "--timeout"),
    };
    match grown {
        None => Diagnostic::new(codes::UNDECIDED, place, reason).with_help(format!("raise `{option}`")),
        Some((span, what)) => Diagnostic::new(codes::UNDECIDED, span, format!("{reason}: {what}"))
            .with_help(format!("bound it with a guard, or raise `{option}`")),
    }
}

/// As the modeller knows it, from the subject down.
pub(crate) fn variable_name(system: &System, slot: Slot) -> &str {
    let variable = &system.slots[slot.index()];
    let path = variable.attribute.as_ref().map(|(path, _)| path).or(variable.path.as_ref());
    path.map_or("a local value", |path| path.trim_start_matches('.'))
}
