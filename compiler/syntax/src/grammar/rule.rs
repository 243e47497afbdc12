//! The type of a production, and the combinators that join productions.

use chumsky::input::{InputRef, Stream};
use chumsky::label::LabelError;
use chumsky::prelude::*;
use chumsky::util::MaybeRef;
use chumsky::{Boxed, DefaultExpected};

use super::builder::Builder;
use crate::lexer::Token;
use crate::{Element, Flags, Kind, Role};

pub(super) type Tokens = Stream<std::vec::IntoIter<Token>>;
pub(super) type Extra = extra::Full<Fault, extra::SimpleState<Builder>, ()>;
pub(super) type Cursor<'parse> = InputRef<'static, 'parse, Tokens, Extra>;
pub(super) type Rule<Output = ()> = Boxed<'static, 'static, Tokens, Output, Extra>;

/// What had to come at a position.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fault {
    pub(super) position: usize,
    pub(super) expected: Expected,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Expected {
    Token(Token),
    Words(&'static str),
}

impl chumsky::error::Error<'static, Tokens> for Fault {
    /// At one position the optional things fail first, so the last fault is the one that counts.
    fn merge(self, other: Self) -> Self {
        if self.position > other.position { self } else { other }
    }
}

impl LabelError<'static, Tokens, DefaultExpected<'static, Token>> for Fault {
    fn expected_found<E>(expected: E, _: Option<MaybeRef<'static, Token>>, span: SimpleSpan) -> Self
    where
        E: IntoIterator<Item = DefaultExpected<'static, Token>>,
    {
        let expected = match expected.into_iter().next() {
            Some(DefaultExpected::Token(token)) => Expected::Token(*token),
            _ => Expected::Words("something else"),
        };
        Self { position: span.start, expected }
    }
}

pub(super) fn position(cursor: &Cursor<'_>) -> usize {
    *cursor.cursor().inner()
}

pub(super) fn next(cursor: &mut Cursor<'_>) -> Token {
    cursor.peek().unwrap_or(Token::EndOfFile)
}

/// Takes the next token if it is `token`.
pub(super) fn eat(cursor: &mut Cursor<'_>, token: Token) -> bool {
    let found = next(cursor) == token;
    if found {
        cursor.skip();
    }
    found
}

pub(super) fn expected(cursor: &Cursor<'_>, words: &'static str) -> Fault {
    Fault { position: position(cursor), expected: Expected::Words(words) }
}

pub(super) fn rule<Output>(parse: impl Fn(&mut Cursor<'_>) -> Result<Output, Fault> + 'static) -> Rule<Output>
where
    Output: 'static,
{
    custom(parse).boxed()
}

pub(super) trait IntoRule {
    fn into_rule(self) -> Rule;
}

impl IntoRule for Token {
    fn into_rule(self) -> Rule {
        just(self).ignored().boxed()
    }
}

impl IntoRule for Rule {
    fn into_rule(self) -> Rule {
        self
    }
}

impl IntoRule for &Rule {
    fn into_rule(self) -> Rule {
        self.clone()
    }
}

/// A kind, a role or flags stand for setting them on the open element.
impl IntoRule for Kind {
    fn into_rule(self) -> Rule {
        edit(move |element| element.kind = self)
    }
}

impl IntoRule for Role {
    fn into_rule(self) -> Rule {
        edit(move |element| element.role = self)
    }
}

impl IntoRule for Flags {
    fn into_rule(self) -> Rule {
        edit(move |element| element.flags |= self)
    }
}

fn edit(change: impl Fn(&mut Element) + 'static) -> Rule {
    rule(move |cursor| {
        change(cursor.state().element());
        Ok(())
    })
}

/// Tokens, rules, kinds, roles and flags, one after the other.
macro_rules! seq {
    ($($part:expr),+ $(,)?) => {
        $crate::grammar::rule::sequence([$($crate::grammar::rule::IntoRule::into_rule($part)),+])
    };
}
pub(super) use seq;

pub(super) fn sequence<const N: usize>(parts: [Rule; N]) -> Rule {
    group(parts).ignored().boxed()
}

pub(super) fn nothing() -> Rule {
    empty().boxed()
}

pub(super) fn fail(words: &'static str) -> Rule {
    rule(move |cursor| Err(expected(cursor, words)))
}

/// `then` if the tokens ahead pass the test, else `otherwise`.
pub(super) fn either(
    test: impl Fn(&Builder, usize) -> bool + 'static,
    then: impl IntoRule,
    otherwise: impl IntoRule,
) -> Rule {
    let (then, otherwise) = (then.into_rule(), otherwise.into_rule());
    rule(move |cursor| {
        let at = position(cursor);
        let chosen = if test(cursor.state(), at) { &then } else { &otherwise };
        cursor.parse(chosen)
    })
}

/// A test for [`either`] on the next token alone.
pub(super) fn at(test: impl Fn(Token) -> bool) -> impl Fn(&Builder, usize) -> bool {
    move |builder, position| test(builder.lexed.token(position))
}

/// `token` and then `rest`, or nothing.
pub(super) fn after(token: Token, rest: impl IntoRule) -> Rule {
    let rest = rest.into_rule();
    rule(move |cursor| if eat(cursor, token) { cursor.parse(&rest) } else { Ok(()) })
}

/// One or more, with commas between.
pub(super) fn list(item: Rule) -> Rule {
    rule(move |cursor| {
        cursor.parse(&item)?;
        while eat(cursor, Token::Comma) {
            cursor.parse(&item)?;
        }
        Ok(())
    })
}

/// A member of the open element, which `inner` fills in.
pub(super) fn child(kind: Kind, role: Role, inner: impl IntoRule) -> Rule {
    let inner = inner.into_rule();
    rule(move |cursor| {
        let start = position(cursor);
        cursor.state().open(kind, role, start, false);
        cursor.parse(&inner)?;
        let end = position(cursor);
        cursor.state().close(end);
        Ok(())
    })
}

/// Productions by their first token.
#[derive(Clone, Default)]
pub(super) struct Table {
    /// The production, and whether it reads its first token itself.
    rows: Vec<Option<(Rule, bool)>>,
}

impl Table {
    /// `rest` follows `token`.
    pub(super) fn after(self, token: Token, rest: impl IntoRule) -> Self {
        self.row(token, rest.into_rule(), false)
    }

    /// `whole` begins with one of `tokens`.
    pub(super) fn at(self, tokens: &[Token], whole: impl IntoRule) -> Self {
        let whole = whole.into_rule();
        tokens.iter().fold(self, |table, &token| table.row(token, whole.clone(), true))
    }

    fn row(mut self, token: Token, rule: Rule, reads_token: bool) -> Self {
        self.rows.resize(self.rows.len().max(token as usize + 1), None);
        self.rows[token as usize] = Some((rule, reads_token));
        self
    }

    /// Runs the production for the next token, if there is one.
    fn try_next(&self, cursor: &mut Cursor<'_>) -> Result<bool, Fault> {
        let Some(Some((rule, reads_token))) = self.rows.get(next(cursor) as usize) else { return Ok(false) };
        if !reads_token {
            cursor.skip();
        }
        cursor.parse(rule).map(|()| true)
    }

    pub(super) fn or(self, otherwise: impl IntoRule) -> Rule {
        let otherwise = otherwise.into_rule();
        rule(move |cursor| if self.try_next(cursor)? { Ok(()) } else { cursor.parse(&otherwise) })
    }

    pub(super) fn optional(self) -> Rule {
        rule(move |cursor| self.try_next(cursor).map(drop))
    }

    pub(super) fn repeated(self) -> Rule {
        rule(move |cursor| {
            while self.try_next(cursor)? {}
            Ok(())
        })
    }
}

pub(super) fn table() -> Table {
    Table::default()
}
