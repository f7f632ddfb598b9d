//! A recovery takes its webhooks in the order of their keys, and each one's events oldest first, a commit at a time.

use super::{Orders, RecoveryStatus};
use crate::engine::sql::{Durability, SqlExt, params};
use crate::error::{Error, Result};
use crate::lines::sequences::SequenceCursor;
use crate::lines::undelivered::COUNT;
use crate::tx::store::Store;
use crate::tx::{NO_ORG, Tx};
use hookstep_core::id::{OrgKey, WebhookKey};
use hookstep_core::{line::Status, time::Timestamp};
use std::sync::Arc;

const STEP_EVENTS: usize = 1000;

/// Where a recovery stands.
#[derive(Clone, Copy)]
struct Place {
    recovery: i64,
    org: OrgKey,
    orders: Orders,
    webhook: WebhookKey,
    /// The last of that webhook's events that is done.
    reached: Timestamp,
}

/// What a reader has found for the writer to do.
struct Step {
    org: OrgKey,
    webhook: WebhookKey,
    /// The first event, and the place in the line that goes with it.
    start: Option<(Timestamp, SequenceCursor)>,
}

impl Store {
    /// Takes a step of the recovery that has waited longest. Returns whether there was one.
    pub async fn advance_recoveries(&self) -> Result<bool> {
        const SELECT: &str = "SELECT key, org, orders, at_webhook, reached FROM recoveries
            WHERE status = 0 ORDER BY stepped_at LIMIT 1";
        let next = self.read(|tx| {
            tx.sql.one(SELECT, &[], |row| {
                Ok(Place {
                    recovery: row.get()?,
                    org: row.get()?,
                    orders: row.json()?,
                    webhook: row.get()?,
                    reached: row.get()?,
                })
            })
        });
        let Some(place) = next.await? else { return Ok(false) };
        let (org, webhook) = match self.read(move |tx| tx.next_webhook(&place)).await {
            Ok(Some(next)) => next,
            Ok(None) | Err(Error::NotFound(_)) => {
                let end = move |tx: &mut Tx<'_>| tx.end_recovery(place.recovery, RecoveryStatus::Done);
                return self.write(Durability::Synced, end).await.map(|()| true);
            }
            Err(error) => return Err(error),
        };
        let step = async {
            let step = self.read(move |tx| tx.plan(&place, org, webhook)).await?;
            // Synced, since a sequence that a receiver has seen must never go to another event.
            self.write_for(org, Durability::Synced, move |tx| tx.take(&place, &step)).await
        };
        match step.await {
            Ok(()) => Ok(true),
            Err(error @ (Error::Damaged(_) | Error::NotFound(_))) => {
                tracing::warn!(%error, webhook = webhook.0, "a recovery passes over a webhook");
                let pass = move |tx: &mut Tx<'_>| {
                    tx.move_on(&place, (WebhookKey(webhook.0 + 1), Timestamp::default()), [0, 0])
                };
                self.write(Durability::Synced, pass).await.map(|_| true)
            }
            Err(error) => Err(error),
        }
    }
}

