//! One webhook: what holds its line up, its charts, and testing it.

use crate::console::chart::{AboutSpan, Chart};
use crate::console::words::{AboutNumber, AboutTally, AboutTime, AboutWebhook};
use crate::console::{Result, Routes, form::Form, frame::Frame, on_webhook::OnWebhook, params::Query, show};
use crate::ops::{Read, Right, TestResult};
use askama::Template;
use axum::routing::get;
use hookstep_core::event::EventType;
use hookstep_core::options::{Ordering, Payload};
use hookstep_core::{line::Status, tally::Span};
use hookstep_store::{CatalogEntry, Stuck, Webhook, now};
use serde::Deserialize;

/// That the page shows.
const MAX_STUCK: usize = 10;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route(
            "/console/orgs/{org}/webhooks/{webhook}",
            get(async |on: OnWebhook<Read>, Query(Shown { span })| overview(on, span, None).await),
        )
        .route("/console/orgs/{org}/webhooks/{webhook}/test", get(choose_example).post(test))
}

#[derive(Deserialize)]
struct Shown {
    span: Option<Span>,
}

#[derive(Template)]
#[template(path = "webhook.html")]
struct Overview {
    frame: Frame,
    webhook: Webhook,
    stuck: Vec<Stuck>,
    chart: Option<Chart>,
    test: Option<TestResult>,
}

impl Overview {
    /// By a `Retry-After`, which in strict order is just the head's retry.
    fn is_held(&self) -> bool {
        self.webhook.state.line.retry.is_some_and(|hold| !hold.is_over(now()))
    }
}

async fn overview<R: Right>(on: OnWebhook<R>, span: Option<Span>, test: Option<TestResult>) -> Result {
    let OnWebhook { caller, webhooks, webhook, frame } = on;
    let span = span.unwrap_or(if webhook.created_at >= Span::Hour.start(now()) { Span::Hour } else { Span::Day });
    let stuck = webhooks.stuck(webhook.id, MAX_STUCK).await?;
    let chart = caller.histories(std::slice::from_ref(&webhook), span).await?.pop().map(Chart);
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

#[derive(Deserialize)]
struct Chosen {
    r#type: Option<EventType>,
}

async fn test(on: OnWebhook, Form(Chosen { r#type }, _): Form<Chosen>) -> Result {
    let result = on.webhooks.test(on.webhook.id, r#type, None).await?;
    overview(on, None, Some(result)).await
}
