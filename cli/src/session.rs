//! Runs a command on the models at some paths: once, or with `--watch` after each edit.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use foldhash::HashSet;
use pipeline_model::{Database, File};

use crate::exit::Exit;
use crate::options::{Common, OutputFormat};
use crate::project::{Loader, Project};
use crate::render::{Stats, print, render};
use crate::report::Report;
use crate::watch::watch;

/// Enough for the deepest tree that the limits allow. Only the part that is used takes memory.
pub(crate) const STACK_SIZE: usize = 256 << 20;

/// More only take long to start.
const MAX_THREADS: usize = 256;

pub(crate) struct Job<'a> {
    pub(crate) common: &'a Common,
    pub(crate) paths: &'a [PathBuf],
    /// The formats that the command has besides `human`, `short` and `json`.
    pub(crate) formats: &'a [OutputFormat],
    /// The folder that the command writes to, which is neither searched nor watched.
    pub(crate) out: Option<&'a Path>,
    /// Whether the command also reads this file, which is no model. An edit to it starts a round.
    pub(crate) also_reads: &'a (dyn Fn(&Path) -> bool + Sync),
}

/// One run of a command on one state of the files.
pub(crate) struct Round<'a> {
    pub(crate) db: &'a Database,
    pub(crate) project: &'a Project,
    /// Set when a newer edit has made this round's result useless. Queries stop by themselves; other long work must ask.
    pub(crate) is_cancelled: &'a AtomicBool,
    phases: RefCell<Vec<(&'static str, Duration)>>,
    counts: RefCell<BTreeMap<String, usize>>,
}

impl<'a> Round<'a> {
    pub(crate) fn new(db: &'a Database, project: &'a Project, is_cancelled: &'a AtomicBool) -> Self {
        Self {
            db,
            project,
            is_cancelled,
            phases: RefCell::new(vec![("load", project.load_time)]),
            counts: RefCell::default(),
        }
    }

    /// The named files that could be read, in order.
    pub(crate) fn files(&self) -> impl Iterator<Item = File> {
        let unreadable: HashSet<_> = self.project.unreadable.iter().map(|each| each.span().file).collect();
        self.project.reported.iter().copied().filter(move |file| !unreadable.contains(&file.id(self.db)))
    }

    /// Whether a newer edit or Ctrl-C may have left work undone, so that its results must not be recorded.
    pub(crate) fn is_cut_short(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed) || crate::signals::is_interrupted()
    }

    /// Notes for `--stats` a piece of work that is cached as a query is.
    pub(crate) fn count(&self, name: &str) {
        *self.counts.borrow_mut().entry(name.to_owned()).or_default() += 1;
    }

    /// Runs `work`, and notes its time for `--stats`.
    pub(crate) fn phase<T>(&self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.phases.borrow_mut().push((name, start.elapsed()));
        result
    }
}

pub(crate) type Work<'a> = dyn Fn(&Round<'_>) -> Result<Report> + Sync + 'a;

impl<'a> Job<'a> {
    pub(crate) fn new(common: &'a Common, paths: &'a [PathBuf]) -> Self {
        Self { common, paths, formats: &[], out: None, also_reads: &|_| false }
    }

    /// `work` runs in a thread pool of the size that `--jobs` gives. Its error is misuse.
    pub(crate) fn run(&self, work: impl Fn(&Round<'_>) -> Result<Report> + Sync) -> Result<Exit> {
        let format = self.common.format;
        let is_offered = matches!(format, OutputFormat::Human | OutputFormat::Short | OutputFormat::Json)
            || self.formats.contains(&format);
        ensure!(
            is_offered,
            "this command has no format `{}`",
            format.to_possible_value().unwrap_or_else(|| "".into()).get_name()
        );
        thread_pool(self.common.jobs).build_global().context("cannot start the threads; try fewer, with --jobs")?;
        let mut db = Database::new(self.common.stats);
        let mut loader = Loader::new(self.paths, self.common.library.as_deref(), self.out);
        let work = &work;
        if self.common.watch {
            return watch(self, db, loader, work);
        }
        rayon::scope(move |_| {
            let project = loader.load(&mut db)?;
            let (text, exit) = self.round(&db, &project, &AtomicBool::new(false), work)?;
            print(&text)?;
            // Freeing a large model takes as long as a tenth of checking it.
            std::mem::forget(db);
            Ok(exit)
        })
    }

    /// The output and the status of one round.
    pub(crate) fn round(
        &self,
        db: &Database,
        project: &Project,
        is_cancelled: &AtomicBool,
        work: &Work<'_>,
    ) -> Result<(String, Exit)> {
        let round = Round::new(db, project, is_cancelled);
        let mut report = work(&round)?;
        if round.is_cancelled.load(Ordering::Relaxed) {
            return Ok(Default::default());
        }
        report.diagnostics.splice(0..0, project.unreadable.iter().cloned());
        let stats = self.common.stats.then(|| {
            let mut queries = round.counts.take();
            db.take_executions().into_iter().for_each(|execution| *queries.entry(execution.query).or_default() += 1);
            Stats { phases: round.phases.take(), queries }
        });
        let status = report.status();
        Ok((render(db, report, stats, self.common.format)?, status))
    }
}

pub(crate) fn thread_pool(jobs: Option<NonZeroUsize>) -> rayon::ThreadPoolBuilder {
    rayon::ThreadPoolBuilder::new()
        .num_threads(jobs.map_or(0, |jobs| jobs.get().min(MAX_THREADS)))
        .stack_size(STACK_SIZE)
}
