//! The data folder: its lock, and the files in it.

use crate::engine::cipher::EncryptionKey;
use crate::engine::key_hash::KeyHash;
use crate::engine::staging;
use crate::error::{Error, OpenError, Result};
use hookstep_core::time::Timestamp;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

pub const DATABASE_FILE: &str = "hookstep.db";
pub const KEY_FILE: &str = "encryption.key";
const OPERATOR_KEY_FILE: &str = "operator.key";
const NOTES_FILE: &str = "hookstep.db-notes";
/// The database, and the files that are kept beside it.
const DATABASE_FILES: [&str; 4] = [DATABASE_FILE, "hookstep.db-wal", "hookstep.db-shm", NOTES_FILE];
const SET_ASIDE_PREFIX: &str = "replaced-";
/// While this file is there, the store has gone on in PostgreSQL.
const MOVED: &str = "moved-to-postgres";
/// While this file is there, the folder has no whole store. It names the folder that the old one is moving to.
const RESTORING: &str = "restore-unfinished";

/// A data folder that this process alone uses, for as long as this value lives.
pub(crate) struct Folder {
    path: PathBuf,
    lock: File,
}

pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> OpenError {
    |cause| OpenError::Folder { path: path.to_owned(), cause }
}

pub(crate) fn open_private(path: &Path) -> io::Result<File> {
    File::options().create(true).write(true).truncate(false).mode(0o600).open(path)
}

/// Writes a file that only its owner can read. It is whole and on disk before it has its name.
pub fn write_private(path: &Path, line: &str) -> io::Result<()> {
    let draft = path.with_extension("new");
    let mut file = open_private(&draft)?;
    file.set_len(0)?;
    writeln!(file, "{line}")?;
    file.sync_all()?;
    fs::rename(draft, path)?;
    File::open(staging::folder_of(path)?)?.sync_all()
}

/// The paths of the database and the generated key, in a folder that holds a store and may be in use.
pub(crate) fn files_of(path: &Path) -> Result<(PathBuf, PathBuf), OpenError> {
    refuse_if(path, MOVED, OpenError::Moved)?;
    require_store(path)?;
    Ok((path.join(DATABASE_FILE), path.join(KEY_FILE)))
}

fn require_store(path: &Path) -> Result<(), OpenError> {
    refuse_if(path, RESTORING, OpenError::HalfRestored)?;
    let exists = path.join(DATABASE_FILE).try_exists().map_err(at(path))?;
    if exists { Ok(()) } else { Err(OpenError::NoStore(path.to_owned())) }
}

fn refuse_if(path: &Path, marker: &str, refusal: fn(PathBuf) -> OpenError) -> Result<(), OpenError> {
    let marker = path.join(marker);
    if marker.try_exists().map_err(at(path))? { Err(refusal(marker)) } else { Ok(()) }
}

