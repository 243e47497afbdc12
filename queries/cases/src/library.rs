//! The cases of a file for the token semantics, which checks all that `run` does, and which Gamma does not have.

use pipeline_diagnostics::{Diagnostic, codes};
use pipeline_ir::{CaseHeading, Language};
use pipeline_model::{Db, File, Format};

use crate::{Blocked, Cases, cases, sysml};

#[salsa::tracked]
pub fn library_cases(db: &dyn Db, file: File) -> Cases {
    if let Format::Text(_) = file.format(db) {
        return sysml::cases(db, file, true);
    }
    let refuse = |heading: &CaseHeading| {
        let reason = Diagnostic::new(codes::NOT_VERIFIABLE, heading.span, "a Gamma model has no token semantics");
        let reasons = vec![reason.with_help("verify it without `--semantics library`")];
        Blocked { heading: heading.clone(), language: Language::Gamma, is_error: false, reasons }
    };
    Cases { groups: Vec::new(), blocked: cases(db, file).headings().into_iter().map(refuse).collect() }
}
