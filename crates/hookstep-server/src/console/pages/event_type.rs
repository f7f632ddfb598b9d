//! Adding, editing and deleting a type of the catalog.

use super::catalog::Named;
use crate::console::confirm::{Answer, Confirm, Subject};
use crate::console::form::{Faults, Form, json, send_back};
use crate::console::frame::{Frame, Section};
use crate::console::opened::{Editable, Fact, Opened, Part, ask_again, text_part};
use crate::console::{
    Result, Routes, done::Done, indent::indented, params::Query, show, visitor::Visitor, words::AboutNumber,
};
use crate::ops::{Definition, Error};
use askama::Template;
use axum::routing::get;
use hookstep_core::event::{Data, EventType};
use hookstep_core::text::Description;
use hookstep_store::{CatalogEntry, Error as StoreError};
use serde::Deserialize;

/// Of a schema and an example together, as in the API.
const MAX_JSON_BYTES: usize = 256 << 10;
/// A text that would be longer is shown as it is stored, so that it still fits when it comes back.
const MAX_INDENTED_BYTES: usize = 32 << 10;

pub(super) fn routes() -> Routes {
    super::with_or_without_org([
        ("catalog/new", get(ask_to_add).post(add)),
        ("catalog/edit", get(ask_to_edit).post(edit)),
        ("catalog/delete", get(delete).post(delete)),
    ])
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    r#type: String,
    description: String,
    schema: String,
    example: String,
    hidden: bool,
}

const DESCRIPTION: Part<Fields> = text_part!("Description", description);
const SCHEMA: Part<Fields> = text_part!("Schema", schema);
const EXAMPLE: Part<Fields> = text_part!("Example", example);
const HIDDEN: Part<Fields> = Part {
    label: "Hidden",
    read: |form| if form.hidden { "yes" } else { "no" }.into(),
    copy: |form, from| form.hidden = from.hidden,
};

impl Editable for Fields {
    const PARTS: &'static [Part<Self>] = &[DESCRIPTION, SCHEMA, EXAMPLE, HIDDEN];
}

impl Fields {
    fn of(entry: &CatalogEntry) -> Self {
        let text = |json: &Data| {
            Some(indented(json.as_str()))
                .filter(|text| text.len() <= MAX_INDENTED_BYTES)
                .unwrap_or(json.as_str().into())
        };
        Self {
            r#type: entry.r#type.to_string(),
            description: entry.description.clone().unwrap_or_default(),
            schema: entry.schema.as_ref().map(text).unwrap_or_default(),
            example: entry.example.as_ref().map(text).unwrap_or_default(),
            hidden: entry.hidden,
        }
    }

    /// JSON that was left alone keeps the bytes that it is stored with.
    fn check(&self, stored: Option<CatalogEntry>, faults: &mut Faults) -> Option<Definition> {
        let shown = stored.as_ref().map(Self::of).unwrap_or_default();
        let (schema, example, notes) =
            stored.map(|entry| (entry.schema, entry.example, entry.notes)).unwrap_or_default();
        let description = faults.optional("description", &self.description, Description::try_from);
        let schema =
            if SCHEMA.differs(self, &shown) { faults.optional("schema", &self.schema, json) } else { Some(schema) };
        let example =
            if EXAMPLE.differs(self, &shown) { faults.optional("example", &self.example, json) } else { Some(example) };
        let input =
            Definition { description: description?, schema: schema?, example: example?, hidden: self.hidden, notes };
        if input.schema.iter().chain(&input.example).map(|json| json.as_str().len()).sum::<usize>() > MAX_JSON_BYTES {
            faults.add("", format_args!("the schema and the example may have {} KiB together", MAX_JSON_BYTES >> 10));
        }
        faults.is_empty().then_some(input)
    }
}

#[derive(Template)]
#[template(path = "edit_event_type.html")]
struct Edit {
    frame: Frame,
    is_new: bool,
    fields: Fields,
    faults: Faults,
    opened: Opened,
}

