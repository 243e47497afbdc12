//! Text that is no token: pasted from a document or another language, or never closed.

use logos::Lexer;
use pipeline_diagnostics::{Diagnostic, TextRange, codes};

use super::{Lexed, Token, unescaped};
use crate::Name;

impl Lexed {
    /// Reports and skips a line that is a Markdown fence, or a comment that begins with `#`.
    pub(super) fn skips_foreign_line(&mut self, lexer: &mut Lexer<'_, Token>) -> bool {
        let (start, rest) = (lexer.span().start, lexer.remainder());
        let is_fence = lexer.slice() == "`" && rest.starts_with("``");
        let starts_line =
            || self.text[..start].trim_end_matches([' ', '\t']).chars().next_back().is_none_or(|last| last == '\n');
        if !(is_fence || lexer.slice() == "#" && rest.starts_with([' ', '#', '!'])) || !starts_line() {
            return false;
        }
        let line = rest.lines().next().unwrap_or_default();
        // Prefix metadata may have a space after its `#`.
        if !is_fence && (line.contains([';', '{']) || line.split_whitespace().count() == 1 && line.starts_with(' ')) {
            return false;
        }
        lexer.bump(line.len());
        let span = TextRange::from(lexer.span()).in_file(self.file);
        self.diagnostics.push(if is_fence {
            Diagnostic::new(codes::SYNTAX_ERROR, span, "this Markdown fence is not part of the model").with_fix(
                "remove it",
                span,
                "",
            )
        } else {
            let mark = TextRange::from(start..start + 1).in_file(self.file);
            Diagnostic::new(codes::SYNTAX_ERROR, span, "`#` does not begin a comment").with_fix(
                "write `//`",
                mark,
                "//",
            )
        });
        true
    }

    /// A comment whose end is forgotten runs to the end of the next, and takes the members between with it.
    pub(super) fn check_comment(&mut self, lexer: &Lexer<'_, Token>) {
        let inner = lexer.slice()[2..].match_indices("/*").map(|(offset, _)| offset + 2);
        let is_documentation =
            |&offset: &usize| lexer.slice()[..offset].lines().next_back().is_some_and(|line| line.trim() == "doc");
        if let Some(offset) = inner.into_iter().find(is_documentation) {
            let opening = |start: usize| TextRange::from(start..start + 2).in_file(self.file);
            let diagnostic = Diagnostic::new(
                codes::RUNAWAY_COMMENT,
                opening(lexer.span().start),
                "this comment seems to lack its `*/`",
            );
            self.diagnostics.push(
                diagnostic
                    .with_related(opening(lexer.span().start + offset), "it takes in all up to the end of this one"),
            );
        }
    }

    pub(super) fn contents(&mut self, lexer: &Lexer<'_, Token>) -> String {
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
    pub(super) fn stray(&mut self, lexer: &mut Lexer<'_, Token>) -> Option<(Token, Option<Name>)> {
        let first = lexer.slice().chars().next()?;
        let mut take_while = |keep: &dyn Fn(char) -> bool| {
            lexer.bump(lexer.remainder().find(|character| !keep(character)).unwrap_or(lexer.remainder().len()));
        };
        if first.is_alphabetic() || first == '_' {
            take_while(&|character| character.is_alphanumeric() || character == '_');
        } else if first.is_whitespace() {
            take_while(&|character| character.is_whitespace() && character != '\n');
        } else if matches!(first, '‘' | '“') {
            let closing = lexer.remainder().match_indices(['’', '”', '\n']).next().filter(|&(_, mark)| mark != "\n");
            lexer.bump(closing.map_or(0, |(offset, mark)| offset + mark.len()));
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
                let mended = written.replace(['‘', '’', '“', '”'], plain);
                let name = mended
                    .strip_prefix('\'')
                    .and_then(|name| name.strip_suffix('\''))
                    .map(|name| (Token::Name, Some(Name::new(name))));
                (error(format!("`{first}` is a typographic quote")).with_fix(help, span, mended), name.or(invalid))
            }
            '≤' | '≥' | '≠' => {
                let (plain, token) = match first {
                    '≤' => ("<=", Token::LessEqual),
                    '≥' => (">=", Token::GreaterEqual),
                    _ => ("!=", Token::BangEqual),
                };
                (
                    error(format!("`{first}` is not an operator")).with_fix(format!("write `{plain}`"), span, plain),
                    Some((token, None)),
                )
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
