//! `pipeline verify`

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use anyhow::{Result, ensure};
use clap::Args;
use foldhash::HashSet;
use globset::Glob;
use pipeline_cases::Cases;
use pipeline_diagnostics::{Diagnostic, Span, nearest_spelling};
use pipeline_ir::CaseHeading;
use pipeline_model::{Db, File};
use pipeline_steps::{Mode, Time};
use pipeline_verification::Verdict;
use quick_junit::TestSuite;

use super::check::check;
use super::draw::write_picture;
use crate::exit::Exit;
use crate::limits::Limits;
use crate::options::{Common, OutputFormat};
use crate::output::write_sealed;
use crate::render::{Sources, counted, printable};
use crate::report::Report;
use crate::session::{Job, Round};
use crate::verification::{
    CaseResult, DEFAULT_OUT, Engine, Folders, ReductionChoice, Run, Semantics, case_json, case_junit, case_text,
    cases_under, decide_cases, distinct, file_heading, find_part, mode_without, page, promela_of, selecting_names,
    survey_part,
};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Files, or folders to search [default: .]
    paths: Vec<PathBuf>,
    /// Only the cases with this simple or qualified name, which may hold * and ? (repeatable)
    #[arg(long = "case", value_name = "NAME")]
    cases: Vec<String>,
    /// Decide no case, but search this part or component for what never happens and for where it gets stuck
    #[arg(long, value_name = "PART", conflicts_with_all = ["cases", "shard", "html", "emit_promela"])]
    subject: Option<String>,
    /// Only every Nth case, starting with the Kth
    #[arg(long, value_name = "K/N", value_parser = shard)]
    shard: Option<(usize, usize)>,
    #[command(flatten)]
    semantics: Semantics,
    /// Where each case's folder goes
    #[arg(long, value_name = "DIR", default_value = DEFAULT_OUT)]
    out: PathBuf,
    /// Also write one page with the verdicts, on which a reader can step through each witness
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Decide nothing, but write the cases of one subject as a Promela model
    #[arg(long, value_name = "FILE", conflicts_with = "html")]
    emit_promela: Option<PathBuf>,
    /// Decide again even if nothing that a case depends on has changed
    #[arg(long)]
    no_cache: bool,
    /// Search without these reductions, or without any. The verdicts are the same
    #[arg(long, value_enum, value_name = "NAME", num_args = 0.., require_equals = true, value_delimiter = ',')]
    no_reduce: Option<Vec<ReductionChoice>>,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    common: Common,
}

fn shard(text: &str) -> Result<(usize, usize), String> {
    let numbers = text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
    numbers
        .filter(|(index, count)| (1..=*count).contains(index))
        .ok_or_else(|| "expected K/N with K from 1 to N, such as 2/4".into())
}

pub(crate) fn run(arguments: &Arguments) -> Result<Exit> {
    ensure!(
        arguments.subject.is_none() || arguments.semantics.engine == Engine::Builtin,
        "--subject needs `--engine builtin`"
    );
    arguments.semantics.check()?;
    ensure!(
        arguments.emit_promela.is_none() || !arguments.semantics.is_library(),
        "`--emit-promela` does not go with `--semantics library`: only `tick` and `clock` are written as Promela"
    );
    ensure!(
        arguments.subject.is_none() || !arguments.semantics.is_library(),
        "`--subject` does not go with `--semantics library`: write a case, or see what `explore` finds"
    );
    let cache = (!arguments.no_cache).then(|| arguments.out.join(".cache"));
    let job = Job {
        formats: &[OutputFormat::Junit],
        out: Some(&arguments.out),
        ..Job::new(&arguments.common, &arguments.paths)
    };
    job.run(|round| {
        let findings = round.phase("check", || check(round));
        let has_errors = findings.iter().chain(&round.project.unreadable).any(Diagnostic::is_error);
        if let Some(name) = &arguments.subject {
            let mut report = of_subject(round, arguments, name, has_errors)?;
            report.diagnostics =
                round.project.config.apply_levels(distinct(findings.into_iter().chain(report.diagnostics)));
            return Ok(report);
        }
        let (files, cases) = cases_of(round, arguments.semantics.options(Mode::Reduced).time);
        let headings: Vec<_> = cases.iter().flat_map(|cases| cases.headings()).collect();
        // A case that is asked for may be missing because of an error, which then says more.
        let chosen = choose(&headings, arguments, has_errors)?;
        let folders = Folders::new(round.db, &arguments.out, &files);
        let is_chosen = &|heading: &CaseHeading| chosen.contains(&heading.span);
        let run = Run { cache: cache.as_deref(), is_chosen, ..arguments.plain_run(round, &folders) };
        let (results, warnings) = match &arguments.emit_promela {
            None => decide_cases(round, &cases, &run)?,
            Some(path) => match promela_of(&cases, &Run { folders: None, engine: Engine::Spin, ..run })? {
                Ok(text) => return written(path, &text, round.project.config.apply_levels(findings)),
                Err(blocked) => (blocked, Vec::new()),
            },
        };
        if !results.is_empty() && arguments.emit_promela.is_none() {
            folders.ignore_by_default()?;
        }
        let of_cases = results.iter().flat_map(|result| result.findings.iter().cloned());
        let diagnostics =
            round.project.config.apply_levels(distinct(findings.into_iter().chain(warnings).chain(of_cases)));
        if let Some(path) = arguments.html.as_ref().filter(|_| !round.is_cancelled.load(Ordering::Relaxed)) {
            let html = round.phase("page", || page(round, &cases, &results, &diagnostics, &summary(&results)));
            write_picture(path, &html, ("<!--", "-->"))?;
        }
        Ok(Report { diagnostics, ..report(round, &results, arguments.common.format)? })
    })
}

