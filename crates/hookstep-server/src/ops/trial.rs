//! Sending a webhook a test event, outside its line.

use super::{Error, Result, Webhooks};
use crate::wire::OUTSIDE_THE_LINE;
use hookstep_core::event::{Data, EventType, Object};
use hookstep_core::id::{DeliveryId, EventId, WebhookId};
use hookstep_core::line::Outcome;
use hookstep_store::{Claim, Error as StoreError, ErrorCode, Event, Parcel, Target, now};
use serde::{Deserialize, Serialize};
use std::{sync::Arc, time::Duration};
use utoipa::ToSchema;

/// Beyond the delivery timeout, how long a claim stays reserved if this server dies during the test.
const RESERVE_MARGIN: Duration = Duration::from_secs(5);

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Test {
    /// A type in the catalog, whose example is sent. By default `webhook.test`, with no data.
    pub r#type: Option<EventType>,
}

/// What the receiver did with a test event.
#[derive(Serialize, ToSchema)]
pub(crate) struct TestResult {
    pub event_id: EventId,
    pub success: bool,
    pub status_code: Option<u16>,
    pub duration_ms: u32,
    pub response_body: Option<String>,
    /// What the status and body of a refusal leave unsaid, such as where a redirect leads.
    pub note: Option<String>,
    pub error_code: Option<ErrorCode>,
    pub error: Option<String>,
}

impl Webhooks {
    pub(crate) async fn test(&self, id: WebhookId, input: Test, claim: Option<Claim>) -> Result<TestResult> {
        let this = self.clone();
        // A task of its own, so that the result is kept for a repeat even if the caller hangs up.
        tokio::spawn(async move { this.test_once(id, input, claim).await }).await.map_err(Error::local)?
    }

    async fn test_once(&self, id: WebhookId, input: Test, claim: Option<Claim>) -> Result<TestResult> {
        let (app, org) = (&self.app, self.org.key);
        app.store.check_claim(org, claim.as_ref()).await?;
        let target = app.store.target(org, id).await?;
        let example = self.example(input.r#type).await?;
        let _seat = app.tests.take(org).ok_or(Error::Busy("test events"))?;
        let Some(claim) = claim else { return self.send_test(&target, example).await };

        app.store.reserve(org, claim.clone(), app.config.delivery_timeout + RESERVE_MARGIN).await?;
        let result = self.send_test(&target, example).await?;
        app.store.settle(org, claim, &result).await?;
        Ok(result)
    }

    async fn example(&self, name: Option<EventType>) -> Result<(EventType, Data)> {
        let Some(name) = name.filter(|name| *name != EventType::test()) else {
            return Ok((EventType::test(), Data::empty()));
        };
        match self.app.store.event_type(name.clone()).await {
            Ok(entry) => Ok((name, entry.example.unwrap_or_else(Data::empty))),
            Err(StoreError::NotFound(_)) => Err(Error::invalid("type", format!("`{name}` is not in the catalog"))),
            Err(error) => Err(error.into()),
        }
    }

    async fn send_test(&self, target: &Target, (r#type, data): (EventType, Data)) -> Result<TestResult> {
        let event = Arc::new(Event {
            id: EventId::new(now(), rand::random()),
            r#type,
            api_version: self.app.config.api_version.clone(),
            object: Some(Object { r#type: "webhook".into(), id: target.id.to_string() }),
            data,
        });
        let parcel = Parcel {
            id: DeliveryId(OUTSIDE_THE_LINE),
            position: OUTSIDE_THE_LINE,
            sequence: OUTSIDE_THE_LINE,
            attempts: 0,
            event,
        };
        let (attempt, outcome) = self.app.egress.attempt(&mut None, target, &parcel).await.map_err(Error::local)?;
        Ok(TestResult {
            event_id: parcel.event.id,
            success: outcome == Outcome::Succeeded,
            status_code: attempt.status_code,
            duration_ms: attempt.duration_ms,
            response_body: attempt.response_body,
            note: attempt.note,
            error_code: attempt.error_code,
            error: attempt.error,
        })
    }
}
