//! Findings of the rules that a resolved SysML or KerML model must keep.

declare! {
    OVERRIDDEN_VALUE = "overridden-value", Error;
    MISPLACED_TRIGGER = "misplaced-trigger", Error;
}
