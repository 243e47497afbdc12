//! The kind of definition that each kind of usage may have, and the kind of usage that it may refer to.

use pipeline_diagnostics::codes;
use pipeline_model::{ElementId, Way};
use pipeline_syntax::{Element, Flags, Kind, RelationKind, Role};

use super::Context;

#[derive(Clone, Copy, PartialEq)]
enum Count {
    Any,
    One,
}

/// The first row that fits a usage gives the kind of its types, their number, and the words for them.
const TYPES: &[(Kind, Kind, Count, &str)] = &[
    (Kind::EnumerationUsage, Kind::EnumerationDefinition, Count::One, "enumeration definition"),
    (Kind::AttributeUsage, Kind::DataType, Count::Any, "attribute definition"),
    (Kind::PortUsage, Kind::PortDefinition, Count::Any, "port definition"),
    (Kind::InterfaceUsage, Kind::InterfaceDefinition, Count::Any, "interface definition"),
    (Kind::AllocationUsage, Kind::AllocationDefinition, Count::Any, "allocation definition"),
    (Kind::ConnectionUsage, Kind::Association, Count::Any, "connection definition"),
    (Kind::FlowUsage, Kind::Interaction, Count::Any, "flow definition"),
    (Kind::ViewUsage, Kind::ViewDefinition, Count::One, "view definition"),
    (Kind::RenderingUsage, Kind::RenderingDefinition, Count::One, "rendering definition"),
    (Kind::ViewpointUsage, Kind::ViewpointDefinition, Count::One, "viewpoint definition"),
    (Kind::RequirementUsage, Kind::RequirementDefinition, Count::One, "requirement definition"),
    (Kind::ConstraintUsage, Kind::Predicate, Count::One, "constraint definition"),
    (Kind::AnalysisCaseUsage, Kind::AnalysisCaseDefinition, Count::One, "analysis case definition"),
    (Kind::VerificationCaseUsage, Kind::VerificationCaseDefinition, Count::One, "verification case definition"),
    (Kind::UseCaseUsage, Kind::UseCaseDefinition, Count::One, "use case definition"),
    (Kind::CaseUsage, Kind::CaseDefinition, Count::One, "case definition"),
    (Kind::CalculationUsage, Kind::Function, Count::One, "calculation definition"),
    (Kind::StateUsage, Kind::Behavior, Count::Any, "state definition"),
    (Kind::ActionUsage, Kind::Behavior, Count::Any, "action definition"),
    (Kind::OccurrenceUsage, Kind::Class, Count::Any, "part, item or other occurrence definition"),
    (Kind::Usage, Kind::Classifier, Count::Any, "definition"),
];

/// The first row that fits a usage gives the kind of usage that it may refer to.
const REFERENCES: &[(Kind, Kind)] = &[
    (Kind::ExhibitStateUsage, Kind::StateUsage),
    (Kind::IncludeUseCaseUsage, Kind::UseCaseUsage),
    (Kind::PerformActionUsage, Kind::ActionUsage),
    (Kind::EventOccurrenceUsage, Kind::OccurrenceUsage),
    (Kind::SatisfyRequirementUsage, Kind::RequirementUsage),
    (Kind::AssertConstraintUsage, Kind::ConstraintUsage),
];

pub(super) fn check(ctx: &Context<'_>, usage: ElementId, element: &Element) {
    let owner = usage.at(element.owner);
    // KerML's rule for a payload, that any type will do, is all that the OMG's implementation applies.
    if element.role == Role::Payload && ctx.kind(owner).is(Kind::Flow) {
        return;
    }
    // The ends of a message are events.
    let is_event = element.role == Role::End && ctx.has(owner, Flags::MESSAGE);
    let referring = if is_event { Kind::EventOccurrenceUsage } else { element.kind };
    let is_untyped =
        !ctx.edges(usage).iter().any(|edge| !edge.is_implied || edge.is_from_value || !ctx.is_library(edge.target));
    if is_untyped && element.kind == Kind::EnumerationUsage && element.role != Role::Variant {
        let diagnostic = ctx.at(
            codes::WRONG_TYPE,
            element.focus(),
            "a value of an enumeration must have an enumeration definition as its type",
        );
        ctx.report(diagnostic.with_help("to define an enumeration, write `enum def`"));
    } else if (!is_untyped || element.flags.contains(Flags::INDIVIDUAL)) && refers_rightly(ctx, element, referring) {
        check_types(ctx, usage, element);
    }
}

fn refers_rightly(ctx: &Context<'_>, element: &Element, referring: Kind) -> bool {
    let Some(&(_, wanted)) = REFERENCES.iter().find(|(kind, _)| referring.is(*kind)) else { return true };
    let Some((path, found)) =
        ctx.resolved(element, RelationKind::References).find(|&(_, found)| !ctx.kind(found).is(wanted))
    else {
        return true;
    };
    let message = format!(
        "`{}` is {}, but {} is needed here",
        path.last().name,
        ctx.kind(found).indefinite(),
        wanted.indefinite()
    );
    ctx.report_with(ctx.at(codes::WRONG_KIND, path.range(), message), found, "declared here");
    false
}

