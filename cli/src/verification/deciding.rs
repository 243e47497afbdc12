//! From the chosen cases to their results: one search for each subject, then the files of all cases in parallel.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail};
use pipeline_cases::{Blocked, Cases, Group};
use pipeline_diagnostics::{Diagnostic, codes};
use pipeline_ir::{Case, CaseHeading, Expression, Language};
use pipeline_model::{Database, in_parallel};
use pipeline_steps::{Options, System, lower};
use pipeline_tokens::Questions;
use pipeline_verification::{Decision, Progress, Replayer, Verdict, decide};
use pipeline_witness::{Report, Subject, Witness, qualified_case, report_json};

use super::artifacts::{remove_stale, write_witness};
use super::cache::Entry;
use super::{CaseResult, Engine, Folders, case_name};
use crate::execution::Ticker;
use crate::limits::Limits;
use crate::output::write_report;
use crate::render::printable;
use crate::session::Round;

/// A witness with more values than this would fill gigabytes.
const MOST_WITNESS_VALUES: usize = 10_000_000;
const NO_RUN: &str = "a witness is not a run of its model; this is a bug in pipeline";

pub(crate) struct Run<'a> {
    pub(crate) options: Options,
    pub(crate) engine: Engine,
    /// Ends the searches, and leaves their open cases inconclusive.
    pub(crate) is_interrupted: &'a AtomicBool,
    pub(crate) limits: &'a Limits,
    /// With none, nothing is written.
    pub(crate) folders: Option<&'a Folders>,
    /// The folder of the cache, which needs `folders` too.
    pub(crate) cache: Option<&'a Path>,
    pub(crate) is_chosen: &'a (dyn Fn(&CaseHeading) -> bool + Sync),
}

pub(super) struct Searched<'a> {
    pub(super) group: &'a Group,
    pub(super) cases: Vec<&'a Case>,
    pub(super) system: Arc<System>,
    pub(super) decisions: Vec<Decision>,
    pub(super) duration: Duration,
}

/// The results are in the order of `files`, and then of the text. With them come the warnings of the lowering.
pub(crate) fn decide_cases(
    round: &Round<'_>,
    files: &[&Cases],
    run: &Run<'_>,
) -> Result<(Vec<CaseResult>, Vec<Diagnostic>)> {
    let started = SystemTime::now();
    let groups = files.iter().flat_map(|cases| &cases.groups);
    let searched: Vec<_> = round
        .phase("search", || groups.filter_map(|group| search(round, group, run).transpose()).collect::<Result<_>>())?;
    if round.is_cancelled.load(Ordering::Relaxed) {
        return Ok(Default::default());
    }
    let replayers: Vec<_> = searched.iter().map(|searched| Replayer::new(&searched.system)).collect();
    let mut jobs: Vec<_> = searched
        .iter()
        .zip(&replayers)
        .flat_map(|pair| (0..pair.0.cases.len()).map(move |goal| (pair, goal)))
        .collect();
    jobs.sort_by_key(|((searched, _), goal)| {
        std::cmp::Reverse(searched.decisions[*goal].witness.as_ref().map(Vec::len))
    });
    let finish = |db: &Database, &((searched, replayer), goal): &_| {
        report(result(db, searched, replayer, goal, run)?, run, started)
    };
    let mut results =
        round.phase("witnesses", || in_parallel(round.db, &jobs, finish)).into_iter().collect::<Result<Vec<_>>>()?;
    for blocked in run.blocked(files) {
        results.push(report(blocked, run, started)?);
    }
    let is_in = |cases: &Cases, heading: &CaseHeading| {
        cases.headings().first().is_some_and(|first| first.span.file == heading.span.file)
    };
    let mut places = foldhash::HashMap::default();
    results.sort_by_cached_key(|CaseResult { heading, .. }| {
        (
            *places.entry(heading.span.file).or_insert_with(|| files.iter().position(|cases| is_in(cases, heading))),
            heading.span,
        )
    });
    let warnings = searched.iter().flat_map(|searched| searched.group.warnings.iter().chain(&searched.system.warnings));
    Ok((results, warnings.cloned().collect()))
}

