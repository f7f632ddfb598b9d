//! An organisation's API keys: listing, making and revoking them.

use crate::console::form::{Faults, Form, filled, send_back};
use crate::console::frame::{Confirm, Done, Frame, Section};
use crate::console::params::{Pager, Path, Place};
use crate::console::words::AboutTime;
use crate::console::{Result, Routes, show, visitor::Visitor};
use crate::ops::{CreateApiKey, Error};
use askama::Template;
use axum::routing::get;
use hookstep_core::access::{Role, Scope};
use hookstep_core::{id::ApiKeyId, text::Name};
use hookstep_store::ApiKey;
use serde::Deserialize;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console/orgs/{org}/keys", get(list))
        .route("/console/orgs/{org}/keys/new", get(ask_to_make).post(make))
        .route("/console/orgs/{org}/keys/{key}/revoke", get(ask_to_revoke).post(revoke))
}

#[derive(Template)]
#[template(path = "keys.html")]
struct List {
    frame: Frame,
    keys: Vec<ApiKey>,
    pager: Pager,
}

async fn list(visitor: Visitor, place: Place) -> Result {
    let frame = visitor.frame(Section::Keys).await?;
    let page = visitor.caller.api_keys().await?.list(place.paging()).await?;
    show(List { frame, pager: place.pager(&page), keys: page.data })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    name: String,
    role: Option<Role>,
    scopes: Vec<Scope>,
    all_orgs: bool,
}

#[derive(Template)]
#[template(path = "make_key.html")]
struct Make {
    frame: Frame,
    /// No key grants more than it holds.
    offered: Vec<Scope>,
    is_operator: bool,
    fields: Fields,
    faults: Faults,
}

impl Make {
    async fn new(visitor: &Visitor, fields: Fields) -> Result<Self> {
        let keys = visitor.caller.clone().api_keys().await?;
        let (offered, is_operator) = keys.grantable();
        Ok(Self { frame: visitor.frame(Section::Keys).await?, offered, is_operator, fields, faults: Faults::default() })
    }

    fn purpose(scope: &Scope) -> &'static str {
        match scope {
            Scope::EventsPublish => "Publish events.",
            Scope::EventsRead => "Read the feed.",
            Scope::EventsErase => "Erase events for good.",
            Scope::WebhooksManage => "With the role admin: manage webhooks, and sign in here.",
            Scope::KeysManage => "With the role admin: make and revoke keys.",
            Scope::OrgsManage => "For all organisations: manage them, and the catalog.",
            Scope::MetricsRead => "For all organisations: read the metrics.",
        }
    }
}

#[derive(Template)]
#[template(path = "new_key.html")]
struct Made {
    frame: Frame,
    key: String,
}

async fn ask_to_make(visitor: Visitor) -> Result {
    show(Make::new(&visitor, Fields::default()).await?)
}

async fn make(visitor: Visitor, Form(fields, claim): Form<Fields>) -> Result {
    let mut page = Make::new(&visitor, fields).await?;
    let Fields { name, role, scopes, all_orgs } = &page.fields;
    if let Some(name) = page.faults.check("name", filled(name).map(|name| Name::try_from(name.to_owned())).transpose())
    {
        let input = CreateApiKey {
            role: role.unwrap_or(Role::Member),
            scopes: scopes.clone(),
            name,
            all_orgs: Some(*all_orgs),
        };
        match visitor.caller.api_keys().await?.create(input, Some(claim)).await {
            Ok(made) => return show(Made { frame: page.frame, key: made.key }),
            Err(Error::Invalid { .. }) if scopes.is_empty() => page.faults.add("", "choose at least one scope"),
            Err(error) => page.faults.note(error)?,
        }
    }
    send_back(page)
}

#[derive(Deserialize)]
struct InPath {
    key: ApiKeyId,
}

async fn ask_to_revoke(visitor: Visitor, Path(path): Path<InPath>) -> Result {
    let frame = visitor.frame(Section::Keys).await?;
    visitor.caller.api_keys().await?;
    show(Confirm {
        question: "Revoke this key?".into(),
        subject: path.key.to_string(),
        consequence: "Calls with it fail from now on, and whoever signed in with it is signed out.".into(),
        button: "Revoke key",
        back: format!("{}/keys", frame.org_path),
        frame,
    })
}

async fn revoke(visitor: Visitor, Path(path): Path<InPath>) -> Result {
    let frame = visitor.frame(Section::Keys).await?;
    visitor.caller.api_keys().await?.revoke(path.key).await?;
    Ok(Done::KeyRevoked.at(&format!("{}/keys", frame.org_path)))
}
