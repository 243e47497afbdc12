//! The tokens of a file in any of the languages, comments included.

use pipeline_diagnostics::TextRange;
use pipeline_gamma::navigation as gamma;
use pipeline_model::{Db, File, Format};
use pipeline_syntax::{Name, Word, WordKind};

pub(crate) fn words(db: &dyn Db, file: File) -> Vec<Word> {
    let text = file.text(db);
    let of_gamma = |(kind, range): (gamma::WordKind, TextRange)| {
        let kind = match kind {
            gamma::WordKind::Name => WordKind::Name(Name::new(&text[range.bytes()])),
            gamma::WordKind::Keyword => WordKind::Keyword,
            gamma::WordKind::Number => WordKind::Number,
            gamma::WordKind::Symbol => WordKind::Symbol,
        };
        Word { kind, range }
    };
    let tokens = match file.format(db) {
        Format::Text(language) => pipeline_syntax::words(text, language),
        Format::Gamma => gamma::words(text).map(of_gamma).collect(),
        Format::Uml => return Vec::new(),
    };
    // The lexers skip notes, so those are what is left between tokens.
    let note = |start: u32, end: u32| {
        let gap = text.get(start as usize..end as usize)?;
        let (start, length) = (end as usize - gap.trim_start().len(), gap.trim().len());
        gap.trim_start()
            .starts_with('/')
            .then(|| Word { kind: WordKind::Comment, range: (start..start + length).into() })
    };
    let (mut words, mut end) = (Vec::with_capacity(tokens.len()), 0);
    for token in tokens {
        words.extend(note(end, token.range.start));
        words.push(token);
        end = token.range.end;
    }
    words.extend(note(end, text.len() as u32));
    words
}
