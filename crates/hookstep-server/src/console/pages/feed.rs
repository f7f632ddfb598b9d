//! The feed, newest first, and one event with what became of it.

use super::erasure;
use crate::api::shapes::events::FeedEvent;
use crate::console::form::{Faults, filled, patterns, send_back};
use crate::console::frame::{Frame, Section};
use crate::console::params::{Pager, Path, Place, Query};
use crate::console::words::{AboutStatus, AboutTime, AboutWebhook, Excerpt};
use crate::console::{Result, Routes, show, visitor::Visitor};
use crate::ops::{Read, explain};
use askama::Template;
use axum::http::header::CONTENT_DISPOSITION;
use axum::response::IntoResponse;
use axum::{Json, routing::get};
use hookstep_core::Invalid;
use hookstep_core::access::Permission;
use hookstep_core::id::EventId;
use hookstep_core::outgoing::Event;
use hookstep_core::time::Timestamp;
use hookstep_core::{text::Name, verdict::Verdict};
use hookstep_store::{FeedQuery, Outcome, Paging};
use serde::Deserialize;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console/orgs/{org}/events", get(list))
        .route("/console/orgs/{org}/events/{event}", get(details))
        .route("/console/orgs/{org}/events/{event}/json", get(download))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Filter {
    types: String,
    object: String,
    since: String,
    before: String,
}

impl Filter {
    fn is_set(&self) -> bool {
        [&self.types, &self.object, &self.since, &self.before].iter().any(|text| filled(text).is_some())
    }

    fn check(&self, paging: Paging, faults: &mut Faults) -> Option<FeedQuery> {
        let types = faults.check("types", filled(&self.types).map(patterns).transpose());
        let since = faults.check("since", filled(&self.since).map(utc).transpose());
        let before = faults.check("before", filled(&self.before).map(utc).transpose());
        let object_id = faults.optional("object", &self.object, |id| Name::try_from(id).map(String::from));
        Some(FeedQuery {
            types: types?,
            since: since?,
            before: before?,
            object_id: object_id?,
            ..FeedQuery::all(paging)
        })
    }
}

/// A browser's time picker gives no offset, and the field's label says that it is UTC.
pub(super) fn utc(text: &str) -> Result<Timestamp, Invalid> {
    format!("{text}Z").parse().or_else(|_| text.parse())
}

#[derive(Template)]
#[template(path = "feed.html")]
struct List {
    frame: Frame,
    filter: Filter,
    faults: Faults,
    events: Vec<Event>,
    pager: Pager,
}

async fn list(visitor: Visitor, Query(filter): Query<Filter>, place: Place) -> Result {
    let (frame, mut faults) = (visitor.frame(Section::Feed).await?, Faults::default());
    let feed = visitor.caller.feed().await?;
    let Some(query) = filter.check(place.paging(), &mut faults) else {
        return send_back(List { frame, filter, faults, events: Vec::new(), pager: Pager::default() });
    };
    let page = feed.recent(query).await?;
    show(List { frame, filter, faults, pager: place.pager(&page)?, events: page.data })
}

#[derive(Deserialize)]
struct InPath {
    event: EventId,
}

#[derive(Template)]
#[template(path = "event.html")]
struct Details {
    frame: Frame,
    event: Event,
    data: Excerpt,
    may_erase: bool,
    outcomes: Vec<Outcome>,
    pager: Pager,
}

async fn details(visitor: Visitor, Path(path): Path<InPath>, place: Place) -> Result {
    let (frame, may_erase) = (visitor.frame(Section::Feed).await?, visitor.caller.may(Permission::Erase));
    let event = visitor.caller.clone().feed().await?.event(path.event).await?;
    let page = visitor.caller.webhooks::<Read>().await?.outcomes(event.id, place.paging()).await?;
    let (data, pager) = (Excerpt::of(event.data.as_str()), place.pager(&page)?);
    show(Details { frame, data, event, may_erase, outcomes: page.data, pager })
}

async fn download(visitor: Visitor, Path(path): Path<InPath>) -> Result {
    let feed = visitor.caller.feed().await?;
    let event = FeedEvent::new(&feed.org, feed.event(path.event).await?);
    Ok(([(CONTENT_DISPOSITION, format!("attachment; filename=\"{}.json\"", event.id))], Json(event)).into_response())
}
