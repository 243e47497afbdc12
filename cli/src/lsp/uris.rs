//! URIs to paths and back.

use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::render::NOT_IN_A_PATH;

pub(super) fn uri_of(path: &Path) -> String {
    let resolved = path.components().any(|each| each == Component::ParentDir).then(|| path.canonicalize().ok());
    let absolute = resolved.flatten().or_else(|| std::path::absolute(path).ok()).unwrap_or_else(|| path.to_owned());
    let written = absolute.to_string_lossy().replace(MAIN_SEPARATOR, "/");
    // Windows writes canonical paths with this prefix.
    format!(
        "file:///{}",
        utf8_percent_encode(written.trim_start_matches("//?/").trim_start_matches('/'), NOT_IN_A_PATH)
    )
}

/// None unless it is a `file:` URI.
pub(super) fn path_of(uri: &str) -> Option<PathBuf> {
    let rest = uri.strip_prefix("file:")?;
    let rest = rest
        .strip_prefix("//localhost")
        .or(rest.strip_prefix("//").filter(|rest| rest.starts_with('/')))
        .unwrap_or(rest);
    let path = percent_decode_str(rest).decode_utf8_lossy();
    let has_drive = cfg!(windows) && path.get(2..3) == Some(":");
    Some(PathBuf::from(&path[usize::from(has_drive)..]))
}

/// The canonical path of a file, or the one that it will have once it is saved.
pub(super) fn canonical(path: &Path) -> PathBuf {
    let in_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.to_owned())
}

/// A path that stands for a document which is no file, such as a new one.
pub(super) fn made_up_path(uri: &str, language: &str) -> PathBuf {
    let extension = if matches!(language, "gamma" | "kerml") { language } else { "sysml" };
    Path::new("/<unsaved>").join(format!("{}.{extension}", utf8_percent_encode(uri, NON_ALPHANUMERIC)))
}
