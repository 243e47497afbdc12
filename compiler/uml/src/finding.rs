//! What the translation has to say about one construct.

use pipeline_diagnostics::{Diagnostic, Span, codes};

use crate::Unit;
use crate::model::Id;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Gravity {
    /// The classifier knows no rule for it. Nothing is emitted.
    Refused,
    /// The classifier admits it, but the emitter cannot spell this use of it. Nothing is emitted.
    Untranslated,
    /// Its text is kept, but cannot be executed.
    Opaque,
    /// It is translated, but may behave otherwise.
    Inexact,
    /// It is translated as it is, but no token can ever start it.
    Dead,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub gravity: Gravity,
    pub element: Id,
    /// A metaclass, mostly.
    pub construct: String,
    /// The element's name.
    pub place: String,
    pub reason: String,
    /// The activities from the entry to the one that holds the construct.
    pub chain: Vec<String>,
    /// The node in each of them, but the last, that leads on.
    pub calls: Vec<Id>,
}

impl Finding {
    pub(crate) fn new(
        unit: &Unit,
        gravity: Gravity,
        activity: &Id,
        element: &Id,
        construct: &str,
        place: &str,
        reason: String,
    ) -> Self {
        let name = |id: &Id| unit.elements.activities.get(id).map(|activity| activity.name.clone()).unwrap_or_default();
        let (mut chain, mut calls) = (vec![name(activity)], Vec::new());
        for (caller, call) in std::iter::successors(unit.callers.get(activity), |(caller, _)| unit.callers.get(caller))
        {
            chain.insert(0, name(caller));
            calls.insert(0, call.clone());
        }
        Self {
            gravity,
            element: element.clone(),
            construct: construct.to_owned(),
            place: place.to_owned(),
            reason,
            chain,
            calls,
        }
    }

    pub fn stops_emission(&self) -> bool {
        self.gravity <= Gravity::Untranslated
    }

    fn subject(&self) -> String {
        let activity = self.chain.last().map_or("", String::as_str);
        if self.place == self.construct {
            format!("{} in `{activity}`", self.construct)
        } else {
            format!(
                "{} `{}` in `{activity}`",
                self.construct,
                self.place.escape_debug().to_string().replace("\\\"", "\"").replace("\\'", "'")
            )
        }
    }

    /// One line for a report.
    pub fn summary(&self) -> String {
        let prefix = if self.gravity == Gravity::Untranslated { "not yet translated: " } else { "" };
        let through =
            if self.calls.is_empty() { String::new() } else { format!(" (reached by {})", self.chain.join(" -> ")) };
        format!("{prefix}{}: {}{through}", self.subject(), self.reason)
    }

    pub fn diagnostic(&self, locate: &dyn Fn(&Id) -> Span) -> Diagnostic {
        let (code, verdict) = match self.gravity {
            Gravity::Refused | Gravity::Untranslated => (codes::UNTRANSLATABLE, "cannot be translated"),
            Gravity::Opaque => (codes::OPAQUE_CONSTRUCT, "cannot be executed"),
            Gravity::Inexact => (codes::INEXACT_TRANSLATION, "may behave otherwise in SysML"),
            Gravity::Dead => (codes::UNFED_PIN, "can never run"),
        };
        let message = format!("{} {verdict}: {}", self.subject(), self.reason);
        let mut diagnostic =
            Diagnostic::new(code, locate(&self.element), message).with_label(format!("this {verdict}"));
        for (call, pair) in self.calls.iter().zip(self.chain.windows(2)) {
            diagnostic = diagnostic.with_related(locate(call), format!("`{}` runs `{}` here", pair[0], pair[1]));
        }
        if !self.calls.is_empty() {
            diagnostic = diagnostic.with_note(format!("reached by {}", self.chain.join(" -> ")));
        }
        diagnostic
    }
}
