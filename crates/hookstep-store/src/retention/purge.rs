//! Deleting events with their deliveries and attempts, faster than publishers can add them.

use super::damage::{pass_over, read_past_damage, unless_damaged};
use super::holds::{IS_ASKED_FOR, about, holds};
use crate::engine::sql::{Durability, SqlExt, params};
use crate::error::{Error, Result};
use crate::events::search::Search;
use crate::events::shared::EventKey;
use crate::retention::periods::Cutoffs;
use crate::tx::Tx;
use crate::tx::batcher::GROUP_ORGS;
use crate::tx::session::Session;
use crate::tx::store::Store;
use futures_util::future::try_join;
use hookstep_core::id::{DeliveryId, OrgKey, WebhookKey};
use hookstep_core::time::Timestamp;
use std::collections::{BTreeMap, HashSet, VecDeque};
use std::time::{Duration, Instant};
use tokio::time::sleep;

/// What a reader looks at in one go. An event weighs four, and one more for each delivery, attempt and KiB of data.
const WINDOW_EVENTS: usize = 8192;
const WINDOW_WEIGHT: usize = 8 * BUSY_STEP_WEIGHT;
const WEIGH_EVENTS: usize = 512;
/// What one transaction deletes: so little that a lone publish hardly waits.
const STEP_WEIGHT: usize = 1024;
/// Keeping up takes larger steps when there is a backlog, or when others commit in bulk and the writer is waited for.
const BUSY_STEP_WEIGHT: usize = 8192;
const BUSY_WAIT: Duration = Duration::from_millis(10);
/// A step's pages go through the write-ahead log, which needs room.
const SHORT_STEP_WEIGHT: usize = 256;
const LONGEST_TURN: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub(super) enum Scope {
    Expired,
    /// All that a deleted organisation left.
    Deleted(OrgKey),
}

/// Those of a stretch of events that nothing holds, with their weights.
struct Window {
    free: VecDeque<(EventKey, usize)>,
    through: Timestamp,
    /// Whether it ends because it can take no more.
    is_full: bool,
}

/// A delivery that goes with its event.
pub(super) struct DeliveryRef {
    pub id: DeliveryId,
    pub webhook: WebhookKey,
    pub event_at: Timestamp,
    pub created_at: Timestamp,
}

impl Store {
    /// Deletes the expired events that follow `position`, and moves that on. Returns whether there were any.
    pub async fn purge_expired(&self, position: &mut Timestamp, cutoffs: Cutoffs) -> Result<bool> {
        let found = self.sweep(Scope::Expired, position, cutoffs).await?;
        *position = cutoffs.horizon().previous();
        Ok(found)
    }

    /// A reader looks at the next window while the writer deletes the last.
    pub(super) async fn sweep(&self, scope: Scope, position: &mut Timestamp, cutoffs: Cutoffs) -> Result<bool> {
        let end = if let Scope::Expired = scope { cutoffs.horizon() } else { Timestamp::MAX };
        let look = async |after: Timestamp| {
            let read = |after, limit| {
                self.read(move |tx| tx.window(scope, Timestamp::from_micros(after), end, limit, &cutoffs))
            };
            let (name, started) = (|at| format!("the event of {}", Timestamp::from_micros(at)), Instant::now());
            let keys = after.micros().max(0)..end.micros();
            let window = read_past_damage(keys, WINDOW_EVENTS, name, read).await?.flatten();
            // With no writer to set the pace, a great many held events would take up a reader.
            if window.as_ref().is_some_and(|window| window.free.is_empty()) {
                sleep(started.elapsed()).await;
            }
            Ok(window)
        };
        let (mut next, mut found) = (look(*position).await?, false);
        while let Some(window) = next {
            let through = window.through;
            found |= !window.free.is_empty();
            (next, ()) = try_join(look(through), self.purge(scope, window, cutoffs)).await?;
            *position = through;
        }
        Ok(found)
    }

