//! Copying a SQLite store to a file, and putting such a copy back. Both block.
//!
//! A generated encryption key travels in a second file, so that the two can be kept apart.

use crate::folder::{self, Folder, at};
use crate::sql::{Durability, Sql, params};
use crate::{EncryptionKey, OpenError, Result, cipher::Cipher, renumber, setup, sqlite::Sqlite};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

pub struct Restored {
    /// Where numbering goes on.
    pub next_number: i64,
    /// The folder that now holds what the backup replaced.
    pub replaced: Option<PathBuf>,
    /// Whether the data folder has the key that opens the store's secrets.
    pub has_key: bool,
}

/// Copies a store, in use or not, to a new file. Returns where the generated key went, if the store uses it.
pub fn backup(data_dir: &Path, to: &Path) -> Result<Option<PathBuf>, OpenError> {
    let (database, key_file) = folder::files_of(data_dir)?;
    let (source, key_copy) = (open_source(&database)?, to.with_added_extension("key"));
    if let Some(taken) = [to, &key_copy].into_iter().find(|path| path.symlink_metadata().is_ok()) {
        return Err(OpenError::Exists(taken.to_owned()));
    }
    let draft = draft_of(to).map_err(at(to))?;
    let key = fitting_key(&key_file, &mut source.copy_to(draft.path())?)?;
    if let Some(key) = &key {
        key_draft(key, &key_copy).and_then(|draft| keep(draft, &key_copy)).map_err(at(&key_copy))?;
    }
    keep(draft, to).map_err(at(to))?;
    Ok(key.map(|_| key_copy))
}

/// Makes a backup the folder's store. Nothing in the folder moves until the new files are whole, and none is deleted.
pub fn restore(data_dir: &Path, from: &Path) -> Result<Restored, OpenError> {
    let source = open_source(from)?;
    if let Some(cause) = source.damage() {
        return Err(OpenError::NotAStore { path: from.to_owned(), cause });
    }
    let folder = Folder::claim(data_dir)?;
    let (database, key_file) = folder.files();
    let draft = draft_of(&database).map_err(at(data_dir))?;
    let mut copy = source.copy_to(draft.path())?;
    copy.upgrade()?;
    copy.begin_write(Durability::Synced)?;
    let next_number = renumber::leap(&mut copy, "SELECT last_delivery FROM tip")?;
    copy.execute("UPDATE tip SET last_delivery = ?1", &params![next_number - 1])?;
    copy.commit()?;

    let has_own_key = fitting_key(&key_file, &mut copy)?.is_some();
    let new_key = if has_own_key { None } else { fitting_key(&from.with_added_extension("key"), &mut copy)? };
    let new_key = new_key.map(|key| key_draft(&key, &key_file)).transpose().map_err(at(data_dir))?;
    let has_key = has_own_key || new_key.is_some();
    drop((source, copy));

    let replaced = folder.set_aside(&format!("replaced-{next_number}"), !has_own_key)?;
    for (draft, path) in new_key.map(|key| (key, &key_file)).into_iter().chain([(draft, &database)]) {
        folder.give_to_owner(draft.as_file());
        keep(draft, path).map_err(at(path))?;
    }
    Ok(Restored { next_number, replaced, has_key })
}

fn open_source(path: &Path) -> Result<Sqlite, OpenError> {
    // SQLite does not say why it cannot read a file.
    File::open(path).and_then(|mut file| io::Read::read(&mut file, &mut [0])).map_err(at(path))?;
    Sqlite::source(&path.canonicalize().map_err(at(path))?)
}

/// The key in this file, if there is one and it opens the store's secrets.
fn fitting_key(path: &Path, store: &mut dyn Sql) -> Result<Option<EncryptionKey>, OpenError> {
    let text = match fs::read(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        text => text.map_err(at(path))?,
    };
    let check = setup::key_check(store)?;
    Ok(String::from_utf8_lossy(&text).parse().ok().filter(|key| Cipher::new(key, &[]).open(&check).is_ok()))
}

/// A file beside `path` that only its owner can read, and that is removed unless it is kept.
fn draft_of(path: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix("hookstep-").suffix(".partial").tempfile_in(folder_of(path)?)
}

fn key_draft(key: &EncryptionKey, path: &Path) -> io::Result<NamedTempFile> {
    let mut draft = draft_of(path)?;
    writeln!(draft, "{}", key.expose()).map(|()| draft)
}

/// Gives a draft its name once it is on disk, and never in place of another file.
fn keep(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    draft.as_file().sync_all()?;
    draft.persist_noclobber(path)?;
    File::open(folder_of(path)?)?.sync_all()
}

fn folder_of(path: &Path) -> io::Result<PathBuf> {
    Ok(std::path::absolute(path)?.parent().ok_or(io::ErrorKind::IsADirectory)?.to_owned())
}
