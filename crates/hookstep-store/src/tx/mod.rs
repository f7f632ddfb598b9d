//! Transactions: the threads that run them, and what every operation needs in one.

pub(crate) mod audit;
pub(crate) mod batcher;
pub(crate) mod change;
pub(crate) mod damage;
pub(crate) mod idempotency;
pub(crate) mod loader;
pub(crate) mod page;
pub(crate) mod seek;
pub(crate) mod session;
pub(crate) mod store;
pub(crate) mod trusted_time;
pub(crate) mod workers;

use crate::engine;
use crate::engine::Engine;
use crate::engine::cipher::Cipher;
use crate::engine::sql::{Integer, SqlExt, Value, params};
use crate::error::{Error, Result};
use crate::tx::audit::Actor;
use crate::tx::change::Change;
use hookstep_core::id::OrgKey;
use hookstep_core::time::Timestamp;
use serde::Serialize;
use std::sync::Arc;

/// Stands for the organisation in rows that belong to no single one.
pub const NO_ORG: OrgKey = OrgKey(0);

pub(crate) struct Tx<'a> {
    pub sql: &'a mut dyn Engine,
    pub cipher: &'a Cipher,
    pub now: Timestamp,
    pub changes: Vec<Change>,
    /// Whether the changes concern only this server, which sends for their lines.
    pub is_private: bool,
    /// Who has asked for it, if anyone has.
    pub actor: Option<Arc<Actor>>,
}

impl<'a> Tx<'a> {
    pub(crate) fn new(sql: &'a mut dyn Engine, cipher: &'a Cipher) -> Self {
        Self { sql, cipher, now: engine::now(), changes: Vec::new(), is_private: false, actor: None }
    }

    /// Runs `work` in the transaction that `sql` has begun, and commits unless it fails.
    pub(crate) fn complete<T>(
        sql: &'a mut dyn Engine,
        cipher: &'a Cipher,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T>,
    ) -> Result<(T, Vec<Change>)> {
        let mut tx = Self::new(sql, cipher);
        match work(&mut tx).and_then(|value| tx.commit().map(|()| value)) {
            Ok(value) => Ok((value, tx.changes)),
            Err(error) => {
                tx.sql.rollback();
                Err(error)
            }
        }
    }

    fn commit(&mut self) -> Result<()> {
        if !self.is_private {
            change::announce(self.sql, &self.changes)?;
        }
        self.sql.commit()
    }

    /// Locks the organisation. Fails if it was deleted since the caller was let in.
    pub(crate) fn enter(&mut self, org: OrgKey) -> Result<()> {
        self.sql.lock(org)?;
        self.check_exists(org)
    }

    pub(crate) fn check_exists(&mut self, org: OrgKey) -> Result<()> {
        let exists = org == NO_ORG || self.exists("SELECT org FROM feeds WHERE org = ?1", &params![org])?;
        if exists { Ok(()) } else { Err(Error::NotFound("organisation")) }
    }

    pub(crate) fn count<T: Integer + Default>(&mut self, select: &str, params: &[Value<'_>]) -> Result<T> {
        Ok(self.sql.one(select, params, |row| row.get())?.unwrap_or_default())
    }

    pub(crate) fn exists(&mut self, select: &str, params: &[Value<'_>]) -> Result<bool> {
        Ok(self.sql.one(select, params, |_| Ok(()))?.is_some())
    }
}

pub(crate) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(Error::unavailable)
}
