//! What the commands for UML models share.

mod activities;
mod emitted;
mod observing;
mod snapshots;

pub(crate) use self::activities::{Named, RulesOption, activities, uml_files};
pub(crate) use self::emitted::{contents, difference, ensure_unedited, stale_files};
pub(crate) use self::observing::Observer;
pub(crate) use self::snapshots::{SNAPSHOT, Snapshot, snapshot};
