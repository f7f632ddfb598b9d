//! A copy of one instant of the inbox, as a data folder of its own.

use super::file::{self, FILE_NAME};
use super::{Admin, DbError, Result};
use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::{io, path::Path};

const UNFINISHED: &str = "inbox.db.unfinished";

impl Admin {
    /// Returns the size of the copy. The folder holds no inbox until all of it is on disk.
    pub fn backup(&self, folder: &Path) -> Result<u64> {
        let (target, unfinished) = (folder.join(FILE_NAME), folder.join(UNFINISHED));
        let at_the_folder = |cause: io::Error| DbError::Folder { path: folder.to_owned(), cause: cause.into() };
        if target.exists() {
            return Err(DbError::Refused(format!(
                "{} holds an inbox already; choose another folder",
                folder.display()
            )));
        }
        let name = std::path::absolute(&unfinished).map_err(at_the_folder)?;
        let name = name.to_str().ok_or_else(|| DbError::Refused("the folder's name is not UTF-8".into()))?;
        DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(at_the_folder)?;
        // Made here, because SQLite would let every user read it.
        let copy = File::options()
            .create(true)
            .write(true)
            .truncate(true)
            .mode(0o600)
            .open(&unfinished)
            .map_err(at_the_folder)?;
        if let Err(error) = self.0.execute("VACUUM INTO ?1", [name]) {
            drop(fs::remove_file(&unfinished));
            return Err(file::locate(folder, error.into()));
        }
        let finish = || {
            copy.sync_all()?;
            fs::rename(&unfinished, &target)?;
            File::open(folder)?.sync_all()?;
            Ok(copy.metadata()?.len())
        };
        finish().map_err(at_the_folder)
    }
}
