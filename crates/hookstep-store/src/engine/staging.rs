//! Files that get their names only once they are whole.
//!
//! They are written in a folder of their own beside their destination. It is locked while its process lives, so the
//! next one to come by can tell that a killed process left it.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use tempfile::{Builder, NamedTempFile, TempDir};

const PREFIX: &str = "hookstep-";
const SUFFIX: &str = ".partial";

/// Whatever is still in it is removed when it is dropped.
pub(crate) struct StagingDir {
    folder: TempDir,
    _lock: File,
}

impl StagingDir {
    pub(crate) fn within(parent: &Path) -> io::Result<Self> {
        sweep(parent);
        let private = fs::Permissions::from_mode(0o700);
        let folder = Builder::new().prefix(PREFIX).suffix(SUFFIX).permissions(private).tempdir_in(parent)?;
        Ok(Self { _lock: lock(folder.path())?, folder })
    }

    /// An empty file that only its owner can read.
    pub(crate) fn file(&self) -> io::Result<NamedTempFile> {
        NamedTempFile::new_in(&self.folder)
    }
}

/// A file of its own, since over NFS a lock on a database would get in the way of SQLite's.
fn lock(folder: &Path) -> io::Result<File> {
    let file = File::create(folder.join("lock"))?;
    file.try_lock()?;
    Ok(file)
}

/// Removes the drafts that killed processes left in this folder.
pub(crate) fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let is_draft = name.to_str().is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX));
        if is_draft
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
            && let Ok(_lock) = lock(&entry.path())
            && let Err(error) = fs::remove_dir_all(entry.path())
        {
            tracing::warn!(%error, "cannot remove the unfinished {}", entry.path().display());
        }
    }
}

/// Gives a synced draft its name, and never in place of another file.
pub(crate) fn keep(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    draft.persist_noclobber(path)?;
    File::open(folder_of(path)?)?.sync_all()
}

pub(crate) fn folder_of(path: &Path) -> io::Result<PathBuf> {
    Ok(std::path::absolute(path)?.parent().ok_or(io::ErrorKind::IsADirectory)?.to_owned())
}
