//! Removing what is no longer kept. Each call is one small step, so that publishing never waits long.
//!
//! A step looks for work on a reader, and troubles the writer only if there is some.

use crate::sql::{Durability, params};
use crate::{Result, Store, deliveries::Kept, lines::Lines, search::Search, tx::Tx};
use hookstep_core::id::{DeliveryId, OrgKey};
use hookstep_core::time::Timestamp;
use std::collections::BTreeMap;

const STEP_EVENTS: usize = 256;
/// The work of one step, where a row and a page of data each count as one.
const STEP_WEIGHT: usize = 2048;

/// How much of the freed space the disk has back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reclaimed {
    Part,
    /// A reader is still using the write-ahead log.
    AllButTheLog,
    All,
}

/// Whether a webhook still waits for the event `e`.
const IS_AWAITED: &str = "EXISTS (SELECT 1 FROM deliveries d JOIN lines l ON l.webhook = d.webhook
    WHERE d.event_at = e.created_at AND d.org = e.org AND (d.status = 0 OR (l.redeliveries > 0
    AND EXISTS (SELECT 1 FROM redeliveries r WHERE r.webhook = d.webhook AND r.delivery = d.id))))";

impl Store {
    /// Purges some of the events between two instants, with their deliveries and attempts, but none that is awaited.
    /// Returns where to go on, or `None` if there were none.
    pub async fn purge_events(&self, after: Timestamp, before: Timestamp) -> Result<Option<Timestamp>> {
        let select = format!(
            "SELECT org, created_at FROM events e WHERE created_at > ?1 AND created_at < ?2 AND NOT {IS_AWAITED}
             ORDER BY created_at LIMIT {STEP_EVENTS}"
        );
        let find =
            move |tx: &mut Tx<'_>| tx.sql.all(&select, &params![after, before], |row| Ok((row.get()?, row.get()?)));
        let events = self.read(find).await?;
        if events.is_empty() {
            return Ok(None);
        }
        self.write(Durability::Written, move |tx| Ok(Some(tx.purge(&events)?.unwrap_or(after)))).await
    }

    /// Ends some of the pending deliveries that were queued before an instant, looking at events later than `after`.
    /// Returns where to go on, or `None` if there were none.
    pub async fn expire_deliveries(&self, after: Timestamp, before: Timestamp) -> Result<Option<Timestamp>> {
        let select = format!(
            "SELECT d.org, d.id, d.event_at FROM deliveries d WHERE d.event_at > ?1 AND d.event_at < ?2 AND d.created_at < ?2
             AND d.status = 0 AND EXISTS (SELECT 1 FROM lines l WHERE l.webhook = d.webhook)
             ORDER BY d.event_at LIMIT {STEP_WEIGHT}"
        );
        let find = move |tx: &mut Tx<'_>| {
            tx.sql.all(&select, &params![after, before], |row| Ok((row.get()?, row.get()?, row.get()?)))
        };
        let overdue: Vec<(OrgKey, DeliveryId, Timestamp)> = self.read(find).await?;
        let Some(&(.., last)) = overdue.last() else { return Ok(None) };
        self.write(Durability::Written, move |tx| {
            tx.sql.lock(&overdue.iter().map(|&(org, ..)| org).collect::<Vec<_>>())?;
            let mut kept = tx.deliveries_by_id(overdue.iter().map(|&(_, id, _)| id))?;
            let mut lines = Lines::default();
            lines.load(tx, kept.iter().map(|kept| kept.webhook))?;
            for kept in &mut kept {
                if let Some(open) = lines.get_mut(kept.webhook) {
                    open.line.expire(&mut kept.progress);
                }
            }
            tx.save_progress(kept.iter().map(|kept| (kept.id, kept.progress)))?;
            lines.save(tx)
        })
        .await?;
        // The last event may have more deliveries than fitted in this step.
        Ok(Some(last.previous()))
    }

    /// Erases some of what deleted organisations left. Returns whether there was any.
    pub async fn erase_deleted(&self) -> Result<bool> {
        let find = |tx: &mut Tx<'_>| {
            let org = tx.sql.one("SELECT org FROM deleted_orgs LIMIT 1", &[], |row| row.get())?;
            org.map(|org| {
                Ok((org, tx.event_times(Search::all(org, Timestamp::default(), Timestamp::MAX, STEP_EVENTS))?))
            })
            .transpose()
        };
        let Some((org, times)): Option<(OrgKey, _)> = self.read(find).await? else { return Ok(false) };
        self.write(Durability::Written, move |tx| {
            tx.purge(&times.iter().map(|&at| (org, at)).collect::<Vec<_>>())?;
            let delete = "DELETE FROM replies WHERE key IN (SELECT key FROM replies WHERE org = ?1 LIMIT ?2)";
            if tx.sql.execute(delete, &params![org, STEP_EVENTS])? == 0 && times.is_empty() {
                tx.sql.execute("DELETE FROM deleted_orgs WHERE org = ?1", &params![org])?;
            }
            Ok(true)
        })
        .await
    }

    /// Forgets some of the replies that are no longer repeated. Returns whether there were any.
    pub async fn forget_replies(&self) -> Result<bool> {
        let select = "SELECT key FROM replies WHERE expires_at <= ?1 ORDER BY expires_at LIMIT ?2";
        let find = move |tx: &mut Tx<'_>| tx.sql.all(select, &params![tx.now, STEP_EVENTS], |row| row.get::<i64>());
        let keys = self.read(find).await?;
        if keys.is_empty() {
            return Ok(false);
        }
        self.write(Durability::Written, move |tx| {
            let (delete, now) = ("DELETE FROM replies WHERE key = ?1 AND expires_at <= ?2", tx.now);
            tx.sql.execute_each(delete, keys.iter().map(|&key| params![key, now]))?;
            Ok(true)
        })
        .await
    }

    /// Gives some freed space back to the disk. The last step empties the write-ahead log.
    pub async fn reclaim(&self) -> Result<Reclaimed> {
        self.0.writer.run(|session| session.sql.reclaim()).await?
    }
}

