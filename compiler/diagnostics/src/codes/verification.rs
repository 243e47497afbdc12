//! Findings of `verify` and `replay`.

declare! {
    FAILED_CASE = "failed-case", Error;
    FAILED_STEP = "failed-step", Error;
    INVALID_WITNESS = "invalid-witness", Error;
    NOT_VERIFIABLE = "not-verifiable", Warning;
    UNDECIDED = "undecided", Warning;
    EMPTY_PASS = "empty-pass", Warning;
    UNDECLARED_INPUT = "undeclared-input", Warning;
    UNWRITTEN_TRACE = "unwritten-trace", Warning;
    NEVER_ACTIVE = "never-active", Warning;
    NEVER_FIRES = "never-fires", Warning;
    ALWAYS_LOST = "always-lost", Warning;
    NEVER_LEFT = "never-left", Warning;
}
