//! `/v1/webhook-events`: the feed.

use super::params::{Limit, NoParams, Path, Query, paging};
use super::{Result, Routes};
use crate::api::problem::Problem;
use crate::api::shapes::events::{FeedEvent, FeedPage};
use crate::api::shapes::page::Cursor;
use crate::ops::Feed;
use axum::Json;
use hookstep_core::id::{EventId, WebhookId};
use hookstep_core::time::Timestamp;
use hookstep_store::FeedQuery;
use serde::Deserialize;
use std::time::Duration;
use utoipa::IntoParams;
use utoipa_axum::routes;

const MAX_WAIT: Duration = Duration::from_secs(30);

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_events)).routes(routes!(get_event))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct FeedParams {
    /// Patterns, repeated or separated by commas. Without any, every event is listed, Hookstep's own too.
    #[serde(default)]
    r#type: Vec<String>,
    /// Only the events that this webhook's patterns and filter pass, and without `data` if it is thin. A page may then
    /// be short or empty though `has_more` is true.
    webhook_id: Option<WebhookId>,
    /// Includes its instant. A date alone is midnight UTC.
    created_since: Option<Timestamp>,
    /// Excludes its instant.
    created_before: Option<Timestamp>,
    limit: Option<Limit>,
    cursor: Option<Cursor>,
    /// Seconds to hold an empty reply back, until a matching event arrives.
    #[param(minimum = 0, maximum = 30)]
    wait: Option<f64>,
}

/// List events
///
/// Oldest first. `next_cursor` is always set: keep it and ask again with the same filters, and no event is missed.
#[utoipa::path(get, path = "/v1/webhook-events", tag = "Feed", params(FeedParams),
    responses((status = 200, description = "A page of events.", body = FeedPage)))]
async fn list_events(feed: Feed, Query(params): Query<FeedParams>) -> Result<Json<FeedPage>> {
    let types = (!params.r#type.is_empty()).then(|| params.r#type.join(",").parse()).transpose();
    let query = FeedQuery {
        types: types.map_err(|cause| Problem::invalid("type", cause))?,
        since: params.created_since,
        before: params.created_before,
        paging: paging(params.limit, params.cursor),
    };
    let wait = Some(params.wait.unwrap_or_default()).filter(|&seconds| seconds <= MAX_WAIT.as_secs_f64());
    let wait = wait.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let wait = wait.ok_or_else(|| Problem::invalid("wait", format!("must be 0 to {} seconds", MAX_WAIT.as_secs())))?;
    let (page, webhook) = feed.page(query, params.webhook_id, wait).await?;
    let payload = webhook.as_ref().map(|webhook| webhook.options.payload).unwrap_or_default();
    Ok(Json(FeedPage::new(page.map(|event| FeedEvent::new(&feed.org, event).sent_as(payload)).into(), webhook)))
}

/// Get an event
#[utoipa::path(get, path = "/v1/webhook-events/{event_id}", tag = "Feed", params(("event_id" = EventId, Path)),
    responses((status = 200, description = "The event.", body = FeedEvent)))]
async fn get_event(feed: Feed, Path(id): Path<EventId>, _: Query<NoParams>) -> Result<Json<FeedEvent>> {
    Ok(Json(FeedEvent::new(&feed.org, feed.event(id).await?)))
}
