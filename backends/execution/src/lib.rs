//! Runs actions and state machines by the token semantics of the standard library: along one schedule, or all.
//!
//! It sees the IR and its side table alone, and never prints.

mod explore;
mod outcome;
mod pack;
mod plan;
mod run;
mod schedule;
mod show;
mod step;
mod trace;
mod world;

use pipeline_ir::Observed;

pub use explore::open::{Answer, Deed, Gap, Item, Open, Position, Teller, Told};
pub use explore::{Cause, Endless, Exploration, Reduction, explore};
pub use outcome::{End, Outcome, Stop, Waiting};
pub use pipeline_search::{Bound, Bounds, Progress};
pub use run::{Run, run};
pub use schedule::Schedule;
pub use show::{Shown, ShownObject};
pub use trace::{Event, EventKind};

/// What a run or a search reports, and how far it goes.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// Outcomes are told apart by these.
    pub observed: Vec<Observed>,
    /// Also by the states entered.
    pub visits: bool,
    /// Also by every object that was created, whether or not anything still refers to it.
    pub objects: bool,
    /// The seconds at which the clock stops.
    pub until: Option<f64>,
    /// For a run, states count as moves.
    pub bounds: Bounds,
}
