//! Sending a webhook a test event, outside its line.

use super::{Error, Result, Webhooks};
use hookstep_core::event::{Data, EventType, Object};
use hookstep_core::id::{EventId, WebhookId};
use hookstep_core::line::Outcome;
use hookstep_core::options::TimeoutSeconds;
use hookstep_core::outgoing::{Event, Outgoing};
use hookstep_store::{Attempt, Error as StoreError, IdempotencyKey, Target, now};
use std::{sync::Arc, time::Duration};
use tokio::time::Instant;

/// Beyond the delivery timeout, how long a key stays reserved if this server dies during the test.
const RESERVE_MARGIN: Duration = Duration::from_secs(5);

/// What the receiver did with a test event.
#[derive(Clone)]
pub(crate) struct TestResult {
    pub event_id: EventId,
    pub event_type: EventType,
    pub success: bool,
    pub attempt: Attempt,
}

impl Webhooks {
    /// Sends the example of a type in the catalog, or else `webhook.test`.
    pub(crate) async fn test(
        &self,
        id: WebhookId,
        name: Option<EventType>,
        once: Option<IdempotencyKey<TestResult>>,
    ) -> Result<TestResult> {
        self.app.store.check_first(self.org.key, once).await?;
        self.get(id).await?;
        self.test_with(id, self.example(name).await?, once).await
    }

    pub(crate) async fn test_with(
        &self,
        id: WebhookId,
        example: (EventType, Data),
        once: Option<IdempotencyKey<TestResult>>,
    ) -> Result<TestResult> {
        let this = self.clone();
        // A task of its own, so that the result is kept for a repeat even if the caller hangs up.
        tokio::spawn(async move { this.test_once(id, example, once).await }).await.map_err(Error::local)?
    }

    async fn test_once(
        &self,
        id: WebhookId,
        example: (EventType, Data),
        once: Option<IdempotencyKey<TestResult>>,
    ) -> Result<TestResult> {
        let (app, org) = (&self.app, self.org.key);
        app.store.check_first(org, once).await?;
        let target = Arc::new(app.store.target(org, id).await?);
        let _permit = app.tests.take(org).ok_or(Error::Busy("test events"))?;
        self.store.audit(org, "webhook.tested", id).await?;
        let Some(once) = once else { return self.send_test(&target, example).await };

        let timeout = target.options.timeout_seconds.map_or(app.rules.delivery_timeout, TimeoutSeconds::duration);
        app.store.reserve(org, once, timeout + RESERVE_MARGIN).await?;
        let result = self.send_test(&target, example).await?;
        app.store.settle(org, once, &result).await?;
        Ok(result)
    }

    pub(super) async fn example(&self, name: Option<EventType>) -> Result<(EventType, Data)> {
        let Some(name) = name.filter(|name| *name != EventType::test()) else {
            return Ok((EventType::test(), Data::empty()));
        };
        match self.app.store.event_type(name.clone()).await {
            Ok(entry) if !entry.hidden || self.sees_hidden_types => {
                Ok((name, entry.example.unwrap_or_else(Data::empty)))
            }
            Ok(_) | Err(StoreError::NotFound(_)) => {
                Err(Error::invalid("type", format!("`{name}` is not in the catalog")))
            }
            Err(error) => Err(error.into()),
        }
    }

    async fn send_test(&self, target: &Arc<Target>, example: (EventType, Data)) -> Result<TestResult> {
        let object = Some(Object { r#type: "webhook".into(), id: target.id.to_string() });
        let event = Event { object, ..self.event_of(example) };
        let (delivery, began) = (Outgoing::test(event), (now(), Instant::now()));
        let (attempt, outcome) =
            self.app.egress.attempt((&delivery, &[]), target, None, began).await.map_err(Error::local)?;
        Ok(TestResult {
            event_id: delivery.event.id,
            event_type: delivery.event.r#type.clone(),
            success: matches!(outcome, Outcome::Succeeded | Outcome::Skipped),
            attempt,
        })
    }
}
