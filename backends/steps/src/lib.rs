//! The lock-step semantics of `verify`, as a flat system of guarded steps over integer slots.
//!
//! [`lower`] turns a subject of either language into a [`System`]: three small structured programs, and side tables
//! for whoever explains a run. They have no recursion and no heap, so they can be sliced ([`Influence`]), packed
//! ([`Packing`]), compiled ([`Compiler`], [`Machine`]), tabulated ([`Tables`]) or printed for another checker.

mod code;
mod compiler;
mod influence;
mod lower;
mod machine;
mod outline;
mod packing;
mod program;
pub mod ratio;
mod runner;
mod signs;
mod slice;
mod system;
mod tables;

pub use code::{Code, Entry};
pub use compiler::Compiler;
pub use influence::{Cone, Hazard, Influence};
pub use lower::{Described, describe, lower, lower_for_survey};
pub use machine::{Fault, MOST_DETOURS, Machine, Outcome};
pub use outline::*;
pub use packing::{Field, Packing};
pub use pipeline_ir::{Language, Liveness};
pub use program::{Block, Comparison, Op, Operator, Procedure, Site, Slot, Stop, Term, Undefined};
pub use runner::{FEW_ALTERNATIVES, MOST_ALTERNATIVES, Runner};
pub use system::*;
pub use tables::{Stepper, Tables};
