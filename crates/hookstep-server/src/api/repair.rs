//! Repairs in bulk: replaying, skipping and erasing.

use super::{Result, Routes, body::Body, params::Path};
use crate::ops::{Erase, Eraser, ReplayRange, SkipThrough, Webhooks};
use axum::{Json, http::StatusCode};
use hookstep_core::id::WebhookId;
use hookstep_store::{Erased, Skipped, Webhook};
use utoipa_axum::routes;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(replay_events)).routes(routes!(skip_deliveries)).routes(routes!(erase_events))
}

/// Replay a range of the feed
///
/// The matching events join the end of the line in order, with the ids and sequences that they had.
#[utoipa::path(post, path = "/v1/webhooks/{id}/replay", tag = "Deliveries", params(("id" = WebhookId, Path)),
    request_body = ReplayRange,
    responses((status = 202, description = "The webhook, whose `replay` is null once all have joined.", body = Webhook)))]
async fn replay_events(
    webhooks: Webhooks,
    Path(id): Path<WebhookId>,
    body: Body,
) -> Result<(StatusCode, Json<Webhook>)> {
    Ok((StatusCode::ACCEPTED, Json(webhooks.replay(id, body.json()?, body.claim(StatusCode::ACCEPTED)).await?)))
}

/// Skip every pending delivery up to a position
#[utoipa::path(post, path = "/v1/webhooks/{id}/skip", tag = "Deliveries", params(("id" = WebhookId, Path)),
    request_body = SkipThrough, responses((status = 200, description = "Skipped.", body = Skipped)))]
async fn skip_deliveries(webhooks: Webhooks, Path(id): Path<WebhookId>, body: Body) -> Result<Json<Skipped>> {
    Ok(Json(webhooks.skip_through(id, body.json()?, body.claim(StatusCode::OK)).await?))
}

/// Erase an event, or all about an object
///
/// Their deliveries and logged answers go with them, and what was still pending is never sent. Needs `events:erase`.
#[utoipa::path(post, path = "/v1/events/erase", tag = "Events", request_body = Erase,
    responses((status = 200, description = "Erased.", body = Erased)))]
async fn erase_events(eraser: Eraser, body: Body) -> Result<Json<Erased>> {
    Ok(Json(eraser.erase(body.json()?, body.claim(StatusCode::OK)).await?))
}
