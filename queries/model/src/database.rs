//! The database, and the ways to put files in it.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use foldhash::HashMap;
use foldhash::fast::FixedState;
use pipeline_diagnostics::FileId;
use pipeline_names::{Closure, ElementId, Links, Part, Shortcut, Summary, Way, World};
use pipeline_syntax::Name;
use salsa::plumbing::AsId;
use salsa::{Database as _, DatabaseKeyIndex, Durability, Setter, Storage};

use crate::files::{EMBEDDED, is_standard, local_summary, summary};
use crate::linking::{hub, links, local_links, shortcut};
use crate::roots::{library_roots, workspace_root};
use crate::{File, Scope, Workspace};

#[salsa::db]
pub trait Db: salsa::Database + World {
    fn file(&self, id: FileId) -> File;

    fn workspace(&self) -> Workspace;

    /// A file for text that is not on disk, such as text that we are about to write. No other file sees it, so
    /// this may be called from any thread and from a query. The same arguments give the same file.
    fn scratch_file(&self, path: &Path, text: &str, scope: Scope) -> File;
}

/// Each thread works on a clone. Changing a file cancels the queries of all clones, and waits until they are dropped.
#[salsa::db]
#[derive(Clone)]
pub struct Database {
    storage: Storage<Self>,
    workspace: Option<Workspace>,
    registry: Arc<RwLock<Registry>>,
    executed: Arc<Mutex<Vec<DatabaseKeyIndex>>>,
}

#[derive(Default)]
struct Registry {
    /// By [`FileId`]. The embedded library comes first.
    files: Vec<File>,
    /// By path, scope and a hash of the text.
    scratch: HashMap<(PathBuf, Scope, u64), Vec<File>>,
    sights: HashMap<PathBuf, Workspace>,
}

/// The part of the workspace and of the library that some files see, such as one of an editor's several projects.
pub struct Sight {
    /// Tells it from the others, and keeps its results from one call of [`Database::set_sights`] to the next.
    pub name: PathBuf,
    pub viewers: Vec<File>,
    pub files: Vec<File>,
    pub library: Vec<File>,
}

/// One run of a query.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Execution {
    pub query: String,
    /// The file that it ran for, if that is its only argument.
    pub file: Option<File>,
}

impl Default for Database {
    fn default() -> Self {
        Self::new(false)
    }
}

impl Database {
    /// An empty workspace with the embedded library. With `keeps_log`, [`Self::take_executions`] tells what ran.
    pub fn new(keeps_log: bool) -> Self {
        let executed = Arc::<Mutex<Vec<_>>>::default();
        let log = executed.clone();
        let record = move |event: salsa::Event| {
            if let salsa::EventKind::WillExecute { database_key } = event.kind {
                log.lock().unwrap_or_else(PoisonError::into_inner).push(database_key);
            }
        };
        let storage = Storage::new(keeps_log.then(|| Box::new(record) as _));
        let mut database = Self { storage, workspace: None, registry: Arc::default(), executed };
        let embedded = pipeline_library::files().iter();
        let library = embedded
            .map(|file| database.add_file(Path::new(EMBEDDED).join(file.path), file.text, Scope::Library))
            .collect();
        database.workspace = Some(database.new_workspace(Vec::new(), library));
        database
    }

    /// Others see the new file once it is passed to [`Self::set_files`] or [`Self::set_library`].
    pub fn add_file(&self, path: impl Into<PathBuf>, text: impl Into<Cow<'static, str>>, scope: Scope) -> File {
        let mut registry = self.registry.write().unwrap_or_else(PoisonError::into_inner);
        let id = FileId(registry.files.len() as u32);
        let file = File::builder(id, path.into(), scope, text.into())
            .durability(Durability::HIGH)
            .text_durability(durability(scope))
            .sight_durability(sight_durability(scope))
            .new(self);
        registry.files.push(file);
        file
    }

    /// Returns whether the text differs. If not, nothing is cancelled or computed again.
    pub fn set_text(&mut self, file: File, text: String) -> bool {
        let (differs, durability) = (file.text(self) != text, durability(file.scope(self)));
        if differs {
            file.set_text(self).with_durability(durability).to(text.into());
        }
        differs
    }

    pub fn set_files(&mut self, files: Vec<File>) {
        self.set_files_of(self.workspace(), files);
    }

    fn set_files_of(&mut self, workspace: Workspace, files: Vec<File>) {
        if workspace.files(self) != files {
            workspace.set_files(self).with_durability(Durability::MEDIUM).to(files);
        }
    }

    /// Makes the library `added`, and then `standard` or else the embedded standard library, and then our own.
    pub fn set_library(&mut self, added: &[File], standard: Option<&[File]>) {
        let embedded = pipeline_library::files().iter().zip(0..).filter(|(file, _)| standard.is_none() || file.is_own);
        // Our own files were linked to the embedded library, so with another they are linked anew.
        let embedded = embedded.map(|(embedded, id)| match self.file(FileId(id)) {
            file if standard.is_none() => file,
            file => self.scratch_file(file.path(self), embedded.text, Scope::Library),
        });
        let library: Vec<_> = added.iter().chain(standard.unwrap_or_default()).copied().chain(embedded).collect();
        self.set_library_of(self.workspace(), library);
    }

    fn set_library_of(&mut self, workspace: Workspace, library: Vec<File>) {
        if workspace.library(self) != library {
            workspace.set_library(self).with_durability(Durability::HIGH).to(library);
        }
    }

