//! `/v1/webhook-events`: the feed.

use super::auth::Allowed;
use super::params::{Limit, NoParams, PageParams, Path, Query, paging};
use super::{Result, Routes};
use crate::api::problem::Problem;
use crate::api::shapes::events::{FeedEvent, FeedPage};
use crate::api::shapes::page::{Cursor, Page};
use crate::api::shapes::support::Outcome;
use crate::ops::{Feed, Read};
use axum::Json;
use futures_util::future::OptionFuture;
use hookstep_core::id::{EventId, WebhookRef};
use hookstep_core::text::{EventKey, Name};
use hookstep_core::time::Timestamp;
use hookstep_store::FeedQuery;
use serde::Deserialize;
use std::time::Duration;
use utoipa::IntoParams;
use utoipa_axum::routes;

const MAX_WAIT: Duration = Duration::from_secs(30);

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_events)).routes(routes!(get_event)).routes(routes!(list_outcomes))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct FeedParams {
    /// Patterns, repeated or separated by commas. Without any, every event is listed, Hookstep's own too.
    #[serde(default)]
    r#type: Vec<String>,
    /// Only the events that this webhook's patterns, channels and filter pass, and without `data` if it is thin. A page may then
    /// be short or empty though `has_more` is true.
    webhook_id: Option<WebhookRef>,
    /// Only events about an object with this id. With it, `X-Org-Id: *` searches every organisation.
    #[param(value_type = Option<String>, min_length = 1, max_length = 255)]
    object_id: Option<Name>,
    /// Only events about objects of this type. A page may then be short or empty though `has_more` is true.
    #[param(value_type = Option<String>, min_length = 1, max_length = 255)]
    object_type: Option<Name>,
    /// Only the event that was published with this member.
    #[param(value_type = Option<String>, min_length = 1, max_length = 256)]
    idempotency_key: Option<EventKey>,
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
async fn list_events(Allowed(caller, _): Allowed<Feed>, Query(params): Query<FeedParams>) -> Result<Json<FeedPage>> {
    let types = (!params.r#type.is_empty()).then(|| params.r#type.join(",").parse()).transpose();
    let query = FeedQuery {
        types: types.map_err(|cause| Problem::invalid("type", cause))?,
        since: params.created_since,
        before: params.created_before,
        object_id: params.object_id.map(Into::into),
        object_type: params.object_type.map(Into::into),
        idempotency_key: params.idempotency_key.map(Into::into),
        paging: paging(params.limit, params.cursor),
    };
    let wait = Some(params.wait.unwrap_or_default()).filter(|&seconds| seconds <= MAX_WAIT.as_secs_f64());
    let wait = wait.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let wait = wait.ok_or_else(|| Problem::invalid("wait", format!("must be 0 to {} seconds", MAX_WAIT.as_secs())))?;
    if caller.spans_orgs() {
        if params.webhook_id.is_some() || !wait.is_zero() {
            return Err(Problem::invalid("X-Org-Id", "`*` takes neither `webhook_id` nor `wait`"));
        }
        let page = caller.feeds_about(query, false).await?;
        return Ok(Json(FeedPage::new(page.map(|(org, event)| FeedEvent::new(&org, event)).into(), None)));
    }
    let webhook = OptionFuture::from(params.webhook_id.map(|name| caller.webhook_id(name))).await.transpose()?;
    let feed = caller.feed().await?;
    let (page, webhook) = feed.page(query, webhook, wait).await?;
    let payload = webhook.as_ref().map(|webhook| webhook.options.payload).unwrap_or_default();
    Ok(Json(FeedPage::new(page.map(|event| FeedEvent::new(&feed.org, event).sent_as(payload)).into(), webhook)))
}

/// Get an event
#[utoipa::path(get, path = "/v1/webhook-events/{event_id}", tag = "Feed", params(("event_id" = EventId, Path)),
    responses((status = 200, description = "The event.", body = FeedEvent)))]
async fn get_event(
    Allowed(caller, _): Allowed<Feed>,
    Path(id): Path<EventId>,
    _: Query<NoParams>,
) -> Result<Json<FeedEvent>> {
    let feed = caller.at_event(id).await?.feed().await?;
    Ok(Json(FeedEvent::new(&feed.org, feed.event(id).await?)))
}

/// Explain an event
///
/// What became of it at each webhook that the organisation has, or has had since the event.
#[utoipa::path(get, path = "/v1/webhook-events/{event_id}/outcomes", tag = "Feed",
    params(("event_id" = EventId, Path), PageParams),
    responses((status = 200, description = "A page of outcomes.", body = Page<Outcome>)))]
async fn list_outcomes(
    Allowed(caller, _): Allowed<Read>,
    Path(id): Path<EventId>,
    Query(params): Query<PageParams>,
) -> Result<Json<Page<Outcome>>> {
    let webhooks = caller.at_event(id).await?.webhooks::<Read>().await?;
    Ok(Json(webhooks.outcomes(id, paging(params.limit, params.cursor)).await?.into()))
}
