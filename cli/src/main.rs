//! The `pipeline` binary: files, watching and rendering. The rules of the languages are elsewhere.

mod commands;
mod execution;
mod exit;
mod limits;
mod lsp;
mod migration;
mod options;
mod output;
mod project;
mod render;
mod report;
mod session;
mod signals;
mod verification;
mod watch;

use std::panic;
use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::exit::Exit;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Checks, runs and verifies SysML v2 models
#[derive(Parser)]
#[command(name = "pipeline", version, long_version = long_version())]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

fn long_version() -> &'static str {
    format!("{} (standard library {})", env!("CARGO_PKG_VERSION"), pipeline_library::RELEASE).leak()
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    signals::survive_size_limit();
    panic::set_hook(Box::new(|info| {
        anstream::eprintln!("error: pipeline {} {info}", env!("CARGO_PKG_VERSION"));
        anstream::eprintln!(
            "This is a bug in pipeline, not in your model. Please report it, with the model and this message."
        );
    }));
    let exit = match panic::catch_unwind(move || arguments.command.run()) {
        Ok(Ok(exit)) => exit,
        Ok(Err(error)) => {
            anstream::eprintln!("error: {error:#}");
            Exit::Misuse
        }
        Err(_) => Exit::Bug,
    };
    exit.into()
}
