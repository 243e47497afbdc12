//! The inputs, and the queries that read one file alone.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use pipeline_diagnostics::FileId;
use pipeline_names::{Summary, summarise};
use pipeline_syntax::{Flags, Language, Parse};

use crate::Db;

/// The folder in which reports show the embedded library.
pub(crate) const EMBEDDED: &str = "<library>";

#[salsa::input(debug)]
pub struct File {
    #[returns(copy)]
    pub id: FileId,
    /// As reports show it.
    #[returns(deref)]
    pub path: PathBuf,
    #[returns(copy)]
    pub scope: Scope,
    #[returns(deref)]
    pub text: Cow<'static, str>,
    /// What it sees, if that is not the whole workspace.
    #[default]
    #[returns(copy)]
    pub(crate) sight: Option<Workspace>,
}

impl File {
    /// The files in which its root names are sought.
    pub fn sees(self, db: &dyn Db) -> Workspace {
        self.sight(db).unwrap_or_else(|| db.workspace())
    }

    /// A file with an unknown extension is read as SysML.
    pub fn format(self, db: &dyn Db) -> Format {
        Format::of(self.path(db)).unwrap_or(Format::Text(Language::SysML))
    }

    /// Whether it is SysML or KerML.
    pub fn is_textual(self, db: &dyn Db) -> bool {
        matches!(self.format(db), Format::Text(_))
    }
}

/// Whose root names a file sees, besides its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    /// It is part of the library, and sees only that.
    Library,
    /// The workspace's files, and then the library.
    Workspace,
    /// Only the library.
    Isolated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text(Language),
    Gamma,
    Uml,
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "sysml" => Some(Self::Text(Language::SysML)),
            "kerml" => Some(Self::Text(Language::KerML)),
            "gamma" => Some(Self::Gamma),
            "uml" | "xmi" | "mdxml" | "mdzip" => Some(Self::Uml),
            _ => None,
        }
    }
}

/// The files that others see, each list in the order in which root names are sought.
#[salsa::input(debug)]
pub struct Workspace {
    #[returns(deref)]
    pub files: Vec<File>,
    #[returns(deref)]
    pub library: Vec<File>,
}

/// Puts the items of each file together, in the order of the paths, and otherwise leaves them as they are.
pub fn sort_by_path<T>(db: &dyn Db, items: &mut [T], file: impl Fn(&T) -> FileId) {
    items.sort_by_cached_key(|item| (db.file(file(item)).path(db).as_os_str(), file(item)));
}

/// The tree of a SysML or KerML file.
#[salsa::tracked(no_eq)]
pub fn parse(db: &dyn Db, file: File) -> Parse {
    pipeline_syntax::parse(file.id(db), file.text(db), Language::of(file.path(db)))
}

#[salsa::tracked]
pub(crate) fn summary(db: &dyn Db, file: File) -> Summary {
    summarise(&parse(db, file).tree, false)
}

/// Whether a library file is some release of an embedded one. The meaning of those is built in, so their features are
/// never run. Any other, such as a company's, means what it says.
#[salsa::tracked(returns(copy))]
pub(crate) fn is_standard(db: &dyn Db, file: File) -> bool {
    let is_embedded = |name| pipeline_library::files().iter().any(|file| file.root_names.contains(&name));
    let summary = summary(db, file);
    let is_marked = summary.nodes().any(|node| summary.declaration(node).flags.contains(Flags::STANDARD));
    file.path(db).starts_with(EMBEDDED) || is_marked && summary.root_names().any(is_embedded)
}

#[salsa::tracked]
pub(crate) fn local_summary(db: &dyn Db, file: File) -> Summary {
    summarise(&parse(db, file).tree, true)
}
