//! The files as an editor sees them: those in its folders, and its open documents in place of what is on disk.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use pipeline_model::{File, Format};

use super::discovery::{Discovery, Request, discover, project_of};
use super::reading::{Contents, read};
use super::{Config, Loader};

#[derive(Default)]
pub(super) struct Editing {
    /// By canonical path.
    open: HashMap<PathBuf, String>,
    /// The projects that were searched, by their folder.
    projects: BTreeSet<Option<PathBuf>>,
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
        let project = project_of(canonical, &mut HashMap::default()).map(Path::to_owned);
        let is_searched = editing.open.contains_key(canonical) && editing.projects.contains(&project);
        self.discovery.take_if(|discovery| !(is_searched && discovery.lists(canonical)));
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
        let Some(editing) = &mut self.editing else { return discover(&self.request, &mut self.folders) };
        let (mut all, mut folders) = (Discovery::default(), BTreeSet::new());
        self.folders.clear();
        (editing.projects, editing.problems) = Default::default();
        for path in self.request.paths.iter().chain(BTreeSet::from_iter(editing.open.keys())) {
            let canonical = path.canonicalize().unwrap_or_else(|_| path.clone());
            let is_new = editing.projects.insert(project_of(&canonical, &mut HashMap::default()).map(Path::to_owned));
            if !is_new && all.lists(&canonical) {
                continue;
            }
            let request = Request { paths: vec![path.clone()], ..self.request.clone() };
            let found = discover(&request, &mut folders).or_else(|error| {
                editing.problems.push(format!("{error:#}"));
                discover(&Request { ignores_config: true, ..request }, &mut folders)
            });
            self.folders.append(&mut folders);
            let is_model = |path: &Path| match Format::of(path) {
                Some(format) => format != Format::Uml,
                None => editing.open.contains_key(path),
            };
            all.absorb(found?, is_model);
        }
        Ok(all)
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
