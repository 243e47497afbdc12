//! The members of SysML (SysML 8.2.2). Actions and states add theirs from the files of those names.

use super::actions::Actions;
use super::builder::Builder;
use super::connectors::{end, ends, flow};
use super::declarations::{Common, DIRECTIONS, end_prefix, name, prefix_metadata, prefixes};
use super::lookahead::first_is;
use super::members::keywordless;
use super::namespaces::{expose, metadata, metadata_value_or, unprefixed, visibility, with_packages};
use super::rule::{IntoRule, Rule, Table, after, at, either, list, nothing, rule, seq, table};
use super::states;
use crate::lexer::Token;
use crate::{Flags, Kind, RelationKind, Role, Slot};

const PREFIXES: &[&[(Token, Flags)]] = &[
    DIRECTIONS,
    &[(Token::Derived, Flags::DERIVED)],
    &[(Token::Abstract, Flags::ABSTRACT), (Token::Variation, Flags::VARIATION)],
    &[(Token::Constant, Flags::CONSTANT)],
    &[(Token::Ref, Flags::REFERENCE)],
    &[(Token::Individual, Flags::INDIVIDUAL)],
    &[(Token::Snapshot, Flags::SNAPSHOT), (Token::Timeslice, Flags::TIMESLICE)],
];

/// The keywords whose usage is a declaration, a value and a body.
const PLAIN: &[(Token, Kind, Kind)] = &[
    (Token::Attribute, Kind::AttributeDefinition, Kind::AttributeUsage),
    (Token::Enum, Kind::EnumerationDefinition, Kind::EnumerationUsage),
    (Token::Occurrence, Kind::OccurrenceDefinition, Kind::OccurrenceUsage),
    (Token::Item, Kind::ItemDefinition, Kind::ItemUsage),
    (Token::Part, Kind::PartDefinition, Kind::PartUsage),
    (Token::Port, Kind::PortDefinition, Kind::PortUsage),
    (Token::Calc, Kind::CalculationDefinition, Kind::CalculationUsage),
    (Token::Constraint, Kind::ConstraintDefinition, Kind::ConstraintUsage),
    (Token::Requirement, Kind::RequirementDefinition, Kind::RequirementUsage),
    (Token::Concern, Kind::ConcernDefinition, Kind::ConcernUsage),
    (Token::Case, Kind::CaseDefinition, Kind::CaseUsage),
    (Token::Analysis, Kind::AnalysisCaseDefinition, Kind::AnalysisCaseUsage),
    (Token::Verification, Kind::VerificationCaseDefinition, Kind::VerificationCaseUsage),
    (Token::View, Kind::ViewDefinition, Kind::ViewUsage),
    (Token::Viewpoint, Kind::ViewpointDefinition, Kind::ViewpointUsage),
    (Token::Rendering, Kind::RenderingDefinition, Kind::RenderingUsage),
];

pub(super) fn member(common: &Common) -> Rule {
    let actions = Actions::new(common);
    let prefixes = prefixes(PREFIXES);
    let metadata_prefix = prefix_metadata(Kind::MetadataUsage);
    let keywords = references(definitions_and_usages(common, &actions), common);
    let keywords = states::with_transitions(actions.with_nodes(keywords, common), &actions, common);
    let keywords = with_packages(keywords, &metadata_prefix, common);
    let end = end_prefix(Kind::ReferenceUsage, &prefixes, common, is_usage_keyword);
    let prefixed = seq![prefixes, end, &metadata_prefix, keywords.or(keywordless(seq![implied_kind(), &common.usage]))];
    let variant_reference = seq![Kind::ReferenceUsage, common.reference(), &common.body];
    let members = requirement_members(unprefixed(common), &metadata_prefix, common)
        .after(Token::Expose, expose(common))
        .after(Token::Variant, seq![Role::Variant, either(at(Token::starts_path), variant_reference, &prefixed)])
        .after(Token::Return, seq![Role::Return, Flags::OUT, &prefixed]);
    let members = states::with_subactions(members, &actions, common).or(prefixed);
    seq![visibility(), metadata_value_or(members, Kind::ReferenceUsage, common), enumerated_value()]
}

