//! Explains each name that did not resolve, or that is ambiguous.

use pipeline_diagnostics::{Diagnostic, Span, TextRange, codes};
use pipeline_model::{Db, ElementId, File, Model, Origin, Problem, Questionable, references};
use pipeline_syntax::{Flags, Joint, Kind, RelationKind, Role, Segment, Visibility};

use crate::finding::{Finding, described};
use crate::suggestions::with_suggestion;

pub(crate) fn check(model: &Model<'_>, file: File, findings: &mut Vec<Finding>) {
    for (index, reference) in references(model.db(), file).questionable.iter().enumerate() {
        findings.extend(match (reference.resolution.problem, reference.resolution.rival) {
            // What was read of a broken head may have been read wrongly.
            _ if is_in_broken_head(model, reference.element) => None,
            (Some(problem), _) => {
                let mut finding = unresolved(model, reference, problem, false);
                finding.missing_name = matches!(problem, Problem::Missing { .. }).then_some(index);
                Some(finding)
            }
            (None, rival) => rival.map(|(segment, rival)| ambiguous(model, reference, segment, rival)),
        });
    }
}

/// The finding for the questionable reference at `index`, with a fix if there is one. It is a query apart from the
/// file's findings, since it reads every file and few are ever asked for.
#[salsa::tracked]
pub(crate) fn suggestion(db: &dyn Db, file: File, index: usize) -> Option<Finding> {
    let reference = references(db, file).questionable.get(index)?;
    Some(unresolved(&Model::new(db), reference, reference.resolution.problem?, true))
}

fn is_in_broken_head(model: &Model<'_>, element: ElementId) -> bool {
    let is_broken = |element| model.declaration(element).flags.contains(Flags::BROKEN);
    is_broken(element) || model.declaration(element).role == Role::End && model.owner(element).is_some_and(is_broken)
}

fn unresolved(model: &Model<'_>, reference: &Questionable, problem: Problem, suggests: bool) -> Finding {
    let index = reference.resolution.targets.len();
    let segment = &reference.path.segments[index];
    let (name, span) = (segment.name, segment.range.in_file(reference.element.file));
    match problem {
        Problem::Missing { within, wanted } | Problem::FollowsOn { within, wanted, .. } => {
            let is_last = index + 1 == reference.path.segments.len();
            let (noun, label) = if is_last { purpose(model, reference, wanted) } else { (noun(wanted), "not found") };
            let place = place(model, reference, within);
            let diagnostic = Diagnostic::new(codes::UNRESOLVED_NAME, span, format!("no {noun} named `{name}` {place}"));
            let mut finding = Finding::from(diagnostic.with_label(label));
            if let Problem::FollowsOn { cause, .. } = problem {
                finding.cause = Some(cause);
                return finding;
            }
            if suggests { with_suggestion(model, finding, reference, segment, within, wanted) } else { finding }
        }
        Problem::Inaccessible(member) => {
            let is_private = model.declaration(member).visibility == Visibility::Private;
            let (word, users) = if is_private { ("private", "") } else { ("protected", " and its specializations") };
            let owner = model.owner(member).map_or(String::new(), |owner| described(model, owner));
            let diagnostic = Diagnostic::new(codes::INACCESSIBLE_NAME, span, format!("`{name}` is {word} in {owner}"))
                .with_label("not visible here")
                .with_note(format!("it can be named, unqualified, only inside {owner}{users}"));
            Finding::from(diagnostic).pointing_at(member, format!("declared {word} here"))
        }
        Problem::Redefined(redefining) => {
            let new_name = model.name(redefining).unwrap_or(name);
            let diagnostic = Diagnostic::new(
                codes::UNRESOLVED_NAME,
                span,
                format!("`{name}` is not inherited, because `{new_name}` redefines it"),
            )
            .with_label("not visible here")
            .with_fix(format!("write `{new_name}`"), span, new_name.to_string());
            let is_implied =
                model.edges(redefining).iter().all(|edge| edge.is_implied || !edge.is(RelationKind::Redefines));
            let note = "parameters and ends redefine those of the general type by position, whatever their names";
            Finding::from(if is_implied { diagnostic.with_note(note) } else { diagnostic })
                .pointing_at(redefining, "redefined here")
        }
        Problem::WrongKind { found, wanted } => wrong_kind(model, reference, index, found, wanted),
    }
}

fn noun(wanted: Kind) -> &'static str {
    match wanted {
        Kind::Namespace => "package or type",
        Kind::Classifier => "definition",
        Kind::Metaclass => "metadata definition",
        _ => wanted.words(),
    }
}

