//! Fixes for a name that is not found: the import that would bring it in, or a near spelling.

use foldhash::{HashMap, HashSet};
use pipeline_diagnostics::{FileId, TextRange, nearest_spelling};
use pipeline_model::{Access, Db, ElementId, File, Model, Origin, Questionable, Scope, Workspace};
use pipeline_syntax::{Kind, Language, Name, NodeId, Path, Segment, Visibility, quoted};

use crate::finding::Finding;

pub(crate) fn with_suggestion(
    model: &Model<'_>,
    mut finding: Finding,
    reference: &Questionable,
    segment: &Segment,
    within: Option<ElementId>,
    wanted: Kind,
) -> Finding {
    let file = reference.element.file;
    let near = near_spelling(model, reference, segment, within, wanted);
    // A slip in a name of one's own is likelier than a missing import from the library.
    let is_slip = near.is_some_and(|(_, element)| !model.is_library(element));
    let importable = if within.is_none() { importable(model, file, segment.name, wanted) } else { Vec::new() };
    match (importable.first(), near) {
        (Some(&element), _) if !(is_slip && model.is_library(element)) => {
            let (at, import) = import_of(model, reference.element, element);
            finding.diagnostic = finding.diagnostic.with_fix(
                format!("add `{}`", import.trim()),
                TextRange::empty(at).in_file(file),
                import,
            );
            if importable.len() > 1 {
                let others: Vec<_> =
                    importable[1..].iter().take(3).map(|&other| format!("`{}`", model.qualified_name(other))).collect();
                finding.diagnostic =
                    finding.diagnostic.with_note(format!("the name may also mean {}", others.join(", ")));
            }
            finding.pointing_at(element, "declared here, but not imported")
        }
        (_, Some((name, element))) => {
            let written = quoted(name.as_str(), Language::of(model.db().file(file).path(model.db())));
            finding.diagnostic =
                finding.diagnostic.with_fix(format!("did you mean `{written}`?"), segment.range.in_file(file), written);
            if model.is_library(element) {
                finding
            } else {
                finding.pointing_at(element, format!("`{name}` is declared here"))
            }
        }
        (_, None) => match within.filter(|&within| !model.is_library(within)) {
            Some(within) => finding.pointing_at(within, "sought in this"),
            None => finding,
        },
    }
}

/// The nearest name that would resolve in place of `segment`.
fn near_spelling(
    model: &Model<'_>,
    reference: &Questionable,
    segment: &Segment,
    within: Option<ElementId>,
    wanted: Kind,
) -> Option<(Name, ElementId)> {
    let start = match reference.origin {
        Origin::Relation(element, _) => model.owner(element)?,
        Origin::Expression(scope, _) | Origin::Member { scope, .. } => scope,
    };
    let scopes: Vec<_> = within.map_or_else(|| model.scopes(start).collect(), |within| vec![within]);
    let mut members = Vec::new();
    let namespaces: HashSet<_> = scopes.into_iter().flat_map(|scope| model.with_generals(scope)).collect();
    for namespace in namespaces {
        let (imported, by_name) =
            model.import_sources(namespace, if within.is_some() { Access::Public } else { Access::All });
        members.extend(
            imported.into_iter().chain([namespace]).flat_map(|namespace| model.members(namespace)).chain(by_name),
        );
    }

    let fits = |&member: &ElementId| {
        member != reference.element && (model.kind(member).is(wanted) || model.kind(member) == Kind::Membership)
    };
    let names = members
        .into_iter()
        .filter(fits)
        .map(|member| model.declaration(member))
        .flat_map(|member| [member.name, member.short_name]);
    let mut names: Vec<_> = names.flatten().map(Name::as_str).collect();
    if within.is_none() && wanted != Kind::Feature {
        names.extend(exports(model, start.file).flat_map(|exports| &exports.roots).map(|root| root.as_str()));
    }
    // The nearest may be private, or filtered out.
    (0..3).find_map(|_| {
        let nearest = nearest_spelling(segment.name.as_str(), names.iter().copied())?;
        names.retain(|&name| name != nearest);
        let (name, index) = (Name::new(nearest), reference.resolution.targets.len());
        let mut path: Path = reference.path.clone();
        path.segments[index].name = name;
        Some((name, *model.resolve(&path, reference.origin).targets.get(index)?))
    })
}

