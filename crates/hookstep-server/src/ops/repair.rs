//! Mending a webhook's line: pausing and resuming it, and sending again or skipping what is in it.

use super::{Error, Result, Webhooks};
use hookstep_core::id::{DeliveryId, WebhookId};
use hookstep_core::{line::Revival, time::Timestamp};
use hookstep_store::{Claim, Delivery, Retry, Skipped, Webhook};
use serde::Deserialize;
use utoipa::ToSchema;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Resume {
    /// Without it, the deliveries that were exhausted since the last success go first, for one more attempt each. True
    /// sends every exhausted delivery first, each with a fresh schedule, and false sends none.
    pub redeliver_exhausted: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReplayRange {
    /// Includes its instant.
    pub created_since: Timestamp,
    /// Excludes its instant. By default, now.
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

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SkipThrough {
    /// The `position` of the last delivery to skip.
    #[schema(minimum = 1)]
    #[serde(deserialize_with = "hookstep_core::json::whole_number")]
    pub through_sequence: i64,
}

impl Webhooks {
    pub(crate) async fn pause(&self, id: WebhookId, claim: Option<Claim>) -> Result<Webhook> {
        Ok(self.app.store.pause(self.org.key, id, claim).await?)
    }

    pub(crate) async fn resume(&self, id: WebhookId, input: Resume, claim: Option<Claim>) -> Result<Webhook> {
        let revival = match input.redeliver_exhausted {
            None => Revival::SinceLastSuccess,
            Some(true) => Revival::All,
            Some(false) => Revival::Nothing,
        };
        Ok(self.app.store.resume(self.org.key, id, revival, claim).await?)
    }

    pub(crate) async fn redeliver(
        &self,
        id: WebhookId,
        delivery: DeliveryId,
        claim: Option<Claim>,
    ) -> Result<Delivery> {
        Ok(self.app.store.redeliver(self.org.key, id, delivery, claim).await?)
    }

    /// `attempts` is how many the caller has seen.
    pub(crate) async fn retry(&self, id: WebhookId, delivery: DeliveryId, attempts: u32) -> Result<Retry> {
        Ok(self.app.store.retry(self.org.key, id, delivery, attempts).await?)
    }

    pub(crate) async fn skip(&self, id: WebhookId, delivery: DeliveryId, claim: Option<Claim>) -> Result<Delivery> {
        Ok(self.app.store.skip(self.org.key, id, delivery, claim).await?)
    }

    pub(crate) async fn skip_through(
        &self,
        id: WebhookId,
        input: SkipThrough,
        claim: Option<Claim>,
    ) -> Result<Skipped> {
        if input.through_sequence < 1 {
            return Err(Error::invalid(
                "through_sequence",
                "must be 1 or more; give the delivery's `position`, not its `sequence`",
            ));
        }
        Ok(self.app.store.skip_through(self.org.key, id, input.through_sequence, claim).await?)
    }

    pub(crate) async fn replay(&self, id: WebhookId, range: ReplayRange, claim: Option<Claim>) -> Result<Webhook> {
        let since = range.start(self.app.config.horizon())?;
        let webhook = self.app.store.replay(self.org.key, id, since, range.created_before, claim).await?;
        self.app.replay_started.notify_one();
        Ok(webhook)
    }
}
