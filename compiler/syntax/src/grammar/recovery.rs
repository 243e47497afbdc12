//! What the parser says at a mistake, and where it goes on. The aim is one message for one mistake.

use pipeline_diagnostics::{Diagnostic, TextRange, codes};

use super::advice::with_advice;
use super::builder::Builder;
use super::rule::{Cursor, Expected, Fault, Rule, position};
use crate::lexer::{Lexed, Token};
use crate::{Element, Flags, Kind, Name, NodeId};

/// Reports `fault`, and skips the rest of the member that began at `start`, when `depth` elements were open.
/// If the member has a body, that is still read.
pub(super) fn recover(cursor: &mut Cursor<'_>, fault: Fault, start: usize, depth: usize, block: &Rule) {
    let here = position(cursor);
    let builder = &mut cursor.state().0;
    if builder.lexed.token(fault.position) != Token::Invalid {
        let diagnostic = describe(builder, fault, depth);
        builder.report(diagnostic);
    }
    let stop = end_of_head(&builder.lexed, start, fault.position.max(here));
    let has_member = builder.open.len() > depth;
    while builder.open.len() > depth + 1 {
        builder.element().flags |= Flags::BROKEN;
        builder.close(fault.position);
    }
    if has_member {
        builder.end_head(fault.position);
        let element = builder.element();
        element.flags |= Flags::BROKEN;
        if element.kind == Kind::Element {
            element.kind = Kind::Namespace;
        }
        let has_keyword = !matches!(element.kind, Kind::Namespace | Kind::ReferenceUsage | Kind::Feature);
        let (owner, is_surely_named) =
            (element.owner, element.name.is_some() && (has_keyword || !element.relations.is_empty()));
        if !is_surely_named {
            let skipped = builder.lexed.lexemes[fault.position.min(stop)..stop].iter().filter_map(|lexeme| lexeme.name);
            builder.tree.skipped_names.extend(skipped.map(|name| (owner, name)));
            builder.get(owner).flags |= Flags::BROKEN_MEMBER;
        }
    }
    let (token, past) = (builder.lexed.token(stop), builder.lexed.past(stop));
    let resume = match token {
        Token::OpenBrace if !has_member => past,
        Token::Semicolon => stop + 1,
        _ => stop,
    };
    (here..resume).for_each(|_| cursor.skip());
    if token == Token::OpenBrace && has_member {
        // A block recovers from its own faults.
        let _ = cursor.parse(block);
    }
    if has_member {
        let end = position(cursor);
        cursor.state().close(end);
    }
}

/// Where the member that began at `start` and broke at `fault` ends, or its body begins.
fn end_of_head(lexed: &Lexed, start: usize, fault: usize) -> usize {
    let mut position = fault;
    loop {
        match lexed.token(position) {
            Token::Semicolon | Token::CloseBrace | Token::EndOfFile => return position,
            // A block that `then` follows is an effect, not the body.
            Token::OpenBrace if lexed.opens_expression_body(position) || is_effect(lexed, start, position) => {
                position = lexed.past(position);
            }
            Token::OpenBrace => return position,
            token if position > start && Token::MEMBER_KEYWORDS.contains(&token) && lexed.starts_line(position) => {
                return position;
            }
            _ => position += 1,
        }
    }
}

fn is_effect(lexed: &Lexed, start: usize, brace: usize) -> bool {
    matches!(lexed.token(start), Token::Transition | Token::Accept) && lexed.token(lexed.past(brace)) == Token::Then
}

fn subject(element: &Element) -> String {
    match element.name {
        Some(identifier) => format!("the {} `{}`", element.kind.words(), identifier.name),
        None => format!("this {}", element.kind.words()),
    }
}

