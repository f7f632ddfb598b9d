//! Sending an endpoint the example of an event type, which is a test event.

use super::access::AtEndpoint;
use super::messages::Message;
use super::params::{Input, NoQuery, Reply};
use super::refusal::Refusal;
use super::{Result, Routes};
use crate::ops::TestResult;
use axum::{http::StatusCode, routing::post};
use hookstep_core::event::{Data, EventType};
use serde::Deserialize;

/// Needs no entry in the catalog.
const PING: &str = "svix.ping";

pub(super) fn routes() -> Routes {
    vec![("/app/{app}/endpoint/{endpoint}/send-example", post(send))]
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Choice {
    event_type: EventType,
    example_index: Option<usize>,
}

impl From<TestResult> for Message {
    fn from(result: TestResult) -> Self {
        Self::bare(result.event_id, result.event_type)
    }
}

async fn send(at: AtEndpoint, _: NoQuery, input: Input) -> Result<Reply<Message>> {
    let Choice { event_type, example_index } = input.json()?;
    let data = match example_index.unwrap_or_default() {
        _ if event_type.as_str() == PING => {
            Some(Data::of(&[("success".to_owned(), true.into())].into_iter().collect()))
        }
        0 => at.call.caller.event_type(event_type.clone()).await?.example,
        index => at.call.caller.event_type(event_type.clone()).await?.notes.example(index),
    };
    let cause = "the event type has no such example; list some under `examples` in its schema";
    let data = data.ok_or_else(|| Refusal::new(StatusCode::BAD_REQUEST, "invalid_scheme", cause))?;
    input.answer(StatusCode::OK, |once| at.webhooks.test_with(at.webhook.id, (event_type, data), once)).await
}
