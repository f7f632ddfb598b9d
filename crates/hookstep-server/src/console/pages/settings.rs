//! Registering a webhook, editing it, and deleting it.

use super::secrets::NewSecret;
use crate::console::confirm::{Answer, Confirm, Subject};
use crate::console::credential_fields::CredentialFields;
use crate::console::form::{Faults, FormInParts, send_back};
use crate::console::frame::{Frame, Section};
use crate::console::opened::{Fact, Opened, ask_again};
use crate::console::webhook_fields::{Fields, Intent};
use crate::console::words::{AboutNumber, AboutWebhook};
use crate::console::{Result, Routes, done::Done, on_webhook::OnWebhook, show, visitor::Visitor};
use crate::ops::{Manage, TestResult, Webhooks};
use askama::Template;
use axum::routing::get;
use hookstep_core::options::Payload;
use hookstep_store::{CatalogEntry, Webhook};

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console/orgs/{org}/webhooks/new", get(ask_to_register).post(register))
        .route("/console/orgs/{org}/webhooks/{webhook}/edit", get(ask_to_edit).post(edit))
        .route("/console/orgs/{org}/webhooks/{webhook}/delete", get(delete).post(delete))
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
    let webhooks = visitor.caller.clone().webhooks::<Manage>().await?;
    let (frame, catalog) = (visitor.frame(Section::Webhooks).await?, visitor.caller.catalog().await?);
    show(Register { frame, fields: Fields::blank(webhooks.defaults(), &catalog), catalog, faults: Faults::default() })
}

async fn register(
    visitor: Visitor,
    FormInParts(mut fields, credentials, _): FormInParts<Fields, CredentialFields>,
) -> Result {
    fields.credentials = credentials;
    let frame = visitor.frame(Section::Webhooks).await?;
    let (webhooks, mut faults) = (visitor.caller.clone().webhooks::<Manage>().await?, Faults::default());
    match fields.to_create(&mut faults) {
        Some(input) => match webhooks.create(input, None).await {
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
    opened: Opened,
    test: Option<TestResult>,
}

impl Edit {
    /// With the stored settings in its fields.
    async fn open(OnWebhook { caller, frame, webhooks, webhook }: OnWebhook) -> Result<(Self, Webhooks)> {
        let (catalog, ciphertexts) = (caller.catalog().await?, webhooks.ciphertexts(webhook.id).await?);
        let fields = Fields::of(&webhook, &catalog);
        let opened = Opened::editing(&fields).and(Fact::unseen("Headers and credentials", ciphertexts.credentials));
        Ok((Self { frame, webhook, catalog, fields, faults: Faults::default(), opened, test: None }, webhooks))
    }
}

async fn ask_to_edit(on: OnWebhook) -> Result {
    show(Edit::open(on).await?.0)
}

async fn edit(
    on: OnWebhook,
    FormInParts(mut typed, credentials, stamp): FormInParts<Fields, CredentialFields>,
) -> Result {
    typed.credentials = credentials;
    let (mut page, webhooks) = Edit::open(on).await?;
    let (id, stored) = (page.webhook.id, std::mem::replace(&mut page.fields, typed));
    page.opened.merge(&stamp, &mut page.fields, &stored);
    if let Some(Intent::Test) = page.fields.intent {
        return show(Edit { test: Some(webhooks.test(id, None, None).await?), ..page });
    }
    if page.opened.has_changed() {
        return ask_again(page);
    }
    match page.fields.to_update(&stored, &mut page.faults) {
        Some(input) => match webhooks.update(id, input).await {
            Ok(_) => return Ok(Done::Saved.at(&page.webhook.path())),
            Err(error) => page.faults.note(error)?,
        },
        None if page.fields.url.trim() == stored.url => {}
        None => check_url(&page.fields, &webhooks, &mut page.faults).await?,
    }
    send_back(page)
}

async fn delete(OnWebhook { frame, webhooks, webhook, .. }: OnWebhook, answer: Answer) -> Result {
    let list = format!("{}/webhooks", frame.org_path);
    let confirm = Confirm::new(frame, "Delete this webhook?", Subject::of(&webhook), "Delete webhook", &webhook.path());
    if let Some(confirm) = confirm.given(Fact::unseen("The backlog", webhook.pending() > 0)).unless(&answer) {
        let extent = match webhook.pending() {
            0 => "No delivery is waiting.".into(),
            pending => format!("{} will never be sent.", pending.counted("waiting delivery", "waiting deliveries")),
        };
        return confirm
            .ask(extent, "Its secret is destroyed, and its deliveries are no longer shown. This cannot be undone.");
    }
    webhooks.delete(webhook.id).await?;
    Ok(Done::Deleted.at(&list))
}