impl Tx<'_> {
    fn next_webhook(&mut self, place: &Place) -> Result<Option<(OrgKey, WebhookKey)>> {
        let (covered, value) = self.covered(place.org, &place.orders)?;
        let select = format!(
            "SELECT w.org, w.key FROM webhooks w JOIN lines l ON l.webhook = w.key WHERE {covered} AND w.key >= ?2
             AND ({COUNT} > 0 OR ?3 = 1 AND (l.status = 2 OR l.status = 0 AND (l.failures > 0 OR l.parked > 0 OR l.retry_at > 0)))
             ORDER BY w.key LIMIT 1"
        );
        self.sql.one(&select, &[value, place.webhook.into(), place.orders.resume.into()], |row| {
            Ok((row.get()?, row.get()?))
        })
    }

    fn plan(&mut self, place: &Place, org: OrgKey, webhook: WebhookKey) -> Result<Step> {
        let from =
            if webhook == place.webhook { place.reached.next().max(place.orders.since) } else { place.orders.since };
        let first = self.undelivered(webhook, from, &place.orders, 1)?.pop();
        let start = first.map(|at| self.sequence_cursor_at(org, webhook, at).map(|cursor| (at, cursor))).transpose()?;
        Ok(Step { org, webhook, start })
    }

    fn undelivered(
        &mut self,
        webhook: WebhookKey,
        from: Timestamp,
        orders: &Orders,
        most: usize,
    ) -> Result<Vec<Timestamp>> {
        let select = "SELECT event_at FROM undelivered WHERE webhook = ?1 AND event_at BETWEEN ?2 AND ?3
            ORDER BY event_at LIMIT ?4";
        self.sql.all(select, &params![webhook, from, orders.through(), most], |row| row.get())
    }

    fn take(&mut self, place: &Place, &Step { org, webhook, start }: &Step) -> Result<()> {
        // It may have been cancelled, or another server may have taken this step. The row stays locked from here on.
        if !self.move_on(place, (place.webhook, place.reached), [0, 0])? {
            return Ok(());
        }
        let (orders, line) = (&place.orders, self.line(webhook)?.ok_or(Error::NotFound("webhook"))?.line);
        let (mut events, mut is_last) = (Vec::new(), true);
        if let Some((first, mut cursor)) = start.filter(|_| orders.dismiss || line.collects()) {
            events = self.undelivered(webhook, first, orders, STEP_EVENTS)?;
            let done = if orders.dismiss { events.len() } else { self.lend_sequences(webhook, &mut cursor, &events)? };
            is_last = done == events.len() && done < STEP_EVENTS;
            events.truncate(done);
        }
        if orders.dismiss {
            self.unmark_undelivered(events.iter().map(|&at| (webhook, at)))?;
        } else if !events.is_empty() {
            let first = self.enqueue_again(org, webhook, &events)?;
            let run = params![place.recovery, webhook, first, first + events.len() as i64 - 1];
            self.sql.defer("INSERT INTO recovery_runs VALUES (?1, ?2, ?3, ?4)", &run)?;
        }
        // One for all organisations has left no entry in this one's log.
        if place.org == NO_ORG
            && !events.is_empty()
            && (webhook, Timestamp::default()) >= (place.webhook, place.reached)
        {
            self.audit_for(
                place,
                (org, webhook),
                if orders.dismiss { "webhook.events_dismissed" } else { "webhook.events_resent" },
            )?;
        }
        // Last, so that nothing which it exhausts afresh is swept up.
        if is_last && orders.resume {
            self.hurry(webhook)?;
            if line.status == Status::PausedByFailures {
                self.audit_for(place, (org, webhook), "webhook.resumed")?;
            }
        }
        // With no event done, the one that was planned has gone, and the next step plans anew.
        let reached = events.last().copied().or(start.map(|(first, _)| first)).filter(|_| !is_last);
        let next = reached.map_or((WebhookKey(webhook.0 + 1), Timestamp::default()), |at| (webhook, at));
        self.move_on(place, next, if orders.dismiss { [0, events.len()] } else { [events.len(), 0] }).map(drop)
    }

    /// In the name of whoever began the recovery.
    fn audit_for(&mut self, place: &Place, (org, webhook): (OrgKey, WebhookKey), action: &str) -> Result<()> {
        let select = "SELECT r.actor, w.id FROM recoveries r, webhooks w WHERE r.key = ?1 AND w.key = ?2";
        let found = self.sql.one(select, &params![place.recovery, webhook], |row| {
            Ok((row.json::<Option<_>>()?, row.get::<String>()?))
        })?;
        let (actor, id) = found.ok_or(Error::NotFound("webhook"))?;
        self.actor = actor.map(Arc::new);
        self.audit(org, action, id)
    }

    fn hurry(&mut self, webhook: WebhookKey) -> Result<()> {
        self.change_line(webhook, |tx, line| {
            let before = *line;
            match line.status {
                Status::PausedByFailures => line.resume(),
                Status::Active => line.end_waits(),
                Status::PausedByHand | Status::PausedByDamage | Status::Disabled | Status::DisabledByHand => {}
            }
            tx.follow_up(webhook, &before, line)
        })
    }

    /// Returns whether the recovery still stood at `from`.
    fn move_on(
        &mut self,
        from: &Place,
        (webhook, reached): (WebhookKey, Timestamp),
        [queued, dismissed]: [usize; 2],
    ) -> Result<bool> {
        let update =
            "UPDATE recoveries SET at_webhook = ?4, reached = ?5, queued = queued + ?6, dismissed = dismissed + ?7,
            stepped_at = ?8 WHERE key = ?1 AND at_webhook = ?2 AND reached = ?3 AND status = 0";
        let values = params![from.recovery, from.webhook, from.reached, webhook, reached, queued, dismissed, self.now];
        Ok(self.sql.execute(update, &values)? > 0)
    }
}
