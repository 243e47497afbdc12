//! Which members each kind of body may hold. The productions read any member anywhere, so that a misplaced one is
//! named for what it is, and is still checked.

use pipeline_diagnostics::{Diagnostic, TextRange, codes};

use super::builder::Builder;
use crate::{Element, Flags, Kind, Language, NodeId, RelationKind, Role};

pub(super) fn holds_states(owner: &Element) -> bool {
    owner.kind.is_any(&[Kind::StateDefinition, Kind::StateUsage])
}

pub(super) fn holds_result(owner: &Element) -> bool {
    owner.kind.is_any(&[Kind::Function, Kind::Expression]) && (!holds_requirements(owner) || owner.role == Role::Frame)
}

fn holds_requirements(owner: &Element) -> bool {
    owner.kind.is_any(&[Kind::RequirementDefinition, Kind::RequirementUsage])
}

fn holds_cases(owner: &Element) -> bool {
    owner.kind.is_any(&[Kind::CaseDefinition, Kind::CaseUsage])
}

fn holds_actions(owner: &Element) -> bool {
    let is_flow = owner.kind.is_any(&[Kind::FlowDefinition, Kind::FlowUsage]);
    owner.kind.is_any(&[Kind::ActionDefinition, Kind::ActionUsage]) && !is_flow && !holds_states(owner)
        || holds_result(owner)
}

fn holds_views(owner: &Element) -> bool {
    owner.kind.is_any(&[Kind::ViewDefinition, Kind::ViewUsage])
}

fn is_annotation(member: &Element) -> bool {
    member.kind.is_any(&[Kind::Comment, Kind::TextualRepresentation, Kind::MetadataFeature])
}

pub(super) fn check_placement(builder: &mut Builder, node: NodeId) {
    let member = &builder.tree[node];
    let owner = &builder.tree[member.owner];
    let span = member.head().in_file(builder.lexed.file);
    let is_vertex = member.kind.is_any(&[Kind::ForkNode, Kind::JoinNode, Kind::TerminateActionUsage]);
    let diagnostic = if is_vertex && holds_states(owner) {
        let message = format!("{} in a state is not standard SysML", member.kind.indefinite());
        Diagnostic::new(codes::NONSTANDARD_NOTATION, span, message)
    } else if let Some(place) = rightful_place(builder, member, owner) {
        let first_word = builder.lexed.text[span.range.bytes()].split(|c: char| !c.is_ascii_alphabetic()).next();
        let what = match first_word {
            Some(word) if member.role != Role::Member || member.flags.contains(Flags::SHORTHAND) => format!("`{word}`"),
            _ => member.kind.indefinite(),
        };
        let here = if member.owner == NodeId::ROOT {
            "at the top of a file".into()
        } else {
            format!("in {}", owner.kind.indefinite())
        };
        Diagnostic::new(codes::MISPLACED_MEMBER, span, format!("{what} cannot stand {here}")).with_help(place)
    } else if lacks_source(builder, node) {
        Diagnostic::new(
            codes::MISPLACED_MEMBER,
            span,
            "this shorthand has no source: it must directly follow an action or a state",
        )
        .with_help("name the source, as in `first a then b;`")
    } else if follows_then(builder, node) && !member.kind.is(Kind::OccurrenceUsage) && !is_annotation(member) {
        Diagnostic::new(codes::MISPLACED_MEMBER, span, format!("{} cannot follow `then`", member.kind.indefinite()))
            .with_help("only an occurrence, such as an action, has a place in time: remove the `then`")
    } else if let Some(prefix) = unfit_prefix(member, builder.lexed.language) {
        let span = TextRange::new(member.range.start, member.focus().end).in_file(span.file);
        Diagnostic::new(codes::SYNTAX_ERROR, span, format!("{} cannot be `{prefix}`", member.kind.indefinite()))
    } else if names_target(builder, member) && earlier_members(builder, node).next().is_some_and(is_annotation) {
        Diagnostic::new(
            codes::NONSTANDARD_NOTATION,
            span,
            "in standard SysML no comment or metadata stands between this and its source",
        )
        .with_help("move that into the source's body, or make it a note with `//`")
    } else if member.flags.contains(Flags::END | Flags::REFERENCE)
        && !matches!(member.kind, Kind::ReferenceUsage | Kind::Usage)
    {
        Diagnostic::new(codes::NONSTANDARD_NOTATION, span, "`ref` between `end` and a kind is not standard SysML")
            .with_help("remove it: an end is always a reference")
    } else {
        return;
    };
    builder.report(diagnostic);
}

