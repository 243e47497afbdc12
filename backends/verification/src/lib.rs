//! Decides the goals of a step system with one search, and replays runs of it.

mod decide;
mod model;
mod replay;
mod verdict;

pub use decide::{Decision, decide};
pub use pipeline_search::{Bounds, Progress};
pub use replay::{Claim, Demand, Replayed, Replayer, Script};
pub use verdict::{Verdict, explain};
