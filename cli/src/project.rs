//! Brings the files on disk into the database, and keeps it up to date.

mod config;
mod discovery;
mod editing;
mod reading;
mod searches;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use foldhash::{HashMap, HashSet};
use pipeline_diagnostics::Diagnostic;
use pipeline_model::{Database, File, Format, Scope};
use rayon::prelude::*;

pub(crate) use self::config::{Config, FILE_NAME as CONFIG_FILE};
use self::discovery::{Discovery, Found, Request};
use self::editing::Editing;
pub(crate) use self::reading::read_text;
use self::reading::{Contents, Unreadable};

/// The files as they were when they were last loaded.
pub(crate) struct Project {
    /// The files at the named paths, in order. Findings are reported for these alone.
    pub(crate) reported: Vec<File>,
    /// A finding for each of them that could not be read.
    pub(crate) unreadable: Vec<Diagnostic>,
    pub(crate) config: Config,
    pub(crate) load_time: Duration,
}

impl Project {
    /// For a file that is already in a database.
    pub(crate) fn of(file: File) -> Self {
        Self { reported: vec![file], unreadable: Vec::new(), config: Config::default(), load_time: Duration::ZERO }
    }
}

pub(crate) struct Loader {
    request: Request,
    /// None when the folders must be searched again.
    discovery: Option<Discovery>,
    folders: BTreeSet<PathBuf>,
    /// By canonical path. A file that goes away stays here, so that it keeps its results if it comes back.
    loaded: HashMap<(PathBuf, Scope), Loaded>,
    editing: Option<Editing>,
}

struct Loaded {
    file: File,
    unreadable: Option<Unreadable>,
    is_stale: bool,
}

impl Loader {
    pub(crate) fn new(paths: &[PathBuf], library: Option<&Path>, out: Option<&Path>) -> Self {
        let paths = if paths.is_empty() { vec![PathBuf::from(".")] } else { paths.to_vec() };
        let request = Request {
            paths,
            library: library.map(Path::to_owned),
            out: out.map(Path::to_owned),
            ignores_config: false,
        };
        Self { request, discovery: None, folders: BTreeSet::new(), loaded: HashMap::default(), editing: None }
    }

    /// The folders in which a change can matter.
    pub(crate) fn folders(&self) -> &BTreeSet<PathBuf> {
        &self.folders
    }

    /// Reads what is new or was noticed to have changed.
    pub(crate) fn load(&mut self, db: &mut Database) -> Result<Project> {
        let start = Instant::now();
        let discovery = match self.discovery.take() {
            Some(discovery) => discovery,
            None => self.search()?,
        };
        let is_current = |found: &Found| self.loaded.get(&found.key).is_some_and(|loaded| !loaded.is_stale);
        let stale: Vec<_> = discovery.files.iter().filter(|found| !is_current(found)).collect();
        let contents: Vec<_> = stale
            .par_iter()
            .map(|found| {
                found
                    .error
                    .clone()
                    .map_or_else(|| Editing::read(self.editing.as_ref(), &found.key.0, &found.shown), Contents::failed)
            })
            .collect();
        for (found, Contents { text, unreadable }) in stale.into_iter().zip(contents) {
            let file = match self.loaded.get(&found.key) {
                Some(&Loaded { file, .. }) => {
                    db.set_text(file, text);
                    file
                }
                None => db.add_file(&found.shown, text, found.key.1),
            };
            self.loaded.insert(found.key.clone(), Loaded { file, unreadable, is_stale: false });
        }
        let loaded = |keep: fn(&Found) -> bool| {
            discovery.files.iter().filter(move |found| keep(found)).map(|found| &self.loaded[&found.key])
        };
        let files = |keep| loaded(keep).map(|loaded| loaded.file).collect::<Vec<_>>();
        db.set_files(files(|found| found.key.1 == Scope::Workspace));
        let standard = self.request.library.is_some().then(|| files(|found| found.is_standard));
        db.set_library(&files(|found| found.key.1 == Scope::Library && !found.is_standard), standard.as_deref());
        if self.editing.is_some() {
            db.set_sights(searches::sights(&discovery, db, |found| self.loaded[&found.key].file));
        }

        let mut reported: Vec<_> =
            discovery.files.iter().filter_map(|found| Some((found.named?, self.loaded[&found.key].file))).collect();
        reported.sort_unstable_by_key(|&(position, _)| position);
        let needed = loaded(|found| found.named.is_some() || found.key.1 == Scope::Library);
        let unreadable =
            needed.filter_map(|loaded| Some(loaded.unreadable.as_ref()?.diagnostic(loaded.file.id(db)))).collect();
        let config = discovery.config.clone();
        self.discovery = Some(discovery);
        let paths = || self.request.paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ");
        ensure!(
            !reported.is_empty() || self.editing.is_some(),
            "no model files in {} (hidden, git-ignored and excluded files are skipped)",
            paths()
        );
        let reported = reported.into_iter().map(|(_, file)| file).collect();
        Ok(Project { reported, unreadable, config, load_time: start.elapsed() })
    }

    /// Takes note that these canonical paths changed. Returns whether the next load may differ.
    pub(crate) fn notice(&mut self, paths: &BTreeSet<PathBuf>, db: &Database) -> bool {
        let (mut differs, mut files) = (false, HashSet::default());
        let has_folder = paths.iter().any(|path| self.folders.contains(path));
        for ((path, _), loaded) in &mut self.loaded {
            if paths.contains(path) || has_folder && path.ancestors().any(|folder| paths.contains(folder)) {
                let contents = Editing::read(self.editing.as_ref(), path, path);
                loaded.is_stale |= contents.text != loaded.file.text(db) || contents.unreadable != loaded.unreadable;
                differs |= loaded.is_stale;
                if path.is_file() {
                    files.insert(path.clone());
                }
            }
        }
        let is_listed = |path: &PathBuf| {
            files.contains(path) && self.discovery.as_ref().is_some_and(|discovery| discovery.lists(path))
        };
        let out = self.request.out.as_ref().and_then(|out| out.canonicalize().ok());
        let may_move_files = |path: &PathBuf| {
            let is_setting = path
                .file_name()
                .is_some_and(|name| name == config::FILE_NAME || name == ".gitignore" || name == ".ignore");
            let is_relevant = is_setting
                || Format::of(path).is_some()
                || self.folders.contains(path)
                || path.is_dir()
                || self.request.paths.iter().any(|named| named.file_name() == path.file_name());
            is_relevant && !is_listed(path) && !out.as_ref().is_some_and(|out| path.starts_with(out))
        };
        if paths.iter().any(may_move_files) {
            let (before, folders) = (self.discovery.take(), self.folders.clone());
            self.discovery = self.search().ok();
            differs |= has_folder || self.discovery.is_none() || self.discovery != before || self.folders != folders;
        }
        differs
    }
}
