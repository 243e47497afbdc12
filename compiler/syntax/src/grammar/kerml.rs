//! The members of KerML (KerML 8.2).

use super::connectors::{end, ends, flow};
use super::declarations::{Common, DIRECTIONS, chain, end_prefix, name, prefix_metadata, prefixes, type_relationships};
use super::lookahead::first_is;
use super::members::keywordless;
use super::namespaces::{metadata, metadata_value_or, unprefixed, visibility, with_packages};
use super::rule::{Rule, Table, after, at, either, fail, list, nothing, seq, table};
use crate::lexer::Token;
use crate::{Flags, Kind, RelationKind, Role};

const PREFIXES: &[&[(Token, Flags)]] = &[
    DIRECTIONS,
    &[(Token::Derived, Flags::DERIVED)],
    &[(Token::Abstract, Flags::ABSTRACT)],
    &[(Token::Composite, Flags::COMPOSITE), (Token::Portion, Flags::PORTION)],
    &[(Token::Var, Flags::VARIABLE), (Token::Const, Flags::CONSTANT.union(Flags::VARIABLE))],
];

pub(super) fn member(common: &Common) -> Rule {
    let prefixes = prefixes(PREFIXES);
    let metadata_prefix = prefix_metadata(Kind::MetadataFeature);
    let metadata = metadata(Kind::MetadataFeature, common);
    let keywords = with_packages(features(classifiers(common), common), &metadata_prefix, common)
        .after(Token::Namespace, seq![Kind::Namespace, &common.identification, &common.body])
        .after(Token::Metadata, &metadata)
        .after(Token::AtSign, metadata);
    let feature = keywordless(seq![Kind::Feature, after(Token::All, Flags::ALL), &common.usage]);
    let end = end_prefix(Kind::Feature, &prefixes, common, is_feature_keyword);
    let prefixed = seq![prefixes, end, metadata_prefix, keywords.or(feature)];
    let members = relationships(unprefixed(common), common)
        .after(Token::Member, seq![Role::Unfeatured, &prefixed])
        .after(Token::Return, seq![Role::Return, Flags::OUT, &prefixed])
        .or(prefixed);
    seq![visibility(), metadata_value_or(members, Kind::Feature, common)]
}

fn is_feature_keyword(token: Token) -> bool {
    use Token::*;
    matches!(token, Feature | Step | Expr | Bool | Inv | Connector | Binding | Succession | Flow | Hash)
}

fn classifiers(common: &Common) -> Table {
    let declaration = |general: Rule, is_required: bool| {
        let generals = list(general);
        let clauses = type_relationships().after(Token::ColonGreater, &generals).after(Token::Specializes, generals);
        let first = if is_required { clauses.clone().or(fail("`specializes` or `conjugates`")) } else { nothing() };
        seq![
            after(Token::All, Flags::ALL),
            &common.identification,
            &common.multiplicity,
            first,
            clauses.repeated(),
            &common.body
        ]
    };
    let classifier = declaration(name(RelationKind::Specializes), false);
    let kinds = [
        (Token::Classifier, Kind::Classifier),
        (Token::Datatype, Kind::DataType),
        (Token::Class, Kind::Class),
        (Token::Struct, Kind::Structure),
        (Token::Metaclass, Kind::Metaclass),
        (Token::Behavior, Kind::Behavior),
        (Token::Function, Kind::Function),
        (Token::Predicate, Kind::Predicate),
        (Token::Interaction, Kind::Interaction),
    ];
    let table = kinds.into_iter().fold(table(), |table, (token, kind)| table.after(token, seq![kind, &classifier]));
    table
        .after(Token::Assoc, seq![Kind::Association, after(Token::Struct, Kind::AssociationStructure), classifier])
        .after(Token::Type, seq![Kind::Type, declaration(chain(RelationKind::Specializes), true)])
}

