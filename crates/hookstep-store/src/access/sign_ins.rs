//! The console's sign-ins, and the one-time links that lead to them. Only the hashes of their tokens are kept.

use crate::access::orgs::Org;
use crate::engine::key_hash::KeyHash;
use crate::engine::sql::{Durability, Row, SqlExt, params};
use crate::error::{Error, Result};
use crate::tx::idempotency::IdempotencyKey;
use crate::tx::store::Store;
use crate::tx::{NO_ORG, Tx};
use hookstep_core::{id::OrgKey, time::Timestamp};

/// On whose authority someone is signed in.
#[derive(Clone, Copy)]
pub struct Issuer {
    /// The API key that was given, or that made the link.
    pub key: KeyHash,
    /// Narrows the key to managing this organisation's webhooks.
    pub only_org: Option<OrgKey>,
}

impl Issuer {
    fn read(row: &mut Row<'_>) -> Result<Self> {
        Ok(Self {
            key: KeyHash::stored(&row.get::<Vec<u8>>()?)?,
            only_org: Some(row.get()?).filter(|&org| org != NO_ORG),
        })
    }
}

/// A way into the console that works once.
#[derive(Clone)]
pub struct ConsoleLink {
    pub url: String,
    pub expires_at: Timestamp,
}

impl Store {
    pub async fn create_link(
        &self,
        token: KeyHash,
        issuer: Issuer,
        link: ConsoleLink,
        once: Option<IdempotencyKey<ConsoleLink>>,
    ) -> Result<ConsoleLink> {
        let org = issuer.only_org.unwrap_or(NO_ORG);
        self.change(org, once, move |tx| tx.insert_sign_in(token, true, issuer, link.expires_at).map(|()| link)).await
    }

    pub async fn sign_in(&self, token: KeyHash, issuer: Issuer, expires_at: Timestamp) -> Result<()> {
        self.write(Durability::Synced, move |tx| tx.insert_sign_in(token, false, issuer, expires_at)).await
    }

    /// Uses up a link.
    pub async fn redeem_link(&self, token: KeyHash) -> Result<Issuer> {
        let delete = "DELETE FROM sign_ins WHERE hash = ?1 AND is_link = 1 AND expires_at > ?2 RETURNING key_hash, org";
        let redeem = move |tx: &mut Tx<'_>| {
            tx.sql.one(delete, &params![token.as_bytes(), tx.now], Issuer::read)?.ok_or(Error::NotFound("link"))
        };
        self.write(Durability::Synced, redeem).await
    }

    /// A sign-in's key, and the organisation to which it is narrowed.
    pub async fn signed_in(&self, token: KeyHash) -> Result<(KeyHash, Option<Org>)> {
        self.read(move |tx| {
            let select = "SELECT key_hash, org FROM sign_ins WHERE hash = ?1 AND is_link = 0 AND expires_at > ?2";
            let issuer = tx.sql.one(select, &params![token.as_bytes(), tx.now], Issuer::read)?;
            let issuer = issuer.ok_or(Error::NotFound("sign-in"))?;
            Ok((issuer.key, issuer.only_org.map(|org| tx.org(org)).transpose()?))
        })
        .await
    }

    pub async fn sign_out(&self, token: KeyHash) -> Result<()> {
        let delete = "DELETE FROM sign_ins WHERE hash = ?1";
        self.write(Durability::Synced, move |tx| tx.sql.execute(delete, &params![token.as_bytes()]).map(drop)).await
    }
}

impl Tx<'_> {
    /// Also removes a few that have expired, which is enough to keep the table from growing.
    fn insert_sign_in(&mut self, token: KeyHash, is_link: bool, issuer: Issuer, expires_at: Timestamp) -> Result<()> {
        let delete = "DELETE FROM sign_ins WHERE hash IN (SELECT hash FROM sign_ins WHERE expires_at <= ?1 LIMIT 16)";
        let now = self.trusted_now()?;
        self.sql.execute(delete, &params![now])?;
        let insert = "INSERT INTO sign_ins (hash, is_link, key_hash, org, expires_at) VALUES (?1, ?2, ?3, ?4, ?5)";
        let org = issuer.only_org.unwrap_or(NO_ORG);
        self.sql.execute(insert, &params![token.as_bytes(), is_link, issuer.key.as_bytes(), org, expires_at]).map(drop)
    }
}
