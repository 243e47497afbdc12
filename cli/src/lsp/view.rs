//! The workspace at one moment, for work on another thread. An edit waits until every view is dropped.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use foldhash::{HashMap, HashSet};
use pipeline_diagnostics::{Diagnostic, FileId, Span};
use pipeline_model::{Database, Db, File};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::positions::{Encoding, Lines, Range};
use super::uris::{canonical, path_of, uri_of};
use crate::output::write_file;
use crate::project::Config;

/// The folder in which files of the embedded library are shown.
const LIBRARY_FOLDER: &str = "pipeline-library";

#[derive(Clone)]
pub(super) struct View {
    pub(super) db: Database,
    pub(super) listing: Arc<Listing>,
    pub(super) scratch: Arc<Scratch>,
    pub(super) encoding: Encoding,
}

/// What changes only when files or documents come and go.
#[derive(Default)]
pub(super) struct Listing {
    pub(super) folders: Vec<PathBuf>,
    /// By canonical path.
    pub(super) files: HashMap<PathBuf, File>,
    /// The open documents, with their URIs as the editor writes them.
    pub(super) open: HashMap<String, File>,
    pub(super) uris: HashMap<File, String>,
    /// The files that get diagnostics.
    pub(super) reported: HashSet<File>,
    pub(super) unreadable: Vec<Diagnostic>,
    pub(super) configs: HashMap<File, Arc<Config>>,
}

/// A temporary folder, made when it is first needed.
#[derive(Default)]
pub(super) struct Scratch(Mutex<Option<TempDir>>);

impl Scratch {
    pub(super) fn path(&self) -> Result<PathBuf> {
        let mut folder = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let made = folder.take().map_or_else(|| TempDir::with_prefix("pipeline-"), Ok);
        Ok(canonical(folder.insert(made.context("cannot make a temporary folder")?).path()))
    }

    pub(super) fn remove(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}

impl View {
    pub(super) fn file(&self, uri: &str) -> Option<File> {
        let closed = || {
            let path = path_of(uri)?;
            self.embedded(&path).or_else(|| self.listing.files.get(&canonical(&path)).copied())
        };
        self.listing.open.get(uri).copied().or_else(closed)
    }

    /// The file of the embedded library that a server has written to `path`.
    pub(super) fn embedded(&self, path: &Path) -> Option<File> {
        let is_it = |file: &pipeline_library::LibraryFile| path.ends_with(Path::new(LIBRARY_FOLDER).join(file.path));
        pipeline_library::files().iter().position(is_it).map(|place| self.db.file(FileId(place as u32)))
    }

    pub(super) fn uri(&self, file: File) -> String {
        if let Some(uri) = self.listing.uris.get(&file) {
            return uri.clone();
        }
        let shown = pipeline_library::file(file.id(&self.db)).and_then(|embedded| self.show(embedded).ok());
        uri_of(shown.as_deref().unwrap_or(file.path(&self.db)))
    }

    /// Every editor can open a file, and few can open anything else.
    fn show(&self, embedded: &pipeline_library::LibraryFile) -> Result<PathBuf> {
        let path = self.scratch.path()?.join(LIBRARY_FOLDER).join(embedded.path);
        if !path.exists() {
            write_file(&path, embedded.text)?;
            let mut permissions = path.metadata()?.permissions();
            permissions.set_readonly(true);
            std::fs::set_permissions(&path, permissions)?;
        }
        Ok(path)
    }

    pub(super) fn lines(&self, file: File) -> Lines<'_> {
        Lines::new(file.text(&self.db), self.encoding)
    }

    pub(super) fn locator(&self) -> Locator<'_> {
        Locator { view: self, known: RefCell::default() }
    }
}

/// Turns spans into ranges and locations, and indexes each file once.
pub(super) struct Locator<'view> {
    view: &'view View,
    known: RefCell<HashMap<FileId, Lines<'view>>>,
}

impl Locator<'_> {
    pub(super) fn range(&self, span: Span) -> Range {
        let index = || self.view.lines(self.view.db.file(span.file));
        self.known.borrow_mut().entry(span.file).or_insert_with(index).range(span.range)
    }

    pub(super) fn location(&self, span: Span) -> Value {
        json!({"uri": self.view.uri(self.view.db.file(span.file)), "range": self.range(span)})
    }
}
