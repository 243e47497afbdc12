//! Places in source text, as byte offsets.

use std::ops::Range;

/// One source text. Whoever loads the files hands these out, and never reuses one for another path. Their order is
/// that of loading, which differs under `--watch`, so no result may depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub u32);

/// Bytes `start..end` of a text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TextRange {
    pub start: u32,
    pub end: u32,
}

impl TextRange {
    pub fn new(start: u32, end: u32) -> Self {
        Self { start, end }
    }

    pub fn empty(at: u32) -> Self {
        Self::new(at, at)
    }

    /// The least range that holds both.
    pub fn cover(self, other: Self) -> Self {
        Self::new(self.start.min(other.start), self.end.max(other.end))
    }

    pub fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    pub fn bytes(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn in_file(self, file: FileId) -> Span {
        Span { file, range: self }
    }
}

/// Offsets fit, since the limit on a file's size is far below 4 GiB.
impl From<Range<usize>> for TextRange {
    fn from(bytes: Range<usize>) -> Self {
        Self::new(bytes.start as u32, bytes.end as u32)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub file: FileId,
    pub range: TextRange,
}
