//! Fixes for a name that is not found: the import that would bring it in, or a near spelling.

use pipeline_diagnostics::{FileId, TextRange, nearest_spelling};
use pipeline_model::{Access, ElementId, Model, Origin, Questionable};
use pipeline_syntax::{Kind, Language, Name, Path, RelationKind, Role, Segment, quoted};

use crate::finding::Finding;

/// What other languages call the library's scalars and literals.
const FOREIGN: &[(&[&str], &str)] = &[
    (&["float", "Float", "double", "Double", "real"], "ScalarValues::Real"),
    (&["int", "Int", "long", "integer"], "ScalarValues::Integer"),
    (&["string", "str"], "ScalarValues::String"),
    (&["bool", "Bool", "boolean"], "ScalarValues::Boolean"),
    (&["True", "TRUE"], "true"),
    (&["False", "FALSE"], "false"),
];

pub(crate) fn with_suggestion(
    model: &Model<'_>,
    mut finding: Finding,
    reference: &Questionable,
    segment: &Segment,
    within: Option<ElementId>,
    wanted: Kind,
) -> Finding {
    let file = reference.element.file;
    let fits = |element| is_plausible(model, reference, element, wanted);
    let respell = |mut finding: Finding, written: &str| {
        finding.diagnostic =
            finding.diagnostic.with_fix(format!("did you mean `{written}`?"), segment.range.in_file(file), written);
        finding
    };
    if let Some(help) = behavioural_help(model, reference, within) {
        finding.diagnostic = finding.diagnostic.with_help(help);
        return finding;
    }
    let near = near_spelling(model, reference, segment, within, wanted, fits);
    // A slip in a name of one's own is likelier than a missing import from the library.
    let is_slip = near.is_some_and(|(_, element)| !model.is_library(element));
    let elsewhere = exported(model, file, segment.name, fits);
    if let Some(within) = within {
        let is_in_namesake = |&&element: &&ElementId| {
            model.owner(element).is_some_and(|owner| {
                owner.file != within.file && model.name_segments(owner) == model.name_segments(within)
            })
        };
        if let Some(&element) = elsewhere.iter().find(is_in_namesake) {
            finding.diagnostic = finding
                .diagnostic
                .with_note("packages of one name in several files are not merged: rename one, or move its members");
            return finding
                .pointing_at(within, "sought in this")
                .pointing_at(element, "declared in another package of that name");
        }
    } else if let Some(&element) = elsewhere.first().filter(|&&element| !(is_slip && model.is_library(element))) {
        let (at, import) = model.import_of(model.owner(reference.element).unwrap_or(reference.element), element);
        finding.diagnostic =
            finding.diagnostic.with_fix(format!("add `{}`", import.trim()), TextRange::empty(at).in_file(file), import);
        if elsewhere.len() > 1 {
            let others: Vec<_> =
                elsewhere[1..].iter().take(3).map(|&other| format!("`{}`", model.qualified_name(other))).collect();
            finding.diagnostic = finding.diagnostic.with_note(format!("the name may also mean {}", others.join(", ")));
        }
        return finding.pointing_at(element, "declared here, but not imported");
    }
    if let Some((name, element)) = near {
        let finding = respell(finding, &quoted(name.as_str(), Language::of(model.db().file(file).path(model.db()))));
        return if model.is_library(element) {
            finding
        } else {
            finding.pointing_at(element, format!("`{name}` is declared here"))
        };
    }
    let foreign =
        FOREIGN.iter().find(|(words, _)| words.contains(&segment.name.as_str())).map(|&(_, right)| right.to_owned());
    let quantity = || {
        exported(model, file, quantity_name(segment.name), fits).first().map(|&element| model.qualified_name(element))
    };
    match (within, foreign.or_else(quantity)) {
        (None, Some(right)) => respell(finding, &right),
        (None, None) if model.kind(reference.element).is(Kind::Import) => {
            let note = "if it is in another folder, add a `pipeline.toml` above both, list that folder in `libraries`, or name it on the command line too";
            finding.diagnostic = finding.diagnostic.with_note(note);
            finding
        }
        (Some(within), _) if !model.is_library(within) => finding.pointing_at(within, "sought in this"),
        _ => finding,
    }
}

/// The library's quantities are named `MassValue`, and not `Mass`.
fn quantity_name(name: Name) -> Name {
    Name::new(&format!("{}Value", name.as_str()))
}

