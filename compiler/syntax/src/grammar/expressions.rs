//! Paths and expressions (KerML 8.2.5.8).

use chumsky::input::MapExtra;
use chumsky::pratt::{infix, left, postfix, prefix, right};
use chumsky::prelude::*;
use pipeline_diagnostics::{Diagnostic, TextRange, codes};

use super::builder::Builder;
use super::recovery::keyword_as_name;
use super::rule::{Cursor, Extra, Fault, Rule, Tokens, eat, expected, next, position, rule};
use crate::lexer::{Token, unescaped};
use crate::{
    Argument, BinaryOperator, Classification, Expr, ExprKind, Joint, Kind, Path, Role, Segment, UnaryOperator,
};

/// A qualified name, and with `chained` any more after dots.
pub(super) fn path(cursor: &mut Cursor<'_>, chained: bool) -> Result<Path, Fault> {
    let mut joint = Joint::Start;
    if eat(cursor, Token::Dollar) {
        cursor.parse(just(Token::ColonColon))?;
        joint = Joint::Global;
    }
    let mut segments = Vec::with_capacity(1);
    loop {
        let at = position(cursor);
        let lexeme = cursor.state().lexed.lexemes[at];
        let name = match lexeme.token {
            Token::Name => lexeme.name,
            token if token.is_keyword() && joint != Joint::Start => Some(keyword_as_name(cursor.state(), at)),
            _ => None,
        };
        segments.push(Segment { joint, name: name.ok_or(expected(cursor, "a name"))?, range: lexeme.range });
        cursor.skip();
        let lexed = &cursor.state().lexed;
        joint = match (lexed.token(at + 1), lexed.token(at + 2)) {
            (Token::ColonColon, Token::Star | Token::StarStar) | (Token::Dot, Token::Metadata | Token::OpenBrace) => {
                break;
            }
            (Token::ColonColon, _) => Joint::Scope,
            (Token::Dot, _) if chained => Joint::Dot,
            _ => break,
        };
        cursor.skip();
    }
    Ok(Path { segments: segments.into() })
}

/// `block` reads `{ members }` into the open element.
pub(super) fn expression(block: Rule) -> (Rule<Expr>, Rule<Expr>) {
    let mut expression = Recursive::declare();
    let primary = primary(expression.clone().boxed(), block);
    let operation = operation(primary.clone());
    let conditional = just(Token::If)
        .ignore_then(operation.clone())
        .then_ignore(just(Token::Question))
        .then(expression.clone())
        .then_ignore(just(Token::Else))
        .then(expression.clone())
        .map_with(|((condition, then), otherwise), extra| {
            spanned(ExprKind::Conditional(Box::new([condition, then, otherwise])), extra)
        })
        .boxed();
    expression.define(rule(move |cursor| {
        let chosen = if next(cursor) == Token::If { &conditional } else { &operation };
        cursor.parse(chosen)
    }));
    (expression.boxed(), primary)
}

fn spanned(kind: ExprKind, extra: &mut MapExtra<'static, '_, Tokens, Extra>) -> Expr {
    let span = extra.span();
    Expr { kind, range: extra.state().range(span.start, span.end) }
}

fn binary_operator(token: Token) -> Option<(BinaryOperator, u16)> {
    use BinaryOperator::*;
    Some(match token {
        Token::QuestionQuestion => (Coalesce, 1),
        Token::Implies => (Implies, 2),
        Token::Or => (Or, 3),
        Token::Bar => (EagerOr, 3),
        Token::Xor => (Xor, 4),
        Token::And => (And, 5),
        Token::Ampersand => (EagerAnd, 5),
        Token::EqualEqual => (Equal, 6),
        Token::BangEqual => (NotEqual, 6),
        Token::EqualEqualEqual => (Same, 6),
        Token::BangEqualEqual => (NotSame, 6),
        Token::Less => (Less, 8),
        Token::Greater => (Greater, 8),
        Token::LessEqual => (LessOrEqual, 8),
        Token::GreaterEqual => (GreaterOrEqual, 8),
        Token::DotDot => (Range, 9),
        Token::Plus => (Add, 10),
        Token::Minus => (Subtract, 10),
        Token::Star => (Multiply, 11),
        Token::Slash => (Divide, 11),
        Token::Percent => (Remainder, 11),
        Token::StarStar | Token::Caret => (Power, POWER),
        _ => return None,
    })
}

const CLASSIFICATION: u16 = 7;
const POWER: u16 = 12;
const UNARY: u16 = 13;

fn classification(token: Token) -> Option<Classification> {
    Some(match token {
        Token::IsType => Classification::IsType,
        Token::HasType => Classification::HasType,
        Token::AtSign => Classification::At,
        Token::AtAt => Classification::MetaAt,
        Token::As => Classification::As,
        Token::Meta => Classification::Meta,
        _ => return None,
    })
}