fn is_usage_keyword(token: Token) -> bool {
    use Token::*;
    matches!(token, Ref | Hash | Connection | Interface | Allocation | Flow | Message | Action | State | Event | Use)
        || PLAIN.iter().any(|&(keyword, ..)| keyword == token)
}

/// The kind of a usage that has no keyword.
fn implied_kind() -> Rule {
    rule(|cursor| {
        let builder = cursor.state();
        let owner = builder.owner().kind;
        let element = builder.element();
        let is_interface = owner.is_any(&[Kind::InterfaceDefinition, Kind::InterfaceUsage]);
        element.kind = match element.flags {
            _ if owner == Kind::EnumerationDefinition => Kind::EnumerationUsage,
            flags if flags.intersects(Flags::INDIVIDUAL | Flags::SNAPSHOT | Flags::TIMESLICE) => Kind::OccurrenceUsage,
            Flags::END if is_interface => Kind::PortUsage,
            flags if !flags.contains(Flags::REFERENCE) && !element.members.is_empty() => Kind::Usage,
            _ => Kind::ReferenceUsage,
        };
        Ok(())
    })
}

fn enumerated_value() -> Rule {
    rule(|cursor| {
        let builder = cursor.state();
        if builder.owner().kind == Kind::EnumerationDefinition && builder.element().kind == Kind::EnumerationUsage {
            builder.element().role = Role::Variant;
        }
        Ok(())
    })
}

fn definitions_and_usages(common: &Common, actions: &Actions) -> Table {
    let generals = list(name(RelationKind::Specializes));
    let generals = table().after(Token::ColonGreater, &generals).after(Token::Specializes, generals).optional();
    let head = seq![&common.identification, generals];
    let definition = seq![&head, &common.body];
    let either_kind = |definition_kind: Kind, definition: &Rule, usage_kind: Kind, usage: &Rule| {
        table().after(Token::Def, seq![definition_kind, definition]).or(seq![usage_kind, usage])
    };
    let pair = |definition_kind, usage_kind, usage: &Rule| either_kind(definition_kind, &definition, usage_kind, usage);
    let is_individual = |builder: &Builder, _| builder.tree[builder.current()].flags.contains(Flags::INDIVIDUAL);
    let is_extended = |builder: &Builder, _| !builder.tree[builder.current()].members.is_empty();
    let extended = either(is_extended, Kind::Definition, super::rule::fail("a kind, such as `part`, before `def`"));

    let end = end(Kind::ReferenceUsage, common);
    let connected = seq![ends(&end), &common.body];
    let connection = |verb| seq![&common.declaration, &common.value, table().after(verb, &connected).or(&common.body)];
    let port_ends = seq![ends(&super::connectors::end(Kind::PortUsage, common)), &common.body];
    let declared_interface =
        seq![&common.declaration, &common.value, table().after(Token::Connect, &port_ends).or(&common.body)];
    let has_only_ends = |builder: &Builder, position| {
        builder.lexed.token(position) == Token::OpenParen || first_is(Token::To, &[Token::Connect])(builder, position)
    };
    let interface = either(has_only_ends, port_ends, declared_interface);
    let flow = flow(Kind::ReferenceUsage, common);
    let bound = seq![Kind::BindingConnectorAsUsage, &end, Token::Equal, &end, &common.body];
    let state_body = states::body(common);
    let state = seq![&common.declaration, &common.value, &state_body];
    let metadata = metadata(Kind::MetadataUsage, common);
    let succession = seq![Kind::SuccessionAsUsage, &common.declaration, Token::First, &actions.after_first];

    PLAIN
        .iter()
        .fold(table(), |table, &(token, definition, usage)| table.after(token, pair(definition, usage, &common.usage)))
        .at(&[Token::Def], seq![either(is_individual, Kind::OccurrenceDefinition, extended), Token::Def, &definition])
        .after(Token::Block, seq![Kind::PartDefinition, &definition])
        .after(Token::Use, seq![Token::Case, pair(Kind::UseCaseDefinition, Kind::UseCaseUsage, &common.usage)])
        .after(Token::Action, pair(Kind::ActionDefinition, Kind::ActionUsage, &actions.usage))
        .after(Token::State, either_kind(Kind::StateDefinition, &seq![&head, state_body], Kind::StateUsage, &state))
        .after(Token::Connection, pair(Kind::ConnectionDefinition, Kind::ConnectionUsage, &connection(Token::Connect)))
        .after(Token::Connect, seq![Kind::ConnectionUsage, &connected])
        .after(Token::Allocation, pair(Kind::AllocationDefinition, Kind::AllocationUsage, &connection(Token::Allocate)))
        .after(Token::Allocate, seq![Kind::AllocationUsage, &connected])
        .after(Token::Interface, pair(Kind::InterfaceDefinition, Kind::InterfaceUsage, &interface))
        .after(Token::Flow, pair(Kind::FlowDefinition, Kind::FlowUsage, &flow))
        .after(Token::Message, seq![Kind::FlowUsage, Flags::MESSAGE, &flow])
        .after(Token::Succession, table().after(Token::Flow, seq![Kind::SuccessionFlowUsage, flow]).or(succession))
        .after(Token::Binding, seq![Kind::BindingConnectorAsUsage, &common.declaration, Token::Bind, &bound])
        .after(Token::Bind, bound)
        .after(Token::Metadata, pair(Kind::MetadataDefinition, Kind::MetadataUsage, &metadata))
        .after(Token::AtSign, metadata)
}

