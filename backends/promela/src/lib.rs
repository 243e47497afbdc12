//! A step system as Promela, and the verdicts that Spin's trails give it.

mod arithmetic;
mod model;
mod scripted;
mod statements;
mod trail;
mod verdicts;

pub use model::{CUT, MARK, Model, promela};
pub use scripted::scripted;
pub use trail::{Event, Trail};
pub use verdicts::{Searched, decide};
