//! Registering a webhook, editing it, and deleting it.

use super::secrets::NewSecret;
use crate::console::form::{Faults, Form, send_back};
use crate::console::frame::{Confirm, Done, Frame, Section};
use crate::console::words::{AboutNumber, AboutWebhook};
use crate::console::{Result, Routes, on_webhook::OnWebhook, show, visitor::Visitor, webhook_fields::Fields};
use crate::ops::Webhooks;
use askama::Template;
use axum::routing::get;
use hookstep_core::event::Payload;
use hookstep_store::{CatalogEntry, Webhook};

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console/orgs/{org}/webhooks/new", get(ask_to_register).post(register))
        .route("/console/orgs/{org}/webhooks/{webhook}/edit", get(ask_to_edit).post(edit))
        .route("/console/orgs/{org}/webhooks/{webhook}/delete", get(ask_to_delete).post(delete))
}

/// For a form that another field has failed already, so that all its faults are shown at once.
async fn check_url(fields: &Fields, webhooks: &Webhooks, faults: &mut Faults) -> Result<()> {
    webhooks.vet(fields.url.trim()).await.map(drop).or_else(|error| faults.note(error))
}

#[derive(Template)]
#[template(path = "register.html")]
struct Register {
    frame: Frame,
    catalog: Vec<CatalogEntry>,
    fields: Fields,
    faults: Faults,
}

async fn ask_to_register(visitor: Visitor) -> Result {
    let (frame, catalog) = (visitor.frame(Section::Webhooks).await?, visitor.caller.catalog().await?);
    show(Register { frame, fields: Fields::blank(&catalog), catalog, faults: Faults::default() })
}

async fn register(visitor: Visitor, Form(fields, claim): Form<Fields>) -> Result {
    let frame = visitor.frame(Section::Webhooks).await?;
    let (webhooks, mut faults) = (visitor.caller.clone().webhooks().await?, Faults::default());
    match fields.to_create(&mut faults) {
        Some(input) => match webhooks.create(input, Some(claim)).await {
            Ok(created) => return show(NewSecret::new(frame, "Webhook registered", created)),
            Err(error) => faults.note(error)?,
        },
        None => check_url(&fields, &webhooks, &mut faults).await?,
    }
    send_back(Register { frame, catalog: visitor.caller.catalog().await?, fields, faults })
}

#[derive(Template)]
#[template(path = "edit.html")]
struct Edit {
    frame: Frame,
    webhook: Webhook,
    catalog: Vec<CatalogEntry>,
    fields: Fields,
    faults: Faults,
}

async fn ask_to_edit(OnWebhook { caller, frame, webhook, .. }: OnWebhook) -> Result {
    let catalog = caller.catalog().await?;
    show(Edit { frame, fields: Fields::of(&webhook, &catalog), webhook, catalog, faults: Faults::default() })
}

async fn edit(OnWebhook { caller, frame, webhooks, webhook }: OnWebhook, Form(fields, _): Form<Fields>) -> Result {
    let mut faults = Faults::default();
    match fields.to_update(&mut faults) {
        Some(input) => match webhooks.update(webhook.id, input).await {
            Ok(_) => return Ok(Done::Saved.at(&webhook.path())),
            Err(error) => faults.note(error)?,
        },
        None if fields.url.trim() == webhook.url => {}
        None => check_url(&fields, &webhooks, &mut faults).await?,
    }
    send_back(Edit { frame, webhook, catalog: caller.catalog().await?, fields, faults })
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
        consequence: format!(
            "Its secret is destroyed, and its deliveries are no longer shown.{waiting} This cannot be undone."
        ),
        button: "Delete webhook",
        back: webhook.path(),
    })
}

async fn delete(OnWebhook { frame, webhooks, webhook, .. }: OnWebhook) -> Result {
    webhooks.delete(webhook.id).await?;
    Ok(Done::Deleted.at(&format!("{}/webhooks", frame.org_path)))
}
