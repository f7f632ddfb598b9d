//! Recovery: exactly the [undelivered](crate::lines::undelivered) events of a range join their lines again.
//!
//! An event stops being undelivered in the commit that queues it, so no two recoveries send it twice.

mod progress;
mod steps;

use crate::engine::sql::{Row, SqlExt, Value, numbered, params};
use crate::error::{Error, Result};
use crate::tx::idempotency::IdempotencyKey;
use crate::tx::store::Store;
use crate::tx::{NO_ORG, Tx, to_json};
use hookstep_core::id::{OrgId, OrgKey, RecoveryId, WebhookId};
use hookstep_core::{line::Status, time::Timestamp};
use serde::{Deserialize, Serialize};

/// Of one organisation. All take turns, so this bounds how much one can slow another's.
const MAX_RUNNING: usize = 8;
const MAX_NAMED: usize = 1000;

/// What a recovery is to do.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Orders {
    pub since: Timestamp,
    pub before: Option<Timestamp>,
    pub webhook: Option<WebhookId>,
    pub resume: bool,
    pub dismiss: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecoveryStatus {
    Running,
    /// All its events have joined their lines.
    Done,
    Cancelled,
}

numbered!(RecoveryStatus { Running = 0, Done = 1, Cancelled = 2 });

#[derive(Clone)]
pub struct Recovery {
    pub id: RecoveryId,
    pub status: RecoveryStatus,
    pub queued: i64,
    pub delivered: i64,
    pub dismissed: i64,
    /// Those that were disabled at its start.
    pub left_out: Vec<Shortfall>,
    pub created_at: Timestamp,
}

/// What one webhook lacks of a range.
#[derive(Clone, Serialize, Deserialize)]
pub struct Shortfall {
    pub org_id: OrgId,
    pub webhook_id: WebhookId,
    #[serde(skip, default = "disabled")]
    pub status: Status,
    pub undelivered: i64,
}

fn disabled() -> Status {
    Status::Disabled
}

impl Orders {
    fn through(&self) -> Timestamp {
        self.before.map_or(Timestamp::MAX, Timestamp::previous)
    }
}

impl Store {
    /// Each webhook that has undelivered events in the range. `org` is [`NO_ORG`] for all organisations.
    pub async fn shortfalls(&self, org: OrgKey, orders: Orders) -> Result<Vec<Shortfall>> {
        self.read_for(org, move |tx| tx.shortfalls(org, &orders, "")).await
    }

    pub async fn recover(
        &self,
        org: OrgKey,
        orders: Orders,
        once: Option<IdempotencyKey<Recovery>>,
    ) -> Result<Recovery> {
        self.check_first(org, once).await?;
        let mut left_out = self.read_for(org, move |tx| tx.shortfalls(org, &orders, "AND l.status IN (3, 5)")).await?;
        left_out.truncate(if orders.dismiss { 0 } else { MAX_NAMED });
        self.change(org, once, move |tx| {
            let running: usize =
                tx.count("SELECT count(*) FROM recoveries WHERE status = 0 AND org = ?1", &params![org])?;
            if running >= MAX_RUNNING {
                return Err(Error::Conflict(format!(
                    "{MAX_RUNNING} recoveries are under way; wait for one, or cancel it"
                )));
            }
            let id = RecoveryId(rand::random());
            tx.sql.execute(
                "INSERT INTO recoveries (id, org, orders, left_out, created_at, actor) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
                &params![
                    &id.to_string(),
                    org,
                    &to_json(&orders)?,
                    &to_json(&left_out)?,
                    tx.now,
                    &to_json(&tx.actor.as_deref())?
                ],
            )?;
            tx.audit(org, if orders.dismiss { "recovery.dismissed" } else { "recovery.started" }, id)?;
            Ok(Recovery {
                id,
                status: RecoveryStatus::Running,
                queued: 0,
                delivered: 0,
                dismissed: 0,
                left_out,
                created_at: tx.now,
            })
        })
        .await
    }

    /// With [`NO_ORG`], whoever began it.
    pub async fn recovery(&self, org: OrgKey, id: RecoveryId) -> Result<Recovery> {
        const SELECT: &str = "SELECT status, queued, dismissed, left_out, created_at FROM recoveries WHERE key = ?1";
        self.read_for(org, move |tx| {
            let (key, _) = tx.recovery_key(org, id)?;
            let delivered = tx.delivered_by(key)?;
            let read = |row: &mut Row<'_>| {
                let (status, queued, dismissed) = (row.get()?, row.get()?, row.get()?);
                Ok(Recovery { id, status, queued, delivered, dismissed, left_out: row.json()?, created_at: row.get()? })
            };
            tx.sql.one(SELECT, &params![key], read)?.ok_or(Error::NotFound("recovery"))
        })
        .await
    }

    /// What has joined a line stays there.
    pub async fn cancel_recovery(&self, org: OrgKey, id: RecoveryId) -> Result<()> {
        self.change(org, None, move |tx| {
            let (key, owner) = tx.recovery_key(org, id)?;
            tx.end_recovery(key, RecoveryStatus::Cancelled)?;
            tx.audit(owner, "recovery.cancelled", id)
        })
        .await
    }
}

impl Tx<'_> {
    fn recovery_key(&mut self, org: OrgKey, id: RecoveryId) -> Result<(i64, OrgKey)> {
        let select = "SELECT key, org FROM recoveries WHERE id = ?1";
        let found = self.sql.one(select, &params![&id.to_string()], |row| Ok((row.get()?, row.get()?)))?;
        found.filter(|&(_, owner)| org == NO_ORG || org == owner).ok_or(Error::NotFound("recovery"))
    }

    fn end_recovery(&mut self, key: i64, status: RecoveryStatus) -> Result<()> {
        self.sql.defer("UPDATE recoveries SET status = ?2 WHERE key = ?1 AND status = 0", &params![key, status])
    }

    /// A condition on the webhooks `w` that a recovery covers, with its one parameter, `?1`.
    fn covered(&mut self, org: OrgKey, orders: &Orders) -> Result<(&'static str, Value<'static>)> {
        Ok(match (org, orders.webhook) {
            (NO_ORG, _) => ("w.key > ?1", 0_i64.into()),
            (_, Some(id)) => ("w.key = ?1", self.webhook_key(org, id)?.into()),
            (_, None) => ("w.org = ?1", org.into()),
        })
    }

    fn shortfalls(&mut self, org: OrgKey, orders: &Orders, also: &str) -> Result<Vec<Shortfall>> {
        let (covered, value) = self.covered(org, orders)?;
        let select = format!(
            "SELECT (SELECT id FROM orgs WHERE key = w.org), w.id, l.status,
                (SELECT count(*) FROM undelivered u WHERE u.webhook = w.key AND u.event_at BETWEEN ?2 AND ?3)
             FROM webhooks w JOIN undelivered_counts c ON c.webhook = w.key JOIN lines l ON l.webhook = w.key
             WHERE {covered} AND c.count > 0 {also} ORDER BY w.key"
        );
        let mut all = self.sql.all(&select, &[value, orders.since.into(), orders.through().into()], |row| {
            Ok(Shortfall { org_id: row.get()?, webhook_id: row.parse()?, status: row.get()?, undelivered: row.get()? })
        })?;
        all.retain(|shortfall| shortfall.undelivered > 0);
        Ok(all)
    }
}
