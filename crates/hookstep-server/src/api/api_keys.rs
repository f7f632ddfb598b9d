//! `/v1/api-keys`.

use super::params::{NoParams, PageParams, Path, Query, paging};
use super::{Result, Routes, body::Body};
use crate::api::body::Answer;
use crate::api::shapes::access::ApiKey;
use crate::api::shapes::access::CreateApiKey;
use crate::api::shapes::access::NewApiKey;
use crate::api::shapes::page::Page;
use crate::ops::ApiKeys;
use axum::{Json, http::StatusCode};
use hookstep_core::access::{Grant, Role};
use hookstep_core::id::ApiKeyId;
use utoipa_axum::routes;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(create_api_key, list_api_keys)).routes(routes!(revoke_api_key))
}

/// Create an API key
///
/// No key grants more than it holds.
#[utoipa::path(post, path = "/v1/api-keys", tag = "API keys", request_body = CreateApiKey,
    responses((status = 201, description = "The key, shown only here.", body = NewApiKey)))]
async fn create_api_key(keys: ApiKeys, body: Body) -> Answer<NewApiKey> {
    let CreateApiKey { role, scopes, name, all_orgs, expires_at } = body.json()?;
    let grant = Grant { role: role.unwrap_or(Role::Member), scopes, all_orgs: all_orgs.unwrap_or_default() };
    body.answer(StatusCode::CREATED, |once| keys.create(grant, name, expires_at, once)).await
}

/// List API keys
///
/// The operator also sees the keys for all organisations.
#[utoipa::path(get, path = "/v1/api-keys", tag = "API keys", params(PageParams),
    responses((status = 200, description = "A page of keys.", body = Page<ApiKey>)))]
async fn list_api_keys(keys: ApiKeys, Query(params): Query<PageParams>) -> Result<Json<Page<ApiKey>>> {
    Ok(Json(keys.list(paging(params.limit, params.cursor)).await?.into()))
}

/// Revoke an API key
#[utoipa::path(delete, path = "/v1/api-keys/{id}", tag = "API keys", params(("id" = ApiKeyId, Path)),
    responses((status = 204, description = "Revoked.")))]
async fn revoke_api_key(keys: ApiKeys, Path(id): Path<ApiKeyId>, _: Query<NoParams>) -> Result<StatusCode> {
    keys.revoke(id).await?;
    Ok(StatusCode::NO_CONTENT)
}
