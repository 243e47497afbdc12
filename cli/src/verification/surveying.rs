//! `verify --subject`: the findings that need no property, and the files of their witnesses.

use std::fmt::Write;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use anyhow::{Result, bail};
use pipeline_cases::{Group, Part, parts, stand_in};
use pipeline_diagnostics::{Code, Diagnostic, Span, codes, nearest_spelling};
use pipeline_ir::CaseHeading;
use pipeline_model::{Database, Db};
use pipeline_steps::{State, lower_for_survey};
use pipeline_verification::{Decision, Replayer, Survey, Verdict, Wording, survey};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde_json::json;

use super::artifacts::remove_folder;
use super::deciding::{Searched, blocked_result, report, result, with_progress};
use super::display::steps_text;
use super::{CaseResult, Run, case_json, case_junit, case_name, file_heading};
use crate::exit::Exit;
use crate::render::{Sources, counted, printable};
use crate::report::Report;
use crate::session::Round;

/// The codes that have witnesses, and the names of those, which are numbered from 1.
const WITNESSED: [(Code, &str); 2] = [(codes::ALWAYS_LOST, "AlwaysLost"), (codes::NEVER_LEFT, "NeverLeft")];
const MOST_NOTES: usize = 8;

/// None if there are errors, which may be why it is missing.
pub(crate) fn find_part<'db>(round: &Round<'db>, name: &str, has_errors: bool) -> Result<Option<Part<'db>>> {
    let (files, sources): (Vec<_>, _) = (round.files().collect(), Sources::new(round.db));
    let listed = |parts: &[Part<'_>]| -> String {
        let line = |part: &Part<'_>| {
            let (name, path) = (case_name(part.language, &part.heading), sources.path(part.heading.span.file));
            format!("\n  {} in {}", printable(&name), printable(&path))
        };
        parts.iter().take(20).map(line).collect()
    };
    let mut meant = parts(round.db, &files, Some(name));
    if meant.len() > 1 {
        bail!("say which is meant, by its qualified name or by naming one file:{}", listed(&meant));
    }
    if meant.is_empty() && !has_errors {
        let all = parts(round.db, &files, None);
        let names = all.iter().filter_map(|part| part.heading.name.last()).map(String::as_str);
        let hint = match nearest_spelling(name.rsplit([':', '.']).next().unwrap_or(name), names) {
            Some(near) => format!("; did you mean `{}`?", printable(near)),
            None if all.is_empty() => String::new(),
            None => format!("; there are:{}", listed(&all)),
        };
        bail!("no part or component is named `{}`{hint}", printable(name));
    }
    Ok(meant.pop())
}

/// The part that a witness is about, if its name is that of a finding.
pub(crate) fn part_of_finding(witness: &str) -> Option<(&str, &str)> {
    let (part, last) = witness.rsplit_once("::").or_else(|| witness.rsplit_once('.'))?;
    let stem = last.trim_end_matches(|it: char| it.is_ascii_digit());
    WITNESSED.iter().any(|(_, known)| *known == stem).then_some((part, last))
}

struct Finding {
    diagnostic: Diagnostic,
    witness: Option<CaseResult>,
}

/// With `in_full`, the text has the steps of each witness.
pub(crate) fn survey_part(round: &Round<'_>, part: &Part<'_>, run: &Run<'_>, in_full: bool) -> Result<Report> {
    let (overall, findings, warnings) = match round.phase("lower", || part.lower(round.db)) {
        Ok(group) => search(round, &part.heading, &group, run)?,
        Err(blocked) => (blocked_result(&blocked, run), Vec::new(), Vec::new()),
    };
    let (sources, is_whole) = (Sources::new(round.db), overall.verdict == Verdict::Passed);
    let path = sources.path(part.heading.span.file);
    let mut text = file_heading(&path, std::slice::from_ref(&overall));
    for (finding, witness) in findings.iter().filter_map(|it| Some((&it.diagnostic, it.witness.as_ref()?))) {
        let steps = counted(witness.steps.unwrap_or_default(), "step");
        _ = writeln!(text, "{:<13} {} (witness of {steps})", finding.code.word(), printable(&finding.message));
        text.extend(in_full.then(|| format!("\n{}", steps_text(witness))));
    }
    if !is_whole {
        _ = writeln!(text, "{:<13} {}", overall.verdict.word(), printable(&overall.detail()));
        text.extend((in_full && !overall.table.is_empty()).then(|| format!("\n{}", steps_text(&overall))));
    }
    let (states, count) = (counted(overall.states, "state"), counted(findings.len(), "finding"));
    let extent = if is_whole { "" } else { ", which are not all" };
    _ = writeln!(text, "Searched `{}` in {states}{extent}: {count}.", printable(&overall.name()));

    let exit = overall.exit().max(if findings.is_empty() { Exit::Success } else { Exit::Findings });
    let mut report = Report { text, exit, ..Report::default() };
    let mut subject = case_json(&sources, &overall);
    subject["complete"] = is_whole.into();
    subject["verdict"] = (if findings.is_empty() { overall.verdict } else { Verdict::Failed }).word().into();
    report.json.insert("subject".into(), subject);
    report.json.insert("findings".into(), findings.iter().map(|finding| finding.json(&sources)).collect());
    let mut suite = TestSuite::new(path);
    suite.add_test_case(case_junit(&sources, &overall)).add_test_cases(findings.iter().map(|it| it.junit(&sources)));
    report.junit.push(suite);
    let diagnostics = warnings.into_iter().chain(overall.findings);
    let of_findings =
        |it: Finding| [it.diagnostic].into_iter().chain(it.witness.into_iter().flat_map(|it| it.findings));
    report.diagnostics = diagnostics.chain(findings.into_iter().flat_map(of_findings)).collect();
    Ok(report)
}

