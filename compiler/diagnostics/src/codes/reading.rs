//! Findings about a file as a whole.

declare! {
    UNREADABLE_FILE = "unreadable-file", Error;
    INTERNAL_ERROR = "internal-error", Error;
}
