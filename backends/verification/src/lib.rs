//! Decides the goals of a step system with one search, and replays runs of it.

mod decide;
mod evidence;
mod liveness;
mod model;
mod pace;
mod replay;
mod searching;
mod slices;
mod survey;
mod verdict;

pub use decide::decide;
pub use evidence::{Conditions, Decision, Evidence};
pub use pipeline_search::{Bounds, Lasso, Progress};
pub use replay::{Claim, Demand, Replayed, Replayer, Script, Shortfall};
pub use survey::{Flaw, Survey, Wording, survey};
pub use verdict::{Verdict, explain, kind_of, stopped_short};
