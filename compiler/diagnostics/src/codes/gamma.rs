//! Findings in Gamma models and traces.

declare! {
    GAMMA_DIALECT = "gamma-dialect", Error;
    TYPE_MISMATCH = "type-mismatch", Error;
    INVALID_GAMMA_TRANSITION = "invalid-gamma-transition", Error;
    INVALID_GAMMA_CONNECTION = "invalid-gamma-connection", Error;
    WRONG_EVENT_DIRECTION = "wrong-event-direction", Error;
    RECURSIVE_COMPONENT = "recursive-component", Error;
    MISSING_ENTRY_TRANSITION = "missing-entry-transition", Warning;
    MIXED_LOGIC = "mixed-logic", Warning;
    INVALID_PROPERTY = "invalid-property", Error;
    INVALID_TRACE_PATH = "invalid-trace-path", Error;
    INVALID_TRACE_EVENT = "invalid-trace-event", Error;
    INVALID_TRACE_VALUE = "invalid-trace-value", Error;
    UNKNOWN_TRACE_TRANSITION = "unknown-trace-transition", Error;
    AMBIGUOUS_TRACE_TRANSITION = "ambiguous-trace-transition", Error;
}
