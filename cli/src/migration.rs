//! What the commands for UML models share.

mod observing;
mod snapshots;

pub(crate) use self::observing::Observer;
pub(crate) use self::snapshots::{SNAPSHOT, Snapshot, snapshot};
