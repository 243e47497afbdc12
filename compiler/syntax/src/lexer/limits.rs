//! Caps the depth of the tree before the parser sees it, so that every later pass may recurse freely.

use pipeline_diagnostics::{Diagnostic, codes};

use super::{Lexed, Token};

/// Brackets of any kind inside each other.
pub const MAX_NESTING: usize = 256;
/// Operators and `else` branches that apply to each other's results.
pub const MAX_OPERATOR_CHAIN: usize = 5_000;

/// Replaces whatever lies past a limit by one invalid token.
pub(super) fn enforce(lexed: &mut Lexed) {
    // For each open bracket, the length that the chain had there.
    let mut open: Vec<usize> = Vec::new();
    let (mut chain, mut position, mut kept) = (0, 0, 0);
    while position < lexed.lexemes.len() {
        let mut lexeme = lexed.lexemes[position];
        let token = lexeme.token;
        chain += usize::from(deepens(token));
        let exceeded = if token.opens() && open.len() == MAX_NESTING {
            Some(format!("brackets are nested more than {MAX_NESTING} deep"))
        } else if chain > MAX_OPERATOR_CHAIN {
            Some(format!("more than {MAX_OPERATOR_CHAIN} operators are chained in one expression"))
        } else {
            None
        };
        if let Some(message) = exceeded {
            let diagnostic = Diagnostic::new(codes::LIMIT_EXCEEDED, lexed.span(position), message);
            lexed.diagnostics.push(diagnostic.with_help("give the inner parts names of their own"));
            lexeme.token = Token::Invalid;
            position = last_of_enclosure(lexed, position);
            chain = open.last().copied().unwrap_or(0);
        } else if token.opens() {
            open.push(chain);
        } else if token.closes() {
            chain = open.pop().unwrap_or(0);
        }
        let next = lexed.token(position + 1);
        let ends_member = token == Token::CloseBrace && !deepens(next);
        if ends_member || matches!(token, Token::Semicolon | Token::Comma) {
            chain = open.last().copied().unwrap_or(0);
        }
        lexed.lexemes[kept] = lexeme;
        (position, kept) = (position + 1, kept + 1);
    }
    lexed.lexemes.truncate(kept);
}

fn deepens(token: Token) -> bool {
    use Token::*;
    matches!(token, Plus | Minus | Star | StarStar | Slash | Percent | Caret | Tilde | Not | Bang | Else | If | DotDot)
        || matches!(token, And | Or | Xor | Implies | Ampersand | Bar | AmpersandAmpersand | BarBar | QuestionQuestion)
        || matches!(token, EqualEqual | EqualEqualEqual | BangEqual | BangEqualEqual | LessEqual | GreaterEqual)
        || matches!(token, Less | Greater | IsType | HasType | As | Meta | AtSign | AtAt)
        || matches!(token, Arrow | Dot | DotQuestion | Hash | OpenBracket)
}

/// The last token before the bracket that encloses `start` closes.
fn last_of_enclosure(lexed: &Lexed, start: usize) -> usize {
    let mut depth = 0_usize;
    let ends = |&position: &usize| {
        let token = lexed.token(position);
        let ends = token == Token::EndOfFile || token.closes() && depth == 0;
        depth = (depth + usize::from(token.opens())).saturating_sub(usize::from(token.closes()));
        ends
    };
    (start..).find(ends).map_or(start, |end| end - 1)
}
