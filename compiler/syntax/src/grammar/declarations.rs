//! The clauses that both languages build their declarations from.

use pipeline_diagnostics::{Diagnostic, codes};

use super::builder::Builder;
use super::expressions::{expression, path};
use super::recovery::{comma_in_enumeration, is_keyword_as_name, keyword_as_name, missing_brace, missing_semicolon};
use super::rule::{
    Cursor, Fault, Rule, Table, after, at, child, eat, either, expected, fail, list, next, nothing, position, rule,
    seq, table,
};
use crate::lexer::Token;
use crate::{BinaryOperator, Expr, ExprKind, Flags, Identifier, Joint, Kind, Language, Path, RelationKind, Role, Slot};

pub(super) struct Common {
    expression: Rule<Expr>,
    primary: Rule<Expr>,
    /// `{ members }`
    pub(super) block: Rule,
    /// `;` or a block.
    pub(super) body: Rule,
    /// `<short> name`, each optional. So are the next four.
    pub(super) identification: Rule,
    pub(super) multiplicity: Rule,
    pub(super) specializations: Rule,
    pub(super) declaration: Rule,
    pub(super) value: Rule,
    /// A declaration, a value and a body.
    pub(super) usage: Rule,
}

impl Common {
    /// `members` reads what follows a `{`, up to and including its `}`.
    pub(super) fn new(members: Rule) -> Self {
        let block = seq![rule(end_head), Token::OpenBrace, &members];
        let (expression, primary) = expression(block.clone());
        let body = body(block.clone(), members);
        let identification = identification();
        let multiplicity = bounds(expression.clone());
        let specializations = specializations(multiplicity.clone());
        let declaration = seq![&identification, &specializations];
        let value = value(hold(Slot::Value, expression.clone()));
        let usage = seq![&declaration, &value, &body];
        let multiplicity = table().at(&[Token::OpenBracket], multiplicity).optional();
        Self {
            expression,
            primary,
            block,
            body,
            identification,
            multiplicity,
            specializations,
            declaration,
            value,
            usage,
        }
    }

    pub(super) fn operand(&self, slot: Slot) -> Rule {
        hold(slot, self.expression.clone())
    }

    /// An operand without operators.
    pub(super) fn primary_operand(&self, slot: Slot) -> Rule {
        hold(slot, self.primary.clone())
    }

    /// A reference to an existing feature, which may be specialized further.
    pub(super) fn reference(&self) -> Rule {
        seq![chain(RelationKind::References), &self.specializations]
    }

    /// A reference, or else `keyword` and a declaration.
    pub(super) fn reference_or(&self, keyword: Rule) -> Rule {
        either(at(Token::starts_path), self.reference(), seq![keyword, &self.declaration])
    }
}

pub(super) fn end_head(cursor: &mut Cursor<'_>) -> Result<(), Fault> {
    let at = position(cursor);
    cursor.state().end_head(at);
    Ok(())
}

fn hold(slot: Slot, expression: Rule<Expr>) -> Rule {
    rule(move |cursor| cursor.parse(&expression).map(|expr| cursor.state().hold(slot, expr)))
}

/// A qualified name.
pub(super) fn name(kind: RelationKind) -> Rule {
    rule(move |cursor| path(cursor, false).map(|path| cursor.state().relate(kind, path)))
}

/// A qualified name or a feature chain.
pub(super) fn chain(kind: RelationKind) -> Rule {
    rule(move |cursor| path(cursor, true).map(|path| cursor.state().relate(kind, path)))
}

/// `members` reads on where a `{` is missing.
fn body(block: Rule, members: Rule) -> Rule {
    rule(move |cursor| {
        let at = position(cursor);
        match next(cursor) {
            Token::OpenBrace => return cursor.parse(&block),
            Token::Semicolon => {
                cursor.state().end_head(at);
                cursor.skip();
            }
            Token::Comma if comma_in_enumeration(cursor.state(), at) => cursor.skip(),
            _ if missing_brace(cursor.state(), at) => return cursor.parse(&members),
            _ if missing_semicolon(cursor.state(), at) => {}
            _ => return Err(expected(cursor, "`;` or `{`")),
        }
        Ok(())
    })
}

pub(super) fn semicolon() -> Rule {
    body(seq![Token::Semicolon], nothing())
}

pub(super) fn identifier(cursor: &mut Cursor<'_>) -> Option<Identifier> {
    let at = position(cursor);
    let builder = cursor.state();
    let lexeme = builder.lexed.lexemes[at];
    let name = match lexeme.token {
        Token::Name => lexeme.name?,
        _ if is_keyword_as_name(&builder.lexed, at) => keyword_as_name(builder, at),
        _ => return None,
    };
    cursor.skip();
    Some(Identifier { name, range: lexeme.range })
}

