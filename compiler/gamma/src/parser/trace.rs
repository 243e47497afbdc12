//! The trace sub-language.

use chumsky::prelude::*;
use pipeline_diagnostics::TextRange;

use super::combinators::{Keyed, Production, body, closing_brace, name, optional, path, ranged, select, word};
use super::expression::{literal, number};
use super::model::trigger;
use crate::ast::{Act, Claim, Firing, Literal, Step, Trace};

pub(super) fn trace<'a>() -> Production<'a, Trace> {
    let acts = optional("act", lines(acts()));
    let claims = word("assert").ignore_then(lines(claims()));
    let step = word("{").then(acts).then(claims).then_ignore(closing_brace());
    let step = step.map(|((opening, acts), claims)| Step { opening, acts: acts.unwrap_or_default(), claims });
    let heading = name().then_ignore(word("of")).then(name());
    heading.then(body(vec![("step", step.boxed())])).map(|((name, case), steps)| Trace { name, case, steps }).boxed()
}

/// A body whose members each know their place. A lone keyword has the place of the brace before it.
fn lines<'a, Line: 'a>(table: Keyed<'a, Line>) -> Production<'a, Vec<(Line, TextRange)>> {
    let lines = body(table.into_iter().map(|(keyword, line)| (keyword, ranged(line))).collect());
    let placed = |(mut lines, whole): (Vec<(Line, TextRange)>, TextRange)| {
        for (_, range) in lines.iter_mut().filter(|(_, range)| *range == TextRange::default()) {
            *range = TextRange::new(whole.start, whole.start + 1);
        }
        lines
    };
    ranged(lines).map(placed).boxed()
}

fn acts<'a>() -> Keyed<'a, Act> {
    vec![
        ("reset", empty().to(Act::Reset).boxed()),
        ("raise", path().map(Act::Raise).boxed()),
        ("schedule", word("component").to(Act::Schedule).boxed()),
        ("elapse", number().then_ignore(word("s")).map(|seconds| Act::Elapse(seconds.value)).boxed()),
    ]
}

fn claims<'a>() -> Keyed<'a, Claim> {
    let firing =
        path().then_ignore(word("to")).then(name()).then(optional("when", trigger())).then(optional("#", number()));
    let firing = firing.map(|(((source, target), trigger), ordinal)| Firing { source, target, trigger, ordinal });
    let signed = |sign, factor: i64| {
        let apply = move |(at, number): (TextRange, Literal)| Literal {
            value: factor * number.value,
            range: at.cover(number.range),
            ..number
        };
        word(sign).then(number()).map(apply).boxed()
    };
    let value = select("a value", vec![literal(), signed("+", 1), signed("-", -1)], |token| {
        Some(["+", "-"].iter().position(|sign| *sign == token.text).map_or(0, |index| index + 1))
    });
    let variable = path().then_ignore(word("==")).then(value);
    vec![
        ("transition", firing.map(Claim::Transition).boxed()),
        ("raise", path().map(Claim::Raise).boxed()),
        ("state", path().map(Claim::State).boxed()),
        ("variable", variable.map(|(path, value)| Claim::Variable(path, value)).boxed()),
    ]
}
