//! The operator's organisations: listing, adding, editing and deleting them.

use crate::console::confirm::{Answer, Confirm, Subject};
use crate::console::form::{Faults, Form, filled, items, json, send_back};
use crate::console::frame::{Frame, Section};
use crate::console::opened::{Editable, Opened, Part, ask_again, text_part};
use crate::console::params::{Pager, Path, Place};
use crate::console::public;
use crate::console::words::{AboutNumber, AboutTime};
use crate::console::{Result, Routes, done::Done, show, visitor::Visitor};
use crate::ops::{Emails, Networks};
use askama::Template;
use axum::routing::get;
use hookstep_core::{id::OrgRef, text::Name};
use hookstep_store::{NewOrg, Org, OrgPatch};
use serde::Deserialize;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console/orgs", get(list))
        .route("/console/new-org", get(ask_to_add).post(add))
        .route("/console/orgs/{org}/edit", get(ask_to_edit).post(edit))
        .route("/console/orgs/{org}/delete", get(delete).post(delete))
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
    let page = visitor.caller.orgs().await?.list(None, place.paging()).await?;
    show(List { frame, pager: place.pager(&page)?, orgs: page.data })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    name: String,
    slug: String,
    metadata: String,
    admin_emails: String,
    allowed_networks: String,
    publish_rate_limit: String,
}

const NAME: Part<Fields> = Part {
    label: "Name",
    // A field of one line drops line breaks.
    read: |form| form.name.trim().replace(['\r', '\n'], ""),
    copy: |form, from| form.name.clone_from(&from.name),
};
const SLUG: Part<Fields> = text_part!("Slug", slug);
const METADATA: Part<Fields> = text_part!("Metadata", metadata);
const EMAILS: Part<Fields> = Part {
    label: "Admins’ addresses",
    read: |form| Vec::from_iter(items(&form.admin_emails)).join(", "),
    copy: |form, from| form.admin_emails.clone_from(&from.admin_emails),
};
const NETWORKS: Part<Fields> = Part {
    label: "Allowed networks",
    read: |form| Vec::from_iter(items(&form.allowed_networks)).join(", "),
    copy: |form, from| form.allowed_networks.clone_from(&from.allowed_networks),
};

const RATE_LIMIT: Part<Fields> = text_part!("Publishing limit", publish_rate_limit);

impl Editable for Fields {
    const PARTS: &'static [Part<Self>] = &[NAME, SLUG, EMAILS, NETWORKS, RATE_LIMIT, METADATA];
}

impl Fields {
    fn of(org: &Org) -> Self {
        Self {
            name: org.name.clone(),
            slug: org.slug.as_ref().map(ToString::to_string).unwrap_or_default(),
            metadata: org.metadata.to_string(),
            admin_emails: org.admin_emails.join("\n"),
            allowed_networks: Vec::from_iter(org.allowed_networks.iter().map(ToString::to_string)).join("\n"),
            publish_rate_limit: org.publish_rate_limit.as_ref().map(ToString::to_string).unwrap_or_default(),
        }
    }

