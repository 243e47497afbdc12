//! Finds the members of a namespace that have a name: its own, or else inherited, or else imported.

use foldhash::HashMap;
use pipeline_diagnostics::FileId;
use pipeline_syntax::{Flags, Kind, Name, Role, Visibility};
use smallvec::SmallVec;

use super::shortcuts::DEEP;
use super::visited::Visited;
use super::{Resolver, with_stack};
use crate::{EdgeKind, ElementId};

/// The least visible members that a search may see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Access {
    Public,
    /// From a specialization.
    Protected,
    /// From inside.
    All,
}

impl Access {
    pub fn admits(self, visibility: Visibility) -> bool {
        match visibility {
            Visibility::Public => true,
            Visibility::Protected => self >= Self::Protected,
            Visibility::Private => self == Self::All,
        }
    }
}

/// Of the members that share a name the first is meant, unless it is of the wrong kind, so few are worth trying.
const MAX_NAMESAKES: usize = 16;

/// One search for one name.
pub(super) struct Search {
    pub(super) name: Name,
    /// The element whose own head holds the name, if that must not be found through it: an import, or a feature
    /// that borrows this very name.
    pub(super) excluded: Option<ElementId>,
    /// The feature in whose value the name is written. What it inherits from that value is not searched.
    pub(super) valued: Option<ElementId>,
    /// Definitions are so seldom inherited that an unknown general is no excuse for a missing one.
    pub(super) doubts_generals: bool,
    /// Members, which may be aliases.
    pub(super) found: SmallVec<[ElementId; 2]>,
    /// Imports brought in what was found.
    pub(super) is_imported: bool,
    /// A mistake in this file may be why the name is not found.
    pub(super) doubt: Option<FileId>,
    /// The feature that hid an inherited one of this name, by redefining it.
    pub(super) hidden_by: Option<ElementId>,
    pub(super) visited: Visited,
}

impl Search {
    pub(super) fn new(name: Name, excluded: Option<ElementId>) -> Self {
        Self {
            name,
            excluded,
            valued: None,
            doubts_generals: true,
            found: SmallVec::new(),
            is_imported: false,
            doubt: None,
            hidden_by: None,
            visited: Visited::default(),
        }
    }

    /// Readies it for another namespace. What explains a failure is kept.
    pub(super) fn restart(&mut self) {
        self.found.clear();
        self.visited.truncate(0);
        self.is_imported = false;
    }
}

