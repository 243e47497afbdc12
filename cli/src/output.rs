//! Writes the files that commands produce, so that a kill or a full disk leaves each old or new.

mod generated;

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

pub(crate) use self::generated::{write_report, write_sealed, write_set};

/// As in Linux.
const MOST_LINKS: usize = 40;

/// For what can be made again. Whatever the file held is gone, so the caller must know that it may go.
pub(crate) fn write_file(path: &Path, text: &str) -> Result<()> {
    replace(path, text.as_bytes(), |_| Ok(()))
}

/// For what people keep, such as a baseline. It is on the disk before the old text goes, so a power cut spares one.
pub(crate) fn write_durably(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace(path, contents.as_ref(), File::sync_all)
}

/// Keeps a folder out of version control, unless it has rules already.
pub(crate) fn ignore_folder(folder: &Path) -> Result<()> {
    let rules = folder.join(".gitignore");
    if rules.exists() { Ok(()) } else { write_file(&rules, "*\n") }
}

/// SHA-256, in hexadecimal.
pub(crate) fn digest(contents: impl AsRef<[u8]>) -> String {
    Sha256::digest(contents).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Replaces the file in one move, and makes its folders. A link stays a link, and a file keeps its permissions.
fn replace(path: &Path, contents: &[u8], finish: fn(&File) -> io::Result<()>) -> Result<()> {
    let write = || {
        let old = fs::metadata(path).ok();
        match &old {
            // A rename would put a file in the place of a pipe or a device.
            Some(old) if !old.is_file() => return fs::write(path, contents),
            Some(old) if old.len() == contents.len() as u64 && fs::read(path)? == contents => return Ok(()),
            Some(old) => ensure_writable(old)?,
            None => {}
        }
        let target = link_target(path)?;
        let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // It is hidden and no model, so one that a kill leaves behind is never read. `make_in` heeds the umask.
        let mut file = tempfile::Builder::new().prefix(".pipeline-").make_in(folder, |path| File::create_new(path))?;
        old.iter().try_for_each(|old| inherit(file.as_file(), old))?;
        file.as_file_mut().write_all(contents)?;
        finish(file.as_file())?;
        file.persist(&target).map(drop).map_err(|error| error.error)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// A rename asks only the folder's leave.
fn ensure_writable(file: &Metadata) -> io::Result<()> {
    if file.permissions().readonly() {
        Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"))
    } else {
        Ok(())
    }
}

fn inherit(file: &File, old: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, but any member may keep its group.
        _ = fchown(file, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(file, None, Some(old.gid())));
    }
    // Some file systems have one mode for all files, and refuse to set it.
    if file.metadata()?.permissions() == old.permissions() { Ok(()) } else { file.set_permissions(old.permissions()) }
}

/// Unlike `canonicalize`, this also follows a link to a file that is not there yet.
fn link_target(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("it is a loop of symbolic links"))
}
