//! A step system as Promela, and Spin as a second, independent search of it.

mod arithmetic;
mod model;
mod scripted;
mod spin;
mod statements;
mod trail;

pub use model::{MARK, promela};
pub use scripted::scripted;
pub use spin::decide;
