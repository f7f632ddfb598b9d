//! Replay: a range of the feed joins the end of a line, a step at a time. Each step commits how far it came.

use crate::engine::sql::{Durability, SqlExt, params};
use crate::error::{Error, Result};
use crate::events::search::Search;
use crate::lines::deliveries::NEW_DELIVERIES;
use crate::lines::sequences::SequenceCursor;
use crate::tx::Tx;
use crate::tx::damage::pass_over;
use crate::tx::idempotency::IdempotencyKey;
use crate::tx::store::Store;
use crate::webhooks::Webhook;
use hookstep_core::id::{OrgKey, WebhookId, WebhookKey};
use hookstep_core::{event::EventType, line::Refusal, time::Timestamp};
use std::sync::Arc;

const STEP_EVENTS: usize = 1000;
const COUNT_EVENTS: usize = 20_000;
const STEP_BYTES: usize = 2 << 20;

impl Store {
    /// Takes the first step at once, so a short replay is over when this returns.
    pub async fn replay(
        &self,
        org: OrgKey,
        id: WebhookId,
        since: Timestamp,
        before: Option<Timestamp>,
        once: Option<IdempotencyKey<Webhook>>,
    ) -> Result<Webhook> {
        let cursor = self
            .read_for(org, move |tx| tx.webhook_key(org, id).and_then(|key| tx.sequence_cursor_at(org, key, since)))
            .await?;
        self.change(org, once, move |tx| {
            let webhook = tx.webhook_with_id(org, id)?;
            if !webhook.state.line.collects() {
                return Err(Refusal::Disabled.into());
            }
            if webhook.replay.is_some() {
                return Err(Error::Conflict("a replay to this webhook is under way; wait for it to end".into()));
            }
            // Later events reach the line by themselves.
            let through = before.map_or(Timestamp::MAX, Timestamp::previous).min(tx.last_event_at(org)?);
            let key = webhook.state.webhook;
            tx.sql.execute(
                "INSERT INTO replays (webhook, since, through, reached, queued, stepped_at, read_through, sequence)
                 VALUES (?1, ?2, ?3, ?4, 0, 0, ?5, ?6)",
                &params![key, since, through, since.previous(), cursor.read_through, cursor.sequence],
            )?;
            tx.audit(org, "webhook.replayed", id)?;
            tx.replay_step(key)?;
            tx.webhook(key)
        })
        .await
    }

    /// What has joined the line stays there.
    pub async fn cancel_replay(&self, org: OrgKey, id: WebhookId) -> Result<()> {
        self.change(org, None, move |tx| {
            tx.webhook_key(org, id).and_then(|key| tx.end_replay(key))?;
            tx.audit(org, "webhook.replay_cancelled", id)
        })
        .await
    }

    /// How many events a replay would send.
    pub async fn count_replayed(
        &self,
        org: OrgKey,
        id: WebhookId,
        since: Timestamp,
        before: Option<Timestamp>,
    ) -> Result<usize> {
        let (webhook, last) =
            self.read_for(org, move |tx| Ok((tx.webhook_with_id(org, id)?, tx.last_event_at(org)?))).await?;
        let (webhook, through) = (Arc::new(webhook), before.map_or(last, |before| before.previous().min(last)));
        let goes_by_type = webhook.filter.is_none()
            && webhook.channels.is_empty()
            && !webhook.events.to_string().contains(EventType::OWN_PREFIX);
        let (mut after, mut count) = (since.previous(), 0);
        loop {
            let webhook = webhook.clone();
            let step = self.read_for(org, move |tx| {
                let search = Search::all(org, after, through, if goes_by_type { COUNT_EVENTS } else { STEP_EVENTS });
                let times = tx.event_times(Search { types: Some(&webhook.events), ..search })?;
                if goes_by_type {
                    return Ok(times.last().map(|&last| (last, times.len())));
                }
                let events = tx.events_at(org, &times, STEP_BYTES)?;
                let last = times[..events.len()].last().copied();
                Ok(last.zip(Some(pass_over(events).iter().filter(|event| webhook.subscription().wants(event)).count())))
            });
            let Some((reached, wanted)) = step.await? else { return Ok(count) };
            (after, count) = (reached, count + wanted);
        }
    }

