//! A webhook's deliveries, newest first.

use super::feed::utc;
use crate::console::form::{Faults, filled, send_back};
use crate::console::params::{Pager, Place, Query};
use crate::console::words::{AboutAttempt, AboutNumber, AboutStatus, AboutTime, AboutWebhook};
use crate::console::{Result, Routes, frame::Frame, on_webhook::OnWebhook, show};
use crate::ops::Read;
use askama::Template;
use axum::routing::get;
use hookstep_core::line::DeliveryStatus::{self, Exhausted, Expired, Pending, Skipped, Succeeded};
use hookstep_store::{Delivery, DeliveryQuery, Webhook};
use serde::Deserialize;

const STATUSES: [DeliveryStatus; 5] = [Pending, Succeeded, Exhausted, Skipped, Expired];

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/orgs/{org}/webhooks/{webhook}/deliveries", get(list))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Filter {
    #[serde(deserialize_with = "serde_html_form::de::empty_as_none")]
    status: Option<DeliveryStatus>,
    event_id: String,
    since: String,
    before: String,
}

impl Filter {
    fn is_set(&self) -> bool {
        self.status.is_some() || [&self.event_id, &self.since, &self.before].iter().any(|text| filled(text).is_some())
    }
}

#[derive(Template)]
#[template(path = "deliveries.html")]
struct List {
    frame: Frame,
    webhook: Webhook,
    filter: Filter,
    faults: Faults,
    deliveries: Vec<Delivery>,
    pager: Pager,
}

async fn list(on: OnWebhook<Read>, Query(filter): Query<Filter>, place: Place) -> Result {
    let (OnWebhook { frame, webhooks, webhook, .. }, mut faults) = (on, Faults::default());
    let event_id = faults.check("event_id", filled(&filter.event_id).map(str::parse).transpose());
    let since = faults.check("since", filled(&filter.since).map(utc).transpose());
    let before = faults.check("before", filled(&filter.before).map(utc).transpose());
    let (Some(event_id), Some(since), Some(before)) = (event_id, since, before) else {
        return send_back(List { frame, webhook, filter, faults, deliveries: Vec::new(), pager: Pager::default() });
    };
    let query = DeliveryQuery { status: filter.status, event_id, since, before, paging: place.paging() };
    let page = webhooks.deliveries(webhook.id, query).await?;
    show(List { frame, webhook, filter, faults, pager: place.pager(&page)?, deliveries: page.data })
}