fn unary_operator(token: Token) -> Option<UnaryOperator> {
    Some(match token {
        Token::Plus => UnaryOperator::Plus,
        Token::Minus => UnaryOperator::Minus,
        Token::Tilde => UnaryOperator::Complement,
        Token::Not => UnaryOperator::Not,
        _ => return None,
    })
}

fn operation(primary: Rule<Expr>) -> Rule<Expr> {
    let level = |precedence: u16| {
        let operator = select! { token if binary_operator(token).is_some_and(|(_, its)| its == precedence) => token };
        let associativity = if precedence == POWER { right(precedence) } else { left(precedence) };
        infix(associativity, operator, |left, token, right, extra| {
            let operator = binary_operator(token).map_or(BinaryOperator::Add, |(operator, _)| operator);
            spanned(ExprKind::Binary(operator, Box::new(left), Box::new(right)), extra)
        })
    };
    let unary = rule(|cursor| {
        let operator = unary_operator(next(cursor)).ok_or(expected(cursor, "an expression"))?;
        cursor.skip();
        Ok(operator)
    });
    let unary =
        prefix(UNARY, unary, |operator, operand, extra| spanned(ExprKind::Unary(operator, Box::new(operand)), extra));
    let classify = postfix(
        CLASSIFICATION,
        rule(classified),
        |mut operand: Expr, (operator, target), extra: &mut MapExtra<'static, '_, Tokens, Extra>| {
            if matches!(operator, Classification::Meta | Classification::MetaAt) {
                let extra::SimpleState(builder) = extra.state();
                operand.kind = metadata_of(builder, operand.kind, operand.range);
            }
            spanned(ExprKind::Classify(operator, Some(Box::new(operand)), target), extra)
        },
    );
    let levels: Vec<_> = (1..=POWER).filter(|&precedence| precedence != CLASSIFICATION).map(level).collect();
    let general = primary.clone().pratt((levels, classify, unary)).boxed();
    // Most expressions are one name or literal, which need not try each operator in turn.
    rule(move |cursor| {
        let at = position(cursor);
        let lexed = &cursor.state().lexed;
        let is_lone =
            matches!(lexed.token(at + 1), Token::Semicolon | Token::Comma | Token::CloseParen | Token::CloseBracket);
        cursor.parse(if is_lone { &primary } else { &general })
    })
}

/// What stands before `meta`, `@@` or `.metadata`.
fn metadata_of(builder: &mut Builder, operand: ExprKind, range: TextRange) -> ExprKind {
    match operand {
        ExprKind::Reference(path) if !path.is_chain() => ExprKind::Metadata(path),
        other => {
            let diagnostic = Diagnostic::new(
                codes::SYNTAX_ERROR,
                range.in_file(builder.lexed.file),
                "only an element has metadata, and this is a value",
            );
            builder.report(diagnostic.with_help("name the element, as in `a::b`"));
            other
        }
    }
}

fn classified(cursor: &mut Cursor<'_>) -> Result<(Classification, Path), Fault> {
    let operator = classification(next(cursor)).ok_or(expected(cursor, "an operator"))?;
    cursor.skip();
    Ok((operator, path(cursor, false)?))
}

/// What a primary expression is made of.
struct Parts {
    expression: Rule<Expr>,
    block: Rule,
}

fn primary(expression: Rule<Expr>, block: Rule) -> Rule<Expr> {
    let parts = Parts { expression, block };
    rule(move |cursor| {
        let start = position(cursor);
        let mut kind = parts.base(cursor)?;
        loop {
            let operand = Expr { kind, range: range_since(cursor, start) };
            if !matches!(
                next(cursor),
                Token::Dot | Token::DotQuestion | Token::Hash | Token::OpenBracket | Token::Arrow
            ) {
                return Ok(operand);
            }
            kind = parts.suffix(cursor, operand)?;
        }
    })
}

fn range_since(cursor: &mut Cursor<'_>, start: usize) -> TextRange {
    let end = position(cursor);
    cursor.state().range(start, end)
}

impl Parts {
    fn base(&self, cursor: &mut Cursor<'_>) -> Result<ExprKind, Fault> {
        let (at, token) = (position(cursor), next(cursor));
        let source = cursor.state().lexed.source(at);
        let literal = match token {
            Token::Null => ExprKind::Null,
            Token::True => ExprKind::Boolean(true),
            Token::False => ExprKind::Boolean(false),
            Token::Star => ExprKind::Infinity,
            Token::Integer => ExprKind::Integer(source.into()),
            Token::Real => ExprKind::Real(source.into()),
            Token::String => ExprKind::String(unescaped(source).0.into()),
            _ => return self.compound(cursor, token),
        };
        cursor.skip();
        Ok(literal)
    }

