//! UML activities to SysML v2 text, in four steps: [`read`] a file, gather the [`unit`] of one activity, [`classify`]
//! it, and [`emit`] it.

mod classify;
mod defaults;
mod emit;
mod finding;
mod flow;
mod library;
mod model;
mod unit;
mod xmi;

pub use classify::classify;
pub use emit::{Class, Emission, Feature, Landmark, Outline, Port, Sort, emit};
pub use finding::{Finding, Gravity};
pub use model::{Id, Primitive};
pub use unit::{Unit, unit};
pub use xmi::{Document, decode, read};

/// Each set of rules holds those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rules {
    /// One SysML node for each UML node.
    Core,
    /// Adds what SysML spells directly.
    Native,
    /// Adds encodings.
    All,
}

impl Rules {
    pub fn word(self) -> &'static str {
        match self {
            Self::Core => "core",
            Self::Native => "native",
            Self::All => "all",
        }
    }
}
