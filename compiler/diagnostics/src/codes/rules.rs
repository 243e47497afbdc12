//! Findings of the rules that a resolved SysML or KerML model must keep.

declare! {
    OVERRIDDEN_VALUE = "overridden-value", Error;
    MISPLACED_TRIGGER = "misplaced-trigger", Error;
    WRONG_TYPE = "wrong-type", Error;
    INVALID_SPECIALIZATION = "invalid-specialization", Error;
    INVALID_REDEFINITION = "invalid-redefinition", Error;
    INACCESSIBLE_FEATURE = "inaccessible-feature", Error;
    INVALID_END = "invalid-end", Error;
    INVALID_MODIFIER = "invalid-modifier", Error;
    REPEATED_MEMBER = "repeated-member", Error;
    INVALID_CALL = "invalid-call", Error;
    INVALID_OPERAND = "invalid-operand", Error;
    INVALID_METADATA = "invalid-metadata", Error;
    HIDDEN_FEATURE = "hidden-feature", Warning;
    MULTIPLICITY_MISMATCH = "multiplicity-mismatch", Warning;
    NO_INITIAL_STATE = "no-initial-state", Warning;
    UNREACHABLE_STATE = "unreachable-state", Warning;
    DECISION_INTO_JOIN = "decision-into-join", Warning;
    CONTROL_NODE_ARITY = "control-node-arity", Warning;
    FLOW_DIRECTION = "flow-direction", Warning;
    DIMENSION_MISMATCH = "dimension-mismatch", Warning;
    OPERAND_TYPE = "operand-type", Warning;
    UNUSED_IMPORT = "unused-import", Warning;
}
