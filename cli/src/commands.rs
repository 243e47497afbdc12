//! The commands, one file each.

mod check;
pub(crate) mod explain;

use anyhow::Result;
use clap::Subcommand;

use crate::exit::Exit;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Parse, resolve and validate models
    Check(check::Arguments),
    /// Print the page of a diagnostic code, or list the codes
    Explain(explain::Arguments),
}

impl Command {
    pub(crate) fn run(self) -> Result<Exit> {
        match self {
            Self::Check(arguments) => check::run(arguments),
            Self::Explain(arguments) => explain::run(&arguments),
        }
    }
}