    /// Takes half of the writer's time, however busy it is: a turn lasts as long as it was waited for, and what it
    /// lasts beyond that is rested.
    async fn purge(&self, scope: Scope, window: Window, cutoffs: Cutoffs) -> Result<()> {
        let Window { free: mut events, is_full, .. } = window;
        while !events.is_empty() {
            let asked = Instant::now();
            let turn = self.0.writer.run(move |session| -> Result<_> {
                let (waited, started) = (asked.elapsed().min(LONGEST_TURN), Instant::now());
                loop {
                    let weight = match session.sql.room()?.is_short() {
                        true => SHORT_STEP_WEIGHT,
                        false if is_full || waited >= BUSY_WAIT => BUSY_STEP_WEIGHT,
                        false => STEP_WEIGHT,
                    };
                    let step = take_step(&mut events, weight);
                    purge_around_damage(session, scope, &step, &cutoffs)?;
                    if events.is_empty() || started.elapsed() >= waited {
                        return Ok((events, started.elapsed().saturating_sub(waited)));
                    }
                }
            });
            let rest;
            (events, rest) = turn.await??;
            sleep(rest).await;
        }
        Ok(())
    }
}

fn take_step(events: &mut VecDeque<(EventKey, usize)>, weight: usize) -> Vec<EventKey> {
    let (mut step, mut left, mut orgs) = (Vec::new(), weight, HashSet::new());
    while let Some((event, weight)) = events.pop_front_if(|_| left > 0 && orgs.len() < 2 * GROUP_ORGS) {
        orgs.insert(event.0);
        step.push(event);
        left = left.saturating_sub(weight);
    }
    step
}

fn purge_around_damage(session: &mut Session, scope: Scope, events: &[EventKey], cutoffs: &Cutoffs) -> Result<()> {
    let durability = if let Scope::Expired = scope { Durability::Written } else { Durability::Shredded };
    match (unless_damaged(session.transact(durability, |tx| tx.purge(scope, events, cutoffs)))?, events) {
        (Some(()), _) | (None, []) => {}
        (None, [(_, at)]) => pass_over(format_args!("the event of {at}")),
        (None, _) => {
            for half in events.chunks(events.len().div_ceil(2)) {
                purge_around_damage(session, scope, half, cutoffs)?;
            }
        }
    }
    Ok(())
}

