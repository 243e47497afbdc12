//! Imports (KerML 7.2.5.4) and aliases.

use pipeline_diagnostics::FileId;
use pipeline_syntax::{Flags, Kind, RelationKind};

use super::closure::{Closure, Offer, Source};
use super::lookup::{Access, Search};
use super::{Origin, Resolver};
use crate::{Edge, ElementId};

impl<'a> Resolver<'a> {
    pub fn imports(&self, namespace: ElementId) -> impl Iterator<Item = ElementId> {
        self.importing(namespace, Kind::Import)
    }

    /// The members of `kind`, which is that of imports or of filters.
    pub(super) fn importing(&self, namespace: ElementId, kind: Kind) -> impl Iterator<Item = ElementId> {
        let members =
            self.declaration(namespace).has_imports.then(|| self.summary(namespace).importing(namespace.node));
        members
            .into_iter()
            .flatten()
            .map(move |node| namespace.at(node))
            .filter(move |&member| self.declaration(member).kind.is(kind))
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
        let before = search.found.len();
        self.with_closure(namespace, access, |closure| self.gather_closure(closure, namespace, search));
        search.is_imported |= search.found.len() > before;
    }

    fn gather_closure(&self, closure: &Closure, namespace: ElementId, search: &mut Search) {
        let name = search.name;
        let gather = |source: &Source| {
            if search.excluded != Some(source.via) {
                self.gather_source(closure, source, namespace, search);
            }
        };
        match &closure.by_name {
            None => closure.sources.iter().for_each(gather),
            Some(by_name) => {
                let mut indices: Vec<_> = by_name.get(&name).into_iter().flatten().chain(&closure.unindexed).collect();
                indices.sort_unstable();
                indices.dedup();
                indices.into_iter().map(|&index| &closure.sources[index]).for_each(gather);
            }
        }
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
            Offer::ImportsOf(hub) => {
                self.with_closure(hub, Access::Public, |inner| self.gather_closure(inner, hub, search))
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
        for source in self.with_closure(namespace, access, |closure| closure.sources.clone()) {
            match source.offer {
                Offer::MembersOf(imported, _) => namespaces.push(imported),
                Offer::Member(member) => members.push(member),
                Offer::ImportsOf(hub) => {
                    let (more_namespaces, more_members) = self.import_sources(hub, Access::Public);
                    namespaces.extend(more_namespaces);
                    members.extend(more_members);
                }
                Offer::Unknown(..) => {}
            }
        }
        (namespaces, members)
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
