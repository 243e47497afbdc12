//! `--watch`: gathers changes until a short quiet spell, cancels the round that is running, and starts another.

use std::collections::BTreeSet;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use notify::event::{AccessKind, AccessMode};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use pipeline_model::Database;

use crate::exit::Exit;
use crate::options::OutputFormat;
use crate::project::{Loader, Project};
use crate::render::{Printed, print};
use crate::session::{Job, Work};
use crate::signals::{catch_interrupt, is_interrupted};

/// Long enough for the steps of one save, such as a rename away and a write.
const QUIET: Duration = Duration::from_millis(3);
/// A file that never stops changing must not hold up the others, nor a quiet spell Ctrl-C.
const LONGEST_WAIT: Duration = Duration::from_millis(200);

pub(crate) enum Message {
    Changed(Vec<PathBuf>),
    /// Events were lost, so anything may have changed.
    Overflow,
    OutputClosed,
}

pub(crate) fn watch(job: &Job<'_>, mut db: Database, mut loader: Loader, work: &Work<'_>) -> Result<Exit> {
    catch_interrupt()?;
    let (sender, messages) = channel();
    let events = sender.clone();
    let mut folders = Folders::new(move |message| drop(events.send(message)))?;
    let mut project = folders.load(&mut loader, &mut db);
    rayon::in_place_scope(|scope| {
        loop {
            let is_cancelled = Arc::new(AtomicBool::new(false));
            let (snapshot, cancelled, sender) = (db.clone(), is_cancelled.clone(), sender.clone());
            scope.spawn(move |_| {
                let round = || job.round(&snapshot, &project?, &cancelled, work);
                let result = salsa::Cancelled::catch(AssertUnwindSafe(round));
                let Some(result) = result.ok().filter(|_| !cancelled.load(Ordering::Relaxed)) else { return };
                match result {
                    Ok((text, _)) if print(&text).is_ok_and(|printed| printed == Printed::Whole) => {}
                    Ok(_) => drop(sender.send(Message::OutputClosed)),
                    Err(error) => anstream::eprintln!("error: {error:#}"),
                }
                if job.common.format == OutputFormat::Human && std::io::IsTerminal::is_terminal(&std::io::stderr()) {
                    anstream::eprintln!("Watching for changes. Press Ctrl-C to stop.\n");
                }
            });
            let goes_on = wait_for_change(job, &messages, &mut loader, &mut folders, &db);
            is_cancelled.store(true, Ordering::Relaxed);
            // This waits until the round has dropped its snapshot, so rounds never overlap.
            salsa::Database::trigger_cancellation(&mut db);
            if !goes_on {
                return Ok(Exit::Success);
            }
            project = folders.load(&mut loader, &mut db);
        }
    })
}

fn message(event: notify::Result<Event>) -> Option<Message> {
    match event {
        Ok(event) if event.need_rescan() => Some(Message::Overflow),
        Ok(Event { kind: EventKind::Access(access), .. }) if access != AccessKind::Close(AccessMode::Write) => None,
        Ok(event) => Some(Message::Changed(event.paths)),
        Err(_) => Some(Message::Overflow),
    }
}

/// Returns false after Ctrl-C, or if nobody reads the output any more.
fn wait_for_change(
    job: &Job<'_>,
    messages: &Receiver<Message>,
    loader: &mut Loader,
    folders: &mut Folders,
    db: &Database,
) -> bool {
    while !is_interrupted() {
        let Ok(first) = messages.recv_timeout(LONGEST_WAIT) else { continue };
        let deadline = Instant::now() + LONGEST_WAIT;
        let rest = std::iter::from_fn(|| messages.recv_timeout(QUIET).ok());
        let (mut paths, mut is_lost) = (BTreeSet::new(), false);
        for message in [first].into_iter().chain(rest) {
            match message {
                Message::Changed(changed) => paths.extend(changed),
                Message::Overflow => is_lost = true,
                Message::OutputClosed => return false,
            }
            if Instant::now() > deadline {
                break;
            }
        }
        folders.prepare(&mut paths, is_lost);
        let is_read = paths.iter().any(|path| (job.also_reads)(path));
        if loader.notice(&paths, db) || is_read {
            return true;
        }
    }
    false
}

/// Each folder is watched by itself, so that ignored ones, which can be huge, cost nothing.
pub(crate) struct Folders {
    watcher: RecommendedWatcher,
    watched: BTreeSet<PathBuf>,
}

impl Folders {
    pub(crate) fn new(tell: impl Fn(Message) + Send + 'static) -> Result<Self> {
        let watcher = notify::recommended_watcher(move |event| message(event).into_iter().for_each(&tell));
        Ok(Self { watcher: watcher.context("cannot watch files")?, watched: BTreeSet::new() })
    }

    /// To be called before the loader takes note of `changed`. If events were lost, every folder has changed.
    pub(crate) fn prepare(&mut self, changed: &mut BTreeSet<PathBuf>, is_lost: bool) {
        if is_lost {
            changed.extend(self.watched.iter().cloned());
        }
        self.forget_below(changed);
    }

    /// Loads until no folder is new: a file may appear between reading a folder and watching it.
    pub(crate) fn load(&mut self, loader: &mut Loader, db: &mut Database) -> Result<Project> {
        loop {
            let project = loader.load(db);
            let new: BTreeSet<_> = loader.folders().difference(&self.watched).cloned().collect();
            if new.is_empty() {
                return project;
            }
            for folder in &new {
                if let Err(error) = self.watcher.watch(folder, RecursiveMode::NonRecursive)
                    && folder.is_dir()
                {
                    anstream::eprintln!("warning: cannot watch {}: {error}", folder.display());
                }
            }
            loader.notice(&new, db);
            self.watched.extend(new);
        }
    }

    /// A folder that was removed or moved has lost its watch, though another may now have its name.
    fn forget_below(&mut self, changed: &BTreeSet<PathBuf>) {
        for path in changed.iter().filter(|path| self.watched.contains(*path)).collect::<Vec<_>>() {
            for folder in self.watched.extract_if(path.clone().., |folder| folder.starts_with(path)) {
                drop(self.watcher.unwatch(&folder));
            }
        }
    }
}
