//! Judges the outcomes of translated activities against a record of what the UML activities compute.

mod baseline;
mod inputs;
mod judge;
mod matching;
mod pins;
mod record;
mod repeated_keys;
mod row;
mod values;

pub use baseline::Baseline;
pub use inputs::inputs;
pub use judge::{End, Observation, Seen, judge, judge_owned};
pub use pins::Pin;
pub use record::{Entry, Record};
pub use repeated_keys::ensure_unrepeated;
pub use row::{Bucket, Row, counts};
pub use values::{Datum, Features, Object, Results};
