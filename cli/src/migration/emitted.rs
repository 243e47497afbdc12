//! The files of emitted text, and how they are told from those that a person wrote or edited.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use pipeline_migration::Subject;
use pipeline_model::Database;

use crate::output::digest;
use crate::project::read_text;
use crate::render::printable;

/// How the first line of each file starts. It goes on with a digest of the rest, by which an edit is noticed.
const HEADER: &str = "// Translated from UML by pipeline";

/// The text of an activity's file, if it is translated and the front end accepts it.
pub(crate) fn contents(db: &Database, subject: &Subject) -> Option<String> {
    let translation = subject.translation(db).filter(|translation| translation.errors.is_empty())?;
    Some(with_header(translation.file.text(db)))
}

fn with_header(text: &str) -> String {
    format!("{HEADER} ({}).\n{text}", &digest(text)[..8])
}

/// Fails if writing `path` would lose anything that a person wrote.
pub(crate) fn ensure_unedited(path: &Path, advice: &str) -> Result<()> {
    let is_ours = |text: String| text.split_once('\n').is_some_and(|(_, rest)| with_header(rest) == text);
    let is_unedited = !path.exists() || read_text(path).is_ok_and(|text| is_ours(text.replace("\r\n", "\n")));
    ensure!(is_unedited, "{} is not as pipeline wrote it, so it is not replaced: {advice}", path.display());
    Ok(())
}

/// A unified diff, or `None` if the two differ in nothing but line ends.
pub(crate) fn difference(path: &Path, stored: &str, emitted: &str) -> Option<String> {
    let (stored, path) = (stored.replace("\r\n", "\n"), path.display());
    let diff = similar::TextDiff::from_lines(stored.as_str(), emitted);
    let text = diff.unified_diff().header(&format!("{path} (stored)"), &format!("{path} (emitted now)")).to_string();
    (stored != emitted).then(|| text.lines().map(|line| format!("{}\n", printable(line))).collect())
}

/// They are never removed, since people edit what is emitted.
pub(crate) fn stale_files(out: &Path, emitted: &BTreeSet<&str>) -> Vec<String> {
    let paths = fs::read_dir(out)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| !emitted.contains(entry.file_name().to_string_lossy().as_ref()));
    let is_ours = |path: &PathBuf| {
        path.extension().is_some_and(|extension| extension == "sysml")
            && read_text(path).is_ok_and(|text| text.starts_with(HEADER))
    };
    let mut stale: Vec<String> =
        paths.map(|entry| entry.path()).filter(is_ours).map(|path| path.display().to_string()).collect();
    stale.sort();
    stale
}
