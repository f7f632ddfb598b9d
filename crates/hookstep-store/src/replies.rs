//! `Idempotency-Key`: the first reply to a request, kept for its repeats.

use crate::sql::{Durability, params};
use crate::{Error, Result, Store, tx::Tx};
use hookstep_core::{id::OrgKey, time::Timestamp};
use serde::Serialize;
use sha2::{Digest, Sha256};
use std::{collections::HashMap, fmt, time::Duration};

const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);

/// A request that is to be carried out at most once.
#[derive(Clone, Debug)]
pub struct Claim {
    key: [u8; 16],
    request: [u8; 16],
    status: u16,
}

fn fingerprint(hash: Sha256) -> [u8; 16] {
    let hash = hash.finalize();
    std::array::from_fn(|at| hash[at])
}

impl Claim {
    /// `status` is what the route answers when it succeeds.
    pub fn new(path: &str, idempotency_key: &[u8], body: &[u8], status: u16) -> Self {
        let key = Sha256::new().chain_update(path).chain_update([0]).chain_update(idempotency_key);
        Self { key: fingerprint(key), request: fingerprint(Sha256::new().chain_update(body)), status }
    }

    pub(crate) fn reply(&self, value: &impl Serialize) -> Result<Reply> {
        Ok(Reply { status: self.status, body: serde_json::to_vec(value).map_err(Error::unavailable)? })
    }
}

#[derive(Clone)]
pub struct Reply {
    pub status: u16,
    pub body: Vec<u8>,
}

/// Leaves out the body, which may hold a secret.
impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Reply({})", self.status)
    }
}

struct First {
    request: Vec<u8>,
    expires_at: Timestamp,
    /// `None` while it is under way.
    reply: Option<Reply>,
}

/// The first requests under some keys.
pub(crate) struct Remembered(HashMap<(OrgKey, Vec<u8>), First>);

impl Remembered {
    /// Passes only if the claim is the first under its key.
    pub(crate) fn check(&self, org: OrgKey, claim: &Claim) -> Result<()> {
        match self.0.get(&(org, claim.key.to_vec())) {
            None => Ok(()),
            Some(first) if first.request != claim.request => Err(Error::IdempotencyMismatch(
                "Idempotency-Key: this key was used with a different body; send the same bytes, or use a new key"
                    .into(),
            )),
            Some(First { reply: Some(reply), .. }) => Err(Error::Repeated(reply.clone())),
            Some(_) => {
                Err(Error::Conflict("Idempotency-Key: the first request with this key is still under way".into()))
            }
        }
    }

    pub(crate) fn add(&mut self, org: OrgKey, claim: &Claim, reply: Reply) {
        let first = First { request: claim.request.to_vec(), expires_at: Timestamp::MAX, reply: Some(reply) };
        self.0.insert((org, claim.key.to_vec()), first);
    }
}

impl Tx<'_> {
    pub(crate) fn recall<'a>(&mut self, claims: impl IntoIterator<Item = (OrgKey, &'a Claim)>) -> Result<Remembered> {
        let (cipher, now) = (self.cipher, self.now);
        let mut firsts = self.sql.query_each(
            "SELECT org, claim, request, expires_at, status, body FROM replies WHERE org = ?1 AND claim = ?2",
            claims.into_iter().map(|(org, claim)| params![org, claim.key.as_slice()]),
            |row| {
                let (key, request, expires_at) = ((row.get()?, row.get()?), row.get()?, row.get()?);
                let (status, body) = (row.get_optional()?, cipher.open(&row.get::<Vec<u8>>()?)?);
                Ok((key, First { request, expires_at, reply: status.map(|status| Reply { status, body }) }))
            },
        )?;
        // Asking for the trusted time costs a statement, and matters only for a reply that the clock has expired.
        if firsts.iter().any(|(_, first)| first.expires_at <= now) {
            let trusted = self.trusted_now()?;
            firsts.retain(|(_, first)| first.expires_at > if first.reply.is_some() { trusted } else { now });
        }
        Ok(Remembered(firsts.into_iter().collect()))
    }

    pub(crate) fn check_claim(&mut self, org: OrgKey, claim: &Claim) -> Result<()> {
        self.recall([(org, claim)])?.check(org, claim)
    }

    pub(crate) fn remember<'a>(
        &mut self,
        replies: impl IntoIterator<Item = (OrgKey, &'a Claim, &'a Reply)>,
    ) -> Result<()> {
        self.put_replies(replies.into_iter().map(|(org, claim, reply)| (org, claim, Some(reply))), self.now + KEPT_FOR)
    }

    fn put_replies<'a>(
        &mut self,
        replies: impl IntoIterator<Item = (OrgKey, &'a Claim, Option<&'a Reply>)>,
        expires_at: Timestamp,
    ) -> Result<()> {
        let seal = |(org, claim, reply): (_, &'a Claim, Option<&Reply>)| {
            let body = self.cipher.seal(reply.map_or(&[], |reply| &reply.body))?;
            Ok((org, claim, reply.map(|reply| reply.status), body))
        };
        let rows = replies.into_iter().map(seal).collect::<Result<Vec<_>>>()?;
        self.sql.execute_each(
            "INSERT INTO replies (org, claim, request, status, expires_at, body) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
             ON CONFLICT (org, claim) DO UPDATE SET request = excluded.request, status = excluded.status,
             expires_at = excluded.expires_at, body = excluded.body",
            rows.iter().map(|(org, claim, status, body)| {
                params![*org, claim.key.as_slice(), claim.request.as_slice(), *status, expires_at, body.as_slice()]
            }),
        )
    }
}

impl Store {
    /// Fails as the operation itself would if the claim is a repeat. For an operation that does something before the
    /// commit that takes its claim.
    pub async fn check_claim(&self, org: OrgKey, claim: Option<&Claim>) -> Result<()> {
        let Some(claim) = claim.cloned() else { return Ok(()) };
        self.read(move |tx| tx.check_claim(org, &claim)).await
    }

    /// Takes the claim for an operation that happens outside the store, until [`Store::settle`] or for `at_most`.
    pub async fn reserve(&self, org: OrgKey, claim: Claim, at_most: Duration) -> Result<()> {
        self.write(Durability::Written, move |tx| {
            tx.enter(org)?;
            tx.check_claim(org, &claim)?;
            tx.put_replies([(org, &claim, None)], tx.now + at_most)
        })
        .await
    }

    /// Gives up a claim that was reserved for an operation which did nothing.
    pub async fn release(&self, org: OrgKey, claim: Claim) -> Result<()> {
        let delete = "DELETE FROM replies WHERE org = ?1 AND claim = ?2";
        self.write(Durability::Written, move |tx| tx.sql.execute(delete, &params![org, claim.key.as_slice()]).map(drop))
            .await
    }

    pub async fn settle(&self, org: OrgKey, claim: Claim, value: &impl Serialize) -> Result<()> {
        let reply = claim.reply(value)?;
        self.write(Durability::Synced, move |tx| tx.enter(org).and_then(|()| tx.remember([(org, &claim, &reply)])))
            .await
    }
}
