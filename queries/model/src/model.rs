//! The resolved model, for the passes that give it meaning.

use std::cell::Cell;
use std::ops::Deref;

use pipeline_diagnostics::{FileId, Span};
use pipeline_names::{Access, ElementId, Resolver};
use pipeline_syntax::{Element, Flags, Kind, Name, Path, RelationKind, Role, Segment, Tree};

use crate::{Db, References, parse, references};

/// A view of the database for one query or one thread. It is a [`Resolver`] too, which tells what each element is
/// and specializes without reading any tree. The methods here do read trees, and so depend on every edit to them.
pub struct Model<'db> {
    db: &'db dyn Db,
    resolver: Resolver<'db>,
    last_tree: Cell<Option<(FileId, &'db Tree)>>,
    last_references: Cell<Option<(FileId, &'db References)>>,
}

impl<'db> Deref for Model<'db> {
    type Target = Resolver<'db>;

    fn deref(&self) -> &Resolver<'db> {
        &self.resolver
    }
}

fn remembered<T: Copy>(last: &Cell<Option<(FileId, T)>>, file: FileId, get: impl FnOnce() -> T) -> T {
    let value = last.get().filter(|&(its, _)| its == file).map_or_else(get, |(_, value)| value);
    last.set(Some((file, value)));
    value
}

impl<'db> Model<'db> {
    pub fn new(db: &'db dyn Db) -> Self {
        Self { db, resolver: Resolver::new(db), last_tree: Cell::new(None), last_references: Cell::new(None) }
    }

    pub fn db(&self) -> &'db dyn Db {
        self.db
    }

    pub fn tree(&self, file: FileId) -> &'db Tree {
        remembered(&self.last_tree, file, || &parse(self.db, self.db.file(file)).tree)
    }

    pub fn syntax(&self, element: ElementId) -> &'db Element {
        &self.tree(element.file)[element.node]
    }

    pub fn kind(&self, element: ElementId) -> Kind {
        self.declaration(element).kind
    }

    /// The element's name, or else its head.
    pub fn span(&self, element: ElementId) -> Span {
        self.syntax(element).focus().in_file(element.file)
    }

    /// The declarations of a file, in source order.
    pub fn elements(&self, file: FileId) -> impl Iterator<Item = ElementId> + use<> {
        self.summary(ElementId::root(file)).nodes().map(move |node| ElementId { file, node })
    }

    pub fn members_in_role(&self, element: ElementId, role: Role) -> impl Iterator<Item = ElementId> {
        self.members(element).filter(move |&member| self.declaration(member).role == role)
    }

    /// What a path that is written in `file` names, with aliases followed. None if it did not resolve.
    pub fn target(&self, file: FileId, path: &Path) -> Option<ElementId> {
        self.segment_target(file, path.last())
    }

    pub fn segment_target(&self, file: FileId, segment: &Segment) -> Option<ElementId> {
        remembered(&self.last_references, file, || references(self.db, self.db.file(file))).target(segment)
    }

    /// Each feature of a chain: `P::a.b` gives `a` and `b`.
    pub fn chain(&self, file: FileId, path: &Path) -> Option<Vec<ElementId>> {
        path.steps().map(|step| self.segment_target(file, step.last()?)).collect()
    }

    /// What the element's first relation of that kind names.
    pub fn related(&self, element: ElementId, kind: RelationKind) -> Option<ElementId> {
        self.target(element.file, self.syntax(element).related(kind).next()?)
    }

    /// Where a transition or a succession starts.
    pub fn source(&self, edge: ElementId) -> Option<ElementId> {
        let syntax = self.syntax(edge);
        if !syntax.flags.contains(Flags::SHORTHAND) {
            let first_end = self.members_in_role(edge, Role::End).next();
            return first_end
                .map_or(self.related(edge, RelationKind::Source), |end| self.related(end, RelationKind::References));
        }
        match edge.at(self.summary(edge).followed(edge.node)?) {
            initial if self.kind(initial) == Kind::InitialNode => self.related(initial, RelationKind::Target),
            source => Some(source),
        }
    }

    /// The element at a qualified name, as `from` sees the roots. Private members are found too.
    pub fn find(&self, from: FileId, names: &[Name]) -> Option<ElementId> {
        let (&first, rest) = names.split_first()?;
        let own = self.member(ElementId::root(from), first);
        let root = own.or_else(|| {
            self.visible_member(ElementId::root(self.db.root(first, Some(from))?), first, Access::Public)
        })?;
        rest.iter().try_fold(root, |namespace, &name| self.member(namespace, name))
    }
}
