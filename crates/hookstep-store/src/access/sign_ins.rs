//! The console's sign-ins, and the one-time links that lead to them. Only the hashes of their tokens are kept.

use crate::access::orgs::Org;
use crate::engine::key_hash::KeyHash;
use crate::engine::sql::{Durability, Row, SqlExt, params};
use crate::error::{Error, Result};
use crate::tx::idempotency::IdempotencyKey;
use crate::tx::store::Store;
use crate::tx::{NO_ORG, Tx, to_json};
use hookstep_core::{id::OrgKey, time::Timestamp};
use serde::{Deserialize, Serialize};

/// On whose authority someone is signed in.
#[derive(Clone)]
pub struct Issuer {
    /// The API key that was given, or that made the link.
    pub key: KeyHash,
    /// Narrows the key to managing this organisation's webhooks.
    pub only_org: Option<OrgKey>,
    pub portal: Portal,
}

/// What a link asks of the console.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Portal {
    /// Whether it is for someone other than the key's holder.
    pub is_delegated: bool,
    pub read_only: bool,
    pub actor: Option<String>,
    /// The path of the first page.
    pub page: Option<String>,
    pub return_url: Option<String>,
    pub theme: Option<String>,
    /// When the link ends, and any sign-in through it.
    pub ends_at: Option<Timestamp>,
}

impl Issuer {
    /// For the key's own holder.
    pub fn of(key: KeyHash) -> Self {
        Self { key, only_org: None, portal: Portal::default() }
    }

    fn read(row: &mut Row<'_>) -> Result<Self> {
        Ok(Self {
            key: KeyHash::stored(&row.get::<Vec<u8>>()?)?,
            only_org: Some(row.get()?).filter(|&org| org != NO_ORG),
            portal: row.json()?,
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
        self.change(org, once, move |tx| {
            tx.insert_sign_in(token, Entry::Link, &issuer, link.expires_at)?;
            tx.audit(org, "console_link.created", "").map(|()| link)
        })
        .await
    }

    /// `org` is the one whose audit log tells of it.
    pub async fn sign_in(
        &self,
        token: KeyHash,
        link: Option<KeyHash>,
        issuer: Issuer,
        org: OrgKey,
        expires_at: Timestamp,
    ) -> Result<()> {
        // Not a `change`, which would let a key that may only read hold up its organisation's publishing.
        let actor = self.1.clone();
        self.write(Durability::Synced, move |tx| {
            tx.actor = actor;
            tx.insert_sign_in(token, Entry::SignIn { link }, &issuer, expires_at)?;
            tx.audit(org, "console.signed_in", "")
        })
        .await
    }

    /// Uses up a link.
    pub async fn redeem_link(&self, token: KeyHash) -> Result<Issuer> {
        let delete =
            "DELETE FROM sign_ins WHERE hash = ?1 AND is_link = 1 AND expires_at > ?2 RETURNING key_hash, org, portal";
        let redeem = move |tx: &mut Tx<'_>| {
            tx.sql.one(delete, &params![token.as_bytes(), tx.now], Issuer::read)?.ok_or(Error::NotFound("link"))
        };
        self.write(Durability::Synced, redeem).await
    }

    /// With the organisation to which it is narrowed.
    pub async fn signed_in(&self, token: KeyHash) -> Result<(Issuer, Option<Org>)> {
        self.read(move |tx| {
            let select =
                "SELECT key_hash, org, portal FROM sign_ins WHERE hash = ?1 AND is_link = 0 AND expires_at > ?2";
            let issuer = tx.sql.one(select, &params![token.as_bytes(), tx.now], Issuer::read)?;
            let issuer = issuer.ok_or(Error::NotFound("sign-in"))?;
            issuer.only_org.map(|org| tx.org(org)).transpose().map(|org| (issuer, org))
        })
        .await
    }

    /// Ends a link, or the sign-in that it has led to.
    pub async fn revoke_link(&self, token: KeyHash) -> Result<()> {
        const WHERE: &str = "FROM sign_ins WHERE (hash = ?1 AND is_link = 1) OR link = ?1";
        // Anyone may ask, so a token that is unknown must not reach the writer.
        if !self.read(move |tx| tx.exists(&format!("SELECT org {WHERE}"), &params![token.as_bytes()])).await? {
            return Err(Error::NotFound("link"));
        }
        let delete = format!("DELETE {WHERE}");
        self.write(Durability::Synced, move |tx| tx.sql.execute(&delete, &params![token.as_bytes()]).map(drop)).await
    }

    pub async fn sign_out(&self, token: KeyHash) -> Result<()> {
        let delete = "DELETE FROM sign_ins WHERE hash = ?1";
        self.write(Durability::Synced, move |tx| tx.sql.execute(delete, &params![token.as_bytes()]).map(drop)).await
    }
}

#[derive(Clone, Copy)]
enum Entry {
    Link,
    SignIn { link: Option<KeyHash> },
}

impl Tx<'_> {
    /// Also removes a few that have expired, which is enough to keep the table from growing.
    fn insert_sign_in(&mut self, token: KeyHash, entry: Entry, issuer: &Issuer, expires_at: Timestamp) -> Result<()> {
        let delete = "DELETE FROM sign_ins WHERE hash IN (SELECT hash FROM sign_ins WHERE expires_at <= ?1 LIMIT 16)";
        let now = self.trusted_now()?;
        self.sql.execute(delete, &params![now])?;
        let insert = "INSERT INTO sign_ins (hash, is_link, key_hash, org, expires_at, portal, link) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)";
        let (is_link, link) = match &entry {
            Entry::Link => (true, &[][..]),
            Entry::SignIn { link } => (false, link.as_ref().map_or(&[][..], KeyHash::as_bytes)),
        };
        let (org, portal) = (issuer.only_org.unwrap_or(NO_ORG), to_json(&issuer.portal)?);
        self.sql
            .execute(insert, &params![token.as_bytes(), is_link, issuer.key.as_bytes(), org, expires_at, &portal, link])
            .map(drop)
    }
}
