//! One delivery: its body and its attempts, and retrying, redelivering or skipping it.

use crate::console::confirm::{Answer, Confirm, Subject};
use crate::console::done::Done;
use crate::console::failure::Failure;
use crate::console::form::Form;
use crate::console::frame::Frame;
use crate::console::on_webhook::OnWebhook;
use crate::console::params::{Path, Query};
use crate::console::words::{AboutAttempt, AboutNumber, AboutStatus, AboutTime, AboutWebhook, Excerpt};
use crate::console::{Result, Routes, show};
use crate::ops::Read;
use askama::Template;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use hookstep_core::line::{DeliveryStatus, Status};
use hookstep_core::{access::Permission, id::DeliveryId};
use hookstep_store::{Delivery, Retry, Webhook};
use serde::Deserialize;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console/orgs/{org}/webhooks/{webhook}/deliveries/{delivery}", get(details))
        .route("/console/orgs/{org}/webhooks/{webhook}/deliveries/{delivery}/body", get(download))
        .route("/console/orgs/{org}/webhooks/{webhook}/deliveries/{delivery}/redeliver", post(redeliver))
        .route("/console/orgs/{org}/webhooks/{webhook}/deliveries/{delivery}/skip", get(skip).post(skip))
        .route("/console/orgs/{org}/webhooks/{webhook}/deliveries/{delivery}/retry", post(retry))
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
    /// Whether its event has a page.
    is_in_feed: bool,
    may_erase: bool,
}

impl Details {
    fn is_pending(&self) -> bool {
        self.delivery.status == DeliveryStatus::Pending
    }

    fn waits_its_turn(&self) -> bool {
        self.delivery.behind.is_some()
    }

    /// Why nothing is sent, if the webhook is not active.
    fn stop(&self) -> Option<&'static str> {
        Some(match self.webhook.state.line.status {
            Status::Active => return None,
            Status::PausedByHand => "An admin has paused the webhook.",
            Status::PausedByFailures => "The webhook is paused after too many failures in a row.",
            Status::PausedByDamage => "The webhook has stopped at damage in the store.",
            Status::DisabledByHand => "An admin has disabled the webhook.",
            Status::Disabled => "The webhook is disabled, because the receiver answered 410 Gone.",
        })
    }

    fn may_send(&self) -> bool {
        self.frame.may_manage
            && !self.waits_its_turn()
            && !matches!(
                self.webhook.state.line.status,
                Status::Disabled | Status::DisabledByHand | Status::PausedByDamage
            )
    }
}

async fn details(OnWebhook { caller, frame, webhooks, webhook }: OnWebhook<Read>, Path(path): Path<InPath>) -> Result {
    let (delivery, may_erase) = (webhooks.delivery(webhook.id, path.delivery).await?, caller.may(Permission::Erase));
    let body = Excerpt::of(&webhooks.delivery_body(webhook.id, &delivery).await?);
    let is_in_feed = caller.feed().await?.keeps(delivery.event_id).await?;
    show(Details { frame, webhook, delivery, body, is_in_feed, may_erase })
}

async fn download(OnWebhook { webhooks, webhook, .. }: OnWebhook<Read>, Path(path): Path<InPath>) -> Result {
    let delivery = webhooks.delivery(webhook.id, path.delivery).await?;
    let attachment = format!("attachment; filename=\"{}.json\"", delivery.event_id);
    let headers = [(CONTENT_TYPE, "application/json".into()), (CONTENT_DISPOSITION, attachment)];
    Ok((headers, webhooks.delivery_body(webhook.id, &delivery).await?).into_response())
}

async fn redeliver(on: OnWebhook, Path(path): Path<InPath>, Query(origin): Query<Origin>) -> Result {
    on.webhooks.redeliver(on.webhook.id, path.delivery, None).await?;
    Ok(Done::Redelivering.at(&origin.path(&on.webhook, path.delivery)))
}

#[derive(Deserialize)]
struct Seen {
    attempts: u32,
}

async fn retry(
    on: OnWebhook,
    Path(path): Path<InPath>,
    Query(origin): Query<Origin>,
    Form(seen, _): Form<Seen>,
) -> Result {
    let done = match on.webhooks.retry(on.webhook.id, path.delivery, seen.attempts).await? {
        Retry::Due => Done::Retrying,
        Retry::Overtaken => Done::NotRetried,
    };
    Ok(done.at(&origin.path(&on.webhook, path.delivery)))
}

async fn skip(on: OnWebhook, Path(path): Path<InPath>, Query(origin): Query<Origin>, answer: Answer) -> Result {
    let OnWebhook { frame, webhooks, webhook, .. } = on;
    let Delivery { id, position, status, event_type, event_id, .. } =
        webhooks.delivery(webhook.id, path.delivery).await?;
    if status != DeliveryStatus::Pending {
        let cause = format_args!("Delivery #{position} has left the line. Its status is {}.", status.badge().label);
        return Err(Failure::titled(StatusCode::CONFLICT, "Nothing to skip", cause));
    }
    let subject = Subject { name: format!("{event_type} to {}", webhook.name()), detail: Some(event_id.to_string()) };
    let (question, back) = (format!("Skip delivery #{position}?"), origin.path(&webhook, id));
    if let Some(confirm) = Confirm::new(frame, question, subject, "Skip delivery", &back).unless(&answer) {
        return confirm.ask(
            format!("1 delivery of the {} waiting will be skipped.", webhook.pending().max(1).grouped()),
            "The receiver will not get this event, and the line moves on without it. \
             You can still redeliver it later, out of order.",
        );
    }
    webhooks.skip(webhook.id, id, None).await?;
    Ok(Done::Skipped.at(&back))
}
