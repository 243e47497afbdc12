//! All that a namespace imports, also through the imports of what it imports, flattened to one list of sources.
//! This is where cycles of imports end.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use pipeline_diagnostics::FileId;
use pipeline_syntax::{Flags, Kind, Name};

use super::lookup::Access;
use super::shortcuts::level;
use super::{Resolver, World, with_stack};
use crate::{Declaration, EdgeKind, ElementId};

/// A namespace with this many public imports is a *hub*. Its closure is made once and shared, and is not copied
/// into that of each namespace that imports it. A few others are hubs by lot, which cuts long chains of imports short.
const HUB_IMPORTS: usize = 32;
const HUB_LEVEL: u32 = 2;
/// A longer list of sources is indexed by name.
const LONG: usize = 64;
/// Thousands of packages that import each other have closures too large to keep them all.
const MAX_CACHED_SOURCES: usize = 1 << 20;

type Cache = HashMap<(ElementId, Access), Rc<Closure>>;

#[derive(Default)]
pub(super) struct Closures {
    settled: Cache,
    /// These saw imports that were still being resolved.
    pub(super) provisional: Cache,
    sources: usize,
}

#[derive(Default, PartialEq)]
pub struct Closure {
    pub(super) sources: Vec<Source>,
    /// Each import or filter whose conditions apply, and the index of the next one outwards.
    pub(super) filters: Vec<(ElementId, Option<usize>)>,
    /// For a long list, the sources that may hold each name.
    pub(super) by_name: Option<HashMap<Name, Vec<usize>>>,
    /// The sources that `by_name` leaves out.
    pub(super) unindexed: Vec<usize>,
    /// That of its namespace. It takes in the imports of all but the hubs of a higher one.
    rank: u32,
    /// Its namespace has many public imports.
    is_wide: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Source {
    pub(super) offer: Offer,
    /// The namespace's own import that leads here.
    pub(super) via: ElementId,
    pub(super) filter: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Offer {
    Member(ElementId),
    MembersOf(ElementId, Access),
    /// What a hub imports publicly.
    ImportsOf(ElementId),
    /// An import that did not resolve, of one name or of any.
    Unknown(Option<Name>, FileId),
}

/// Namespaces already in the closure, with their innermost filter and whether they came recursively.
type Seen = HashSet<(ElementId, Access, Option<ElementId>, bool)>;

impl Declaration {
    pub(super) fn is_wide_hub(&self) -> bool {
        usize::from(self.public_imports) >= HUB_IMPORTS
    }
}

impl Closure {
    /// What a linked namespace imports publicly, for [`World::hub`].
    pub fn of_hub(world: &dyn World, hub: ElementId) -> Self {
        Resolver::new(world).build_closure(hub, Access::Public)
    }

    fn with_filter(&mut self, filter: ElementId, outer: Option<usize>) -> Option<usize> {
        self.filters.push((filter, outer));
        Some(self.filters.len() - 1)
    }
}

impl Resolver<'_> {
    pub(super) fn with_closure<T>(&self, namespace: ElementId, access: Access, read: impl FnOnce(&Closure) -> T) -> T {
        let ((), is_settled) = self.noting_cycles(|| self.settle_imports(namespace));
        let key = (namespace, access);
        let cached = {
            let closures = self.closures.borrow();
            closures.settled.get(&key).or(closures.provisional.get(&key)).cloned()
        };
        if let Some(closure) = cached {
            return read(&closure);
        }
        if access == Access::Public && !self.is_open(namespace) && self.rank(namespace) > 0 {
            return read(self.world.hub(namespace));
        }
        let (closure, is_final) = self.noting_cycles(|| Rc::new(self.build_closure(namespace, access)));
        let mut closures = self.closures.borrow_mut();
        if closures.sources > MAX_CACHED_SOURCES {
            *closures = Closures::default();
        }
        closures.sources += closure.sources.len();
        (if is_settled && is_final { &mut closures.settled } else { &mut closures.provisional })
            .insert(key, closure.clone());
        drop(closures);
        read(&closure)
    }

    /// 0 unless it is a hub. Ranks are levels of a skip list, so few closures are long.
    fn rank(&self, namespace: ElementId) -> u32 {
        match usize::from(self.declaration(namespace).public_imports) {
            0 => 0,
            HUB_IMPORTS.. => HUB_LEVEL + level(namespace),
            _ => Some(level(namespace)).filter(|&level| level >= HUB_LEVEL).unwrap_or(0),
        }
    }

    fn build_closure(&self, namespace: ElementId, access: Access) -> Closure {
        let is_wide = self.declaration(namespace).is_wide_hub();
        let mut closure = Closure { rank: self.rank(namespace), is_wide, ..Closure::default() };
        let mut seen = Seen::from_iter([(namespace, access, None, false)]);
        self.add_imports(namespace, access, None, None, &mut closure, &mut seen);
        if closure.sources.len() >= LONG {
            self.index(&mut closure);
        }
        closure
    }

    fn index(&self, closure: &mut Closure) {
        let mut by_name: HashMap<Name, Vec<usize>> = HashMap::default();
        // A general that many sources share is found through the first of them.
        let mut indexed = HashSet::default();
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
            let mut is_known = true;
            match source.offer {
                Offer::Member(member) => add(member),
                // A large package of the library is quicker to search than to index.
                Offer::MembersOf(imported, _)
                    if self.is_library(imported) && !self.declaration(imported).kind.is(Kind::Type) =>
                {
                    is_known = false
                }
                Offer::MembersOf(imported, access) => {
                    let mut pending = vec![imported];
                    while let Some(namespace) = pending.pop() {
                        let (declaration, edges) = (self.declaration(namespace), self.edges(namespace));
                        is_known &= !declaration.flags.intersects(Flags::BROKEN | Flags::BROKEN_MEMBER)
                            && (namespace == imported || declaration.public_imports == 0)
                            && edges.iter().all(|edge| edge.kind != EdgeKind::Unresolved);
                        self.members(namespace).for_each(&mut add);
                        let generals = edges.iter().filter(|edge| edge.is_general()).map(|edge| edge.target);
                        pending.extend(generals.filter(|&general| indexed.insert((general, access, source.filter))));
                    }
                }
                Offer::ImportsOf(_) | Offer::Unknown(..) => is_known = false,
            }
            if !is_known {
                closure.unindexed.push(index);
            }
        }
        closure.by_name = Some(by_name);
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
        let filters = self.importing(namespace, Kind::ElementFilterMembership);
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

    /// Notes all that a hub passes on unfiltered. Where many packages import each other, that spares reading their
    /// imports again for each of them.
    fn note_covered(&self, hub: ElementId, seen: &mut Seen) {
        self.with_closure(hub, Access::Public, |closure| {
            let mut is_new = false;
            for source in closure.sources.iter().filter(|source| source.filter.is_none()) {
                match source.offer {
                    Offer::MembersOf(namespace, access) => is_new = seen.insert((namespace, access, None, false)),
                    // It directly follows the members of that hub.
                    Offer::ImportsOf(inner) if is_new => self.note_covered(inner, seen),
                    Offer::ImportsOf(_) | Offer::Member(_) | Offer::Unknown(..) => {}
                }
            }
        });
    }

    fn add_namespace(&self, source: Source, is_recursive: bool, closure: &mut Closure, seen: &mut Seen) {
        let Offer::MembersOf(namespace, access) = source.offer else { return };
        if !seen.insert((namespace, access, source.filter.map(|filter| closure.filters[filter].0), is_recursive)) {
            return;
        }
        closure.sources.push(source);
        if access == Access::Public && self.rank(namespace) > closure.rank {
            closure.sources.push(Source { offer: Offer::ImportsOf(namespace), ..source });
            if closure.is_wide && source.filter.is_none() {
                self.note_covered(namespace, seen);
            }
        } else {
            with_stack(|| self.add_imports(namespace, access, Some(source.via), source.filter, closure, seen));
        }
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
}