    /// A file that is the viewer of none sees the whole workspace and the whole library.
    pub fn set_sights(&mut self, sights: Vec<Sight>) {
        let mut seen = HashMap::default();
        for Sight { name, viewers, files, library } in sights {
            let workspace = {
                let mut registry = self.registry.write().unwrap_or_else(PoisonError::into_inner);
                *registry.sights.entry(name).or_insert_with(|| self.new_workspace(files.clone(), library.clone()))
            };
            self.set_files_of(workspace, files);
            self.set_library_of(workspace, library);
            seen.extend(viewers.into_iter().map(|viewer| (viewer, workspace)));
        }
        let files = self.registry.read().unwrap_or_else(PoisonError::into_inner).files.clone();
        files.into_iter().for_each(|file| self.set_sight(file, seen.get(&file).copied()));
    }

    fn set_sight(&mut self, file: File, sight: Option<Workspace>) {
        if file.sight(self) != sight {
            let durability = sight_durability(file.scope(self));
            file.set_sight(self).with_durability(durability).to(sight);
        }
    }

    fn new_workspace(&self, files: Vec<File>, library: Vec<File>) -> Workspace {
        Workspace::builder(files, library).durability(Durability::MEDIUM).library_durability(Durability::HIGH).new(self)
    }

    /// A database of its own with the same files under the same ids, in which to try out new texts.
    pub fn fork(&self, mut new_text: impl FnMut(FileId) -> Option<String>) -> Self {
        let (mut fork, workspace) = (Self::default(), self.workspace());
        let files = self.registry.read().unwrap_or_else(PoisonError::into_inner).files.clone();
        for file in &files[pipeline_library::files().len()..] {
            let text = new_text(file.id(self)).unwrap_or_else(|| file.text(self).to_owned());
            fork.add_file(file.path(self), text, file.scope(self));
        }
        let lists = |workspace: Workspace, fork: &Self| {
            [workspace.files(self), workspace.library(self)]
                .map(|files| files.iter().map(|file| fork.file(file.id(self))).collect())
        };
        let mut sights = HashMap::default();
        for (file, sight) in files.iter().filter_map(|file| Some((file.id(self), file.sight(self)?))) {
            let sight = *sights.entry(sight).or_insert_with(|| {
                let [files, library] = lists(sight, &fork);
                fork.new_workspace(files, library)
            });
            fork.set_sight(fork.file(file), Some(sight));
        }
        let [files, library] = lists(workspace, &fork);
        fork.set_files(files);
        fork.set_library_of(fork.workspace(), library);
        fork
    }

    /// The queries that ran since the last call.
    pub fn take_executions(&self) -> Vec<Execution> {
        let registry = self.registry.read().unwrap_or_else(PoisonError::into_inner);
        let files: HashMap<_, _> = registry.files.iter().map(|&file| (file.as_id(), file)).collect();
        let keys = std::mem::take(&mut *self.executed.lock().unwrap_or_else(PoisonError::into_inner));
        let execution = |key: DatabaseKeyIndex| Execution {
            query: self.ingredient_debug_name(key.ingredient_index()).into_owned(),
            file: files.get(&key.key_index()).copied(),
        };
        keys.into_iter().map(execution).collect()
    }
}

fn durability(scope: Scope) -> Durability {
    if scope == Scope::Library { Durability::HIGH } else { Durability::LOW }
}

fn sight_durability(scope: Scope) -> Durability {
    durability(scope).max(Durability::MEDIUM)
}

#[salsa::db]
impl salsa::Database for Database {}

#[salsa::db]
impl Db for Database {
    fn file(&self, id: FileId) -> File {
        self.registry.read().unwrap_or_else(PoisonError::into_inner).files[id.0 as usize]
    }

    fn workspace(&self) -> Workspace {
        self.workspace.expect("the workspace is made with the database")
    }

    fn scratch_file(&self, path: &Path, text: &str, scope: Scope) -> File {
        let key = (path.to_owned(), scope, FixedState::default().hash_one(text));
        let known = self.registry.read().unwrap_or_else(PoisonError::into_inner).scratch.get(&key).cloned();
        known.into_iter().flatten().find(|file| file.text(self) == text).unwrap_or_else(|| {
            let file = self.add_file(path, text.to_owned(), scope);
            self.registry.write().unwrap_or_else(PoisonError::into_inner).scratch.entry(key).or_default().push(file);
            file
        })
    }
}

/// The embedded library never changes, so reading it is no dependency.
impl World for Database {
    fn summary(&self, Part { file, is_local }: Part) -> &Summary {
        match pipeline_library::file(file) {
            _ if is_local => local_summary(self, self.file(file)),
            Some(embedded) => embedded.summary(),
            None => summary(self, self.file(file)),
        }
    }

    fn links(&self, Part { file, is_local }: Part) -> &Links {
        match pipeline_library::file(file) {
            _ if is_local => local_links(self, self.file(file)),
            Some(embedded) => embedded.links(),
            None => links(self, self.file(file)),
        }
    }

    fn root(&self, name: Name, from: Option<FileId>) -> Option<FileId> {
        let from = from.map(|from| self.file(from));
        let seen = from.map_or_else(|| self.workspace(), |from| from.sees(self));
        let sees_workspace = from.is_some_and(|from| from.scope(self) == Scope::Workspace);
        let own = if sees_workspace { workspace_root(self, seen, name) } else { None };
        own.or_else(|| library_roots(self, seen).get(&name).copied())
    }

    fn hub(&self, namespace: ElementId) -> &Closure {
        hub(self, self.file(namespace.file), namespace.node)
    }

    fn shortcut(&self, start: ElementId, way: Way, level: u32) -> &Shortcut {
        shortcut(self, self.file(start.file), start.node, way, level)
    }

    fn is_library(&self, file: FileId) -> bool {
        let is_standard = |file: File| file.scope(self) == Scope::Library && is_standard(self, file);
        pipeline_library::file(file).is_some() || is_standard(self.file(file))
    }
}
