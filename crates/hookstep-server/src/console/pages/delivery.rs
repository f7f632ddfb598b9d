//! One delivery: its body and its attempts, and redelivering or skipping it.

use crate::console::frame::{Confirm, Done, Frame};
use crate::console::params::{Path, Query};
use crate::console::words::{AboutAttempt, AboutNumber, AboutStatus, AboutTime, AboutWebhook, Excerpt};
use crate::console::{Result, Routes, on_webhook::OnWebhook, show};
use askama::Template;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use hookstep_core::id::DeliveryId;
use hookstep_core::line::{DeliveryStatus, Status};
use hookstep_store::{Delivery, Webhook};
use serde::Deserialize;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console/orgs/{org}/webhooks/{webhook}/deliveries/{delivery}", get(details))
        .route("/console/orgs/{org}/webhooks/{webhook}/deliveries/{delivery}/body", get(download))
        .route("/console/orgs/{org}/webhooks/{webhook}/deliveries/{delivery}/redeliver", post(redeliver))
        .route("/console/orgs/{org}/webhooks/{webhook}/deliveries/{delivery}/skip", get(ask_to_skip).post(skip))
}

#[derive(Deserialize)]
struct InPath {
    delivery: DeliveryId,
}

/// The webhook's own page offers the same actions for the head of its line, and they lead back there.
#[derive(Deserialize)]
struct Origin {
    #[serde(default)]
    from_overview: bool,
}

impl Origin {
    fn path(&self, webhook: &Webhook, delivery: DeliveryId) -> String {
        if self.from_overview { webhook.path() } else { format!("{}/deliveries/{}", webhook.path(), delivery.0) }
    }
}

#[derive(Template)]
#[template(path = "delivery.html")]
struct Details {
    frame: Frame,
    webhook: Webhook,
    delivery: Delivery,
    body: Excerpt,
}

impl Details {
    fn is_pending(&self) -> bool {
        self.delivery.status == DeliveryStatus::Pending
    }

    fn waits_its_turn(&self) -> bool {
        self.is_pending() && self.delivery.position != self.webhook.state.line.head
    }

    fn may_change(&self) -> bool {
        self.is_pending() || self.webhook.state.line.redeliveries > 0
    }
}

async fn details(OnWebhook { frame, webhooks, webhook, .. }: OnWebhook, Path(path): Path<InPath>) -> Result {
    let delivery = webhooks.delivery(webhook.id, path.delivery).await?;
    let body = Excerpt::of(&webhooks.delivery_body(webhook.id, &delivery).await?);
    show(Details { frame, webhook, delivery, body })
}

async fn download(OnWebhook { webhooks, webhook, .. }: OnWebhook, Path(path): Path<InPath>) -> Result {
    let delivery = webhooks.delivery(webhook.id, path.delivery).await?;
    let attachment = format!("attachment; filename=\"{}.json\"", delivery.event_id);
    let headers = [(CONTENT_TYPE, "application/json".into()), (CONTENT_DISPOSITION, attachment)];
    Ok((headers, webhooks.delivery_body(webhook.id, &delivery).await?).into_response())
}

async fn redeliver(on: OnWebhook, Path(path): Path<InPath>, Query(origin): Query<Origin>) -> Result {
    on.webhooks.redeliver(on.webhook.id, path.delivery, None).await?;
    Ok(Done::Redelivering.at(&origin.path(&on.webhook, path.delivery)))
}

async fn ask_to_skip(on: OnWebhook, Path(path): Path<InPath>, Query(origin): Query<Origin>) -> Result {
    let delivery = on.webhooks.delivery(on.webhook.id, path.delivery).await?;
    let consequence = "The receiver will not get this event, and the line moves on without it. \
        You can still redeliver it later, out of order.";
    show(Confirm {
        frame: on.frame,
        question: format!("Skip delivery #{}?", delivery.position),
        subject: format!("{} · {}", delivery.event_type, delivery.event_id),
        consequence: consequence.into(),
        button: "Skip delivery",
        back: origin.path(&on.webhook, delivery.id),
    })
}

async fn skip(on: OnWebhook, Path(path): Path<InPath>, Query(origin): Query<Origin>) -> Result {
    on.webhooks.skip(on.webhook.id, path.delivery, None).await?;
    Ok(Done::Skipped.at(&origin.path(&on.webhook, path.delivery)))
}
