//! The embedded library: the OMG's standard library and our own additions, with their summaries and links.

mod sources;

use std::sync::{LazyLock, OnceLock};

use pipeline_diagnostics::FileId;
use pipeline_names::{Links, Summary};
use pipeline_syntax::Name;

/// The release of the OMG's library that is embedded.
pub const RELEASE: &str = sysml_stdlib::RELEASE;

/// Its links refer to the other files by their place in [`files`], which is therefore their [`FileId`].
pub struct LibraryFile {
    pub path: &'static str,
    pub text: &'static str,
    /// It is not the OMG's.
    pub is_own: bool,
    pub root_names: Vec<Name>,
    encoded_summary: &'static [u8],
    encoded_links: &'static [u8],
    summary: OnceLock<Summary>,
    links: OnceLock<Links>,
}

const WELL_FORMED: &str = "the build script encoded the library with the same types";

static FILES: LazyLock<Vec<LibraryFile>> = LazyLock::new(|| {
    let encoded: Vec<(Vec<Name>, &[u8], &[u8])> =
        postcard::from_bytes(include_bytes!(concat!(env!("OUT_DIR"), "/library.bin"))).expect(WELL_FORMED);
    let file = |((path, text, is_own), (root_names, encoded_summary, encoded_links))| LibraryFile {
        path,
        text,
        is_own,
        root_names,
        encoded_summary,
        encoded_links,
        summary: OnceLock::new(),
        links: OnceLock::new(),
    };
    sources::sources().zip(encoded).map(file).collect()
});

pub fn files() -> &'static [LibraryFile] {
    &FILES
}

pub fn file(file: FileId) -> Option<&'static LibraryFile> {
    FILES.get(file.0 as usize)
}

impl LibraryFile {
    pub fn summary(&self) -> &Summary {
        self.summary.get_or_init(|| postcard::from_bytes(self.encoded_summary).expect(WELL_FORMED))
    }

    pub fn links(&self) -> &Links {
        self.links.get_or_init(|| postcard::from_bytes(self.encoded_links).expect(WELL_FORMED))
    }
}