/// Whether the element is likely to be meant: more would resolve, only to break a rule.
fn is_plausible(model: &Model<'_>, reference: &Questionable, element: ElementId, wanted: Kind) -> bool {
    let Ok(kind) = model.follow_alias(element).map(|element| model.kind(element)) else { return false };
    let (user, is_last) =
        (model.kind(reference.element), reference.resolution.targets.len() + 1 == reference.path.segments.len());
    match reference.origin {
        Origin::Relation(_, RelationKind::TypedBy) if is_last && user.is(Kind::Usage) => {
            kind.is(wanted) && kind.is(Kind::Classifier) && (!kind.is(Kind::Function) || user.is(Kind::Step))
        }
        _ if wanted == Kind::Namespace && model.is_library(element) => !kind.is(Kind::Feature),
        _ => kind.is(wanted),
    }
}

/// The nearest name that would resolve in place of `segment`.
fn near_spelling(
    model: &Model<'_>,
    reference: &Questionable,
    segment: &Segment,
    within: Option<ElementId>,
    wanted: Kind,
    fits: impl Fn(ElementId) -> bool,
) -> Option<(Name, ElementId)> {
    let start = match reference.origin {
        Origin::Relation(element, _) => model.owner(element)?,
        Origin::Expression(scope, _) | Origin::Member { scope, .. } => scope,
    };
    let scopes: Vec<_> = within.map_or_else(|| model.scopes(start).collect(), |within| vec![within]);
    let members = model.candidates(scopes, if within.is_some() { Access::Public } else { Access::All });
    let fits = |&member: &ElementId| member != reference.element && fits(member);
    let names = members
        .into_iter()
        .filter(fits)
        .map(|member| model.declaration(member))
        .flat_map(|member| [member.name, member.short_name]);
    let mut names: Vec<_> = names.flatten().map(Name::as_str).collect();
    if within.is_none() && wanted != Kind::Feature {
        let roots = model.exports(start.file).flat_map(|exports| &exports.roots);
        names.extend(roots.filter_map(|&root| model.name(root)).map(Name::as_str));
    }
    // The nearest may be private, or filtered out.
    (0..3).find_map(|_| {
        let quantity = names.iter().copied().find(|name| name.strip_suffix("Value") == Some(segment.name.as_str()));
        let nearest = quantity.or_else(|| nearest_spelling(segment.name.as_str(), names.iter().copied()))?;
        names.retain(|&name| name != nearest);
        let (name, index) = (Name::new(nearest), reference.resolution.targets.len());
        let mut path: Path = reference.path.clone();
        path.segments[index].name = name;
        Some((name, model.resolve(&path, reference.origin).targets.get(index).copied().filter(fits)?))
    })
}

/// The public members of packages that have the name, those of the workspace first.
fn exported(model: &Model<'_>, from: FileId, name: Name, fits: impl Fn(ElementId) -> bool) -> Vec<ElementId> {
    let named = model.exports(from).flat_map(|exports| exports.members.get(&name)).flatten().copied();
    named.filter(|&member| fits(member)).collect()
}

/// For the two names that a programmer expects to know more than they do: a loop's variable, and a payload.
fn behavioural_help(model: &Model<'_>, reference: &Questionable, within: Option<ElementId>) -> Option<String> {
    let name = reference.path.first().name;
    if let Some(variable) = within.filter(|&it| model.declaration(it).role == Role::LoopVariable) {
        let is_untyped = model.syntax(variable).relations.is_empty();
        return is_untyped
            .then(|| format!("a loop's variable has only the type that it is given: `for {name} : TYPE in …`"));
    }
    if reference.resolution.targets.first().is_some_and(|&first| !model.is_library(first)) {
        return None;
    }
    let has_it = |&accept: &ElementId| {
        model.kind(accept) == Kind::AcceptActionUsage
            && model.members_in_role(accept, Role::Payload).any(|payload| model.name(payload) == Some(name))
    };
    let accept = model.scopes(reference.element).skip(1).flat_map(|scope| model.members(scope)).find(has_it)?;
    Some(match model.name(accept) {
        Some(accept) => format!("a payload is named through its accept action: write `{accept}.{name}`"),
        None => format!(
            "a payload is named through its accept action: write `action got accept {name} …`, and `got.{name}`"
        ),
    })
}
