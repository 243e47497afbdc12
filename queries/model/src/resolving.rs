//! Resolves every reference in a file, those in expressions too.

use pipeline_diagnostics::FileId;
use pipeline_names::{ElementId, Origin, Resolution, Resolver, Term};
use pipeline_syntax::{Element, Expr, ExprKind, Flags, Kind, Name, NodeId, Path, Segment, Slot};

use crate::{Db, File, parse};

#[derive(Default)]
pub struct References {
    /// By the offset at which a name begins.
    targets: Vec<(u32, ElementId)>,
    /// Each name that is an alias's, by the offset at which it begins, and that alias.
    pub aliases: Vec<(u32, ElementId)>,
    /// For each path that began with an imported name: its element, that name, and what it names.
    pub imported: Vec<(NodeId, Name, ElementId)>,
    pub questionable: Vec<Questionable>,
}

/// A path that did not resolve, or that is ambiguous.
pub struct Questionable {
    /// The element in whose head or expression it is written.
    pub element: ElementId,
    pub origin: Origin,
    pub path: Path,
    pub resolution: Resolution,
}

impl References {
    pub fn target(&self, segment: &Segment) -> Option<ElementId> {
        let index = self.targets.binary_search_by_key(&segment.range.start, |&(offset, _)| offset).ok()?;
        Some(self.targets[index].1)
    }

    /// Each name that resolved, by the offset at which it begins.
    pub fn targets(&self) -> &[(u32, ElementId)] {
        &self.targets
    }
}

#[salsa::tracked(no_eq)]
pub fn references(db: &dyn Db, file: File) -> References {
    let mut walk = Walk { resolver: Resolver::new(db), file: file.id(db), references: References::default() };
    for (node, element) in parse(db, file).tree.elements() {
        walk.element(ElementId { file: walk.file, node }, element);
    }
    walk.references.targets.sort_by_key(|&(offset, _)| offset);
    walk.references.targets.shrink_to_fit();
    walk.references
}

struct Walk<'db> {
    resolver: Resolver<'db>,
    file: FileId,
    references: References,
}

#[derive(Clone, Copy)]
struct Place {
    element: ElementId,
    scope: ElementId,
}

impl Walk<'_> {
    fn element(&mut self, id: ElementId, element: &Element) {
        for relation in &element.relations {
            self.path(id, &relation.path, Origin::Relation(id, relation.kind));
        }
        for operand in &element.operands {
            let is_outside = operand.slot == Slot::Filter
                || operand.slot == Slot::Target && element.kind == Kind::AssignmentActionUsage;
            let place = Place { element: id, scope: if is_outside { id.at(element.owner) } else { id } };
            match &operand.expr.kind {
                ExprKind::Reference(path) if element.flags.contains(Flags::BARE_TRIGGER) => {
                    self.name(place, path, Kind::Type);
                }
                _ => self.expression(place, &operand.expr),
            }
        }
    }

    fn expression(&mut self, place: Place, expr: &Expr) {
        let Place { element, scope } = place;
        expr.for_each_operand(|operand| self.expression(place, operand));
        match &expr.kind {
            ExprKind::Reference(path) => drop(self.name(place, path, Kind::Feature)),
            ExprKind::Metadata(path) => drop(self.name(place, path, Kind::Element)),
            ExprKind::Extent(path) | ExprKind::Function(path) => drop(self.name(place, path, Kind::Type)),
            ExprKind::Classify(_, _, path) => {
                self.name(place, path, Kind::Type);
            }
            ExprKind::Call(path, arguments) | ExprKind::New(path, arguments) => {
                if let Some(of) = self.name(place, path, Kind::Type) {
                    for parameter in arguments.iter().filter_map(|argument| argument.parameter.as_ref()) {
                        self.path(element, parameter, Origin::Member { of, scope });
                    }
                }
            }
            // A mistake in the operand has been noted where it is.
            ExprKind::Member(operand, path) => {
                if let Ok(result) = self.resolver.result_of(&Term::shape(operand), scope)
                    && let Some(of) = result.or(self.resolver.standard("Base::things"))
                {
                    self.path(element, path, Origin::Member { of, scope });
                }
            }
            _ => {}
        }
    }

    fn name(&mut self, place: Place, path: &Path, wanted: Kind) -> Option<ElementId> {
        self.path(place.element, path, Origin::Expression(place.scope, wanted))
    }

    fn path(&mut self, element: ElementId, path: &Path, origin: Origin) -> Option<ElementId> {
        let resolution = self.resolver.resolve(path, origin);
        let offsets = path.segments.iter().map(|segment| segment.range.start);
        self.references.targets.extend(offsets.zip(resolution.targets.iter().copied()));
        let aliases = resolution.aliases.iter().map(|&(index, alias)| (path.segments[index].range.start, alias));
        self.references.aliases.extend(aliases);
        if let Some(&first) = resolution.targets.first().filter(|_| resolution.is_imported) {
            self.references.imported.push((element.node, path.first().name, first));
        }
        let target = resolution.target();
        if target.is_none() || resolution.rival.is_some() {
            self.references.questionable.push(Questionable { element, origin, path: path.clone(), resolution });
        }
        target
    }
}
