//! Reading the delivery log a step at a time, with each delivery's event and webhook.

use super::{Result, Right, Webhooks};
use hookstep_core::id::{EventId, WebhookId};
use hookstep_store::{AttemptCounts, Logged, Seek, Step, Window};

impl<R: Right> Webhooks<R> {
    pub(crate) async fn log_of_webhook(&self, id: WebhookId, window: Window, seek: Seek) -> Result<Step<Logged>> {
        Ok(self.store.log_of_webhook(self.org.key, id, window, seek).await?)
    }

    pub(crate) async fn log_of_event(
        &self,
        event: EventId,
        only: Option<WebhookId>,
        seek: Seek,
    ) -> Result<Step<Logged>> {
        Ok(self.store.log_of_event(self.org.key, event, only, seek).await?)
    }

    pub(crate) async fn count_attempts(&self, id: WebhookId, window: Window) -> Result<AttemptCounts> {
        Ok(self.store.count_attempts(self.org.key, id, window).await?)
    }
}
