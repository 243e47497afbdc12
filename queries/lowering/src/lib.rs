//! From the resolved model to the IR.
//!
//! The query is the size of one entry, since an entry is instantiated whole. It runs in three passes: `declare` makes
//! the tree of instances and their slots, the `define` functions give each its values and behaviour, and `finish`
//! settles what depends on all assignments. Whatever a definition refers to outside itself joins the work on the way.

mod actions;
mod calls;
mod cases;
mod claims;
mod classes;
mod connectors;
mod constants;
mod constraints;
mod context;
mod declare;
mod entries;
mod expressions;
mod features;
mod finish;
mod functions;
mod given;
mod graphs;
mod hosts;
mod invariants;
mod names;
mod overriding;
mod properties;
mod request;
mod starts;
mod statements;
mod states;
mod subjects;
mod subsets;
mod times;
mod unheeded;
mod variants;

use pipeline_diagnostics::{Diagnostic, Span};
use pipeline_ir::{Observed, Program, Sources};
use pipeline_model::{Db, ElementId};

pub use cases::{LoweredCases, case_entry, case_heading, lower_cases, lower_part};
pub use entries::{behaviours, entries_named};
pub use properties::verification_cases;

/// What the command line adds to an entry, as the user wrote it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Request {
    /// `NAME=EXPR`
    pub set: Vec<String>,
    /// `Set(level = 3) to lamp at 5 [s]`
    pub send: Vec<String>,
    /// Dotted paths. Empty for all of the entry's own attributes and parameters.
    pub observe: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lowered {
    /// Fit to run only if there are no errors among the diagnostics, and no misuse.
    pub program: Program,
    pub sources: Sources,
    pub observed: Vec<Observed>,
    /// Refusals, which are errors, and warnings.
    pub diagnostics: Vec<Diagnostic>,
    /// What is wrong with the request.
    pub misuse: Option<String>,
    /// The declarations that the program was made from. An error in one of them may change its meaning.
    pub reached: Vec<Span>,
    /// The objects that no other holds, each with its declaration.
    roots: Vec<(pipeline_ir::ObjectId, ElementId)>,
}

/// Lowers an action, a state machine or a part, with all that it refers to.
pub fn lower(db: &dyn Db, entry: ElementId, request: Request) -> &Lowered {
    lower_entry(db, db.file(entry.file), entry, request)
}

/// For a picture, in which an action that is only a name still says something.
pub fn lower_as_written(db: &dyn Db, entry: ElementId) -> Lowered {
    context::lower_with(&pipeline_model::Model::new(db), entry, |lowering, _| lowering.keeps_empty_actions = true).0
}

#[salsa::tracked]
fn lower_entry(db: &dyn Db, _file: pipeline_model::File, entry: ElementId, request: Request) -> Lowered {
    let model = pipeline_model::Model::new(db);
    let (mut lowered, misuse) = context::lower_with(&model, entry, |lowering, instance| {
        lowering.asserts_all = true;
        lowering.apply(&request, instance)
    });
    match misuse {
        Some(Ok(observed)) => lowered.observed = observed,
        Some(Err(misuse)) => lowered.misuse = Some(misuse),
        None => {}
    }
    lowered
}
