//! Computes the edges of an element that is being linked.

use pipeline_syntax::{Flags, Kind, Name, Relation, RelationKind, Role};
use smallvec::SmallVec;

use super::visited::Visited;
use super::{Origin, Problem, Resolution, Resolver};
use crate::summary::{Seat, is_typed_by_value};
use crate::{Declaration, Edge, EdgeKind, ElementId, Term};

pub(super) type EdgeList = SmallVec<[Edge; 4]>;

impl Resolver<'_> {
    /// The edges that the element's head and kind give it.
    pub(super) fn declared_edges(&self, element: ElementId) -> EdgeList {
        let declaration = self.declaration(element);
        let mut edges = EdgeList::new();
        if declaration.kind.is(Kind::Feature) {
            edges.extend_from_slice(self.redefinition_edges(element));
        }
        self.add_written(element, |kind| kind != RelationKind::Redefines, &mut edges);
        if declaration.kind.is(Kind::Type) {
            self.add_implied(element, &mut edges);
        }
        edges
    }

    fn add_written(&self, element: ElementId, is_wanted: impl Fn(RelationKind) -> bool, edges: &mut EdgeList) {
        for relation in self.summary(element).relations(element.node).filter(|relation| is_wanted(relation.kind)) {
            let edge = self.edge_to(
                &self.resolve(&relation.path, Origin::Relation(element, relation.kind)),
                relation,
                element,
            );
            if edge.kind != EdgeKind::Unresolved
                || !matches!(relation.kind, RelationKind::About | RelationKind::FeaturedBy)
            {
                edges.push(edge);
            }
        }
    }

    pub(super) fn edge_to(&self, resolution: &Resolution, relation: &Relation, element: ElementId) -> Edge {
        match resolution.target() {
            Some(target) => Edge {
                kind: EdgeKind::Relation(relation.kind),
                target,
                is_implied: false,
                is_chain: relation.path.is_chain(),
                is_from_value: false,
            },
            None => Edge::unresolved(resolution.problem.map_or(element.file, |problem| problem.cause(element))),
        }
    }

    pub(super) fn compute_redefinitions(&self, feature: ElementId) -> EdgeList {
        let mut edges = EdgeList::new();
        self.add_written(feature, |kind| kind == RelationKind::Redefines, &mut edges);
        let (declaration, is_written) = (self.declaration(feature), !edges.is_empty());
        let owner = feature.at(declaration.owner);
        let mut imply = |target: ElementId| {
            if target != feature && edges.iter().all(|edge| edge.target != target) {
                edges.push(Edge::implied(RelationKind::Redefines, target));
            }
        };
        if let Some(seat) = inherited_seat(declaration, self.declaration(owner), is_written) {
            for general in self.edges(owner).iter().filter(|edge| edge.is_general() && edge.target != owner) {
                self.seated(general.target, seat, &mut Visited::default()).into_iter().for_each(&mut imply);
            }
        }
        let standard = match declaration.role {
            Role::Entry => "States::StateAction::entryAction",
            Role::Do => "States::StateAction::doAction",
            Role::Exit => "States::StateAction::exitAction",
            Role::Trigger => "Actions::TransitionAction::accepter",
            Role::Effect => "Actions::TransitionAction::effect",
            Role::LoopVariable => "Actions::ForLoopAction::var",
            Role::Render => "Views::View::viewRendering",
            Role::Payload if self.declaration(owner).kind.is(Kind::Flow) => "Transfers::Transfer::payload",
            _ => return edges,
        };
        self.standard(standard).into_iter().for_each(imply);
        edges
    }

    /// Adds the edges that come from the element's value and from its semantic metadata.
    pub(super) fn add_derived_edges(&self, element: ElementId, edges: &mut EdgeList) {
        let (summary, declaration) = (self.summary(element), self.declaration(element));
        if !declaration.kind.is(Kind::Type) {
            return;
        }
        if declaration.flags.contains(Flags::VALUE)
            && let Some(value) = summary.terms(element.node).next()
        {
            if is_typed_by_value(declaration.flags, summary.relations(element.node)) {
                let edge = match self.result_of(value, element) {
                    Ok(result) => {
                        result.filter(|&result| result != element).map(|result| self.specialization_of(result))
                    }
                    Err(cause) => Some(Edge::unresolved(cause)),
                };
                edges.extend(edge.map(|edge| Edge { is_from_value: true, ..edge }));
            } else if declaration.name.is_some_and(|name| name.as_str() == "baseType") {
                self.add_base_types(value, element, edges);
            }
        }
        for metadata in self.members(element).filter(|&member| self.declaration(member).kind.is(Kind::MetadataFeature))
        {
            self.add_semantic_generals(element, metadata, edges);
        }
    }

    /// The edge by which a feature specializes `general`.
    fn specialization_of(&self, general: ElementId) -> Edge {
        let is_feature = self.declaration(general).kind.is(Kind::Feature);
        Edge::implied(if is_feature { RelationKind::Subsets } else { RelationKind::TypedBy }, general)
    }

    fn add_base_types(&self, value: &Term, feature: ElementId, edges: &mut EdgeList) {
        match value {
            Term::Meta(base, _) => {
                edges.push(match self.resolve(base, Origin::Expression(feature, Kind::Type)).target() {
                    Some(target) => Edge { kind: EdgeKind::BaseType, ..Edge::implied(RelationKind::Target, target) },
                    None => Edge::unresolved(feature.file),
                })
            }
            Term::Conditional(operands) => {
                operands[1..].iter().for_each(|branch| self.add_base_types(branch, feature, edges))
            }
            _ => {}
        }
    }

    /// An element that semantic metadata annotates specializes the metadata's base type (KerML 9.2.16).
    fn add_semantic_generals(&self, element: ElementId, metadata: ElementId, edges: &mut EdgeList) {
        let relations = || self.summary(metadata).relations(metadata.node);
        let Some(typing) =
            relations().next().filter(|_| relations().all(|relation| relation.kind != RelationKind::About))
        else {
            return;
        };
        // The metadata's own edges are not used: computing those searches `element`, which is not finished.
        let resolution = self.resolve(&typing.path, Origin::Relation(metadata, typing.kind));
        let Some(metaclass) = resolution.target() else {
            let is_keyword = self.declaration(metadata).role == Role::Prefix;
            return edges.extend(is_keyword.then(|| self.edge_to(&resolution, typing, metadata)));
        };
        if !self.standard("Metaobjects::SemanticMetadata").is_some_and(|semantic| self.specializes(metaclass, semantic))
        {
            return;
        }
        let Some(feature) = self.member(metaclass, Name::new("baseType")) else { return };
        let is_base = |edge: &&Edge| matches!(edge.kind, EdgeKind::BaseType | EdgeKind::Unresolved);
        let mut holders =
            std::iter::once(feature).chain(self.all_redefinitions(feature)).map(|holder| self.edges(holder));
        for base in holders.find(|edges| edges.iter().any(|edge| is_base(&edge))).into_iter().flatten().filter(is_base)
        {
            let specializes = |general| Edge::implied(RelationKind::Specializes, general);
            match (
                self.declaration(element).kind.is(Kind::Feature),
                self.declaration(base.target).kind.is(Kind::Feature),
            ) {
                _ if base.kind == EdgeKind::Unresolved => edges.push(*base),
                _ if base.target == element => {}
                (true, _) => edges.push(self.specialization_of(base.target)),
                (false, true) => edges
                    .extend(self.types(base.target).into_iter().filter(|&general| general != element).map(specializes)),
                (false, false) => edges.push(specializes(base.target)),
            }
        }
    }
}