/// Where `member` belongs, if that is not in `owner`.
fn rightful_place(builder: &Builder, member: &Element, owner: &Element) -> Option<&'static str> {
    let unless = |allowed: bool, place: &'static str| (!allowed).then_some(place);
    let is_sysml = builder.lexed.language == Language::SysML;
    if !owner.kind.is(Kind::Namespace) {
        let is_element = !is_sysml && !member.kind.is_any(&[Kind::Import, Kind::Membership]);
        return unless(is_annotation(member) || is_element, "this body holds only comments and metadata");
    }
    if owner.kind == Kind::EnumerationDefinition {
        let is_value = member.kind == Kind::EnumerationUsage;
        return unless(
            is_value || is_annotation(member),
            "an enumeration holds only its values, comments and metadata",
        );
    }
    if owner.kind.is(Kind::MetadataFeature) || owner.role == Role::MetadataValue {
        let is_allowed = member.role == Role::MetadataValue || is_annotation(member) || !member.kind.is(Kind::Feature);
        return unless(is_allowed, "give each feature of the metadata its value as `name = value;`");
    }
    let in_requirement = holds_requirements(owner) || matches!(owner.role, Role::Assume | Role::Require);
    match member.role {
        Role::Variant if !member.kind.is(Kind::Feature) => Some("a variant is a usage, and no definition"),
        Role::Variant => unless(owner.kind.is(Kind::Type), "a variant belongs in a variation"),
        Role::Unfeatured => unless(owner.kind.is(Kind::Type), "it belongs in a type"),
        Role::Return => unless(holds_result(owner), "only a calculation, a constraint or a case has a result"),
        Role::Subject | Role::Actor => {
            unless(in_requirement || holds_cases(owner), "it belongs in a requirement or a case")
        }
        Role::Objective => unless(holds_cases(owner), "it belongs in a case"),
        Role::Stakeholder | Role::Assume | Role::Require | Role::Frame => {
            unless(in_requirement, "it belongs in a requirement")
        }
        Role::Verify => unless(in_requirement, "it belongs in the objective of a verification case"),
        Role::Render => unless(holds_views(owner), "it belongs in a view"),
        Role::Entry
        | Role::Do
        | Role::Exit
        | Role::Choice
        | Role::Junction
        | Role::ShallowHistory
        | Role::DeepHistory => unless(holds_states(owner), "it belongs in a state"),
        _ => place_by_kind(builder, member, owner),
    }
}

fn place_by_kind(builder: &Builder, member: &Element, owner: &Element) -> Option<&'static str> {
    use Kind::*;
    let unless = |allowed: bool, place: &'static str| (!allowed).then_some(place);
    let in_behavior = holds_actions(owner) || holds_states(owner);
    match member.kind {
        Expose => unless(owner.kind == ViewUsage, "it belongs in a view usage"),
        ElementFilterMembership => {
            let at_root = member.owner == NodeId::ROOT && builder.lexed.language == Language::SysML;
            unless(owner.kind.is(Package) || holds_views(owner) || at_root, "it belongs in a package or a view")
        }
        InitialNode if holds_states(owner) => Some("a state names its first substate with `entry; then name;`"),
        AcceptActionUsage | SendActionUsage | AssignmentActionUsage if holds_states(owner) => {
            Some("put `entry`, `do` or `exit` before it")
        }
        InitialNode
        | MergeNode
        | DecisionNode
        | JoinNode
        | ForkNode
        | AcceptActionUsage
        | SendActionUsage
        | AssignmentActionUsage
        | TerminateActionUsage
        | IfActionUsage
        | WhileLoopActionUsage
        | ForLoopActionUsage => unless(holds_actions(owner), "it belongs in an action"),
        TransitionUsage => {
            let is_keyword = builder.lexed.text[member.head().bytes()].starts_with("transition");
            let has_actions =
                member.members.iter().any(|&node| matches!(builder.tree[node].role, Role::Trigger | Role::Effect));
            if is_keyword || has_actions {
                unless(holds_states(owner), "it belongs in a state; an action has `first a if guard then b;`")
            } else if member.flags.contains(Flags::SHORTHAND) && !member.flags.contains(Flags::ELSE) {
                unless(in_behavior, "it belongs in an action or a state")
            } else {
                unless(
                    holds_actions(owner),
                    "it belongs in an action; a state has `transition first a if guard then b;`",
                )
            }
        }
        SuccessionAsUsage if member.flags.contains(Flags::SHORTHAND) => unless(
            if names_target(builder, member) { in_behavior } else { owner.kind.is(Type) },
            "write `first a then b;`",
        ),
        _ => None,
    }
}

