//! The exit statuses that scripts rely on.

use std::process::ExitCode;

/// In order of precedence: of two, the later is reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exit {
    #[default]
    Success,
    /// No findings, but a bound or a refusal left something open.
    Undecided,
    Findings,
    /// Also a file that cannot be read or written.
    Misuse,
    Bug,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Success => 0,
            Exit::Findings => 1,
            Exit::Misuse => 2,
            Exit::Undecided => 3,
            Exit::Bug => 101,
        })
    }
}
