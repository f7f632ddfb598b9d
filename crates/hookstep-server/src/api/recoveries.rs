//! `/v1/recoveries`.

use super::body::{Answer, Body};
use super::params::{NoParams, Path, Query};
use super::{Result, Routes};
use crate::api::shapes::support::{CreateRecovery, Recovery, RecoveryPreview};
use crate::ops::{Read, Recoveries};
use axum::response::{IntoResponse, Response};
use axum::{Json, http::StatusCode};
use futures_util::future::OptionFuture;
use hookstep_core::id::RecoveryId;
use utoipa_axum::routes;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(create_recovery)).routes(routes!(get_recovery, cancel_recovery))
}

/// Resend what was missed
///
/// Exactly the undelivered events join their lines, so running it twice sends nothing twice. With `X-Org-Id: *` it covers
/// all organisations.
#[utoipa::path(post, path = "/v1/recoveries", tag = "Recoveries", request_body = CreateRecovery,
    responses(
        (status = 202, description = "The recovery, which goes on by itself.", body = Recovery),
        (status = 200, description = "With `dry_run`.", body = RecoveryPreview)))]
async fn create_recovery(recoveries: Recoveries, body: Body) -> Result<Response> {
    let mut input = body.json::<CreateRecovery>()?;
    let webhook =
        OptionFuture::from(input.webhook_id.take().map(|name| recoveries.webhook_id(name))).await.transpose()?;
    let (is_dry_run, orders) = (input.dry_run == Some(true), input.into_orders(webhook));
    if is_dry_run {
        return Ok(Json(RecoveryPreview::from(recoveries.preview(orders).await?)).into_response());
    }
    let answer: Answer<Recovery> = body.answer(StatusCode::ACCEPTED, |once| recoveries.start(orders, once)).await;
    Ok(answer?.into_response())
}

/// Get a recovery
#[utoipa::path(get, path = "/v1/recoveries/{id}", tag = "Recoveries", params(("id" = RecoveryId, Path)),
    responses((status = 200, description = "The recovery.", body = Recovery)))]
async fn get_recovery(
    recoveries: Recoveries<Read>,
    Path(id): Path<RecoveryId>,
    _: Query<NoParams>,
) -> Result<Json<Recovery>> {
    Ok(Json(recoveries.get(id).await?.into()))
}

/// Cancel a recovery
///
/// The events that have joined a line stay there.
#[utoipa::path(delete, path = "/v1/recoveries/{id}", tag = "Recoveries", params(("id" = RecoveryId, Path)),
    responses((status = 204, description = "It is not running now.")))]
async fn cancel_recovery(recoveries: Recoveries, Path(id): Path<RecoveryId>, _: Query<NoParams>) -> Result<StatusCode> {
    recoveries.cancel(id).await?;
    Ok(StatusCode::NO_CONTENT)
}
