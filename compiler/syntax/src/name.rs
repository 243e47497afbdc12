//! Names, and the paths that refer to elements by name.

use std::borrow::Cow;
use std::fmt::{self, Write};

use internment::Intern;
use pipeline_diagnostics::TextRange;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Language;
use crate::lexer::Token;

/// A name without its quotes and escapes. Equality and hashing compare an address, so hash order differs between runs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Name(Intern<Box<str>>);

impl Name {
    pub fn new(text: &str) -> Self {
        Self(Intern::from_ref(text))
    }

    pub fn as_str(self) -> &'static str {
        self.0.as_ref()
    }
}

/// The name as it is written in SysML, with quotes if it needs them.
impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&quoted(self.as_str(), Language::SysML))
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&str>::deserialize(deserializer).map(Self::new)
    }
}

/// Source text that reads back as exactly the name `text`.
pub fn quoted(text: &str, language: Language) -> Cow<'_, str> {
    let is_basic = text.starts_with(|first: char| !first.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_basic && text != "new" && Token::keyword(text, language).is_none() {
        return Cow::Borrowed(text);
    }
    Cow::Owned(enclosed(text, '\''))
}

/// Source text that reads back as exactly the string `text`.
pub fn string_literal(text: &str) -> String {
    enclosed(text, '"')
}

fn enclosed(text: &str, quote: char) -> String {
    let mut written = String::from(quote);
    for character in text.chars() {
        match character {
            '\u{8}' => written.push_str("\\b"),
            '\u{c}' => written.push_str("\\f"),
            _ if character == quote || "\\\n\r\t".contains(character) => written.extend(character.escape_default()),
            _ => written.push(character),
        }
    }
    written.push(quote);
    written
}

/// A name where it is declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identifier {
    pub name: Name,
    pub range: TextRange,
}

/// What stands before a segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Joint {
    Start,
    /// `$::`, at the start.
    Global,
    /// `::`
    Scope,
    /// `.`
    Dot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    pub joint: Joint,
    pub name: Name,
    pub range: TextRange,
}

/// A qualified name or a chain of them, such as `Lamp::bulb.filament`. It is never empty.
#[derive(Clone, PartialEq, Eq)]
pub struct Path {
    pub segments: Box<[Segment]>,
}

impl Path {
    pub fn first(&self) -> &Segment {
        &self.segments[0]
    }

    pub fn last(&self) -> &Segment {
        &self.segments[self.segments.len() - 1]
    }

    pub fn range(&self) -> TextRange {
        self.first().range.cover(self.last().range)
    }

    pub fn is_chain(&self) -> bool {
        self.segments.iter().skip(1).any(|segment| segment.joint == Joint::Dot)
    }

    /// The qualified names between the dots.
    pub fn steps(&self) -> impl Iterator<Item = &[Segment]> {
        self.segments.chunk_by(|_, next| next.joint != Joint::Dot)
    }

    /// The same path wherever it stands, so that moving it leaves a summary equal.
    pub fn without_positions(&self) -> Self {
        let segments = self.segments.iter().map(|segment| Segment { range: TextRange::default(), ..*segment });
        Self { segments: segments.collect() }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for segment in &self.segments {
            match segment.joint {
                Joint::Start => {}
                Joint::Global => formatter.write_str("$::")?,
                Joint::Scope => formatter.write_str("::")?,
                Joint::Dot => formatter.write_char('.')?,
            }
            segment.name.fmt(formatter)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Path {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
