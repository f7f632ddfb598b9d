//! Rotating a webhook's secret, showing a new one, and revoking those before it.

use crate::console::confirm::{Answer, Confirm, Subject};
use crate::console::form::{Faults, Form, send_back};
use crate::console::opened::{Fact, Opened, ask_again};
use crate::console::secret_fields::new_secret;
use crate::console::words::{AboutNumber, AboutTime, AboutWebhook};
use crate::console::{Result, Routes, done::Done, frame::Frame, on_webhook::OnWebhook, show};
use crate::ops::{Rotation, Webhooks};
use askama::Template;
use axum::routing::get;
use hookstep_store::{Webhook, WebhookWithSecret};
use serde::Deserialize;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console/orgs/{org}/webhooks/{webhook}/rotate", get(ask_to_rotate).post(rotate))
        .route("/console/orgs/{org}/webhooks/{webhook}/revoke", get(revoke).post(revoke))
}

#[derive(Template)]
#[template(path = "new_secret.html")]
pub(super) struct NewSecret {
    frame: Frame,
    title: &'static str,
    webhook: Webhook,
    secret: Option<String>,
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
    secret_text: String,
    ed25519: bool,
}

#[derive(Template)]
#[template(path = "rotate.html")]
struct Rotate {
    frame: Frame,
    webhook: Webhook,
    fields: Fields,
    faults: Faults,
    opened: Opened,
}

async fn secrets(webhooks: &Webhooks, webhook: &Webhook) -> Result<Fact> {
    Ok(Fact::unseen("The signing secret", webhooks.ciphertexts(webhook.id).await?.secrets))
}

async fn ask_to_rotate(OnWebhook { frame, webhooks, webhook, .. }: OnWebhook) -> Result {
    let (fields, opened) = (
        Fields { overlap_hours: "24".into(), ed25519: webhook.public_key.is_some(), ..Fields::default() },
        Opened::on([secrets(&webhooks, &webhook).await?]),
    );
    show(Rotate { frame, webhook, fields, faults: Faults::default(), opened })
}

async fn rotate(OnWebhook { frame, webhooks, webhook, .. }: OnWebhook, Form(fields, stamp): Form<Fields>) -> Result {
    let (mut faults, mut opened) = (Faults::default(), Opened::on([secrets(&webhooks, &webhook).await?]));
    opened.compare(&stamp);
    if opened.has_changed() {
        return ask_again(Rotate { frame, webhook, fields, faults, opened });
    }
    let hours = fields.overlap_hours.trim().parse().map_err(|_| "write a number of hours, such as 24 or 0.5");
    if let Some(hours) = faults.check("overlap_hours", hours) {
        let input = Rotation {
            overlap_hours: Some(hours),
            secret: new_secret(&fields.secret, &fields.secret_text, fields.ed25519),
        };
        match webhooks.rotate_to_another_secret(webhook.id, input).await {
            Ok(rotated) => return show(NewSecret::new(frame, "Secret rotated", rotated)),
            Err(error) => faults.note(error)?,
        }
    }
    send_back(Rotate { frame, webhook, fields, faults, opened })
}

async fn revoke(OnWebhook { frame, webhooks, webhook, .. }: OnWebhook, answer: Answer) -> Result {
    let (question, button) = ("Revoke the previous secrets?", "Revoke previous secrets");
    let confirm = Confirm::new(frame, question, Subject::of(&webhook), button, &webhook.path());
    if let Some(confirm) = confirm.given(secrets(&webhooks, &webhook).await?).unless(&answer) {
        let count = webhooks.count_previous_secrets(webhook.id).await?;
        return confirm.ask(
            format!("{} still in use.", count.counted("previous secret is", "previous secrets are")),
            "From now on, deliveries are signed with the newest secret alone. \
             A receiver that does not have it yet will refuse them.",
        );
    }
    webhooks.revoke_previous_secrets(webhook.id, None).await?;
    Ok(Done::Revoked.at(&webhook.path()))
}
