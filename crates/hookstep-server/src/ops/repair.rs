//! Mending a webhook's line: pausing and resuming it, and sending again or skipping what is in it.

use super::{Error, Result, Webhooks};
use hookstep_core::id::{DeliveryId, WebhookId};
use hookstep_core::{line::Revival, time::Timestamp};
use hookstep_store::{Delivery, IdempotencyKey, Retry, Skipped, Webhook};

/// From one instant on, and before another.
pub(crate) struct ReplayRange {
    pub created_since: Timestamp,
    pub created_before: Option<Timestamp>,
}

impl ReplayRange {
    /// Where it begins within the feed.
    pub(super) fn start(&self, horizon: Timestamp) -> Result<Timestamp> {
        if self.created_before.is_some_and(|before| before < self.created_since) {
            return Err(Error::invalid("created_before", "is earlier than the start of the range"));
        }
        Ok(self.created_since.max(horizon))
    }
}

impl Webhooks {
    pub(crate) async fn pause(&self, id: WebhookId, once: Option<IdempotencyKey<Webhook>>) -> Result<Webhook> {
        Ok(self.store.pause(self.org.key, id, once).await?)
    }

    pub(crate) async fn disable(&self, id: WebhookId, once: Option<IdempotencyKey<Webhook>>) -> Result<Webhook> {
        Ok(self.store.disable(self.org.key, id, once).await?)
    }

    pub(crate) async fn resume(
        &self,
        id: WebhookId,
        revival: Revival,
        once: Option<IdempotencyKey<Webhook>>,
    ) -> Result<Webhook> {
        Ok(self.store.resume(self.org.key, id, revival, once).await?)
    }

    pub(crate) async fn redeliver(
        &self,
        id: WebhookId,
        delivery: DeliveryId,
        once: Option<IdempotencyKey<Delivery>>,
    ) -> Result<Delivery> {
        Ok(self.store.redeliver(self.org.key, id, delivery, once).await?)
    }

    /// `attempts` is how many the caller has seen.
    pub(crate) async fn retry(&self, id: WebhookId, delivery: DeliveryId, attempts: u32) -> Result<Retry> {
        Ok(self.store.retry(self.org.key, id, delivery, attempts).await?)
    }

    pub(crate) async fn skip(
        &self,
        id: WebhookId,
        delivery: DeliveryId,
        once: Option<IdempotencyKey<Delivery>>,
    ) -> Result<Delivery> {
        Ok(self.store.skip(self.org.key, id, delivery, once).await?)
    }

    pub(crate) async fn skip_through(
        &self,
        id: WebhookId,
        through: i64,
        once: Option<IdempotencyKey<Skipped>>,
    ) -> Result<Skipped> {
        if through < 1 {
            return Err(Error::invalid(
                "through_sequence",
                "must be 1 or more; give the delivery's `position`, not its `sequence`",
            ));
        }
        Ok(self.store.skip_through(self.org.key, id, through, once).await?)
    }

    pub(crate) async fn count_replayed(&self, id: WebhookId, range: &ReplayRange) -> Result<usize> {
        let since = range.start(self.app.rules.retention.horizon())?;
        Ok(self.store.count_replayed(self.org.key, id, since, range.created_before).await?)
    }

    pub(crate) async fn cancel_replay(&self, id: WebhookId) -> Result<()> {
        Ok(self.store.cancel_replay(self.org.key, id).await?)
    }

    pub(crate) async fn replay(
        &self,
        id: WebhookId,
        range: ReplayRange,
        once: Option<IdempotencyKey<Webhook>>,
    ) -> Result<Webhook> {
        let since = range.start(self.app.rules.retention.horizon())?;
        let webhook = self.store.replay(self.org.key, id, since, range.created_before, once).await?;
        self.app.replay_started.notify_one();
        Ok(webhook)
    }
}
