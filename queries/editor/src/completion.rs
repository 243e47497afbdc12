//! What could be written at the cursor.

mod keywords;
mod names;
mod place;

use pipeline_cases::all_gamma_models;
use pipeline_diagnostics::TextRange;
use pipeline_gamma::navigation as gamma;
use pipeline_model::{Db, File, Format, Model};
use pipeline_syntax::{Word, WordKind};

use self::place::Place;
use crate::Class;
use crate::words::words;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Completions {
    /// What a choice replaces: the whole word that the cursor is in, or just after.
    pub typed: TextRange,
    /// The likeliest first. The next keystroke may bring others.
    pub choices: Vec<Choice>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Choice {
    pub name: String,
    /// The name with quotes, if it needs them.
    pub written: String,
    pub class: Class,
    pub detail: String,
    pub is_library: bool,
    /// The import that it needs, and where that goes.
    pub import: Option<(u32, String)>,
}

pub fn completions(db: &dyn Db, file: File, offset: u32) -> Completions {
    let (text, words) = (file.text(db), words(db, file));
    let before = &words[..words.partition_point(|word| word.range.start < offset)];
    if before.last().is_some_and(|&last| is_in_text(text, last, offset)) {
        return Completions::default();
    }
    let is_typed = |word: &Word| {
        offset <= word.range.end
            && text[word.range.bytes()].starts_with(|first: char| first.is_alphabetic() || "_'".contains(first))
    };
    let current = before.last().copied().filter(is_typed);
    let typed = TextRange::new(current.map_or(offset, |word| word.range.start), offset);
    let mut before = before[..before.len() - usize::from(current.is_some())].to_vec();
    before.retain(|word| {
        word.kind != WordKind::Comment || file.is_textual(db) && text[word.range.bytes()].starts_with("/*")
    });
    let prefix = text[typed.bytes()].trim_matches('\'');
    let last = before.last().map_or("", |last| &text[last.range.bytes()]);
    let starts_member = before.last().is_none_or(|last| ends_member(text, *last));
    // A quote that is not closed takes in the rest of its line.
    let whole = current.filter(|word| word.kind != WordKind::Symbol).map_or(typed, |word| word.range);
    let (mut choices, keywords): (_, Vec<_>) = match file.format(db) {
        Format::Text(language) => {
            let model = Model::new(db);
            let place = Place::after(&model, file, &before, typed.start);
            let keywords = keywords::of_sysml(language, last, starts_member, place.as_ref().map(|place| place.wanted));
            (place.map(|place| names::choices(&model, place, prefix, language)).unwrap_or_default(), keywords)
        }
        Format::Gamma => {
            let found = gamma::choices(file.id(db), text, whole, &all_gamma_models(db, file)[1..]);
            let keywords = keywords::of_gamma(last, found.is_some());
            let alike = found.into_iter().flatten().filter(|(name, ..)| likeness(prefix, name).is_some());
            let choices =
                alike.map(|(name, kind, head)| Choice { detail: head, ..plain(&name, Class::of_gamma(kind)) });
            (choices.collect(), keywords)
        }
        Format::Uml => Default::default(),
    };
    // Before a letter is typed, keywords would only bury the names.
    if !matches!(last, "." | "::") && (starts_member || !prefix.is_empty() || choices.is_empty()) {
        let keywords = keywords.into_iter().filter(|word| word.starts_with(&text[typed.bytes()]));
        let at = if starts_member { 0 } else { choices.iter().take_while(|choice| !choice.is_library).count() };
        choices.splice(at..at, keywords.map(|word| plain(word, Class::Keyword)));
    }
    Completions { typed: whole, choices }
}

fn plain(name: &str, class: Class) -> Choice {
    Choice {
        name: name.to_owned(),
        written: name.to_owned(),
        class,
        detail: String::new(),
        is_library: false,
        import: None,
    }
}

fn ends_member(text: &str, word: Word) -> bool {
    word.kind == WordKind::Comment || matches!(&text[word.range.bytes()], ";" | "{" | "}")
}

/// Whether the cursor is in a comment, a string or a number, given the last word that begins before it.
fn is_in_text(text: &str, last: Word, offset: u32) -> bool {
    let (written, is_inside) = (&text[last.range.bytes()], offset < last.range.end);
    let is_on_its_line = || is_inside || !text[last.range.end as usize..offset as usize].contains(['\n', '\r']);
    match last.kind {
        WordKind::Comment => is_inside || !written.ends_with("*/") && is_on_its_line(),
        WordKind::String => is_inside,
        WordKind::Number => offset <= last.range.end,
        // One that is not yet closed.
        WordKind::Symbol => (written.starts_with('"') || written.starts_with("/*")) && is_on_its_line(),
        WordKind::Name(_) | WordKind::Keyword => false,
    }
}

/// How a name holds what was typed, the best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Likeness {
    Start,
    StartInOtherCase,
    /// Its letters in order, as `totalMass` holds `tm` and `mass`.
    Scattered,
}

pub(crate) fn likeness(typed: &str, name: &str) -> Option<Likeness> {
    let is_same = |left: char, right: char| match left.is_ascii() && right.is_ascii() {
        true => left.eq_ignore_ascii_case(&right),
        false => left.to_lowercase().eq(right.to_lowercase()),
    };
    let mut letters = name.chars();
    if !typed.chars().all(|wanted| letters.any(|letter| is_same(letter, wanted))) {
        return None;
    }
    Some(match typed.chars().zip(name.chars()).all(|(wanted, letter)| is_same(letter, wanted)) {
        true if name.starts_with(typed) => Likeness::Start,
        true => Likeness::StartInOtherCase,
        false => Likeness::Scattered,
    })
}
