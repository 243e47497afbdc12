//! The Gamma statechart language and its trace sub-language. Every function is pure, and a broken model is ordinary
//! input: it gives a tree of what parsed, together with diagnostics.

pub mod ast;
mod lexer;
mod lower;
mod model;
mod names;
pub mod navigation;
mod parser;
mod rules;
mod scenario;

pub use lower::{lower, lower_component};
pub use model::{Model, find_case};
pub use parser::parse;
pub use rules::{check_model, check_trace};
pub use scenario::scenario;
