//! The metaclasses of KerML and SysML that text can declare, and how they specialize each other.

use serde::{Deserialize, Serialize};

/// Each row is a metaclass, the modeller's words for it, and its superclasses, which stand above it.
macro_rules! kinds {
    ($($kind:ident $words:literal $(: $($general:ident),+)?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Kind { $($kind),* }

        const WORDS: &[&str] = &[$($words),*];
        const METACLASSES: &[&str] = &[$(stringify!($kind)),*];
        const GENERALS: &[&[Kind]] = &[$(&[$($(Kind::$general),+)?]),*];
    };
}

kinds! {
    Element "element";
    Membership "alias": Element;
    Import "import": Element;
    Expose "expose": Import;
    ElementFilterMembership "filter": Element;
    InitialNode "initial node": Element;
    Dependency "dependency": Element;
    Comment "comment": Element;
    Documentation "documentation": Comment;
    TextualRepresentation "textual representation": Element;
    Specialization "specialization": Element;
    Subclassification "subclassification": Specialization;
    FeatureTyping "typing": Specialization;
    Subsetting "subsetting": Specialization;
    Redefinition "redefinition": Subsetting;
    Conjugation "conjugation": Element;
    Disjoining "disjoining": Element;
    FeatureInverting "inverting": Element;
    TypeFeaturing "featuring": Element;

    Namespace "namespace": Element;
    Package "package": Namespace;
    LibraryPackage "library package": Package;
    Type "type": Namespace;
    Classifier "classifier": Type;
    DataType "data type": Classifier;
    Class "class": Classifier;
    Structure "structure": Class;
    Metaclass "metaclass": Structure;
    Association "association": Classifier;
    AssociationStructure "association structure": Association, Structure;
    Behavior "behavior": Class;
    Function "function": Behavior;
    Predicate "predicate": Function;
    Interaction "interaction": Association, Behavior;
    Feature "feature": Type;
    Multiplicity "multiplicity": Feature;
    MetadataFeature "metadata feature": Feature;
    Step "step": Feature;
    Expression "expression": Step;
    BooleanExpression "Boolean expression": Expression;
    Invariant "invariant": BooleanExpression;
    Connector "connector": Feature;
    BindingConnector "binding": Connector;
    Succession "succession": Connector;
    Flow "flow": Connector, Step;
    SuccessionFlow "succession flow": Flow, Succession;

    Definition "definition": Classifier;
    AttributeDefinition "attribute definition": Definition, DataType;
    EnumerationDefinition "enumeration definition": AttributeDefinition;
    OccurrenceDefinition "occurrence definition": Definition, Class;
    ItemDefinition "item definition": OccurrenceDefinition, Structure;
    MetadataDefinition "metadata definition": ItemDefinition, Metaclass;
    PartDefinition "part definition": ItemDefinition;
    PortDefinition "port definition": OccurrenceDefinition, Structure;
    ConnectionDefinition "connection definition": PartDefinition, AssociationStructure;
    InterfaceDefinition "interface definition": ConnectionDefinition;
    AllocationDefinition "allocation definition": ConnectionDefinition;
    ActionDefinition "action definition": OccurrenceDefinition, Behavior;
    FlowDefinition "flow definition": ActionDefinition, Interaction;
    StateDefinition "state definition": ActionDefinition;
    CalculationDefinition "calculation definition": ActionDefinition, Function;
    ConstraintDefinition "constraint definition": OccurrenceDefinition, Predicate;
    RequirementDefinition "requirement definition": ConstraintDefinition;
    ConcernDefinition "concern definition": RequirementDefinition;
    ViewpointDefinition "viewpoint definition": RequirementDefinition;
    CaseDefinition "case definition": CalculationDefinition;
    AnalysisCaseDefinition "analysis case definition": CaseDefinition;
    VerificationCaseDefinition "verification case definition": CaseDefinition;
    UseCaseDefinition "use case definition": CaseDefinition;
    ViewDefinition "view definition": PartDefinition;
    RenderingDefinition "rendering definition": PartDefinition;

    Usage "usage": Feature;
    ReferenceUsage "reference": Usage;
    AttributeUsage "attribute": Usage;
    EnumerationUsage "enumeration value": AttributeUsage;
    OccurrenceUsage "occurrence": Usage;
    EventOccurrenceUsage "event": OccurrenceUsage;
    ItemUsage "item": OccurrenceUsage;
    MetadataUsage "metadata": ItemUsage, MetadataFeature;
    PartUsage "part": ItemUsage;
    PortUsage "port": OccurrenceUsage;
    BindingConnectorAsUsage "binding": Usage, BindingConnector;
    SuccessionAsUsage "succession": Usage, Succession;
    ConnectionUsage "connection": PartUsage, Connector;
    InterfaceUsage "interface": ConnectionUsage;
    AllocationUsage "allocation": ConnectionUsage;
    ViewUsage "view": PartUsage;
    RenderingUsage "rendering": PartUsage;
    ActionUsage "action": OccurrenceUsage, Step;
    FlowUsage "flow": ActionUsage, Flow;
    SuccessionFlowUsage "succession flow": FlowUsage, SuccessionFlow;
    PerformActionUsage "performed action": ActionUsage, EventOccurrenceUsage;
    ControlNode "control node": ActionUsage;
    MergeNode "merge node": ControlNode;
    DecisionNode "decision node": ControlNode;
    JoinNode "join node": ControlNode;
    ForkNode "fork node": ControlNode;
    AcceptActionUsage "accept action": ActionUsage;
    SendActionUsage "send action": ActionUsage;
    AssignmentActionUsage "assignment": ActionUsage;
    TerminateActionUsage "terminate action": ActionUsage;
    IfActionUsage "if action": ActionUsage;
    WhileLoopActionUsage "while loop": ActionUsage;
    ForLoopActionUsage "for loop": ActionUsage;
    StateUsage "state": ActionUsage;
    ExhibitStateUsage "exhibited state": StateUsage, PerformActionUsage;
    TransitionUsage "transition": ActionUsage;
    CalculationUsage "calculation": ActionUsage, Expression;
    ConstraintUsage "constraint": OccurrenceUsage, BooleanExpression;
    AssertConstraintUsage "asserted constraint": ConstraintUsage, Invariant;
    RequirementUsage "requirement": ConstraintUsage;
    SatisfyRequirementUsage "satisfied requirement": RequirementUsage, AssertConstraintUsage;
    ConcernUsage "concern": RequirementUsage;
    ViewpointUsage "viewpoint": RequirementUsage;
    CaseUsage "case": CalculationUsage;
    AnalysisCaseUsage "analysis case": CaseUsage;
    VerificationCaseUsage "verification case": CaseUsage;
    UseCaseUsage "use case": CaseUsage;
    IncludeUseCaseUsage "included use case": UseCaseUsage, PerformActionUsage;
}

/// For each kind, one bit for itself and for each kind that it specializes.
static ANCESTORS: [u128; GENERALS.len()] = {
    let mut ancestors = [0; GENERALS.len()];
    let mut kind = 0;
    while kind < GENERALS.len() {
        ancestors[kind] = 1 << kind;
        let mut general = 0;
        while general < GENERALS[kind].len() {
            ancestors[kind] |= ancestors[GENERALS[kind][general] as usize];
            general += 1;
        }
        kind += 1;
    }
    ancestors
};

impl Kind {
    /// Whether this is `general` or specializes it: a state `is` an action.
    #[inline]
    pub fn is(self, general: Kind) -> bool {
        ANCESTORS[self as usize] >> general as u32 & 1 == 1
    }

    #[inline]
    pub fn is_any(self, generals: &[Kind]) -> bool {
        generals.iter().any(|&general| self.is(general))
    }

    /// The modeller's words, such as "part definition".
    pub fn words(self) -> &'static str {
        WORDS[self as usize]
    }

    /// The words with "a" or "an".
    pub fn indefinite(self) -> String {
        let words = self.words();
        format!("{} {words}", if words.starts_with(['a', 'e', 'i', 'o']) { "an" } else { "a" })
    }

    /// The name in the reflective `KerML` and `SysML` libraries.
    pub fn metaclass(self) -> &'static str {
        METACLASSES[self as usize]
    }
}