/// The chosen cases as one Promela model, or why they cannot be lowered.
pub(crate) fn promela_of(files: &[&Cases], run: &Run<'_>) -> Result<Result<String, Vec<CaseResult>>> {
    let blocked = run.blocked(files);
    if !blocked.is_empty() {
        return Ok(Err(blocked));
    }
    let groups = files.iter().flat_map(|cases| &cases.groups).map(|group| (group, run.chosen(group)));
    let mut groups = groups.filter(|(_, cases)| !cases.is_empty());
    let (group, cases) = groups.next().context("there is no verification case to write as Promela")?;
    let system = lower(&group.subject, &cases, run.options);
    let names: Vec<_> = cases.iter().map(|case| case_name(system.language, &case.heading)).collect();
    if let Some((_, others)) = groups.next() {
        let (first, other) = (printable(&names[0]), case_name(system.language, &others[0].heading));
        bail!(
            "a Promela model has one subject, but `{first}` and `{}` have two: choose with --case",
            printable(&other)
        );
    }
    Ok(Ok(pipeline_promela::promela(&system, &names)))
}

impl Run<'_> {
    fn chosen<'g>(&self, group: &'g Group) -> Vec<&'g Case> {
        group.subject.cases.iter().filter(|case| (self.is_chosen)(&case.heading) && self.can_ask(case)).collect()
    }

    fn can_ask(&self, case: &Case) -> bool {
        case.liveness.is_none() || self.engine == Engine::Builtin
    }

    /// The results of the chosen cases that no search is about.
    fn blocked(&self, files: &[&Cases]) -> Vec<CaseResult> {
        let lowered = files.iter().flat_map(|cases| &cases.groups).flat_map(|group| &group.subject.cases);
        let refuse = |case: &Case| {
            let reason = Diagnostic::new(codes::NOT_VERIFIABLE, case.heading.span, "liveness is not handed to Spin");
            let reasons = vec![reason.with_help("decide this case with `--engine builtin`")];
            Blocked { heading: case.heading.clone(), language: Language::Sysml, is_error: false, reasons }
        };
        let refused: Vec<_> = lowered.filter(|case| !self.can_ask(case)).map(refuse).collect();
        let blocked = files.iter().flat_map(|cases| &cases.blocked).chain(&refused);
        blocked
            .filter(|blocked| (self.is_chosen)(&blocked.heading))
            .map(|blocked| blocked_result(blocked, self))
            .collect()
    }
}

fn search<'a>(round: &Round<'_>, group: &'a Group, run: &Run<'_>) -> Result<Option<Searched<'a>>> {
    let (start, subject) = (Instant::now(), &group.subject);
    let cases = run.chosen(group);
    if cases.is_empty() {
        return Ok(None);
    }
    let questions = Questions::new(subject, &cases, run.options);
    let system = questions.as_ref().map_or_else(|| lower(subject, &cases, run.options), |it| it.system().clone());
    let places: Vec<_> = cases.iter().map(|case| case.heading.span).collect();
    let entry = run.cache.zip(run.folders).map(|(cache, folders)| {
        Entry::new(cache, &cases.iter().map(|case| folders.of(&case.heading)).collect::<Vec<_>>(), &system, run)
            .asking(&questions)
    });
    let decisions = match entry.as_ref().and_then(|entry| entry.read(&system, &places)) {
        Some(decisions) => decisions,
        None => {
            round.count("search");
            let decisions = match run.engine {
                Engine::Builtin => with_progress(|progress| match &questions {
                    Some(questions) => questions.decide(&places, run.limits.bounds(), run.is_interrupted, progress),
                    None => decide(&system, &places, run.limits.bounds(), run.is_interrupted, progress),
                }),
                Engine::Spin => super::spin::decide(&system, &places, run.limits.bounds(), run.is_interrupted)?,
            };
            entry.inspect(|entry| entry.write(&decisions));
            decisions
        }
    };
    let (system, decisions) = match questions {
        Some(questions) => questions.record(decisions, MOST_WITNESS_VALUES).context(NO_RUN)?,
        None => (system, decisions),
    };
    Ok(Some(Searched { group, cases, system: system.into(), decisions, duration: start.elapsed() }))
}

