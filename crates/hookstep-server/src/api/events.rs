//! `/v1/events`: publishing.

use super::body::Body;
use super::{Result, Routes, json};
use crate::api::body::Answer;
use crate::api::problem::Problem;
use crate::api::shapes::events::PublishEvent;
use crate::api::shapes::events::Published;
use crate::api::shapes::events::Receipt;
use crate::api::shapes::events::Receipts;
use crate::ops::{App, Publisher};
use axum::extract::{Request, State};
use axum::http::StatusCode;
use serde::de::{Deserializer, SeqAccess, Visitor};
use serde::{Deserialize, de};
use serde_json::value::RawValue;
use std::{fmt, sync::Arc};
use utoipa::ToSchema;
use utoipa_axum::routes;

const MAX_BATCH_EVENTS: usize = 1000;
pub(super) const MAX_BATCH_BYTES: usize = 16 << 20;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(publish_event)).routes(routes!(publish_batch))
}

/// Publish an event
///
/// 202 means that the event and all its deliveries are on disk.
#[utoipa::path(post, path = "/v1/events", tag = "Events", request_body = PublishEvent,
    responses((status = 202, description = "Stored.", body = Receipt)))]
async fn publish_event(publisher: Publisher, State(app): State<Arc<App>>, request: Request) -> Answer<Published> {
    let body = Body::read(&app, publisher.org(), request, app.rules.max_event_bytes).await?;
    let event = app.offload.run_if_large(publisher.org(), body.bytes().len(), || body.json::<PublishEvent>()).await?;
    let draft = event.into_draft(&app.api_version);
    body.answer(StatusCode::ACCEPTED, |once| publisher.publish(draft, once)).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PublishBatch<'a> {
    // Each is kept as text until its size has been checked.
    #[serde(borrow, deserialize_with = "bounded")]
    #[schema(value_type = Vec<PublishEvent>, min_items = 1, max_items = 1000)]
    events: Vec<&'a RawValue>,
}

/// Publish a batch of events
///
/// All are stored, in the order given, or none is.
#[utoipa::path(post, path = "/v1/events/batch", tag = "Events", request_body = PublishBatch,
    responses((status = 202, description = "Stored.", body = Receipts)))]
async fn publish_batch(publisher: Publisher, State(app): State<Arc<App>>, request: Request) -> Answer<Published> {
    let body = Body::read(&app, publisher.org(), request, MAX_BATCH_BYTES).await?;
    let read = || read_batch(&json::text(body.bytes())?, app.rules.max_event_bytes);
    let events = app.offload.run_if_large(publisher.org(), body.bytes().len(), read).await?;
    let drafts = events.into_iter().map(|event| event.into_draft(&app.api_version)).collect();
    body.answer(StatusCode::ACCEPTED, |once| publisher.publish_batch(drafts, once)).await
}

fn read_batch(text: &str, max_event_bytes: usize) -> Result<Vec<PublishEvent>> {
    let read = |(index, event): (usize, &RawValue)| {
        let place = format_args!("events[{index}]");
        if event.get().len() > max_event_bytes {
            return Err(Problem::too_large(place, max_event_bytes));
        }
        json::parse(event.get(), Some(&place))
    };
    json::parse::<PublishBatch>(text, None)?.events.into_iter().enumerate().map(read).collect()
}

/// Stops at the first event too many, since a body of tiny items would otherwise take many times its size in memory.
pub(super) fn bounded<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<&'de RawValue>, D::Error> {
    struct Bounded;

    impl<'de> Visitor<'de> for Bounded {
        type Value = Vec<&'de RawValue>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a list of events")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
            let items = std::iter::from_fn(|| items.next_element().transpose());
            let events = items.take(MAX_BATCH_EVENTS + 1).collect::<Result<Vec<_>, _>>()?;
            match events.len() {
                1..=MAX_BATCH_EVENTS => Ok(events),
                _ => Err(de::Error::custom(format_args!("must hold 1 to {MAX_BATCH_EVENTS} events"))),
            }
        }
    }

    deserializer.deserialize_seq(Bounded)
}
