//! SysML v2 and KerML text to a tree of elements. A broken model is ordinary input: the tree holds all that could
//! be read, and the diagnostics say what could not.

mod expression;
mod grammar;
mod kind;
mod lexer;
mod name;
mod tree;
mod words;

pub use expression::{Argument, BinaryOperator, Classification, Expr, ExprKind, UnaryOperator};
pub use kind::Kind;
pub use lexer::{MAX_NESTING, MAX_OPERATOR_CHAIN, unescaped};
pub use name::{Identifier, Joint, Name, Path, Segment, quoted, string_literal};
pub use tree::{Element, Flags, NodeId, Operand, Relation, RelationKind, Role, Slot, Tree, Visibility};
pub use words::{Word, WordKind, keywords, words};

use pipeline_diagnostics::{Diagnostic, FileId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    SysML,
    KerML,
}

impl Language {
    /// Any file that is not named `*.kerml` is read as SysML.
    pub fn of(path: &std::path::Path) -> Self {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("kerml")) {
            Self::KerML
        } else {
            Self::SysML
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct Parse {
    pub tree: Tree,
    pub diagnostics: Vec<Diagnostic>,
}

pub fn parse(file: FileId, text: &str, language: Language) -> Parse {
    grammar::parse(lexer::lex(file, text, language))
}
