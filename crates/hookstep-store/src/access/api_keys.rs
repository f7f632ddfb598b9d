//! API keys. Only their hashes are kept.

use crate::engine::key_hash::KeyHash;
use crate::engine::sql::{Row, SqlExt, params};
use crate::error::{Error, Result};
use crate::tx::change::Change;
use crate::tx::idempotency::IdempotencyKey;
use crate::tx::page::{List, Page, Paging, listed};
use crate::tx::store::Store;
use crate::tx::{NO_ORG, to_json};
use hookstep_core::id::{ApiKeyId, OrgKey};
use hookstep_core::{access::Grant, time::Timestamp};

pub(super) const COLUMNS: &str = "key, id, name, rights, created_at, expires_at";

#[derive(Clone, Debug)]
pub struct ApiKey {
    pub id: ApiKeyId,
    pub name: Option<String>,
    pub grant: Grant,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
}

impl ApiKey {
    pub(super) fn read(row: &mut Row<'_>) -> Result<Self> {
        let (_key, id, name) = (row.get::<i64>()?, row.parse()?, row.get_optional()?);
        Ok(Self { id, name, grant: row.json()?, created_at: row.get()?, expires_at: row.get_optional()? })
    }
}

#[derive(Clone)]
pub struct NewApiKey {
    pub api_key: ApiKey,
    /// The key itself, shown only here.
    pub key: String,
}

/// Whose keys an operation is about: an organisation's, those for all organisations, or both.
#[derive(Clone, Copy, Debug)]
pub enum KeyOwner {
    Org(OrgKey),
    AllOrgs,
    OrgOrAllOrgs(OrgKey),
}

impl KeyOwner {
    fn orgs(self) -> [OrgKey; 2] {
        match self {
            Self::Org(org) => [org, org],
            Self::AllOrgs => [NO_ORG, NO_ORG],
            Self::OrgOrAllOrgs(org) => [org, NO_ORG],
        }
    }
}

impl Store {
    /// `org` is `None` for a key for all organisations.
    pub async fn create_api_key(
        &self,
        org: Option<OrgKey>,
        key: String,
        name: Option<String>,
        grant: Grant,
        expires_at: Option<Timestamp>,
        once: Option<IdempotencyKey<NewApiKey>>,
    ) -> Result<NewApiKey> {
        let org = org.unwrap_or(NO_ORG);
        self.change(org, once, move |tx| {
            let (id, hash) = (ApiKeyId(rand::random()), KeyHash::of(key.as_bytes()));
            let insert = format!(
                "INSERT INTO api_keys (org, id, hash, name, rights, created_at, expires_at)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) RETURNING {COLUMNS}"
            );
            let api_key = tx.sql.one(
                &insert,
                &params![org, &id.to_string(), hash.as_bytes(), name.as_deref(), &to_json(&grant)?, tx.now, expires_at],
                ApiKey::read,
            )?;
            tx.audit(org, "api_key.created", id)?;
            Ok(NewApiKey { api_key: api_key.ok_or_else(|| Error::damaged("key"))?, key })
        })
        .await
    }

    pub async fn api_keys(&self, owner: KeyOwner, paging: Paging) -> Result<Page<ApiKey>> {
        let [org, other] = owner.orgs();
        let params = params![org, other, paging.after(List::ApiKeys)?.unwrap_or(0), paging.fetch()];
        let select = format!("SELECT {COLUMNS} FROM api_keys WHERE org IN (?1, ?2) AND key > ?3 ORDER BY key LIMIT ?4");
        let keys =
            self.read(move |tx| tx.sql.all(&select, &params, |row| listed("api_keys", row, ApiKey::read))).await?;
        Ok(paging.page(List::ApiKeys, keys))
    }

    /// With how many are signed in to the console on its authority.
    pub async fn api_key_in_use(&self, owner: KeyOwner, id: ApiKeyId) -> Result<(ApiKey, usize)> {
        let [org, other] = owner.orgs();
        let select = format!(
            "SELECT {COLUMNS},
            (SELECT count(*) FROM sign_ins WHERE key_hash = k.hash AND is_link = 0 AND expires_at > ?4)
            FROM api_keys k WHERE org IN (?1, ?2) AND id = ?3"
        );
        self.read(move |tx| {
            let read = |row: &mut Row<'_>| Ok((ApiKey::read(row)?, row.get()?));
            tx.sql.one(&select, &params![org, other, &id.to_string(), tx.now], read)?.ok_or(Error::NotFound("API key"))
        })
        .await
    }

    pub async fn revoke_api_key(&self, owner: KeyOwner, id: ApiKeyId) -> Result<()> {
        let [org, other] = owner.orgs();
        self.change(org, None, move |tx| {
            let delete = "DELETE FROM api_keys WHERE org IN (?1, ?2) AND id = ?3 RETURNING org";
            let owner = tx.sql.one(delete, &params![org, other, &id.to_string()], |row| row.get())?;
            tx.audit(owner.ok_or(Error::NotFound("API key"))?, "api_key.revoked", id)?;
            tx.changes.push(Change::Access);
            Ok(())
        })
        .await
    }
}