fn identification() -> Rule {
    let close = seq![Token::Greater];
    rule(move |cursor| {
        if eat(cursor, Token::Less) {
            let short_name = identifier(cursor).ok_or(expected(cursor, "a short name"))?;
            cursor.state().element().short_name = Some(short_name);
            cursor.parse(&close)?;
        }
        let name = identifier(cursor);
        cursor.state().element().name = name;
        Ok(())
    })
}

/// `[upper]` or `[lower..upper]`
fn bounds(expression: Rule<Expr>) -> Rule {
    let close = seq![Token::CloseBracket];
    rule(move |cursor| {
        let start = position(cursor);
        if cursor.state().element().operand(Slot::Upper).is_some() {
            return Err(expected(cursor, "only one multiplicity"));
        }
        cursor.skip();
        let bounds = match cursor.parse(&expression)? {
            Expr { kind: ExprKind::Binary(BinaryOperator::Range, lower, upper), .. } => {
                vec![(Slot::Lower, *lower), (Slot::Upper, *upper)]
            }
            upper => vec![(Slot::Upper, upper)],
        };
        cursor.parse(&close)?;
        let builder = cursor.state();
        for (slot, bound) in bounds {
            let mut is_simple =
                bound.kind != ExprKind::Null && !matches!(&bound.kind, ExprKind::Reference(path) if path.is_chain());
            bound.for_each_operand(|_| is_simple = false);
            if !is_simple {
                let span = bound.range.in_file(builder.lexed.span(start).file);
                let diagnostic = Diagnostic::new(codes::SYNTAX_ERROR, span, "a bound must be a number, `*` or a name");
                builder.report(diagnostic.with_help("give this value a name, and use that as the bound"));
            }
            builder.hold(slot, bound);
        }
        Ok(())
    })
}

/// The clauses that relate any KerML type to others. SysML reserves none of their words.
pub(super) fn type_relationships() -> Table {
    table()
        .after(Token::Disjoint, seq![Token::From, list(chain(RelationKind::DisjointFrom))])
        .after(Token::Unions, list(chain(RelationKind::Unions)))
        .after(Token::Intersects, list(chain(RelationKind::Intersects)))
        .after(Token::Differences, list(chain(RelationKind::Differences)))
        .after(Token::Conjugates, chain(RelationKind::Conjugates))
        .at(
            &[Token::Tilde],
            either(is_kerml, seq![Token::Tilde, chain(RelationKind::Conjugates)], fail("`:` before `~`")),
        )
}

fn is_kerml(builder: &Builder, _: usize) -> bool {
    builder.lexed.language == Language::KerML
}

/// `P::'~P'` is the name of `~P`.
fn usage_typing(cursor: &mut Cursor<'_>) -> Result<(), Fault> {
    let mut path = path(cursor, true)?;
    let at = position(cursor);
    let lexed = &cursor.state().lexed;
    if lexed.token(at) == Token::Colon && lexed.range(at - 1).end + 1 == lexed.range(at + 1).start {
        let span = lexed.span(at);
        cursor.state().report(
            Diagnostic::new(codes::SYNTAX_ERROR, span, "the names of a qualified name are joined by `::`").with_fix(
                "write `::`",
                span,
                "::",
            ),
        );
        cursor.skip();
        let mut rest = self::path(cursor, true)?.segments;
        rest[0].joint = Joint::Scope;
        path.segments = [path.segments, rest].concat().into();
    }
    match &*path.segments {
        [.., port, last] if last.name.as_str().strip_prefix('~') == Some(port.name.as_str()) => {
            let segments = path.segments[..path.segments.len() - 1].into();
            cursor.state().relate(RelationKind::TypedByConjugate, Path { segments });
        }
        _ => cursor.state().relate(RelationKind::TypedBy, path),
    }
    Ok(())
}

fn specializations(multiplicity: Rule) -> Rule {
    let plain = chain(RelationKind::TypedBy);
    let conjugable = table().after(Token::Tilde, name(RelationKind::TypedByConjugate)).or(rule(usage_typing));
    let typings = list(either(is_kerml, plain, conjugable));
    let both = |table: Table, tokens: [Token; 2], rest: Rule| table.after(tokens[0], &rest).after(tokens[1], rest);
    let table = type_relationships()
        .after(Token::Colon, &typings)
        .after(Token::Chains, chain(RelationKind::Chains))
        .after(Token::Inverse, seq![Token::Of, chain(RelationKind::Inverts)])
        .after(Token::Featured, seq![Token::By, list(name(RelationKind::FeaturedBy))])
        .at(&[Token::Ordered], seq![rule(keep_multiplicity_together), Token::Ordered, Flags::ORDERED])
        .at(&[Token::Nonunique], seq![rule(keep_multiplicity_together), Token::Nonunique, Flags::NONUNIQUE])
        .at(&[Token::OpenBracket], seq![rule(keep_multiplicity_together), multiplicity]);
    let table = both(table, [Token::Defined, Token::Typed], seq![Token::By, typings]);
    let table = both(table, [Token::ColonGreater, Token::Subsets], list(chain(RelationKind::Subsets)));
    let table = both(table, [Token::ColonGreaterGreater, Token::Redefines], list(chain(RelationKind::Redefines)));
    let table = both(table, [Token::ColonColonGreater, Token::References], chain(RelationKind::References));
    both(table, [Token::FatArrow, Token::Crosses], chain(RelationKind::Crosses)).repeated()
}

