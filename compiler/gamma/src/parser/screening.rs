//! What the tokens alone give away: another dialect, nesting past the limits, numbers out of range.

use pipeline_diagnostics::{Diagnostic, FileId, codes};

use super::expression::is_operator;
use crate::lexer::{Kind, Token};

/// Every pass recurses over the tree, so its depth is bounded.
const MAX_NESTING: usize = 100;
const MAX_OPERATORS: usize = 1000;

/// The one finding for a file that is not worth parsing.
pub(super) fn refusal(file: FileId, tokens: &[Token<'_>]) -> Option<Diagnostic> {
    other_dialect(file, tokens).or_else(|| excessive_depth(file, tokens))
}

fn other_dialect(file: FileId, tokens: &[Token<'_>]) -> Option<Diagnostic> {
    let kind = |index: usize| tokens.get(index).map(|token| token.kind);
    let text = |index: usize| tokens.get(index).map_or("", |token| token.text);
    let (index, length, ours) = (0..tokens.len()).find_map(|index| {
        let follows_member = matches!(text(index.wrapping_sub(1)), "{" | "}") || text(index.wrapping_sub(2)) == "state";
        match text(index) {
            "-o)-" => Some((index, 1, "channel [ a.p ] -> [ b.q ]")),
            // A state may be named `from`.
            "transition" if text(index + 1) == "from" && text(index + 3) == "to" && text(index + 2) != "to" => {
                Some((index, 2, "transition A to B"))
            }
            "initial" if follows_member && kind(index + 1) == Some(Kind::Name) => {
                Some((index, 2, "entry transition to A"))
            }
            _ => None,
        }
    })?;
    let span = tokens[index].range.cover(tokens[index + length - 1].range).in_file(file);
    let message = "this file is in the `.gcd` dialect of the Gamma framework, not in the `.gamma` language read here";
    Some(
        Diagnostic::new(codes::GAMMA_DIALECT, span, message)
            .with_label("`.gcd` syntax")
            .with_note(
                "the two differ in meaning too: in channels, in the order of exit actions, and in when time passes",
            )
            .with_help(format!("the `.gamma` language writes `{ours}`")),
    )
}

fn excessive_depth(file: FileId, tokens: &[Token<'_>]) -> Option<Diagnostic> {
    let (mut braces, mut parentheses, mut prefixes, mut operators) = (0_usize, 0_usize, 0, 0);
    let mut previous = "";
    tokens.iter().find_map(|token| {
        match token.text {
            "{" => braces += 1,
            "}" => braces = braces.saturating_sub(1),
            "(" => parentheses += 1,
            ")" => parentheses = parentheses.saturating_sub(1),
            "AG" | "EF" => parentheses += 1,
            _ => {}
        }
        match token.text {
            "{" | "}" | ";" | "]" | "variable" => (parentheses, prefixes, operators) = (0, 0, 0),
            "!" | "not" | "+" | "-" if matches!(previous, "!" | "not" | "+" | "-") => prefixes += 1,
            text if is_operator(text) => operators += 1,
            _ => {}
        }
        previous = token.text;
        let message = if braces + parentheses + prefixes > MAX_NESTING {
            format!("this is nested more than {MAX_NESTING} levels deep")
        } else if operators > MAX_OPERATORS {
            format!("this expression has more than {MAX_OPERATORS} operators")
        } else {
            return None;
        };
        Some(Diagnostic::new(codes::LIMIT_EXCEEDED, token.range.in_file(file), message))
    })
}

/// A model's numbers fit 32 bits. A trace also states computed values, which have 64.
pub(super) fn oversized_numbers(file: FileId, tokens: &[Token<'_>]) -> Vec<Diagnostic> {
    let (mut limit, mut found) = (i64::from(i32::MAX), Vec::new());
    for token in tokens {
        match (token.kind, token.text) {
            (_, "trace") => limit = i64::MAX,
            (_, "statechart" | "verification") => limit = i32::MAX.into(),
            (Kind::Number, digits) if !digits.parse::<i64>().is_ok_and(|value| value <= limit) => {
                let message = format!("this number is larger than {limit}, the largest that can be written here");
                found.push(Diagnostic::new(codes::SYNTAX_ERROR, token.range.in_file(file), message));
            }
            _ => {}
        }
    }
    found
}