impl Resolver<'_> {
    /// The member of that name, own, inherited or imported, whatever its visibility. An alias is followed.
    pub fn member(&self, namespace: ElementId, name: Name) -> Option<ElementId> {
        self.visible_member(namespace, name, Access::All)
    }

    pub fn visible_member(&self, namespace: ElementId, name: Name, access: Access) -> Option<ElementId> {
        let mut search = Search::new(name, None);
        self.search(namespace, access, &mut search);
        self.follow_alias(*search.found.first()?).ok()
    }

    /// The member of that name which a type would inherit, if none of its own had the name.
    pub fn inherited_member(&self, namespace: ElementId, name: Name) -> Option<ElementId> {
        let mut search = Search::new(name, None);
        self.gather_inherited(namespace, Access::Protected, &mut search);
        self.drop_redefined(&mut search);
        search
            .found
            .into_iter()
            .find(|&member| self.owner(member) != Some(namespace) && self.redefined_in(namespace, member).is_none())
    }

    pub(super) fn search(&self, namespace: ElementId, access: Access, search: &mut Search) {
        self.gather(namespace, access, search);
        self.drop_redefined(search);
    }

    pub(super) fn gather(&self, namespace: ElementId, access: Access, search: &mut Search) {
        let before = search.found.len();
        self.gather_unimported(namespace, access, search);
        if search.found.len() == before && self.declaration(namespace).has_imports {
            self.gather_imported(namespace, access, search);
        }
    }

    pub(super) fn gather_unimported(&self, namespace: ElementId, access: Access, search: &mut Search) {
        let (summary, before) = (self.summary(namespace), search.found.len());
        for node in summary.members_named(namespace.node, search.name).take(MAX_NAMESAKES) {
            let member = summary.declaration(node);
            let is_excluded = search.excluded.is_some_and(|excluded| {
                // Two features that borrow one name would otherwise each take it from the other.
                excluded == namespace.at(node) || member.has_borrowed_name && self.owner(excluded) == Some(namespace)
            });
            if access.admits(member.visibility) && !is_excluded {
                search.found.push(namespace.at(node));
            }
        }
        let declaration = summary.declaration(namespace.node);
        if declaration.flags.contains(Flags::BROKEN_MEMBER) && summary.skipped(namespace.node, search.name) {
            search.doubt.get_or_insert(namespace.file);
        }
        if search.found.len() == before && declaration.kind.is(Kind::Type) {
            let visited = search.visited.len();
            self.gather_inherited(namespace, access, search);
            if search.found.len() > before && self.hide_redefined(namespace, before, search) {
                // Another way to the same generals may not hide it.
                search.visited.truncate(visited);
            }
        }
    }

    pub(super) fn gather_inherited(&self, namespace: ElementId, access: Access, search: &mut Search) {
        if search.doubts_generals && self.declaration(namespace).flags.contains(Flags::BROKEN) {
            search.doubt.get_or_insert(namespace.file);
        }
        let (name, access) = (search.name, access.min(Access::Protected));
        let is_deep = search.visited.len() > DEEP;
        if is_deep && let Some(exits) = self.exits(namespace, |shortcut| shortcut.names.contains(&name)) {
            for exit in exits {
                if search.visited.insert(exit) {
                    with_stack(|| self.gather(exit, access, search));
                }
            }
            return;
        }
        for edge in self.edges(namespace) {
            if edge.is_from_value && search.valued == Some(namespace) {
                continue;
            }
            if edge.kind == EdgeKind::Unresolved {
                search.doubt = search.doubt.or(search.doubts_generals.then_some(edge.target.file));
            } else if edge.is_general() && edge.target != namespace && search.visited.insert(edge.target) {
                let mut gather = || self.gather(edge.target, access, search);
                if is_deep { with_stack(gather) } else { gather() }
            }
        }
    }

    /// A redefined feature is not inherited; if what redefines it declares no name, that takes its names.
    /// Returns whether any was dropped.
    fn hide_redefined(&self, namespace: ElementId, from: usize, search: &mut Search) -> bool {
        let count = search.found.len();
        for index in (from..count).rev() {
            let Some(redefining) = self.redefined_in(namespace, search.found[index]) else { continue };
            let declaration = self.declaration(redefining);
            if search.excluded == Some(redefining) {
                continue;
            }
            let renaming = match self.name(redefining) {
                Some(_) => Some(redefining).filter(|_| !declaration.has_borrowed_name),
                None => self.name_giver(redefining).filter(|_| self.is_library(search.found[index])),
            };
            if renaming.is_some() {
                search.found.remove(index);
                search.hidden_by = renaming;
            } else {
                search.found[index] = redefining;
            }
        }
        search.found.len() < count
    }

    /// The user's own feature whose name an unnamed one takes, in place of the library's `source` or `result`.
    /// The OMG's implementation lets the ends of other connectors than a connection keep both names.
    fn name_giver(&self, unnamed: ElementId) -> Option<ElementId> {
        let declaration = self.declaration(unnamed);
        let keeps_both =
            declaration.is_end() && self.declaration(unnamed.at(declaration.owner)).kind != Kind::ConnectionUsage;
        self.redefinitions(unnamed)
            .next()
            .filter(|&first| !keeps_both && !self.is_library(first) && self.name(first).is_some())
    }

    /// The feature of `namespace` itself that redefines `inherited`.
    fn redefined_in(&self, namespace: ElementId, inherited: ElementId) -> Option<ElementId> {
        if self.summary(namespace).members(namespace.node).is_empty() {
            return None;
        }
        if let Some(redefined) = self.redefined.borrow().get(&namespace) {
            return redefined.get(&inherited).copied();
        }
        let (redefined, is_final) = self.noting_cycles(|| {
            let features =
                self.members(namespace).rev().filter(|&member| self.declaration(member).kind.is(Kind::Feature));
            features
                .flat_map(|feature| self.redefinitions(feature).map(move |target| (target, feature)))
                .chain(self.accepted_payload(namespace))
                .collect::<HashMap<_, _>>()
        });
        let redefining = redefined.get(&inherited).copied();
        if is_final {
            self.redefined.borrow_mut().insert(namespace, redefined);
        }
        redefining
    }

    /// The library's `payload` of a transition, and the payload of the trigger that stands in its place.
    fn accepted_payload(&self, transition: ElementId) -> Option<(ElementId, ElementId)> {
        let member = |owner, role| self.members(owner).find(|&member| self.declaration(member).role == role);
        let payload = member(member(transition, Role::Trigger)?, Role::Payload)?;
        Some((self.standard("States::StateTransitionAction::payload")?, payload))
    }

    /// Of features inherited by several ways, keeps those that none of the others redefines.
    pub(super) fn drop_redefined(&self, search: &mut Search) {
        if search.found.len() > 1 {
            let mut distinct = Visited::default();
            search.found.retain(|member| distinct.insert(*member));
        }
        if search.found.len() < 2 {
            return;
        }
        let redefined: SmallVec<[_; 8]> =
            search.found.iter().flat_map(|&member| self.all_redefinitions(member)).collect();
        if !search.found.iter().all(|member| redefined.contains(member)) {
            search.found.retain(|member| !redefined.contains(member));
        }
    }
}