/// Ends, parameters, results, subjects and objectives redefine their counterparts in the generals of their owner.
fn inherited_seat(feature: &Declaration, owner: &Declaration, is_written: bool) -> Option<Seat> {
    use Kind::*;
    // These hold their parameters as operands, so the members in their bodies come after.
    let has_operands = owner.kind.is_any(&[SendActionUsage, AssignmentActionUsage, AcceptActionUsage, TransitionUsage])
        || owner.kind.is_any(&[TerminateActionUsage, IfActionUsage, WhileLoopActionUsage, ForLoopActionUsage]);
    let is_ordered = owner.kind.is_any(&[Behavior, Step]) && (!has_operands || feature.role == Role::Payload);
    feature
        .seats()
        .next()
        .filter(|seat| owner.kind.is(Type) && (!matches!(seat, Seat::Parameter(_)) || is_ordered && !is_written))
}

impl Problem {
    /// The file that has the mistake, when this arose in `element`.
    pub(super) fn cause(self, element: ElementId) -> pipeline_diagnostics::FileId {
        match self {
            Problem::FollowsOn { cause, .. } => cause,
            Problem::Missing { .. } | Problem::Inaccessible(_) | Problem::Redefined(_) | Problem::WrongKind { .. } => {
                element.file
            }
        }
    }
}
