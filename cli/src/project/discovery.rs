//! Finds the files that the named paths stand for, and the others that they can see.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use foldhash::HashMap;
use ignore::WalkBuilder;
use ignore::gitignore::Gitignore;
use pipeline_model::{Format, Scope};

use super::config::{Config, FILE_NAME};
use super::searches::Circle;

#[derive(Clone)]
pub(super) struct Request {
    pub(super) paths: Vec<PathBuf>,
    pub(super) library: Option<PathBuf>,
    pub(super) out: Option<PathBuf>,
    /// A `pipeline.toml` only marks its project.
    pub(super) ignores_config: bool,
}

#[derive(Default, PartialEq)]
pub(super) struct Discovery {
    /// Each file once, in the order in which root names are sought.
    pub(super) files: Vec<Found>,
    places: HashMap<PathBuf, usize>,
    pub(super) config: Config,
    /// Who sees what, in an editor. For a command, all files see each other.
    pub(super) circles: Vec<Circle>,
}

#[derive(PartialEq)]
pub(super) struct Found {
    /// The canonical path, and whose names the file sees.
    pub(super) key: (PathBuf, Scope),
    pub(super) shown: PathBuf,
    /// Its place among the files at the named paths.
    pub(super) named: Option<usize>,
    /// It is in the folder that `--library` names.
    pub(super) is_standard: bool,
    /// Why the path could not be searched.
    pub(super) error: Option<String>,
}

impl Discovery {
    pub(super) fn lists(&self, canonical: &Path) -> bool {
        self.places.contains_key(canonical)
    }

    pub(super) fn place(&self, canonical: &Path) -> Option<usize> {
        self.places.get(canonical).copied()
    }

    /// Adds those files of `other` that pass `keeps`, after its own.
    pub(super) fn absorb(&mut self, other: Self, keeps: impl Fn(&Path) -> bool) {
        for found in other.files.into_iter().filter(|found| keeps(&found.key.0)) {
            match self.places.get(&found.key.0) {
                Some(&place) => self.files[place].named = self.files[place].named.or(found.named),
                None => {
                    self.places.insert(found.key.0.clone(), self.files.len());
                    self.files.push(found);
                }
            }
        }
    }
}

/// For a command, which follows the settings of one project, even if that lies below a named folder.
pub(super) fn discover_one_project(request: &Request, folders: &mut BTreeSet<PathBuf>) -> Result<Discovery> {
    let (found, mut known) = (discover(request, &[], folders)?, HashMap::default());
    let named: Vec<_> = request.paths.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let in_no_project: Vec<_> = named.iter().filter(|path| project_of(path, &mut known).is_none()).collect();
    let holders: BTreeSet<_> = found.files.iter().filter_map(|found| found.named.and(found.key.0.parent())).collect();
    let holders = holders.into_iter().filter(|holder| in_no_project.iter().any(|path| holder.starts_with(path)));
    let mut below: Vec<_> = holders.filter_map(|holder| project_of(holder, &mut known)).collect();
    below.sort();
    below.dedup_by(|inner, outer| inner.starts_with(outer));
    if below.is_empty() { Ok(found) } else { discover(request, &below, folders) }
}

/// Also fills `folders` with those in which a change can alter the answer, even if the answer is an error.
pub(super) fn discover(
    request: &Request,
    projects_below: &[&Path],
    folders: &mut BTreeSet<PathBuf>,
) -> Result<Discovery> {
    folders.clear();
    let canonical: Vec<_> = request.paths.iter().map(|path| path.canonicalize().ok()).collect();
    for (path, canonical) in request.paths.iter().zip(&canonical) {
        // The path itself may come and go.
        let absolute = canonical.clone().map_or_else(|| std::path::absolute(path), Ok)?;
        folders.extend(absolute.ancestors().skip(1).find_map(|folder| folder.canonicalize().ok()));
        folders.extend(canonical.clone().filter(|path| path.is_dir()));
    }
    let mut roots: HashMap<&Path, Option<&Path>> = HashMap::default();
    let projects: Vec<_> = canonical.iter().map(|path| project_of(path.as_deref()?, &mut roots)).collect();
    let mut project = projects.iter().flatten().chain(projects_below).copied().collect::<BTreeSet<_>>().into_iter();
    let (root, other) = (project.next(), project.next());
    folders.extend(root.map(Path::to_owned));
    if let (Some(root), Some(other)) = (root, other) {
        anyhow::bail!("the paths lie in two projects, {} and {}: name one at a time", root.display(), other.display());
    }
    let config = root.filter(|_| !request.ignores_config).map(Config::read).transpose()?.unwrap_or_default();
    let mut search = Search {
        discovery: Discovery::default(),
        folders,
        excluded: config.exclusions(root.unwrap_or(Path::new("/")))?,
        out: request.out.as_ref().and_then(|out| out.canonicalize().ok()),
        named: 0,
        sees_uml: false,
    };

    for (library, is_standard) in
        request.library.iter().map(|library| (library.clone(), true)).chain(added_libraries(root, &config))
    {
        ensure!(library.is_dir(), "the library {} is not a folder", library.display());
        let before = search.discovery.files.len();
        search.folder(&library, None, Role::Library { is_standard });
        ensure!(
            !is_standard || search.discovery.files.len() > before,
            "the library {} has no model files",
            library.display()
        );
    }
    for (path, canonical) in request.paths.iter().zip(&canonical) {
        match canonical {
            Some(canonical) if canonical.is_dir() => search.folder(path, None, Role::Named),
            _ => search.add(canonical.as_ref().unwrap_or(path).clone(), path, Role::Named, None),
        }
    }
    search.sees_uml = search.discovery.files.iter().any(|found| Format::of(&found.shown) == Some(Format::Uml));
    let mut searched: BTreeSet<_> = canonical.iter().flatten().cloned().collect();
    for ((path, canonical), project) in request.paths.iter().zip(&canonical).zip(projects) {
        let (folder, depth) = match (project, path.parent()) {
            (Some(root), _) => (shortened(root), None),
            (None, Some(parent)) if canonical.as_ref().is_some_and(|path| path.is_file()) => {
                (Path::new(".").join(parent), Some(1))
            }
            _ => continue,
        };
        if folder.canonicalize().is_ok_and(|folder| searched.insert(folder)) {
            search.folder(&folder, depth, Role::Visible);
        }
    }
    Ok(Discovery { config, ..search.discovery })
}

