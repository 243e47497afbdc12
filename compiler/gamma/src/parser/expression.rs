//! Expressions. `and` and `or` share one level, and so do all comparisons.

use chumsky::prelude::*;

use super::combinators::{Production, dispatch, path, ranged, repeated_while, select, token, word};
use crate::ast::{Expression, ExpressionKind, Literal, Operator, Prefix, Temporal, Type};
use crate::lexer::Kind;

/// Tightest first.
const LEVELS: [&[(&str, Operator)]; 4] = [
    &[("*", Operator::Multiply), ("/", Operator::Divide)],
    &[("+", Operator::Add), ("-", Operator::Subtract)],
    &[
        ("<", Operator::Less),
        ("<=", Operator::LessOrEqual),
        (">", Operator::Greater),
        (">=", Operator::GreaterOrEqual),
        ("==", Operator::Equal),
        ("!=", Operator::NotEqual),
    ],
    &[("&&", Operator::And), ("and", Operator::And), ("||", Operator::Or), ("or", Operator::Or)],
];

pub(super) fn is_operator(text: &str) -> bool {
    LEVELS.iter().any(|level| level.iter().any(|(symbol, _)| *symbol == text))
}

pub(super) fn number<'a>() -> Production<'a, Literal> {
    // Screening reports a number that is too large.
    token("a number", |token| token.kind == Kind::Number)
        .map(|token| Literal { type_: Type::Integer, value: token.text.parse().unwrap_or(0), range: token.range })
        .boxed()
}

pub(super) fn literal<'a>() -> Production<'a, Literal> {
    let boolean = token("true", |_| true).map(|token| Literal {
        type_: Type::Boolean,
        value: (token.text == "true").into(),
        range: token.range,
    });
    select("a number, `true` or `false`", vec![number(), boolean.boxed()], |token| match (token.kind, token.text) {
        (Kind::Number, _) => Some(0),
        (_, "true" | "false") => Some(1),
        _ => None,
    })
}

pub(super) fn expression<'a>() -> Production<'a, Expression> {
    recursive(|expression| {
        let operand = operand(expression.boxed());
        LEVELS.into_iter().fold(operand, binary_level)
    })
    .boxed()
}

fn operand<'a>(expression: Production<'a, Expression>) -> Production<'a, Expression> {
    recursive(|operand| {
        let prefix = |prefix| operand.clone().map(move |inner| ExpressionKind::Prefix(prefix, Box::new(inner))).boxed();
        let temporal =
            |operator| expression.clone().map(move |inner| ExpressionKind::Temporal(operator, Box::new(inner))).boxed();
        let enclosed = expression.clone().then_ignore(word(")"));
        let table = vec![
            ("!", prefix(Prefix::Not)),
            ("not", prefix(Prefix::Not)),
            ("+", prefix(Prefix::Plus)),
            ("-", prefix(Prefix::Minus)),
            ("AG", temporal(Temporal::Always)),
            ("EF", temporal(Temporal::Possibly)),
            ("(", enclosed.map(|inner| ExpressionKind::Parentheses(Box::new(inner))).boxed()),
            ("isActive", path().delimited_by(word("("), word(")")).map(ExpressionKind::IsActive).boxed()),
        ];
        let openers: Vec<_> = table.iter().map(|(opener, _)| *opener).collect();
        let forms = vec![
            literal().map(ExpressionKind::Literal).boxed(),
            path().map(ExpressionKind::Path).boxed(),
            dispatch(table),
        ];
        let kind = select("an expression", forms, move |token| match (token.kind, token.text) {
            (Kind::Number, _) | (_, "true" | "false") => Some(0),
            (Kind::Name, _) => Some(1),
            (_, text) => openers.contains(&text).then_some(2),
        });
        ranged(kind).map(|(kind, range)| Expression { kind, range })
    })
    .boxed()
}

fn binary_level<'a>(
    operand: Production<'a, Expression>,
    level: &'static [(&'static str, Operator)],
) -> Production<'a, Expression> {
    let continues = |text: &str| level.iter().any(|(symbol, _)| *symbol == text);
    let operation = |&(symbol, operator)| (symbol, operand.clone().map(move |right| (operator, right)).boxed());
    let operations = repeated_while(dispatch(level.iter().map(operation).collect()), continues);
    let none = empty().to(Vec::new()).boxed();
    let rest = select("an operator", vec![none, operations], move |token| Some(continues(token.text).into()));
    let apply = |left: Expression, (operator, right): (Operator, Expression)| Expression {
        range: left.range.cover(right.range),
        kind: ExpressionKind::Binary(operator, Box::new(left), Box::new(right)),
    };
    operand.then(rest).map(move |(first, rest)| rest.into_iter().fold(first, apply)).boxed()
}
