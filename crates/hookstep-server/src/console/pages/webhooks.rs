//! An organisation's webhooks, with how each is doing.

use crate::console::frame::{Frame, Section};
use crate::console::params::{Pager, Place, Query};
use crate::console::words::{AboutNumber, AboutTime, AboutWebhook};
use crate::console::{Result, Routes, chart::Chart, show, visitor::Visitor};
use askama::Template;
use axum::routing::get;
use hookstep_core::tally::Span;
use hookstep_store::{Webhook, WebhookFilter};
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
    may_link: bool,
}

async fn list(visitor: Visitor, Query(filter): Query<Filter>, place: Place) -> Result {
    let (caller, frame) = (&visitor.caller, visitor.frame(Section::Webhooks).await?);
    let wanted = if filter.troubled { WebhookFilter::Troubled } else { WebhookFilter::All };
    let page = caller.list_webhooks(wanted, place.paging()).await?;
    let (pager, may_link) = (place.pager(&page)?, caller.serves_all_orgs() && frame.may_manage);
    let charts = caller.histories(&page.data, Span::Day).await?.into_iter().map(Chart);
    show(List {
        frame,
        only_troubled: filter.troubled,
        rows: page.data.into_iter().zip(charts).collect(),
        pager,
        may_link,
    })
}
