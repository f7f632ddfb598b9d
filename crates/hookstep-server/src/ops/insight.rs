//! What the console shows beyond the API's own routes.

use super::{Caller, Error, Result, Webhooks};
use crate::wire;
use hookstep_core::id::{EventId, WebhookId};
use hookstep_core::{access::Permission, tally::Day};
use hookstep_store::{Delivery, Page, Paging, Webhook, WebhookFilter};

impl Caller {
    /// The last day of attempts of each of these webhooks, which the caller has been given, in the same order.
    pub(crate) async fn days(&self, webhooks: &[Webhook]) -> Result<Vec<Day>> {
        self.require(Permission::ManageWebhooks)?;
        self.app.tallies.save().await;
        Ok(self.app.store.days(webhooks.iter().map(|webhook| webhook.state.webhook).collect()).await?)
    }

    /// The webhooks that are failing, paused or disabled.
    pub(crate) async fn troubled_webhooks(&self, paging: Paging) -> Result<Page<Webhook>> {
        self.filter_webhooks(WebhookFilter::Troubled, paging).await
    }
}

impl Webhooks {
    /// The first delivery in a webhook's line.
    pub(crate) async fn head(&self, id: WebhookId) -> Result<Option<Delivery>> {
        Ok(self.app.store.head(self.org.key, id).await?)
    }

    /// The body that an attempt at this delivery would carry now.
    pub(crate) async fn delivery_body(&self, id: WebhookId, delivery: &Delivery) -> Result<String> {
        let target = self.app.store.target(self.org.key, id).await?;
        // An event that a webhook still waits for outlives the feed's horizon.
        let event = self.app.store.event(self.org.key, delivery.event_id, Default::default()).await?;
        String::from_utf8(wire::delivery_body(&target, delivery.id, &event, delivery.sequence).map_err(Error::local)?)
            .map_err(Error::local)
    }

    /// Where an event went: at most `limit` of its deliveries, each with its webhook.
    pub(crate) async fn deliveries_of(&self, event: EventId, limit: usize) -> Result<Vec<(Webhook, Delivery)>> {
        Ok(self.app.store.deliveries_of(self.org.key, event, limit).await?)
    }
}
