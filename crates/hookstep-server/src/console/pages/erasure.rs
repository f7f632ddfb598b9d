//! Erasing an event, or every event about its object.

use crate::console::confirm::{Answer, Confirm, Subject};
use crate::console::done::Done;
use crate::console::failure::Failure;
use crate::console::frame::Section;
use crate::console::params::{Path, Query};
use crate::console::visitor::Visitor;
use crate::console::words::AboutNumber;
use crate::console::{Result, Routes};
use axum::{http::StatusCode, routing::get};
use hookstep_core::{event::Object, id::EventId, text::Name};
use hookstep_store::{Erasure, Extent};
use serde::Deserialize;

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/orgs/{org}/events/{event}/erase", get(erase).post(erase))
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
    #[serde(default)]
    only_data: bool,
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

async fn erase(visitor: Visitor, Path(path): Path<InPath>, Query(about): Query<About>, answer: Answer) -> Result {
    let extent = if about.only_data { Extent::Data } else { Extent::Whole };
    let (frame, object) = (visitor.frame(Section::Feed).await?, about.object());
    let (eraser, feed) = (visitor.caller.eraser().await?, format!("{}/events", frame.org_path));
    let input = || object.clone().map_or(Erasure::Event(path.event), Erasure::About);
    // The address names the subject for good, so no change can call for a second question.
    if answer.is_given() {
        return Ok(match eraser.erase(input(), extent, None).await?.erased {
            0 => Done::NothingErased.at(&feed),
            _ if extent == Extent::Data => Done::DataErased.at(&feed),
            _ if object.is_some() => Done::ErasedMany.at(&feed),
            _ => Done::Erased.at(&feed),
        });
    }
    let found = eraser.erasable(input()).await?;
    let Some(event_type) = found.event_type else {
        return Err(Failure::titled(
            StatusCode::NOT_FOUND,
            "Nothing to erase",
            "It was erased before, or has expired.",
        ));
    };
    let (question, name, detail, button) = match object {
        Some(Object { r#type, id }) => {
            ("Erase every event about this object?", format!("{type} {id}"), None, "Erase events")
        }
        None => ("Erase this event?", event_type.to_string(), Some(path.event.to_string()), "Erase event"),
    };
    if extent == Extent::Data {
        return Confirm::new(frame, "Erase only the data?", Subject { name, detail }, "Erase data", &feed).ask(
            format!("{} will never be sent.", found.pending.counted("pending delivery", "pending deliveries")),
            "The data is removed for good, and cannot be sent again. The deliveries and the receivers’ logged answers stay.",
        );
    }
    let (events, deliveries) =
        (found.events.counted("event", "events"), found.deliveries.counted("delivery", "deliveries"));
    Confirm::new(frame, question, Subject { name, detail }, button, &feed).ask(
        format!("{events} and {deliveries} will be erased, with {} yet to be sent.", found.pending.grouped()),
        "The data, the deliveries and the receivers’ logged answers are removed for good. \
         Receivers keep what they already have.",
    )
}