impl Folder {
    fn lock(path: &Path) -> Result<Self, OpenError> {
        DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(at(path))?;
        let lock = File::open(path).map_err(at(path))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path: path.to_owned(), lock }),
            Err(TryLockError::WouldBlock) => Err(OpenError::InUse(path.to_owned())),
            Err(TryLockError::Error(cause)) => Err(at(path)(cause)),
        }
    }

    /// For a server, which makes a store if there is none.
    pub(crate) fn claim(path: &Path) -> Result<Self, OpenError> {
        let folder = Self::lock(path)?;
        staging::sweep(path);
        refuse_if(path, MOVED, OpenError::Moved)?;
        refuse_if(path, RESTORING, OpenError::HalfRestored)?;
        Ok(folder)
    }

    pub(crate) fn claim_existing(path: &Path) -> Result<Self, OpenError> {
        files_of(path).and_then(|_| Self::lock(path))
    }

    /// Also takes one that is marked as moved, since that move may have failed.
    pub(crate) fn claim_to_move(path: &Path) -> Result<Self, OpenError> {
        require_store(path).and_then(|()| Self::lock(path))
    }

    /// From here to [`Self::finish_restore`], no server starts on the folder unless its old store is whole.
    pub(crate) fn claim_to_restore(path: &Path) -> Result<Self, OpenError> {
        let folder = Self::lock(path)?;
        refuse_if(path, MOVED, OpenError::Moved)?;
        if !path.join(DATABASE_FILE).exists() {
            // A log must stay with its database, which a killed restore may have moved without it.
            let aside = fs::read_to_string(path.join(RESTORING)).unwrap_or_default();
            if aside.starts_with(SET_ASIDE_PREFIX) {
                folder.move_into(&path.join(aside.trim()), &DATABASE_FILES)?;
            }
            folder.mark(RESTORING, "")?;
        }
        Ok(folder)
    }

    /// Where the database and the generated key belong.
    pub(crate) fn files(&self) -> (PathBuf, PathBuf) {
        (self.path.join(DATABASE_FILE), self.path.join(KEY_FILE))
    }

    pub(crate) fn notes_file(&self) -> PathBuf {
        self.path.join(NOTES_FILE)
    }

    pub(crate) fn mark_as_moved(&self) -> Result<(), OpenError> {
        self.mark(MOVED, "`hookstep migrate` has moved this store. No server starts on it while this file is here.")
    }

    /// Moves the database into a new folder within this one, with the keys that do not fit the store to come. `None` if
    /// there was nothing to move.
    pub(crate) fn set_aside(
        &self,
        number: i64,
        with_key: bool,
        operator_key: Option<KeyHash>,
    ) -> Result<Option<PathBuf>, OpenError> {
        let in_file = fs::read(self.operator_key_file()).ok().map(|key| KeyHash::of(key.trim_ascii()));
        let keys = [with_key.then_some(KEY_FILE), (in_file != operator_key).then_some(OPERATOR_KEY_FILE)];
        let files = Vec::from_iter(DATABASE_FILES.into_iter().chain(keys.into_iter().flatten()));
        if !files.iter().any(|file| self.path.join(file).exists()) {
            return Ok(None);
        }
        let name = format!("{SET_ASIDE_PREFIX}{number}");
        let aside = self.path.join(&name);
        DirBuilder::new().mode(0o700).create(&aside).map_err(at(&aside))?;
        self.mark(RESTORING, &name)?;
        self.move_into(&aside, &files)?;
        Ok(Some(aside))
    }

    /// The databases that earlier restores have set aside, oldest first.
    /// Each has the time of that restore, which its folder is named after.
    pub(crate) fn set_aside_before(&self) -> Vec<(PathBuf, Timestamp)> {
        let set_aside = |entry: fs::DirEntry| {
            let micros = entry.file_name().to_string_lossy().strip_prefix(SET_ASIDE_PREFIX)?.parse();
            Some((entry.path().join(DATABASE_FILE), micros.map_or(Timestamp::MAX, Timestamp::from_micros)))
        };
        let mut databases =
            Vec::from_iter(fs::read_dir(&self.path).into_iter().flatten().flatten().filter_map(set_aside));
        databases.sort();
        databases
    }

    pub(crate) fn finish_restore(&self) -> Result<(), OpenError> {
        self.remove(RESTORING)
    }

    pub(crate) fn operator_key_file(&self) -> PathBuf {
        self.path.join(OPERATOR_KEY_FILE)
    }

    pub(crate) fn forget_operator_key(&self) -> Result<(), OpenError> {
        self.remove(OPERATOR_KEY_FILE)
    }

    /// A file that root makes here must be the server's to open. For any other user this fails, and is not needed.
    pub(crate) fn give_to_owner(&self, file: &File) {
        let _ = self.lock.metadata().and_then(|folder| fchown(file, Some(folder.uid()), Some(folder.gid())));
    }

    /// The database file. It is made here, because SQLite would let every user read it.
    pub(crate) fn database(&self) -> Result<PathBuf, OpenError> {
        let (path, key_file) = self.files();
        // SQLite would take it for a new one, but a key is generated only for a database that has its tables.
        if path.metadata().is_ok_and(|file| file.len() == 0) && key_file.exists() {
            return Err(Error::Damaged("the file, which is empty,".into()).into());
        }
        open_private(&path).and_then(|_| self.lock.sync_all()).map_err(at(&path))?;
        Ok(path)
    }

    /// The generated encryption key. Only a new store may make one: for any other it would be the wrong key.
    pub(crate) fn encryption_key(&self, store_is_new: bool) -> Result<EncryptionKey, OpenError> {
        let path = self.path.join(KEY_FILE);
        match fs::read_to_string(&path) {
            Ok(text) => text.parse().map_err(|cause| at(&path)(io::Error::new(io::ErrorKind::InvalidData, cause))),
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(at(&path)(cause)),
            Err(_) if store_is_new => {
                let key = EncryptionKey::generate();
                write_private(&path, &key.expose()).map(|()| key).map_err(at(&path))
            }
            Err(_) => Err(OpenError::MissingKey(path)),
        }
    }

    fn mark(&self, marker: &str, line: &str) -> Result<(), OpenError> {
        let path = self.path.join(marker);
        write_private(&path, line).map_err(at(&path))
    }

    fn remove(&self, file: &str) -> Result<(), OpenError> {
        let path = self.path.join(file);
        match fs::remove_file(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.and_then(|()| self.lock.sync_all()).map_err(at(&path)),
        }
    }

    fn move_into(&self, aside: &Path, files: &[&str]) -> Result<(), OpenError> {
        let mut files = files.iter().filter(|file| self.path.join(file).exists());
        files
            .try_for_each(|file| fs::rename(self.path.join(file), aside.join(file)))
            .and_then(|()| File::open(aside)?.sync_all())
            .and_then(|()| self.lock.sync_all())
            .map_err(at(aside))
    }
}
