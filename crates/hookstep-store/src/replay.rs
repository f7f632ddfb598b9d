//! Replay: a range of the feed joins the end of a line, a step at a time. Each step commits how far it came.

use crate::sql::{Durability, Row, params};
use crate::tx::Tx;
use crate::{Claim, Error, Event, Result, Store, Webhook, search::Search};
use hookstep_core::id::{OrgKey, WebhookId, WebhookKey};
use hookstep_core::{line::Refusal, time::Timestamp};
use serde::Serialize;
use utoipa::ToSchema;

const STEP_EVENTS: usize = 1000;
const STEP_BYTES: usize = 2 << 20;

/// A replay that is under way.
#[derive(Clone, Copy, Serialize, ToSchema)]
pub struct Replay {
    pub created_since: Timestamp,
    /// The last instant that it covers.
    pub created_through: Timestamp,
    /// The last instant that it has covered so far.
    pub reached: Timestamp,
    /// The deliveries that it has added to the line so far.
    pub queued: i64,
}

impl Replay {
    /// From an outer join, so `None` if the columns are null.
    pub(crate) fn read(row: &mut Row<'_>) -> Result<Option<Self>> {
        let Some(created_since) = row.get_optional()? else { return Ok(None) };
        Ok(Some(Self { created_since, created_through: row.get()?, reached: row.get()?, queued: row.get()? }))
    }
}

impl Store {
    /// Takes the first step at once, so a short replay is over when this returns.
    pub async fn replay(
        &self,
        org: OrgKey,
        id: WebhookId,
        since: Timestamp,
        before: Option<Timestamp>,
        claim: Option<Claim>,
    ) -> Result<Webhook> {
        self.change(org, claim, move |tx| {
            let webhook = tx.webhook_key(org, id).and_then(|key| tx.webhook(key))?;
            if !webhook.state.line.collects() {
                return Err(Refusal::Disabled.into());
            }
            if webhook.replay.is_some() {
                return Err(Error::Conflict("a replay to this webhook is under way; wait for it to end".into()));
            }
            // Later events reach the line by themselves.
            let last = tx.sql.one("SELECT last_event_at FROM feeds WHERE org = ?1", &params![org], |row| row.get())?;
            let through = before.map_or(Timestamp::MAX, Timestamp::previous).min(last.unwrap_or_default());
            let key = webhook.state.webhook;
            tx.sql.execute(
                "INSERT INTO replays (webhook, since, through, reached, queued, stepped_at) VALUES (?1, ?2, ?3, ?4, 0, 0)",
                &params![key, since, through, since.previous()],
            )?;
            tx.replay_step(key)?;
            tx.webhook(key)
        })
        .await
    }

    /// Takes a step of the replay that has waited longest. Returns whether there was one.
    pub async fn advance_replays(&self) -> Result<bool> {
        const SELECT: &str = "SELECT l.org, l.webhook FROM replays r CROSS JOIN lines l
            WHERE l.webhook = r.webhook AND l.status != 3 ORDER BY r.stepped_at LIMIT 1";
        let next = self.read(|tx| tx.sql.one(SELECT, &[], |row| Ok((row.get()?, row.get()?)))).await?;
        let Some((org, webhook)) = next else { return Ok(false) };
        // Synced, since a sequence that a receiver has seen must never go to another event.
        let step = self.write(Durability::Synced, move |tx| tx.enter(org).and_then(|()| tx.replay_step(webhook)));
        match step.await {
            Ok(()) | Err(Error::NotFound(_)) => Ok(true),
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
        let events = self.events(org, &times, STEP_BYTES)?;

        let wanted = Vec::from_iter(events.iter().filter(|event| wants(&webhook, event)).map(|e| e.id.created_at()));
        self.change_line(key, |tx, line| {
            let rows =
                wanted.iter().map(|&at| Ok(params![tx.sql.next_delivery_id()?, org, key, line.enqueue(), at, tx.now]));
            let rows = rows.collect::<Result<Vec<_>>>()?;
            tx.sql.execute_each(crate::deliveries::INSERT, rows)
        })?;

        match events.last().filter(|_| times.len() == STEP_EVENTS || events.len() < times.len()) {
            Some(last) => {
                let update =
                    "UPDATE replays SET reached = ?2, queued = queued + ?3, stepped_at = ?4 WHERE webhook = ?1";
                self.sql.execute(update, &params![key, last.id.created_at(), wanted.len(), self.now]).map(drop)
            }
            None => self.sql.execute("DELETE FROM replays WHERE webhook = ?1", &params![key]).map(drop),
        }
    }
}

/// The event's type is known to match. Hookstep's own events never go to the webhook that they are about.
fn wants(webhook: &Webhook, event: &Event) -> bool {
    let is_about_it = event.r#type.is_own() && event.object.as_ref().is_some_and(|it| it.id == webhook.id.to_string());
    !is_about_it && webhook.filter.as_ref().is_none_or(|filter| filter.passes(&mut event.subject()))
}
