//! Text to tokens.

mod limits;
mod repair;
mod scan;
mod token;

use foldhash::{HashMap, HashMapExt};
use logos::{Lexer, Logos};
use pipeline_diagnostics::{Diagnostic, FileId, Span, TextRange, codes};

pub use limits::{MAX_NESTING, MAX_OPERATOR_CHAIN};
pub(crate) use scan::unescaped;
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

    fn contents(&mut self, lexer: &Lexer<'_, Token>) -> String {
        let (text, unknown_escape) = unescaped(lexer.slice());
        if let Some(offset) = unknown_escape {
            let start = lexer.span().start + offset;
            let span = TextRange::from(start..start + 1).in_file(self.file);
            let diagnostic = Diagnostic::new(codes::SYNTAX_ERROR, span, "this backslash begins no known escape");
            self.diagnostics.push(diagnostic.with_fix("write `\\\\` for a backslash", span, "\\\\"));
        }
        text
    }

    /// Reports text that is no token, and gives what the parser should see in its place, if anything.
    fn stray(&mut self, lexer: &mut Lexer<'_, Token>) -> Option<(Token, Option<Name>)> {
        let first = lexer.slice().chars().next()?;
        let mut take_while = |keep: &dyn Fn(char) -> bool| {
            lexer.bump(lexer.remainder().find(|character| !keep(character)).unwrap_or(lexer.remainder().len()));
        };
        if first.is_alphabetic() || first == '_' {
            take_while(&|character| character.is_alphanumeric() || character == '_');
        } else if first.is_whitespace() {
            take_while(&|character| character.is_whitespace() && character != '\n');
        }
        let (written, span) = (lexer.slice(), TextRange::from(lexer.span()).in_file(self.file));
        let error = |message: String| Diagnostic::new(codes::SYNTAX_ERROR, span, message);
        let invalid = Some((Token::Invalid, None));
        let (diagnostic, replacement) = match first {
            '"' => (error("this string has no closing `\"`".into()), invalid),
            '\'' => (error("this name has no closing `'`".into()), invalid),
            '/' => (error("this comment has no closing `*/`".into()), invalid),
            '‘' | '’' | '“' | '”' => {
                let plain = if matches!(first, '‘' | '’') { "'" } else { "\"" };
                let help = format!("write the plain `{plain}`");
                (error(format!("`{first}` is a typographic quote")).with_fix(help, span, plain), invalid)
            }
            _ if first.is_alphabetic() || first == '_' => {
                let diagnostic = error(format!("the name `{written}` has letters outside ASCII, so it needs quotes"))
                    .with_fix(format!("write `'{written}'`"), span, format!("'{written}'"));
                (diagnostic, Some((Token::Name, Some(Name::new(written)))))
            }
            _ if first.is_whitespace() => {
                let message = format!("U+{:04X} looks like a space, but is not one", first as u32);
                (error(message).with_fix("type an ordinary space", span, " "), None)
            }
            _ => (error(format!("unexpected character `{}` (U+{:04X})", first.escape_debug(), first as u32)), invalid),
        };
        // One paste brings many such characters, and one message for each line says enough.
        let same_line =
            |last: &Diagnostic| !self.text[last.span().range.end as usize..span.range.start as usize].contains('\n');
        if !self.diagnostics.last().is_some_and(same_line) {
            self.diagnostics.push(diagnostic);
        }
        replacement
    }
}
