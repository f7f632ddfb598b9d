//! `/v1/webhooks`.

use super::auth::{Allowed, NamedWebhook, Registrar};
use super::params::{Limit, NoParams, Query, paging};
use super::{Result, Routes, body::Body};
use crate::api::body::Answer;
use crate::api::shapes::deliveries::Resume;
use crate::api::shapes::deliveries::Test;
use crate::api::shapes::deliveries::TestResult;
use crate::api::shapes::page::Cursor;
use crate::api::shapes::page::Page;
use crate::api::shapes::registration::{CreateWebhook, RotateSecret, UpdateWebhook};
use crate::api::shapes::webhooks::Webhook;
use crate::api::shapes::webhooks::WebhookStatus;
use crate::api::shapes::webhooks::WebhookWithSecret;
use crate::ops::{Caller, Read, Webhooks};
use axum::{Json, http::StatusCode};
use hookstep_core::id::WebhookRef;
use hookstep_store::WebhookFilter;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_webhook, list_webhooks))
        .routes(routes!(get_webhook, update_webhook, delete_webhook))
        .routes(routes!(test_webhook))
        .routes(routes!(pause_webhook))
        .routes(routes!(disable_webhook))
        .routes(routes!(resume_webhook))
        .routes(routes!(rotate_secret))
        .routes(routes!(revoke_previous_secret))
}

/// Register a webhook
///
/// It gets the events that are published from now on.
#[utoipa::path(post, path = "/v1/webhooks", tag = "Webhooks", request_body = CreateWebhook,
    responses((status = 201, description = "The webhook, with its secret.", body = WebhookWithSecret)))]
async fn create_webhook(Registrar(webhooks): Registrar, body: Body) -> Answer<WebhookWithSecret> {
    let input = body.json::<CreateWebhook>()?.into();
    body.answer(StatusCode::CREATED, |once| webhooks.create(input, once)).await
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ListParams {
    status: Option<WebhookStatus>,
    limit: Option<Limit>,
    cursor: Option<Cursor>,
}

/// List webhooks
///
/// With `X-Org-Id: *`, those of all organisations.
#[utoipa::path(get, path = "/v1/webhooks", tag = "Webhooks", params(ListParams),
    responses((status = 200, description = "A page of webhooks.", body = Page<Webhook>)))]
async fn list_webhooks(caller: Caller, Query(params): Query<ListParams>) -> Result<Json<Page<Webhook>>> {
    Ok(Json(
        caller
            .list_webhooks(params.status.map_or(WebhookFilter::All, Into::into), paging(params.limit, params.cursor))
            .await?
            .into(),
    ))
}

/// Get a webhook
#[utoipa::path(get, path = "/v1/webhooks/{id}", tag = "Webhooks", params(("id" = WebhookRef, Path)),
    responses((status = 200, description = "The webhook.", body = Webhook)))]
async fn get_webhook(
    Allowed(caller, _): Allowed<Read>,
    NamedWebhook(id): NamedWebhook,
    _: Query<NoParams>,
) -> Result<Json<Webhook>> {
    Ok(Json(caller.at_webhook(id).await?.webhooks::<Read>().await?.get(id).await?.into()))
}

/// Change a webhook
///
/// A change of `events`, `channels` or `filter` applies to later events, and any other change to every later attempt.
#[utoipa::path(patch, path = "/v1/webhooks/{id}", tag = "Webhooks", params(("id" = WebhookRef, Path)),
    request_body = Option<UpdateWebhook>,
    responses((status = 200, description = "The webhook.", body = Webhook)))]
async fn update_webhook(webhooks: Webhooks, NamedWebhook(id): NamedWebhook, body: Body) -> Result<Json<Webhook>> {
    Ok(Json(webhooks.update(id, body.json::<UpdateWebhook>()?.into()).await?.into()))
}

/// Delete a webhook
#[utoipa::path(delete, path = "/v1/webhooks/{id}", tag = "Webhooks", params(("id" = WebhookRef, Path)),
    responses((status = 204, description = "Deleted.")))]
