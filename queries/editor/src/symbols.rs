//! The named declarations of a file, and a search through those of many.

use pipeline_diagnostics::{Span, TextRange};
use pipeline_model::{Db, ElementId, File, Format, Model};

use crate::Class;
use crate::completion::likeness;
use crate::mentions::gamma_outline;

const MOST_FOUND: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub name: String,
    pub class: Class,
    /// Such as "part definition".
    pub kind: &'static str,
    /// The name, or else the head.
    pub focus: Span,
    pub extent: TextRange,
    /// The place in the outline of the nearest owner that has a name.
    pub owner: Option<usize>,
}

/// In the order of the text.
#[salsa::tracked(no_eq, returns(deref))]
pub fn outline(db: &dyn Db, file: File) -> Vec<Symbol> {
    let id = file.id(db);
    match file.format(db) {
        Format::Text(_) => {
            let (model, mut symbols) = (Model::new(db), Vec::new());
            // For each declaration, its own place or else its owner's.
            let mut places: Vec<Option<usize>> = Vec::new();
            for element in model.elements(id) {
                let owner = model.owner(element).and_then(|owner| *places.get(owner.node.index())?);
                let symbol = symbol(&model, element, owner);
                places.push(symbol.as_ref().map(|_| symbols.len()).or(owner));
                symbols.extend(symbol);
            }
            symbols
        }
        Format::Gamma => {
            let symbols = gamma_outline(db, file).iter().map(|declared| Symbol {
                name: declared.name.clone(),
                class: Class::of_gamma(declared.kind),
                kind: declared.kind,
                focus: declared.range.in_file(id),
                extent: with_keyword(file.text(db), declared.extent),
                owner: declared.owner,
            });
            symbols.collect()
        }
        Format::Uml => Vec::new(),
    }
}

/// The tree's range of a Gamma case leaves out its first word.
fn with_keyword(text: &str, extent: TextRange) -> TextRange {
    let before = text[..extent.start as usize].trim_end().strip_suffix("verification");
    TextRange::new(before.map_or(extent.start, |before| before.len() as u32), extent.end)
}

fn symbol(model: &Model<'_>, element: ElementId, owner: Option<usize>) -> Option<Symbol> {
    let (name, declaration, focus) = (model.name(element)?, model.declaration(element), model.span(element));
    // Editors refuse a symbol whose name is blank.
    let name = if name.as_str().trim().is_empty() { name.to_string() } else { name.as_str().to_owned() };
    let extent = model.syntax(element).range.cover(focus.range);
    Some(Symbol { name, class: Class::of(declaration), kind: declaration.kind.words(), focus, extent, owner })
}

/// The symbols whose names are most like `query`, each with its owner.
pub fn symbols_like<'db>(db: &'db dyn Db, files: &[File], query: &str) -> Vec<(&'db Symbol, Option<&'db Symbol>)> {
    let mut found = Vec::new();
    for symbols in files.iter().map(|&file| outline(db, file)) {
        let rated = symbols.iter().filter_map(|symbol| Some((likeness(query, &symbol.name)?, symbol)));
        found.extend(rated.map(|(likeness, symbol)| (likeness, symbol, symbol.owner.map(|owner| &symbols[owner]))));
    }
    found.sort_by_key(|&(likeness, symbol, _)| (likeness, symbol.name.len()));
    found.into_iter().take(MOST_FOUND).map(|(_, symbol, owner)| (symbol, owner)).collect()
}
