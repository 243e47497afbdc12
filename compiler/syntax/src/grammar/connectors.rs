//! Ends and payloads, and the connectors of both languages that are made of them.

use super::builder::Builder;
use super::declarations::{Common, chain};
use super::lookahead::first_is;
use super::rule::{Rule, after, at, child, either, list, nothing, seq, table};
use crate::lexer::Token;
use crate::{Flags, Kind, RelationKind, Role};

/// `[1] name ::> a.b`, of which only the chain must be there.
pub(super) fn end(kind: Kind, common: &Common) -> Rule {
    let is_named = |builder: &Builder, position: usize| {
        matches!(builder.lexed.token(position + 1), Token::ColonColonGreater | Token::References)
    };
    let references = table().after(Token::References, nothing()).or(Token::ColonColonGreater);
    let named = either(is_named, seq![&common.identification, references], nothing());
    child(kind, Role::End, seq![Flags::END, &common.multiplicity, named, chain(RelationKind::References)])
}

/// An end that stands for the member before or after its succession.
pub(super) fn implicit_end(multiplicity: &Rule) -> Rule {
    child(Kind::ReferenceUsage, Role::End, seq![Flags::END, multiplicity])
}

/// `a to b` or `(a, b, c)`
pub(super) fn ends(end: &Rule) -> Rule {
    let several = seq![end, Token::Comma, list(end.clone()), Token::CloseParen];
    table().after(Token::OpenParen, several).or(seq![end, Token::To, end])
}

/// `name : Type`, or only `Type`. A name is also declared if `follows_name` passes the token after it.
pub(super) fn payload(kind: Kind, common: &Common, follows_name: fn(Token) -> bool) -> Rule {
    let is_declared = move |builder: &Builder, position: usize| {
        let lexed = &builder.lexed;
        let is_word = lexed.token(position) == Token::Name || lexed.token(position).is_keyword();
        let past_name = if is_word && !lexed.token(position).starts_specialization() { position + 1 } else { position };
        let after = lexed.token(lexed.past_multiplicity(past_name));
        after == Token::Less || after.starts_specialization() || after.starts_value() || follows_name(after)
    };
    let typing = chain(RelationKind::TypedBy);
    let optional_typing = either(at(Token::starts_path), &typing, nothing());
    let typed = table()
        .at(&[Token::OpenBracket], seq![&common.multiplicity, optional_typing])
        .or(seq![typing, &common.multiplicity]);
    child(kind, Role::Payload, either(is_declared, seq![&common.declaration, &common.value], typed))
}

/// What follows `flow` or `message`. Its ends and payload are members of `kind`.
pub(super) fn flow(kind: Kind, common: &Common) -> Rule {
    let end = child(kind, Role::End, seq![Flags::END, chain(RelationKind::References)]);
    let ends = seq![&end, Token::To, &end];
    let payload = after(Token::Of, payload(kind, common, |_| false));
    let declared = seq![&common.declaration, &common.value, payload, after(Token::From, &ends)];
    seq![either(first_is(Token::To, &[Token::Of, Token::From]), ends, declared), &common.body]
}
