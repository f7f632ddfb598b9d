//! What an admin does to a line: pause, disable, resume, redeliver and skip.

use crate::engine::sql::{SqlExt, params};
use crate::error::{Error, Result};
use crate::lines::deliveries::{Delivery, DeliveryRow};
use crate::tx::Tx;
use crate::tx::damage::isolate;
use crate::tx::idempotency::IdempotencyKey;
use crate::tx::page::Order;
use crate::tx::store::Store;
use crate::webhooks::Webhook;
use hookstep_core::id::{DeliveryId, OrgKey, WebhookId, WebhookKey};
use hookstep_core::line::parking::{self, Touched};
use hookstep_core::line::{DeliveryStatus, Line, Progress, Refusal, Revival, Status};
use hookstep_core::{time::Timestamp, verdict::Verdict};
use std::collections::HashSet;

/// Deliveries that one commit skips or revives.
pub(crate) const STEP_DELIVERIES: usize = 2000;

#[derive(Clone)]
pub struct Skipped {
    /// How many deliveries there were.
    pub skipped: usize,
}

/// What came of asking for a retry.
#[derive(Clone, Copy, Debug)]
pub enum Retry {
    Due,
    /// An attempt has ended since the caller looked, or the delivery has left the line.
    Overtaken,
}

impl Store {
    pub async fn pause(&self, org: OrgKey, id: WebhookId, once: Option<IdempotencyKey<Webhook>>) -> Result<Webhook> {
        self.change(org, once, move |tx| {
            let key = tx.webhook_key(org, id)?;
            tx.change_line(key, |tx, line| {
                let before = *line;
                line.pause()?;
                tx.follow_up(key, &before, line)
            })?;
            tx.audit(org, "webhook.paused", id)?;
            tx.updated_webhook(key)
        })
        .await
    }

    pub async fn disable(&self, org: OrgKey, id: WebhookId, once: Option<IdempotencyKey<Webhook>>) -> Result<Webhook> {
        self.change(org, once, move |tx| {
            let key = tx.webhook_key(org, id)?;
            tx.change_line(key, |_, line| {
                line.disable();
                Ok(())
            })?;
            tx.audit(org, "webhook.disabled", id)?;
            tx.updated_webhook(key)
        })
        .await
    }

    /// Revives in small commits, oldest first, and resumes with the last. If it is cut short, asking again does the rest.
    pub async fn resume(
        &self,
        org: OrgKey,
        id: WebhookId,
        revival: Revival,
        once: Option<IdempotencyKey<Webhook>>,
    ) -> Result<Webhook> {
        self.check_first(org, once).await?;
        let (key, line) =
            self.read_for(org, move |tx| tx.line_of(org, id)).await.map(|state| (state.webhook, state.line))?;
        let mut from = line.revives_from(revival);
        while let Some(first) = from {
            let left = self.read_for(org, move |tx| tx.exhausted(key, first, STEP_DELIVERIES)).await?;
            if left.len() < STEP_DELIVERIES {
                break;
            }
            from = self
                .change(org, None, move |tx| tx.change_line(key, |tx, line| tx.revive(key, line, first, revival)))
                .await?;
        }
        self.change(org, once, move |tx| {
            tx.change_line(key, |tx, line| {
                from.map(|first| tx.revive(key, line, first, revival)).transpose()?;
                let before = *line;
                line.resume();
                tx.follow_up(key, &before, line)
            })?;
            tx.audit(org, "webhook.resumed", id)?;
            tx.updated_webhook(key)
        })
        .await
    }

    pub async fn redeliver(
        &self,
        org: OrgKey,
        webhook: WebhookId,
        id: DeliveryId,
        once: Option<IdempotencyKey<Delivery>>,
    ) -> Result<Delivery> {
        self.change(org, once, move |tx| {
            let key = tx.webhook_key(org, webhook)?;
            let stored = tx.delivery_row(key, id)?;
            if tx.extras_of(org, &[stored.event_at])?.iter().any(|(_, extras)| extras.is_erased) {
                return Err(Error::Conflict("the event's data was erased, so there is nothing to send".into()));
            }
            tx.change_line(key, |tx, line| tx.ask_redelivery(line, stored, false))?;
            tx.audit(org, "delivery.redelivered", id.0)?;
            tx.delivery(org, webhook, id)
        })
        .await
    }

    /// Has a delivery tried now, unless it has had more than `attempts`. However often it is asked, that is one attempt.
    pub async fn retry(&self, org: OrgKey, webhook: WebhookId, id: DeliveryId, attempts: u32) -> Result<Retry> {
        self.change(org, None, move |tx| {
            let key = tx.webhook_key(org, webhook)?;
            let stored = tx.delivery_row(key, id)?;
            if stored.progress.status != DeliveryStatus::Pending || stored.progress.attempts > attempts {
                return Ok(Retry::Overtaken);
            }
            tx.change_line(key, |tx, line| {
                let asked = params![key, id];
                if line.status == Status::Active && !line.is_probing() {
                    if !tx.is_free(line, stored)? {
                        return Err(Refusal::NotItsTurn.into());
                    }
                    line.hasten();
                    if line.parks() {
                        parking::hasten(tx, (key, line), stored.progress.position)?;
                    }
                } else if !tx.exists("SELECT key FROM redeliveries WHERE webhook = ?1 AND delivery = ?2", &asked)? {
                    // A line that is paused or probing makes redeliveries, and no retries.
                    tx.ask_redelivery(line, stored, true)?;
                }
                tx.audit(org, "delivery.retried", id.0).map(|()| Retry::Due)
            })
        })
        .await
    }