impl Tx<'_> {
    /// Deletes the first of these events, as many as make one step. Returns the time of the last.
    fn purge(&mut self, events: &[(OrgKey, Timestamp)]) -> Result<Option<Timestamp>> {
        self.sql.lock(&events.iter().map(|&(org, _)| org).collect::<Vec<_>>())?;
        // Asked again, because an admin may have put a delivery back in its line since the reader looked.
        let select = format!(
            "SELECT org, created_at, CAST(1 + length(data) / 4096
             + (SELECT count(*) + coalesce(sum(d.attempts), 0) FROM deliveries d
                WHERE d.event_at = e.created_at AND d.org = e.org) AS BIGINT)
             FROM events e WHERE org = ?1 AND created_at = ?2 AND NOT {IS_AWAITED}"
        );
        let mut events: Vec<(OrgKey, Timestamp, usize)> =
            self.sql.query_each(&select, events.iter().map(|&(org, at)| params![org, at]), |row| {
                Ok((row.get()?, row.get()?, row.get()?))
            })?;
        let mut total = 0;
        events.retain(|(_, _, weight)| {
            let fits = total < STEP_WEIGHT;
            total += weight;
            fits
        });

        let events = Vec::from_iter(events.into_iter().map(|(org, at, _)| (org, at)));
        let deliveries = self.deliveries_of(&events)?;
        self.delete_events(&events, &deliveries)?;
        self.sql.execute_each(
            "UPDATE feeds SET purged_through = ?2 WHERE org = ?1 AND purged_through < ?2",
            BTreeMap::from_iter(events.iter().copied()).into_iter().map(|(org, at)| params![org, at]),
        )?;
        Ok(events.last().map(|&(_, at)| at))
    }

    pub(crate) fn delete_events(&mut self, events: &[(OrgKey, Timestamp)], deliveries: &[Kept]) -> Result<()> {
        for delete in ["DELETE FROM attempts WHERE delivery = ?1", "DELETE FROM deliveries WHERE id = ?1"] {
            self.sql.execute_each(delete, deliveries.iter().map(|kept| params![kept.id]))?;
        }
        let delete = "DELETE FROM events WHERE org = ?1 AND created_at = ?2";
        self.sql.execute_each(delete, events.iter().map(|&(org, at)| params![org, at]))
    }
}
