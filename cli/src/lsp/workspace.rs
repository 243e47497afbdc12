//! Keeps the database equal to the editor's documents and, for all other files, to the disk.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::Sender;

use anyhow::Result;
use foldhash::HashMap;
use pipeline_model::{Database, File, Format};
use serde::Deserialize;

use super::model_copy::ModelCopy;
use super::positions::{Encoding, Lines, Range};
use super::server::Event;
use super::uris::{canonical, made_up_path, path_of};
use super::view::{Listing, View};
use super::{Urgency, show_message};
use crate::project::Loader;
use crate::watch::Folders;

pub(super) struct Workspace {
    /// The one that owns the database.
    pub(super) view: View,
    loader: Loader,
    watched: Folders,
    documents: HashMap<String, Document>,
    /// Those already shown.
    problems: Vec<String>,
}

struct Document {
    path: PathBuf,
    version: i64,
}

#[derive(Deserialize)]
pub(super) struct Change {
    range: Option<Range>,
    text: String,
}

impl Workspace {
    pub(super) fn new(
        folders: Vec<PathBuf>,
        library: Option<&Path>,
        encoding: Encoding,
        events: Sender<Event>,
    ) -> Result<Self> {
        Ok(Self {
            view: View { db: Database::default(), listing: Arc::default(), scratch: Arc::default(), encoding },
            loader: Loader::for_editor(folders, library),
            watched: Folders::new(move |message| drop(events.send(Event::Disk(message))))?,
            documents: HashMap::default(),
            problems: Vec::new(),
        })
    }

    pub(super) fn version(&self, uri: &str) -> Option<i64> {
        Some(self.documents.get(uri)?.version)
    }

    pub(super) fn open(&mut self, uri: String, language: &str, version: i64, text: String) {
        let path = path_of(&uri).map_or_else(|| made_up_path(&uri, language), |path| canonical(&path));
        let is_model = match Format::of(&path) {
            Some(format) => format != Format::Uml,
            None => language == "sysml",
        };
        // Such as the other side of a diff, which would declare all its names a second time.
        let is_old_version = !uri.starts_with("file:") && uri.contains('?');
        if is_model && !is_old_version && self.view.embedded(&path).is_none() {
            self.loader.set_document(&path, None);
            self.loader.set_document(&path, Some(text));
            ModelCopy::origin_of(&path).into_iter().for_each(|model| self.loader.set_origin(&path, model));
            self.documents.insert(uri, Document { path, version });
            self.load();
        }
    }

    pub(super) fn change(&mut self, uri: &str, version: i64, changes: Vec<Change>) -> Option<File> {
        let (document, &file) = (self.documents.get_mut(uri)?, self.view.listing.open.get(uri)?);
        let mut text = file.text(&self.view.db).to_owned();
        let mut changes = changes.into_iter().peekable();
        while changes.peek().is_some() {
            // Editors send many changes from the last to the first, and one index serves all those.
            let before = text.clone();
            let (lines, mut first_changed) = (Lines::new(&before, self.view.encoding), None);
            let lies_above =
                |change: &Change, line| change.range.is_some_and(|range| range.start.line.max(range.end.line) < line);
            while let Some(change) = changes.next_if(|change| first_changed.is_none_or(|line| lies_above(change, line)))
            {
                let bytes = change.range.map_or(0..text.len(), |range| lines.bytes(range).bytes());
                first_changed = Some(lines.position(bytes.start as u32).line);
                text.replace_range(bytes, &change.text);
            }
        }
        document.version = version;
        self.loader.set_document(&document.path, Some(text.clone()));
        self.view.db.set_text(file, text);
        Some(file)
    }

    pub(super) fn close(&mut self, uri: &str) {
        if let Some(Document { path, .. }) = self.documents.remove(uri) {
            // A link may have it open under another name.
            if self.documents.values().all(|other| other.path != path) {
                self.loader.set_document(&path, None);
            }
            self.load();
        }
    }

    /// Each path is a folder, or a file that a command has named.
    pub(super) fn change_paths(&mut self, added: Vec<PathBuf>, removed: &[PathBuf]) {
        let kept = self.loader.paths().iter().filter(|path| !removed.contains(path)).cloned();
        self.loader.set_paths(kept.chain(added).collect());
        self.load();
    }

    /// Returns whether anything that matters changed at these paths or, if events were lost, anywhere.
    pub(super) fn notice(&mut self, mut paths: BTreeSet<PathBuf>, is_lost: bool) -> bool {
        self.watched.prepare(&mut paths, is_lost);
        let is_setting = paths.iter().any(|path| path.ends_with(crate::project::CONFIG_FILE));
        let differs = self.loader.notice(&paths, &self.view.db) || is_setting;
        if differs {
            self.load();
        }
        differs
    }

    pub(super) fn load(&mut self) {
        let project = self.watched.load(&mut self.loader, &mut self.view.db);
        let (configs, mut problems) = self.loader.configs();
        match project {
            Ok(project) => {
                let files: HashMap<_, _> = self.loader.files().map(|(path, file)| (path.to_owned(), file)).collect();
                let documents = self.documents.iter();
                let open: HashMap<_, _> =
                    documents.filter_map(|(uri, document)| Some((uri.clone(), *files.get(&document.path)?))).collect();
                self.view.listing = Arc::new(Listing {
                    folders: self.loader.paths().iter().filter(|path| path.is_dir()).cloned().collect(),
                    uris: open.iter().map(|(uri, &file)| (file, uri.clone())).collect(),
                    reported: project.reported.into_iter().chain(open.values().copied()).collect(),
                    unreadable: project.unreadable,
                    files,
                    open,
                    configs,
                });
            }
            Err(error) => problems.push(format!("{error:#}")),
        }
        problems.dedup();
        let new = problems.iter().filter(|problem| !self.problems.contains(problem));
        new.for_each(|problem| show_message(Urgency::Error, problem));
        self.problems = problems;
    }
}
