//! The commands, one file each.

mod check;
mod completions;
mod draw;
pub(crate) mod emit;
pub(crate) mod explain;
pub(crate) mod explore;
mod referee;
mod replay;
mod run;
mod test;
mod verify;

use anyhow::Result;
use clap::Subcommand;

use crate::exit::Exit;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Parse, resolve and validate models
    Check(check::Arguments),
    /// Run an action, a state machine or a part along one schedule
    Run(run::Arguments),
    /// Find every outcome of every schedule
    Explore(explore::Arguments),
    /// Run every scenario, verification case, Gamma trace and snapshot of a UML translation
    Test(test::Arguments),
    /// Translate UML activities to SysML v2
    Emit(emit::Arguments),
    /// Check that translated UML activities compute what a record says
    Referee(referee::Arguments),
    /// Decide the verification cases of SysML v2 and Gamma models
    Verify(verify::Arguments),
    /// Check that a witness or a trace is a run of its model
    Replay(replay::Arguments),
    /// Serve an editor, by the Language Server Protocol on standard input and output
    Lsp(crate::lsp::Arguments),
    /// Draw an action, a state machine, a part or a witness
    Draw(draw::Arguments),
    /// Print the page of a diagnostic code, or list the codes
    Explain(explain::Arguments),
    /// Print the script that completes commands and options in a shell
    Completions(completions::Arguments),
}

impl Command {
    /// Then it has something to report after Ctrl-C.
    fn searches(&self) -> bool {
        matches!(self, Self::Run(_) | Self::Explore(_) | Self::Test(_) | Self::Referee(_) | Self::Verify(_))
    }

    pub(crate) fn run(self) -> Result<Exit> {
        if self.searches() {
            crate::signals::catch_interrupt()?;
        }
        match self {
            Self::Check(arguments) => check::run(arguments),
            Self::Run(arguments) => run::run(&arguments),
            Self::Explore(arguments) => explore::run(&arguments),
            Self::Test(arguments) => test::run(&arguments),
            Self::Referee(arguments) => referee::run(&arguments),
            Self::Emit(arguments) => emit::run(&arguments),
            Self::Verify(arguments) => verify::run(&arguments),
            Self::Replay(arguments) => replay::run(&arguments),
            Self::Lsp(arguments) => crate::lsp::run(&arguments),
            Self::Draw(arguments) => draw::run(&arguments),
            Self::Explain(arguments) => explain::run(&arguments),
            Self::Completions(arguments) => completions::run(&arguments),
        }
    }
}
