//! Text to tokens.

mod limits;
mod repair;
mod scan;
mod stray;
mod token;

use foldhash::{HashMap, HashMapExt};
use logos::Logos;
use pipeline_diagnostics::{Diagnostic, FileId, Span, TextRange};

pub use limits::{MAX_NESTING, MAX_OPERATOR_CHAIN};
pub use scan::unescaped;
pub(crate) use token::Token;

use crate::{Language, Name};

#[derive(Clone, Copy)]
pub(crate) struct Lexeme {
    pub(crate) token: Token,
    pub(crate) range: TextRange,
    pub(crate) name: Option<Name>,
}

/// It owns its text, because the parser is built once for each thread and so can borrow nothing.
pub(crate) struct Lexed {
    pub(crate) file: FileId,
    pub(crate) language: Language,
    pub(crate) text: String,
    /// The last is [`Token::EndOfFile`].
    pub(crate) lexemes: Vec<Lexeme>,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

pub(crate) fn lex(file: FileId, text: &str, language: Language) -> Lexed {
    let lexemes = Vec::with_capacity(text.len() / 5);
    let mut lexed = Lexed { file, language, text: text.to_owned(), lexemes, diagnostics: Vec::new() };
    // Words repeat, and this spares most of them the keyword table and the interner's lock.
    let mut words: HashMap<&str, (Token, Option<Name>)> = HashMap::with_capacity(128);
    let mut lexer = Token::lexer(text);
    while let Some(token) = lexer.next() {
        let (token, name) = match token {
            Ok(Token::Name) if lexer.slice().starts_with('\'') => {
                (Token::Name, Some(Name::new(&lexed.contents(&lexer))))
            }
            Ok(Token::Name) if !lexer.remainder().starts_with(char::is_alphabetic) => {
                *words.entry(lexer.slice()).or_insert_with(|| match Token::keyword(lexer.slice(), language) {
                    Some(keyword) => (keyword, None),
                    None => (Token::Name, Some(Name::new(lexer.slice()))),
                })
            }
            Ok(Token::String) if lexer.slice().contains('\\') => {
                lexed.contents(&lexer);
                (Token::String, None)
            }
            Ok(Token::Hash) if lexed.skips_foreign_line(&mut lexer) => continue,
            Ok(Token::CommentBody) => {
                lexed.check_comment(&lexer);
                (Token::CommentBody, None)
            }
            Err(()) if lexed.skips_foreign_line(&mut lexer) => continue,
            Ok(Token::Name) | Err(()) => match lexed.stray(&mut lexer) {
                Some(replacement) => replacement,
                None => continue,
            },
            Ok(token) => (token, None),
        };
        lexed.lexemes.push(Lexeme { token, range: lexer.span().into(), name });
    }
    let end = lexed.lexemes.last().map_or(0, |last| last.range.end);
    lexed.lexemes.push(Lexeme { token: Token::EndOfFile, range: TextRange::empty(end), name: None });
    limits::enforce(&mut lexed);
    repair::repair(&mut lexed);
    lexed
}

impl Lexed {
    pub(crate) fn token(&self, position: usize) -> Token {
        self.lexemes.get(position).map_or(Token::EndOfFile, |lexeme| lexeme.token)
    }

    pub(crate) fn range(&self, position: usize) -> TextRange {
        self.lexemes[position.min(self.lexemes.len() - 1)].range
    }

    pub(crate) fn span(&self, position: usize) -> Span {
        self.range(position).in_file(self.file)
    }

    pub(crate) fn source(&self, position: usize) -> &str {
        &self.text[self.range(position).bytes()]
    }

    pub(crate) fn starts_line(&self, position: usize) -> bool {
        position == 0
            || self.text[self.range(position - 1).end as usize..self.range(position).start as usize].contains('\n')
    }
}
