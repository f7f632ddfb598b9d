//! `/v1/webhooks/{id}/deliveries`.

use super::auth::{Allowed, NamedWebhook};
use super::params::{Limit, NoParams, Path, Query, paging};
use super::{Result, Routes, body::Body};
use crate::api::body::Answer;
use crate::api::shapes::deliveries::Delivery;
use crate::api::shapes::page::Cursor;
use crate::api::shapes::page::Page;
use crate::ops::{Read, Webhooks};
use axum::{Json, http::StatusCode};
use hookstep_core::id::{DeliveryId, EventId, WebhookRef};
use hookstep_core::{line::DeliveryStatus, time::Timestamp};
use hookstep_store::DeliveryQuery;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_deliveries))
        .routes(routes!(get_delivery))
        .routes(routes!(redeliver))
        .routes(routes!(skip_delivery))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ListParams {
    status: Option<DeliveryStatus>,
    event_id: Option<EventId>,
    /// By when they were queued. Includes its instant.
    created_since: Option<Timestamp>,
    /// Excludes its instant.
    created_before: Option<Timestamp>,
    limit: Option<Limit>,
    cursor: Option<Cursor>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct Numbered {
    delivery_id: DeliveryId,
}

/// List a webhook's deliveries
///
/// Newest first.
#[utoipa::path(get, path = "/v1/webhooks/{id}/deliveries", tag = "Deliveries",
    params(("id" = WebhookRef, Path), ListParams),
    responses((status = 200, description = "A page of deliveries.", body = Page<Delivery>)))]
async fn list_deliveries(
    Allowed(caller, _): Allowed<Read>,
    NamedWebhook(id): NamedWebhook,
    Query(params): Query<ListParams>,
) -> Result<Json<Page<Delivery>>> {
    let ListParams { status, event_id, created_since: since, created_before: before, limit, cursor } = params;
    let query = DeliveryQuery { status, event_id, since, before, paging: paging(limit, cursor) };
    Ok(Json(caller.at_webhook(id).await?.webhooks::<Read>().await?.deliveries(id, query).await?.into()))
}

/// Get a delivery
#[utoipa::path(get, path = "/v1/webhooks/{id}/deliveries/{delivery_id}", tag = "Deliveries", params(("id" = WebhookRef, Path), Numbered),
    responses((status = 200, description = "The delivery.", body = Delivery)))]
async fn get_delivery(
    Allowed(caller, _): Allowed<Read>,
    NamedWebhook(id): NamedWebhook,
    Path(Numbered { delivery_id }): Path<Numbered>,
    _: Query<NoParams>,
) -> Result<Json<Delivery>> {
    let webhooks = caller.at_webhook(id).await?.webhooks::<Read>().await?;
    Ok(Json(webhooks.delivery(id, delivery_id).await?.into()))
}

/// Redeliver
///
/// One extra attempt of a finished delivery or of a pending one that waits for no other, ahead of whatever is waiting.
#[utoipa::path(post, path = "/v1/webhooks/{id}/deliveries/{delivery_id}/redeliver", tag = "Deliveries", params(("id" = WebhookRef, Path), Numbered),
    responses((status = 202, description = "The attempt will be made.", body = Delivery)))]
async fn redeliver(
    webhooks: Webhooks,
    NamedWebhook(id): NamedWebhook,
    Path(Numbered { delivery_id }): Path<Numbered>,
    body: Body,
) -> Answer<Delivery> {
    body.expect_empty()?;
    body.answer(StatusCode::ACCEPTED, |once| webhooks.redeliver(id, delivery_id, once)).await
}

/// Skip a pending delivery
#[utoipa::path(post, path = "/v1/webhooks/{id}/deliveries/{delivery_id}/skip", tag = "Deliveries", params(("id" = WebhookRef, Path), Numbered),
    responses((status = 200, description = "The delivery.", body = Delivery)))]
async fn skip_delivery(
    webhooks: Webhooks,
    NamedWebhook(id): NamedWebhook,
    Path(Numbered { delivery_id }): Path<Numbered>,
    body: Body,
) -> Answer<Delivery> {
    body.expect_empty()?;
    body.answer(StatusCode::OK, |once| webhooks.skip(id, delivery_id, once)).await
}
