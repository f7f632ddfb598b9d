//! `Idempotency-Key`: the first reply to a request, kept for its repeats.

use crate::engine::sql::{Durability, SqlExt, params};
use crate::error::{Error, Reply, Result};
use crate::tx::Tx;
use crate::tx::store::Store;
use hookstep_core::{id::OrgKey, time::Timestamp};
use sha2::{Digest, Sha256};
use std::time::Duration;

pub(crate) const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);

/// Has a request whose result is a `T` carried out at most once.
pub struct IdempotencyKey<T> {
    pub(crate) key: [u8; 16],
    pub(crate) request: [u8; 16],
    pub(crate) status: u16,
    render: Render<T>,
}

/// Makes the body of a reply. The store keeps that for repeats, and knows nothing of its shape.
type Render<T> = fn(&T) -> serde_json::Result<Vec<u8>>;

impl<T> Clone for IdempotencyKey<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for IdempotencyKey<T> {}

fn fingerprint(hash: Sha256) -> [u8; 16] {
    let hash = hash.finalize();
    std::array::from_fn(|at| hash[at])
}

impl<T> IdempotencyKey<T> {
    /// `status` is what the route answers when it succeeds.
    pub fn new(path: &str, idempotency_key: &[u8], body: &[u8], status: u16, render: Render<T>) -> Self {
        let key = Sha256::new().chain_update(path).chain_update([0]).chain_update(idempotency_key);
        Self { key: fingerprint(key), request: fingerprint(Sha256::new().chain_update(body)), status, render }
    }

    /// For a route that is kept outside its organisation, where one key may be used for several.
    pub fn within(self, scope: &str) -> Self {
        Self { key: fingerprint(Sha256::new().chain_update(self.key).chain_update(scope)), ..self }
    }

    /// For a route whose status depends on its result.
    pub fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    /// A name for the request, which only a repeat shares.
    pub fn fingerprint(&self) -> u128 {
        u128::from_be_bytes(fingerprint(Sha256::new().chain_update(self.key).chain_update(self.request)))
    }

    pub(crate) fn reply(&self, value: &T) -> Result<Reply> {
        Ok(Reply { status: self.status, body: (self.render)(value).map_err(Error::unavailable)? })
    }
}

impl Tx<'_> {
    pub(super) fn once<T>(
        &mut self,
        org: OrgKey,
        once: Option<IdempotencyKey<T>>,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let Some(once) = once else { return work(self) };
        self.check_first(org, &once)?;
        let value = work(self)?;
        self.remember([(org, &once, &once.reply(&value)?)])?;
        Ok(value)
    }

    /// Passes only if the request is the first under its key. Returns when any earlier one expired.
    pub(crate) fn check_first<T>(&mut self, org: OrgKey, once: &IdempotencyKey<T>) -> Result<Option<Timestamp>> {
        let select = "SELECT request, expires_at, status, body FROM replies WHERE org = ?1 AND claim = ?2";
        let first = self.sql.one(select, &params![org, once.key.as_slice()], |row| {
            Ok((row.get::<Vec<u8>>()?, row.get()?, row.get_optional()?, row.get::<Vec<u8>>()?))
        })?;
        let Some((request, expires_at, status, body)) = first else { return Ok(None) };
        // Asking for the trusted time costs a statement, and matters only for a reply that the clock has expired.
        if expires_at <= self.now && (status.is_none() || expires_at <= self.trusted_now()?) {
            return Ok(Some(expires_at));
        }
        Err(match status {
            _ if request != once.request => Error::IdempotencyMismatch(
                "Idempotency-Key: this key was used with a different body; send the same bytes, or use a new key"
                    .into(),
            ),
            Some(status) => Error::Repeated(Reply { status, body: self.cipher.open(&body)? }),
            None => Error::Conflict("Idempotency-Key: the first request with this key is still under way".into()),
        })
    }

    pub(crate) fn remember<'a, T: 'a>(
        &mut self,
        replies: impl IntoIterator<Item = (OrgKey, &'a IdempotencyKey<T>, &'a Reply)>,
    ) -> Result<()> {
        self.put_replies(replies.into_iter().map(|(org, once, reply)| (org, once, Some(reply))), self.now + KEPT_FOR)
    }

    fn put_replies<'a, T: 'a>(
        &mut self,
        replies: impl IntoIterator<Item = (OrgKey, &'a IdempotencyKey<T>, Option<&'a Reply>)>,
        expires_at: Timestamp,
    ) -> Result<()> {
        let seal = |(org, once, reply): (_, &'a IdempotencyKey<T>, Option<&Reply>)| {
            let body = self.cipher.seal(reply.map_or(&[], |reply| &reply.body))?;
            Ok((org, once, reply.map(|reply| reply.status), body))
        };
        let rows = replies.into_iter().map(seal).collect::<Result<Vec<_>>>()?;
        self.sql.upsert_each(
            "replies (org, claim, request, status, expires_at, body)",
            "ON CONFLICT (org, claim) DO UPDATE SET request = excluded.request, status = excluded.status,
             expires_at = excluded.expires_at, body = excluded.body",
            rows.iter().map(|(org, once, status, body)| {
                params![*org, once.key.as_slice(), once.request.as_slice(), *status, expires_at, body.as_slice()]
            }),
        )
    }
}

impl Store {
    /// Fails as the operation itself would if the request is a repeat. For an operation that does something before the
    /// commit that takes its key.
    pub async fn check_first<T: 'static>(&self, org: OrgKey, once: Option<IdempotencyKey<T>>) -> Result<()> {
        let Some(once) = once else { return Ok(()) };
        self.read(move |tx| tx.check_first(org, &once).map(drop)).await
    }

    /// Takes the key for an operation that happens outside the store, until [`Store::settle`] or for `at_most`.
    pub async fn reserve<T: 'static>(&self, org: OrgKey, once: IdempotencyKey<T>, at_most: Duration) -> Result<()> {
        self.write_for(org, Durability::Written, move |tx| {
            tx.check_first(org, &once)?;
            tx.put_replies([(org, &once, None)], tx.now + at_most)
        })
        .await
    }

    /// Gives up a key that was reserved for an operation which did nothing.
    pub async fn release<T: 'static>(&self, org: OrgKey, once: IdempotencyKey<T>) -> Result<()> {
        let delete = "DELETE FROM replies WHERE org = ?1 AND claim = ?2";
        self.write(Durability::Written, move |tx| tx.sql.execute(delete, &params![org, once.key.as_slice()]).map(drop))
            .await
    }

    pub async fn settle<T: 'static>(&self, org: OrgKey, once: IdempotencyKey<T>, value: &T) -> Result<()> {
        let reply = once.reply(value)?;
        self.write_for(org, Durability::Synced, move |tx| tx.remember([(org, &once, &reply)])).await
    }
}