fn features(keywords: Table, common: &Common) -> Table {
    let all = after(Token::All, Flags::ALL);
    let feature = seq![&all, &common.usage];
    let end = end(Kind::Feature, common);
    let ends = ends(&end);
    let declared_ends = table().after(Token::From, &ends).at(&[Token::OpenParen], &ends).or(&common.value);
    let connector = either(first_is(Token::To, &[Token::From]), ends, seq![&common.declaration, declared_ends]);
    // `binding b of x = y` and `succession s first x then y` may leave out all before their ends.
    let pair = |introducer: &'static [Token], between: Token| {
        let ends = seq![&end, between, &end];
        let declared = seq![&common.declaration, after(introducer[0], &ends)];
        seq![&all, either(first_is(between, introducer), ends, declared), &common.body]
    };
    let flow = seq![&all, flow(Kind::Feature, common)];
    let succession = seq![Kind::Succession, pair(&[Token::First], Token::Then)];
    let truth = table().after(Token::True, nothing()).after(Token::False, Flags::NEGATED).optional();
    let has_bounds = either(at(|token| token == Token::OpenBracket), &common.multiplicity, &common.specializations);
    keywords
        .after(Token::Feature, seq![Kind::Feature, &feature])
        .after(Token::Step, seq![Kind::Step, &feature])
        .after(Token::Expr, seq![Kind::Expression, &feature])
        .after(Token::Bool, seq![Kind::BooleanExpression, &feature])
        .after(Token::Inv, seq![Kind::Invariant, truth, feature])
        .after(Token::Multiplicity, seq![Kind::Multiplicity, &common.identification, has_bounds, &common.body])
        .after(Token::Connector, seq![Kind::Connector, &all, connector, &common.body])
        .after(Token::Binding, seq![Kind::BindingConnector, pair(&[Token::Of], Token::Equal)])
        .after(Token::Succession, table().after(Token::Flow, seq![Kind::SuccessionFlow, &flow]).or(succession))
        .after(Token::Flow, seq![Kind::Flow, flow])
}

/// The relationships that stand alone, such as `specialization s subtype A :> B;`.
fn relationships(members: Table, common: &Common) -> Table {
    let relate = |kind: Kind, between: Rule| {
        seq![kind, chain(RelationKind::Source), between, chain(RelationKind::Target), &common.body]
    };
    let symbol_or = |symbol: Token, words: Rule| table().after(symbol, nothing()).or(words);
    let specializes = symbol_or(Token::ColonGreater, seq![Token::Specializes]);
    let specializations = |table: Table| {
        table
            .after(Token::Subtype, relate(Kind::Specialization, specializes.clone()))
            .after(Token::Subclassifier, relate(Kind::Subclassification, specializes.clone()))
            .after(Token::Typing, relate(Kind::FeatureTyping, symbol_or(Token::Colon, seq![Token::Typed, Token::By])))
            .after(Token::Subset, relate(Kind::Subsetting, symbol_or(Token::ColonGreater, seq![Token::Subsets])))
            .after(
                Token::Redefinition,
                relate(Kind::Redefinition, symbol_or(Token::ColonGreaterGreater, seq![Token::Redefines])),
            )
    };
    let specialization = specializations(table()).or(fail("a kind of specialization, such as `subtype`"));
    let featuring_name = either(first_is(Token::Of, &[Token::By]), seq![&common.identification, Token::Of], nothing());
    let named = [
        (
            Token::Conjugation,
            Token::Conjugate,
            relate(Kind::Conjugation, symbol_or(Token::Tilde, seq![Token::Conjugates])),
        ),
        (Token::Disjoining, Token::Disjoint, relate(Kind::Disjoining, seq![Token::From])),
        (Token::Inverting, Token::Inverse, relate(Kind::FeatureInverting, seq![Token::Of])),
    ];
    let members = named.into_iter().fold(specializations(members), |members, (noun, verb, rest)| {
        members.after(noun, seq![&common.identification, verb, &rest]).after(verb, rest)
    });
    members
        .after(Token::Specialization, seq![Kind::Specialization, &common.identification, specialization])
        .after(Token::Featuring, seq![featuring_name, relate(Kind::TypeFeaturing, seq![Token::By])])
}
