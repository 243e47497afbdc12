//! The pieces that every production is built from. One token of look-ahead decides everything, so nothing backtracks
//! and an error is always at the first token that cannot continue.

use std::ops::Range;

use chumsky::DefaultExpected;
use chumsky::error::{Error, LabelError};
use chumsky::input::InputRef;
use chumsky::prelude::*;
use chumsky::util::MaybeRef;
use pipeline_diagnostics::TextRange;

use crate::ast::{Member, Name, Path};
use crate::lexer::{Kind, Token};

type Tokens<'a> = &'a [Token<'a>];
type Extra = extra::Err<Fault>;
type Cursor<'a, 'parse> = InputRef<'a, 'parse, Tokens<'a>, Extra>;
pub(super) type Production<'a, Output> = Boxed<'a, 'a, Tokens<'a>, Output, Extra>;

/// The words that begin a declaration of the file. Recovery never passes one, so a missing brace stays one error.
pub(super) const DECLARATIONS: [&str; 6] =
    ["interface", "@RegionSchedule", "statechart", "sync", "verification", "trace"];

#[derive(Clone, Debug)]
pub(super) struct Fault {
    /// The index of the token.
    pub at: usize,
    /// Words as written, or descriptions, which contain a space.
    pub expected: Vec<&'static str>,
    /// The tokens that recovery dropped.
    pub skipped: Range<usize>,
}

impl<'a> LabelError<'a, Tokens<'a>, DefaultExpected<'a, Token<'a>>> for Fault {
    fn expected_found<Expected: IntoIterator<Item = DefaultExpected<'a, Token<'a>>>>(
        _: Expected,
        _: Option<MaybeRef<'a, Token<'a>>>,
        span: SimpleSpan,
    ) -> Self {
        Self { at: span.start, expected: Vec::new(), skipped: 0..0 }
    }
}

impl<'a> Error<'a, Tokens<'a>> for Fault {
    fn merge(self, other: Self) -> Self {
        if other.at >= self.at { other } else { self }
    }
}

fn position(input: &Cursor<'_, '_>) -> usize {
    *input.cursor().inner()
}

fn next_text<'a>(input: &mut Cursor<'a, '_>) -> &'a str {
    input.peek().map_or("", |token| token.text)
}

fn expected(input: &Cursor<'_, '_>, expected: impl IntoIterator<Item = &'static str>) -> Fault {
    Fault { at: position(input), expected: expected.into_iter().collect(), skipped: 0..0 }
}

pub(super) fn token<'a>(
    description: &'static str,
    accepts: impl Fn(&Token<'a>) -> bool + 'a,
) -> Production<'a, Token<'a>> {
    custom(move |input: &mut Cursor<'a, '_>| match input.peek().filter(&accepts) {
        Some(token) => {
            input.skip();
            Ok(token)
        }
        None => Err(expected(input, [description])),
    })
    .boxed()
}

pub(super) fn word<'a>(text: &'static str) -> Production<'a, TextRange> {
    token(text, move |token| token.text == text).map(|token| token.range).boxed()
}

pub(super) fn name<'a>() -> Production<'a, Name> {
    let name = |token: Token<'_>| Name { text: token.text.to_owned(), range: token.range };
    token("a name", |token| token.kind == Kind::Name).map(name).boxed()
}

pub(super) fn member<'a>() -> Production<'a, Member> {
    name().then_ignore(word(".")).then(name()).map(|(owner, name)| Member { owner, name }).boxed()
}

pub(super) fn path<'a>() -> Production<'a, Path> {
    separated(name(), ".").map(Path).boxed()
}

