//! A transaction, and what it reports once committed.

use crate::sql::{Sql, params};
use crate::{Error, LineState, Parcel, Reported, Result, cipher::Cipher};
use hookstep_core::id::{OrgKey, WebhookKey};
use hookstep_core::time::Timestamp;
use serde::Serialize;

/// Stands for the organisation in rows that belong to no single one.
pub const NO_ORG: OrgKey = OrgKey(0);

/// Something that a running server must react to.
#[derive(Debug)]
pub enum Change {
    /// A line's new state, with the deliveries that joined it.
    Line(LineState, Vec<Parcel>),
    LineDeleted(WebhookKey),
    /// The organisation's feed has new events.
    Published(OrgKey),
    /// One of Hookstep's own events was published about a webhook.
    Reported(Box<Reported>),
    /// An API key or an organisation was made, changed or removed.
    Access,
    Catalog,
}

pub(crate) struct Tx<'a> {
    pub sql: &'a mut dyn Sql,
    pub cipher: &'a Cipher,
    pub now: Timestamp,
    pub changes: Vec<Change>,
    /// Whether the changes concern only this server, which sends for their lines.
    pub is_private: bool,
}

impl<'a> Tx<'a> {
    /// Runs `work` in the transaction that `sql` has begun, and commits unless it fails.
    pub(crate) fn complete<T>(
        sql: &'a mut dyn Sql,
        cipher: &'a Cipher,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T>,
    ) -> Result<(T, Vec<Change>)> {
        let mut tx = Self { sql, cipher, now: crate::now(), changes: Vec::new(), is_private: false };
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
            self.sql.announce(&self.changes)?;
        }
        self.sql.commit()
    }

    /// Locks the organisation. Fails if it was deleted since the caller was let in.
    pub(crate) fn enter(&mut self, org: OrgKey) -> Result<()> {
        self.sql.lock(&[org])?;
        let exists = org == NO_ORG || self.exists("SELECT org FROM feeds WHERE org = ?1", &params![org])?;
        if exists { Ok(()) } else { Err(Error::NotFound("organisation")) }
    }

    pub(crate) fn exists(&mut self, select: &str, params: &[crate::sql::Value<'_>]) -> Result<bool> {
        Ok(self.sql.one(select, params, |_| Ok(()))?.is_some())
    }
}

pub(crate) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(Error::unavailable)
}
