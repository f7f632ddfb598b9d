//! The `sequence` that a receiver is told, which never makes an older event look newer.
//!
//! For a delivery that was queued when its event was published, it is the position in the line. A replayed one repeats
//! that of the event's first delivery. If the webhook never had the event, it borrows that of the last one before it.

use crate::engine::sql::{SqlExt, params};
use crate::error::Result;
use crate::lines::deliveries::DeliveryRow;
use crate::tx::Tx;
use crate::tx::page::Order;
use hookstep_core::id::{OrgKey, WebhookKey};
use hookstep_core::time::Timestamp;

/// Deliveries of a line that are read in one go.
const STEP_DELIVERIES: usize = 2000;

/// A replay's place in its webhook's line, whose deliveries lie in the order of their `created_at`.
#[derive(Clone, Copy)]
pub(crate) struct SequenceCursor {
    /// The last position that was queued before the events still to come.
    pub read_through: i64,
    /// Of the last delivery up to there that is no replay's.
    pub sequence: i64,
}

impl Tx<'_> {
    pub(crate) fn sequences<'a>(
        &mut self,
        deliveries: impl Iterator<Item = &'a DeliveryRow> + Clone,
    ) -> Result<Vec<i64>> {
        // `+ 0` keeps the planner from walking the webhook's whole line.
        const SELECT: &str = "SELECT coalesce(
            (SELECT sequence FROM deliveries WHERE event_at = ?1 AND webhook + 0 = ?2 AND created_at = event_at),
            (SELECT sequence FROM borrowed_sequences WHERE event_at = ?1 AND webhook = ?2), 0)";
        let replayed = deliveries.clone().filter(|stored| stored.is_replayed());
        let keys = replayed.map(|stored| params![stored.event_at, stored.webhook]);
        let mut found = self.sql.query_each(SELECT, keys, |row| row.get())?.into_iter();
        let sequence = |stored: &DeliveryRow| {
            if stored.is_replayed() { found.next().unwrap_or(0) } else { stored.progress.position }
        };
        Ok(deliveries.map(sequence).collect())
    }

    /// For a replay of the events from an instant on. It takes dozens of reads, so it is no work for the writer.
    pub(crate) fn sequence_cursor_at(
        &mut self,
        org: OrgKey,
        webhook: WebhookKey,
        since: Timestamp,
    ) -> Result<SequenceCursor> {
        let end = self.line(webhook)?.map_or(1, |state| state.line.next_position);
        let read_through = self.first_queued_from(webhook, since, end)? - 1;
        let select = "SELECT purged_through FROM feeds WHERE org = ?1";
        let purged_through = self.sql.one(select, &params![org], |row| row.get())?.unwrap_or_default();

        let (mut last, mut most) = (read_through, 1);
        let before = loop {
            let some = self.walk(webhook, 0..=last, None, Order::NewestFirst, most)?;
            last = some.get(most - 1).map_or(0, |stored| stored.progress.position - 1);
            most = STEP_DELIVERIES.min(most * 4);
            match some.into_iter().find(|stored| !stored.is_replayed()) {
                None if last > 0 => {}
                before => break before,
            }
        };
        let sequence = match before {
            // A held event from before the purge may be older than deliveries that were purged.
            Some(stored) if stored.created_at > purged_through || since <= purged_through => stored.progress.position,
            None if purged_through == Timestamp::default() || since <= purged_through => 0,
            // The last delivery before may have been purged, but its position lies just below those that were not.
            _ => {
                let from = self.first_queued_from(webhook, purged_through.next(), end)?;
                let stored = self.walk(webhook, from..=end, None, Order::OldestFirst, 1)?.pop();
                stored.map_or(end, |stored| stored.progress.position) - 1
            }
        };
        Ok(SequenceCursor { read_through, sequence })
    }

    /// The lowest position from which every stored delivery was queued at this instant or later.
    pub(crate) fn first_queued_from(&mut self, webhook: WebhookKey, at: Timestamp, end: i64) -> Result<i64> {
        let (mut low, mut high) = (1, end);
        while low < high {
            let middle = low.midpoint(high);
            match self.walk(webhook, middle..=high - 1, None, Order::OldestFirst, 1)?.pop() {
                Some(stored) if stored.created_at < at => low = stored.progress.position + 1,
                _ => high = middle,
            }
        }
        Ok(low)
    }

    /// Lends a sequence to each of these events, oldest first, that the webhook never had. Returns how many of the
    /// events one step came through.
    pub(crate) fn lend_sequences(
        &mut self,
        webhook: WebhookKey,
        cursor: &mut SequenceCursor,
        events: &[Timestamp],
    ) -> Result<usize> {
        let most = if events.is_empty() { 0 } else { STEP_DELIVERIES };
        let line = self.walk(webhook, cursor.read_through + 1..=i64::MAX, None, Order::OldestFirst, most)?;
        let (is_cut_short, mut line) = (line.len() == STEP_DELIVERIES, line.into_iter().peekable());
        let (mut done, mut borrowed) = (0, Vec::new());
        for &at in events {
            let mut had_it = false;
            while let Some(stored) = line.next_if(|stored| stored.created_at <= at) {
                cursor.read_through = stored.progress.position;
                if !stored.is_replayed() {
                    (cursor.sequence, had_it) = (stored.progress.position, stored.event_at == at);
                }
            }
            if !had_it && is_cut_short && line.peek().is_none() {
                break;
            }
            borrowed.extend((!had_it).then(|| params![at, webhook, cursor.sequence]));
            done += 1;
        }
        self.sql.upsert_each("borrowed_sequences (event_at, webhook, sequence)", "ON CONFLICT DO NOTHING", borrowed)?;
        Ok(done)
    }
}
