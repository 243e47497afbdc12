//! Every kind of finding, declared once, with the page that `pipeline explain` prints.

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::Severity;

/// Declares `CONSTANT = "word", Severity;` for each code of one topic. Its page is `pages/word.md`.
macro_rules! declare {
    ($($constant:ident = $word:literal, $severity:ident;)*) => {
        $(pub const $constant: super::Code = super::Code(&super::Entry {
            word: $word,
            severity: crate::Severity::$severity,
            page: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/pages/", $word, ".md")),
        });)*
        pub(super) const ALL: &[super::Code] = &[$($constant),*];
    };
}

/// Gathers the topics, each a file under `codes/`.
macro_rules! topics {
    ($($topic:ident),*) => {
        $(pub use $topic::*;)*
        const TOPICS: &[&[Code]] = &[$($topic::ALL),*];
    };
}

mod execution;
mod gamma;
mod names;
mod reading;
mod rules;
mod syntax;
mod uml;
mod verification;

topics!(reading, syntax, names, rules, gamma, verification, uml, execution);

/// The codes that checking SysML or KerML can give.
pub fn of_check() -> impl Iterator<Item = Code> {
    [syntax::ALL, names::ALL, rules::ALL].into_iter().flatten().copied()
}

#[derive(Clone, Copy)]
pub struct Code(&'static Entry);

struct Entry {
    word: &'static str,
    severity: Severity,
    page: &'static str,
}

impl Code {
    pub fn all() -> impl Iterator<Item = Code> {
        TOPICS.iter().flat_map(|topic| topic.iter().copied())
    }

    pub fn named(word: &str) -> Option<Code> {
        Self::all().find(|code| code.word() == word)
    }

    pub fn word(self) -> &'static str {
        self.0.word
    }

    pub fn severity(self) -> Severity {
        self.0.severity
    }

    /// Markdown: a one-line summary, why it matters, and an example.
    pub fn page(self) -> &'static str {
        self.0.page
    }

    pub(crate) fn is_rule(self) -> bool {
        rules::ALL.contains(&self)
    }

    pub fn summary(self) -> &'static str {
        self.page().lines().next().unwrap_or_default()
    }
}

impl PartialEq for Code {
    fn eq(&self, other: &Self) -> bool {
        self.word() == other.word()
    }
}

impl Eq for Code {}

impl Hash for Code {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.word().hash(state);
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.word())
    }
}
