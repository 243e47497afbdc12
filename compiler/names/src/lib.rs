//! Name resolution as KerML defines it (KerML 8.2.3.5), over summaries of declarations.
//!
//! A [`Summary`] is what other files may know of a file. [`link`] resolves the references in the summaries of files
//! that depend on each other, settling their cycles itself, and gives their [`Links`]. A [`Resolver`] then answers
//! any question about names from summaries and links. This is a crate of its own, apart from the queries that call
//! it, because the standard library is linked when the program is built.

mod links;
mod literals;
mod resolver;
mod summary;
mod term;

pub use links::{Edge, EdgeKind, ElementId, Links, Part};
pub use literals::{Bounds, PowerFactor, small_integer};
pub use resolver::{Access, Closure, Origin, Problem, Resolution, Resolver, Shortcut, Way, World, link};
pub use summary::{Declaration, Summary, summarise};
pub use term::Term;
