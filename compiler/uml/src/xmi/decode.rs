//! From the bytes of a file to the text of its XMI.

use std::io::{Cursor, Read};

use encoding_rs::{Encoding, UTF_8};

/// Unpacked XMI larger than this is refused.
const MOST_BYTES: u64 = 1 << 30;

/// Unpacks a MagicDraw archive, and decodes as the XML declaration says. Positions refer to the result.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    if bytes.starts_with(b"PK") {
        return unpack(bytes).map_err(|error| format!("the archive cannot be unpacked: {error}"));
    }
    let (text, encoding, malformed) = declared_encoding(bytes)?.decode(bytes);
    if malformed {
        let line = text.split('\u{fffd}').next().unwrap_or_default().matches('\n').count() + 1;
        return Err(format!("line {line} is not {}: name the right encoding in the XML declaration", encoding.name()));
    }
    Ok(text.into_owned())
}

fn declared_encoding(bytes: &[u8]) -> Result<&'static Encoding, String> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(200)]);
    let declaration = start.trim_start().strip_prefix("<?xml").and_then(|rest| rest.split("?>").next());
    let label = declaration.and_then(|text| text.split_once("encoding")?.1.split(['"', '\'']).nth(1));
    let Some(label) = label else { return Ok(UTF_8) };
    // A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    let encoding = Encoding::for_label(label.as_bytes()).map(Encoding::output_encoding);
    encoding.ok_or_else(|| format!("the XML declaration names an unknown encoding, `{label}`"))
}

/// An archive keeps a project's shared packages in an entry of their own. The two entries are set side by side in one
/// document, since they refer to each other.
fn unpack(bytes: &[u8]) -> Result<String, Box<dyn std::error::Error>> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    let entries = ["com.nomagic.magicdraw.uml_model.model", "com.nomagic.magicdraw.uml_model.shared_model"];
    let mut names: Vec<String> =
        entries.iter().filter(|name| archive.index_for_name(name).is_some()).map(|name| name.to_string()).collect();
    if names.is_empty() {
        let is_model = |name: &String| [".mdxml", ".xml", ".xmi"].iter().any(|ending| name.ends_with(ending));
        names.extend(archive.file_names().flatten().map(String::from).find(is_model));
    }
    let sizes = names.iter().map(|name| archive.by_name(name).map(|entry| entry.size()));
    if sizes.collect::<Result<Vec<_>, _>>()?.into_iter().fold(0, u64::saturating_add) > MOST_BYTES {
        return Err("its model is larger than the limit of 1 GiB".into());
    }
    let mut texts = Vec::new();
    for name in &names {
        let entry = archive.by_name(name)?;
        let mut content = Vec::new();
        entry.take(MOST_BYTES).read_to_end(&mut content)?;
        if content.starts_with(b"PK") {
            return Err(format!("`{name}` is not XML").into());
        }
        texts.push(decode(&content)?);
    }
    match texts.as_mut_slice() {
        [] => Err("it holds no MagicDraw model".into()),
        [only] => Ok(std::mem::take(only)),
        several => {
            let bodies = several.iter().map(|text| without_declaration(text));
            Ok(format!("<archive>{}</archive>\n", bodies.collect::<String>()))
        }
    }
}

fn without_declaration(text: &str) -> &str {
    text.strip_prefix("<?xml").and_then(|rest| rest.split_once("?>")).map_or(text, |(_, body)| body)
}
