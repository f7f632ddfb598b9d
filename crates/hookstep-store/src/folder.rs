//! The data folder: its lock, and the files in it.

use crate::{EncryptionKey, OpenError};
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

const DATABASE: &str = "hookstep.db";
pub const KEY_FILE: &str = "encryption.key";

/// A data folder that this process alone uses, for as long as this value lives.
pub(crate) struct Folder {
    path: PathBuf,
    lock: File,
}

pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> OpenError {
    |cause| OpenError::Folder { path: path.to_owned(), cause }
}

fn open_private(path: &Path) -> io::Result<File> {
    File::options().create(true).write(true).truncate(false).mode(0o600).open(path)
}

/// The paths of the database and the generated key, in a folder that holds a store and may be in use.
pub(crate) fn files_of(path: &Path) -> Result<(PathBuf, PathBuf), OpenError> {
    let database = path.join(DATABASE);
    if database.try_exists().map_err(at(path))? {
        Ok((database, path.join(KEY_FILE)))
    } else {
        Err(OpenError::NoStore(path.to_owned()))
    }
}

impl Folder {
    pub(crate) fn claim(path: &Path) -> Result<Self, OpenError> {
        DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(at(path))?;
        let lock = File::open(path).map_err(at(path))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path: path.to_owned(), lock }),
            Err(TryLockError::WouldBlock) => Err(OpenError::InUse(path.to_owned())),
            Err(TryLockError::Error(cause)) => Err(at(path)(cause)),
        }
    }

    pub(crate) fn claim_existing(path: &Path) -> Result<Self, OpenError> {
        files_of(path).and_then(|_| Self::claim(path))
    }

    /// Where the database and the generated key belong.
    pub(crate) fn files(&self) -> (PathBuf, PathBuf) {
        (self.path.join(DATABASE), self.path.join(KEY_FILE))
    }

    /// Moves the database, and perhaps the key, into a new folder within this one. `None` if there was nothing to move.
    pub(crate) fn set_aside(&self, name: &str, with_key: bool) -> Result<Option<PathBuf>, OpenError> {
        let database = ["", "-wal", "-shm"].map(|suffix| format!("{DATABASE}{suffix}"));
        let files = database.iter().map(String::as_str).chain(with_key.then_some(KEY_FILE));
        let files = Vec::from_iter(files.filter(|file| self.path.join(file).exists()));
        if files.is_empty() {
            return Ok(None);
        }
        let aside = self.path.join(name);
        DirBuilder::new().mode(0o700).create(&aside).map_err(at(&aside))?;
        files.iter().try_for_each(|file| fs::rename(self.path.join(file), aside.join(file))).map_err(at(&aside))?;
        File::open(&aside)
            .and_then(|aside| aside.sync_all())
            .and_then(|()| self.lock.sync_all())
            .map_err(at(&aside))?;
        Ok(Some(aside))
    }

    /// A file that root makes here must be the server's to open. For any other user this fails, and is not needed.
    pub(crate) fn give_to_owner(&self, file: &File) {
        let _ = self.lock.metadata().and_then(|folder| fchown(file, Some(folder.uid()), Some(folder.gid())));
    }

    /// The database file. It is made here, because SQLite would let every user read it.
    pub(crate) fn database(&self) -> Result<PathBuf, OpenError> {
        let path = self.path.join(DATABASE);
        open_private(&path).and_then(|_| self.lock.sync_all()).map_err(at(&path))?;
        Ok(path)
    }

    /// The generated encryption key. Only a new store may make one: for any other it would be the wrong key.
    pub(crate) fn encryption_key(&self, store_is_new: bool) -> Result<EncryptionKey, OpenError> {
        let path = self.path.join(KEY_FILE);
        match fs::read_to_string(&path) {
            Ok(text) => text.parse().map_err(|cause| at(&path)(io::Error::other(cause))),
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(at(&path)(cause)),
            Err(_) if store_is_new => self.generate_key(&path).map_err(at(&path)),
            Err(_) => Err(OpenError::MissingKey(path)),
        }
    }

    /// The key is whole and on disk before anything is sealed with it.
    fn generate_key(&self, path: &Path) -> io::Result<EncryptionKey> {
        let (key, draft) = (EncryptionKey::generate(), path.with_extension("new"));
        let mut file = open_private(&draft)?;
        writeln!(file, "{}", key.expose())?;
        file.sync_all()?;
        fs::rename(draft, path)?;
        self.lock.sync_all()?;
        Ok(key)
    }
}