    fn check(&self, faults: &mut Faults) -> Option<NewOrg> {
        let name = faults.check("name", Name::try_from(self.name.trim().to_owned()));
        let slug = faults.check("slug", filled(&self.slug).map(str::parse).transpose());
        let list = |text| Vec::from_iter(items(text).map(str::to_owned));
        let admin_emails = faults.check("admin_emails", Emails::try_from(list(&self.admin_emails)));
        let allowed_networks = faults.check("allowed_networks", Networks::try_from(list(&self.allowed_networks)));
        let limit = faults.check("publish_rate_limit", filled(&self.publish_rate_limit).map(str::parse).transpose());
        let metadata = faults.optional("metadata", &self.metadata, json);
        Some(NewOrg {
            name: name?.into(),
            id: None,
            slug: slug?,
            svix_id: None,
            metadata: metadata?.unwrap_or_default(),
            admin_emails: admin_emails?.0,
            allowed_networks: allowed_networks?.0,
            publish_rate_limit: limit?,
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
    opened: Opened,
}

async fn ask_to_add(visitor: Visitor) -> Result {
    let frame = visitor.frame(Section::Orgs).await?;
    visitor.caller.orgs().await?;
    show(Settings {
        frame,
        is_new: true,
        fields: Fields::default(),
        faults: Faults::default(),
        opened: Opened::default(),
    })
}

async fn add(visitor: Visitor, Form(fields, _): Form<Fields>) -> Result {
    let (frame, mut faults) = (visitor.frame(Section::Orgs).await?, Faults::default());
    let orgs = visitor.caller.orgs().await?;
    if let Some(input) = fields.check(&mut faults) {
        match orgs.create(input, None).await {
            Ok(org) => return Ok(Done::OrgAdded.at(&public(format_args!("/console/orgs/{}/webhooks", org.id.0)))),
            Err(error) => faults.note(error)?,
        }
    }
    send_back(Settings { frame, is_new: true, fields, faults, opened: Opened::default() })
}

async fn ask_to_edit(visitor: Visitor, Path(org): Path<OrgRef>) -> Result {
    let frame = visitor.frame(Section::Orgs).await?;
    let fields = Fields::of(&visitor.caller.orgs().await?.get(org.with_digits_as_id()).await?);
    show(Settings { frame, is_new: false, opened: Opened::editing(&fields), fields, faults: Faults::default() })
}

async fn edit(visitor: Visitor, Path(org): Path<OrgRef>, Form(mut fields, stamp): Form<Fields>) -> Result {
    let (frame, orgs) = (visitor.frame(Section::Orgs).await?, visitor.caller.orgs().await?);
    let org = org.with_digits_as_id();
    let stored = Fields::of(&orgs.get(org.clone()).await?);
    let (mut opened, mut faults) = (Opened::editing(&stored), Faults::default());
    opened.merge(&stamp, &mut fields, &stored);
    if opened.has_changed() {
        return ask_again(Settings { frame, is_new: false, fields, faults, opened });
    }
    let Some(new) = fields.check(&mut faults) else {
        return send_back(Settings { frame, is_new: false, fields, faults, opened });
    };
    let update = OrgPatch {
        name: NAME.differs(&fields, &stored).then_some(new.name),
        slug: SLUG.differs(&fields, &stored).then_some(new.slug),
        metadata: METADATA.differs(&fields, &stored).then_some(new.metadata),
        admin_emails: EMAILS.differs(&fields, &stored).then_some(new.admin_emails),
        allowed_networks: NETWORKS.differs(&fields, &stored).then_some(new.allowed_networks),
        publish_rate_limit: RATE_LIMIT.differs(&fields, &stored).then_some(new.publish_rate_limit),
    };
    match orgs.update(org, update).await {
        Ok(_) => return Ok(Done::Saved.at(&public("/console/orgs"))),
        Err(error) => faults.note(error)?,
    }
    send_back(Settings { frame, is_new: false, fields, faults, opened })
}

async fn delete(visitor: Visitor, Path(name): Path<OrgRef>, answer: Answer) -> Result {
    let (frame, orgs) = (visitor.frame(Section::Orgs).await?, visitor.caller.orgs().await?);
    let name = name.with_digits_as_id();
    let (org, back) = (orgs.get(name.clone()).await?, format!("{}/edit", frame.org_path));
    let subject =
        Subject { name: org.name.clone(), detail: Some(format!("Id {}, added {}", org.id.0, org.created_at.utc())) };
    if let Some(confirm) =
        Confirm::new(frame, "Delete this organisation?", subject, "Delete organisation", &back).unless(&answer)
    {
        let held = orgs.org_contents(&org).await?;
        let extent = format!(
            "It has {}, {} and {}, with {}.",
            held.webhooks.counted("webhook", "webhooks"),
            held.api_keys.counted("API key", "API keys"),
            held.events.counted("event", "events"),
            held.pending.counted("delivery waiting", "deliveries waiting"),
        );
        return confirm.ask(extent, "All of that is erased. This cannot be undone.");
    }
    orgs.delete(name).await?;
    Ok(Done::OrgDeleted.at(&public("/console/orgs")))
}
