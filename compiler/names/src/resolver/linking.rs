//! Links files that depend on each other. Each element's edges are computed on first use. A use that meets a
//! computation in progress gets its value from the pass before, and passes repeat until no such value was wrong.

use std::cell::{Cell, RefCell};

use bumpalo::Bump;
use foldhash::HashMap;
use pipeline_syntax::{Kind, RelationKind};

use super::{Edges, Resolver, World, with_stack};
use crate::{Edge, ElementId, Links, Part};

/// Only a model whose names contradict each other has not settled by then. Checking it reports what is left over.
const MAX_PASSES: usize = 16;

/// The links of each of `parts`, which may refer to each other and to parts that are already linked.
pub fn link(world: &dyn World, parts: &[Part]) -> Vec<Links> {
    let arena = Bump::new();
    let memos_of = |&part: &Part| {
        let count = world.summary(part).nodes().count();
        (part, &*arena.alloc_slice_fill_default::<Memos<'_>>(count))
    };
    let memos = parts.iter().map(memos_of).collect();
    let elements = || {
        parts.iter().flat_map(|&part| world.summary(part).nodes().map(move |node| ElementId { file: part.file, node }))
    };
    let linking = Linking {
        arena: &arena,
        memos,
        wide_hubs: RefCell::default(),
        innermost: Cell::new(None),
        cycles: Cell::new(0),
        was_wrong: Cell::new(false),
    };
    for _ in 0..MAX_PASSES {
        let resolver = Resolver { linking: Some(&linking), ..Resolver::new(world) };
        linking.wide_hubs.replace(elements().filter(|&element| resolver.declaration(element).is_wide_hub()).collect());
        for element in elements() {
            resolver.edges(element);
        }
        if !linking.was_wrong.replace(false) {
            break;
        }
        for memos in linking.memos.values().copied().flatten() {
            [&memos.edges.state, &memos.redefinitions.state, &memos.imports]
                .into_iter()
                .for_each(|state| state.set(State::Fresh));
        }
    }
    parts.iter().map(|part| Links::collect(linking.memos[part].iter().map(|memos| memos.edges.value.get()))).collect()
}

pub(super) struct Linking<'a> {
    arena: &'a Bump,
    memos: HashMap<Part, &'a [Memos<'a>]>,
    /// Those whose imports this pass has yet to settle.
    wide_hubs: RefCell<Vec<ElementId>>,
    /// The computation that is running, which may use its own value so far.
    innermost: Cell<Option<&'a Cell<State>>>,
    /// How often a computation in progress was met.
    cycles: Cell<usize>,
    was_wrong: Cell<bool>,
}

#[derive(Default)]
pub(super) struct Memos<'a> {
    edges: Memo<'a>,
    /// Apart from the edges, because resolving those asks what the element's siblings redefine.
    redefinitions: Memo<'a>,
    /// A namespace's imports are settled together.
    imports: Cell<State>,
}

#[derive(Default)]
struct Memo<'a> {
    state: Cell<State>,
    value: Cell<&'a [Edge]>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Fresh,
    Running,
    /// Another computation has used the value before it was final.
    RunningAndRead,
    Done,
}

impl<'a> Linking<'a> {
    pub(super) fn memos(&self, part: Part) -> Option<&'a [Memos<'a>]> {
        self.memos.get(&part).copied()
    }

    fn run_once(&self, state: &'a Cell<State>, work: impl FnOnce()) {
        match state.get() {
            State::Done => {}
            State::Fresh => {
                state.set(State::Running);
                let outer = self.innermost.replace(Some(state));
                with_stack(work);
                self.innermost.set(outer);
                state.set(State::Done);
            }
            State::Running | State::RunningAndRead => {
                self.cycles.set(self.cycles.get() + 1);
                if !self.innermost.get().is_some_and(|innermost| std::ptr::eq(innermost, state)) {
                    state.set(State::RunningAndRead);
                }
            }
        }
    }

    /// Whether the value changed. `state` tells whether anyone has relied on the old one.
    fn store(&self, value: &Cell<&'a [Edge]>, state: &Cell<State>, edges: &[Edge]) -> bool {
        let changed = value.get() != edges;
        if changed {
            value.set(self.arena.alloc_slice_copy(edges));
            self.was_wrong.set(self.was_wrong.get() || state.get() == State::RunningAndRead);
        }
        changed
    }
}

