//! Files that each run writes anew. One that somebody else wrote or edited is first saved as `NAME.orig`.
//!
//! A refusal would protect it as well, but would stop every script that formats its results or has older ones.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use pipeline_witness::is_report;

use super::{digest, ensure_writable, write_durably, write_file};
use crate::render::printable;

/// In the folder of a set: a fingerprint of each file that may be replaced.
const LEDGER: &str = ".written";

/// Ends the text with a comment, between these delimiters, by which the next run knows that it is untouched.
pub(crate) fn write_sealed(path: &Path, text: &str, (open, close): (&str, &str)) -> Result<()> {
    let seal = |text: &str| format!("{open} Written by pipeline ({}). {close}", fingerprint(text.as_bytes()));
    let body = text.trim_end();
    let is_ours = |old: &str| {
        let sealed = old.trim_end().rsplit_once('\n');
        old.trim_end() == body || sealed.is_some_and(|(body, last)| last == seal(body.trim_end()).trim_end())
    };
    if let Some(old) = contents(path)?.filter(|old| !is_ours(&String::from_utf8_lossy(old))) {
        save(path, &old)?;
    }
    write_file(path, &format!("{body}\n{}\n", seal(body).trim_end()))
}

/// For a `report.json`, which differs on each run and says itself what wrote it.
pub(crate) fn write_report(path: &Path, report: &str) -> Result<()> {
    if let Some(old) = contents(path)?.filter(|old| !is_report(old)) {
        save(path, &old)?;
    }
    write_file(path, report)
}

/// For formats with no room for a seal. Writes each file that has a text, and removes each that has none.
pub(crate) fn write_set(folder: &Path, files: &[(&str, Option<&str>)]) -> Result<()> {
    let ledger = contents(&folder.join(LEDGER))?.map(|ledger| String::from_utf8_lossy(&ledger).into_owned());
    let mut listed = Vec::new();
    for &(name, text) in files {
        let (path, new) = (folder.join(name), text.map(|text| fingerprint(text.as_bytes())));
        if let Some(old) = contents(&path)? {
            let found = fingerprint(&old);
            let is_listed = ledger.as_ref().is_some_and(|ledger| ledger.contains(&found));
            if is_listed && new.as_ref() != Some(&found) {
                listed.push(found);
            } else if new.as_ref() != Some(&found) && !is_report(&old) {
                save(&path, &old)?;
            }
        }
        listed.extend(new);
    }
    // It lists the old texts with the new, and comes first, so it is true wherever a kill falls.
    if !listed.is_empty() {
        write_file(&folder.join(LEDGER), &(listed.join("\n") + "\n"))?;
    }
    for &(name, text) in files {
        text.map_or_else(|| remove(&folder.join(name)), |text| write_file(&folder.join(name), text))?;
    }
    if files.iter().all(|(_, text)| text.is_none()) { remove(&folder.join(LEDGER)) } else { Ok(()) }
}

/// Version control may change line ends, which is no edit.
fn fingerprint(contents: &[u8]) -> String {
    let unix = contents.contains(&b'\r').then(|| String::from_utf8_lossy(contents).replace("\r\n", "\n"));
    digest(unix.as_ref().map_or(contents, String::as_bytes))[..16].to_owned()
}

/// None if there is nothing to lose.
fn contents(path: &Path) -> Result<Option<Vec<u8>>> {
    let contents = path.is_file().then(|| fs::read(path)).transpose();
    Ok(contents.with_context(|| format!("cannot read {}", path.display()))?.filter(|contents| !contents.is_empty()))
}

fn save(path: &Path, old: &[u8]) -> Result<()> {
    let metadata = fs::metadata(path).and_then(|metadata| ensure_writable(&metadata).map(|()| metadata));
    let metadata = metadata.with_context(|| format!("cannot write {}", path.display()))?;
    let name = |number| path.with_added_extension(if number == 1 { "orig".into() } else { format!("{number}.orig") });
    let is_free = |copy: &_| fs::symlink_metadata(copy).is_err() || fs::read(copy).is_ok_and(|saved| saved == old);
    let copy = (1_u32..).map(name).find(is_free).unwrap_or_default();
    write_durably(&copy, old)?;
    _ = fs::set_permissions(&copy, metadata.permissions());
    let [path, copy] = [path, &copy].map(|path| printable(&path.display().to_string()));
    anstream::eprintln!("warning: {path} is not as pipeline wrote it, so it is saved as {copy}");
    Ok(())
}

fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(()),
        result => result.with_context(|| format!("cannot remove {}", path.display())),
    }
}