impl Edit {
    async fn new(visitor: &Visitor, is_new: bool, fields: Fields) -> Result<Self> {
        visitor.caller.clone().catalog_editor().await?;
        let frame = visitor.frame(Section::Catalog).await?;
        Ok(Self { frame, is_new, opened: Opened::editing(&fields), fields, faults: Faults::default() })
    }

    async fn save(mut self, visitor: Visitor, stored: Option<CatalogEntry>) -> Result {
        if let Some(input) = self.fields.check(stored, &mut self.faults) {
            match visitor.caller.catalog_editor().await?.put(self.fields.r#type.trim(), input).await {
                Ok(_) => return Ok(Done::Saved.at(&format!("{}/catalog", self.frame.org_path))),
                Err(error) => self.faults.note(error)?,
            }
        }
        send_back(self)
    }
}

async fn find(visitor: &Visitor, name: EventType) -> Result<Option<CatalogEntry>> {
    match visitor.caller.event_type(name).await {
        Err(Error::Store(StoreError::NotFound(_))) => Ok(None),
        entry => Ok(Some(entry?)),
    }
}

async fn ask_to_add(visitor: Visitor) -> Result {
    show(Edit::new(&visitor, true, Fields::default()).await?)
}

async fn add(visitor: Visitor, Form(fields, _): Form<Fields>) -> Result {
    let mut page = Edit::new(&visitor, true, fields).await?;
    if let Some(name) = page.faults.check("type", page.fields.r#type.trim().parse())
        && find(&visitor, name).await?.is_some()
    {
        page.faults.add("type", "is in the catalog already; edit it there");
    }
    page.save(visitor, None).await
}

async fn ask_to_edit(visitor: Visitor, Query(named): Query<Named>) -> Result {
    show(Edit::new(&visitor, false, Fields::of(&visitor.caller.event_type(named.r#type).await?)).await?)
}

async fn edit(visitor: Visitor, Query(named): Query<Named>, Form(typed, stamp): Form<Fields>) -> Result {
    let typed = Fields { r#type: named.r#type.to_string(), ..typed };
    let Some(entry) = find(&visitor, named.r#type).await? else {
        let mut page = Edit::new(&visitor, true, typed).await?;
        page.faults
            .add("", "this type was deleted after you opened the form, so nothing was saved; you can add it again");
        return ask_again(page);
    };
    let mut page = Edit::new(&visitor, false, Fields::of(&entry)).await?;
    let stored = std::mem::replace(&mut page.fields, typed);
    page.opened.merge(&stamp, &mut page.fields, &stored);
    if page.opened.has_changed() { ask_again(page) } else { page.save(visitor, Some(entry)).await }
}

async fn delete(visitor: Visitor, Query(named): Query<Named>, answer: Answer) -> Result {
    let (frame, editor) = (visitor.frame(Section::Catalog).await?, visitor.caller.clone().catalog_editor().await?);
    let CatalogEntry { r#type: name, description, schema, .. } = visitor.caller.event_type(named.r#type).await?;
    let (list, subject) =
        (format!("{}/catalog", frame.org_path), Subject { name: name.to_string(), detail: description });
    let confirm =
        Confirm::new(frame, "Delete this event type?", subject, "Delete type", &format!("{list}/view?type={name}"));
    if let Some(confirm) = confirm.given(Fact::unseen("Schema", schema.as_ref().map(Data::as_str))).unless(&answer) {
        let count = editor.count_subscribers(name).await?;
        return confirm.warning(Some("The catalog serves every organisation.")).ask(
            format!("{} for this type.", count.counted("webhook asks", "webhooks ask")),
            "Its description, schema and example go with it. \
             Events of this type can still be published and delivered, and are no longer checked.",
        );
    }
    editor.delete(name).await?;
    Ok(Done::TypeDeleted.at(&list))
}
