//! The `sequence` that a receiver is told, which never makes an older event look newer.
//!
//! For a delivery that was queued when its event was published, it is the position in the line. A replayed one repeats
//! that of the event's first delivery. If the webhook never had the event, it borrows that of the last one before it.

use crate::{Result, deliveries::Kept, page::Order, sql::params, tx::Tx};
use hookstep_core::id::{OrgKey, WebhookKey};
use hookstep_core::time::Timestamp;

/// Deliveries of a line that are read in one go.
const STEP_DELIVERIES: usize = 2000;

/// A replay's place in its webhook's line, whose deliveries lie in the order of their `created_at`.
#[derive(Clone, Copy)]
pub(crate) struct Lender {
    /// The last position that was queued before the events still to come.
    pub read_through: i64,
    /// Of the last delivery up to there that is no replay's.
    pub sequence: i64,
}

impl Tx<'_> {
    pub(crate) fn sequences(&mut self, deliveries: &[Kept]) -> Result<Vec<i64>> {
        // `+ 0` keeps the planner from walking the webhook's whole line.
        const SELECT: &str = "SELECT coalesce(
            (SELECT sequence FROM deliveries WHERE event_at = ?1 AND webhook + 0 = ?2 AND created_at = event_at),
            (SELECT sequence FROM borrowed_sequences WHERE event_at = ?1 AND webhook = ?2), 0)";
        let replayed = deliveries.iter().filter(|kept| kept.is_replayed());
        let keys = replayed.map(|kept| params![kept.event_at, kept.webhook]);
        let mut found = self.sql.query_each(SELECT, keys, |row| row.get())?.into_iter();
        let sequence =
            |kept: &Kept| if kept.is_replayed() { found.next().unwrap_or(0) } else { kept.progress.position };
        Ok(deliveries.iter().map(sequence).collect())
    }

    /// For a replay of the events from an instant on. It takes dozens of reads, so it is no work for the writer.
    pub(crate) fn lender_at(&mut self, org: OrgKey, webhook: WebhookKey, since: Timestamp) -> Result<Lender> {
        let end = self.line(webhook)?.map_or(1, |state| state.line.next_position);
        let read_through = self.first_queued_from(webhook, since, end)? - 1;
        let select = "SELECT purged_through FROM feeds WHERE org = ?1";
        let purged_through = self.sql.one(select, &params![org], |row| row.get())?.unwrap_or_default();

        let (mut last, mut most) = (read_through, 1);
        let before = loop {
            let some = self.walk(webhook, 0..=last, None, Order::NewestFirst, most)?;
            last = some.get(most - 1).map_or(0, |kept| kept.progress.position - 1);
            most = STEP_DELIVERIES.min(most * 4);
            match some.into_iter().find(|kept| !kept.is_replayed()) {
                None if last > 0 => {}
                before => break before,
            }
        };
        let sequence = match before {
            // A held event from before the purge may be older than deliveries that were purged.
            Some(kept) if kept.created_at > purged_through || since <= purged_through => kept.progress.position,
            None if purged_through == Timestamp::default() || since <= purged_through => 0,
            // The last delivery before may have been purged, but its position lies just below those that were not.
            _ => {
                let from = self.first_queued_from(webhook, purged_through.next(), end)?;
                let kept = self.walk(webhook, from..=end, None, Order::OldestFirst, 1)?.pop();
                kept.map_or(end, |kept| kept.progress.position) - 1
            }
        };
        Ok(Lender { read_through, sequence })
    }

    /// The lowest position from which every stored delivery was queued at this instant or later.
    fn first_queued_from(&mut self, webhook: WebhookKey, at: Timestamp, end: i64) -> Result<i64> {
        let (mut low, mut high) = (1, end);
        while low < high {
            let middle = low.midpoint(high);
            match self.walk(webhook, middle..=high - 1, None, Order::OldestFirst, 1)?.pop() {
                Some(kept) if kept.created_at < at => low = kept.progress.position + 1,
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
        lender: &mut Lender,
        events: &[Timestamp],
    ) -> Result<usize> {
        let most = if events.is_empty() { 0 } else { STEP_DELIVERIES };
        let line = self.walk(webhook, lender.read_through + 1..=i64::MAX, None, Order::OldestFirst, most)?;
        let (is_cut_short, mut line) = (line.len() == STEP_DELIVERIES, line.into_iter().peekable());
        let (mut done, mut borrowed) = (0, Vec::new());
        for &at in events {
            let mut had_it = false;
            while let Some(kept) = line.next_if(|kept| kept.created_at <= at) {
                lender.read_through = kept.progress.position;
                if !kept.is_replayed() {
                    (lender.sequence, had_it) = (kept.progress.position, kept.event_at == at);
                }
            }
            if !had_it && is_cut_short && line.peek().is_none() {
                break;
            }
            borrowed.extend((!had_it).then(|| params![at, webhook, lender.sequence]));
            done += 1;
        }
        let insert = "INSERT INTO borrowed_sequences (event_at, webhook, sequence) VALUES (?1, ?2, ?3)
            ON CONFLICT (event_at, webhook) DO NOTHING";
        self.sql.execute_each(insert, borrowed).map(|()| done)
    }
}
