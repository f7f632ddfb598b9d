//! How many of a recovery's deliveries have succeeded. It counts the others, which are few or lie together.

use crate::engine::sql::{SqlExt, params};
use crate::error::Result;
use crate::tx::Tx;
use crate::tx::page::Order;
use hookstep_core::id::WebhookKey;
use hookstep_core::line::DeliveryStatus;
use std::collections::{BTreeSet, HashMap};

impl Tx<'_> {
    pub(super) fn delivered_by(&mut self, recovery: i64) -> Result<i64> {
        const SELECT: &str = "SELECT webhook, first, last,
            (SELECT count(*) FROM deliveries_given_up d
                WHERE d.webhook = r.webhook AND d.status IN (2, 3, 4) AND d.sequence BETWEEN first AND last)
            + (SELECT count(*) FROM parked p WHERE p.webhook = r.webhook AND p.sequence BETWEEN first AND last)
            FROM recovery_runs r WHERE recovery = ?1";
        let runs: Vec<(WebhookKey, i64, i64, i64)> =
            self.sql.all(SELECT, &params![recovery], |row| Ok((row.get()?, row.get()?, row.get()?, row.get()?)))?;
        let lines = self.lines(BTreeSet::from_iter(runs.iter().map(|&(webhook, ..)| webhook)))?;
        let lines = HashMap::<_, _>::from_iter(lines.into_iter().map(|state| (state.webhook, state.line)));
        let mut delivered = 0;
        for (webhook, first, last, unsuccessful) in runs {
            let Some(line) = lines.get(&webhook) else { continue };
            let ahead = first.max(line.head)..=last;
            let queued = match line.has_gaps() && !ahead.is_empty() {
                true => self.walk(webhook, ahead, Some(DeliveryStatus::Pending), Order::OldestFirst, usize::MAX)?.len(),
                false => ahead.count(),
            };
            delivered += (first..=last).count() as i64 - unsuccessful - queued as i64;
        }
        Ok(delivered)
    }
}