/// The public members of packages that have the name, those of the workspace first.
fn importable(model: &Model<'_>, from: FileId, name: Name, wanted: Kind) -> Vec<ElementId> {
    let named = exports(model, from).flat_map(|exports| exports.members.get(&name)).flatten().copied();
    named.filter(|&member| model.follow_alias(member).is_ok_and(|element| model.kind(element).is(wanted))).collect()
}

/// Where to insert an import of `element` for `user`, and its text.
fn import_of(model: &Model<'_>, user: ElementId, element: ElementId) -> (u32, String) {
    let is_package = |&scope: &ElementId| model.kind(scope).is(Kind::Package) || scope.node == NodeId::ROOT;
    let package = model.scopes(user).skip(1).find(is_package).unwrap_or(ElementId::root(user.file));
    let first = model.members(package).next().map_or(0, |first| model.syntax(first).range.start);
    let source = model.db().file(user.file);
    let text = source.text(model.db());
    let line = &text[text[..first as usize].rfind('\n').map_or(0, |newline| newline + 1)..first as usize];
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let gap = if line.trim().is_empty() { format!("{newline}{line}") } else { " ".into() };
    let language = Language::of(source.path(model.db()));
    let names: Vec<_> = model.name_segments(element).iter().map(|name| quoted(name.as_str(), language)).collect();
    (first, format!("private import {};{gap}", names.join("::")))
}

#[derive(Default, PartialEq)]
struct Exports {
    roots: Vec<Name>,
    members: HashMap<Name, Vec<ElementId>>,
}

fn exports<'db>(model: &Model<'db>, from: FileId) -> impl Iterator<Item = &'db Exports> {
    let db = model.db();
    let own = (db.file(from).scope(db) == Scope::Workspace).then(|| workspace_exports(db, db.workspace()));
    own.into_iter().chain([library_exports(db, db.workspace())])
}

#[salsa::tracked]
fn workspace_exports(db: &dyn Db, workspace: Workspace) -> Exports {
    exports_of(db, workspace.files(db))
}

#[salsa::tracked]
fn library_exports(db: &dyn Db, workspace: Workspace) -> Exports {
    exports_of(db, workspace.library(db))
}

fn exports_of(db: &dyn Db, files: &[File]) -> Exports {
    let (model, mut exports) = (Model::new(db), Exports::default());
    let is_offered = |&member: &ElementId| {
        model.declaration(member).visibility == Visibility::Public && model.name(member).is_some()
    };
    for file in files.iter().filter(|file| file.is_textual(db)) {
        let mut pending: Vec<_> = model.members(ElementId::root(file.id(db))).filter(is_offered).collect();
        exports.roots.extend(pending.iter().filter_map(|&root| model.name(root)));
        while let Some(namespace) = pending.pop() {
            if matches!(
                model.kind(namespace),
                Kind::Package | Kind::LibraryPackage | Kind::Namespace | Kind::EnumerationDefinition
            ) {
                for member in model.members(namespace).filter(is_offered) {
                    let declaration = model.declaration(member);
                    for name in [declaration.name, declaration.short_name].into_iter().flatten() {
                        exports.members.entry(name).or_default().push(member);
                    }
                    pending.push(member);
                }
            }
        }
    }
    // The reflective packages repeat common words, such as `Type` and `Flow`, which are seldom what is meant.
    let is_reflective = |&member: &ElementId| matches!(model.name_segments(member)[0].as_str(), "KerML" | "SysML");
    exports
        .members
        .values_mut()
        .filter(|members| members.len() > 1)
        .for_each(|members| members.sort_by_cached_key(is_reflective));
    exports
}
