//! The options that all commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ValueEnum};

#[derive(Args, Clone)]
pub(crate) struct Common {
    /// How to print the results
    #[arg(long, value_enum, default_value_t = OutputFormat::Human)]
    pub(crate) format: OutputFormat,
    /// Stay running, and after each edit redo only what it affects
    #[arg(long)]
    pub(crate) watch: bool,
    /// Use this standard library instead of the embedded one
    #[arg(long, value_name = "DIR")]
    pub(crate) library: Option<PathBuf>,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    pub(crate) jobs: Option<NonZeroUsize>,
    /// Add the time of each phase, and how many queries of each kind ran
    #[arg(long)]
    pub(crate) stats: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum OutputFormat {
    /// Each finding with its source lines
    Human,
    /// One line for each finding
    Short,
    /// One object; with --watch, one line for each round
    Json,
    /// SARIF 2.1.0, for code scanning (check only)
    Sarif,
    /// Annotations for GitHub Actions (check only)
    Github,
    /// JUnit XML (check, verify, test and referee)
    Junit,
}