fn describe(builder: &Builder, fault: Fault, depth: usize) -> Diagnostic {
    let lexed = &builder.lexed;
    let (token, span, written) =
        (lexed.token(fault.position), lexed.span(fault.position), lexed.source(fault.position));
    let wanted = match fault.expected {
        Expected::Token(Token::String) => "a string".into(),
        Expected::Token(token) => token.spelling().map_or("a name".into(), |spelling| format!("`{spelling}`")),
        Expected::Words(words) => words.to_owned(),
    };
    let found = match token {
        Token::EndOfFile => "the end of the file".into(),
        Token::CommentBody => "a comment".into(),
        Token::String => "a string".into(),
        _ if token.is_keyword() => format!("the keyword `{written}`"),
        _ => format!("`{written}`"),
    };
    let reading = builder.open.iter().take(depth + 1).rev().map(|&node| (node, &builder.tree[node]));
    let reading = reading
        .filter(|(node, element)| *node != NodeId::ROOT && element.kind != Kind::Element)
        .map(|(_, element)| element)
        .next();
    let place = reading.map_or(String::new(), |element| format!(" in {}", subject(element)));
    let diagnostic = Diagnostic::new(codes::SYNTAX_ERROR, span, format!("expected {wanted}{place}, found {found}"))
        .with_label(format!("expected {wanted}"));
    with_advice(diagnostic, lexed, fault, reading.unwrap_or(&builder.tree[NodeId::ROOT]))
}

/// Reports a missing `{` if the file lacks one, and what begins at `position` is indented as a body would be.
pub(super) fn missing_brace(builder: &mut Builder, position: usize) -> bool {
    let (lexed, element) = (&builder.lexed, &builder.tree[builder.current()]);
    let is_missing = builder.unclosed_braces < 0
        && lexed.starts_line(position)
        && indentation(lexed, lexed.range(position).start) > indentation(lexed, element.range.start);
    if is_missing {
        let last = lexed.span(position - 1);
        let diagnostic = Diagnostic::new(codes::SYNTAX_ERROR, last, format!("missing `{{` after {}", subject(element)));
        builder.report(diagnostic.with_fix("add `{`", TextRange::empty(last.range.end).in_file(last.file), " {"));
        builder.end_head(position);
        builder.unclosed_braces += 1;
    }
    is_missing
}

/// Whether the comma at `position` sets apart the values of an enumeration. Only the first is reported.
pub(super) fn comma_in_enumeration(builder: &mut Builder, position: usize) -> bool {
    let owner = builder.tree[builder.current()].owner;
    let is_enumeration = builder.tree[owner].kind == Kind::EnumerationDefinition;
    if is_enumeration && builder.comma_list.replace(owner) != Some(owner) {
        let span = builder.lexed.span(position);
        let diagnostic =
            Diagnostic::new(codes::SYNTAX_ERROR, span, "each value of an enumeration ends in `;`, the last one too");
        builder.report(diagnostic.with_fix("write `;`", span, ";"));
    }
    is_enumeration
}

/// Reports a missing `;` if the next member, or the end of the body, plainly begins at `position`.
pub(super) fn missing_semicolon(builder: &mut Builder, position: usize) -> bool {
    let lexed = &builder.lexed;
    let token = lexed.token(position);
    let starts_member = matches!(token, Token::Name | Token::AtSign | Token::Hash)
        || Token::MEMBER_KEYWORDS.contains(&token)
        || Token::CLAUSE_KEYWORDS.contains(&token);
    let is_missing =
        matches!(token, Token::CloseBrace | Token::EndOfFile) || starts_member && lexed.starts_line(position);
    let element = &builder.tree[builder.current()];
    let is_last_of_constraint =
        token == Token::CloseBrace && builder.owner().kind.is_any(&[Kind::Predicate, Kind::BooleanExpression]);
    if is_last_of_constraint
        && element.flags == Flags::VALUE
        && element.relations.is_empty()
        && let Some(name) = element.name.filter(|name| name.range.start == element.range.start)
    {
        let sign = lexed.span(lexed.lexemes.partition_point(|lexeme| lexeme.range.start < name.range.end));
        builder.report(Diagnostic::new(codes::SYNTAX_ERROR, sign, "`=` gives a value, and does not compare").with_fix(
            "write `==`",
            sign,
            "==",
        ));
        builder.element().flags |= Flags::BROKEN;
    } else if is_missing && builder.comma_list != Some(element.owner) {
        let last = lexed.span(position.saturating_sub(1));
        let message = format!("missing `;` after {}", subject(&builder.tree[builder.current()]));
        let end = TextRange::empty(last.range.end).in_file(last.file);
        let diagnostic = Diagnostic::new(codes::SYNTAX_ERROR, last, message).with_label("the `;` belongs after this");
        builder.report(diagnostic.with_fix("add `;`", end, ";"));
    }
    is_missing
}

