//! Erasing an event, or every event about its object.

use crate::console::frame::{Confirm, Done, Section};
use crate::console::params::{Path, Query};
use crate::console::{Result, Routes, show, visitor::Visitor};
use crate::ops::Erase;
use axum::routing::get;
use hookstep_core::{event::Object, id::EventId, text::Name};
use serde::Deserialize;

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/orgs/{org}/events/{event}/erase", get(ask_to_erase).post(erase))
}

#[derive(Deserialize)]
struct InPath {
    event: EventId,
}

/// The address names the object, so that an erasure that was cut short can be repeated once the event is gone.
#[derive(Deserialize)]
struct About {
    r#type: Option<Name>,
    id: Option<Name>,
}

impl About {
    fn object(self) -> Option<Object> {
        Some(Object { r#type: self.r#type?.into(), id: self.id?.into() })
    }
}

/// The query that asks for every event about this object.
pub(super) fn about(object: &Object) -> String {
    serde_html_form::to_string(object).unwrap_or_default()
}

async fn ask_to_erase(visitor: Visitor, Path(path): Path<InPath>, Query(about): Query<About>) -> Result {
    let frame = visitor.frame(Section::Feed).await?;
    visitor.caller.eraser().await?;
    let (question, subject, button) = match about.object() {
        Some(Object { r#type, id }) => ("Erase every event about this object?", format!("{type} {id}"), "Erase events"),
        None => ("Erase this event?", path.event.to_string(), "Erase event"),
    };
    let consequence = "The data, the deliveries and the receivers’ logged answers are removed for good, and what still \
        waits is never sent. Receivers keep what they already have.";
    let back = format!("{}/events/{}", frame.org_path, path.event);
    show(Confirm { frame, question: question.into(), subject, consequence: consequence.into(), button, back })
}

async fn erase(visitor: Visitor, Path(path): Path<InPath>, Query(about): Query<About>) -> Result {
    let (frame, object) = (visitor.frame(Section::Feed).await?, about.object());
    let done = if object.is_some() { Done::ErasedMany } else { Done::Erased };
    let input = Erase { event_id: object.is_none().then_some(path.event), object };
    visitor.caller.eraser().await?.erase(input, None).await?;
    Ok(done.at(&format!("{}/events", frame.org_path)))
}
