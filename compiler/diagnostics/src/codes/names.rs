//! Findings of name resolution.

declare! {
    UNRESOLVED_NAME = "unresolved-name", Error;
    INACCESSIBLE_NAME = "inaccessible-name", Error;
    WRONG_KIND = "wrong-kind", Error;
    AMBIGUOUS_NAME = "ambiguous-name", Warning;
    DUPLICATE_NAME = "duplicate-name", Warning;
}
