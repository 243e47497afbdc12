//! The salsa database: source files in, a resolved [`Model`] out.
//!
//! Every query is the size of a file. Other files read only a file's summary and links, which hold no offsets,
//! comments or expression bodies, so an edit to one of those re-runs nothing elsewhere. No query is ever part of a
//! cycle: files that refer to each other are linked together, by one query.

mod database;
mod files;
mod linking;
mod model;
mod parallel;
mod resolving;
mod roots;
mod visible;

pub use database::{Database, Db, Execution, Sight};
pub use files::{File, Format, Scope, Workspace, parse, sort_by_path};
pub use model::Model;
pub use parallel::{in_dependency_order, in_parallel};
pub use pipeline_names::{
    Access, Bounds, Declaration, Edge, EdgeKind, ElementId, Origin, Problem, Resolution, Way, small_integer,
};
pub use resolving::{Questionable, References, references};
pub use visible::Exports;
