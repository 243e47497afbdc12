//! What each word of a file is, for highlighting.

use pipeline_diagnostics::TextRange;
use pipeline_gamma::navigation::KEYWORDS;
use pipeline_model::{Db, File, Format, Scope};
use pipeline_syntax::{Word, WordKind};

use crate::Class;
use crate::mentions::mentions;
use crate::words::words;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    /// A comment or a string may span lines.
    pub range: TextRange,
    pub class: Class,
    pub is_declaration: bool,
    pub is_library: bool,
}

/// In the order of the text. Symbols, and names that do not resolve, are left out.
pub fn tokens(db: &dyn Db, file: File) -> Vec<Token> {
    let mut mentions = mentions(db, file).iter().peekable();
    let is_gamma = file.format(db) == Format::Gamma;
    let token = |Word { kind, range }| {
        while mentions.next_if(|mention| mention.range.start < range.start).is_some() {}
        if let Some(mention) = mentions.next_if(|mention| mention.range.start == range.start) {
            let is_library = db.file(mention.target.file()).scope(db) == Scope::Library;
            return Some(Token { range, class: mention.class, is_declaration: mention.is_declaration, is_library });
        }
        let class = match kind {
            WordKind::Name(name) if is_gamma && KEYWORDS.split(' ').any(|word| word == name.as_str()) => Class::Keyword,
            WordKind::Keyword => Class::Keyword,
            WordKind::Number => Class::Number,
            WordKind::String => Class::String,
            WordKind::Comment => Class::Comment,
            WordKind::Name(_) | WordKind::Symbol => return None,
        };
        Some(Token { range, class, is_declaration: false, is_library: false })
    };
    words(db, file).into_iter().filter_map(token).collect()
}
