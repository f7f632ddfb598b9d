//! Repairs in bulk: replaying, skipping and erasing.

use super::auth::NamedWebhook;
use super::body::Body;
use super::params::{NoParams, Query};
use super::{Result, Routes};
use crate::api::body::Answer;
use crate::api::shapes::deliveries::SkipThrough;
use crate::api::shapes::deliveries::Skipped;
use crate::api::shapes::deliveries::{ReplayPreview, ReplayRange};
use crate::api::shapes::events::Erase;
use crate::api::shapes::events::Erased;
use crate::api::shapes::webhooks::Webhook;
use crate::ops::{Eraser, Webhooks};
use axum::response::{IntoResponse, Response};
use axum::{Json, http::StatusCode};
use hookstep_core::id::WebhookRef;
use utoipa_axum::routes;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(replay_events, cancel_replay))
        .routes(routes!(skip_deliveries))
        .routes(routes!(erase_events))
}

/// Replay a range of the feed
///
/// The matching events join the end of the line in order, with the ids and sequences that they had.
#[utoipa::path(post, path = "/v1/webhooks/{id}/replay", tag = "Deliveries", params(("id" = WebhookRef, Path)),
    request_body = ReplayRange,
    responses(
        (status = 202, description = "The webhook, whose `replay` is null once all have joined.", body = Webhook),
        (status = 200, description = "With `dry_run`.", body = ReplayPreview)))]
async fn replay_events(webhooks: Webhooks, NamedWebhook(id): NamedWebhook, body: Body) -> Result<Response> {
    let input = body.json::<ReplayRange>()?;
    if input.dry_run == Some(true) {
        return Ok(Json(ReplayPreview { events: webhooks.count_replayed(id, &input.into()).await? }).into_response());
    }
    let answer: Answer<Webhook> =
        body.answer(StatusCode::ACCEPTED, |once| webhooks.replay(id, input.into(), once)).await;
    Ok(answer?.into_response())
}

/// Cancel a replay
///
/// The events that have joined the line stay there.
#[utoipa::path(delete, path = "/v1/webhooks/{id}/replay", tag = "Deliveries", params(("id" = WebhookRef, Path)),
    responses((status = 204, description = "No replay is under way now.")))]
async fn cancel_replay(webhooks: Webhooks, NamedWebhook(id): NamedWebhook, _: Query<NoParams>) -> Result<StatusCode> {
    webhooks.cancel_replay(id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Skip every pending delivery up to a position
#[utoipa::path(post, path = "/v1/webhooks/{id}/skip", tag = "Deliveries", params(("id" = WebhookRef, Path)),
    request_body = SkipThrough, responses((status = 200, description = "Skipped.", body = Skipped)))]
async fn skip_deliveries(webhooks: Webhooks, NamedWebhook(id): NamedWebhook, body: Body) -> Answer<Skipped> {
    let input = body.json::<SkipThrough>()?.through_sequence;
    body.answer(StatusCode::OK, |once| webhooks.skip_through(id, input, once)).await
}

/// Erase an event, or all about an object
///
/// Their deliveries and logged answers go with them, and what was still pending is never sent. With `only_data`,
/// the events and their logs stay. Needs `events:erase`.
#[utoipa::path(post, path = "/v1/events/erase", tag = "Events", request_body = Erase,
    responses((status = 200, description = "Erased.", body = Erased)))]
async fn erase_events(eraser: Eraser, body: Body) -> Answer<Erased> {
    let input = body.json::<Erase>()?;
    let (extent, what) = (input.extent(), input.what()?);
    body.answer(StatusCode::OK, |once| eraser.erase(what, extent, once)).await
}
