//! The element of the standard library that each kind of type specializes without saying so (KerML 8.4, SysML 8.4).
//!
//! Where the specification also asks for a subsetting that brings no new names or types, such as a nested part's
//! `subparts`, it is left out: each edge lengthens every search.

use pipeline_syntax::{Flags, Kind, RelationKind, Role};

use super::Resolver;
use super::generals::EdgeList;
use crate::{Edge, ElementId};

impl Resolver<'_> {
    pub(super) fn add_implied(&self, element: ElementId, edges: &mut EdgeList) {
        let declaration = self.declaration(element);
        let owner = element.at(declaration.owner);
        let is_feature = declaration.kind.is(Kind::Feature);
        if declaration.role == Role::Cross {
            let types = self.edges(owner).iter().filter(|edge| edge.is(RelationKind::TypedBy));
            edges.extend(types.map(|edge| Edge::implied(RelationKind::TypedBy, edge.target)));
        }
        if declaration.role == Role::Variant && self.declaration(owner).kind.is(Kind::Type) {
            let is_usage = self.declaration(owner).kind.is(Kind::Feature);
            edges.push(Edge::implied(if is_usage { RelationKind::Subsets } else { RelationKind::TypedBy }, owner));
        }
        if edges.iter().any(|edge| edge.is(RelationKind::Conjugates)) {
            return;
        }
        let relation = if is_feature { RelationKind::Subsets } else { RelationKind::Specializes };
        for path in [Some(self.base(element)), self.second_base(element)].into_iter().flatten() {
            let general = self
                .standard(path)
                .filter(|&general| general != element && edges.iter().all(|edge| edge.target != general));
            edges.extend(general.map(|general| Edge::implied(relation, general)));
        }
    }

    fn own_ends(&self, element: ElementId) -> usize {
        self.members(element).filter(|&member| self.declaration(member).is_end()).count()
    }

    fn base(&self, element: ElementId) -> &'static str {
        use Kind::*;
        let declaration = self.declaration(element);
        let owner = self.declaration(element.at(declaration.owner));
        let by_ends = |binary, other| if self.own_ends(element) == 2 { binary } else { other };
        let by_truth = |asserted, negated| if declaration.flags.contains(Flags::NEGATED) { negated } else { asserted };
        match declaration.kind {
            DataType | AttributeDefinition | EnumerationDefinition => "Base::DataValue",
            Class | OccurrenceDefinition => "Occurrences::Occurrence",
            Structure => "Objects::Object",
            Metaclass => "Metaobjects::Metaobject",
            Association | Interaction => by_ends("Links::BinaryLink", "Links::Link"),
            AssociationStructure => by_ends("Objects::BinaryLinkObject", "Objects::LinkObject"),
            Behavior => "Performances::Performance",
            Function => "Performances::Evaluation",
            Predicate => "Performances::BooleanEvaluation",
            Multiplicity => "Base::naturals",
            MetadataFeature => "Metaobjects::metaobjects",
            Step => "Performances::performances",
            Expression => "Performances::evaluations",
            BooleanExpression => "Performances::booleanEvaluations",
            Invariant => by_truth("Performances::trueEvaluations", "Performances::falseEvaluations"),
            Connector => by_ends("Links::binaryLinks", "Links::links"),
            BindingConnector | BindingConnectorAsUsage => "Links::selfLinks",
            Succession | SuccessionAsUsage => "Occurrences::happensBeforeLinks",
            Flow if self.own_ends(element) == 0 => "Transfers::transfers",
            Flow => "Transfers::flowTransfers",
            SuccessionFlow => "Transfers::flowTransfersBefore",

            ItemDefinition => "Items::Item",
            MetadataDefinition => "Metadata::MetadataItem",
            PartDefinition => "Parts::Part",
            PortDefinition => "Ports::Port",
            ConnectionDefinition => by_ends("Connections::BinaryConnection", "Connections::Connection"),
            InterfaceDefinition => by_ends("Interfaces::BinaryInterface", "Interfaces::Interface"),
            AllocationDefinition => "Allocations::Allocation",
            ActionDefinition => "Actions::Action",
            FlowDefinition => by_ends("Flows::Message", "Flows::MessageAction"),
            StateDefinition => "States::StateAction",
            CalculationDefinition => "Calculations::Calculation",
            ConstraintDefinition => "Constraints::ConstraintCheck",
            RequirementDefinition => "Requirements::RequirementCheck",
            ConcernDefinition => "Requirements::ConcernCheck",
            ViewpointDefinition => "Views::ViewpointCheck",
            CaseDefinition => "Cases::Case",
            AnalysisCaseDefinition => "AnalysisCases::AnalysisCase",
            VerificationCaseDefinition => "VerificationCases::VerificationCase",
            UseCaseDefinition => "UseCases::UseCase",
            ViewDefinition => "Views::View",
            RenderingDefinition => "Views::Rendering",

            AttributeUsage | EnumerationUsage => "Base::dataValues",
            OccurrenceUsage | EventOccurrenceUsage => "Occurrences::occurrences",
            ItemUsage => "Items::items",
            MetadataUsage => "Metadata::metadataItems",
            PartUsage => "Parts::parts",
            PortUsage => "Ports::ports",
            ConnectionUsage => by_ends("Connections::binaryConnections", "Connections::connections"),
            InterfaceUsage => by_ends("Interfaces::binaryInterfaces", "Interfaces::interfaces"),
            AllocationUsage => "Allocations::allocations",
            ViewUsage => "Views::views",
            RenderingUsage => "Views::renderings",
            ActionUsage | PerformActionUsage => "Actions::actions",
            FlowUsage if declaration.flags.contains(Flags::MESSAGE) || self.own_ends(element) == 0 => "Flows::messages",
            FlowUsage => "Flows::flows",
            SuccessionFlowUsage => "Flows::successionFlows",
            MergeNode => "Actions::Action::merges",
            DecisionNode => "Actions::Action::decisions",
            JoinNode => "Actions::Action::joins",
            ForkNode => "Actions::Action::forks",
            AcceptActionUsage => "Actions::acceptActions",
            SendActionUsage => "Actions::sendActions",
            AssignmentActionUsage => "Actions::assignmentActions",
            TerminateActionUsage => "Actions::terminateActions",
            IfActionUsage if self.members(element).any(|member| self.declaration(member).role == Role::Else) => {
                "Actions::ifThenElseActions"
            }
            IfActionUsage => "Actions::ifThenActions",
            WhileLoopActionUsage => "Actions::whileLoopActions",
            ForLoopActionUsage => "Actions::forLoopActions",
            StateUsage | ExhibitStateUsage => "States::stateActions",
            TransitionUsage if owner.kind.is_any(&[StateDefinition, StateUsage]) => {
                "States::StateAction::stateTransitions"
            }
            TransitionUsage => "Actions::Action::decisionTransitions",
            CalculationUsage => "Calculations::calculations",
            ConstraintUsage => "Constraints::constraintChecks",
            AssertConstraintUsage => {
                by_truth("Constraints::assertedConstraintChecks", "Constraints::negatedConstraintChecks")
            }
            RequirementUsage => "Requirements::requirementChecks",
            SatisfyRequirementUsage => {
                by_truth("Requirements::satisfiedRequirementChecks", "Requirements::notSatisfiedRequirementChecks")
            }
            ConcernUsage => "Requirements::concernChecks",
            ViewpointUsage => "Views::viewpointChecks",
            CaseUsage => "Cases::cases",
            AnalysisCaseUsage => "AnalysisCases::analysisCases",
            VerificationCaseUsage => "VerificationCases::verificationCases",
            UseCaseUsage | IncludeUseCaseUsage => "UseCases::useCases",
            kind if kind.is(Feature) => "Base::things",
            _ => "Base::Anything",
        }
    }

    fn second_base(&self, element: ElementId) -> Option<&'static str> {
        let declaration = self.declaration(element);
        match declaration.kind {
            Kind::Interaction => Some("Performances::Performance"),
            Kind::OccurrenceDefinition | Kind::ItemDefinition | Kind::PartDefinition
                if declaration.flags.contains(Flags::INDIVIDUAL) =>
            {
                Some("Occurrences::Life")
            }
            _ => None,
        }
    }
}