    /// Works in small commits. If it is cut short, asking again skips the rest.
    pub async fn skip_through(
        &self,
        org: OrgKey,
        id: WebhookId,
        through: i64,
        once: Option<IdempotencyKey<Skipped>>,
    ) -> Result<Skipped> {
        self.check_first(org, once).await?;
        let mut skipped = 0;
        loop {
            let step = move |tx: &mut Tx<'_>| {
                let key = tx.webhook_key(org, id)?;
                if skipped == 0 {
                    tx.audit(org, "webhook.backlog_skipped", id)?;
                }
                tx.change_line(key, |tx, line| tx.skip_some(key, line, through))
            };
            match self.change(org, None, step).await? {
                0 => return self.conclude(org, once, move |_| Ok(Skipped { skipped })).await,
                count => skipped += count,
            }
        }
    }

    pub async fn skip(
        &self,
        org: OrgKey,
        webhook: WebhookId,
        id: DeliveryId,
        once: Option<IdempotencyKey<Delivery>>,
    ) -> Result<Delivery> {
        self.change(org, once, move |tx| {
            let key = tx.webhook_key(org, webhook)?;
            let mut stored = tx.delivery_row(key, id)?;
            tx.change_line(key, |tx, line| {
                line.skip(&mut stored.progress)?;
                tx.save_departures(line, &[stored])?;
                tx.take_back_redeliveries(key, line, [id])
            })?;
            tx.audit(org, "delivery.skipped", id.0)?;
            tx.delivery(org, webhook, id)
        })
        .await
    }
}

impl Tx<'_> {
    fn is_free(&mut self, line: &Line, stored: DeliveryRow) -> Result<bool> {
        if !line.parks() || stored.progress.status != DeliveryStatus::Pending {
            return Ok(stored.progress.position == line.head);
        }
        self.arrivals(&[stored])?.pop().map_or(Ok(false), |arrival| parking::is_free(self, line, arrival))
    }

    /// One that `is_retry` is made needless by any attempt at its delivery.
    pub(crate) fn ask_redelivery(&mut self, line: &mut Line, stored: DeliveryRow, is_retry: bool) -> Result<()> {
        line.ask_redelivery(&stored.progress, self.is_free(line, stored)?)?;
        let insert = "INSERT INTO redeliveries (webhook, delivery, is_retry) VALUES (?1, ?2, ?3)";
        self.sql.execute(insert, &params![stored.webhook, stored.id, is_retry]).map(drop)
    }

    pub(crate) fn exhausted(&mut self, webhook: WebhookKey, from: i64, most: usize) -> Result<Vec<DeliveryRow>> {
        self.walk(webhook, from..=i64::MAX, Some(DeliveryStatus::Exhausted), Order::OldestFirst, most)
    }

    /// The events of these exhausted deliveries, less those that a recovery or a replay has queued again or delivered. A
    /// plain resume also leaves those that were dismissed.
    pub(crate) fn still_owed(&mut self, exhausted: &[DeliveryRow], revival: Revival) -> Result<HashSet<Timestamp>> {
        if revival == Revival::SinceLastSuccess {
            let select = "SELECT event_at FROM undelivered WHERE webhook = ?1 AND event_at = ?2";
            let keys = exhausted.iter().map(|row| params![row.webhook, row.event_at]);
            return Ok(self.sql.query_each(select, keys, |row| row.get())?.into_iter().collect());
        }
        let judged = exhausted.iter().zip(self.verdicts_on(exhausted)?);
        let owed = judged.filter(|(_, verdict)| !matches!(verdict, Some((_, Verdict::Delivered | Verdict::Pending))));
        Ok(owed.map(|(row, _)| row.event_at).collect())
    }

    /// One step. Returns where the next begins, if it found any.
    pub(crate) fn revive(
        &mut self,
        webhook: WebhookKey,
        line: &mut Line,
        from: i64,
        revival: Revival,
    ) -> Result<Option<i64>> {
        let mut some = self.exhausted(webhook, from, STEP_DELIVERIES)?;
        let next = some.last().map(|last| last.progress.position + 1);
        let (owed, mut events) = (self.still_owed(&some, revival)?, HashSet::new());
        some.retain(|stored| owed.contains(&stored.event_at) && events.insert(stored.event_at));
        some.iter_mut().for_each(|stored| line.revive(&mut stored.progress, revival));
        self.save_progress(some.iter().map(|stored| (stored.id, stored.progress)))?;
        self.unmark_undelivered(some.iter().map(|stored| (webhook, stored.event_at)))?;
        if line.parks() {
            let revived = self.arrivals(&some)?;
            parking::admit(self, line, &revived)?;
        }
        Ok(next)
    }

    /// One step. Returns how many it skipped, which is none only when none is left.
    fn skip_some(&mut self, webhook: WebhookKey, line: &mut Line, through: i64) -> Result<usize> {
        let position = self.oldest_position(webhook, line)?;
        if line.pending() == 0 || position > through {
            return Ok(0);
        }
        let mut read = |most| isolate(self.pending_within((webhook, line), through, Order::OldestFirst, most));
        let mut some = match read(STEP_DELIVERIES)? {
            Ok(some) => some,
            Err(_) => read(1)?.unwrap_or_default(),
        };
        if some.first().is_none_or(|first| first.progress.position != position) {
            // Its own record is lost.
            let mut progress = Progress { position, status: DeliveryStatus::Pending, attempts: 0, failures: 0 };
            line.skip(&mut progress)?;
            parking::settle(self, &mut [(webhook, line)].into(), &[Touched { webhook, progress, own_retry: None }])?;
            return Ok(1);
        }
        some.iter_mut().try_for_each(|stored| line.skip(&mut stored.progress))?;
        self.save_departures(line, &some)?;
        self.take_back_redeliveries(webhook, line, some.iter().map(|stored| stored.id))?;
        Ok(some.len())
    }
}
