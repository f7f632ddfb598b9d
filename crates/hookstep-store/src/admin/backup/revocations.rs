//! Keeping a restore from reviving the keys and secrets that were withdrawn after its backup was made.

use super::{fitting_key, open_source};
use crate::access::operator_key;
use crate::access::operator_key::Stored;
use crate::engine::cipher::{Cipher, EncryptionKey};
use crate::engine::postgres::{DatabaseUrl, Postgres};
use crate::engine::settings;
use crate::engine::sql::{Sql, SqlExt, params};
use crate::error::{OpenError, Result};
use hookstep_core::{id::OrgId, time::Timestamp};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

pub struct NamedKey {
    pub id: String,
    pub name: Option<String>,
    /// `None` if it serves all organisations.
    pub org: Option<OrgId>,
    created_at: Timestamp,
}

/// What opens a store, for someone to look through.
pub struct LiveKeys {
    pub api_keys: Vec<NamedKey>,
    pub has_generated_operator_key: bool,
}

/// Where the restored store differs from its backup.
#[derive(Default)]
pub struct Upheld {
    pub revoked_keys: Vec<NamedKey>,
    /// The ids of webhooks and sources that have changed since, but whose secrets are under an encryption key that is not at hand.
    pub unreadable_secrets: BTreeSet<String>,
}

/// Those of a database that PostgreSQL's own tools have restored. Blocks.
pub fn live_keys(url: DatabaseUrl) -> Result<LiveKeys, OpenError> {
    Ok(LiveKeys::of(&mut Postgres::begin_on_existing(url)?)?)
}

impl LiveKeys {
    pub(super) fn of(sql: &mut dyn Sql) -> Result<Self> {
        let has_generated_operator_key = operator_key::stored(sql)?.generated().is_some();
        Ok(Self { api_keys: api_keys(sql)?.into_values().collect(), has_generated_operator_key })
    }
}

fn api_keys(sql: &mut dyn Sql) -> Result<BTreeMap<i64, NamedKey>> {
    let select = "SELECT k.key, k.id, k.name, o.id, k.created_at FROM api_keys k LEFT JOIN orgs o ON o.key = k.org";
    let keys = sql.all(select, &[], |row| {
        let (key, id, name) = (row.get()?, row.get()?, row.get_optional()?);
        Ok((key, NamedKey { id, name, org: row.get_optional()?, created_at: row.get()? }))
    });
    Ok(keys?.into_iter().collect())
}

/// Withdraws from `copy` what the store at `path` has withdrawn. False if that is unreadable, or another store altogether.
///
/// It may also be the older of the two, as on a standby that restores each night's backup. It then changes nothing.
/// Nor can it have revoked a key that was made after `until`, when it was set aside.
pub(super) fn uphold(
    (path, until): (&Path, Timestamp),
    copy: &mut dyn Sql,
    keys: &[EncryptionKey],
    upheld: &mut Upheld,
) -> Result<bool> {
    let Ok(other) = open_source(path).and_then(|mut other| Ok(Access::read(&mut other, keys)?)) else {
        return Ok(false);
    };
    let own = Access::read(copy, keys)?;
    if own.key_check != other.key_check && own.orgs.is_disjoint(&other.orgs) {
        return Ok(false);
    }
    let are_sealed_alike = own.key_check == other.key_check;

    for (key, named) in own.api_keys {
        // After a restore, numbers are used again.
        let is_missing = other.api_keys.get(&key).is_none_or(|other| other.id != named.id);
        if key <= other.last_api_key && named.created_at <= until && is_missing {
            copy.execute("DELETE FROM api_keys WHERE key = ?1", &params![key])?;
            upheld.revoked_keys.push(named);
        }
    }
    // Deleting a source is how its URL is revoked.
    if own.last_source > 0 {
        let made_before = "SELECT id FROM sources WHERE key <= ?1 AND created_at <= ?2";
        let known = copy.all(made_before, &params![other.last_source, until], |row| row.get::<String>())?;
        for id in known.iter().filter(|&id| !other.secrets.contains_key(id)) {
            copy.execute("DELETE FROM sources WHERE id = ?1", &params![id])?;
        }
    }
    if other.operator_key.supersedes(&own.operator_key, other.last_event_at >= own.last_event_at) {
        other.operator_key.save(copy)?;
    }
    for (id, secrets) in other.secrets {
        if own.secrets.get(&id).is_none_or(|own| own.updated_at >= secrets.updated_at || own.sealed == secrets.sealed) {
            continue;
        }
        let sealed = match (&other.cipher, &own.cipher) {
            (Some(from), Some(to)) => from.open(&secrets.sealed).and_then(|plain| to.seal(&plain)).ok(),
            _ => are_sealed_alike.then_some(secrets.sealed),
        };
        let Some(sealed) = sealed else {
            upheld.unreadable_secrets.insert(id);
            continue;
        };
        upheld.unreadable_secrets.remove(&id);
        copy.execute(
            "UPDATE sources SET secrets = ?2, updated_at = ?3 WHERE id = ?1",
            &params![&id, &sealed[..], secrets.updated_at],
        )?;
        copy.execute(
            "UPDATE webhooks SET secrets = ?2, previous_secret_expires_at = ?3, updated_at = ?4, public_key = ?5 WHERE id = ?1",
            &params![&id, &sealed[..], secrets.previous_expires_at, secrets.updated_at, secrets.public_key.as_deref()],
        )?;
    }
    Ok(true)
}