/// Whether the keyword at `position` stands where only a name can.
pub(super) fn is_keyword_as_name(lexed: &Lexed, position: usize) -> bool {
    use Token::*;
    let token = lexed.token(position);
    let may_follow_keyword = || match lexed.token(position + 1) {
        Colon | ColonGreater | ColonGreaterGreater | Greater => !matches!(token, Ordered | Nonunique | Of | Accept),
        Equal | ColonEqual => !matches!(token, Ordered | Nonunique | Default),
        Semicolon | OpenBrace => !matches!(token, Ordered | Nonunique | Default | Parallel | Loop | Send | Terminate),
        _ => false,
    };
    token.is_keyword() && may_follow_keyword() && !lexed.starts_line(position)
}

pub(super) fn keyword_as_name(builder: &mut Builder, position: usize) -> Name {
    let (span, word) = (builder.lexed.span(position), builder.lexed.source(position));
    let name = Name::new(word);
    let diagnostic =
        Diagnostic::new(codes::SYNTAX_ERROR, span, format!("`{word}` is a keyword, so as a name it needs quotes"))
            .with_fix(format!("write `'{word}'`, or choose another name"), span, format!("'{word}'"));
    builder.report(diagnostic);
    name
}

pub(super) enum BodyEnd {
    NotYet,
    Closed,
    /// The `}` is missing here.
    Unclosed,
    /// A `}` too many.
    StrayBrace,
}

/// Whether the open element's body, whose first token is at `first`, ends at `position`. Where the file's braces
/// do not balance, indentation tells which one is missing or stray.
pub(super) fn body_end(builder: &mut Builder, first: usize, position: usize) -> BodyEnd {
    let lexed = &builder.lexed;
    let (token, at_root) = (lexed.token(position), builder.current() == NodeId::ROOT);
    let element = &builder.tree[builder.current()];
    let outdent = (builder.unclosed_braces != 0 && !at_root && lexed.starts_line(position))
        .then(|| indentation(lexed, lexed.range(position).start).cmp(&indentation(lexed, element.range.start)));
    let is_indented = || {
        !lexed.starts_line(first)
            || indentation(lexed, lexed.range(first).start) > indentation(lexed, element.range.start)
    };
    let is_unclosed = match token {
        Token::EndOfFile => !at_root,
        Token::CloseBrace => builder.unclosed_braces > 0 && outdent.is_some_and(|order| order.is_lt()),
        _ => builder.unclosed_braces > 0 && outdent.is_some_and(|order| order.is_le()) && is_indented(),
    };
    if is_unclosed {
        let last = lexed.span(position.saturating_sub(1));
        let diagnostic = Diagnostic::new(
            codes::SYNTAX_ERROR,
            lexed.span(first - 1),
            format!("the body of {} is never closed", subject(element)),
        )
        .with_label("this `{` has no `}`")
        .with_related(last, "the body seems to end here")
        .with_fix("add `}`", TextRange::empty(last.range.end).in_file(last.file), " }");
        // A file that is cut short leaves every body open, which is one mistake.
        if token != Token::EndOfFile || builder.unclosed_braces > 0 {
            builder.report(diagnostic);
        }
        builder.unclosed_braces = if token == Token::EndOfFile { 0 } else { builder.unclosed_braces - 1 };
        return BodyEnd::Unclosed;
    }
    match token {
        Token::EndOfFile => BodyEnd::Closed,
        Token::CloseBrace if at_root || builder.unclosed_braces < 0 && outdent.is_some_and(|order| order.is_gt()) => {
            let span = lexed.span(position);
            builder.report(Diagnostic::new(codes::SYNTAX_ERROR, span, "this `}` closes nothing").with_fix(
                "remove it",
                span,
                "",
            ));
            builder.unclosed_braces += 1;
            BodyEnd::StrayBrace
        }
        Token::CloseBrace => BodyEnd::Closed,
        _ => BodyEnd::NotYet,
    }
}

/// The width of the white space that begins the line which holds `offset`.
fn indentation(lexed: &Lexed, offset: u32) -> usize {
    let before = &lexed.text[..offset as usize];
    let line = &lexed.text[before.rfind('\n').map_or(0, |newline| newline + 1)..];
    line.bytes()
        .map_while(|byte| match byte {
            b' ' => Some(1),
            b'\t' => Some(4),
            _ => None,
        })
        .sum()
}