    fn compound(&self, cursor: &mut Cursor<'_>, token: Token) -> Result<ExprKind, Fault> {
        Ok(match token {
            Token::Name | Token::Dollar => {
                let path = path(cursor, true)?;
                match next(cursor) {
                    Token::OpenParen => ExprKind::Call(path, self.arguments(cursor, Vec::new())?),
                    _ => ExprKind::Reference(path),
                }
            }
            Token::New => {
                cursor.skip();
                ExprKind::New(path(cursor, true)?, self.arguments(cursor, Vec::new())?)
            }
            Token::All => {
                cursor.skip();
                ExprKind::Extent(path(cursor, false)?)
            }
            Token::IsType | Token::HasType | Token::AtSign | Token::As => {
                let (operator, target) = classified(cursor)?;
                ExprKind::Classify(operator, None, target)
            }
            Token::OpenBrace => self.body(cursor)?.kind,
            Token::OpenParen => {
                cursor.skip();
                if eat(cursor, Token::CloseParen) {
                    ExprKind::Null
                } else {
                    self.sequence(cursor, Token::CloseParen)?.kind
                }
            }
            _ => return Err(expected(cursor, "an expression")),
        })
    }

    fn suffix(&self, cursor: &mut Cursor<'_>, operand: Expr) -> Result<ExprKind, Fault> {
        let token = next(cursor);
        cursor.skip();
        Ok(match (token, next(cursor)) {
            (Token::Dot, Token::OpenBrace) => ExprKind::Collect(Box::new(operand), Box::new(self.body(cursor)?)),
            (Token::Dot, Token::Metadata) => {
                cursor.skip();
                metadata_of(cursor.state(), operand.kind, operand.range)
            }
            (Token::Dot, _) => ExprKind::Member(Box::new(operand), path(cursor, true)?),
            (Token::DotQuestion, _) => ExprKind::Select(Box::new(operand), Box::new(self.body(cursor)?)),
            (Token::Hash, _) => {
                cursor.parse(just(Token::OpenParen))?;
                ExprKind::Index(Box::new(operand), Box::new(self.sequence(cursor, Token::CloseParen)?))
            }
            (Token::OpenBracket, _) => {
                ExprKind::Quantity(Box::new(operand), Box::new(self.sequence(cursor, Token::CloseBracket)?))
            }
            _ => self.arrow_call(cursor, operand)?,
        })
    }

    fn arrow_call(&self, cursor: &mut Cursor<'_>, receiver: Expr) -> Result<ExprKind, Fault> {
        let function = path(cursor, true)?;
        let positional = |value| Argument { parameter: None, value };
        let last = match next(cursor) {
            Token::OpenBrace => self.body(cursor)?,
            Token::Name | Token::Dollar => {
                let path = path(cursor, false)?;
                Expr { range: path.range(), kind: ExprKind::Function(path) }
            }
            _ => return Ok(ExprKind::Call(function, self.arguments(cursor, vec![positional(receiver)])?)),
        };
        Ok(ExprKind::Call(function, Box::new([positional(receiver), positional(last)])))
    }

    fn body(&self, cursor: &mut Cursor<'_>) -> Result<Expr, Fault> {
        let start = position(cursor);
        let node = cursor.state().open(Kind::Expression, Role::ExpressionBody, start, true);
        let parsed = cursor.parse(&self.block);
        let end = position(cursor);
        cursor.state().close(end);
        parsed.map(|()| Expr { kind: ExprKind::Body(node), range: range_since(cursor, start) })
    }

    /// One expression, or several as a sequence, up to and including `close`.
    fn sequence(&self, cursor: &mut Cursor<'_>, close: Token) -> Result<Expr, Fault> {
        let first = cursor.parse(&self.expression)?;
        let mut rest = Vec::new();
        while eat(cursor, Token::Comma) && next(cursor) != close {
            rest.push(cursor.parse(&self.expression)?);
        }
        cursor.parse(just(close))?;
        let Some(last) = rest.last() else { return Ok(first) };
        let range = first.range.cover(last.range);
        Ok(Expr { kind: ExprKind::Sequence([first].into_iter().chain(rest).collect()), range })
    }

    /// The arguments are all named or all positional, as the first is.
    fn arguments(&self, cursor: &mut Cursor<'_>, mut arguments: Vec<Argument>) -> Result<Box<[Argument]>, Fault> {
        cursor.parse(just(Token::OpenParen))?;
        let at = position(cursor);
        let lexed = &cursor.state().lexed;
        let past_name = (at..).find(|&at| !matches!(lexed.token(at), Token::Name | Token::ColonColon)).unwrap_or(at);
        let are_named = past_name > at && lexed.token(past_name) == Token::Equal;
        let mut more = next(cursor) != Token::CloseParen;
        while more {
            let parameter = if are_named { Some(path(cursor, false)?) } else { None };
            if are_named {
                cursor.parse(just(Token::Equal))?;
            }
            arguments.push(Argument { parameter, value: cursor.parse(&self.expression)? });
            more = eat(cursor, Token::Comma);
        }
        cursor.parse(just(Token::CloseParen))?;
        Ok(arguments.into())
    }
}