/// The nearest folder at or above `path` that has a `pipeline.toml`.
pub(super) fn project_of<'a>(path: &'a Path, known: &mut HashMap<&'a Path, Option<&'a Path>>) -> Option<&'a Path> {
    let folder = if path.is_dir() { path } else { path.parent()? };
    *known.entry(folder).or_insert_with(|| folder.ancestors().find(|folder| folder.join(FILE_NAME).is_file()))
}

fn added_libraries<'a>(root: Option<&'a Path>, config: &'a Config) -> impl Iterator<Item = (PathBuf, bool)> + 'a {
    config.libraries.iter().filter_map(move |library| Some((shortened(root?).join(library), false)))
}

/// The path from the current folder, if it lies at or below that.
fn shortened(path: &Path) -> PathBuf {
    let relative =
        std::env::current_dir().ok().and_then(|current| Some(Path::new(".").join(path.strip_prefix(current).ok()?)));
    relative.unwrap_or_else(|| path.to_owned())
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Named,
    Visible,
    Library { is_standard: bool },
}

struct Search<'a> {
    discovery: Discovery,
    folders: &'a mut BTreeSet<PathBuf>,
    excluded: Gitignore,
    out: Option<PathBuf>,
    named: usize,
    /// Only a UML file refers to other UML files.
    sees_uml: bool,
}

impl Search<'_> {
    fn folder(&mut self, folder: &Path, max_depth: Option<usize>, role: Role) {
        let base = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        let (excluded, out, start) = (self.excluded.clone(), self.out.clone(), folder.to_owned());
        let is_library = matches!(role, Role::Library { .. });
        let is_kept = move |entry: &ignore::DirEntry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            let path = base.join(entry.path().strip_prefix(&start).unwrap_or(entry.path()));
            let is_excluded =
                !is_library && path.starts_with(excluded.path()) && excluded.matched(&path, is_folder).is_ignore();
            !is_excluded && Some(&path) != out.as_ref()
        };
        let mut walk = WalkBuilder::new(folder);
        walk.max_depth(max_depth)
            .follow_links(true)
            .require_git(false)
            .parents(!is_library)
            .sort_by_file_name(Ord::cmp)
            .filter_entry(is_kept);
        // The canonical path of each folder above the entry.
        let mut above: Vec<PathBuf> = Vec::new();
        for entry in walk.build() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    self.failed(&error, role);
                    continue;
                }
            };
            above.truncate(entry.depth());
            let canonical = match above.last() {
                Some(parent) if !entry.path_is_symlink() => parent.join(entry.file_name()),
                _ => entry.path().canonicalize().unwrap_or_else(|_| entry.path().to_owned()),
            };
            if entry.file_type().is_some_and(|kind| kind.is_dir()) {
                if Some(entry.depth()) != max_depth {
                    self.folders.insert(canonical.clone());
                }
                above.push(canonical);
            } else if Format::of(entry.path())
                .is_some_and(|format| role == Role::Named || self.sees_uml || format != Format::Uml)
            {
                self.folders.extend(canonical.parent().filter(|_| entry.path_is_symlink()).map(Path::to_owned));
                self.add(canonical, entry.path(), role, None);
            }
        }
    }

    /// A folder that cannot be read may hold models. A loop of links holds none that are not found anyway, and
    /// a broken link matters only if it is named like a model.
    fn failed(&mut self, error: &ignore::Error, role: Role) {
        match error {
            ignore::Error::WithDepth { err, .. } => self.failed(err, role),
            ignore::Error::WithPath { path, err } if err.is_io() && (path.is_dir() || Format::of(path).is_some()) => {
                let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
                let reason = err.io_error().map(|error| error.kind().to_string()).unwrap_or_default();
                if !is_hidden {
                    self.add(path.clone(), path, role, Some(format!("cannot read this path: {reason}")));
                }
            }
            _ => {}
        }
    }

    fn add(&mut self, canonical: PathBuf, shown: &Path, role: Role, error: Option<String>) {
        let Discovery { files, places, .. } = &mut self.discovery;
        let place = *places.entry(canonical).or_insert_with_key(|canonical| {
            let scope = if matches!(role, Role::Library { .. }) { Scope::Library } else { Scope::Workspace };
            let shown = shown.strip_prefix(".").unwrap_or(shown).to_owned();
            let is_standard = role == Role::Library { is_standard: true };
            files.push(Found { key: (canonical.clone(), scope), shown, named: None, is_standard, error });
            files.len() - 1
        });
        if role == Role::Named {
            files[place].named.get_or_insert(self.named);
            self.named += 1;
        }
    }
}
