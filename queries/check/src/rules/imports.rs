//! `validateImportTopLevelVisibility`, and imports that nothing uses.

use foldhash::HashSet;
use pipeline_diagnostics::{TextRange, codes};
use pipeline_model::{Access, ElementId, references};
use pipeline_syntax::{Flags, Kind, Name, NodeId, RelationKind, Visibility};

use super::Context;

pub(super) fn check_visibility(ctx: &Context<'_>) {
    for import in ctx.imports(ElementId::root(ctx.file)).map(|import| ctx.syntax(import)) {
        let word = match import.visibility {
            Visibility::Private => continue,
            Visibility::Protected => "protected",
            Visibility::Public => "public",
        };
        let range = TextRange::new(import.range.start, import.range.start + word.len() as u32);
        if import.kind == Kind::Import && import.head().contains(range) {
            let diagnostic = ctx.at(codes::INVALID_MODIFIER, range, "an import at the top of a file must be private");
            ctx.report(diagnostic.with_fix("write `private`", range.in_file(ctx.file), "private"));
        }
    }
}

/// Only a private import is judged, since any other may serve another file.
pub(super) fn check_use(ctx: &Context<'_>) {
    let mut uses: Vec<_> = references(ctx.db(), ctx.db().file(ctx.file))
        .imported
        .iter()
        .map(|&(node, name, target)| (ctx.tree(ctx.file)[node].range.start, name, target))
        .collect();
    uses.sort_by_key(|&(offset, ..)| offset);
    for namespace in ctx.elements(ctx.file) {
        let is_judged = |&import: &ElementId| ctx.declaration(import).visibility == Visibility::Private;
        let imports: Vec<_> = ctx.imports(namespace).filter(is_judged).collect();
        if imports.is_empty() {
            continue;
        }
        let range = ctx.syntax(namespace).range;
        let inside = uses[uses.partition_point(|&(offset, ..)| offset < range.start)..].iter();
        let inside = inside.take_while(|&&(offset, ..)| offset < range.end || namespace.node == NodeId::ROOT);
        let (used, targets): (HashSet<_>, HashSet<_>) = inside.map(|&(_, name, target)| (name, target)).unzip();
        let reached: HashSet<_> = targets.into_iter().flat_map(|target| ctx.scopes(target)).collect();
        for import in imports.into_iter().filter(|&import| !is_used(ctx, import, &used, &reached)) {
            let syntax = ctx.syntax(import);
            let Some(path) = syntax.related(RelationKind::Target).next() else { continue };
            let diagnostic = ctx
                .at(codes::UNUSED_IMPORT, syntax.head(), format!("nothing uses the import of `{path}`"))
                .with_label("not used");
            ctx.report(diagnostic.with_fix("remove it", syntax.range.in_file(ctx.file), ""));
        }
    }
}

/// `reached` holds the elements that imported names refer to, and their owners.
fn is_used(ctx: &Context<'_>, import: ElementId, used: &HashSet<Name>, reached: &HashSet<ElementId>) -> bool {
    let Some(imported) = ctx.related(import, RelationKind::Target) else { return true };
    let access = if ctx.has(import, Flags::ALL) { Access::All } else { Access::Public };
    let offers_any = || {
        let declaration = ctx.declaration(imported);
        let has_only_its_own = !declaration.kind.is(Kind::Type) && ctx.imports(imported).next().is_none();
        let is_offered = |name| ctx.visible_member(imported, name, access).is_some();
        if has_only_its_own && ctx.summary(imported).members(imported.node).len() < used.len() {
            let names = ctx
                .members(imported)
                .map(|member| ctx.declaration(member))
                .flat_map(|member| [member.name, member.short_name]);
            names.flatten().filter(|name| used.contains(name)).any(is_offered)
        } else {
            used.iter().copied().any(is_offered)
        }
    };
    reached.contains(&imported)
        || ctx.has(import, Flags::RECURSIVE) && !used.is_empty()
        || ctx.has(import, Flags::WILDCARD) && offers_any()
}