/// What `production` gives, and the text that it covers.
pub(super) fn ranged<'a, Output: 'a>(production: Production<'a, Output>) -> Production<'a, (Output, TextRange)> {
    let cover =
        |tokens: Tokens<'_>| tokens.first().zip(tokens.last()).map(|(first, last)| first.range.cover(last.range));
    production.map_with(move |output, extra| (output, cover(extra.slice()).unwrap_or_default())).boxed()
}

/// The production for the next token, which it still has to read. `select` may be any test of that token.
pub(super) fn select<'a, Output: 'a>(
    description: &'static str,
    productions: Vec<Production<'a, Output>>,
    index_for: impl Fn(Token<'a>) -> Option<usize> + 'a,
) -> Production<'a, Output> {
    custom(move |input: &mut Cursor<'a, '_>| match input.peek().and_then(&index_for) {
        Some(index) => input.parse(&productions[index]),
        None => Err(expected(input, [description])),
    })
    .boxed()
}

/// Productions that each follow a keyword of their own.
pub(super) type Keyed<'a, Output> = Vec<(&'static str, Production<'a, Output>)>;

/// Reads a keyword, then its production.
pub(super) fn dispatch<'a, Output: 'a>(table: Keyed<'a, Output>) -> Production<'a, Output> {
    custom(move |input: &mut Cursor<'a, '_>| {
        let next = next_text(input);
        let Some((_, production)) = table.iter().find(|(keyword, _)| *keyword == next) else {
            return Err(expected(input, table.iter().map(|(keyword, _)| *keyword)));
        };
        input.skip();
        input.parse(production)
    })
    .boxed()
}

/// `production` if `keyword` comes next, and is then bound to it: an error inside is not taken for its absence.
pub(super) fn optional<'a, Output: 'a>(
    keyword: &'static str,
    production: impl Parser<'a, Tokens<'a>, Output, Extra> + 'a,
) -> Production<'a, Option<Output>> {
    custom(move |input: &mut Cursor<'a, '_>| {
        if next_text(input) != keyword {
            return Ok(None);
        }
        input.skip();
        input.parse(&production).map(Some)
    })
    .boxed()
}

/// `item` once, and again for as long as `continues` says so of the next word.
pub(super) fn repeated_while<'a, Output: 'a>(
    item: Production<'a, Output>,
    continues: impl Fn(&str) -> bool + 'a,
) -> Production<'a, Vec<Output>> {
    custom(move |input: &mut Cursor<'a, '_>| {
        let mut items = vec![input.parse(&item)?];
        while continues(next_text(input)) {
            items.push(input.parse(&item)?);
        }
        Ok(items)
    })
    .boxed()
}

pub(super) fn separated<'a, Output: 'a>(
    item: Production<'a, Output>,
    separator: &'static str,
) -> Production<'a, Vec<Output>> {
    custom(move |input: &mut Cursor<'a, '_>| {
        let mut items = vec![input.parse(&item)?];
        while next_text(input) == separator {
            input.skip();
            items.push(input.parse(&item)?);
        }
        Ok(items)
    })
    .boxed()
}

/// `{ member… }`. A member with an error is reported and dropped, up to the next keyword of the table.
pub(super) fn body<'a, Output: 'a>(table: Keyed<'a, Output>) -> Production<'a, Vec<Output>> {
    let ends = |text: &str| text == "}" || text.is_empty() || DECLARATIONS.contains(&text);
    word("{").ignore_then(members(table, ends)).then_ignore(closing_brace()).boxed()
}

pub(super) fn closing_brace<'a>() -> Production<'a, ()> {
    word("}").ignored().recover_with(via_parser(empty())).boxed()
}

pub(super) fn members<'a, Output: 'a>(table: Keyed<'a, Output>, ends: fn(&str) -> bool) -> Production<'a, Vec<Output>> {
    let keywords: Vec<_> = table.iter().map(|(keyword, _)| *keyword).collect();
    let member = dispatch(table);
    custom(move |input: &mut Cursor<'a, '_>| {
        let (mut members, mut faults) = (Vec::new(), Vec::new());
        while !ends(next_text(input)) {
            let (before, start) = (input.save(), position(input));
            match input.parse(&member) {
                Ok(member) => members.push(member),
                Err(fault) => {
                    input.rewind(before);
                    skip_member(input, fault.at, |text| keywords.contains(&text) || ends(text));
                    faults.push(Fault { skipped: start..position(input), ..fault });
                }
            }
        }
        Ok((members, faults))
    })
    .validate(|(members, faults), _, emitter| {
        faults.into_iter().for_each(|fault| emitter.emit(fault));
        members
    })
    .boxed()
}

/// Drops one token at least, all before the fault, and then whole blocks until the next member begins.
fn skip_member(input: &mut Cursor<'_, '_>, fault: usize, resumes: impl Fn(&str) -> bool) {
    let (start, mut depth, mut previous) = (position(input), 0_usize, "");
    loop {
        let (text, at) = (next_text(input), position(input));
        let may_stop = at > start && at >= fault;
        // A reserved word that was meant as a name is followed by what follows names.
        let is_misused = at == fault && {
            let before = input.save();
            input.skip();
            let misused = matches!(next_text(input), ":" | "." | ":=" | "{" | "}" | ";" | "to" | "when");
            input.rewind(before);
            text != "}" && (previous == "." || misused)
        };
        let continues_member = is_misused || (previous, text) == ("entry", "transition");
        let resumed = if depth == 0 { resumes(text) } else { DECLARATIONS.contains(&text) };
        if text.is_empty() || (may_stop && resumed && !continues_member) {
            return;
        }
        depth = (depth + usize::from(text == "{")).saturating_sub(usize::from(text == "}"));
        previous = text;
        input.skip();
    }
}