async fn delete_webhook(webhooks: Webhooks, NamedWebhook(id): NamedWebhook, _: Query<NoParams>) -> Result<StatusCode> {
    webhooks.delete(id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Send a test event
///
/// It goes out at once, whatever the webhook's status, and changes nothing.
#[utoipa::path(post, path = "/v1/webhooks/{id}/test", tag = "Webhooks", params(("id" = WebhookRef, Path)),
    request_body = Option<Test>, responses((status = 200, description = "What the receiver did.", body = TestResult)))]
async fn test_webhook(webhooks: Webhooks, NamedWebhook(id): NamedWebhook, body: Body) -> Answer<TestResult> {
    let input = body.json::<Test>()?.r#type;
    body.answer(StatusCode::OK, |once| webhooks.test(id, input, once)).await
}

/// Pause a webhook
///
/// It keeps collecting deliveries.
#[utoipa::path(post, path = "/v1/webhooks/{id}/pause", tag = "Webhooks", params(("id" = WebhookRef, Path)),
    responses((status = 200, description = "The webhook.", body = Webhook)))]
async fn pause_webhook(webhooks: Webhooks, NamedWebhook(id): NamedWebhook, body: Body) -> Answer<Webhook> {
    body.expect_empty()?;
    body.answer(StatusCode::OK, |once| webhooks.pause(id, once)).await
}

/// Disable a webhook
///
/// Until it is resumed, it collects nothing and counts nothing as undelivered. What is pending stays in its line.
#[utoipa::path(post, path = "/v1/webhooks/{id}/disable", tag = "Webhooks", params(("id" = WebhookRef, Path)),
    responses((status = 200, description = "The webhook.", body = Webhook)))]
async fn disable_webhook(webhooks: Webhooks, NamedWebhook(id): NamedWebhook, body: Body) -> Answer<Webhook> {
    body.expect_empty()?;
    body.answer(StatusCode::OK, |once| webhooks.disable(id, once)).await
}

/// Resume a webhook
///
/// Sends the head of its line at once, and enables it if it was disabled. `undelivered` then says how many events it has missed,
/// and a recovery sends those.
#[utoipa::path(post, path = "/v1/webhooks/{id}/resume", tag = "Webhooks", params(("id" = WebhookRef, Path)),
    request_body = Option<Resume>, responses((status = 200, description = "The webhook.", body = Webhook)))]
async fn resume_webhook(webhooks: Webhooks, NamedWebhook(id): NamedWebhook, body: Body) -> Answer<Webhook> {
    let input = body.json::<Resume>()?.redeliver_exhausted.into();
    body.answer(StatusCode::OK, |once| webhooks.resume(id, input, once)).await
}

/// Rotate a webhook's secret
///
/// During the overlap, every attempt is signed with the previous secret too.
#[utoipa::path(post, path = "/v1/webhooks/{id}/rotate-secret", tag = "Webhooks", params(("id" = WebhookRef, Path)),
    request_body = Option<RotateSecret>,
    responses((status = 200, description = "The webhook, with its new secret.", body = WebhookWithSecret)))]
async fn rotate_secret(webhooks: Webhooks, NamedWebhook(id): NamedWebhook, body: Body) -> Answer<WebhookWithSecret> {
    let input = body.json::<RotateSecret>()?.into();
    body.answer(StatusCode::OK, |once| webhooks.rotate_secret(id, input, once)).await
}

/// Revoke a webhook's previous secrets
#[utoipa::path(post, path = "/v1/webhooks/{id}/revoke-previous-secret", tag = "Webhooks",
    params(("id" = WebhookRef, Path)), responses((status = 200, description = "The webhook.", body = Webhook)))]
async fn revoke_previous_secret(webhooks: Webhooks, NamedWebhook(id): NamedWebhook, body: Body) -> Answer<Webhook> {
    body.expect_empty()?;
    body.answer(StatusCode::OK, |once| webhooks.revoke_previous_secrets(id, once)).await
}
