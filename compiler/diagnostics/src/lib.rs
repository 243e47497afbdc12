//! The one type in which every pass reports a finding. It is data: turning it into text is the command line's job.

pub mod codes;
mod diagnostic;
mod span;
mod spelling;

pub use codes::Code;
pub use diagnostic::{Diagnostic, Fix, Label, Severity};
pub use span::{FileId, Span, TextRange};
pub use spelling::nearest_spelling;
