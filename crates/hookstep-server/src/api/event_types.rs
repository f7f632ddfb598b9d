//! `/v1/event-types`: the catalog. A type may hold slashes, so it takes the rest of the path.

use super::params::{NoParams, PageParams, Path, Query, paging};
use super::{Result, Routes, body::Body};
use crate::api::shapes::catalog::{CatalogDocument, CatalogEntry, PutEventType};
use crate::api::shapes::page::Page;
use crate::ops::{Caller, CatalogEditor};
use axum::http::{StatusCode, header::CONTENT_TYPE};
use axum::{Json, response::IntoResponse};
use hookstep_core::event::EventType;
use utoipa_axum::routes;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(describe_catalog)).routes(routes!(list_event_types)).routes(routes!(
        put_event_type,
        get_event_type,
        delete_event_type
    ))
}

/// List event types
#[utoipa::path(get, path = "/v1/event-types", tag = "Catalog", params(PageParams),
    responses((status = 200, description = "A page of types.", body = Page<CatalogEntry>)))]
async fn list_event_types(caller: Caller, Query(params): Query<PageParams>) -> Result<Json<Page<CatalogEntry>>> {
    Ok(Json(caller.event_types(paging(params.limit, params.cursor)).await?.into()))
}

/// Get the catalog as an OpenAPI document
///
/// Its `webhooks` describe the delivered body of each type that the key may see.
#[utoipa::path(get, path = "/v1/catalog/openapi.json", tag = "Catalog",
    responses((status = 200, description = "An OpenAPI 3.1 document.", body = CatalogDocument)))]
async fn describe_catalog(caller: Caller, _: Query<NoParams>) -> Result<impl IntoResponse> {
    Ok(([(CONTENT_TYPE, "application/json")], caller.catalog_document().await?))
}

/// Add or replace an event type
///
/// From now on, an event of this type whose `data` fails the schema is refused.
#[utoipa::path(put, path = "/v1/event-types/{*type}", tag = "Catalog", params(("type" = EventType, Path)),
    request_body = Option<PutEventType>, responses((status = 200, description = "The type.", body = CatalogEntry)))]
async fn put_event_type(catalog: CatalogEditor, Path(name): Path<String>, body: Body) -> Result<Json<CatalogEntry>> {
    Ok(Json(catalog.put(&name, body.json::<PutEventType>()?.into()).await?.into()))
}

/// Get an event type
#[utoipa::path(get, path = "/v1/event-types/{*type}", tag = "Catalog", params(("type" = EventType, Path)),
    responses((status = 200, description = "The type.", body = CatalogEntry)))]
async fn get_event_type(caller: Caller, Path(name): Path<EventType>, _: Query<NoParams>) -> Result<Json<CatalogEntry>> {
    Ok(Json(caller.event_type(name).await?.into()))
}

/// Delete an event type
///
/// It can still be published, unchecked.
#[utoipa::path(delete, path = "/v1/event-types/{*type}", tag = "Catalog", params(("type" = EventType, Path)),
    responses((status = 204, description = "Deleted.")))]
async fn delete_event_type(
    catalog: CatalogEditor,
    Path(name): Path<EventType>,
    _: Query<NoParams>,
) -> Result<StatusCode> {
    catalog.delete(name).await?;
    Ok(StatusCode::NO_CONTENT)
}
