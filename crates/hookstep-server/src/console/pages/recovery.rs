//! What webhooks have missed, in one organisation or in all, and resending or dismissing it.

use super::feed::utc;
use crate::console::confirm::{Answer, Confirm, Subject};
use crate::console::form::{Faults, Form, send_back};
use crate::console::frame::{Frame, Section};
use crate::console::params::{Path, Query};
use crate::console::public;
use crate::console::words::{AboutNumber, AboutTime, AboutWebhook};
use crate::console::{Result, Routes, show, visitor::Visitor};
use crate::ops::{Manage, Read};
use askama::Template;
use axum::response::{IntoResponse, Redirect};
use axum::routing::get;
use hookstep_core::id::{RecoveryId, WebhookId};
use hookstep_core::line::Status;
use hookstep_store::{Orders, Org, Recovery, RecoveryStatus, Shortfall, Webhook};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const MAX_LISTED: usize = 50;

pub(super) fn routes() -> Routes {
    super::with_or_without_org([
        ("recovery", get(preview).post(resend)),
        ("recovery/dismiss", get(dismiss).post(dismiss)),
        ("recoveries/{recovery}", get(progress).post(cancel)),
    ])
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Range {
    created_since: String,
    created_before: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    webhook: Option<WebhookId>,
}

impl Range {
    fn orders(&self, faults: &mut Faults) -> Option<Orders> {
        let since = faults.optional("created_since", &self.created_since, |text| utc(&text));
        let before = faults.optional("created_before", &self.created_before, |text| utc(&text));
        Some(Orders {
            since: since?.unwrap_or_default(),
            before: before?,
            webhook: self.webhook,
            resume: false,
            dismiss: false,
        })
    }

    fn query(&self) -> String {
        serde_html_form::to_string(self).unwrap_or_default()
    }
}

/// The frame, and what these pages' addresses start with.
async fn frame(visitor: &Visitor) -> Result<(Frame, String)> {
    let spans_orgs = visitor.widest()?.spans_orgs();
    let frame = visitor.frame(if spans_orgs { Section::Recovery } else { Section::Undelivered }).await?;
    let base = if spans_orgs { public("/console") } else { frame.org_path.clone() };
    Ok((frame, base))
}

#[derive(Template)]
#[template(path = "recovery.html")]
struct Preview {
    frame: Frame,
    base: String,
    range: Range,
    faults: Faults,
    /// `None` if the range is at fault.
    orders: Option<Orders>,
    shortfalls: Vec<Shortfall>,
    /// Those that lack the most.
    rows: Vec<(Arc<Org>, Webhook, i64)>,
}

impl Preview {
    async fn new(visitor: &Visitor, range: Range) -> Result<Self> {
        let ((frame, base), mut faults) = (frame(visitor).await?, Faults::default());
        let (mut orders, mut shortfalls, mut rows) = (range.orders(&mut faults), Vec::new(), Vec::new());
        if let Some(asked) = orders {
            match visitor.widest()?.recoveries::<Read>().await?.preview(asked).await {
                Ok(found) => shortfalls = found,
                Err(error) => orders = faults.note(error).map(|()| None)?,
            }
        }
        shortfalls.sort_by_key(|one| -one.undelivered);
        for one in shortfalls.iter().take(MAX_LISTED) {
            let caller = visitor.caller.clone().in_org(one.org_id)?;
            let (org, webhook) =
                (caller.org_if_clear().await?, caller.webhooks::<Read>().await?.get(one.webhook_id).await?);
            rows.extend(org.map(|org| (org, webhook, one.undelivered)));
        }
        Ok(Self { frame, base, range, faults, orders, shortfalls, rows })
    }

    fn total(&self) -> i64 {
        self.shortfalls.iter().map(|one| one.undelivered).sum()
    }

    fn of_disabled(&self) -> i64 {
        self.shortfalls
            .iter()
            .filter(|one| matches!(one.status, Status::Disabled | Status::DisabledByHand))
            .map(|one| one.undelivered)
            .sum()
    }

    fn sendable(&self) -> i64 {
        self.total() - self.of_disabled()
    }
}

async fn preview(visitor: Visitor, Query(range): Query<Range>) -> Result {
    let page = Preview::new(&visitor, range).await?;
    if page.orders.is_some() { show(page) } else { send_back(page) }
}

#[derive(Deserialize)]
struct Fields {
    #[serde(default)]
    resume: bool,
}

async fn resend(visitor: Visitor, Query(range): Query<Range>, Form(Fields { resume }, _): Form<Fields>) -> Result {
    match range.orders(&mut Faults::default()) {
        Some(orders) => start(&visitor, Orders { resume, ..orders }).await,
        None => send_back(Preview::new(&visitor, range).await?),
    }
}

async fn dismiss(visitor: Visitor, Query(range): Query<Range>, answer: Answer) -> Result {
    visitor.widest()?.recoveries::<Manage>().await?;
    let page = Preview::new(&visitor, range).await?;
    let Some(orders) = page.orders else { return send_back(page) };
    let (back, events) =
        (format!("{}/recovery?{}", page.base, page.range.query()), page.total().counted("event", "events"));
    let subject = Subject { name: page.shortfalls.len().counted("webhook", "webhooks"), detail: None };
    match Confirm::new(page.frame, "Dismiss these events?", subject, "Dismiss events", &back).unless(&answer) {
        Some(confirm) => confirm.ask(
            format!("{events} will no longer count as undelivered."),
            "Nothing is sent, and no recovery sends them later. You can still replay them while the feed keeps them.",
        ),
        None => start(&visitor, Orders { dismiss: true, ..orders }).await,
    }
}

async fn start(visitor: &Visitor, orders: Orders) -> Result {
    let (base, recovery) =
        (frame(visitor).await?.1, visitor.widest()?.recoveries::<Manage>().await?.start(orders, None).await?);
    Ok(Redirect::to(&format!("{base}/recoveries/{}", recovery.id)).into_response())
}

#[derive(Deserialize)]
struct InPath {
    recovery: RecoveryId,
}

#[derive(Template)]
#[template(path = "recovering.html")]
struct Progress {
    frame: Frame,
    base: String,
    recovery: Recovery,
}

async fn progress(visitor: Visitor, Path(path): Path<InPath>) -> Result {
    let (frame, base) = frame(&visitor).await?;
    show(Progress { frame, base, recovery: visitor.widest()?.recoveries::<Read>().await?.get(path.recovery).await? })
}

async fn cancel(visitor: Visitor, Path(InPath { recovery }): Path<InPath>) -> Result {
    visitor.widest()?.recoveries::<Manage>().await?.cancel(recovery).await?;
    Ok(Redirect::to(&format!("{}/recoveries/{recovery}", frame(&visitor).await?.1)).into_response())
}
