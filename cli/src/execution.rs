//! What `run`, `explore` and `test` share: finding and lowering an entry, and reporting what it does.

mod findings;
mod outcomes;
mod scenario;
mod ticker;
mod trace;

use anyhow::{Result, bail};
use clap::Args;
use pipeline_diagnostics::{Diagnostic, Span, nearest_spelling};
use pipeline_execution::Setup;
use pipeline_lowering::{Lowered, Request, behaviours, entries_named, lower};
use pipeline_model::{Database, Db, ElementId, File, Model};

pub(crate) use self::outcomes::Presenter;
pub(crate) use self::scenario::{Judgement, Scenario};
pub(crate) use self::ticker::Ticker;
pub(crate) use self::trace::Trace;
use crate::limits::Limits;
use crate::render::printable;
use crate::report::Report;
use crate::session::Round;
use crate::verification::distinct;

/// The options that say what is run.
#[derive(Args, Default)]
pub(crate) struct EntryOptions {
    /// The action, state machine or part to run, by its qualified name or the end of that [default: the only one]
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Give an input or an attribute its first value (repeatable)
    #[arg(long, value_name = "NAME=EXPR")]
    set: Vec<String>,
    /// Queue a signal, such as 'Set(level = 3)', optionally with 'to PART', 'via PORT' or 'at 5 [s]' (repeatable)
    #[arg(long, value_name = "SIGNAL")]
    send: Vec<String>,
    /// Stop the clock there, after what is due exactly then
    #[arg(long, value_name = "SECONDS", value_parser = instant)]
    until: Option<f64>,
    /// Report, and tell outcomes apart by, only these values (repeatable) [default: the entry's own]
    #[arg(long, value_name = "NAME")]
    observe: Vec<String>,
    /// Also report, and tell outcomes apart by, the states entered
    #[arg(long)]
    visits: bool,
    #[command(flatten)]
    limits: Limits,
}

fn instant(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|seconds| (0.0..1e24).contains(seconds))
        .ok_or_else(|| "expected a number of seconds, such as 60 or 0.5".into())
}

/// An entry that can be run.
pub(crate) struct Ready<'db> {
    pub(crate) name: String,
    pub(crate) lowered: &'db Lowered,
    pub(crate) setup: Setup,
}

impl EntryOptions {
    pub(crate) fn named(entry: &str, limits: Limits) -> Self {
        Self { entry: Some(entry.to_owned()), limits, ..Self::default() }
    }

    /// Lowers the entry and, unless something stops it, gives it to `work`.
    pub(crate) fn report(&self, round: &Round<'_>, work: impl FnOnce(&Ready<'_>) -> Result<Report>) -> Result<Report> {
        let files: Vec<_> = round.files().filter(|file| file.is_textual(round.db)).collect();
        let mut diagnostics = round.phase("check", || pipeline_check::check_files(round.db, &files));
        let mut report = Report::default();
        match find_entry(round.db, &files, self.entry.as_deref()) {
            // An entry may be missing because of an error, which then says more.
            Err(_) if diagnostics.iter().any(Diagnostic::is_fatal) || !round.project.unreadable.is_empty() => {}
            Err(misuse) => return Err(misuse),
            Ok(entry) => {
                let request = Request { set: self.set.clone(), send: self.send.clone(), observe: self.observe.clone() };
                let (lowered, obstacles) = round.phase("lower", || prepare(round.db, entry, request));
                if let Some(misuse) = lowered.misuse.as_ref().filter(|_| !obstacles.iter().any(Diagnostic::is_fatal)) {
                    bail!("{}", printable(misuse));
                }
                if obstacles.is_empty() {
                    diagnostics.extend(lowered.diagnostics.iter().cloned());
                    let (observed, bounds) = (lowered.observed.clone(), self.limits.bounds());
                    let setup = Setup { observed, visits: self.visits, objects: false, until: self.until, bounds };
                    report = work(&Ready { name: Model::new(round.db).qualified_name(entry), lowered, setup })?;
                }
                diagnostics.extend(obstacles);
            }
        }
        report.json.entry("complete").or_insert(false.into());
        report.json.entry("states").or_insert(0.into());
        report.json.entry("outcomes").or_insert(serde_json::Value::Array(Vec::new()));
        let is_obstacle = |it: &Diagnostic| it.code == pipeline_diagnostics::codes::NOT_EXECUTABLE;
        if diagnostics.iter().any(is_obstacle) || report.text.is_empty() {
            report.exit = report.exit.max(crate::exit::Exit::Findings);
        }
        report.diagnostics =
            round.project.config.apply_levels(distinct(diagnostics.into_iter().chain(report.diagnostics)));
        Ok(report)
    }
}

/// The lowered entry, and the errors that keep it from running: those in what it reaches, or else its refusals.
pub(crate) fn prepare(db: &Database, entry: ElementId, request: Request) -> (&Lowered, Vec<Diagnostic>) {
    let lowered = lower(db, entry, request);
    let mut files: Vec<_> = lowered.reached.iter().map(|span| span.file).collect();
    files.dedup();
    let touches = |error: Span, reached: &Span| {
        error.file == reached.file && error.range.start <= reached.range.end && reached.range.start <= error.range.end
    };
    let mut obstacles: Vec<_> =
        files.into_iter().flat_map(|file| pipeline_check::check_file(db, db.file(file))).collect();
    obstacles
        .retain(|finding| finding.is_fatal() && lowered.reached.iter().any(|reached| touches(finding.span(), reached)));
    if obstacles.is_empty() {
        obstacles.extend(lowered.diagnostics.iter().filter(|it| it.is_error()).cloned());
    }
    (lowered, obstacles)
}

pub(crate) fn find_entry(db: &Database, files: &[File], name: Option<&str>) -> Result<ElementId> {
    let model = Model::new(db);
    let listed = || files.iter().flat_map(|&file| behaviours(db, file)).copied().collect::<Vec<_>>();
    let mut found = name.map_or_else(listed, |name| entries_named(db, files, name));
    // Definitions that the one behaviour only uses are not what is meant.
    if name.is_none() && found.len() > 1 && found.len() <= 64 {
        let uses = |user: ElementId, used: ElementId| {
            let span = model.span(used);
            user != used
                && lower(db, user, Request::default())
                    .reached
                    .iter()
                    .any(|it| it.file == span.file && it.range.contains(span.range))
        };
        let outermost: Vec<_> =
            found.iter().copied().filter(|&used| !found.iter().any(|&user| uses(user, used))).collect();
        found = if outermost.is_empty() { found } else { outermost };
    }
    let names = |elements: &[ElementId]| {
        let shown = elements.iter().take(20).map(|&it| format!("\n  {}", printable(&model.qualified_name(it))));
        shown.chain((elements.len() > 20).then(|| format!("\n  and {} more", elements.len() - 20))).collect::<String>()
    };
    match (&found[..], name) {
        (&[only], _) => Ok(only),
        ([], None) => bail!("there is no action, state machine or part with behaviour"),
        ([], Some(name)) => {
            let (listed, last) = (listed(), name.rsplit([':', '.']).next().unwrap_or(name));
            let near = nearest_spelling(last, listed.iter().filter_map(|&it| model.name(it)).map(|it| it.as_str()));
            let hint = match near {
                Some(near) => format!("; did you mean `{}`?", printable(near)),
                None if listed.is_empty() => String::new(),
                None => format!("; there are:{}", names(&listed)),
            };
            bail!("no action, state machine or part is named `{}`{hint}", printable(name))
        }
        (several, _) => bail!("say which is meant with --entry:{}", names(several)),
    }
}
