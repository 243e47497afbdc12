//! The tokens of a text, as an editor needs them.

use pipeline_diagnostics::{FileId, TextRange};

use crate::lexer::{Token, lex};
use crate::{Language, Name};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word {
    pub kind: WordKind,
    pub range: TextRange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WordKind {
    Name(Name),
    Keyword,
    Number,
    String,
    Comment,
    /// Also what could not be read.
    Symbol,
}

/// Notes (`// …`) are left out, like white space.
pub fn words(text: &str, language: Language) -> Vec<Word> {
    let lexemes = lex(FileId(0), text, language).lexemes.into_iter();
    let words = lexemes.filter(|lexeme| lexeme.token != Token::EndOfFile).map(|lexeme| {
        let kind = match (lexeme.token, lexeme.name) {
            (Token::Name, Some(name)) => WordKind::Name(name),
            (Token::Integer | Token::Real, _) => WordKind::Number,
            (Token::String, _) => WordKind::String,
            (Token::CommentBody, _) => WordKind::Comment,
            (token, name) if token.is_keyword() || name.is_some() => WordKind::Keyword,
            _ => WordKind::Symbol,
        };
        Word { kind, range: lexeme.range }
    });
    words.collect()
}

pub fn keywords(language: Language) -> impl Iterator<Item = &'static str> {
    Token::KEYWORDS.iter().copied().filter(move |word| Token::keyword(word, language).is_some()).chain(["new"])
}
