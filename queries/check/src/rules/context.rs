//! What all rules share: where findings go, and the properties that the specifications derive.

use std::cell::RefCell;
use std::ops::Deref;

use foldhash::HashMap;
use pipeline_diagnostics::{Code, Diagnostic, FileId, TextRange};
use pipeline_model::{Edge, ElementId, Model, parse, references};
use pipeline_syntax::{Element, Flags, Kind, Path, RelationKind, Role};

use super::value_types::ValueType;
use crate::finding::{Finding, described};

pub(super) struct Context<'a> {
    model: Model<'a>,
    pub(super) file: FileId,
    findings: RefCell<Vec<Finding>>,
    pub(super) value_types: RefCell<HashMap<ElementId, ValueType>>,
}

impl<'a> Deref for Context<'a> {
    type Target = Model<'a>;

    fn deref(&self) -> &Model<'a> {
        &self.model
    }
}

/// A succession or a transition.
pub(super) struct Step {
    pub(super) edge: ElementId,
    pub(super) source: ElementId,
    pub(super) target: ElementId,
    /// The features that the chain to the target passes through.
    pub(super) through: Vec<ElementId>,
}

impl<'a> Context<'a> {
    pub(super) fn new(model: Model<'a>, file: FileId) -> Self {
        Self { model, file, findings: RefCell::default(), value_types: RefCell::default() }
    }

    pub(super) fn finish(self) -> Vec<Finding> {
        self.findings.into_inner()
    }

    pub(super) fn at(&self, code: Code, range: TextRange, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(code, range.in_file(self.file), message)
    }

    pub(super) fn report(&self, finding: impl Into<Finding>) {
        self.findings.borrow_mut().push(finding.into());
    }

    pub(super) fn report_with(&self, diagnostic: Diagnostic, related: ElementId, label: impl Into<String>) {
        self.report(Finding::from(diagnostic).pointing_at(related, label));
    }

    pub(super) fn described(&self, element: ElementId) -> String {
        described(self, element)
    }

    pub(super) fn named(&self, path: &Path) -> Option<ElementId> {
        self.target(self.file, path)
    }

    /// Each path of one kind in the element's head that resolved, and what it names.
    pub(super) fn resolved<'e>(
        &self,
        element: &'e Element,
        kind: RelationKind,
    ) -> impl Iterator<Item = (&'e Path, ElementId)> {
        element.related(kind).filter_map(|path| Some((path, self.named(path)?)))
    }

    /// Whether the file has no syntax error, and all its names resolve.
    pub(super) fn is_intact(&self) -> bool {
        let file = self.db().file(self.file);
        !parse(self.db(), file).diagnostics.iter().any(Diagnostic::is_error)
            && references(self.db(), file).questionable.iter().all(|reference| reference.resolution.problem.is_none())
    }

    pub(super) fn has(&self, element: ElementId, flags: Flags) -> bool {
        self.declaration(element).flags.intersects(flags)
    }

    pub(super) fn is_a(&self, element: ElementId, standard: &'static str) -> bool {
        self.standard(standard).is_some_and(|general| self.specializes(element, general))
    }

    /// The type that has the element as one of its features.
    pub(super) fn owning_type(&self, element: ElementId) -> Option<ElementId> {
        let declaration = self.declaration(element);
        let is_feature = declaration.kind.is(Kind::Feature)
            && !declaration.kind.is_any(&[Kind::MetadataFeature, Kind::Multiplicity])
            && !matches!(declaration.role, Role::Variant | Role::Unfeatured | Role::Cross);
        self.owner(element).filter(|&owner| is_feature && self.kind(owner).is(Kind::Type))
    }

    pub(super) fn is_composite(&self, feature: ElementId) -> bool {
        let declaration = self.declaration(feature);
        if !declaration.kind.is(Kind::Usage) {
            return declaration.flags.contains(Flags::COMPOSITE);
        }
        declaration.kind.is(Kind::OccurrenceUsage)
            && !declaration.kind.is(Kind::EventOccurrenceUsage)
            && !declaration.flags.intersects(Flags::REFERENCE | Flags::INOUT | Flags::END)
            && self.owning_type(feature).is_some()
    }

    /// KerML's `isVariable`, and SysML's `mayTimeVary`. What cannot be known counts as variable.
    pub(super) fn is_variable(&self, feature: ElementId) -> bool {
        if !self.kind(feature).is(Kind::Usage) {
            return self.has(feature, Flags::VARIABLE);
        }
        self.owning_type(feature).is_some_and(|owner| self.is_occurrence(owner))
            && !self.has(feature, Flags::SNAPSHOT | Flags::TIMESLICE)
            && !(self.is_composite(feature) && self.kind(feature).is(Kind::ActionUsage))
    }

    pub(super) fn is_occurrence(&self, element: ElementId) -> bool {
        self.kind(element).is_any(&[Kind::Class, Kind::OccurrenceUsage, Kind::Step])
            || self.is_a(element, "Occurrences::Occurrence")
            || self.is_incomplete(element)
    }

    pub(super) fn is_variation(&self, element: ElementId) -> bool {
        self.has(element, Flags::VARIATION) || self.kind(element) == Kind::EnumerationDefinition
    }

    /// The feature's direction as a feature of `within`: each conjugation on the way to its owner reverses it.
    pub(super) fn direction_in(&self, feature: ElementId, within: ElementId) -> Flags {
        let direction = self.declaration(feature).flags & Flags::INOUT;
        let reverses = |edge: &Edge| edge.is(RelationKind::Conjugates) || edge.is(RelationKind::TypedByConjugate);
        if direction.is_empty() || direction == Flags::INOUT {
            return direction;
        }
        let (mut pending, mut seen) = (vec![(within, false)], foldhash::HashSet::default());
        while let Some((general, is_reversed)) = pending.pop() {
            if Some(general) == self.owner(feature) {
                return if is_reversed { direction ^ Flags::INOUT } else { direction };
            }
            let edges = self.edges(general).iter().rev().filter(|edge| edge.is_general() && seen.insert(edge.target));
            pending.extend(edges.map(|edge| (edge.target, is_reversed != reverses(edge))));
        }
        direction
    }

    /// The successions and transitions of the file.
    pub(super) fn steps(&self) -> Vec<Step> {
        let edges = self
            .elements(self.file)
            .filter(|&edge| self.kind(edge).is_any(&[Kind::SuccessionAsUsage, Kind::TransitionUsage]));
        let step = |edge: ElementId| {
            let second_end = self.members_in_role(edge, Role::End).nth(1);
            let written = match second_end {
                Some(end) => self.syntax(end).related(RelationKind::References).next(),
                None => self.syntax(edge).related(RelationKind::Target).next(),
            };
            let mut through = match written {
                Some(path) => self.chain(self.file, path)?,
                None => {
                    let siblings = self.summary(edge).members(self.declaration(edge).owner);
                    vec![edge.at(*siblings.get(siblings.partition_point(|&node| node <= edge.node))?)]
                }
            };
            Some(Step { edge, source: self.source(edge)?, target: through.pop()?, through })
        };
        edges.filter_map(step).collect()
    }
}

pub(super) fn direction_word(direction: Flags) -> &'static str {
    match direction & Flags::INOUT {
        Flags::IN => "in",
        Flags::OUT => "out",
        _ => "inout",
    }
}