/// What the last segment should have named, and a label that says what for.
fn purpose(model: &Model<'_>, reference: &Questionable, wanted: Kind) -> (&'static str, &'static str) {
    let declaration = model.declaration(reference.element);
    let owner = model.kind(reference.element.at(declaration.owner));
    let is_step = declaration.kind.is_any(&[Kind::TransitionUsage, Kind::InitialNode]);
    let holder =
        if is_step { owner } else { model.scopes(reference.element).nth(2).map_or(owner, |holder| model.kind(holder)) };
    let step = if holder.is_any(&[Kind::StateDefinition, Kind::StateUsage]) { "state" } else { "action" };
    let Origin::Relation(_, relation) = reference.origin else { return (noun(wanted), "not found") };
    match relation {
        RelationKind::Source if is_step => (step, "the transition starts here"),
        RelationKind::Target if declaration.kind == Kind::TransitionUsage => (step, "the transition ends here"),
        RelationKind::Target if is_step => (step, "not found"),
        RelationKind::References
            if owner == Kind::SuccessionAsUsage && holder.is_any(&[Kind::Behavior, Kind::Step]) =>
        {
            (step, "an end of the succession")
        }
        RelationKind::References if declaration.is_end() => (noun(wanted), "this end refers to nothing"),
        RelationKind::Redefines => ("inherited feature", "nothing to redefine"),
        RelationKind::Target if declaration.kind.is(Kind::Import) => (noun(wanted), "nothing to import"),
        _ => (noun(wanted), "not found"),
    }
}

fn place(model: &Model<'_>, reference: &Questionable, within: Option<ElementId>) -> String {
    if within.is_some_and(|within| Some(within) == model.standard("Base::things")) {
        return "in this value, whose type is not known".into();
    }
    let is_named = |&scope: &ElementId| model.name(scope).is_some();
    match within {
        Some(within) => {
            model.name(within).map_or_else(|| format!("in {}", described(model, within)), |name| format!("in `{name}`"))
        }
        None => match model.scopes(reference.element).skip(1).find(is_named).and_then(|scope| model.name(scope)) {
            Some(name) => format!("in `{name}`"),
            None => "at the top level".into(),
        },
    }
}

fn wrong_kind(model: &Model<'_>, reference: &Questionable, index: usize, found: ElementId, wanted: Kind) -> Finding {
    let segments = &reference.path.segments;
    let (segment, file) = (&segments[index], reference.element.file);
    let (kind, span) = (model.kind(found), segment.range.in_file(file));
    let needed = if wanted == Kind::Feature { "a usage or feature".into() } else { format!("a {}", noun(wanted)) };
    let message = format!("`{}` is {}, but {needed} is needed here", segment.name, kind.indefinite());
    let diagnostic = Diagnostic::new(codes::WRONG_KIND, span, message).with_label(format!("expected {needed}"));
    let joint_after = |next: &Segment| -> Span { TextRange::new(segment.range.end, next.range.start).in_file(file) };
    let diagnostic = match (segments.get(index + 1), reference.origin) {
        (Some(next), _) if next.joint == Joint::Dot && kind.is(Kind::Namespace) => {
            diagnostic.with_fix(format!("name a member of {} with `::`", kind.indefinite()), joint_after(next), "::")
        }
        (None, Origin::Relation(_, RelationKind::Subsets | RelationKind::Redefines)) if kind.is(Kind::Classifier) => {
            diagnostic.with_help(format!("to give a type, write `: {}`", segment.name))
        }
        (None, Origin::Relation(_, RelationKind::References)) if kind.is(Kind::Classifier) => {
            diagnostic.with_help(format!("declare a usage with the type `{}`, and refer to that", segment.name))
        }
        (None, Origin::Expression(..)) if kind.is(Kind::Classifier) => {
            diagnostic.with_help(format!("to make an instance, write `new {}()`", segment.name))
        }
        _ => diagnostic,
    };
    Finding::from(diagnostic).pointing_at(found, "declared here")
}

fn ambiguous(model: &Model<'_>, reference: &Questionable, index: usize, rival: ElementId) -> Finding {
    let (segment, chosen) = (&reference.path.segments[index], reference.resolution.targets[index]);
    let (chosen_name, rival_name) = (model.qualified_name(chosen), model.qualified_name(rival));
    let message = format!("imports bring in both `{chosen_name}` and `{rival_name}` as `{}`", segment.name);
    let written = reference.path.first().range.cover(segment.range).in_file(reference.element.file);
    let diagnostic = Diagnostic::new(codes::AMBIGUOUS_NAME, segment.range.in_file(written.file), message)
        .with_label("the first is used");
    let is_qualifiable = !reference.path.segments[..=index].iter().any(|segment| segment.joint == Joint::Dot);
    let diagnostic = if is_qualifiable {
        diagnostic.with_fix(format!("write `{chosen_name}`"), written, chosen_name)
    } else {
        diagnostic
    };
    Finding::from(diagnostic).pointing_at(chosen, "this one is used").pointing_at(rival, "this one is not")
}
