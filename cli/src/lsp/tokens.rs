//! The protocol's numbers for each class of word, and semantic tokens.

use pipeline_diagnostics::TextRange;
use pipeline_editor::Class;
use pipeline_model::File;
use serde_json::{Value, json};

use super::positions::Position;
use super::view::View;

/// Each class with its token type, its `SymbolKind` and its `CompletionItemKind`.
const CLASSES: [(Class, &str, u8, u8); 18] = [
    (Class::Package, "namespace", 4, 9),
    (Class::Definition, "class", 5, 7),
    (Class::DataType, "struct", 23, 22),
    (Class::Interface, "interface", 11, 8),
    (Class::Enumeration, "enum", 10, 13),
    (Class::EnumerationValue, "enumMember", 22, 20),
    (Class::Behavior, "function", 12, 3),
    (Class::Step, "method", 6, 2),
    (Class::State, "type", 19, 21),
    (Class::Event, "event", 24, 23),
    (Class::Attribute, "property", 7, 10),
    (Class::Parameter, "parameter", 13, 6),
    (Class::Usage, "variable", 8, 5),
    (Class::Metadata, "decorator", 20, 18),
    (Class::Keyword, "keyword", 20, 14),
    (Class::Number, "number", 16, 12),
    (Class::String, "string", 15, 12),
    (Class::Comment, "comment", 15, 1),
];

fn place(class: Class) -> usize {
    CLASSES.iter().position(|&(each, ..)| each == class).expect("every class is listed")
}

pub(super) fn symbol_kind(class: Class) -> u8 {
    CLASSES[place(class)].2
}

pub(super) fn completion_kind(class: Class) -> u8 {
    CLASSES[place(class)].3
}

pub(super) fn legend() -> Value {
    json!({"tokenTypes": CLASSES.map(|(_, name, ..)| name), "tokenModifiers": ["declaration", "defaultLibrary"]})
}

/// Few editors take a token that spans lines, so each line of one is a token.
pub(super) fn semantic_tokens(view: &View, file: File) -> Value {
    let (text, lines) = (file.text(&view.db), view.lines(file));
    let (mut data, mut last) = (Vec::new(), Position::default());
    for token in pipeline_editor::tokens(&view.db, file) {
        let modifiers = u32::from(token.is_declaration) | u32::from(token.is_library) << 1;
        let mut offset = token.range.start;
        for line in text[token.range.bytes()].split(['\n', '\r']) {
            let range = lines.range(TextRange::new(offset, offset + line.len() as u32));
            offset += line.len() as u32 + 1;
            if !line.is_empty() {
                let (start, length) = (range.start, range.end.character - range.start.character);
                let column = start.character - if start.line == last.line { last.character } else { 0 };
                data.extend([start.line - last.line, column, length, place(token.class) as u32, modifiers]);
                last = start;
            }
        }
    }
    json!({"data": data})
}
