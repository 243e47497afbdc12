//! The protocol's lines and characters, to byte offsets and back.

use line_index::{LineCol, LineIndex, WideEncoding, WideLineCol};
use pipeline_diagnostics::TextRange;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What a position's `character` counts.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    Utf8,
    Utf16,
}

impl Encoding {
    pub(super) fn agreed(capabilities: &Value) -> Self {
        let mut offered = capabilities["general"]["positionEncodings"].as_array().into_iter().flatten();
        if offered.any(|name| name == Self::Utf8.name()) { Self::Utf8 } else { Self::Utf16 }
    }

    pub(super) fn name(self) -> &'static str {
        if self == Self::Utf8 { "utf-8" } else { "utf-16" }
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Position {
    pub(super) line: u32,
    pub(super) character: u32,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Range {
    pub(super) start: Position,
    pub(super) end: Position,
}

pub(super) struct Lines<'text> {
    text: &'text str,
    index: LineIndex,
    encoding: Encoding,
}

impl<'text> Lines<'text> {
    pub(super) fn new(text: &'text str, encoding: Encoding) -> Self {
        // To the protocol a lone `\r` ends a line too.
        let index = match text.contains('\r') {
            true => LineIndex::new(&text.replace("\r\n", " \n").replace('\r', "\n")),
            false => LineIndex::new(text),
        };
        Self { text, index, encoding }
    }

    /// A position past the end of its line, or of the text, means that end.
    pub(super) fn offset(&self, Position { line, character }: Position) -> u32 {
        let Some(start) = self.index.offset(LineCol { line, col: 0 }).map(usize::from) else {
            return self.text.len() as u32;
        };
        let column = match self.encoding {
            Encoding::Utf8 => Some(character),
            Encoding::Utf16 => {
                self.index.to_utf8(WideEncoding::Utf16, WideLineCol { line, col: character }).map(|place| place.col)
            }
        };
        let rest = &self.text[start..];
        let wanted = &rest[..rest.floor_char_boundary(column.unwrap_or(u32::MAX) as usize)];
        (start + wanted.find(['\r', '\n']).unwrap_or(wanted.len())) as u32
    }

    pub(super) fn position(&self, offset: u32) -> Position {
        let place = self.index.line_col((self.text.floor_char_boundary(offset as usize) as u32).into());
        let wide = (self.encoding == Encoding::Utf16).then(|| self.index.to_wide(WideEncoding::Utf16, place)).flatten();
        Position { line: place.line, character: wide.map_or(place.col, |wide| wide.col) }
    }

    pub(super) fn range(&self, range: TextRange) -> Range {
        Range { start: self.position(range.start), end: self.position(range.end) }
    }

    pub(super) fn bytes(&self, range: Range) -> TextRange {
        let (start, end) = (self.offset(range.start), self.offset(range.end));
        TextRange::new(start.min(end), start.max(end))
    }
}
