//! Pictures of behaviour, and of witnesses.
//!
//! A program becomes a [`Diagram`] of nested nodes and edges, and a witness a [`Sequence`]. Neither has coordinates or
//! markup: each notation has a writer of its own, and only the writers escape text.

mod actions;
mod diagram;
mod dot;
mod labels;
mod layout;
mod machines;
mod mermaid;
mod page;
mod sequence;
mod svg;
mod text;

pub use diagram::Diagram;
pub use labels::Model;
pub use layout::TooLarge;
pub use page::{Chart, Entry, Run, page};
pub use sequence::Sequence;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    Svg,
    Mermaid,
    Dot,
}

impl Notation {
    /// What stands before and after a comment of one line.
    pub fn comment(self) -> (&'static str, &'static str) {
        match self {
            Self::Svg => ("<!--", "-->"),
            Self::Mermaid => ("%%", ""),
            Self::Dot => ("//", ""),
        }
    }
}

impl Diagram {
    /// Only SVG is laid out here, and so only it can fail.
    pub fn write(&self, notation: Notation) -> Result<String, TooLarge> {
        Ok(match notation {
            Notation::Svg => svg::diagram(self, &layout::lay_out(self)?),
            Notation::Mermaid => mermaid::diagram(self),
            Notation::Dot => dot::diagram(self),
        })
    }
}

impl Sequence {
    pub fn write(&self, notation: Notation) -> String {
        match notation {
            Notation::Svg => svg::sequence(self),
            Notation::Mermaid => mermaid::sequence(self),
            Notation::Dot => dot::sequence(self),
        }
    }
}
