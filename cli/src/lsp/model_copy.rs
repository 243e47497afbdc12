//! A model as it was when a command began, with the files that it reaches. It is kept beside a witness, which is
//! validated against it.

use std::fs;
use std::hash::{BuildHasher, Hash};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use foldhash::HashSet;
use pipeline_diagnostics::FileId;
use pipeline_model::{Database, Db, File, Scope};
use serde::{Deserialize, Serialize};

use crate::output::write_file;

const MANIFEST: &str = "model.json";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ModelCopy {
    /// The file that the command named.
    pub(super) model: PathBuf,
    /// Whether `files` hold the standard library too.
    has_standard_library: bool,
    /// In the order in which root names are sought.
    files: Vec<Source>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Source {
    path: PathBuf,
    is_library: bool,
    text: String,
}

/// Tells whether the files of a copy have been edited since.
#[derive(Clone, Default)]
pub(super) struct Fingerprint(Vec<(FileId, u64)>);

impl Fingerprint {
    pub(super) fn is_current(&self, db: &Database) -> bool {
        self.0.iter().all(|&(file, hashed)| hash(db.file(file).text(db)) == hashed)
    }
}

fn hash(text: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(text)
}

pub(super) fn absolute_path(db: &Database, file: File) -> PathBuf {
    super::uris::canonical(file.path(db))
}

impl ModelCopy {
    pub(super) fn of(db: &Database, file: File) -> (Self, Fingerprint) {
        let (workspace, is_embedded) = (db.workspace(), |file| pipeline_library::file(file).is_some());
        let reached = pipeline_editor::reached_files(db, file, |file| !is_embedded(file));
        let has_standard_library = !workspace.library(db).iter().any(|file| is_embedded(file.id(db)));
        let is_needed =
            |file: &&File| reached.contains(&file.id(db)) || has_standard_library && file.scope(db) == Scope::Library;
        // It may reach, through a file of another project, some that it does not see itself.
        let lists = [file.sees(db), workspace].into_iter().flat_map(|seen| [seen.files(db), seen.library(db)]);
        let mut listed = HashSet::default();
        let needed: Vec<_> = lists.flatten().filter(is_needed).filter(|&&file| listed.insert(file)).collect();
        let source = |file: &&File| Source {
            path: absolute_path(db, **file),
            is_library: file.scope(db) == Scope::Library,
            text: file.text(db).to_owned(),
        };
        let copy =
            Self { model: absolute_path(db, file), has_standard_library, files: needed.iter().map(source).collect() };
        (copy, Fingerprint(needed.iter().map(|file| (file.id(db), hash(file.text(db)))).collect()))
    }

    /// A database of its own, and the model's file there.
    pub(super) fn open(&self) -> Result<(Database, File)> {
        let mut db = Database::default();
        let [files, library] = [(false, Scope::Workspace), (true, Scope::Library)].map(|(is_library, scope)| {
            let sources = self.files.iter().filter(|source| source.is_library == is_library);
            sources.map(|source| db.add_file(&source.path, source.text.clone(), scope)).collect::<Vec<_>>()
        });
        let model = files.iter().chain(&library).copied().find(|file| file.path(&db) == self.model);
        db.set_files(files);
        db.set_library(&library, self.has_standard_library.then_some(&[]));
        Ok((db, model.context("the copy of the model lacks its own file")?))
    }

    pub(super) fn write(&self, folder: &Path) -> Result<()> {
        if let Some(own) = self.files.iter().find(|source| source.path == self.model) {
            let extension = self.model.extension().filter(|_| pipeline_model::Format::of(&self.model).is_some());
            write_file(&folder.join("model").with_extension(extension.unwrap_or("sysml".as_ref())), &own.text)?;
        }
        write_file(&folder.join(MANIFEST), &serde_json::to_string_pretty(self)?)
    }

    /// The model of a trace that lies in `PACKAGE.CASE/verification/model.CASE`.
    pub(super) fn origin_of(trace: &Path) -> Option<PathBuf> {
        let runs = trace.ancestors().nth(2).filter(|folder| folder.ends_with("verification"))?;
        Some(Self::read(runs.parent()?).ok()?.model)
    }

    pub(super) fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(MANIFEST);
        let read = || anyhow::Ok(serde_json::from_slice(&fs::read(&path)?)?);
        read().with_context(|| format!("cannot read {}", path.display()))
    }
}
