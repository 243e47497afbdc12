//! Text to tree, recovering member by member.

mod combinators;
mod expression;
mod model;
mod screening;
mod trace;

use chumsky::Parser;
use pipeline_diagnostics::{Diagnostic, FileId, TextRange, codes};

use crate::ast::File;
use crate::lexer::{Kind, Token, tokens};
use combinators::Fault;

pub fn parse(file: FileId, text: &str) -> (File, Vec<Diagnostic>) {
    let tokens = tokens(text);
    if let Some(refusal) = screening::refusal(file, &tokens) {
        return (File { has_syntax_errors: true, ..File::default() }, vec![refusal]);
    }
    let (tree, mut faults) = model::file().parse(&tokens).into_output_errors();
    let mut tree = tree.unwrap_or_default();
    faults.sort_by_key(|fault| fault.at);

    // What was read of a member that declares nothing holds references only.
    let skipped = faults.iter().flat_map(|Fault { at, skipped, .. }| {
        let declares = !matches!(tokens[skipped.start].text, "transition" | "bind" | "channel");
        &tokens[if declares { skipped.start } else { skipped.end.min(*at) }..skipped.end]
    });
    tree.damaged = skipped.filter(|token| token.text.starts_with(is_letter)).map(|token| token.text.into()).collect();
    tree.damaged.sort();
    tree.damaged.dedup();

    faults.dedup_by_key(|fault| fault.at);
    let mut diagnostics: Vec<_> = faults.iter().map(|fault| report(file, text, &tokens, fault)).collect();
    diagnostics.extend(screening::oversized_numbers(file, &tokens));
    tree.has_syntax_errors = !diagnostics.is_empty();
    (tree, diagnostics)
}

fn is_letter(character: char) -> bool {
    character.is_ascii_alphabetic() || character == '_'
}

fn report(file: FileId, text: &str, tokens: &[Token<'_>], fault: &Fault) -> Diagnostic {
    let at = fault.at.min(tokens.len() - 1);
    let found = tokens[at];
    let error = |range: TextRange, message: String| Diagnostic::new(codes::SYNTAX_ERROR, range.in_file(file), message);
    let shown = match found.kind {
        Kind::OpenComment => {
            let opening = TextRange::new(found.range.start, found.range.start + 2);
            return error(opening, "this comment is never closed".into()).with_help("end it with `*/`");
        }
        Kind::End => "the end of the file".to_owned(),
        Kind::Stray => format!("`{}`", found.text.escape_debug()),
        Kind::Name | Kind::Fixed | Kind::Number => format!("`{}`", found.text),
    };
    let quoted = |word: &&str| if word.contains(' ') { (*word).to_owned() } else { format!("`{word}`") };
    let mut choices: Vec<_> = fault.expected.iter().map(quoted).collect();
    let Some(last) = choices.pop() else { return error(found.range, format!("{shown} is not expected here")) };
    let expected = if choices.is_empty() { last } else { format!("{} or {last}", choices.join(", ")) };
    let message = format!("expected {expected}, found {shown}");

    let previous = at.checked_sub(1).map(|index| tokens[index].range);
    let starts_line = previous.is_some_and(|range| text[range.end as usize..found.range.start as usize].contains('\n'));
    if let (Some(previous), [closer @ (";" | "s" | "]" | ")")]) = (previous, fault.expected.as_slice()) {
        let replacement = if *closer == "s" { " s" } else { closer };
        return error(if starts_line { previous } else { found.range }, message).with_fix(
            format!("add `{closer}`"),
            TextRange::empty(previous.end).in_file(file),
            replacement,
        );
    }
    let diagnostic = error(found.range, message);
    if fault.expected == ["a name"] && found.kind == Kind::Fixed && found.text.starts_with(is_letter) && !starts_line {
        return diagnostic.with_help(format!("`{}` is a reserved word: choose another name", found.text));
    }
    match pipeline_diagnostics::nearest_spelling(found.text, fault.expected.iter().copied()) {
        Some(word) if !word.contains(' ') => {
            diagnostic.with_fix(format!("did you mean `{word}`?"), found.range.in_file(file), word)
        }
        _ => diagnostic,
    }
}
