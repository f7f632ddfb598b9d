//! One webhook: what holds its line up, its last day, and testing it.

use crate::console::words::{AboutNumber, AboutTally, AboutTime, AboutWebhook};
use crate::console::{Result, Routes, chart::Chart, form::Form, frame::Frame, on_webhook::OnWebhook, show};
use crate::ops::{Test, TestResult};
use askama::Template;
use axum::routing::get;
use hookstep_core::{event::Payload, line::Status};
use hookstep_store::{CatalogEntry, Delivery, Webhook};

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console/orgs/{org}/webhooks/{webhook}", get(async |on| overview(on, None).await))
        .route("/console/orgs/{org}/webhooks/{webhook}/test", get(choose_example).post(test))
}

#[derive(Template)]
#[template(path = "webhook.html")]
struct Overview {
    frame: Frame,
    webhook: Webhook,
    /// The first delivery in the line, if it has been tried and has failed.
    stuck: Option<Delivery>,
    chart: Option<Chart>,
    test: Option<TestResult>,
}

async fn overview(OnWebhook { caller, webhooks, webhook, frame }: OnWebhook, test: Option<TestResult>) -> Result {
    let stuck = webhooks.head(webhook.id).await?.filter(|head| !head.attempts.is_empty());
    let chart = caller.days(std::slice::from_ref(&webhook)).await?.pop().map(Chart);
    show(Overview { frame, webhook, stuck, chart, test })
}

#[derive(Template)]
#[template(path = "example.html")]
struct ChooseExample {
    frame: Frame,
    webhook: Webhook,
    examples: Vec<CatalogEntry>,
}

async fn choose_example(OnWebhook { caller, frame, webhook, .. }: OnWebhook) -> Result {
    let mut examples = caller.catalog().await?;
    examples.retain(|entry| entry.example.is_some() && webhook.events.matches(&entry.r#type));
    show(ChooseExample { frame, webhook, examples })
}

async fn test(on: OnWebhook, Form(input, _): Form<Test>) -> Result {
    let result = on.webhooks.test(on.webhook.id, input, None).await?;
    overview(on, Some(result)).await
}