impl Tx<'_> {
    /// `None` if there is no event between the two instants.
    fn window(
        &mut self,
        scope: Scope,
        after: Timestamp,
        before: Timestamp,
        limit: usize,
        cutoffs: &Cutoffs,
    ) -> Result<Option<Window>> {
        // On PostgreSQL organisations may share an instant, and a window takes in all of its last.
        const EXPIRED: &str = "SELECT org, created_at FROM events WHERE created_at > ?1 AND created_at <= (
                SELECT max(created_at) FROM (SELECT created_at FROM events WHERE created_at > ?1 AND created_at < ?2
                ORDER BY created_at LIMIT ?3) earliest
            ) ORDER BY created_at";
        let events: Vec<EventKey> = match scope {
            Scope::Expired => {
                self.sql.all(EXPIRED, &params![after, before, limit], |row| Ok((row.get()?, row.get()?)))?
            }
            Scope::Deleted(org) => {
                self.event_times(Search::all(org, after, before, limit))?.into_iter().map(|at| (org, at)).collect()
            }
        };
        let select = format!(
            "SELECT CAST(4 + count(*) + coalesce(sum(attempts), 0)
                + coalesce((SELECT length(data) / 1024 FROM events WHERE org + 0 = ?1 AND created_at = ?2), 0) AS BIGINT),
             coalesce(max({}), 0) FROM deliveries d WHERE org = ?1 AND event_at = ?2",
            holds()
        );
        let (mut free, mut total, mut through) = (VecDeque::new(), 0, None);
        for some in events.chunks(WEIGH_EVENTS) {
            if total >= WINDOW_WEIGHT && some.first().map(|&(_, at)| at) != through {
                break;
            }
            let params = some.iter().map(|&event| about(event, cutoffs));
            let found: Vec<(usize, bool)> = self.sql.query_each(&select, params, |row| Ok((row.get()?, row.get()?)))?;
            for (&event, (weight, is_held)) in some.iter().zip(found) {
                free.extend((!is_held).then_some((event, weight)));
                (total, through) = (total + weight, Some(event.1));
            }
        }
        let is_full = events.len() >= WINDOW_EVENTS || total >= WINDOW_WEIGHT;
        Ok(through.map(|through| Window { free, through, is_full }))
    }

    fn purge(&mut self, scope: Scope, events: &[EventKey], cutoffs: &Cutoffs) -> Result<()> {
        // What is left out here is found again by a later round.
        let busy = match scope {
            Scope::Expired => self.sql.share_unless_busy(&events.iter().map(|&(org, _)| org).collect())?,
            Scope::Deleted(_) => Vec::new(),
        };
        // These events still lack some of the deliveries that would hold them.
        let unfinished = self.unfinished_fan_outs()?;
        let is_free = |(org, at): &EventKey| !busy.contains(org) && unfinished.get(org).is_none_or(|first| at < first);
        let events = Vec::from_iter(events.iter().copied().filter(is_free));
        // Asked again, because an admin may have put a delivery back in its line since the reader looked.
        let select = format!(
            "SELECT org, id, webhook, event_at, created_at, {}, CAST(CASE WHEN {IS_ASKED_FOR} THEN 1 ELSE 0 END AS BIGINT)
             FROM deliveries d WHERE org = ?1 AND event_at = ?2",
            holds()
        );
        let found: Vec<(OrgKey, DeliveryRef, bool, bool)> =
            self.sql.query_each(&select, events.iter().map(|&event| about(event, cutoffs)), |row| {
                let org = row.get()?;
                let delivery =
                    DeliveryRef { id: row.get()?, webhook: row.get()?, event_at: row.get()?, created_at: row.get()? };
                Ok((org, delivery, row.get()?, row.get()?))
            })?;
        // Taking back a redelivery changes a line.
        let changed = found.iter().filter(|&&(.., holds, is_asked_for)| is_asked_for && !holds).map(|&(org, ..)| org);
        let busy = self.sql.lock_unless_busy(&changed.collect())?;
        let held = found.iter().filter(|(org, _, holds, _)| *holds || busy.contains(org));
        let held: HashSet<_> = held.map(|(org, delivery, ..)| (*org, delivery.event_at)).collect();

        let mut deliveries = Vec::with_capacity(found.len());
        for (_, delivery, _, is_asked_for) in
            found.into_iter().filter(|(org, d, ..)| !held.contains(&(*org, d.event_at)))
        {
            if is_asked_for {
                let DeliveryRef { webhook, id, .. } = delivery;
                match self.change_line(webhook, |tx, line| tx.take_back_redeliveries(webhook, line, [id])) {
                    // The line's own row is damaged, which must not hold up retention.
                    Err(Error::NotFound(_)) => {}
                    other => other?,
                }
            }
            deliveries.push(delivery);
        }
        let events = Vec::from_iter(events.iter().copied().filter(|event| !held.contains(event)));
        // Before the counts of what is undelivered, which is the order in which a publish locks them.
        self.sql.update_each(
            "feeds",
            "purged_through = ?2",
            "org = ?1 AND purged_through < ?2",
            BTreeMap::from_iter(events.iter().copied()).into_iter().map(|(org, at)| params![org, at]),
        )?;
        self.delete_events(&events, &deliveries)
    }

    pub(super) fn delete_events(&mut self, events: &[(OrgKey, Timestamp)], deliveries: &[DeliveryRef]) -> Result<()> {
        let ids = deliveries.iter().map(|delivery| params![delivery.id]);
        self.sql.delete_each("attempts", "delivery = ?1", ids.clone())?;
        self.sql.delete_each("deliveries", "id = ?1", ids)?;
        let replayed = deliveries.iter().filter(|delivery| delivery.created_at != delivery.event_at);
        let replayed = replayed.map(|delivery| params![delivery.event_at, delivery.webhook]);
        self.sql.delete_each("borrowed_sequences", "event_at = ?1 AND webhook = ?2", replayed)?;
        let events = events.iter().map(|&(org, at)| params![org, at]);
        self.sql.delete_each("undelivered", "org = ?1 AND event_at = ?2", events.clone())?;
        self.sql.delete_each("events", "org + 0 = ?1 AND created_at = ?2", events)
    }
}
