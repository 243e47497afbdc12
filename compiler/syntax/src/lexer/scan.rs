//! The tokens that run to a closing mark. Each scanner returns whether it found the mark.

use logos::Lexer;

use super::Token;

#[derive(Default)]
pub(crate) struct Memory {
    /// No `*/` lies ahead, so that a file of unclosed comments is not searched again for each.
    no_comment_end: bool,
}

fn bump_past_comment_end(lexer: &mut Lexer<'_, Token>, skip: usize) -> bool {
    let end = if lexer.extras.no_comment_end { None } else { lexer.remainder()[skip..].find("*/") };
    lexer.extras.no_comment_end = end.is_none();
    end.inspect(|end| lexer.bump(skip + end + 2)).is_some()
}

fn bump_to_line_end(lexer: &mut Lexer<'_, Token>) {
    let rest = lexer.remainder();
    lexer.bump(rest.bytes().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(rest.len()));
}

/// `//* … */`, or else the rest of the line.
pub(super) fn note(lexer: &mut Lexer<'_, Token>) {
    if !(lexer.remainder().starts_with('*') && bump_past_comment_end(lexer, 1)) {
        bump_to_line_end(lexer);
    }
}

pub(super) fn comment(lexer: &mut Lexer<'_, Token>) -> bool {
    let closed = bump_past_comment_end(lexer, 0);
    if !closed {
        bump_to_line_end(lexer);
    }
    closed
}

pub(super) fn quoted_name(lexer: &mut Lexer<'_, Token>) -> bool {
    quoted(lexer, b'\'')
}

pub(super) fn string(lexer: &mut Lexer<'_, Token>) -> bool {
    quoted(lexer, b'"')
}

/// Text may span lines, but only if what follows the closing quote can follow a value. Otherwise a forgotten
/// quote would turn the rest of the file inside out.
fn quoted(lexer: &mut Lexer<'_, Token>, quote: u8) -> bool {
    let rest = lexer.remainder();
    let mut escaped = false;
    let end = rest.bytes().position(|byte| {
        let closes = byte == quote && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    });
    let fits = |&end: &usize| {
        !rest[..end].contains('\n')
            || rest[end + 1..].trim_start().starts_with([';', ',', ')', '{', '}', '+', '=', ':'])
    };
    match end.filter(fits) {
        Some(end) => lexer.bump(end + 1),
        None => bump_to_line_end(lexer),
    }
    end.filter(fits).is_some()
}

/// The text between the quotes with its escapes undone, and the offset of the first that means nothing.
pub fn unescaped(written: &str) -> (String, Option<usize>) {
    let mut text = String::with_capacity(written.len());
    let mut unknown = None;
    let mut characters = written[1..written.len() - 1].char_indices().peekable();
    while let Some((offset, character)) = characters.next() {
        match character {
            '\r' if characters.peek().is_some_and(|&(_, next)| next == '\n') => {}
            '\\' => text.push(match characters.next().map_or('\\', |(_, escape)| escape) {
                'b' => '\u{8}',
                't' => '\t',
                'n' => '\n',
                'v' => '\u{b}',
                'f' => '\u{c}',
                'r' => '\r',
                escape @ ('"' | '\'' | '\\') => escape,
                other => {
                    unknown.get_or_insert(offset + 1);
                    other
                }
            }),
            _ => text.push(character),
        }
    }
    (text, unknown)
}
