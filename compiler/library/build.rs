//! Parses, summarises and links the library, so that a run only decodes the files that its model reaches.

#[path = "src/sources.rs"]
mod sources;

use std::collections::HashMap;
use std::error::Error;
use std::path::PathBuf;

use pipeline_diagnostics::FileId;
use pipeline_names::{Closure, ElementId, Links, Part, Shortcut, Summary, Way, World, link, summarise};
use pipeline_syntax::{Language, Name, parse};

struct Library {
    summaries: Vec<Summary>,
    roots: HashMap<Name, FileId>,
}

impl World for Library {
    fn summary(&self, part: Part) -> &Summary {
        &self.summaries[part.file.0 as usize]
    }

    fn links(&self, _: Part) -> &Links {
        unreachable!("the whole library is linked at once")
    }

    fn root(&self, name: Name, _: Option<FileId>) -> Option<FileId> {
        self.roots.get(&name).copied()
    }

    fn hub(&self, _: ElementId) -> &Closure {
        unreachable!("the whole library is linked at once")
    }

    fn shortcut(&self, _: ElementId, _: Way, _: u32) -> &Shortcut {
        unreachable!("the whole library is linked at once")
    }

    fn is_library(&self, _: FileId) -> bool {
        true
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let mut library = Library { summaries: Vec::new(), roots: HashMap::new() };
    let mut parts = Vec::new();
    for ((path, text, _), number) in sources::sources().zip(0..) {
        let file = FileId(number);
        let summary = summarise(&parse(file, text, Language::of(path.as_ref())).tree, false);
        library.roots.extend(summary.root_names().map(|name| (name, file)));
        library.summaries.push(summary);
        parts.push(Part { file, is_local: false });
    }
    let encode = |(summary, links): (&Summary, &Links)| {
        let root_names: Vec<_> = summary.root_names().collect();
        Ok((root_names, postcard::to_stdvec(summary)?, postcard::to_stdvec(links)?))
    };
    let links = link(&library, &parts);
    let files: Vec<_> = library.summaries.iter().zip(&links).map(encode).collect::<postcard::Result<_>>()?;
    let out = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    Ok(std::fs::write(out.join("library.bin"), postcard::to_stdvec(&files)?)?)
}