fn check_types(ctx: &Context<'_>, usage: ElementId, element: &Element) {
    let Some(&(_, wanted, count, words)) = TYPES.iter().find(|(kind, ..)| element.kind.is(*kind)) else { return };
    // Nearly every usage has one type of the right kind, which needs no walk through the library.
    let (mut first, mut has_several, mut fits) = (None, false, true);
    for feature in ctx.unlike_generals(usage, Way::OwnFeatures) {
        // A usage of another kind brings the library's type for that kind. Ends have a rule of their own for that.
        fits &= element.kind.is(ctx.kind(feature))
            || ctx.kind(feature) == Kind::ReferenceUsage
            || element.role == Role::End;
        for typing in ctx.edges(feature).iter().filter(|edge| edge.is_typing()) {
            fits &= ctx.kind(typing.target).is(wanted);
            has_several |= *first.get_or_insert(typing.target) != typing.target;
        }
    }
    if fits && !has_several && !element.flags.contains(Flags::INDIVIDUAL) || ctx.is_incomplete(usage) {
        return;
    }
    let types = ctx.types(usage);
    let typing = |found: ElementId| {
        ctx.resolved(element, RelationKind::TypedBy).find(|&(_, target)| target == found).map(|(path, _)| path)
    };
    let report = |found: ElementId, message: String, help: Option<String>| {
        let mut diagnostic =
            ctx.at(codes::WRONG_TYPE, typing(found).map_or(element.focus(), |path| path.range()), message);
        diagnostic.help = help;
        ctx.report_with(diagnostic, found, "declared here");
    };
    let (what, name) =
        (element.kind.indefinite(), |found| ctx.name(found).map(|name| name.to_string()).unwrap_or_default());
    let individuals: Vec<_> = types.iter().copied().filter(|&found| ctx.has(found, Flags::INDIVIDUAL)).collect();
    let has_enumeration = element.kind.is(Kind::AttributeUsage)
        && types.iter().any(|&found| ctx.kind(found) == Kind::EnumerationDefinition);
    if let Some(&found) = types.iter().find(|&&found| !ctx.kind(found).is(wanted)) {
        let kind = ctx.kind(found);
        let help = match typing(found) {
            Some(path) if kind.is(Kind::Feature) => Some(format!("to specialize a usage, write `:> {path}`")),
            Some(_) => keyword(kind).map(|keyword| format!("declare it with `{keyword}`")),
            None => Some("it has this type from a feature that it specializes, or from its value".into()),
        };
        let article = if words.starts_with(['a', 'e', 'i']) { "an" } else { "a" };
        report(
            found,
            format!("{what} must be typed by {article} {words}, but `{}` is {}", name(found), kind.indefinite()),
            help,
        );
    } else if let (true, [first, second, ..]) = (has_several && (count == Count::One || has_enumeration), &types[..]) {
        let what = if has_enumeration { "a value of an enumeration".into() } else { what };
        report(
            *second,
            format!("{what} can have only one type, but has both `{}` and `{}`", name(*first), name(*second)),
            None,
        );
    } else if let (true, [first, second, ..]) = (element.kind.is(Kind::OccurrenceUsage), &individuals[..]) {
        report(
            *second,
            format!("one occurrence cannot be both the individuals `{}` and `{}`", name(*first), name(*second)),
            None,
        );
    } else if let (true, Some(&found)) =
        (element.flags.contains(Flags::INDIVIDUAL) && individuals.is_empty(), types.first())
    {
        report(
            found,
            "an individual must be typed by an individual definition".into(),
            Some("declare one with `individual def`".into()),
        );
    }
}

/// The keyword of the usages of a kind of definition.
fn keyword(definition: Kind) -> Option<&'static str> {
    const KEYWORDS: &[(Kind, &str)] = &[
        (Kind::DataType, "attribute"),
        (Kind::PortDefinition, "port"),
        (Kind::InterfaceDefinition, "interface"),
        (Kind::ConnectionDefinition, "connection"),
        (Kind::PartDefinition, "part"),
        (Kind::ItemDefinition, "item"),
        (Kind::StateDefinition, "state"),
        (Kind::RequirementDefinition, "requirement"),
        (Kind::ConstraintDefinition, "constraint"),
        (Kind::CalculationDefinition, "calc"),
        (Kind::ActionDefinition, "action"),
    ];
    KEYWORDS.iter().find(|(kind, _)| definition.is(*kind)).map(|&(_, keyword)| keyword)
}