    /// Takes a step of the replay that has waited longest. Returns whether there was one.
    pub async fn advance_replays(&self) -> Result<bool> {
        const SELECT: &str = "SELECT l.org, l.webhook FROM replays r CROSS JOIN lines l
            WHERE l.webhook = r.webhook AND l.status NOT IN (3, 5) ORDER BY r.stepped_at LIMIT 1";
        let next = self.read(|tx| tx.sql.one(SELECT, &[], |row| Ok((row.get()?, row.get()?)))).await?;
        let Some((org, webhook)) = next else { return Ok(false) };
        // Synced, since a sequence that a receiver has seen must never go to another event.
        let step = self.write_for(org, Durability::Synced, move |tx| tx.replay_step(webhook));
        match step.await {
            Ok(()) | Err(Error::NotFound(_)) => Ok(true),
            // It would otherwise stay the one that has waited longest.
            Err(error @ Error::Damaged(_)) => {
                tracing::error!(%error, "a replay has ended early");
                self.write(Durability::Synced, move |tx| tx.end_replay(webhook)).await.map(|()| true)
            }
            Err(error) => Err(error),
        }
    }
}

impl Tx<'_> {
    fn replay_step(&mut self, key: WebhookKey) -> Result<()> {
        let webhook = self.webhook(key)?;
        let Some(replay) = webhook.replay.filter(|_| webhook.state.line.collects()) else { return Ok(()) };
        let org = webhook.state.org;
        let search = Search::all(org, replay.reached, replay.created_through, STEP_EVENTS);
        let times = self.event_times(Search { types: Some(&webhook.events), ..search })?;
        let events = self.events_at(org, &times, STEP_BYTES)?;
        let covered = &times[..events.len()];
        let is_last = times.len() < STEP_EVENTS && covered.len() == times.len();
        let wanted = pass_over(events).into_iter().filter(|event| webhook.subscription().wants(event));
        let wanted = Vec::from_iter(wanted.map(|event| event.id.created_at()));

        let select = "SELECT read_through, sequence FROM replays WHERE webhook = ?1";
        let cursor = self
            .sql
            .one(select, &params![key], |row| Ok(SequenceCursor { read_through: row.get()?, sequence: row.get()? }));
        let mut cursor = cursor?.ok_or_else(|| Error::damaged("replay"))?;
        let (now, later) = wanted.split_at(self.lend_sequences(key, &mut cursor, &wanted)?);
        self.enqueue_again(org, key, now)?;

        let reached = later.first().map(|next| next.previous()).or(covered.last().copied().filter(|_| !is_last));
        let Some(reached) = reached else { return self.end_replay(key) };
        let update = "UPDATE replays SET reached = ?2, queued = queued + ?3, stepped_at = ?4, read_through = ?5,
            sequence = ?6 WHERE webhook = ?1";
        self.sql
            .execute(update, &params![key, reached, now.len(), self.now, cursor.read_through, cursor.sequence])
            .map(drop)
    }

    /// Returns the position of the first.
    pub(super) fn enqueue_again(&mut self, org: OrgKey, webhook: WebhookKey, events: &[Timestamp]) -> Result<i64> {
        self.unmark_undelivered(events.iter().map(|&at| (webhook, at)))?;
        // Later than every event, whatever the clock says: that is what marks a delivery as a replay's.
        let queued_at = self.now.max(self.last_event_at(org)?.next());
        self.change_line(webhook, |tx, line| {
            let first = line.next_position;
            let row =
                |&at: &Timestamp| Ok(params![tx.sql.next_delivery_id()?, org, webhook, line.enqueue(), at, queued_at]);
            let rows = events.iter().map(row).collect::<Result<Vec<_>>>()?;
            tx.sql.insert_each(NEW_DELIVERIES, rows).map(|()| first)
        })
    }

    fn end_replay(&mut self, webhook: WebhookKey) -> Result<()> {
        self.sql.execute("DELETE FROM replays WHERE webhook = ?1", &params![webhook]).map(drop)
    }
}
