//! The next step after the syntax errors that people often make.

use pipeline_diagnostics::{Diagnostic, TextRange, codes, nearest_spelling};

use super::rule::{Expected, Fault};
use crate::lexer::{Lexed, Token};
use crate::{Element, Kind, Role};

/// `reading` is the member in which `fault` arose.
pub(super) fn with_advice(diagnostic: Diagnostic, lexed: &Lexed, fault: Fault, reading: &Element) -> Diagnostic {
    let (span, written, kind) = (lexed.span(fault.position), lexed.source(fault.position), reading.kind);
    let previous = fault.position.saturating_sub(1);
    let write = |diagnostic: Diagnostic, right: &str| diagnostic.with_fix(format!("write `{right}`"), span, right);
    let outdated = |diagnostic: Diagnostic| Diagnostic { code: codes::OUTDATED_SYNTAX, ..diagnostic };
    let is_in_name = reading.operands.is_empty() && !kind.is(Kind::Import);
    let touches_previous = lexed.range(previous).end == span.range.start;
    match (lexed.token(previous), lexed.token(fault.position), fault.expected) {
        (_, Token::CommentBody, _) => {
            let start = TextRange::empty(span.range.start).in_file(span.file);
            diagnostic.with_fix(
                "`/* … */` is a member of the model; a note that may stand anywhere is `//* … */`",
                start,
                "/",
            )
        }
        (_, Token::Equal, Expected::Token(Token::ColonEqual)) => write(diagnostic, ":="),
        (_, Token::Colon, Expected::Token(Token::Else)) => write(diagnostic, "else"),
        (_, Token::To, Expected::Token(Token::Then)) => write(outdated(diagnostic), "then"),
        (_, Token::From, _) if kind == Kind::TransitionUsage => {
            diagnostic.with_help("write `transition name first a then b;`")
        }
        (_, Token::Arrow, _) if kind.is(Kind::Connector) => write(diagnostic, "to"),
        (_, Token::Then, _) if kind.is_any(&[Kind::ReferenceUsage, Kind::SuccessionAsUsage]) => {
            diagnostic.with_help("a succession is `first a then b;`")
        }
        (_, Token::As, _) if kind.is_any(&[Kind::Import, Kind::Membership]) => {
            outdated(diagnostic).with_help("write `alias New for Existing;`")
        }
        (_, Token::Question, _) => outdated(diagnostic).with_help("a conditional value is `if condition ? a else b`"),
        (_, Token::If, Expected::Words("an expression")) => diagnostic.with_help("put the conditional in parentheses"),
        (_, Token::Colon | Token::ColonGreaterGreater | Token::Subsets, _) if kind.is(Kind::Classifier) => {
            write(diagnostic, ":>")
        }
        (_, Token::Specializes, _) if kind.is(Kind::Feature) => write(diagnostic, "subsets"),
        (_, Token::Dot, _) if kind == Kind::Import => write(diagnostic, "::"),
        _ if reading.role == Role::Return && reading.relations.is_empty() => diagnostic.with_help(
            "`return` declares the result: write `return : Type = value;`, or end the body with the bare expression",
        ),
        (Token::Integer | Token::Real, Token::Name, _) if !is_in_name => {
            diagnostic.with_fix(format!("a unit stands in brackets: `[{written}]`"), span, format!("[{written}]"))
        }
        (_, Token::Integer | Token::Real, _) if is_in_name => {
            diagnostic.with_help("a name that begins with a digit needs quotes, as in `'1.1'`")
        }
        (Token::Name, Token::Minus | Token::Slash | Token::Dot, _) if is_in_name && touches_previous => {
            diagnostic.with_help(format!("a name with `{written}` in it needs quotes, as in `'a{written}b'`"))
        }
        (Token::Name, Token::OpenParen, _) if kind.is_any(&[Kind::Behavior, Kind::Step]) => {
            outdated(diagnostic).with_help("parameters are members of the body: `{ in x : T; }`")
        }
        (_, token, Expected::Words("a name" | "an expression"))
            if token.is_keyword() && !lexed.starts_line(fault.position) =>
        {
            let is_kind = lexed.token(fault.position + 1) == Token::Name;
            diagnostic.with_help(if is_kind {
                format!("`{written}` goes first in the member")
            } else {
                format!("to use a keyword as a name, quote it: `'{written}'`")
            })
        }
        (_, Token::Name, Expected::Token(token)) => match nearest_spelling(written, token.spelling()) {
            Some(keyword) => write(diagnostic, keyword),
            None => diagnostic,
        },
        (Token::Name, _, _) => after_name(diagnostic, lexed, fault.position, reading),
        _ => diagnostic,
    }
}

/// Advice for a name that something other than a clause or a body follows.
fn after_name(diagnostic: Diagnostic, lexed: &Lexed, position: usize, reading: &Element) -> Diagnostic {
    let (span, written) = (lexed.span(position), lexed.source(position));
    let is_declared = reading.name.is_some_and(|name| name.range == lexed.range(position - 1));
    let is_last_word = lexed.token(position) == Token::Name
        && matches!(lexed.token(position + 1), Token::Semicolon | Token::OpenBrace | Token::Colon);
    match (lexed.source(position - 1), written) {
        ("initial", _) => diagnostic.with_help("name the initial state with `entry; then name;`"),
        ("final", _) => diagnostic.with_help("end a machine with a transition to `done`"),
        ("defer", _) => {
            diagnostic.with_help("accept the signal in the state's `do` action, and send it again on `exit`")
        }
        ("usecase", _) => diagnostic.with_fix("write `use case`", lexed.span(position - 1), "use case"),
        ("id", _) => Diagnostic { code: codes::OUTDATED_SYNTAX, ..diagnostic }
            .with_help(format!("a short name is written `<{written}>`")),
        (_, "extends" | "inherits") => diagnostic.with_fix("write `:>`", span, ":>"),
        (_, "with") if reading.kind == Kind::SatisfyRequirementUsage => diagnostic.with_fix("write `by`", span, "by"),
        _ if is_declared && is_last_word => {
            diagnostic.with_help("a name with spaces needs quotes, and a type needs `:` before it")
        }
        _ => diagnostic,
    }
}
