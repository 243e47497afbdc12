//! What `verify`, `replay` and `test` share: choosing cases, deciding them, and writing and showing the results.

mod artifacts;
mod cache;
mod deciding;
mod display;
mod library;
mod page;
mod reductions;
mod replaying;
mod spin;
mod surveying;

use std::sync::Arc;
use std::time::Duration;

use clap::{Args, ValueEnum};
use pipeline_diagnostics::{Diagnostic, Span};
use pipeline_ir::{CaseHeading, Language};
use pipeline_steps::{Liveness, Mode, Options, Ports, Priority, System, Time, ratio, segment};
use pipeline_verification::{Lasso, Verdict};
use pipeline_witness::Row;

pub(crate) use self::artifacts::{DEFAULT_OUT, Folders};
pub(crate) use self::deciding::{Run, decide_cases, promela_of};
pub(crate) use self::display::{case_json, case_junit, case_text, file_heading};
pub(crate) use self::library::cases_under;
pub(crate) use self::page::page;
pub(crate) use self::reductions::{ReductionChoice, mode_without};
pub(crate) use self::replaying::{Outcome, Replay, Status, replay_finding, replay_listing, replay_trace};
pub(crate) use self::surveying::{find_part, part_of_finding, survey_part};
use crate::exit::Exit;

/// The variants of the SysML semantics. A Gamma model has none.
#[derive(Args, Clone, Copy, Default)]
pub(crate) struct Semantics {
    /// What a step is, and how time passes
    #[arg(long = "semantics", value_enum, default_value_t, value_name = "NAME")]
    time: TimeChoice,
    /// Whether inner or outer transitions win [default: bottom-up]
    #[arg(long, value_enum)]
    priority: Option<PriorityChoice>,
    /// What a port holds [default: slot]
    #[arg(long, value_enum)]
    ports: Option<PortsChoice>,
    #[command(flatten)]
    surroundings: library::Surroundings,
    /// What searches
    #[arg(long, value_enum, default_value_t)]
    pub(crate) engine: Engine,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum TimeChoice {
    /// One tick after each step
    #[default]
    Tick,
    /// Any wait up to the next deadline, before each step
    Clock,
    /// The moves of `explore`, with the environment free to send
    Library,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum PriorityChoice {
    BottomUp,
    TopDown,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum PortsChoice {
    /// One item, for one step
    Slot,
    /// A queue of two items
    Fifo,
}

#[derive(Clone, Copy, Default, PartialEq, Hash, ValueEnum)]
pub(crate) enum Engine {
    #[default]
    Builtin,
    /// Spin and a C compiler, from the PATH
    Spin,
}

impl Semantics {
    pub(crate) fn options(self, mode: Mode) -> Options {
        Options {
            time: match self.time {
                TimeChoice::Tick => Time::Tick,
                TimeChoice::Clock => Time::Clock,
                TimeChoice::Library => Time::Library(self.surroundings.environment()),
            },
            priority: if self.priority == Some(PriorityChoice::TopDown) {
                Priority::TopDown
            } else {
                Priority::BottomUp
            },
            ports: if self.ports == Some(PortsChoice::Fifo) { Ports::Fifo } else { Ports::Slot },
            mode,
        }
    }
}

/// All that is reported of one case.
pub(crate) struct CaseResult {
    pub(crate) heading: CaseHeading,
    language: Language,
    pub(crate) verdict: Verdict,
    options: Options,
    tick: Option<ratio::Exact>,
    states: usize,
    /// The length of the witness.
    steps: Option<usize>,
    /// The property's condition, and the value that a witness gives it.
    condition: Option<(Span, bool)>,
    liveness: Option<Liveness<Span>>,
    lasso: Option<Lasso>,
    pub(crate) findings: Vec<Diagnostic>,
    /// A counterexample, or the run up to an error.
    table: Vec<Row>,
    /// The choices of that run, or of a witness, and the system in which they are made.
    choices: Option<(Arc<System>, Vec<u32>)>,
    artifacts: Option<std::path::PathBuf>,
    pub(crate) duration: Duration,
}

impl CaseResult {
    pub(crate) fn name(&self) -> String {
        case_name(self.language, &self.heading)
    }

    pub(crate) fn exit(&self) -> Exit {
        match self.verdict {
            Verdict::Passed => Exit::Success,
            Verdict::Failed | Verdict::Errored => Exit::Findings,
            Verdict::Inconclusive | Verdict::NotSupported => Exit::Undecided,
        }
    }

    fn loops_to(&self) -> Option<usize> {
        self.lasso.map(|lasso| lasso.loops_to)
    }

    pub(crate) fn message(&self) -> Option<&str> {
        self.findings.first().map(|finding| finding.message.as_str())
    }
}

/// Qualified, as its language writes that.
pub(crate) fn case_name(language: Language, heading: &CaseHeading) -> String {
    heading.name.iter().map(|name| segment(name)).collect::<Vec<_>>().join(if language == Language::Gamma {
        "."
    } else {
        "::"
    })
}

/// The names by which `--case` selects a case: simple, and qualified in either way.
pub(crate) fn selecting_names(heading: &CaseHeading) -> [String; 4] {
    let simple = heading.name.last().cloned().unwrap_or_default();
    [simple, heading.name.join("::"), heading.name.join("."), case_name(Language::Sysml, heading)]
}

/// Each finding once, in the order of first appearance. The cases of a subject often share theirs.
pub(crate) fn distinct(findings: impl IntoIterator<Item = Diagnostic>) -> Vec<Diagnostic> {
    let mut seen = foldhash::HashSet::default();
    findings
        .into_iter()
        .filter(|finding| seen.insert((finding.code, finding.span(), finding.message.clone())))
        .collect()
}
