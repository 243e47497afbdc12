//! Tests that tell apart productions which begin alike. None looks past the end of the member's head.

use super::builder::Builder;
use crate::lexer::{Lexed, Token};

/// Past so many tokens a member's keyword ends a head, or a file without `;` would be read again for each member.
const LONG_HEAD: usize = 200;

impl Lexed {
    /// The first token from `position` on, outside brackets, that passes `wanted` or ends the head.
    pub(super) fn find_in_head(&self, start: usize, wanted: impl Fn(Token) -> bool) -> usize {
        let mut position = start;
        loop {
            let token = self.token(position);
            if position > start + LONG_HEAD && Token::MEMBER_KEYWORDS.contains(&token) && self.starts_line(position) {
                return position;
            }
            let opens_body = token == Token::OpenBrace && !self.opens_expression_body(position);
            if wanted(token) || opens_body || token.closes() || matches!(token, Token::Semicolon | Token::EndOfFile) {
                return position;
            }
            position = self.past(position);
        }
    }

    /// The position after the token at `position`, or after the brackets that it opens. Round and square brackets
    /// hold no `;` of their own, so one that is never closed stops there.
    pub(super) fn past(&self, mut position: usize) -> usize {
        let (mut depth, mut braces) = (0_usize, 0_usize);
        loop {
            let token = self.token(position);
            let ends_member = braces == 0 && matches!(token, Token::Semicolon | Token::CloseBrace);
            if depth > 0 && (ends_member || token == Token::EndOfFile) {
                return position;
            }
            depth = (depth + usize::from(token.opens())).saturating_sub(usize::from(token.closes()));
            braces = (braces + usize::from(token == Token::OpenBrace))
                .saturating_sub(usize::from(token == Token::CloseBrace));
            position += 1;
            if depth == 0 {
                return position;
            }
        }
    }

    /// The position after a multiplicity, if one stands at `position`.
    pub(super) fn past_multiplicity(&self, position: usize) -> usize {
        if self.token(position) == Token::OpenBracket { self.past(position) } else { position }
    }

    /// Whether the `{` at `position` follows `.`, `.?` or `->function`.
    pub(super) fn opens_expression_body(&self, position: usize) -> bool {
        let mut before = (0..position).rev().map(|position| self.token(position)).peekable();
        matches!(before.peek(), Some(Token::Dot | Token::DotQuestion))
            || before.find(|token| !matches!(token, Token::Name | Token::ColonColon)) == Some(Token::Arrow)
    }

    /// In a body that may end in an expression: whether one begins at `position`, rather than a member.
    pub(super) fn starts_result(&self, position: usize) -> bool {
        use Token::*;
        match self.token(position) {
            Name => {
                let after = self.token(self.past_multiplicity(position + 1));
                let declares = after.starts_specialization() || after.starts_value();
                !(declares
                    || matches!(after, Semicolon | OpenBrace | Ordered | Nonunique | Name | Def)
                    || matches!(after, Tilde | Conjugates | Chains | Inverse | Featured)
                    || matches!(after, Disjoint | Unions | Intersects | Differences))
            }
            If => self.token(self.find_in_head(position, |token| matches!(token, Question | Then))) == Question,
            AtSign => self.token(self.find_in_head(position, |_| false)) == CloseBrace,
            Not => self.token(position + 1) != Satisfy,
            Integer | Real | String | True | False | Null | Star | OpenParen | OpenBrace | Dollar | New => true,
            Plus | Minus | Tilde | All | IsType | HasType | As => true,
            _ => false,
        }
    }
}

/// A test for `either`: of `candidates`, the first that the head holds is `token`.
pub(super) fn first_is(token: Token, candidates: &'static [Token]) -> impl Fn(&Builder, usize) -> bool {
    move |builder, position| {
        let found = builder.lexed.find_in_head(position, |each| each == token || candidates.contains(&each));
        builder.lexed.token(found) == token
    }
}
