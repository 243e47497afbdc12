//! Findings about UML files, and about their translation.

declare! {
    MALFORMED_XMI = "malformed-xmi", Error;
    NOT_UML = "not-uml", Warning;
    DANGLING_REFERENCE = "dangling-reference", Error;
    UNTRANSLATABLE = "untranslatable", Error;
    OPAQUE_CONSTRUCT = "opaque-construct", Warning;
    INEXACT_TRANSLATION = "inexact-translation", Warning;
    UNFED_PIN = "unfed-pin", Warning;
    STALE_RECORD = "stale-record", Error;
}
