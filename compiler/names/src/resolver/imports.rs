//! Imports (KerML 7.2.5.4). All that a namespace imports, also through the imports of what it imports, is
//! flattened to one list of sources, which is where cycles of imports end.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use pipeline_diagnostics::FileId;
use pipeline_syntax::{Flags, Kind, Name, RelationKind};

use super::lookup::{Access, Search};
use super::{Origin, Resolver, with_stack};
use crate::{Edge, EdgeKind, ElementId};

#[derive(Default)]
pub(super) struct Closures {
    cached: HashMap<(ElementId, Access), Rc<Closure>>,
    sources: usize,
}

impl Closures {
    /// Thousands of packages that import each other have closures too large to keep them all.
    const MAX_SOURCES: usize = 1 << 20;

    pub(super) fn clear(&mut self) {
        *self = Self::default();
    }
}

#[derive(Default)]
struct Closure {
    sources: Vec<Source>,
    /// Each import or package whose conditions apply, and the index of the next one outwards.
    filters: Vec<(ElementId, Option<usize>)>,
    /// For a long list, the sources that may hold each name.
    by_name: Option<HashMap<Name, Vec<usize>>>,
    /// The sources that `by_name` leaves out.
    unindexed: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Source {
    offer: Offer,
    /// The namespace's own import that leads here.
    via: ElementId,
    filter: Option<usize>,
}

#[derive(Clone, Copy)]
enum Offer {
    Member(ElementId),
    MembersOf(ElementId, Access),
    /// An import that did not resolve, of one name or of any.
    Unknown(Option<Name>, FileId),
}

/// Namespaces already in the closure, with their innermost filter and whether they came recursively.
type Seen = HashSet<(ElementId, Access, Option<ElementId>, bool)>;

impl<'a> Resolver<'a> {
    pub fn imports(&self, namespace: ElementId) -> impl Iterator<Item = ElementId> {
        let members = self.declaration(namespace).has_imports.then(|| self.members(namespace));
        members.into_iter().flatten().filter(|&member| self.declaration(member).kind.is(Kind::Import))
    }

    pub(super) fn import_edge(&self, import: ElementId) -> Option<Edge> {
        let relation = self.summary(import).relations(import.node).next();
        let Some(relation) = relation else { return Some(Edge::unresolved(import.file)) };
        let resolution = self.resolve(&relation.path, Origin::Relation(import, relation.kind));
        let edge = self.edge_to(&resolution, relation, import);
        // What one import by name brings in is the membership, so an alias keeps its own name.
        let is_wildcard = self.declaration(import).flags.contains(Flags::WILDCARD);
        Some(resolution.alias.filter(|_| !is_wildcard).map_or(edge, |alias| Edge { target: alias, ..edge }))
    }

    pub(super) fn gather_imported(&self, namespace: ElementId, access: Access, search: &mut Search) {
        let (closure, before) = (self.closure(namespace, access), search.found.len());
        let name = search.name;
        let gather = |source: &Source| {
            if search.excluded != Some(source.via) {
                self.gather_source(&closure, source, namespace, search);
            }
        };
        match &closure.by_name {
            None => closure.sources.iter().for_each(gather),
            Some(by_name) => {
                let mut indices: Vec<_> = by_name.get(&name).into_iter().flatten().chain(&closure.unindexed).collect();
                indices.sort_unstable();
                indices.into_iter().map(|&index| &closure.sources[index]).for_each(gather);
            }
        }
        search.is_imported |= search.found.len() > before + 1;
    }

    fn gather_source(&self, closure: &Closure, source: &Source, namespace: ElementId, search: &mut Search) {
        let before = search.found.len();
        match source.offer {
            Offer::Member(member) if self.declaration(member).is_named(search.name) => search.found.push(member),
            Offer::Member(_) => {}
            Offer::MembersOf(imported, access) => {
                let visited = search.visited.len();
                self.gather_unimported(imported, access, search);
                // What a filter rejects here, another import may let through.
                if source.filter.is_some() {
                    search.visited.truncate(visited);
                }
            }
            Offer::Unknown(name, cause) => {
                // Two broken imports side by side are two mistakes.
                let is_sibling = search.excluded.is_some_and(|excluded| {
                    self.declaration(excluded).kind.is(Kind::Import) && self.owner(excluded) == Some(namespace)
                });
                if name.map_or(!is_sibling, |name| name == search.name) {
                    search.doubt.get_or_insert(cause);
                }
            }
        }
        for index in (before..search.found.len()).rev() {
            let mut filters = std::iter::successors(source.filter, |&filter| closure.filters[filter].1);
            if !filters.all(|filter| self.passes(search.found[index], closure.filters[filter].0)) {
                search.found.remove(index);
            }
        }
    }

    /// The namespaces whose members `namespace` imports, and the members that it imports by name. Filters are not applied.
    pub fn import_sources(&self, namespace: ElementId, access: Access) -> (Vec<ElementId>, Vec<ElementId>) {
        let (mut namespaces, mut members) = (Vec::new(), Vec::new());
        for source in &self.closure(namespace, access).sources {
            match source.offer {
                Offer::MembersOf(imported, _) => namespaces.push(imported),
                Offer::Member(member) => members.push(member),
                Offer::Unknown(..) => {}
            }
        }
        (namespaces, members)
    }

