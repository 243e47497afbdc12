//! Verification cases and Gamma traces, as tests. Nothing is written for them.

use anyhow::Result;
use pipeline_diagnostics::{Diagnostic, codes};
use pipeline_model::Format;
use pipeline_steps::Options;

use super::{Status, Tested};
use crate::commands::verify::cases_of;
use crate::exit::Exit;
use crate::limits::Limits;
use crate::session::Round;
use crate::verification::{Engine, Replay, Run, decide_cases, distinct, replay_trace};

fn status(exit: Exit) -> Status {
    match exit {
        Exit::Success => Status::Passed,
        Exit::Undecided => Status::Undecided,
        Exit::Findings | Exit::Misuse | Exit::Bug => Status::Failed,
    }
}

pub(super) fn verification_cases(round: &Round<'_>, limits: &Limits) -> Result<Vec<Tested>> {
    let run = Run {
        options: Options::default(),
        engine: Engine::Builtin,
        is_interrupted: round.is_cancelled,
        limits,
        folders: None,
        cache: None,
        is_chosen: &|_| true,
    };
    let (results, _) = decide_cases(round, &cases_of(round, run.options.time).1, &run)?;
    let mut shown = Vec::<Diagnostic>::new();
    let tested = results.into_iter().map(|result| {
        let mut findings = distinct(result.violation().into_iter().chain(result.findings.iter().cloned()));
        findings.retain(|finding| !shown.contains(finding));
        shown.extend(findings.iter().cloned());
        Tested {
            kind: "case",
            name: result.name(),
            status: status(result.exit()),
            details: vec![result.detail()],
            findings,
        }
    });
    Ok(tested.collect())
}

pub(super) fn traces(round: &Round<'_>, limits: &Limits) -> Result<Vec<Tested>> {
    let replay =
        Replay { db: round.db, options: Options::default(), spin: None, limits, must_reach_goal: false, folders: None };
    let mut tests = Vec::new();
    for file in round.files().filter(|file| file.format(round.db) == Format::Gamma) {
        for trace in pipeline_cases::traces(round.db, file) {
            let outcome = replay_trace(&replay, trace)?;
            let (status, details) = (status(outcome.status.exit()), vec![outcome.message]);
            tests.push(Tested { kind: "trace", name: trace.name.clone(), status, details, findings: outcome.findings });
        }
        // A syntax error may have swallowed a whole trace or case, which must not go missing in silence.
        let mut errors = pipeline_cases::check_gamma(round.db, file);
        errors.retain(|finding| finding.code == codes::SYNTAX_ERROR || finding.code == codes::GAMMA_DIALECT);
        if let Some(first) = errors.first() {
            let (name, details) = (file.path(round.db).display().to_string(), vec![first.message.clone()]);
            tests.push(Tested { kind: "trace", name, status: Status::Failed, details, findings: errors });
        }
    }
    Ok(tests)
}
