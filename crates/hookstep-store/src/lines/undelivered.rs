//! The events that a webhook wanted and never got: those whose verdict is `exhausted` or `disabled`, until they are
//! dismissed or deleted. Triggers keep each webhook's count in `undelivered_counts`.

use crate::engine::sql::{SqlExt, params};
use crate::error::Result;
use crate::lines::deliveries::DeliveryRow;
use crate::tx::Tx;
use crate::tx::store::Store;
use hookstep_core::id::{OrgKey, WebhookKey};
use hookstep_core::{time::Timestamp, verdict::Verdict};

/// Of a line `l`.
pub(crate) const COUNT: &str = "coalesce((SELECT count FROM undelivered_counts c WHERE c.webhook = l.webhook), 0)";

pub(crate) type Miss = (WebhookKey, Timestamp, OrgKey);

impl Store {
    /// Over all webhooks.
    pub async fn count_undelivered(&self) -> Result<i64> {
        self.read(|tx| tx.count("SELECT CAST(coalesce(sum(count), 0) AS BIGINT) FROM undelivered_counts", &[])).await
    }
}

impl Tx<'_> {
    pub(crate) fn mark_undelivered(&mut self, misses: impl IntoIterator<Item = Miss>) -> Result<()> {
        let rows = misses.into_iter().map(|(webhook, at, org)| params![webhook, at, org]);
        self.sql.upsert_each("undelivered (webhook, event_at, org)", "ON CONFLICT DO NOTHING", rows)
    }

    pub(crate) fn unmark_undelivered(
        &mut self,
        events: impl IntoIterator<Item = (WebhookKey, Timestamp)>,
    ) -> Result<()> {
        let rows = events.into_iter().map(|(webhook, at)| params![webhook, at]);
        self.sql.delete_each("undelivered", "webhook = ?1 AND event_at = ?2", rows)
    }

    /// Call once these are saved, if they have been given up on, or have succeeded after that.
    pub(crate) fn reassess(&mut self, deliveries: &[DeliveryRow]) -> Result<()> {
        let (mut missed, mut others) = (Vec::new(), Vec::new());
        for (row, verdict) in deliveries.iter().zip(self.verdicts_on(deliveries)?) {
            match verdict {
                Some((org, Verdict::Exhausted)) => missed.push((row.webhook, row.event_at, org)),
                _ => others.push((row.webhook, row.event_at)),
            }
        }
        self.mark_undelivered(missed)?;
        self.unmark_undelivered(others)
    }

    /// For each delivery, that of its event at its webhook.
    pub(crate) fn verdicts_on(&mut self, deliveries: &[DeliveryRow]) -> Result<Vec<Option<(OrgKey, Verdict)>>> {
        let select =
            "SELECT ?3, org, status FROM deliveries WHERE event_at = ?1 AND webhook + 0 = ?2 ORDER BY sequence + 0";
        let asked = deliveries.iter().enumerate().map(|(index, row)| params![row.event_at, row.webhook, index]);
        let found: Vec<(usize, OrgKey, _)> =
            self.sql.query_each(select, asked, |row| Ok((row.get()?, row.get()?, row.get()?)))?;
        let mut verdicts = vec![None; deliveries.len()];
        for of_one in found.chunk_by(|a, b| a.0 == b.0) {
            let (index, org, _) = of_one[0];
            verdicts[index] = Verdict::of(of_one.iter().map(|&(.., status)| status)).map(|verdict| (org, verdict));
        }
        Ok(verdicts)
    }
}