impl Arguments {
    /// Of every case, and with no cache.
    fn plain_run<'a>(&'a self, round: &Round<'a>, folders: &'a Folders) -> Run<'a> {
        Run {
            options: self.semantics.options(mode_without(self.no_reduce.as_deref())),
            engine: self.semantics.engine,
            is_interrupted: if self.common.watch { round.is_cancelled } else { crate::signals::interrupt() },
            limits: &self.limits,
            folders: Some(folders),
            cache: None,
            is_chosen: &|_| true,
        }
    }
}

fn of_subject(round: &Round<'_>, arguments: &Arguments, name: &str, has_errors: bool) -> Result<Report> {
    let Some(part) = find_part(round, name, has_errors)? else { return Ok(Report::default()) };
    let folders = Folders::new(round.db, &arguments.out, &[round.db.file(part.heading.span.file)]);
    let in_full = arguments.common.format == OutputFormat::Human;
    let report = survey_part(round, &part, &arguments.plain_run(round, &folders), in_full)?;
    if arguments.out.exists() {
        folders.ignore_by_default()?;
    }
    Ok(report)
}

fn written(path: &Path, promela: &str, diagnostics: Vec<Diagnostic>) -> Result<Report> {
    let name = path.display().to_string();
    // `--emit-promela *.sysml` would otherwise replace the first model.
    let is_marked = |old: Vec<u8>| old.is_empty() || old.starts_with(pipeline_promela::MARK.as_bytes());
    let is_ours = !path.is_file() || std::fs::read(path).is_ok_and(is_marked);
    ensure!(is_ours, "{} was not written by `--emit-promela`: remove it, or name another file", printable(&name));
    write_sealed(path, promela, ("/*", "*/"))?;
    let mut report = Report { diagnostics, text: format!("Written to {}.\n", printable(&name)), ..Report::default() };
    report.json.insert("promela".into(), name.into());
    Ok(report)
}

/// The named files that have cases, and their cases.
pub(crate) fn cases_of<'db>(round: &Round<'db>, time: Time) -> (Vec<File>, Vec<&'db Cases>) {
    let files: Vec<_> = round.files().collect();
    round.phase("lower", || pipeline_model::in_parallel(round.db, &files, |db, file| _ = cases_under(db, *file, time)));
    files
        .into_iter()
        .map(|file| (file, cases_under(round.db, file, time)))
        .filter(|(_, cases)| !cases.headings().is_empty())
        .unzip()
}

fn choose(headings: &[&CaseHeading], arguments: &Arguments, has_errors: bool) -> Result<HashSet<Span>> {
    let mut matching = HashSet::default();
    for pattern in &arguments.cases {
        let glob = Glob::new(pattern).ok().map(|glob| glob.compile_matcher());
        let matches = |name: &String| name == pattern || glob.as_ref().is_some_and(|glob| glob.is_match(name));
        let found: Vec<_> = headings.iter().filter(|heading| selecting_names(heading).iter().any(matches)).collect();
        let near =
            || nearest_spelling(pattern, headings.iter().filter_map(|heading| heading.name.last()).map(String::as_str));
        ensure!(
            has_errors || !found.is_empty(),
            "no verification case matches `{}`{}",
            printable(pattern),
            near().map(|near| format!("; did you mean `{}`?", printable(near))).unwrap_or_default()
        );
        matching.extend(found.iter().map(|heading| heading.span));
    }
    let (index, count) = arguments.shard.unwrap_or((1, 1));
    let spans = headings
        .iter()
        .map(|heading| heading.span)
        .filter(|span| arguments.cases.is_empty() || matching.contains(span));
    Ok(spans.skip(index - 1).step_by(count).collect())
}

fn report(round: &Round<'_>, results: &[CaseResult], format: OutputFormat) -> Result<Report> {
    let sources = Sources::new(round.db);
    let mut report =
        Report { exit: results.iter().map(CaseResult::exit).max().unwrap_or_default(), ..Report::default() };
    report.json.insert("cases".into(), results.iter().map(|result| case_json(&sources, result)).collect());
    for of_file in results.chunk_by(|left, right| left.heading.span.file == right.heading.span.file) {
        let path = sources.path(of_file[0].heading.span.file);
        report.text += &file_heading(&path, of_file);
        for result in of_file {
            report.text += &case_text(&sources, result, format == OutputFormat::Human)?;
        }
        let mut suite = TestSuite::new(path);
        suite.add_test_cases(of_file.iter().map(|result| case_junit(&sources, result)));
        report.junit.push(suite);
    }
    _ = writeln!(report.text, "{}", summary(results));
    Ok(report)
}

fn summary(results: &[CaseResult]) -> String {
    let verdicts = [Verdict::Passed, Verdict::Failed, Verdict::Inconclusive, Verdict::NotSupported, Verdict::Errored];
    let counts =
        verdicts.map(|verdict| (results.iter().filter(|result| result.verdict == verdict).count(), verdict.word()));
    let tally: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}")).collect();
    match results.len() {
        0 => "No verification cases.".to_owned(),
        count => format!("Verified {}: {}.", counted(count, "case"), tally.join(", ")),
    }
}
