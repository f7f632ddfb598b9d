//! Taking redeliveries off a line's list, with the line's count of them kept true.

use crate::engine::sql::{SqlExt, params};
use crate::error::Result;
use crate::tx::Tx;
use hookstep_core::id::{DeliveryId, WebhookKey};
use hookstep_core::line::{Kind, Line};

impl Tx<'_> {
    /// For deliveries that were skipped, or no longer exist.
    pub(crate) fn take_back_redeliveries(
        &mut self,
        webhook: WebhookKey,
        line: &mut Line,
        deliveries: impl IntoIterator<Item = DeliveryId>,
    ) -> Result<()> {
        if line.redeliveries > 0 {
            let asked = deliveries.into_iter().map(|id| params![webhook, id]);
            self.sql.delete_each("redeliveries", "webhook = ?1 AND delivery = ?2", asked)?;
            line.cancel_redeliveries(line.redeliveries.saturating_sub(self.count_redeliveries(webhook)?).into());
        }
        Ok(())
    }

    /// Removes the redelivery that an attempt was, or the retry that was asked for while it was in flight.
    pub(crate) fn settle_redeliveries(
        &mut self,
        webhook: WebhookKey,
        line: &mut Line,
        id: DeliveryId,
        kind: Kind,
    ) -> Result<()> {
        let settled = match kind {
            Kind::Redelivery => "key = (SELECT min(key) FROM redeliveries WHERE webhook = ?1 AND delivery = ?2)",
            _ if line.redeliveries > 0 => "webhook = ?1 AND delivery = ?2 AND is_retry = 1",
            _ => return Ok(()),
        };
        self.sql.delete_each("redeliveries", settled, [params![webhook, id]])?;
        // The line has counted one off even if a skip had taken it back in flight.
        let left = self.count_redeliveries(webhook)?;
        if std::mem::replace(&mut line.redeliveries, left) != left {
            line.revise();
        }
        Ok(())
    }

    fn count_redeliveries(&mut self, webhook: WebhookKey) -> Result<u32> {
        self.count("SELECT count(*) FROM redeliveries WHERE webhook = ?1", &params![webhook])
    }
}