fn names_target(builder: &Builder, member: &Element) -> bool {
    let is_named = |&end: &NodeId| builder.tree[end].related(RelationKind::References).next().is_some();
    member.flags.contains(Flags::SHORTHAND)
        && (member.kind == Kind::TransitionUsage || member.members.iter().any(is_named))
}

/// `then b;` and its kin follow their source, or others of their kind that do.
fn lacks_source(builder: &Builder, node: NodeId) -> bool {
    let member = &builder.tree[node];
    if !names_target(builder, member) {
        return false;
    }
    !earlier_members(builder, node).find(|sibling| !is_annotation(sibling)).is_some_and(|previous| {
        let is_behavior = previous.kind.is_any(&[Kind::InitialNode, Kind::ActionUsage, Kind::ConstraintUsage])
            && !matches!(previous.role, Role::Do | Role::Exit);
        let is_edge = previous.kind.is_any(&[Kind::TransitionUsage, Kind::FlowUsage]);
        is_behavior && !is_edge || previous.flags.intersects(Flags::SHORTHAND | Flags::BROKEN)
    })
}

/// Whether the member is declared in place after a `then`.
fn follows_then(builder: &Builder, node: NodeId) -> bool {
    earlier_members(builder, node)
        .next()
        .is_some_and(|previous| previous.flags == Flags::SHORTHAND && !names_target(builder, previous))
}

/// The members before the one that has just been read, the nearest first.
fn earlier_members(builder: &Builder, node: NodeId) -> impl Iterator<Item = &Element> {
    builder.tree[builder.tree[node].owner].members.iter().rev().skip(1).map(|&sibling| &builder.tree[sibling])
}

/// A prefix keyword that the grammar does not give to this kind of member.
fn unfit_prefix(member: &Element, language: Language) -> Option<&'static str> {
    const WORDS: &[(Flags, &str)] = &[
        (Flags::IN, "in"),
        (Flags::OUT, "out"),
        (Flags::DERIVED, "derived"),
        (Flags::ABSTRACT, "abstract"),
        (Flags::VARIATION, "variation"),
        (Flags::CONSTANT, "constant"),
        (Flags::VARIABLE, "var"),
        (Flags::REFERENCE, "ref"),
        (Flags::COMPOSITE, "composite"),
        (Flags::PORTION, "portion"),
        (Flags::END, "end"),
        (Flags::INDIVIDUAL, "individual"),
        (Flags::SNAPSHOT, "snapshot"),
        (Flags::TIMESLICE, "timeslice"),
    ];
    let portions = Flags::SNAPSHOT | Flags::TIMESLICE;
    let allowed = match member.kind {
        _ if member.flags.is_empty() => return None,
        Kind::EnumerationDefinition | Kind::MetadataUsage | Kind::MetadataFeature | Kind::TransitionUsage => {
            Flags::empty()
        }
        kind if kind.is(Kind::OccurrenceUsage) => return None,
        kind if kind.is(Kind::Feature) => !(portions | Flags::INDIVIDUAL),
        kind if kind.is(Kind::OccurrenceDefinition) => Flags::ABSTRACT | Flags::VARIATION | Flags::INDIVIDUAL,
        kind if kind.is(Kind::Type) => Flags::ABSTRACT | Flags::VARIATION,
        _ => Flags::empty(),
    };
    let word = WORDS.iter().find(|(flag, _)| member.flags.contains(*flag) && !allowed.contains(*flag))?.1;
    Some(if word == "constant" && language == Language::KerML { "const" } else { word })
}
