//! The operator's organisations: listing, adding, editing and deleting them.

use crate::console::form::{Faults, Form, filled, items, send_back};
use crate::console::frame::{Confirm, Done, Frame, Section};
use crate::console::params::{Pager, Path, Place};
use crate::console::words::AboutTime;
use crate::console::{Result, Routes, show, visitor::Visitor};
use crate::ops::{CreateOrg, Emails, Networks, UpdateOrg};
use askama::Template;
use axum::routing::get;
use hookstep_core::{id::OrgRef, text::Name};
use hookstep_store::Org;
use serde::Deserialize;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console/orgs", get(list))
        .route("/console/new-org", get(ask_to_add).post(add))
        .route("/console/orgs/{org}/edit", get(ask_to_edit).post(edit))
        .route("/console/orgs/{org}/delete", get(ask_to_delete).post(delete))
}

#[derive(Template)]
#[template(path = "orgs.html")]
struct List {
    frame: Frame,
    orgs: Vec<Org>,
    pager: Pager,
}

async fn list(visitor: Visitor, place: Place) -> Result {
    let frame = visitor.frame(Section::Orgs).await?;
    let page = visitor.caller.orgs().await?.list(place.paging()).await?;
    show(List { frame, pager: place.pager(&page), orgs: page.data })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    name: String,
    slug: String,
    admin_emails: String,
    allowed_networks: String,
}

impl Fields {
    fn of(org: &Org) -> Self {
        Self {
            name: org.name.clone(),
            slug: String::new(),
            admin_emails: org.admin_emails.join("\n"),
            allowed_networks: Vec::from_iter(org.allowed_networks.iter().map(ToString::to_string)).join("\n"),
        }
    }

    fn check(&self, faults: &mut Faults) -> Option<CreateOrg> {
        let name = faults.check("name", Name::try_from(self.name.trim().to_owned()));
        let slug = faults.check("slug", filled(&self.slug).map(str::parse).transpose());
        let list = |text| Vec::from_iter(items(text).map(str::to_owned));
        let admin_emails = faults.check("admin_emails", Emails::try_from(list(&self.admin_emails)));
        let allowed_networks = faults.check("allowed_networks", Networks::try_from(list(&self.allowed_networks)));
        Some(CreateOrg {
            name: name?,
            id: None,
            slug: slug?,
            admin_emails: Some(admin_emails?),
            allowed_networks: Some(allowed_networks?),
        })
    }
}

#[derive(Template)]
#[template(path = "org.html")]
struct Settings {
    frame: Frame,
    is_new: bool,
    fields: Fields,
    faults: Faults,
}

async fn ask_to_add(visitor: Visitor) -> Result {
    let frame = visitor.frame(Section::Orgs).await?;
    visitor.caller.orgs().await?;
    show(Settings { frame, is_new: true, fields: Fields::default(), faults: Faults::default() })
}

async fn add(visitor: Visitor, Form(fields, claim): Form<Fields>) -> Result {
    let (frame, mut faults) = (visitor.frame(Section::Orgs).await?, Faults::default());
    let orgs = visitor.caller.orgs().await?;
    if let Some(input) = fields.check(&mut faults) {
        match orgs.create(input, Some(claim)).await {
            Ok(org) => return Ok(Done::OrgAdded.at(&format!("/console/orgs/{}/webhooks", org.id.0))),
            Err(error) => faults.note(error)?,
        }
    }
    send_back(Settings { frame, is_new: true, fields, faults })
}

async fn ask_to_edit(visitor: Visitor, Path(org): Path<OrgRef>) -> Result {
    let frame = visitor.frame(Section::Orgs).await?;
    let org = visitor.caller.orgs().await?.get(org).await?;
    show(Settings { frame, is_new: false, fields: Fields::of(&org), faults: Faults::default() })
}

async fn edit(visitor: Visitor, Path(org): Path<OrgRef>, Form(fields, _): Form<Fields>) -> Result {
    let (frame, mut faults) = (visitor.frame(Section::Orgs).await?, Faults::default());
    let orgs = visitor.caller.orgs().await?;
    let Some(CreateOrg { name, admin_emails, allowed_networks, .. }) = fields.check(&mut faults) else {
        return send_back(Settings { frame, is_new: false, fields, faults });
    };
    orgs.update(org, UpdateOrg { name: Some(name), admin_emails, allowed_networks }).await?;
    Ok(Done::Saved.at("/console/orgs"))
}

async fn ask_to_delete(visitor: Visitor, Path(org): Path<OrgRef>) -> Result {
    let frame = visitor.frame(Section::Orgs).await?;
    show(Confirm {
        question: "Delete this organisation?".into(),
        subject: visitor.caller.orgs().await?.get(org).await?.name,
        consequence: "Its webhooks, API keys, events and deliveries are erased. This cannot be undone.".into(),
        button: "Delete organisation",
        back: format!("{}/edit", frame.org_path),
        frame,
    })
}

async fn delete(visitor: Visitor, Path(org): Path<OrgRef>) -> Result {
    visitor.caller.orgs().await?.delete(org).await?;
    Ok(Done::OrgDeleted.at("/console/orgs"))
}
