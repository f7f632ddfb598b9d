//! `/v1/sources`.

use super::body::{Answer, Body};
use super::params::{NoParams, PageParams, Path, Query, paging};
use super::{Result, Routes};
use crate::api::shapes::page::Page;
use crate::api::shapes::sources::{CreateSource, Source, UpdateSource};
use crate::ops::Sources;
use axum::{Json, http::StatusCode};
use hookstep_core::id::SourceId;
use hookstep_core::provider::Recipe;
use utoipa_axum::routes;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(create_source, list_sources)).routes(routes!(get_source, update_source, delete_source))
}

/// Create a source
///
/// Give its `url` to the provider. Each request there that verifies becomes an event.
#[utoipa::path(post, path = "/v1/sources", tag = "Sources", request_body = CreateSource,
    responses((status = 201, description = "The source.", body = Source)))]
async fn create_source(sources: Sources, body: Body) -> Answer<Source> {
    let CreateSource { name, provider, secret, signing, id_from, type_from } = body.json()?;
    let recipe = Recipe { provider, signing: signing.map(|one| one.0), id_from, type_from };
    body.answer(StatusCode::CREATED, |once| sources.create(name, recipe, secret, once)).await
}

/// List sources
#[utoipa::path(get, path = "/v1/sources", tag = "Sources", params(PageParams),
    responses((status = 200, description = "A page of sources.", body = Page<Source>)))]
async fn list_sources(sources: Sources, Query(params): Query<PageParams>) -> Result<Json<Page<Source>>> {
    Ok(Json(sources.list(paging(params.limit, params.cursor)).await?.into()))
}

/// Get a source
#[utoipa::path(get, path = "/v1/sources/{id}", tag = "Sources", params(("id" = SourceId, Path)),
    responses((status = 200, description = "The source.", body = Source)))]
async fn get_source(sources: Sources, Path(id): Path<SourceId>, _: Query<NoParams>) -> Result<Json<Source>> {
    Ok(Json(sources.get(id).await?.into()))
}

/// Change a source
#[utoipa::path(patch, path = "/v1/sources/{id}", tag = "Sources", params(("id" = SourceId, Path)),
    request_body = Option<UpdateSource>, responses((status = 200, description = "The source.", body = Source)))]
async fn update_source(sources: Sources, Path(id): Path<SourceId>, body: Body) -> Result<Json<Source>> {
    Ok(Json(sources.update(id, body.json::<UpdateSource>()?.into()).await?.into()))
}

/// Delete a source
///
/// Its URL stops working, and its events stay.
#[utoipa::path(delete, path = "/v1/sources/{id}", tag = "Sources", params(("id" = SourceId, Path)),
    responses((status = 204, description = "Deleted.")))]
async fn delete_source(sources: Sources, Path(id): Path<SourceId>, _: Query<NoParams>) -> Result<StatusCode> {
    sources.delete(id).await?;
    Ok(StatusCode::NO_CONTENT)
}
