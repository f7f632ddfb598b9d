//! The catalog of event types, which everyone may read.
//!
//! A type's name goes in the query, since it may hold `/` or be `..`.

use crate::console::frame::{Frame, Section};
use crate::console::{Result, Routes, indent::indented, params::Query, show, visitor::Visitor, words::Excerpt};
use crate::ops::{App, Error};
use askama::Template;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::routing::get;
use axum::{extract::State, response::IntoResponse};
use hookstep_core::access::Permission;
use hookstep_core::event::{Data, EventType};
use hookstep_store::CatalogEntry;
use serde::Deserialize;
use std::sync::Arc;

pub(super) fn routes() -> Routes {
    super::with_or_without_org([
        ("catalog", get(list)),
        ("catalog/view", get(details)),
        ("catalog/openapi.json", get(document)),
    ])
}

#[derive(Deserialize)]
pub(super) struct Named {
    pub r#type: EventType,
}

#[derive(Template)]
#[template(path = "catalog.html")]
struct List {
    frame: Frame,
    may_edit: bool,
    entries: Vec<CatalogEntry>,
}

async fn list(visitor: Visitor) -> Result {
    let (frame, entries) = (visitor.frame(Section::Catalog).await?, visitor.caller.catalog().await?);
    show(List { frame, may_edit: visitor.caller.may(Permission::ManageOrgs), entries })
}

async fn document(visitor: Visitor, State(app): State<Arc<App>>) -> Result {
    let document = app.pages.hold(visitor.caller.catalog_document().await?.into());
    let headers = [(CONTENT_TYPE, "application/json"), (CONTENT_DISPOSITION, "attachment")];
    Ok((headers, document.map_err(|_| Error::Busy("large replies"))?).into_response())
}

#[derive(Template)]
#[template(path = "event_type.html")]
struct Details {
    frame: Frame,
    may_edit: bool,
    entry: CatalogEntry,
    example: Option<Excerpt>,
    schema: Option<Excerpt>,
}

async fn details(visitor: Visitor, Query(named): Query<Named>) -> Result {
    let (frame, entry) = (visitor.frame(Section::Catalog).await?, visitor.caller.event_type(named.r#type).await?);
    let excerpt = |json: &Data| Excerpt::of(&indented(json.as_str()));
    let (example, schema) =
        (entry.example.as_ref().map(excerpt), entry.schema.as_ref().or(entry.notes.latest_schema()).map(excerpt));
    show(Details { frame, may_edit: visitor.caller.may(Permission::ManageOrgs), entry, example, schema })
}
