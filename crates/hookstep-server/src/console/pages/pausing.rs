//! Pausing a webhook, and resuming it with or without the deliveries that it gave up on.

use crate::console::frame::{Done, Frame};
use crate::console::words::{AboutNumber, AboutTime, AboutWebhook};
use crate::console::{Result, Routes, form::Form, on_webhook::OnWebhook, show};
use crate::ops::Resume;
use askama::Template;
use axum::routing::{get, post};
use hookstep_core::line::DeliveryStatus;
use hookstep_store::{Delivery, DeliveryQuery, Page, Paging, Webhook};

const MAX_EXHAUSTED_SHOWN: usize = 5;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console/orgs/{org}/webhooks/{webhook}/pause", post(pause))
        .route("/console/orgs/{org}/webhooks/{webhook}/resume", get(ask_to_resume).post(resume))
}

async fn pause(OnWebhook { webhooks, webhook, .. }: OnWebhook) -> Result {
    webhooks.pause(webhook.id, None).await?;
    Ok(Done::Paused.at(&webhook.path()))
}

#[derive(Template)]
#[template(path = "resume.html")]
struct AskToResume {
    frame: Frame,
    webhook: Webhook,
    exhausted: Page<Delivery>,
}

async fn ask_to_resume(OnWebhook { frame, webhooks, webhook, .. }: OnWebhook) -> Result {
    let paging = Paging { limit: MAX_EXHAUSTED_SHOWN, cursor: None };
    let query = DeliveryQuery { status: Some(DeliveryStatus::Exhausted), event_id: None, paging };
    show(AskToResume { frame, exhausted: webhooks.deliveries(webhook.id, query).await?, webhook })
}

async fn resume(OnWebhook { webhooks, webhook, .. }: OnWebhook, Form(input, _): Form<Resume>) -> Result {
    webhooks.resume(webhook.id, input, None).await?;
    Ok(Done::Resumed.at(&webhook.path()))
}
