//! Findings of the parsers.

declare! {
    SYNTAX_ERROR = "syntax-error", Error;
    OUTDATED_SYNTAX = "outdated-syntax", Error;
    MISPLACED_MEMBER = "misplaced-member", Error;
    NONSTANDARD_NOTATION = "nonstandard-notation", Warning;
    RUNAWAY_COMMENT = "runaway-comment", Warning;
    LIMIT_EXCEEDED = "limit-exceeded", Error;
}
