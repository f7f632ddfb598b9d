//! Registering a webhook, editing it, and deleting it.

use super::secrets::NewSecret;
use crate::console::form::{Faults, Form, filled, patterns, send_back};
use crate::console::frame::{Confirm, Done, Frame, Section};
use crate::console::words::{AboutNumber, AboutWebhook};
use crate::console::{Result, Routes, on_webhook::OnWebhook, show, visitor::Visitor};
use crate::ops::{CreateWebhook, UpdateWebhook, Webhooks};
use askama::Template;
use axum::routing::get;
use hookstep_core::{event::Payload, text::Description};
use hookstep_protocol::Secret;
use hookstep_store::Webhook;
use serde::Deserialize;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console/orgs/{org}/webhooks/new", get(ask_to_register).post(register))
        .route("/console/orgs/{org}/webhooks/{webhook}/edit", get(ask_to_edit).post(edit))
        .route("/console/orgs/{org}/webhooks/{webhook}/delete", get(ask_to_delete).post(delete))
}

/// As they were typed, so that a form that is sent back loses nothing.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    url: String,
    events: String,
    description: String,
    payload: Payload,
    secret: String,
}

impl Fields {
    fn of(webhook: &Webhook) -> Self {
        Self {
            url: webhook.url.clone(),
            events: webhook.events.to_string().replace(',', ", "),
            description: webhook.description.clone().unwrap_or_default(),
            payload: webhook.payload,
            secret: String::new(),
        }
    }

    fn check(&self, faults: &mut Faults) -> Option<CreateWebhook> {
        let events = faults.check("events", patterns(&self.events));
        // Browsers send each line break as CR LF.
        let description = filled(&self.description).map(|text| Description::try_from(text.replace("\r\n", "\n")));
        let description = faults.check("description", description.transpose());
        let secret = filled(&self.secret);
        faults.check("secret", secret.map(str::parse::<Secret>).transpose())?;
        Some(CreateWebhook {
            url: self.url.trim().into(),
            events: events?,
            description: description?,
            payload: Some(self.payload),
            secret: secret.map(Into::into),
            filter: None,
            max_in_flight: None,
            rate_limit: None,
            headers: None,
        })
    }

    /// For a form that another field has failed already, so that all its faults are shown at once.
    async fn check_url(&self, webhooks: &Webhooks, faults: &mut Faults) -> Result<()> {
        webhooks.vet(self.url.trim()).await.map(drop).or_else(|error| faults.note(error))
    }
}

#[derive(Template)]
#[template(path = "register.html")]
struct Register {
    frame: Frame,
    fields: Fields,
    faults: Faults,
}

async fn ask_to_register(visitor: Visitor) -> Result {
    let fields = Fields { events: "*".into(), ..Fields::default() };
    show(Register { frame: visitor.frame(Section::Webhooks).await?, fields, faults: Faults::default() })
}

async fn register(visitor: Visitor, Form(fields, claim): Form<Fields>) -> Result {
    let frame = visitor.frame(Section::Webhooks).await?;
    let (webhooks, mut faults) = (visitor.caller.webhooks().await?, Faults::default());
    match fields.check(&mut faults) {
        Some(input) => match webhooks.create(input, Some(claim)).await {
            Ok(created) => return show(NewSecret::new(frame, "Webhook registered", created)),
            Err(error) => faults.note(error)?,
        },
        None => fields.check_url(&webhooks, &mut faults).await?,
    }
    send_back(Register { frame, fields, faults })
}

#[derive(Template)]
#[template(path = "edit.html")]
struct Edit {
    frame: Frame,
    webhook: Webhook,
    fields: Fields,
    faults: Faults,
}

async fn ask_to_edit(OnWebhook { frame, webhook, .. }: OnWebhook) -> Result {
    show(Edit { frame, fields: Fields::of(&webhook), webhook, faults: Faults::default() })
}

async fn edit(OnWebhook { frame, webhooks, webhook, .. }: OnWebhook, Form(fields, _): Form<Fields>) -> Result {
    let mut faults = Faults::default();
    match fields.check(&mut faults) {
        Some(CreateWebhook { url, events, description, payload, .. }) => {
            let input = UpdateWebhook {
                url: Some(url),
                events: Some(events),
                description: Some(description),
                payload,
                filter: None,
                max_in_flight: None,
                rate_limit: None,
                headers: None,
            };
            match webhooks.update(webhook.id, input).await {
                Ok(_) => return Ok(Done::Saved.at(&webhook.path())),
                Err(error) => faults.note(error)?,
            }
        }
        None if fields.url.trim() == webhook.url => {}
        None => fields.check_url(&webhooks, &mut faults).await?,
    }
    send_back(Edit { frame, webhook, fields, faults })
}

async fn ask_to_delete(OnWebhook { frame, webhook, .. }: OnWebhook) -> Result {
    let waiting = match webhook.pending {
        0 => String::new(),
        pending => format!(" {} will never be sent.", pending.counted("waiting delivery", "waiting deliveries")),
    };
    show(Confirm {
        frame,
        question: "Delete this webhook?".into(),
        subject: webhook.url.clone(),
        consequence: format!("Its secret and its log of deliveries go with it.{waiting} This cannot be undone."),
        button: "Delete webhook",
        back: webhook.path(),
    })
}

async fn delete(OnWebhook { frame, webhooks, webhook, .. }: OnWebhook) -> Result {
    webhooks.delete(webhook.id).await?;
    Ok(Done::Deleted.at(&format!("{}/webhooks", frame.org_path)))
}
