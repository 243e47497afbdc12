library package StateMachines {
    doc /* Pseudostates, which SysML v2 lacks. Mark a state with one of the keywords: `#choice state c;` */

    private import Metaobjects::SemanticMetadata;

    abstract state def Pseudostate {
        doc /* A vertex that is passed through within one step. It is never active. */
    }

    state def ChoicePseudostate :> Pseudostate {
        doc /* Picks one outgoing transition. Its guards are read on arrival, after the incoming effect. */
    }
    abstract state choicePseudostates : ChoicePseudostate[0..*] nonunique;
    metadata def <choice> ChoiceMetadata :> SemanticMetadata {
        :> annotatedElement : SysML::StateUsage;
        :>> baseType = choicePseudostates meta SysML::StateUsage;
    }

    state def JunctionPseudostate :> Pseudostate {
        doc /* Picks one outgoing transition. Its guards are read before the incoming transition fires. */
    }
    abstract state junctionPseudostates : JunctionPseudostate[0..*] nonunique;
    metadata def <junction> JunctionMetadata :> SemanticMetadata {
        :> annotatedElement : SysML::StateUsage;
        :>> baseType = junctionPseudostates meta SysML::StateUsage;
    }

    state def ShallowHistoryPseudostate :> Pseudostate {
        doc /* Enters its owner at the direct substate that was last active. */
    }
    abstract state shallowHistoryPseudostates : ShallowHistoryPseudostate[0..*] nonunique;
    metadata def <shallowHistory> ShallowHistoryMetadata :> SemanticMetadata {
        :> annotatedElement : SysML::StateUsage;
        :>> baseType = shallowHistoryPseudostates meta SysML::StateUsage;
    }

    state def DeepHistoryPseudostate :> Pseudostate {
        doc /* Enters its owner at the substates, of every level, that were last active. */
    }
    abstract state deepHistoryPseudostates : DeepHistoryPseudostate[0..*] nonunique;
    metadata def <deepHistory> DeepHistoryMetadata :> SemanticMetadata {
        :> annotatedElement : SysML::StateUsage;
        :>> baseType = deepHistoryPseudostates meta SysML::StateUsage;
    }
}