/// Whether every run was followed, the findings, and the warnings of the lowering.
fn search(
    round: &Round<'_>,
    heading: &CaseHeading,
    group: &Group,
    run: &Run<'_>,
) -> Result<(CaseResult, Vec<Finding>, Vec<Diagnostic>)> {
    let (db, subject, started, start) = (round.db, &group.subject, SystemTime::now(), Instant::now());
    let system = Arc::new(lower_for_survey(subject, run.options));
    round.count("search");
    let Survey { mut decision, flaws, unseen } = round.phase("search", || {
        with_progress(|progress| survey(&system, heading.span, run.limits.bounds(), run.is_interrupted, progress))
    });
    let wording = Wording {
        outline: &system.outline,
        span_of: &|state: &State| subject.sources.span(subject.program.states[state.id].site),
        is_allowed: &|code, span| is_allowed(round, code, span),
    };
    if let Some(reason) = decision.findings.first_mut() {
        let hints = wording.diagnostics(&unseen).into_iter().take(MOST_NOTES);
        reason.notes.extend(hints.map(|(_, hint)| format!("in the runs that were followed, {}", hint.message)));
    }
    let (replayer, duration, states) = (Replayer::new(&system), start.elapsed(), decision.states);
    let result_of = |db: &Database, heading, decision, run: &Run<'_>| {
        let (case, system) = (stand_in(subject, heading), Arc::clone(&system));
        let searched = Searched { group, cases: vec![&case], system, decisions: vec![decision], duration };
        report(result(db, &searched, &replayer, 0, run)?, run, started)
    };
    let mut counts = [0; WITNESSED.len()];
    let mut next_witness = |kind: usize| {
        counts[kind] += 1;
        let name = format!("{}{}", WITNESSED[kind].1, counts[kind]);
        CaseHeading { name: [heading.name.clone(), vec![name]].concat(), ..*heading }
    };
    let mut findings = Vec::new();
    for (position, diagnostic) in wording.diagnostics(flaws.iter().map(|(flaw, _)| flaw)) {
        let kind = WITNESSED.iter().position(|(code, _)| *code == diagnostic.code);
        let witness = kind.zip(flaws[position].1.clone()).map(|(kind, choices)| {
            result_of(db, next_witness(kind), Decision::witnessed(&system, 0, states, choices), run)
        });
        findings.push(Finding { diagnostic, witness: witness.transpose()? });
    }
    for (folders, kind) in run.folders.into_iter().flat_map(|it| (0..WITNESSED.len()).map(move |kind| (it, kind))) {
        while remove_folder(&folders.of(&next_witness(kind)))? {}
    }
    let overall = result_of(db, heading.clone(), decision, &Run { folders: None, ..*run })?;
    Ok((overall, findings, group.warnings.iter().chain(&system.warnings).cloned().collect()))
}

fn is_allowed(round: &Round<'_>, code: Code, span: Span) -> bool {
    let finding = Diagnostic::new(code, span, "");
    pipeline_check::allowances(round.db.file(span.file).text(round.db))(&finding)
        || round.project.config.apply_levels(vec![finding]).is_empty()
}

impl Finding {
    fn json(&self, sources: &Sources<'_>) -> serde_json::Value {
        let (location, witness) = (sources.location(self.diagnostic.span()), self.witness.as_ref());
        json!({
            "code": self.diagnostic.code.word(),
            "message": self.diagnostic.message,
            "file": location.file,
            "line": location.line,
            "steps": witness.and_then(|witness| witness.steps),
            "artifacts": witness.and_then(|it| it.artifacts.as_ref()).map(|folder| folder.display().to_string()),
        })
    }

    fn junit(&self, sources: &Sources<'_>) -> TestCase {
        let (location, mut status) =
            (sources.location(self.diagnostic.span()), TestCaseStatus::non_success(NonSuccessKind::Failure));
        status.set_type(self.diagnostic.code.word()).set_message(format!("{}:{}", location.file, location.line));
        self.witness.iter().for_each(|witness| _ = status.set_description(steps_text(witness)));
        let mut case = TestCase::new(&self.diagnostic.message, status);
        case.set_classname(location.file);
        case
    }
}
