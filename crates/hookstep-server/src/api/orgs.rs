//! `/v1/orgs`.

use super::params::{Limit, NoParams, Path, Query, paging};
use super::{Result, Routes, body::Body};
use crate::api::body::Answer;
use crate::api::shapes::access::CreateOrg;
use crate::api::shapes::access::Org;
use crate::api::shapes::access::UpdateOrg;
use crate::api::shapes::page::{Cursor, Page};
use crate::ops::Orgs;
use axum::{Json, http::StatusCode};
use hookstep_core::id::OrgRef;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(create_org, list_orgs)).routes(routes!(get_org, update_org, delete_org))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct Named {
    /// The organisation's slug or id. `slug:42` is only a slug, and `id:42` only an id.
    #[param(value_type = String)]
    id: OrgRef,
}

/// Create an organisation
#[utoipa::path(post, path = "/v1/orgs", tag = "Organisations", request_body = CreateOrg,
    responses((status = 201, description = "The organisation.", body = Org)))]
async fn create_org(orgs: Orgs, body: Body) -> Answer<Org> {
    let input = body.json::<CreateOrg>()?.into();
    body.answer(StatusCode::CREATED, |once| orgs.create(input, once)).await
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ListParams {
    /// Part of a name or slug, in any letter case.
    q: Option<String>,
    limit: Option<Limit>,
    cursor: Option<Cursor>,
}

/// List organisations
#[utoipa::path(get, path = "/v1/orgs", tag = "Organisations", params(ListParams),
    responses((status = 200, description = "A page of organisations.", body = Page<Org>)))]
async fn list_orgs(orgs: Orgs, Query(params): Query<ListParams>) -> Result<Json<Page<Org>>> {
    Ok(Json(orgs.list(params.q, paging(params.limit, params.cursor)).await?.into()))
}

/// Get an organisation
#[utoipa::path(get, path = "/v1/orgs/{id}", tag = "Organisations", params(Named),
    responses((status = 200, description = "The organisation.", body = Org)))]
async fn get_org(orgs: Orgs, Path(org): Path<Named>, _: Query<NoParams>) -> Result<Json<Org>> {
    Ok(Json(orgs.get(org.id).await?.into()))
}

/// Change an organisation
#[utoipa::path(patch, path = "/v1/orgs/{id}", tag = "Organisations", params(Named), request_body = Option<UpdateOrg>,
    responses((status = 200, description = "The organisation.", body = Org)))]
async fn update_org(orgs: Orgs, Path(org): Path<Named>, body: Body) -> Result<Json<Org>> {
    Ok(Json(orgs.update(org.id, body.json::<UpdateOrg>()?.into()).await?.into()))
}

/// Delete an organisation
///
/// Erases all that it holds: keys, webhooks, events and deliveries.
#[utoipa::path(delete, path = "/v1/orgs/{id}", tag = "Organisations", params(Named),
    responses((status = 204, description = "Deleted.")))]
async fn delete_org(orgs: Orgs, Path(org): Path<Named>, _: Query<NoParams>) -> Result<StatusCode> {
    orgs.delete(org.id).await?;
    Ok(StatusCode::NO_CONTENT)
}
