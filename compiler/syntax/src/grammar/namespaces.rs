//! The members that both languages share: packages, imports, aliases, dependencies and annotations.

use pipeline_diagnostics::{Diagnostic, TextRange, codes};

use super::builder::Builder;
use super::declarations::{Common, chain, name, semicolon};
use super::lookahead::first_is;
use super::rule::{Rule, Table, after, at, eat, either, fail, list, next, nothing, position, rule, seq, table};
use crate::lexer::Token;
use crate::{Flags, Kind, NodeId, RelationKind, Role, Slot, Visibility};

pub(super) fn visibility() -> Rule {
    rule(|cursor| {
        let visibility = match next(cursor) {
            Token::Public => Visibility::Public,
            Token::Protected => Visibility::Protected,
            Token::Private => Visibility::Private,
            _ => return Ok(()),
        };
        cursor.skip();
        cursor.state().element().visibility = visibility;
        Ok(())
    })
}

/// The members that take no prefix.
pub(super) fn unprefixed(common: &Common) -> Table {
    let text = table().after(Token::CommentBody, nothing()).or(fail("a comment, as `/* … */`"));
    let located_text = seq![after(Token::Locale, Token::String), &text];
    let about = after(Token::About, list(name(RelationKind::About)));
    let representation = seq![Kind::TextualRepresentation, Token::Language, Token::String, text];
    let alias = seq![Kind::Membership, &common.identification, Token::For, name(RelationKind::Target), &common.body];
    table()
        .at(&[Token::CommentBody, Token::Locale], seq![Kind::Comment, &located_text])
        .after(Token::Comment, seq![Kind::Comment, &common.identification, about, &located_text])
        .after(Token::Doc, seq![Kind::Documentation, &common.identification, located_text])
        .after(Token::Rep, seq![&common.identification, &representation])
        .at(&[Token::Language], representation)
        .after(Token::Alias, alias)
        .after(Token::Filter, seq![Kind::ElementFilterMembership, common.operand(Slot::Filter), semicolon()])
        .at(&[Token::Import], seq![Kind::Import, import_keyword(), after(Token::All, Flags::ALL), imported(common)])
}

fn import_keyword() -> Rule {
    rule(|cursor| {
        let at = position(cursor);
        cursor.skip();
        let builder = cursor.state();
        let span = builder.lexed.span(at);
        if builder.element().range.start == span.range.start {
            let diagnostic = Diagnostic::new(codes::OUTDATED_SYNTAX, span, "an import must state its visibility")
                .with_note("`public import` also offers the names to whoever imports this namespace");
            let before = TextRange::empty(span.range.start).in_file(span.file);
            builder.report(diagnostic.with_fix("write `private import`", before, "private "));
            if builder.element().owner == NodeId::ROOT {
                builder.element().visibility = Visibility::Private;
            }
        }
        Ok(())
    })
}

fn imported(common: &Common) -> Rule {
    let recursive = seq![Token::StarStar, Flags::RECURSIVE];
    let stars = table().after(Token::Star, seq![Flags::WILDCARD, after(Token::ColonColon, &recursive)]).or(recursive);
    let filters = table().after(Token::OpenBracket, seq![common.operand(Slot::Filter), Token::CloseBracket]).repeated();
    seq![name(RelationKind::Target), after(Token::ColonColon, stars), filters, &common.body]
}

/// What follows `expose`.
pub(super) fn expose(common: &Common) -> Rule {
    let protect = rule(|cursor| {
        cursor.state().element().visibility = Visibility::Protected;
        Ok(())
    });
    seq![Kind::Expose, Flags::ALL, protect, imported(common)]
}

/// Adds the members that may follow prefix metadata, which `metadata_prefix` reads.
pub(super) fn with_packages(table: Table, metadata_prefix: &Rule, common: &Common) -> Table {
    let named_body = seq![&common.identification, &common.body];
    let library = seq![Kind::LibraryPackage, metadata_prefix, Token::Package, &named_body];
    let clients = either(first_is(Token::From, &[Token::To]), seq![&common.identification, Token::From], nothing());
    let ends = seq![clients, list(name(RelationKind::Source)), Token::To, list(name(RelationKind::Target))];
    table
        .after(Token::Package, seq![Kind::Package, named_body])
        .after(Token::Standard, seq![Flags::STANDARD, Token::Library, &library])
        .after(Token::Library, library)
        .after(Token::Dependency, seq![Kind::Dependency, ends, &common.body])
}

/// What follows `metadata` or `@`.
pub(super) fn metadata(kind: Kind, common: &Common) -> Rule {
    let is_named = |builder: &Builder, start: usize| {
        let is_typing = |token| matches!(token, Token::Colon | Token::Defined | Token::Typed);
        is_typing(builder.lexed.token(builder.lexed.find_in_head(start, is_typing)))
    };
    let typing = table().after(Token::Defined, Token::By).after(Token::Typed, Token::By).or(Token::Colon);
    let named = either(is_named, seq![&common.identification, typing], nothing());
    let about = after(Token::About, list(name(RelationKind::About)));
    seq![kind, named, name(RelationKind::TypedBy), about, &common.body]
}

/// In the body of a metadata usage, `name = value;` redefines `name`. Anything else there is an `ordinary` member.
pub(super) fn metadata_value_or(ordinary: Rule, kind: Kind, common: &Common) -> Rule {
    let keywords = rule(|cursor| {
        let _ = eat(cursor, Token::Ref) || eat(cursor, Token::Feature);
        let _ = eat(cursor, Token::ColonGreaterGreater) || eat(cursor, Token::Redefines);
        Ok(())
    });
    let redefined = chain(RelationKind::Redefines);
    let value =
        seq![kind, Role::MetadataValue, keywords, redefined, &common.specializations, &common.value, &common.body];
    let starts_value = at(|token| {
        token.starts_path()
            || matches!(token, Token::Ref | Token::Feature | Token::ColonGreaterGreater | Token::Redefines)
    });
    let is_value = move |builder: &Builder, position: usize| {
        let owner = builder.owner();
        (owner.kind.is(Kind::MetadataFeature) || owner.role == Role::MetadataValue) && starts_value(builder, position)
    };
    either(is_value, value, ordinary)
}
