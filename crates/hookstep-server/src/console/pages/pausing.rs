//! Pausing or disabling a webhook, and resuming it with or without the deliveries that it gave up on.

use crate::console::confirm::{Answer, Confirm, Subject};
use crate::console::opened::{Fact, Opened, ask_again};
use crate::console::words::{AboutNumber, AboutTime, AboutWebhook};
use crate::console::{Result, Routes, done::Done, form::Form, frame::Frame, on_webhook::OnWebhook, show};
use crate::ops::Manage;
use askama::Template;
use axum::routing::{get, post};
use hookstep_core::line::{DeliveryStatus, Revival};
use hookstep_core::time::Timestamp;
use hookstep_store::{Count, Delivery, DeliveryQuery, Orders, Page, Paging, Webhook};
use serde::Deserialize;

const MAX_EXHAUSTED_SHOWN: usize = 5;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console/orgs/{org}/webhooks/{webhook}/pause", post(pause))
        .route("/console/orgs/{org}/webhooks/{webhook}/disable", get(disable).post(disable))
        .route("/console/orgs/{org}/webhooks/{webhook}/resume", get(ask_to_resume).post(resume))
}

async fn pause(OnWebhook { webhooks, webhook, .. }: OnWebhook) -> Result {
    webhooks.pause(webhook.id, None).await?;
    Ok(Done::Paused.at(&webhook.path()))
}

async fn disable(OnWebhook { frame, webhooks, webhook, .. }: OnWebhook, answer: Answer) -> Result {
    let confirm =
        Confirm::new(frame, "Disable this webhook?", Subject::of(&webhook), "Disable webhook", &webhook.path());
    if let Some(confirm) = confirm.given(Fact::shown("URL", &webhook.url)).unless(&answer) {
        return confirm.ask(
            format!("{} in its line.", webhook.pending().counted("delivery stays", "deliveries stay")),
            "Until you resume it, it gets no new events, and none is kept for it. To lose none, pause it instead.",
        );
    }
    webhooks.disable(webhook.id, None).await?;
    Ok(Done::Disabled.at(&webhook.path()))
}

#[derive(Default, Deserialize)]
struct Fields {
    #[serde(default, deserialize_with = "serde_html_form::de::empty_as_none")]
    redeliver_exhausted: Option<bool>,
    #[serde(default)]
    recover: bool,
}

#[derive(Template)]
#[template(path = "resume.html")]
struct AskToResume {
    frame: Frame,
    webhook: Webhook,
    /// The newest few.
    exhausted: Page<Delivery>,
    since_last_success: Count,
    all_exhausted: Count,
    fields: Fields,
    opened: Opened,
}

impl AskToResume {
    async fn new(
        OnWebhook { frame, webhooks, webhook, .. }: OnWebhook,
        fields: Fields,
        opened: Opened,
    ) -> Result<Self> {
        let paging = Paging { limit: MAX_EXHAUSTED_SHOWN, cursor: None };
        let query = DeliveryQuery { status: Some(DeliveryStatus::Exhausted), ..DeliveryQuery::all(paging) };
        Ok(Self {
            exhausted: webhooks.deliveries(webhook.id, query).await?,
            since_last_success: webhooks.count_revived(webhook.id, Revival::SinceLastSuccess).await?,
            all_exhausted: webhooks.count_revived(webhook.id, Revival::All).await?,
            frame,
            webhook,
            fields,
            opened,
        })
    }

    /// How many deliveries a resume sends, with these exhausted ones.
    fn total(&self, revived: Count) -> String {
        let pending = self.webhook.pending().unsigned_abs() as usize;
        let total = match revived {
            Count::Exactly(count) => Count::Exactly(count + pending),
            Count::MoreThan(count) => Count::MoreThan(count + pending),
        };
        format!("Sends {} in all.", total.counted("delivery", "deliveries"))
    }
}

fn opened_on(webhook: &Webhook) -> Opened {
    Opened::on([Fact::shown("URL", &webhook.url), Fact::shown("Status", webhook.badge().label)])
        .and(Fact::unseen("The backlog", (webhook.pending() > 0, webhook.state.line.exhausted_from)))
}

async fn ask_to_resume(on: OnWebhook) -> Result {
    let opened = opened_on(&on.webhook);
    show(AskToResume::new(on, Fields { recover: true, ..Fields::default() }, opened).await?)
}

async fn resume(on: OnWebhook, Form(fields, stamp): Form<Fields>) -> Result {
    let mut opened = opened_on(&on.webhook);
    opened.compare(&stamp);
    if opened.has_changed() {
        return ask_again(AskToResume::new(on, fields, opened).await?);
    }
    on.webhooks.resume(on.webhook.id, fields.redeliver_exhausted.into(), None).await?;
    if fields.recover {
        let orders = Orders {
            since: Timestamp::default(),
            before: None,
            webhook: Some(on.webhook.id),
            resume: false,
            dismiss: false,
        };
        on.caller.recoveries::<Manage>().await?.start(orders, None).await?;
        return Ok(Done::Recovering.at(&on.webhook.path()));
    }
    Ok(Done::Resumed.at(&on.webhook.path()))
}
