//! An organisation's sources, and one with the steps to set it up.

use crate::console::frame::{Frame, Section};
use crate::console::params::{Pager, Path, Place};
use crate::console::words::{AboutNumber, AboutTime, sentence};
use crate::console::{Result, Routes, show, visitor::Visitor};
use crate::ops::{Error, ShownSource};
use askama::Template;
use axum::routing::get;
use hookstep_core::id::SourceId;
use hookstep_core::outgoing::Event;
use hookstep_core::provider::Provider;
use hookstep_store::{FeedQuery, Paging, Source};
use serde::Deserialize;

const RECENT_EVENTS: Paging = Paging { limit: 10, cursor: None };

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console/orgs/{org}/sources", get(list))
        .route("/console/orgs/{org}/sources/{source}", get(details))
}

#[derive(Deserialize)]
pub(super) struct InPath {
    pub source: SourceId,
}

pub(super) fn title(provider: &Provider) -> &'static str {
    match provider {
        Provider::Github => "GitHub",
        Provider::Stripe => "Stripe",
        Provider::Shopify => "Shopify",
        Provider::Slack => "Slack",
        Provider::Standard => "Standard Webhooks or Svix",
        Provider::Hookstep => "Hookstep",
        Provider::Hmac => "Another, with an HMAC",
    }
}

#[derive(Template)]
#[template(path = "sources.html")]
struct List {
    frame: Frame,
    sources: Vec<ShownSource>,
    pager: Pager,
}

async fn list(visitor: Visitor, place: Place) -> Result {
    let frame = visitor.frame(Section::Sources).await?;
    let page = visitor.caller.sources().await?.list(place.paging()).await?;
    show(List { frame, pager: place.pager(&page)?, sources: page.data })
}

#[derive(Template)]
#[template(path = "source.html")]
struct Details {
    frame: Frame,
    source: Source,
    url: String,
    events: Vec<Event>,
}

async fn details(visitor: Visitor, Path(path): Path<InPath>) -> Result {
    let frame = visitor.frame(Section::Sources).await?;
    let ShownSource { source, url } = visitor.caller.clone().sources().await?.get(path.source).await?;
    let types = format!("{}.*", source.name).parse().map_err(|cause| Error::invalid("name", cause))?;
    let events = visitor
        .caller
        .feed()
        .await?
        .recent(FeedQuery { types: Some(types), ..FeedQuery::all(RECENT_EVENTS) })
        .await?
        .data;
    show(Details { frame, source, url, events })
}
