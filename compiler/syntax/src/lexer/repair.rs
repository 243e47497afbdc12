//! Decides the words whose meaning depends on their neighbours, and mends the slips that have one reading: a misspelt
//! or outdated keyword, or an operator from another language. Each is reported once, and the parser sees what was meant.

use pipeline_diagnostics::{Diagnostic, codes, nearest_spelling};

use super::{Lexed, Token};
use crate::Language;

/// Keywords of the drafts before 2025, and what replaced them.
const OUTDATED: &[(&str, Language, Token)] = &[
    ("readonly", Language::SysML, Token::Constant),
    ("readonly", Language::KerML, Token::Const),
    ("block", Language::SysML, Token::Part),
    ("value", Language::SysML, Token::Attribute),
    ("activity", Language::SysML, Token::Action),
    ("stream", Language::SysML, Token::Flow),
    ("stream", Language::KerML, Token::Flow),
    ("region", Language::SysML, Token::State),
    ("link", Language::SysML, Token::Connection),
];

pub(super) fn repair(lexed: &mut Lexed) {
    for position in 0..lexed.lexemes.len() {
        let meant = match lexed.token(position) {
            Token::Name => word(lexed, position),
            Token::AmpersandAmpersand => Some(foreign_operator(lexed, position, Token::And)),
            Token::BarBar => Some(foreign_operator(lexed, position, Token::Or)),
            Token::LessGreater => Some(foreign_operator(lexed, position, Token::BangEqual)),
            Token::Bang => Some(foreign_operator(lexed, position, Token::Not)),
            _ => None,
        };
        if let Some(token) = meant {
            lexed.lexemes[position].token = token;
        }
    }
}

fn foreign_operator(lexed: &mut Lexed, position: usize, meant: Token) -> Token {
    let (span, word) = (lexed.span(position), meant.spelling().unwrap_or_default());
    let message = format!("`{}` is not an operator", lexed.source(position));
    let touches = |left: usize| lexed.range(left).end == lexed.range(left + 1).start;
    let before = if meant != Token::Not && position > 0 && touches(position - 1) { " " } else { "" };
    let after = if touches(position) { " " } else { "" };
    let diagnostic = Diagnostic::new(codes::OUTDATED_SYNTAX, span, message);
    lexed.diagnostics.push(diagnostic.with_fix(format!("write `{word}`"), span, format!("{before}{word}{after}")));
    meant
}

/// A name is never followed by a name or by a member's keyword, so one that is must be a keyword itself.
fn word(lexed: &mut Lexed, position: usize) -> Option<Token> {
    let next = lexed.token(position + 1);
    let before_keyword = next.is_keyword() && (next == Token::Def || Token::MEMBER_KEYWORDS.contains(&next));
    if !(next.starts_path() || before_keyword) {
        return None;
    }
    let written = lexed.source(position);
    let previous = position.checked_sub(1).map_or(Token::Semicolon, |previous| lexed.token(previous));
    if written == "new" && next.starts_path() {
        return Some(Token::New);
    }
    let span = lexed.span(position);
    if written.eq_ignore_ascii_case("def")
        && previous.is_keyword()
        && !written.starts_with('\'')
        && lexed.language == Language::SysML
    {
        let diagnostic = Diagnostic::new(codes::SYNTAX_ERROR, span, format!("`{written}` is not a keyword"));
        lexed.diagnostics.push(diagnostic.with_fix("write `def`", span, "def"));
        return Some(Token::Def);
    }
    if !precedes_keyword(previous) || lexed.starts_line(position + 1) || written.starts_with('\'') {
        return None;
    }
    if lexed.language == Language::SysML && next == Token::Name {
        match (written, lexed.source(position + 1)) {
            ("choice", _) => return Some(Token::Choice),
            ("junction", _) => return Some(Token::Junction),
            ("history", _) | ("shallow", "history") => return Some(Token::History),
            ("deep", "history") => return Some(Token::DeepHistory),
            ("block" | "partdef", _) => {
                let diagnostic = Diagnostic::new(codes::OUTDATED_SYNTAX, span, format!("`{written}` is not a keyword"));
                lexed.diagnostics.push(diagnostic.with_fix("write `part def`", span, "part def"));
                return Some(Token::Block);
            }
            _ => {}
        }
    }
    let outdated = OUTDATED.iter().find(|&&(word, language, _)| word == written && language == lexed.language);
    let (meant, diagnostic) = if let Some(&(.., meant)) = outdated {
        (meant, Diagnostic::new(codes::OUTDATED_SYNTAX, span, format!("`{written}` is no longer a keyword")))
    } else {
        let keywords = Token::MEMBER_KEYWORDS.iter().chain(Token::CLAUSE_KEYWORDS).filter_map(|token| token.spelling());
        let keywords = keywords.filter(|word| Token::keyword(word, lexed.language).is_some());
        let meant = Token::keyword(nearest_spelling(written, keywords)?, lexed.language)?;
        (meant, Diagnostic::new(codes::SYNTAX_ERROR, span, format!("`{written}` is not a keyword")))
    };
    let word = meant.spelling()?;
    lexed.diagnostics.push(diagnostic.with_fix(format!("write `{word}`"), span, word));
    Some(meant)
}

/// `end` is left out, since a name that follows it may be a cross feature.
fn precedes_keyword(token: Token) -> bool {
    use Token::*;
    matches!(token, Semicolon | OpenBrace | CloseBrace | CommentBody | Public | Private | Protected | Abstract | Then)
        || matches!(token, In | Out | InOut | Derived | Variation | Variant)
}
