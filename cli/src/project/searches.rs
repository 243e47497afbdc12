//! An editor's several projects and stray documents. Each is searched as `check` would, and sees what that finds.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use pipeline_model::{Database, Db, File, Format, Scope, Sight};

use super::discovery::{Discovery, Found, Request, discover, project_of};

/// Files that see the same files. Both are places in [`Discovery::files`].
#[derive(PartialEq)]
pub(super) struct Circle {
    path: PathBuf,
    viewers: Vec<usize>,
    seen: Vec<usize>,
}

struct Search {
    path: PathBuf,
    project: Option<PathBuf>,
    is_folder: bool,
    found: Vec<usize>,
}

struct Searcher<'a> {
    request: &'a Request,
    open: &'a HashMap<PathBuf, String>,
    all: Discovery,
    searches: Vec<Search>,
    folders: BTreeSet<PathBuf>,
    problems: Vec<String>,
}

/// Also gives the folders to watch, and what was wrong with any settings.
pub(super) fn search_all(
    request: &Request,
    open: &HashMap<PathBuf, String>,
    origins: &HashMap<PathBuf, PathBuf>,
) -> (Result<Discovery>, BTreeSet<PathBuf>, Vec<String>) {
    let (all, searches, folders, problems) = Default::default();
    let mut searcher = Searcher { request, open, all, searches, folders, problems };
    let (folders, files): (Vec<_>, Vec<_>) = request.paths.iter().partition(|path| path.is_dir());
    let mut documents = files.into_iter().chain(BTreeSet::from_iter(open.keys()));
    let searched = folders.into_iter().try_for_each(|folder| searcher.folder(folder, true));
    let searched = searched.and_then(|()| documents.try_for_each(|document| searcher.document(document)));
    searcher.all.circles = searcher.circles(origins);
    (searched.map(|()| searcher.all), searcher.folders, searcher.problems)
}

