//! The options of `--semantics library`, and what cannot go with it.

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use pipeline_cases::Cases;
use pipeline_ir::Environment;
use pipeline_model::{Db, File};
use pipeline_steps::Time;

use super::{Engine, Semantics, TimeChoice};

const USUAL_QUEUE: u16 = 4;

#[derive(Args, Clone, Copy, Default)]
pub(super) struct Surroundings {
    /// Under `library`, when the environment may send [default: free]
    #[arg(long, value_enum, value_name = "WHEN")]
    environment: Option<EnvironmentChoice>,
    /// Under `library`, send nothing while this many items wait at one part. A case that meets the bound is not proved [default: 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    max_queue: Option<u16>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum EnvironmentChoice {
    /// Between any two moves
    Free,
    /// Only once the subject has come to rest
    Patient,
}

impl Surroundings {
    pub(super) fn environment(self) -> Environment {
        Environment {
            is_patient: self.environment == Some(EnvironmentChoice::Patient),
            most_waiting: self.max_queue.unwrap_or(USUAL_QUEUE),
        }
    }
}

impl Semantics {
    pub(crate) fn is_library(self) -> bool {
        self.time == TimeChoice::Library
    }

    /// Refuses the options that would otherwise be passed over.
    pub(crate) fn check(self) -> Result<()> {
        let Surroundings { environment, max_queue } = self.surroundings;
        let (is_library, only) = (self.is_library(), "needs `--semantics library`");
        ensure!(is_library || environment.is_none(), "`--environment` {only}");
        ensure!(is_library || max_queue.is_none(), "`--max-queue` {only}");
        let not = "does not go with `--semantics library`";
        ensure!(
            !is_library || self.priority.is_none(),
            "`--priority` {not}, where a substate's transition always goes first"
        );
        ensure!(!is_library || self.ports.is_none(), "`--ports` {not}, where items wait in the queue of their part");
        ensure!(
            !is_library || self.engine == Engine::Builtin,
            "`--engine spin` {not}: only `tick` and `clock` are written as Promela"
        );
        Ok(())
    }
}

/// The cases of a file, lowered for this semantics.
pub(crate) fn cases_under(db: &dyn Db, file: File, time: Time) -> &Cases {
    match time {
        Time::Library(_) => pipeline_cases::library_cases(db, file),
        Time::Tick | Time::Clock => pipeline_cases::cases(db, file),
    }
}
