//! The Gamma statechart language and its trace sub-language. Every function is pure, and a broken model is ordinary
//! input: it gives a tree of what parsed, together with diagnostics.

pub mod ast;
mod lexer;
mod lower;
mod names;
pub mod navigation;
mod parser;
mod rules;
mod scenario;

use pipeline_diagnostics::FileId;
use pipeline_ir::CaseHeading;

pub use lower::{lower, lower_component};
pub use parser::parse;
pub use rules::{check_model, check_trace, find_case};
pub use scenario::scenario;

pub fn heading(id: FileId, file: &ast::File, case: &ast::Case) -> CaseHeading {
    let name = file.package.iter().chain([&case.name]).map(|name| name.text.clone()).collect();
    CaseHeading { name, span: case.name.range.in_file(id) }
}