fn canonical(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn project(canonical: &Path) -> Option<PathBuf> {
    project_of(canonical, &mut HashMap::default()).map(Path::to_owned)
}

impl Searcher<'_> {
    fn discover(&mut self, path: &Path, is_reported: bool) -> Result<Discovery> {
        let (request, mut folders) =
            (Request { paths: vec![path.to_owned()], ..self.request.clone() }, BTreeSet::new());
        let found = discover(&request, &[], &mut folders).or_else(|error| {
            self.problems.push(format!("{error:#}"));
            discover(&Request { ignores_config: true, ..request }, &[], &mut folders)
        });
        self.folders.append(&mut folders);
        let mut found = found?;
        found.files.iter_mut().for_each(|found| found.named = found.named.filter(|_| is_reported));
        Ok(found)
    }

    fn add(&mut self, path: PathBuf, found: Discovery, keeps: impl Fn(&Path) -> bool) {
        let paths: Vec<_> = found.files.iter().map(|found| found.key.0.clone()).collect();
        let is_model = |path: &Path| match Format::of(path) {
            Some(format) => format != Format::Uml,
            None => self.open.contains_key(path),
        };
        self.all.absorb(found, |path| is_model(path) && keeps(path));
        let found = paths.iter().filter_map(|path| self.all.place(path)).collect();
        self.searches.push(Search { project: project(&path), is_folder: path.is_dir(), path, found });
    }

    fn has_searched(&self, project: &Path) -> bool {
        self.searches.iter().any(|search| search.is_folder && search.project.as_deref() == Some(project))
    }

    /// A project below the folder has its own libraries, and leaves out what it excludes.
    fn folder(&mut self, folder: &Path, is_reported: bool) -> Result<()> {
        let (found, folder) = (self.discover(folder, is_reported)?, canonical(folder));
        let (own, mut known) = (project(&folder), HashMap::default());
        let (mut inner, mut excluded) = (BTreeMap::new(), HashSet::default());
        for (path, _) in found.files.iter().map(|found| &found.key).filter(|(_, scope)| *scope == Scope::Workspace) {
            let Some(root) = project_of(path, &mut known).filter(|&root| Some(root) != own.as_deref()) else {
                continue;
            };
            if !inner.contains_key(root) {
                inner.insert(root.to_owned(), self.discover(root, false)?);
            }
            excluded.extend((!inner[root].lists(path)).then(|| path.clone()));
        }
        let keeps = |path: &Path| !excluded.contains(path);
        self.add(folder, found, keeps);
        inner.into_iter().for_each(|(root, found)| self.add(root, found, keeps));
        Ok(())
    }

    fn document(&mut self, named: &Path) -> Result<()> {
        let path = canonical(named);
        let root = project(&path);
        if let Some(root) = root.as_ref().filter(|root| !self.all.lists(&path) && !self.has_searched(root)) {
            self.folder(root, false)?;
        }
        if self.all.lists(&path) {
            return Ok(());
        }
        let found = self.discover(named, true)?;
        self.add(path.clone(), found, |_| true);
        // One that is not saved yet counts as a file of its folder.
        let unsaved = self.all.place(&path).filter(|_| !path.exists());
        let is_around = |search: &&mut Search| {
            search.is_folder && (path.starts_with(&search.path) || root.is_some() && search.project == root)
        };
        self.searches.iter_mut().filter(is_around).for_each(|search| search.found.extend(unsaved));
        Ok(())
    }

    /// A file belongs to the first search of its own project that found it, or else to the first of any.
    fn homes(&self) -> Vec<Option<usize>> {
        let (mut homes, mut known) = (vec![None; self.all.files.len()], HashMap::default());
        let projects: Vec<_> = self.all.files.iter().map(|found| project_of(&found.key.0, &mut known)).collect();
        for needs_project in [true, false] {
            for (index, search) in self.searches.iter().enumerate() {
                for &place in &search.found {
                    if !needs_project || search.project.is_some() && search.project.as_deref() == projects[place] {
                        homes[place].get_or_insert(index);
                    }
                }
            }
        }
        homes
    }

    /// What is in no project also sees the editor's folders, and a document with no file sees everything.
    fn seen_from(&self, search: &Search) -> Vec<usize> {
        let sees_all = !search.path.exists();
        let others = self.searches.iter().filter(|other| search.project.is_none() && (other.is_folder || sees_all));
        [search].into_iter().chain(others).flat_map(|search| &search.found).copied().collect()
    }

    fn circles(&self, origins: &HashMap<PathBuf, PathBuf>) -> Vec<Circle> {
        let (homes, mut viewers) = (self.homes(), BTreeMap::<_, Vec<_>>::new());
        homes.iter().enumerate().for_each(|(place, &home)| viewers.entry(home).or_default().push(place));
        let circle = |(home, viewers): (Option<usize>, _)| {
            let search = &self.searches[home?];
            let origin = origins.get(&search.path).and_then(|model| self.all.place(model));
            let around = origin.and_then(|model| homes[model]).map_or(search, |home| &self.searches[home]);
            let mut listed = HashSet::default();
            let seen = origin.into_iter().chain(self.seen_from(around)).chain(search.found.iter().copied());
            Some(Circle {
                path: search.path.clone(),
                viewers,
                seen: seen.filter(|&place| listed.insert(place)).collect(),
            })
        };
        viewers.into_iter().filter_map(circle).collect()
    }
}

/// The database must have its library already, since all circles share the standard part of it.
pub(super) fn sights(discovery: &Discovery, db: &Database, file: impl Fn(&Found) -> File) -> Vec<Sight> {
    let is_added = |found: &Found| found.key.1 == Scope::Library && !found.is_standard;
    let standard = &db.workspace().library(db)[discovery.files.iter().filter(|found| is_added(found)).count()..];
    let files = |places: &[usize], keeps: &dyn Fn(&Found) -> bool| -> Vec<File> {
        places.iter().map(|&place| &discovery.files[place]).filter(|found| keeps(found)).map(&file).collect()
    };
    let sight = |circle: &Circle| Sight {
        name: circle.path.clone(),
        viewers: files(&circle.viewers, &|found| !found.is_standard),
        files: files(&circle.seen, &|found| found.key.1 == Scope::Workspace),
        library: [&files(&circle.seen, &is_added), standard].concat(),
    };
    discovery.circles.iter().map(sight).collect()
}