/// Reports bounds, `ordered` or `nonunique` that come next and do not continue those that the element has.
fn keep_multiplicity_together(cursor: &mut Cursor<'_>) -> Result<(), Fault> {
    let (at, token) = (position(cursor), next(cursor));
    let builder = &mut cursor.state().0;
    let element = &builder.tree[builder.current()];
    let (flags, has_bounds) = (element.flags, element.operand(Slot::Upper).is_some());
    let has_words = flags.intersects(Flags::ORDERED | Flags::NONUNIQUE);
    let continues = || matches!(builder.lexed.token(at - 1), Token::CloseBracket | Token::Ordered | Token::Nonunique);
    let is_astray = match token {
        Token::OpenBracket => has_words && !has_bounds,
        _ => {
            flags.contains(if token == Token::Ordered { Flags::ORDERED } else { Flags::NONUNIQUE })
                || (has_bounds || has_words) && !continues()
        }
    };
    if is_astray {
        let message = "a multiplicity is written in one piece, as in `[0..*] ordered nonunique`";
        builder.report(Diagnostic::new(codes::SYNTAX_ERROR, builder.lexed.span(at), message));
    }
    Ok(())
}

fn value(expression: Rule) -> Rule {
    let given = seq![Flags::VALUE, expression];
    let signs = table().after(Token::Equal, &given).after(Token::ColonEqual, seq![Flags::INITIAL, &given]);
    signs.clone().after(Token::Default, seq![Flags::DEFAULT, signs.or(given)]).optional()
}

/// Any number of `#Metadata`, each a member of `kind`.
pub(super) fn prefix_metadata(kind: Kind) -> Rule {
    table().at(&[Token::Hash], child(kind, Role::Prefix, seq![Token::Hash, name(RelationKind::TypedBy)])).repeated()
}

/// The prefix keywords of a member. `order` lists them as the grammar wants them, with those of one rank together.
pub(super) fn prefixes(order: &'static [&'static [(Token, Flags)]]) -> Rule {
    let rank_of = move |token: Token| {
        let row = |(rank, row): (usize, &&[(Token, Flags)])| Some((rank, row.iter().find(|(its, _)| *its == token)?.1));
        order.iter().enumerate().find_map(row)
    };
    rule(move |cursor| {
        let mut previous: Option<(usize, usize)> = None;
        while let Some((rank, flags)) = rank_of(next(cursor)) {
            let at = position(cursor);
            let builder = cursor.state();
            builder.element().flags |= flags;
            if let Some((earlier_rank, earlier)) = previous.filter(|&(earlier_rank, _)| earlier_rank >= rank) {
                let verb = if earlier_rank == rank { "cannot be combined with" } else { "must come before" };
                let message = format!("`{}` {verb} `{}`", builder.lexed.source(at), builder.lexed.source(earlier));
                let span = builder.lexed.span(at);
                builder.report(Diagnostic::new(codes::SYNTAX_ERROR, span, message));
            }
            previous = Some((rank, at));
            cursor.skip();
        }
        Ok(())
    })
}

pub(super) const DIRECTIONS: &[(Token, Flags)] =
    &[(Token::In, Flags::IN), (Token::Out, Flags::OUT), (Token::InOut, Flags::INOUT)];

/// `end`, and a cross feature if one stands between it and a keyword that passes `is_kind`.
pub(super) fn end_prefix(kind: Kind, prefixes: &Rule, common: &Common, is_kind: fn(Token) -> bool) -> Rule {
    let has_cross_feature = move |builder: &Builder, start: usize| {
        let lexed = &builder.lexed;
        let found = lexed.find_in_head(start, |token| is_kind(token) || token.starts_value());
        is_kind(lexed.token(found)) && (start..found).any(|position| !lexed.token(position).is_keyword())
    };
    let cross = child(kind, Role::Cross, seq![prefixes, &common.declaration]);
    after(Token::End, seq![Flags::END, either(has_cross_feature, cross, nothing()), prefixes])
}
