//! Every webhook that is failing, paused or disabled, across organisations.

use crate::console::frame::{Frame, Section};
use crate::console::params::{Pager, Place, Query};
use crate::console::words::{AboutNumber, AboutTime, AboutWebhook};
use crate::console::{Result, Routes, show, visitor::Visitor};
use crate::ops::OrgChoice;
use askama::Template;
use axum::routing::get;
use hookstep_core::line::Status;
use hookstep_store::{Org, Webhook, WebhookFilter};
use serde::Deserialize;
use std::sync::Arc;

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/attention", get(list))
}

#[derive(Deserialize)]
struct Filter {
    #[serde(default)]
    without_manual: bool,
}

#[derive(Template)]
#[template(path = "attention.html")]
struct List {
    frame: Frame,
    rows: Vec<(Arc<Org>, Webhook)>,
    pager: Pager,
    without_manual: bool,
    totals: Vec<(Status, usize)>,
}

impl List {
    fn totals(&self) -> [(&'static str, usize); 4] {
        let count = |of: &[Status]| self.totals.iter().filter(|(status, _)| of.contains(status)).map(|(_, n)| n).sum();
        [
            ("Failing", count(&[Status::Active])),
            ("Paused automatically", count(&[Status::PausedByFailures, Status::PausedByDamage])),
            ("Disabled", count(&[Status::Disabled])),
            ("Paused by an admin", count(&[Status::PausedByHand])),
        ]
    }
}

async fn list(visitor: Visitor, Query(Filter { without_manual }): Query<Filter>, place: Place) -> Result {
    let wanted = if without_manual { WebhookFilter::Unwell } else { WebhookFilter::Troubled };
    let page = visitor.caller.clone().choose(OrgChoice::All)?.list_webhooks(wanted, place.paging()).await?;
    let totals = visitor.caller.count_troubled().await?;
    let (pager, mut rows) = (place.pager(&page)?, Vec::new());
    for webhook in page.data {
        let in_its_org = visitor.caller.clone().in_org(webhook.org_id)?;
        rows.extend(in_its_org.org_if_clear().await?.map(|org| (org, webhook)));
    }
    show(List { frame: visitor.frame(Section::Attention).await?, rows, pager, without_manual, totals })
}