/// The usages that either refer to an existing feature or declare their own.
fn references(keywords: Table, common: &Common) -> Table {
    let usage = |kind: Kind, keyword: Rule, rest: &Rule| seq![kind, common.reference_or(keyword), &common.value, rest];
    let by = seq![after(Token::By, common.primary_operand(Slot::By)), &common.body];
    let satisfy = usage(Kind::SatisfyRequirementUsage, Token::Requirement.into_rule(), &by);
    let constraint = usage(Kind::AssertConstraintUsage, Token::Constraint.into_rule(), &common.body);
    keywords
        .after(Token::Event, usage(Kind::EventOccurrenceUsage, Token::Occurrence.into_rule(), &common.body))
        .after(Token::Perform, usage(Kind::PerformActionUsage, Token::Action.into_rule(), &common.body))
        .after(Token::Exhibit, usage(Kind::ExhibitStateUsage, Token::State.into_rule(), &states::body(common)))
        .after(Token::Include, usage(Kind::IncludeUseCaseUsage, seq![Token::Use, Token::Case], &common.body))
        .after(
            Token::Assert,
            seq![after(Token::Not, Flags::NEGATED), table().after(Token::Satisfy, &satisfy).or(constraint)],
        )
        .after(Token::Not, seq![Flags::NEGATED, Token::Satisfy, &satisfy])
        .after(Token::Satisfy, satisfy)
}

/// The members of requirements, cases and views.
fn requirement_members(members: Table, metadata_prefix: &Rule, common: &Common) -> Table {
    let usage = seq![metadata_prefix, &common.usage];
    let reference_or = |role: Role, kind: Kind, keyword: Token| {
        let keyword = table().at(&[Token::Hash], seq![metadata_prefix, after(keyword, nothing())]).or(keyword);
        seq![role, kind, common.reference_or(keyword), &common.value, &common.body]
    };
    members
        .after(Token::Subject, seq![Role::Subject, Kind::ReferenceUsage, Flags::IN, &usage])
        .after(Token::Actor, seq![Role::Actor, Kind::PartUsage, Flags::IN, &usage])
        .after(Token::Stakeholder, seq![Role::Stakeholder, Kind::PartUsage, Flags::IN, &usage])
        .after(Token::Objective, seq![Role::Objective, Kind::RequirementUsage, usage])
        .after(Token::Assume, reference_or(Role::Assume, Kind::ConstraintUsage, Token::Constraint))
        .after(Token::Require, reference_or(Role::Require, Kind::ConstraintUsage, Token::Constraint))
        .after(Token::Frame, reference_or(Role::Frame, Kind::ConcernUsage, Token::Concern))
        .after(Token::Verify, reference_or(Role::Verify, Kind::RequirementUsage, Token::Requirement))
        .after(Token::Render, reference_or(Role::Render, Kind::RenderingUsage, Token::Rendering))
}
