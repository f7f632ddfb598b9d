//! The data folder: its lock, and the files in it.

use crate::{EncryptionKey, OpenError};
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

const DATABASE: &str = "hookstep.db";

/// A data folder that this process alone uses, for as long as this value lives.
pub(crate) struct Folder {
    path: PathBuf,
    lock: File,
}

fn at(path: &Path) -> impl Fn(io::Error) -> OpenError {
    |cause| OpenError::Folder { path: path.to_owned(), cause }
}

fn open_private(path: &Path) -> io::Result<File> {
    File::options().create(true).write(true).truncate(false).mode(0o600).open(path)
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
        if path.join(DATABASE).exists() { Self::claim(path) } else { Err(OpenError::NoStore(path.to_owned())) }
    }

    /// The database file. It is made here, because SQLite would let every user read it.
    pub(crate) fn database(&self) -> Result<PathBuf, OpenError> {
        let path = self.path.join(DATABASE);
        open_private(&path).and_then(|_| self.lock.sync_all()).map_err(at(&path))?;
        Ok(path)
    }

    /// The generated encryption key. Only a new store may make one: for any other it would be the wrong key.
    pub(crate) fn encryption_key(&self, store_is_new: bool) -> Result<EncryptionKey, OpenError> {
        let path = self.path.join("encryption.key");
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
