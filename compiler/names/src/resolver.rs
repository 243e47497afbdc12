//! Answers questions about elements and names. It is cheap to make, and its caches last as long as it does.

mod closure;
mod filters;
mod generals;
mod hierarchy;
mod implied;
mod imports;
mod linking;
mod lookup;
mod paths;
mod shortcuts;
mod values;
mod visited;

use std::cell::{Cell, RefCell};
use std::iter::successors;

use foldhash::HashMap;
use pipeline_diagnostics::FileId;
use pipeline_syntax::{Name, NodeId};

pub use self::closure::Closure;
use self::closure::Closures;
use self::filters::Annotations;
pub use self::linking::link;
use self::linking::{Linking, Memos};
pub use self::lookup::Access;
pub use self::paths::{Origin, Problem, Resolution};
use self::shortcuts::OpenShortcuts;
pub use self::shortcuts::{Shortcut, Way};
use crate::{Declaration, Edge, ElementId, Links, Part, Summary};

/// The files that a resolver sees.
pub trait World {
    fn summary(&self, part: Part) -> &Summary;
    /// Never asked of a part that is being linked.
    fn links(&self, part: Part) -> &Links;
    /// The file that declares a root name, as seen from a file or else from the library.
    fn root(&self, name: Name, from: Option<FileId>) -> Option<FileId>;
    /// Whether it is part of the standard library, or of our additions to that. A project's libraries are not.
    fn is_library(&self, file: FileId) -> bool;
    /// [`Closure::of_hub`], remembered. Never asked of a part that is being linked.
    fn hub(&self, namespace: ElementId) -> &Closure;
    /// [`Shortcut::of`], likewise.
    fn shortcut(&self, start: ElementId, way: Way, level: u32) -> &Shortcut;
}

pub struct Resolver<'a> {
    world: &'a dyn World,
    linking: Option<&'a Linking<'a>>,
    /// The parts last used, by a few bits of their file's number. Nearly every step of a search asks for one.
    recent: Box<[Cell<Option<Loaded<'a>>>; RECENT]>,
    closures: RefCell<Closures>,
    /// For a type, what its own features redefine, and which of them does.
    redefined: RefCell<HashMap<ElementId, HashMap<ElementId, ElementId>>>,
    shortcuts: RefCell<OpenShortcuts>,
    annotations: RefCell<HashMap<Part, Annotations>>,
    standard: RefCell<HashMap<&'static str, Option<ElementId>>>,
    /// A condition's own names are sought without filters, since they may come through the import that it filters.
    is_filtering: Cell<bool>,
}

const RECENT: usize = 256;

#[derive(Clone, Copy)]
struct Loaded<'a> {
    part: Part,
    summary: &'a Summary,
    edges: Option<Edges<'a>>,
}

#[derive(Clone, Copy)]
enum Edges<'a> {
    Linked(&'a Links),
    Open(&'a [Memos<'a>]),
}

impl<'a> Resolver<'a> {
    pub fn new(world: &'a dyn World) -> Self {
        Self {
            world,
            linking: None,
            recent: Box::new([const { Cell::new(None) }; RECENT]),
            closures: RefCell::default(),
            redefined: RefCell::default(),
            shortcuts: RefCell::default(),
            annotations: RefCell::default(),
            standard: RefCell::default(),
            is_filtering: Cell::new(false),
        }
    }

    fn slot(&self, part: Part) -> &Cell<Option<Loaded<'a>>> {
        &self.recent[(part.file.0 as usize + usize::from(part.is_local) * (RECENT / 2)) % RECENT]
    }

    #[inline]
    fn loaded(&self, part: Part) -> Loaded<'a> {
        match self.slot(part).get() {
            Some(loaded) if loaded.part == part => loaded,
            _ => {
                let loaded = Loaded { part, summary: self.world.summary(part), edges: None };
                self.slot(part).set(Some(loaded));
                loaded
            }
        }
    }

    #[inline]
    fn edge_table(&self, part: Part) -> Edges<'a> {
        let loaded = self.loaded(part);
        loaded.edges.unwrap_or_else(|| {
            let open = self.linking.and_then(|linking| linking.memos(part));
            let edges = open.map_or_else(|| Edges::Linked(self.world.links(part)), Edges::Open);
            self.slot(part).set(Some(Loaded { edges: Some(edges), ..loaded }));
            edges
        })
    }

    #[inline]
    pub fn summary(&self, element: ElementId) -> &'a Summary {
        self.loaded(element.part()).summary
    }

    #[inline]
    pub fn declaration(&self, element: ElementId) -> &'a Declaration {
        self.summary(element).declaration(element.node)
    }

    /// What the element specializes, written or implied; or what an import or an alias names.
    #[inline]
    pub fn edges(&self, element: ElementId) -> &'a [Edge] {
        match self.edge_table(element.part()) {
            Edges::Linked(links) => links.of(element.node),
            Edges::Open(memos) => self.open_edges(element, &memos[element.node.index()]),
        }
    }

    /// None for a root namespace.
    pub fn owner(&self, element: ElementId) -> Option<ElementId> {
        (element.node != NodeId::ROOT).then(|| element.at(self.declaration(element).owner))
    }

    /// The element, and then each of its owners.
    pub fn scopes(&self, element: ElementId) -> impl Iterator<Item = ElementId> {
        successors(Some(element), |&scope| self.owner(scope))
    }

    /// The element's own members in source order, without the comments that have no name.
    pub fn members(&self, element: ElementId) -> impl DoubleEndedIterator<Item = ElementId> + use<'a> {
        self.summary(element).members(element.node).iter().map(move |&node| element.at(node))
    }

    pub fn name(&self, element: ElementId) -> Option<Name> {
        let declaration = self.declaration(element);
        declaration.name.or(declaration.short_name)
    }

    /// The names from the root down. Owners without a name are left out.
    pub fn name_segments(&self, element: ElementId) -> Vec<Name> {
        let mut names: Vec<_> = self.scopes(element).filter_map(|scope| self.name(scope)).collect();
        names.reverse();
        names
    }

    /// As it is written in SysML.
    pub fn qualified_name(&self, element: ElementId) -> String {
        self.name_segments(element).iter().map(Name::to_string).collect::<Vec<_>>().join("::")
    }

    pub fn is_library(&self, element: ElementId) -> bool {
        self.world.is_library(element.file)
    }

    /// The element of the library that is declared at `path`, such as `Actions::Action::done`.
    pub fn standard(&self, path: &'static str) -> Option<ElementId> {
        *self.standard.borrow_mut().entry(path).or_insert_with(|| {
            let mut names = path.split("::").map(Name::new).peekable();
            let root = ElementId::root(self.world.root(*names.peek()?, None)?);
            let summary = self.world.summary(root.part());
            names
                .try_fold(root, |owner, name| summary.members_named(owner.node, name).next().map(|node| owner.at(node)))
        })
    }
}

/// Runs `work` on a new piece of stack if this one is nearly full: chains of specializations have no limit.
fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 4 << 20, work)
}