pub(super) fn with_progress<Found>(search: impl FnOnce(&mut dyn FnMut(Progress)) -> Found) -> Found {
    // The search asks by itself whether to stop, so the ticker is never told to.
    let found = Ticker::watch(&AtomicBool::new(false), |ticker| {
        let (mut start, mut last) = (Instant::now(), 0);
        let mut show = |Progress { states, depth, bytes, .. }| {
            if states < std::mem::replace(&mut last, states) {
                // It has begun again, with wider states.
                start = Instant::now();
            }
            let rate = states as f64 / start.elapsed().as_secs_f64().max(0.1);
            ticker.show(|| format!("{states} states, {rate:.0} a second, depth {depth}, {} MiB", bytes >> 20));
        };
        search(&mut show)
    });
    found.expect("it is never told to stop")
}

pub(super) fn result(
    db: &Database,
    searched: &Searched<'_>,
    replayer: &Replayer<'_>,
    goal: usize,
    run: &Run<'_>,
) -> Result<CaseResult> {
    let (case, decision, system) = (searched.cases[goal], &searched.decisions[goal], &searched.system);
    let span = |expression: &Expression| searched.group.subject.sources.span(expression.site);
    let mut result = CaseResult {
        heading: case.heading.clone(),
        language: system.language,
        verdict: decision.verdict,
        options: system.options,
        tick: system.stated_tick(),
        states: decision.states,
        steps: decision.witness.as_ref().map(|choices| choices.len() - 1),
        condition: Some((span(&case.condition), case.seeks)),
        liveness: case.liveness.as_ref().map(|liveness| liveness.map(span)),
        lasso: decision.lasso,
        findings: decision.findings.clone(),
        table: Vec::new(),
        choices: None,
        artifacts: run.folders.map(|folders| folders.of(&case.heading)),
        duration: searched.duration,
    };
    let mut choices =
        decision.witness.as_ref().or(decision.lead_up.as_ref().filter(|_| decision.verdict == Verdict::Errored));
    if let Some(long) = choices.take_if(|choices| choices.len() * system.slots.len() > MOST_WITNESS_VALUES) {
        let message = format!("the run has {} steps, which is too many to write out", long.len() - 1);
        result.findings.push(Diagnostic::new(codes::UNWRITTEN_TRACE, case.heading.span, message));
    }
    result.choices = choices.map(|choices| (Arc::clone(system), choices.clone()));
    let moments = choices.map(|choices| replayer.follow(choices).context(NO_RUN)).transpose()?;
    let subject = Subject { system, case: &case.heading.name, name: &case.subject };
    let (passes, loops_to) = (decision.verdict == Verdict::Passed, result.loops_to());
    let witness = moments.as_deref().map(|run| Witness { subject, passes, run, loops_to });
    result.table = witness.filter(|witness| !witness.passes).map(|witness| witness.table()).unwrap_or_default();
    match (&result.artifacts, witness.filter(|_| decision.witness.is_some())) {
        (Some(folder), Some(witness)) => {
            result.findings.extend(write_witness(db, folder, searched.group, &case.heading, witness)?)
        }
        (Some(folder), None) => remove_stale(folder)?,
        (None, _) => {}
    }
    Ok(result)
}

pub(super) fn blocked_result(blocked: &Blocked, run: &Run<'_>) -> CaseResult {
    let is_limit = blocked.reasons.iter().all(|reason| reason.code == codes::UNDECIDED);
    CaseResult {
        heading: blocked.heading.clone(),
        language: blocked.language,
        verdict: if blocked.is_error {
            Verdict::Errored
        } else if is_limit {
            Verdict::Inconclusive
        } else {
            Verdict::NotSupported
        },
        options: run.options,
        tick: None,
        states: 0,
        steps: None,
        condition: None,
        liveness: None,
        lasso: None,
        findings: blocked.reasons.clone(),
        table: Vec::new(),
        choices: None,
        artifacts: run.folders.map(|folders| folders.of(&blocked.heading)),
        duration: Duration::ZERO,
    }
}

pub(super) fn report(result: CaseResult, run: &Run<'_>, started: SystemTime) -> Result<CaseResult> {
    let Some(folder) = &result.artifacts else { return Ok(result) };
    if result.condition.is_none() {
        remove_stale(folder)?;
    }
    let report = Report {
        case: &qualified_case(result.language, &result.heading.name),
        verdict: result.verdict,
        message: result.message(),
        options: result.options,
        tick: result.tick,
        method: if run.engine == Engine::Spin { "spin" } else { "bfs" },
        states: result.states as u64,
        steps: result.steps,
        timeout: run.limits.timeout,
        started,
        duration: result.duration,
    };
    write_report(&folder.join("report.json"), &report_json(&report))?;
    Ok(result)
}
