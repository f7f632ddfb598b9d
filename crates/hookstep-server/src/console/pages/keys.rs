//! An organisation's API keys: listing, making and revoking them.

use crate::console::confirm::{Answer, Confirm, Subject};
use crate::console::form::{Faults, Form, send_back};
use crate::console::frame::{Frame, Section};
use crate::console::params::{Pager, Path, Place};
use crate::console::words::{AboutNumber, AboutTime};
use crate::console::{Result, Routes, done::Done, show, visitor::Visitor};
use askama::Template;
use axum::routing::get;
use hookstep_core::access::{Grant, Role, Scope};
use hookstep_core::{id::ApiKeyId, text::Name, time::Timestamp};
use hookstep_store::ApiKey;
use serde::Deserialize;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console/orgs/{org}/keys", get(list))
        .route("/console/orgs/{org}/keys/new", get(ask_to_make).post(make))
        .route("/console/orgs/{org}/keys/{key}/revoke", get(revoke).post(revoke))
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
    show(List { frame, pager: place.pager(&page)?, keys: page.data })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    name: String,
    role: Option<Role>,
    scopes: Vec<Scope>,
    all_orgs: bool,
    expires_at: String,
}

impl Fields {
    /// Refuses a scope that would open nothing, which the API takes.
    fn check(&self, faults: &mut Faults) -> Option<(Grant, Option<Name>, Option<Timestamp>)> {
        let name = faults.optional("name", &self.name, Name::try_from);
        let expires_at = faults.optional("expires_at", &self.expires_at, |text| super::feed::utc(&text));
        let grant =
            Grant { role: self.role.unwrap_or(Role::Member), scopes: self.scopes.clone(), all_orgs: self.all_orgs };
        match grant.scopes.iter().find(|scope| !grant.allows(scope.permission())) {
            Some(idle @ (Scope::OrgsManage | Scope::MetricsRead)) => {
                faults.add("", format_args!("the scope `{idle}` does nothing unless the key is for all organisations"));
            }
            Some(idle) => faults.add("", format_args!("the scope `{idle}` does nothing without the role Admin")),
            None if grant.scopes.is_empty() => faults.add("", "choose at least one scope"),
            None => {}
        }
        faults.is_empty().then_some((grant, name?, expires_at?))
    }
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
            Scope::WebhooksRead => "Read webhooks, deliveries and the feed, and sign in here to look.",
            Scope::AuditRead => "Read the audit log.",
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

async fn make(visitor: Visitor, Form(fields, _): Form<Fields>) -> Result {
    let mut page = Make::new(&visitor, fields).await?;
    if let Some((grant, name, expires_at)) = page.fields.check(&mut page.faults) {
        match visitor.caller.api_keys().await?.create(grant, name, expires_at, None).await {
            Ok(made) => return show(Made { frame: page.frame, key: made.key }),
            Err(error) => page.faults.note(error)?,
        }
    }
    send_back(page)
}

#[derive(Deserialize)]
struct InPath {
    key: ApiKeyId,
}

async fn revoke(visitor: Visitor, Path(path): Path<InPath>, answer: Answer) -> Result {
    let (frame, keys) = (visitor.frame(Section::Keys).await?, visitor.caller.api_keys().await?);
    let ((key, signed_in), list) = (keys.get_in_use(path.key).await?, format!("{}/keys", frame.org_path));
    let scopes = Vec::from_iter(key.grant.scopes.iter().map(Scope::to_string)).join(", ");
    let subject =
        Subject { name: key.name.unwrap_or("Unnamed".into()), detail: Some(format!("{} · {scopes}", key.id)) };
    if let Some(confirm) = Confirm::new(frame, "Revoke this key?", subject, "Revoke key", &list).unless(&answer) {
        let warning = key.grant.all_orgs.then_some("This key serves every organisation, not only this one.");
        let extent = format!("{} to this console will end.", signed_in.counted("sign-in", "sign-ins"));
        return confirm.warning(warning).ask(extent, "Every call with it fails from now on. This cannot be undone.");
    }
    keys.revoke(path.key).await?;
    Ok(Done::KeyRevoked.at(&list))
}
