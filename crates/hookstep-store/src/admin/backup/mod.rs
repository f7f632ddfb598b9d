//! Copying a SQLite store to a file, and putting such a copy back.
//!
//! A generated encryption key travels in a second file, so that the two can be kept apart.

mod inspection;
mod restore;
mod revocations;

pub use restore::{Restored, restore};
pub use revocations::{LiveKeys, NamedKey, Upheld, live_keys};

use crate::engine::cipher::{Cipher, EncryptionKey};
use crate::engine::folder;
use crate::engine::folder::at;
use crate::engine::settings;
use crate::engine::sql::Sql;
use crate::engine::sqlite::Sqlite;
use crate::engine::staging;
use crate::error::{Error, OpenError, Result};
use staging::StagingDir;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

pub struct BackedUp {
    /// Where the generated key went, if the store uses it.
    pub key_copy: Option<PathBuf>,
    /// The store's first damage, if it has some that could be copied. Such a backup is better than none.
    pub damage: Option<OpenError>,
}

/// Copies a store, in use or not, to a new file. The store is only read, and the copy has its format.
///
/// If `stop` comes first, nothing is left.
pub async fn backup(data_dir: &Path, to: &Path, stop: impl Future<Output = ()>) -> Result<BackedUp, OpenError> {
    let (database, key_file) = folder::files_of(data_dir)?;
    let key_copy = to.with_added_extension("key");
    if let Some(taken) = [to, &key_copy].into_iter().find(|path| path.symlink_metadata().is_ok()) {
        return Err(OpenError::Exists(taken.to_owned()));
    }
    let drafts = staging::folder_of(to).and_then(|folder| StagingDir::within(&folder)).map_err(at(to))?;
    let (draft, key_draft) = (drafts.file().map_err(at(to))?, drafts.file().map_err(at(to))?);

    let path = draft.path().to_owned();
    let copy = move || copy(&database, &key_file, &path).map_err(|error| error.in_file(&database));
    let (key, damage) = unless_stopped(stop, copy).await?;

    if let Some(key) = &key {
        write_key(key, &key_draft).and_then(|()| staging::keep(key_draft, &key_copy)).map_err(at(&key_copy))?;
    }
    staging::keep(draft, to).map_err(at(to))?;
    Ok(BackedUp { key_copy: key.map(|_| key_copy), damage })
}

fn copy(database: &Path, key_file: &Path, to: &Path) -> Result<(Option<EncryptionKey>, Option<OpenError>), OpenError> {
    let source = open_source(database)?;
    let damaged_page = source.damage();
    let mut copy = source.copy_to(to)?;
    // `restore` would refuse it.
    if damaged_page.is_some() && copy.damage().is_some() {
        return Err(Error::damaged("page").into());
    }
    let key = fitting_key(read_key(key_file)?, &mut copy)?;
    let damage = match damaged_page.map_or_else(|| inspection::inspect(&mut copy), |_| Err(Error::damaged("page"))) {
        Err(damage @ Error::Damaged(_)) => Some(OpenError::from(damage).in_file(database)),
        inspected => inspected.map(|()| None)?,
    };
    drop(copy);
    sync(to)?;
    Ok((key, damage))
}

/// Work that is given up runs on until the process ends, so it must write to nothing but drafts.
async fn unless_stopped<T: Send + 'static>(
    stop: impl Future<Output = ()>,
    work: impl FnOnce() -> Result<T, OpenError> + Send + 'static,
) -> Result<T, OpenError> {
    tokio::select! {
        biased;
        () = stop => Err(OpenError::Interrupted),
        done = tokio::task::spawn_blocking(work) => done.map_err(Error::unavailable)?,
    }
}

fn open_source(path: &Path) -> Result<Sqlite, OpenError> {
    // SQLite does not say why it cannot read a file.
    File::open(path).and_then(|mut file| io::Read::read(&mut file, &mut [0])).map_err(at(path))?;
    Sqlite::source(&path.canonicalize().map_err(at(path))?)
}

fn sync(path: &Path) -> Result<(), OpenError> {
    File::open(path).and_then(|file| file.sync_all()).map_err(at(path))
}

/// `None` if there is no such file, or no key in it.
fn read_key(path: &Path) -> Result<Option<EncryptionKey>, OpenError> {
    match fs::read(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        text => Ok(String::from_utf8_lossy(&text.map_err(at(path))?).parse().ok()),
    }
}

fn write_key(key: &EncryptionKey, draft: &NamedTempFile) -> io::Result<()> {
    writeln!(draft.as_file(), "{}", key.expose())?;
    draft.as_file().sync_all()
}

/// The one of these keys that opens the store's secrets.
fn fitting_key(
    keys: impl IntoIterator<Item = EncryptionKey>,
    store: &mut dyn Sql,
) -> Result<Option<EncryptionKey>, Error> {
    let check = settings::key_check(store)?;
    Ok(keys.into_iter().find(|key| Cipher::new(key, &[]).open(&check).is_ok()))
}
