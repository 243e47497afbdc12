//! The names that fit a place in SysML or KerML. Each is resolved before it is offered.

use foldhash::HashSet;
use pipeline_diagnostics::TextRange;
use pipeline_model::{Access, ElementId, Model, Origin};
use pipeline_syntax::{Joint, Kind, Language, Name, Path, Segment, quoted};

use super::place::Place;
use super::{Choice, Likeness, likeness};
use crate::Class;

/// The library alone offers thousands. Typing narrows them down.
const MOST_CHOICES: usize = 100;
const MOST_IMPORTS: usize = 20;

/// Nearly any name is legal as a qualifier, and a redefinition may reach outwards. Those would bury the likely ones, so
/// they are offered only if nothing likely in scope begins with what was typed.
pub(super) fn choices(model: &Model<'_>, place: Place, typed: &str, language: Language) -> Vec<Choice> {
    let mut choices = fitting(model, &place, typed, language);
    let begins = |choice: &Choice| choice.name.starts_with(typed);
    if let Some(relaxed) =
        place.relaxed().filter(|_| !choices.iter().any(|choice| begins(choice) && choice.import.is_none()))
    {
        let others: Vec<_> = fitting(model, &relaxed, typed, language).into_iter().filter(begins).collect();
        choices.retain(|choice| others.iter().all(|other| other.name != choice.name));
        let at = choices.iter().take_while(|choice| begins(choice)).count();
        choices.splice(at..at, others);
    }
    choices
}

fn fitting(model: &Model<'_>, place: &Place, typed: &str, language: Language) -> Vec<Choice> {
    let mut rated = Vec::new();
    for member in candidates(model, place).into_iter().filter(|&member| Some(member) != place.current) {
        let declaration = model.declaration(member);
        for name in [declaration.name, declaration.short_name].into_iter().flatten() {
            // Of the library's thousands of names, most hold any two letters.
            let is_telling =
                |likeness: &Likeness| *likeness != Likeness::Scattered || typed.len() > 2 || !model.is_library(member);
            let rating = likeness(typed, name.as_str())
                .filter(is_telling)
                .and_then(|likeness| Some((likeness, fit(model, place, member)?)));
            rated.extend(rating.map(|(likeness, fit)| ((likeness, model.is_library(member), fit), name, member)));
        }
    }
    rated.sort_by_key(|&(rating, ..)| rating);
    let mut offered = HashSet::default();
    let distinct = rated.into_iter().filter(|&(_, name, _)| offered.insert(name));
    let resolved =
        distinct.filter_map(|(rating, name, member)| Some((rating, name, resolve(model, place, name, member)?)));
    let mut chosen: Vec<_> = resolved.take(MOST_CHOICES).collect();
    let may_import =
        place.joint == Joint::Start && matches!(place.origin, Origin::Expression(_, kind) if kind != Kind::Element);
    if may_import && typed.chars().count() >= 2 && chosen.len() < MOST_CHOICES {
        let found = importable(model, place, typed, &offered).into_iter();
        chosen.extend(found.map(|(likeness, name, member)| ((likeness, true, Fit::IfImported), name, member)));
        chosen.sort_by_key(|&(rating, ..)| rating);
    }
    let choice = |((.., fit), name, element): ((_, _, Fit), Name, _)| Choice {
        name: name.as_str().to_owned(),
        written: quoted(name.as_str(), language).into_owned(),
        class: Class::of(model.declaration(element)),
        detail: format!("{} {}", model.kind(element).words(), model.qualified_name(element)),
        is_library: model.is_library(element),
        import: (fit == Fit::IfImported).then(|| model.import_of(place.scope, element)),
    };
    chosen.into_iter().map(choice).collect()
}

fn candidates(model: &Model<'_>, place: &Place) -> Vec<ElementId> {
    let roots = || model.exports(place.scope.file).flat_map(|exports| &exports.roots).copied();
    let within = |namespace| model.candidates([namespace], Access::Public);
    match (place.joint, place.origin) {
        (Joint::Start, Origin::Member { of, .. }) => within(of),
        (Joint::Start, Origin::Relation(..)) => {
            let generals = model.with_generals(place.scope).skip(1);
            generals.flat_map(|general| model.members(general)).collect()
        }
        (Joint::Start, _) => {
            model.candidates(model.scopes(place.scope), Access::All).into_iter().chain(roots()).collect()
        }
        (Joint::Global, _) => roots().collect(),
        // What a name must be depends on what follows it, so the qualifier is resolved with a name after it.
        (Joint::Scope | Joint::Dot, origin) => {
            let resolution = model.resolve(&path(place, Name::new("")), origin);
            resolution.targets.get(place.qualifier.len() - 1).copied().map(within).unwrap_or_default()
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Wanted,
    IfImported,
    /// It may begin what is wanted: a package, an enumeration, or a function to call.
    Leads,
}

fn fit(model: &Model<'_>, place: &Place, member: ElementId) -> Option<Fit> {
    let kind = model.kind(model.follow_alias(member).ok()?);
    let may_lead = kind.is(Kind::Package)
        || kind == Kind::Namespace
        || place.wanted == Kind::Feature
            && (kind.is_any(&[Kind::EnumerationDefinition, Kind::Function])
                || kind.is(Kind::Type) && !model.is_library(member));
    match kind.is(place.wanted) {
        true => Some(Fit::Wanted),
        false => (may_lead && place.joint != Joint::Dot && matches!(place.origin, Origin::Expression(..)))
            .then_some(Fit::Leads),
    }
}

fn path(place: &Place, name: Name) -> Path {
    let last = Segment { joint: place.joint, name, range: TextRange::default() };
    Path { segments: place.qualifier.iter().copied().chain([last]).collect() }
}

/// What the name would stand for, which is not `member` if something hides that.
fn resolve(model: &Model<'_>, place: &Place, name: Name, member: ElementId) -> Option<ElementId> {
    let origin = match place.origin {
        Origin::Expression(scope, _) if fit(model, place, member) == Some(Fit::Leads) => {
            Origin::Expression(scope, Kind::Namespace)
        }
        origin => origin,
    };
    model.resolve(&path(place, name), origin).target()
}

fn importable(
    model: &Model<'_>,
    place: &Place,
    typed: &str,
    offered: &HashSet<Name>,
) -> Vec<(Likeness, Name, ElementId)> {
    let is_alike = |name: Name| name.as_str().get(..typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(typed));
    let mut found = Vec::new();
    for (order, exports) in model.exports(place.scope.file).enumerate() {
        for (&name, members) in exports.members.iter().filter(|(name, _)| is_alike(**name) && !offered.contains(name)) {
            let likeness = if name.as_str().starts_with(typed) { Likeness::Start } else { Likeness::StartInOtherCase };
            found.push(((likeness, name.as_str().len(), order, name.as_str()), name, members));
        }
    }
    found.sort_unstable_by_key(|&(rank, ..)| rank);
    let fits = |&member: &ElementId| {
        let kind = model.follow_alias(member).map(|element| model.kind(element));
        kind.is_ok_and(|kind| kind.is(place.wanted) || place.wanted == Kind::Feature && kind.is(Kind::Function))
    };
    let fitting = found
        .into_iter()
        .filter_map(|((likeness, ..), name, members)| Some((likeness, name, members.iter().copied().find(fits)?)));
    fitting.take(MOST_IMPORTS).collect()
}
