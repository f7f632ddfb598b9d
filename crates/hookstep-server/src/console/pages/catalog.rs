//! The catalog of event types: everyone reads it, and the operator edits it.
//!
//! A type's name goes in the query, since it may hold `/` or be `..`.

use crate::console::form::{Faults, Form, json, send_back};
use crate::console::frame::{Confirm, Done, Frame, Section};
use crate::console::{Result, Routes, indent::indented, params::Query, show, visitor::Visitor, words::Excerpt};
use crate::ops::{Error, PutEventType};
use askama::Template;
use axum::routing::get;
use hookstep_core::event::{Data, EventType};
use hookstep_core::{access::Permission, text::Description};
use hookstep_store::{CatalogEntry, Error as StoreError};
use serde::Deserialize;

const LIST: &str = "/console/catalog";

pub(super) fn routes() -> Routes {
    Routes::new()
        .route(LIST, get(list))
        .route("/console/catalog/view", get(details))
        .route("/console/catalog/new", get(ask_to_add).post(add))
        .route("/console/catalog/edit", get(ask_to_edit).post(edit))
        .route("/console/catalog/delete", get(ask_to_delete).post(delete))
}

#[derive(Deserialize)]
struct Named {
    r#type: EventType,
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
    let (example, schema) = (entry.example.as_ref().map(excerpt), entry.schema.as_ref().map(excerpt));
    show(Details { frame, may_edit: visitor.caller.may(Permission::ManageOrgs), entry, example, schema })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    r#type: String,
    description: String,
    schema: String,
    example: String,
}

impl Fields {
    fn of(entry: CatalogEntry) -> Self {
        let text = |json: Option<Data>| json.map(|json| indented(json.as_str())).unwrap_or_default();
        Self {
            r#type: entry.r#type.to_string(),
            description: entry.description.unwrap_or_default(),
            schema: text(entry.schema),
            example: text(entry.example),
        }
    }

    fn check(&self, faults: &mut Faults) -> Option<PutEventType> {
        let description = faults.optional("description", &self.description, Description::try_from);
        let schema = faults.optional("schema", &self.schema, json);
        let example = faults.optional("example", &self.example, json);
        Some(PutEventType { description: description?, schema: schema?, example: example? })
    }
}

#[derive(Template)]
#[template(path = "edit_event_type.html")]
struct Edit {
    frame: Frame,
    is_new: bool,
    fields: Fields,
    faults: Faults,
}

impl Edit {
    async fn new(visitor: &Visitor, is_new: bool, fields: Fields) -> Result<Self> {
        visitor.caller.clone().catalog_editor().await?;
        Ok(Self { frame: visitor.frame(Section::Catalog).await?, is_new, fields, faults: Faults::default() })
    }

    async fn save(mut self, visitor: Visitor) -> Result {
        if let Some(input) = self.fields.check(&mut self.faults).filter(|_| self.faults.is_empty()) {
            match visitor.caller.catalog_editor().await?.put(self.fields.r#type.trim(), input).await {
                Ok(_) => return Ok(Done::Saved.at(LIST)),
                Err(error) => self.faults.note(error)?,
            }
        }
        send_back(self)
    }
}

async fn ask_to_add(visitor: Visitor) -> Result {
    show(Edit::new(&visitor, true, Fields::default()).await?)
}

async fn add(visitor: Visitor, Form(fields, _): Form<Fields>) -> Result {
    let mut page = Edit::new(&visitor, true, fields).await?;
    if let Some(name) = page.faults.check("type", page.fields.r#type.trim().parse()) {
        match visitor.caller.event_type(name).await {
            Ok(_) => page.faults.add("type", "is in the catalog already; edit it there"),
            Err(Error::Store(StoreError::NotFound(_))) => {}
            Err(error) => return Err(error.into()),
        }
    }
    page.save(visitor).await
}

async fn ask_to_edit(visitor: Visitor, Query(named): Query<Named>) -> Result {
    show(Edit::new(&visitor, false, Fields::of(visitor.caller.event_type(named.r#type).await?)).await?)
}

async fn edit(visitor: Visitor, Query(named): Query<Named>, Form(fields, _): Form<Fields>) -> Result {
    Edit::new(&visitor, false, Fields { r#type: named.r#type.to_string(), ..fields }).await?.save(visitor).await
}

async fn ask_to_delete(visitor: Visitor, Query(named): Query<Named>) -> Result {
    visitor.caller.clone().catalog_editor().await?;
    let name = visitor.caller.event_type(named.r#type).await?.r#type;
    let consequence = "Its description, schema and example go with it. \
        Events of this type can still be published and delivered, and are no longer checked.";
    show(Confirm {
        frame: visitor.frame(Section::Catalog).await?,
        question: "Delete this event type?".into(),
        subject: name.to_string(),
        consequence: consequence.into(),
        button: "Delete type",
        back: format!("{LIST}/view?type={name}"),
    })
}

async fn delete(visitor: Visitor, Query(named): Query<Named>) -> Result {
    visitor.caller.catalog_editor().await?.delete(named.r#type).await?;
    Ok(Done::TypeDeleted.at(LIST))
}
