//! Rotating a webhook's secret, showing a new one, and revoking those before it.

use crate::console::form::{Faults, Form, filled, send_back};
use crate::console::frame::{Confirm, Done, Frame};
use crate::console::words::{AboutTime, AboutWebhook};
use crate::console::{Result, Routes, on_webhook::OnWebhook, show};
use crate::ops::RotateSecret;
use askama::Template;
use axum::routing::get;
use hookstep_store::{Webhook, WebhookWithSecret};
use serde::Deserialize;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console/orgs/{org}/webhooks/{webhook}/rotate", get(ask_to_rotate).post(rotate))
        .route("/console/orgs/{org}/webhooks/{webhook}/revoke", get(ask_to_revoke).post(revoke))
}

#[derive(Template)]
#[template(path = "new_secret.html")]
pub(super) struct NewSecret {
    frame: Frame,
    title: &'static str,
    webhook: Webhook,
    secret: String,
}

impl NewSecret {
    pub(super) fn new(frame: Frame, title: &'static str, made: WebhookWithSecret) -> Self {
        Self { frame, title, webhook: made.webhook, secret: made.secret }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    overlap_hours: String,
    secret: String,
}

#[derive(Template)]
#[template(path = "rotate.html")]
struct Rotate {
    frame: Frame,
    webhook: Webhook,
    fields: Fields,
    faults: Faults,
}

async fn ask_to_rotate(OnWebhook { frame, webhook, .. }: OnWebhook) -> Result {
    let fields = Fields { overlap_hours: "24".into(), secret: String::new() };
    show(Rotate { frame, webhook, fields, faults: Faults::default() })
}

async fn rotate(OnWebhook { frame, webhooks, webhook, .. }: OnWebhook, Form(fields, claim): Form<Fields>) -> Result {
    let mut faults = Faults::default();
    let hours = fields.overlap_hours.trim().parse().map_err(|_| "write a number of hours, such as 24 or 0.5");
    if let Some(hours) = faults.check("overlap_hours", hours) {
        let input = RotateSecret { overlap_hours: Some(hours), secret: filled(&fields.secret).map(Into::into) };
        match webhooks.rotate_to_another_secret(webhook.id, input, claim).await {
            Ok(rotated) => return show(NewSecret::new(frame, "Secret rotated", rotated)),
            Err(error) => faults.note(error)?,
        }
    }
    send_back(Rotate { frame, webhook, fields, faults })
}

async fn ask_to_revoke(OnWebhook { frame, webhook, .. }: OnWebhook) -> Result {
    let consequence = "From now on, deliveries are signed with the newest secret alone. \
        A receiver that does not have it yet will refuse them.";
    show(Confirm {
        frame,
        question: "Revoke the previous secrets?".into(),
        subject: webhook.url.clone(),
        consequence: consequence.into(),
        button: "Revoke previous secrets",
        back: webhook.path(),
    })
}

async fn revoke(OnWebhook { webhooks, webhook, .. }: OnWebhook) -> Result {
    webhooks.revoke_previous_secrets(webhook.id, None).await?;
    Ok(Done::Revoked.at(&webhook.path()))
}
