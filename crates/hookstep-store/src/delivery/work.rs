//! What the dispatcher reads in order to send.

use crate::engine::sql::{SqlExt, params};
use crate::error::{Error, Result};
use crate::lines::deliveries::DeliveryRow;
use crate::tx::Tx;
use crate::tx::damage::isolate;
use crate::tx::store::Store;
use crate::webhooks::target::Target;
use hookstep_core::id::WebhookKey;
use hookstep_core::line::Line;
use hookstep_core::outgoing::Outgoing;
use hookstep_core::scheduler::Work;
use std::sync::Arc;

/// Deliveries read ahead in one go.
const MAX_READ_AHEAD: usize = 128;

impl Store {
    /// Reads the first pending delivery after a position, and more up to `max_bytes`. `None` if the webhook was deleted.
    ///
    /// Fails with [`Error::Damaged`] only if that first one, or the webhook itself, cannot be read.
    pub async fn work(
        &self,
        webhook: WebhookKey,
        after: i64,
        max_bytes: usize,
    ) -> Result<Option<Work<Outgoing, Target>>> {
        let read = |most| self.read(move |tx| tx.work(webhook, after, most, max_bytes));
        match isolate(read(MAX_READ_AHEAD).await)? {
            Ok(work) => Ok(work),
            Err(_) => read(1).await,
        }
    }
}

impl Tx<'_> {
    fn work(
        &mut self,
        webhook: WebhookKey,
        after: i64,
        most: usize,
        max_bytes: usize,
    ) -> Result<Option<Work<Outgoing, Target>>> {
        let Some(state) = self.line(webhook)? else { return Ok(None) };
        let target = self.target(webhook)?;
        let stored = match state.line.redeliveries {
            0 => self.next_pending(webhook, &state.line, after, most)?,
            _ => vec![self.next_redelivery(webhook)?],
        };
        let times = Vec::from_iter(stored.iter().map(|stored| stored.event_at));
        let mut events = self.events_at(state.org, &times, max_bytes)?.into_iter();
        let first = events.next().transpose()?;
        let events = Vec::from_iter(first.into_iter().chain(events.map_while(Result::ok)));
        let sequences = self.sequences(&stored[..events.len()])?;
        let mut deliveries =
            Vec::from_iter(stored.iter().zip(sequences).zip(events).map(|((stored, sequence), event)| Outgoing {
                id: stored.id,
                position: stored.progress.position,
                sequence,
                attempts: stored.progress.attempts,
                event: Arc::new(event),
            }));
        let redelivery = deliveries.pop_if(|_| state.line.redeliveries > 0);
        Ok(Some(Work { state, target, redelivery, deliveries }))
    }

    fn next_pending(&mut self, webhook: WebhookKey, line: &Line, after: i64, most: usize) -> Result<Vec<DeliveryRow>> {
        let from = line.head.max(after + 1);
        let row = || format!("the delivery at position {from} (`webhook` {} in `deliveries`)", webhook.0);
        let most = most.min((line.next_position - from).try_into().unwrap_or(0));
        let stored = self.pending(webhook, from, most).map_err(|error| error.in_row(row()))?;
        let is_head_lost =
            from == line.head && line.pending > 0 && stored.first().is_none_or(|k| k.progress.position != from);
        if is_head_lost { Err(Error::Damaged(row())) } else { Ok(stored) }
    }

    fn next_redelivery(&mut self, webhook: WebhookKey) -> Result<DeliveryRow> {
        let select = "SELECT delivery FROM redeliveries WHERE webhook = ?1 ORDER BY key LIMIT 1";
        let id = self.sql.one(select, &params![webhook], |row| row.get())?;
        self.deliveries_by_id(id)?.pop().ok_or_else(|| Error::damaged("redelivery"))
    }
}
