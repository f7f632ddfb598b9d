//! Making a backup a folder's store.

use super::revocations::{self, LiveKeys, Upheld};
use super::{fitting_key, open_source, read_key, unless_stopped, write_key};
use crate::access::operator_key;
use crate::cluster::renumber;
use crate::engine::cipher::EncryptionKey;
use crate::engine::folder::{Folder, at};
use crate::engine::key_hash::KeyHash;
use crate::engine::sql::{Durability, Sql, params};
use crate::engine::sqlite::Sqlite;
use crate::engine::staging;
use crate::error::{OpenError, Result};
use hookstep_core::time::Timestamp;
use staging::StagingDir;
use std::path::{Path, PathBuf};

pub struct Restored {
    /// Where numbering goes on.
    pub next_number: i64,
    /// The folder that now holds what the backup replaced.
    pub replaced: Option<PathBuf>,
    /// Whether the data folder has the key that opens the store's secrets.
    pub has_key: bool,
    pub upheld: Upheld,
    /// Unless the replaced store has told which keys were revoked.
    pub live_keys: Option<LiveKeys>,
}

/// Nothing in the folder moves until the new files are whole, and none is deleted.
///
/// `given_keys` are needed only to carry rotated secrets across a change of the encryption key.
pub async fn restore(
    data_dir: &Path,
    from: &Path,
    given_keys: Vec<EncryptionKey>,
    stop: impl Future<Output = ()>,
) -> Result<Restored, OpenError> {
    let source = open_source(from)?;
    let folder = Folder::claim_to_restore(data_dir)?;
    let (database, key_file) = folder.files();
    let drafts = StagingDir::within(data_dir).map_err(at(data_dir))?;
    let (draft, key_draft) = (drafts.file().map_err(at(data_dir))?, drafts.file().map_err(at(data_dir))?);

    let preparation = Preparation {
        from: from.to_owned(),
        to: draft.path().to_owned(),
        replaced: database.clone(),
        replaced_earlier: folder.set_aside_before(),
        key_file: key_file.clone(),
        given_keys,
    };
    let Prepared { next_number, has_own_key, new_key, operator_key, upheld, live_keys } =
        unless_stopped(stop, || preparation.run(source)).await?;

    let has_key = has_own_key || new_key.is_some();
    let replaced = folder.set_aside(next_number, !has_own_key, operator_key)?;
    if let Some(key) = new_key {
        folder.give_to_owner(key_draft.as_file());
        write_key(&key, &key_draft).and_then(|()| staging::keep(key_draft, &key_file)).map_err(at(&key_file))?;
    }
    folder.give_to_owner(draft.as_file());
    staging::keep(draft, &database).map_err(at(&database))?;
    folder.finish_restore()?;
    Ok(Restored { next_number, replaced, has_key, upheld, live_keys })
}

/// The long part, which writes only to the draft.
struct Preparation {
    from: PathBuf,
    to: PathBuf,
    replaced: PathBuf,
    replaced_earlier: Vec<(PathBuf, Timestamp)>,
    key_file: PathBuf,
    given_keys: Vec<EncryptionKey>,
}

struct Prepared {
    next_number: i64,
    /// Whether the folder's encryption key fits the backup.
    has_own_key: bool,
    /// Otherwise the one beside the backup, if that fits.
    new_key: Option<EncryptionKey>,
    operator_key: Option<KeyHash>,
    upheld: Upheld,
    live_keys: Option<LiveKeys>,
}

impl Preparation {
    fn run(self, source: Sqlite) -> Result<Prepared, OpenError> {
        if let Some(cause) = source.damage() {
            return Err(OpenError::NotAStore { path: self.from, cause });
        }
        let mut copy = source.copy_to(&self.to)?;
        copy.upgrade()?;
        copy.begin_write(Durability::Synced)?;
        let next_number = renumber::leap(&mut copy, "SELECT last_delivery FROM tip")?;
        copy.execute("UPDATE tip SET last_delivery = ?1", &params![next_number - 1])?;

        let (own_key, backups_key) = (read_key(&self.key_file)?, read_key(&self.from.with_added_extension("key"))?);
        let has_own_key = fitting_key(own_key.clone(), &mut copy)?.is_some();
        let new_key = fitting_key(backups_key.clone().filter(|_| !has_own_key), &mut copy)?;

        let keys = Vec::from_iter(own_key.into_iter().chain(backups_key).chain(self.given_keys));
        let mut upheld = Upheld::default();
        // An earlier restore may have gone back so far that the store it made never knew a key that was revoked.
        for (earlier, until) in &self.replaced_earlier {
            revocations::uphold((earlier, *until), &mut copy, &keys, &mut upheld)?;
        }
        let is_informed = revocations::uphold((&self.replaced, Timestamp::MAX), &mut copy, &keys, &mut upheld)?;
        let live_keys = (!is_informed).then(|| LiveKeys::of(&mut copy)).transpose()?;
        let operator_key = operator_key::stored(&mut copy)?.generated();
        copy.commit()?;
        Ok(Prepared { next_number, has_own_key, new_key, operator_key, upheld, live_keys })
    }
}
