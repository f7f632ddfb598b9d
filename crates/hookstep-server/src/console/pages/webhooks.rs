//! An organisation's webhooks, with how each is doing.

use crate::console::frame::{Frame, Section};
use crate::console::params::{Pager, Place, Query};
use crate::console::words::{AboutNumber, AboutTime, AboutWebhook};
use crate::console::{Result, Routes, chart::Chart, show, visitor::Visitor};
use askama::Template;
use axum::response::{IntoResponse, Redirect};
use axum::routing::get;
use hookstep_store::Webhook;
use serde::Deserialize;

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/orgs/{org}/webhooks", get(list))
}

#[derive(Deserialize)]
struct Filter {
    #[serde(default)]
    troubled: bool,
}

#[derive(Template)]
#[template(path = "webhooks.html")]
struct List {
    frame: Frame,
    only_troubled: bool,
    rows: Vec<(Webhook, Chart)>,
    pager: Pager,
}

async fn list(visitor: Visitor, Query(filter): Query<Filter>, place: Place) -> Result {
    let (caller, frame) = (&visitor.caller, visitor.frame(Section::Webhooks).await?);
    let page = match filter.troubled {
        true => caller.troubled_webhooks(place.paging()).await?,
        false => caller.list_webhooks(None, place.paging()).await?,
    };
    let pager = place.pager(&page);
    // A later page whose webhooks are gone must not read as if there were none at all.
    if let (Some(first), []) = (&pager.first, page.data.as_slice()) {
        return Ok(Redirect::to(first).into_response());
    }
    let charts = caller.days(&page.data).await?.into_iter().map(Chart);
    show(List { frame, only_troubled: filter.troubled, rows: page.data.into_iter().zip(charts).collect(), pager })
}
