//! A file's bytes to text.

use std::fs;
use std::path::Path;

use anyhow::{Result, bail};
use pipeline_diagnostics::{Diagnostic, FileId, TextRange, codes};
use pipeline_model::Format;

const MAX_MEBIBYTES: u64 = 256;

/// What could be read is kept, so that other files still find the names in it.
pub(super) struct Contents {
    pub(super) text: String,
    pub(super) unreadable: Option<Unreadable>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Unreadable {
    message: String,
    range: TextRange,
    help: Option<&'static str>,
}

impl Contents {
    pub(super) fn failed(message: String) -> Self {
        Self { text: String::new(), unreadable: Some(Unreadable { message, range: TextRange::default(), help: None }) }
    }
}

impl Unreadable {
    pub(super) fn diagnostic(&self, file: FileId) -> Diagnostic {
        let diagnostic = Diagnostic::new(codes::UNREADABLE_FILE, self.range.in_file(file), &self.message);
        Diagnostic { help: self.help.map(str::to_owned), ..diagnostic }
    }
}

/// The text of a file that is no model, such as a witness.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let Contents { text, unreadable } = read(path);
    let Some(Unreadable { message, range, help }) = unreadable else { return Ok(text) };
    let line = text[..range.start as usize].matches('\n').count() + 1;
    let line = if text.is_empty() { String::new() } else { format!(" line {line}:") };
    bail!("{}:{line} {message}{}", path.display(), help.map(|help| format!("; {help}")).unwrap_or_default())
}

pub(super) fn read(path: &Path) -> Contents {
    match bytes(path) {
        Ok(bytes) if Format::of(path) == Some(Format::Uml) => {
            pipeline_uml::decode(&bytes).map_or_else(Contents::failed, |text| Contents { text, unreadable: None })
        }
        Ok(bytes) => decode(&bytes),
        Err(reason) => Contents::failed(format!("cannot read this file: {reason}")),
    }
}

fn bytes(path: &Path) -> Result<Vec<u8>, String> {
    let metadata = fs::metadata(path).map_err(|error| error.to_string())?;
    if !metadata.is_file() {
        return Err("it is not an ordinary file".into());
    }
    if metadata.len() > MAX_MEBIBYTES << 20 {
        return Err(format!("it is larger than the limit of {MAX_MEBIBYTES} MiB"));
    }
    fs::read(path).map_err(|error| error.to_string())
}

fn decode(bytes: &[u8]) -> Contents {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        return Contents::failed("this is a binary file, or text that is not UTF-8: it holds NUL bytes".into());
    }
    let unreadable = is_malformed.then(|| text.find(char::REPLACEMENT_CHARACTER)).flatten().map(|start| Unreadable {
        message: "this file is not valid UTF-8".into(),
        range: (start..start + char::REPLACEMENT_CHARACTER.len_utf8()).into(),
        help: Some("save it as UTF-8"),
    });
    Contents { text: text.into_owned(), unreadable }
}