    fn closure(&self, namespace: ElementId, access: Access) -> Rc<Closure> {
        self.settle_imports(namespace);
        if let Some(closure) = self.closures.borrow().cached.get(&(namespace, access)) {
            return closure.clone();
        }
        let mut closure = Closure::default();
        let mut seen = Seen::from_iter([(namespace, access, None, false)]);
        self.add_imports(namespace, access, None, None, &mut closure, &mut seen);
        self.index_if_long(&mut closure);
        let (closure, mut closures) = (Rc::new(closure), self.closures.borrow_mut());
        if closures.sources > Closures::MAX_SOURCES {
            closures.clear();
        }
        closures.sources += closure.sources.len();
        closures.cached.insert((namespace, access), closure.clone());
        closure
    }

    /// Indexing pays where there are many small sources, as under a recursive import.
    fn index_if_long(&self, closure: &mut Closure) {
        const LONG: usize = 64;
        if closure.sources.len() < LONG {
            return;
        }
        let mut by_name: HashMap<Name, Vec<usize>> = HashMap::default();
        for (index, source) in closure.sources.iter().enumerate() {
            let mut add = |member: ElementId| {
                let declaration = self.declaration(member);
                for name in [declaration.name, declaration.short_name].into_iter().flatten() {
                    let sources = by_name.entry(name).or_default();
                    if sources.last() != Some(&index) {
                        sources.push(index);
                    }
                }
            };
            match source.offer {
                Offer::Member(member) => add(member),
                Offer::MembersOf(imported, _) if self.is_small_package(imported) => {
                    self.members(imported).for_each(add)
                }
                Offer::MembersOf(..) | Offer::Unknown(..) => closure.unindexed.push(index),
            }
        }
        closure.by_name = Some(by_name);
    }

    fn is_small_package(&self, namespace: ElementId) -> bool {
        let declaration = self.declaration(namespace);
        !declaration.kind.is(Kind::Type)
            && !declaration.flags.intersects(Flags::BROKEN | Flags::BROKEN_MEMBER)
            && self.summary(namespace).members(namespace.node).len() <= 256
    }

    fn add_imports(
        &self,
        namespace: ElementId,
        access: Access,
        via: Option<ElementId>,
        outer_filter: Option<usize>,
        closure: &mut Closure,
        seen: &mut Seen,
    ) {
        if !self.declaration(namespace).has_imports {
            return;
        }
        let filters =
            self.members(namespace).filter(|&member| self.declaration(member).kind == Kind::ElementFilterMembership);
        let package_filter = filters.fold(outer_filter, |outer, filter| closure.with_filter(filter, outer));
        for import in self.imports(namespace).filter(|&import| access.admits(self.declaration(import).visibility)) {
            let has_conditions = self.summary(import).terms(import.node).next().is_some();
            let filter = if has_conditions { closure.with_filter(import, package_filter) } else { package_filter };
            let source = |offer| Source { offer, via: via.unwrap_or(import), filter };
            let flags = self.declaration(import).flags;
            let Some(edge) = self.edges(import).first() else { continue };
            if flags.contains(Flags::BROKEN) {
                closure.sources.push(source(Offer::Unknown(None, import.file)));
            }
            if edge.kind == EdgeKind::Unresolved {
                let path = self.summary(import).relations(import.node).next().map(|relation| &relation.path);
                let name =
                    path.filter(|_| !flags.intersects(Flags::WILDCARD | Flags::RECURSIVE)).map(|path| path.last().name);
                closure.sources.push(source(Offer::Unknown(name, edge.target.file)));
                continue;
            }
            if !flags.contains(Flags::WILDCARD) {
                closure.sources.push(source(Offer::Member(edge.target)));
            }
            if flags.intersects(Flags::WILDCARD | Flags::RECURSIVE)
                && let Ok(imported) = self.follow_alias(edge.target)
            {
                let access = if flags.contains(Flags::ALL) { Access::All } else { Access::Public };
                self.add_namespace(
                    source(Offer::MembersOf(imported, access)),
                    flags.contains(Flags::RECURSIVE),
                    closure,
                    seen,
                );
            }
        }
    }

    fn add_namespace(&self, source: Source, is_recursive: bool, closure: &mut Closure, seen: &mut Seen) {
        let Offer::MembersOf(namespace, access) = source.offer else { return };
        if !seen.insert((namespace, access, source.filter.map(|filter| closure.filters[filter].0), is_recursive)) {
            return;
        }
        closure.sources.push(source);
        with_stack(|| self.add_imports(namespace, access, Some(source.via), source.filter, closure, seen));
        if is_recursive {
            for member in self.members(namespace) {
                let declaration = self.declaration(member);
                let is_visible = access.admits(declaration.visibility) && self.name(member).is_some();
                if is_visible && declaration.kind.is(Kind::Namespace) {
                    self.add_namespace(
                        Source { offer: Offer::MembersOf(member, access), ..source },
                        true,
                        closure,
                        seen,
                    );
                }
            }
        }
    }

    /// The element that a member stands for. The error is the file with the broken alias.
    pub fn follow_alias(&self, member: ElementId) -> Result<ElementId, FileId> {
        if self.declaration(member).kind != Kind::Membership {
            return Ok(member);
        }
        match self.edges(member).first() {
            Some(edge) if edge.is(RelationKind::Target) => Ok(edge.target),
            edge => Err(edge.map_or(member.file, |edge| edge.target.file)),
        }
    }
}

impl Closure {
    fn with_filter(&mut self, filter: ElementId, outer: Option<usize>) -> Option<usize> {
        self.filters.push((filter, outer));
        Some(self.filters.len() - 1)
    }
}
