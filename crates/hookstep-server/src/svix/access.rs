//! From a request's token and path to the application, endpoint and message that it is about, and the ids of those.

use super::Result;
use super::refusal::{Refusal, if_found};
use crate::api::auth;
use crate::ops::{App, Caller, Error, Feed, Manage, Right, Webhooks};
use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;
use hookstep_core::id::{EventId, OrgId, OrgRef, Slug, WebhookId};
use hookstep_store::{Error as StoreError, Org, Webhook};
use std::{collections::HashMap, sync::Arc};

pub(super) const APP_PREFIX: &str = "app_";
pub(super) const ENDPOINT_PREFIX: &str = "ep_";
/// An organisation's id has 53 bits.
const ID_DIGITS: usize = 14;

/// Its own, unless it was imported. The time keeps it from naming another organisation that comes to have this id.
pub(super) fn application_id(org: &Org) -> String {
    org.svix_id.as_ref().map_or_else(|| own_id(org), Slug::to_string)
}

fn own_id(org: &Org) -> String {
    format!("{APP_PREFIX}{:0ID_DIGITS$x}{:013x}", org.id.0, org.created_at.micros())
}

pub(super) fn endpoint_id(webhook: &Webhook) -> String {
    webhook.svix_id.as_ref().map_or_else(|| format!("{ENDPOINT_PREFIX}{:032x}", webhook.id.0), ToString::to_string)
}

/// A caller whose key serves all organisations, with the names in its request's path.
pub(super) struct Call {
    pub caller: Caller,
    names: HashMap<String, String>,
}

impl FromRequestParts<Arc<App>> for Call {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let caller = auth::caller(app, &parts.headers).await?;
        // An organisation's own key must not read secrets back.
        if !caller.serves_all_orgs() {
            return Err(Error::Forbidden("Svix's API needs a key with `all_orgs`".into()).into());
        }
        let Path(names) = Path::from_request_parts(parts, app).await.map_err(|_| StoreError::NotFound("name"))?;
        Ok(Self { caller, names })
    }
}

impl Call {
    pub(super) fn name(&self, part: &str) -> &str {
        self.names.get(part).map_or("", String::as_str)
    }

    pub(super) async fn application(&self) -> Result<Arc<Org>> {
        let name: Slug = self.name("app").parse().map_err(|_| StoreError::NotFound("application"))?;
        if let Some(digits) = name.as_str().strip_prefix(APP_PREFIX) {
            let id = digits.get(..ID_DIGITS).and_then(|id| OrgId::try_from(i64::from_str_radix(id, 16).ok()?).ok());
            if let Some(id) = id
                && let Some(org) = if_found(self.caller.org_called(OrgRef::Id(id)).await)?
                && own_id(&org) == name.as_str()
            {
                return Ok(org);
            }
            if let Some(org) = if_found(self.caller.org_with_svix_id(name.clone()).await)? {
                return Ok(org);
            }
        }
        Ok(self.caller.org_called(OrgRef::Slug(name)).await?)
    }

    pub(super) async fn in_application(&self) -> Result<Caller> {
        Ok(self.caller.clone().in_org(self.application().await?.id)?)
    }

    pub(super) async fn webhooks<R: Right>(&self) -> Result<Webhooks<R>> {
        Ok(self.in_application().await?.webhooks().await?)
    }

    pub(super) async fn feed(&self) -> Result<Feed> {
        Ok(self.in_application().await?.feed().await?)
    }

    /// It is not yet known to exist, unless the path names it by its `eventId`.
    pub(super) async fn message_id(&self) -> Result<EventId> {
        let name = self.name("msg");
        if name.contains('\0') {
            return Err(StoreError::NotFound("message").into());
        }
        let Ok(id) = name.parse() else { return Ok(self.feed().await?.event_with_key(name.into()).await?) };
        // An `eventId` may itself have the form of an id.
        Ok(if_found(self.feed().await?.event_with_key(name.into()).await)?.unwrap_or(id))
    }
}

pub(super) async fn find_endpoint<R: Right>(webhooks: &Webhooks<R>, name: &str) -> Result<Webhook> {
    let own_id = name.strip_prefix(ENDPOINT_PREFIX).and_then(|digits| format!("wh_{digits}").parse::<WebhookId>().ok());
    if let Some(id) = own_id
        && let Some(webhook) = if_found(webhooks.get(id).await)?
    {
        return Ok(webhook);
    }
    let name = name.parse().map_err(|_| StoreError::NotFound("endpoint"))?;
    Ok(webhooks.get(webhooks.id_of(name).await?).await?)
}

pub(super) struct AtEndpoint<R = Manage> {
    pub call: Call,
    pub webhooks: Webhooks<R>,
    pub webhook: Webhook,
}

impl<R: Right> FromRequestParts<Arc<App>> for AtEndpoint<R> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let call = Call::from_request_parts(parts, app).await?;
        let webhooks = call.webhooks().await?;
        Ok(Self { webhook: find_endpoint(&webhooks, call.name("endpoint")).await?, webhooks, call })
    }
}
