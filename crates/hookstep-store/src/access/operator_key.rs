//! The generated operator key, of which only the hash is kept. Keys that the operator gives are never stored.

use crate::engine;
use crate::engine::folder::Folder;
use crate::engine::key_hash::KeyHash;
use crate::engine::postgres::Postgres;
use crate::engine::settings::{set, setting};
use crate::engine::sql::{Durability, Sql};
use crate::engine::sqlite::Sqlite;
use crate::engine::{Engine, Location};
use crate::error::{Error, OpenError, Result};
use crate::tx::NO_ORG;
use crate::tx::change::{Change, announce};
use crate::tx::store::Store;
use hookstep_core::time::Timestamp;
use std::{io, path::PathBuf};

/// Empty once a given key has retired the generated one.
const HASH: &str = "operator_key";
const CHANGED_AT: &str = "operator_key_changed_at";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OperatorKey {
    NotMadeYet,
    Generated(KeyHash),
    Retired,
}

pub(crate) struct Stored {
    key: OperatorKey,
    changed_at: Option<Timestamp>,
}

pub(crate) fn stored(sql: &mut dyn Sql) -> Result<Stored> {
    let key = match setting(sql, HASH)?.as_deref() {
        None => OperatorKey::NotMadeYet,
        Some([]) => OperatorKey::Retired,
        Some(hash) => OperatorKey::Generated(KeyHash::stored(hash)?),
    };
    let changed_at = setting(sql, CHANGED_AT)?.and_then(|bytes| bytes.try_into().ok());
    Ok(Stored { key, changed_at: changed_at.map(i64::from_be_bytes).map(Timestamp::from_micros) })
}

impl Stored {
    fn as_of_now(key: OperatorKey) -> Self {
        Self { key, changed_at: Some(engine::now()) }
    }

    pub(crate) fn generated(&self) -> Option<KeyHash> {
        if let OperatorKey::Generated(hash) = self.key { Some(hash) } else { None }
    }

    /// Between two copies of one store. Format 1 did not date a change, and there the later copy's key counts.
    pub(crate) fn supersedes(&self, other: &Self, is_later_copy: bool) -> bool {
        self.key != OperatorKey::NotMadeYet && (self.changed_at, is_later_copy) >= (other.changed_at, true)
    }

    pub(crate) fn save(&self, sql: &mut dyn Sql) -> Result<()> {
        set(sql, HASH, self.generated().as_ref().map_or(&[], KeyHash::as_bytes))?;
        self.changed_at.map_or(Ok(()), |at| set(sql, CHANGED_AT, &at.micros().to_be_bytes()))
    }
}

impl Store {
    pub async fn operator_key(&self) -> Result<OperatorKey> {
        self.read(|tx| Ok(stored(tx.sql)?.key)).await
    }

    /// Makes `candidate` the generated key, unless another server was first. Returns what the store then has.
    ///
    /// `show` runs before the candidate is committed: a crash in between then costs a new key, and not the only one.
    pub async fn make_operator_key(
        &self,
        candidate: KeyHash,
        show: impl FnOnce() -> io::Result<()> + Send + 'static,
    ) -> Result<OperatorKey> {
        self.write(Durability::Synced, move |tx| {
            tx.enter(NO_ORG)?;
            match stored(tx.sql)?.key {
                OperatorKey::NotMadeYet => {
                    generate(tx.sql, candidate, show).map(|()| OperatorKey::Generated(candidate))
                }
                key => Ok(key),
            }
        })
        .await
    }

    /// Ends the generated key for good, and keeps a later start from making one.
    pub async fn retire_operator_key(&self) -> Result<()> {
        if self.operator_key().await? != OperatorKey::Retired {
            self.write(Durability::Synced, |tx| Stored::as_of_now(OperatorKey::Retired).save(tx.sql)).await?;
        }
        self.0.folder.iter().try_for_each(Folder::forget_operator_key).map_err(Error::unavailable)
    }

    /// Where a generated key is kept that no terminal can show. `None` if the store has no folder.
    pub fn operator_key_file(&self) -> Option<PathBuf> {
        self.0.folder.as_ref().map(Folder::operator_key_file)
    }
}

/// Puts a key in place of the generated one, if `show` succeeds. Blocks, and needs no encryption key.
pub fn replace_operator_key(
    location: Location,
    key: KeyHash,
    show: impl FnOnce() -> io::Result<()>,
) -> Result<(), OpenError> {
    let replace = |sql: &mut dyn Engine| {
        generate(sql, key, show)?;
        announce(sql, &[Change::Access])?;
        Ok(sql.commit()?)
    };
    match location {
        Location::Postgres(url) => replace(&mut Postgres::begin_on_existing(url)?),
        Location::Folder(path) => {
            let folder = Folder::claim_existing(&path)?;
            let mut sqlite = Sqlite::writer(&folder.database()?)?;
            sqlite.begin_write(Durability::Synced)?;
            replace(&mut sqlite).and_then(|()| folder.forget_operator_key())
        }
    }
}

fn generate(sql: &mut dyn Sql, key: KeyHash, show: impl FnOnce() -> io::Result<()>) -> Result<()> {
    Stored::as_of_now(OperatorKey::Generated(key)).save(sql)?;
    show().map_err(|error| Error::Conflict(format!("cannot hand over the operator key: {error}")))
}
