//! The files as an editor sees them: those in its folders, and its open documents in place of what is on disk.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use pipeline_model::File;

use super::discovery::{Discovery, discover_one_project, project_of};
use super::reading::{Contents, read};
use super::searches::search_all;
use super::{Config, Loader};

#[derive(Default)]
pub(super) struct Editing {
    /// By canonical path.
    open: HashMap<PathBuf, String>,
    /// The model of each trace that the server wrote.
    origins: HashMap<PathBuf, PathBuf>,
    problems: Vec<String>,
}

impl Loader {
    /// Unlike a command, an editor may have several projects, or no file at all, and must go on after a bad setting.
    pub(crate) fn for_editor(folders: Vec<PathBuf>, library: Option<&Path>) -> Self {
        let mut loader = Self { editing: Some(Editing::default()), ..Self::new(&[], library, None) };
        loader.request.paths = folders;
        loader
    }

    pub(crate) fn paths(&self) -> &[PathBuf] {
        &self.request.paths
    }

    pub(crate) fn set_paths(&mut self, paths: Vec<PathBuf>) {
        (self.request.paths, self.discovery) = (paths, None);
    }

    /// Gives the text of an open document, or with none closes it. The next load takes it up.
    pub(crate) fn set_document(&mut self, canonical: &Path, text: Option<String>) {
        let Some(editing) = &mut self.editing else { return };
        let is_edit = match text {
            Some(text) => editing.open.insert(canonical.to_owned(), text).is_some(),
            None => editing.open.remove(canonical).is_none(),
        };
        if is_edit {
            return;
        }
        let own = self.loaded.iter_mut().filter(|((path, _), _)| path == canonical);
        own.for_each(|(_, loaded)| loaded.is_stale = true);
        self.discovery.take_if(|discovery| !(editing.open.contains_key(canonical) && discovery.lists(canonical)));
    }

    /// Makes a trace see its model before all else, and then what that sees.
    pub(crate) fn set_origin(&mut self, trace: &Path, model: PathBuf) {
        let Some(editing) = &mut self.editing else { return };
        editing.origins.insert(trace.to_owned(), model);
        self.discovery = None;
    }

    /// Each file of the last load, by its canonical path.
    pub(crate) fn files(&self) -> impl Iterator<Item = (&Path, File)> {
        let found = self.discovery.iter().flat_map(|discovery| &discovery.files);
        found.filter_map(|found| Some((found.key.0.as_path(), self.loaded.get(&found.key)?.file)))
    }

    /// The settings of each file that is in a project, and what was wrong with any settings.
    pub(crate) fn configs(&self) -> (HashMap<File, Arc<Config>>, Vec<String>) {
        let (mut roots, mut configs) = (HashMap::default(), HashMap::default());
        let of_file = |(path, file)| {
            let root = project_of(path, &mut roots)?;
            Some((file, configs.entry(root).or_insert_with(|| Config::read(root).ok().map(Arc::new)).clone()?))
        };
        let problems = self.editing.iter().flat_map(|editing| editing.problems.clone());
        (self.files().filter_map(of_file).collect(), problems.collect())
    }

    pub(super) fn search(&mut self) -> Result<Discovery> {
        let Some(editing) = &mut self.editing else { return discover_one_project(&self.request, &mut self.folders) };
        let found;
        (found, self.folders, editing.problems) = search_all(&self.request, &editing.open, &editing.origins);
        found
    }
}

impl Editing {
    /// The text of the document at `canonical` if that is open, and otherwise that of the file at `path`.
    pub(super) fn read(editing: Option<&Self>, canonical: &Path, path: &Path) -> Contents {
        match editing.and_then(|editing| editing.open.get(canonical)) {
            Some(text) => Contents { text: text.clone(), unreadable: None },
            None => read(path),
        }
    }
}