impl<'a> Resolver<'a> {
    fn open_memos(&self, element: ElementId) -> Option<(&'a Linking<'a>, &'a Memos<'a>)> {
        let linking = self.linking?;
        let Edges::Open(memos) = self.edge_table(element.part()) else { return None };
        Some((linking, &memos[element.node.index()]))
    }

    pub(super) fn is_open(&self, element: ElementId) -> bool {
        self.open_memos(element).is_some()
    }

    pub(super) fn open_edges(&self, element: ElementId, memos: &'a Memos<'a>) -> &'a [Edge] {
        let Memo { state, value } = &memos.edges;
        if let Some(linking) = self.linking.filter(|_| state.get() != State::Done) {
            let declaration = self.declaration(element);
            if declaration.kind.is(Kind::Import) {
                self.settle_imports(element.at(declaration.owner));
            } else {
                linking.run_once(state, || {
                    let mut edges = self.declared_edges(element);
                    // What follows searches the element itself, which on the first pass has these generals so far.
                    if value.get().is_empty() {
                        linking.store(value, state, &edges);
                    }
                    self.add_derived_edges(element, &mut edges);
                    linking.store(value, state, &edges);
                });
            }
        }
        value.get()
    }

    /// The features that this one redefines directly, in writing or by implication.
    pub fn redefinitions(&self, feature: ElementId) -> impl Iterator<Item = ElementId> + use<'a> {
        self.redefinition_edges(feature).iter().filter(|edge| edge.is(RelationKind::Redefines)).map(|edge| edge.target)
    }

    /// These may be followed by other edges.
    pub(super) fn redefinition_edges(&self, feature: ElementId) -> &'a [Edge] {
        let Some((linking, memos)) = self.open_memos(feature) else { return self.edges(feature) };
        let Memo { state, value } = &memos.redefinitions;
        linking.run_once(state, || {
            linking.store(value, state, &self.compute_redefinitions(feature));
        });
        value.get()
    }

    /// An import may name what another brings in, so all of a namespace's are resolved again until none changes.
    pub(super) fn settle_imports(&self, namespace: ElementId) {
        let Some((linking, memos)) = self.open_memos(namespace) else { return };
        linking.run_once(&memos.imports, || {
            let imports: Vec<_> = self.imports(namespace).collect();
            let (mut most_resolved, mut idle_rounds) = (0, 0);
            // Imports that hide each other's targets would change for ever.
            while idle_rounds < 3 {
                let edges: Vec<_> = imports.iter().map(|&import| self.import_edge(import)).collect();
                let mut changed = false;
                for (&import, edge) in imports.iter().zip(&edges) {
                    let Some((_, its)) = self.open_memos(import) else { continue };
                    changed |= linking.store(&its.edges.value, &memos.imports, edge.as_slice());
                }
                if !changed {
                    break;
                }
                self.closures.borrow_mut().provisional = HashMap::default();
                // Each first round drops the closures, so those of the other hubs come before this one makes a large one.
                if self.declaration(namespace).is_wide_hub() {
                    std::iter::from_fn(|| linking.wide_hubs.borrow_mut().pop())
                        .for_each(|hub| self.settle_imports(hub));
                }
                let resolved = edges.iter().flatten().filter(|edge| edge.is(RelationKind::Target)).count();
                idle_rounds = if resolved > most_resolved { 0 } else { idle_rounds + 1 };
                most_resolved = most_resolved.max(resolved);
            }
        });
    }

    /// The result of `work`, and whether it is final and so may be cached.
    pub(super) fn noting_cycles<T>(&self, work: impl FnOnce() -> T) -> (T, bool) {
        let cycles = || self.linking.map_or(0, |linking| linking.cycles.get());
        let before = cycles();
        (work(), cycles() == before)
    }
}
