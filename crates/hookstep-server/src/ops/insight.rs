//! What the console shows beyond the API's own routes.

use super::{Caller, Error, Result, Right, Webhooks};
use crate::egress::shape;
use hookstep_core::access::Permission;
use hookstep_core::id::WebhookId;
use hookstep_core::line::{Revival, Status};
use hookstep_core::outgoing::Outgoing;
use hookstep_core::tally::{History, Span};
use hookstep_store::{Ciphertexts, Count, Delivery, Stuck, Webhook, now};
use std::sync::Arc;

impl Caller {
    /// The attempts of each of these webhooks, which the caller has been given, in the same order.
    pub(crate) async fn histories(&self, webhooks: &[Webhook], span: Span) -> Result<Vec<History>> {
        self.require(Permission::ReadWebhooks)?;
        let keys = Vec::from_iter(webhooks.iter().map(|webhook| webhook.state.webhook));
        self.app.tallies.save_of(|webhook| keys.contains(&webhook)).await;
        Ok(self.app.store.histories(keys, span).await?)
    }

    /// How many webhooks of all organisations are failing, paused or disabled, by status.
    pub(crate) async fn count_troubled(&self) -> Result<Vec<(Status, usize)>> {
        self.clone().choose(super::OrgChoice::All)?.require(Permission::ReadWebhooks)?;
        Ok(self.app.store.count_troubled().await?)
    }
}

impl<R: Right> Webhooks<R> {
    pub(crate) async fn ciphertexts(&self, id: WebhookId) -> Result<Ciphertexts> {
        Ok(self.app.store.ciphertexts(self.org.key, id).await?)
    }

    pub(crate) async fn count_previous_secrets(&self, id: WebhookId) -> Result<usize> {
        Ok(self.app.store.target(self.org.key, id).await?.secrets.valid_at(now()).skip(1).count())
    }

    pub(crate) async fn count_pending(&self, id: WebhookId, through: i64) -> Result<Count> {
        Ok(self.app.store.count_pending(self.org.key, id, through).await?)
    }

    pub(crate) async fn count_revived(&self, id: WebhookId, revival: Revival) -> Result<Count> {
        Ok(self.app.store.count_revived(self.org.key, id, revival).await?)
    }

    /// Up to `limit` of the failed deliveries that hold up a webhook's line, or a part of it.
    pub(crate) async fn stuck(&self, id: WebhookId, limit: usize) -> Result<Vec<Stuck>> {
        Ok(self.app.store.stuck(self.org.key, id, limit).await?)
    }

    /// The body that an attempt at this delivery would carry now.
    pub(crate) async fn delivery_body(&self, id: WebhookId, delivery: &Delivery) -> Result<String> {
        let target = self.app.store.target(self.org.key, id).await?;
        // An event that a webhook still waits for outlives the feed's horizon.
        let event = self.app.store.event(self.org.key, delivery.event_id, Default::default()).await?;
        let Delivery { id, position, sequence, .. } = *delivery;
        let delivery = Outgoing { id, position, sequence, attempts: 0, event: Arc::new(event) };
        String::from_utf8(shape::body(&delivery, &target).map_err(Error::local)?).map_err(Error::local)
    }
}
