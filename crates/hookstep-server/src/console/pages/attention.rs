//! Every webhook that is failing, paused or disabled, across organisations.

use crate::console::frame::{Frame, Section};
use crate::console::params::{Pager, Place};
use crate::console::words::{AboutNumber, AboutTime, AboutWebhook};
use crate::console::{Result, Routes, show, visitor::Visitor};
use crate::ops::OrgChoice;
use askama::Template;
use axum::routing::get;
use hookstep_core::id::OrgRef;
use hookstep_store::{Org, Webhook};
use std::sync::Arc;

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/attention", get(list))
}

#[derive(Template)]
#[template(path = "attention.html")]
struct List {
    frame: Frame,
    rows: Vec<(Arc<Org>, Webhook)>,
    pager: Pager,
}

async fn list(visitor: Visitor, place: Place) -> Result {
    let page = visitor.caller.clone().choose(OrgChoice::All)?.troubled_webhooks(place.paging()).await?;
    let (pager, mut rows) = (place.pager(&page), Vec::new());
    for webhook in page.data {
        let in_its_org = visitor.caller.clone().choose(OrgChoice::One(Some(OrgRef::Id(webhook.org_id))))?;
        rows.extend(in_its_org.org_if_clear().await?.map(|org| (org, webhook)));
    }
    show(List { frame: visitor.frame(Section::Attention).await?, rows, pager })
}