/// All that grants access in one store.
struct Access {
    /// Sealed with a random nonce, so only a store and its copies share it, until their encryption key changes.
    key_check: Vec<u8>,
    cipher: Option<Cipher>,
    /// Each with the microsecond of its making, which no other store shares.
    orgs: BTreeSet<(i64, Timestamp)>,
    api_keys: BTreeMap<i64, NamedKey>,
    /// Keys are numbered as they are made, so one up to here that is missing was revoked.
    last_api_key: i64,
    last_source: i64,
    operator_key: Stored,
    last_event_at: Option<Timestamp>,
    /// By the id of the webhook or the source.
    secrets: BTreeMap<String, SealedSecrets>,
}

struct SealedSecrets {
    sealed: Vec<u8>,
    previous_expires_at: Option<Timestamp>,
    updated_at: Timestamp,
    public_key: Option<String>,
}

impl Access {
    fn read(sql: &mut dyn Sql, keys: &[EncryptionKey]) -> Result<Self> {
        let orgs = sql.all("SELECT key, created_at FROM orgs", &[], |row| Ok((row.get()?, row.get()?)))?;
        let mut last_of =
            |table: &str| sql.one("SELECT seq FROM sqlite_sequence WHERE name = ?1", &params![table], |row| row.get());
        let (last_api_key, last_source) = (last_of("api_keys")?, last_of("sources")?);
        // A store that was set aside keeps its format, and format 1 had neither sources nor Ed25519 keys.
        let select = match sql.one("PRAGMA user_version", &[], |row| row.get::<i64>())? {
            Some(2..) => {
                "SELECT id, secrets, previous_secret_expires_at, updated_at, public_key FROM webhooks
                UNION ALL SELECT id, secrets, NULL, updated_at, NULL FROM sources"
            }
            _ => "SELECT id, secrets, previous_secret_expires_at, updated_at, NULL FROM webhooks",
        };
        let secrets = sql.all(select, &[], |row| {
            let (id, sealed, previous_expires_at) = (row.get()?, row.get()?, row.get_optional()?);
            Ok((
                id,
                SealedSecrets { sealed, previous_expires_at, updated_at: row.get()?, public_key: row.get_optional()? },
            ))
        })?;
        Ok(Self {
            key_check: settings::key_check(sql)?,
            cipher: fitting_key(keys.iter().cloned(), sql)?.map(|key| Cipher::new(&key, &[])),
            orgs: orgs.into_iter().collect(),
            api_keys: api_keys(sql)?,
            last_api_key: last_api_key.unwrap_or(0),
            last_source: last_source.unwrap_or(0),
            operator_key: operator_key::stored(sql)?,
            last_event_at: sql.one("SELECT max(last_event_at) FROM feeds", &[], |row| row.get_optional())?.flatten(),
            secrets: secrets.into_iter().collect(),
        })
    }
}
