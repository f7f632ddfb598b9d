//! Signing in to the console, with an API key or through a one-time link.

use super::{App, Caller, Error, OrgChoice, Read, Result, directory::Key};
use hookstep_core::access::{Grant, Permission, Role, Scope};
use hookstep_core::id::{EventId, WebhookRef};
use hookstep_core::public_url::PublicUrl;
use hookstep_core::text::{Name, Text};
use hookstep_core::time::Timestamp;
use hookstep_store::{
    Actor, ConsoleLink, Error as StoreError, IdempotencyKey, Issuer, KeyHash, NO_ORG, Portal, Store, now,
};
use rand::distr::{Alphanumeric, SampleString};
use serde::Deserialize;
use std::{sync::Arc, time::Duration};
use url::Url;
use utoipa::ToSchema;

pub(crate) const SIGN_IN_LASTS: Duration = Duration::from_secs(12 * 60 * 60);
const LINK_LASTS: Duration = Duration::from_secs(15 * 60);

fn new_token() -> (String, KeyHash) {
    let token = Alphanumeric.sample_string(&mut rand::rng(), 40);
    let hash = KeyHash::of(token.as_bytes());
    (token, hash)
}

/// A link that signs in on `issuer`'s authority.
pub async fn console_link(
    store: &Store,
    public_url: &PublicUrl,
    issuer: Issuer,
    once: Option<IdempotencyKey<ConsoleLink>>,
) -> Result<ConsoleLink, StoreError> {
    let (token, hash) = new_token();
    let expires_at = issuer.portal.ends_at.unwrap_or(now() + LINK_LASTS);
    let link = ConsoleLink { url: format!("{public_url}/console/link/{token}"), expires_at };
    store.create_link(hash, issuer, link, once).await
}

/// Whatever is missing, a sign-in or its key or its organisation, the answer is the same.
fn unknown(error: StoreError) -> Error {
    if matches!(error, StoreError::NotFound(_)) { Error::UnknownKey } else { error.into() }
}

impl App {
    /// Returns the token of the new sign-in.
    pub(crate) async fn sign_in_with_key(self: &Arc<Self>, key: &str) -> Result<String> {
        let key = KeyHash::of(key.trim().as_bytes());
        Caller::authenticate(self.clone(), key, None).await?.require(Permission::ReadWebhooks)?;
        self.sign_in(Issuer::of(key), None).await
    }

    /// Returns the token of the new sign-in, and what the link asked for.
    pub(crate) async fn sign_in_with_link(&self, token: &str) -> Result<(String, Portal)> {
        let link = KeyHash::of(token.as_bytes());
        let issuer = self.store.redeem_link(link).await.map_err(unknown)?;
        Ok((self.sign_in(issuer.clone(), Some(link)).await?, issuer.portal))
    }

    async fn sign_in(&self, issuer: Issuer, link: Option<KeyHash>) -> Result<String> {
        let ((token, hash), key) = (new_token(), self.directory.key(issuer.key).await?);
        let org = issuer.only_org.or(key.org.as_ref().map(|org| org.key)).unwrap_or(NO_ORG);
        let store = self.store.by(actor(&key, &issuer.portal));
        let expires_at = issuer.portal.ends_at.unwrap_or(Timestamp::MAX).min(now() + SIGN_IN_LASTS);
        store.sign_in(hash, link, issuer, org, expires_at).await.map_err(unknown)?;
        Ok(token)
    }

    /// For whoever holds a link's token. It also ends the sign-in that the link has led to.
    pub(crate) async fn revoke_link(&self, token: KeyHash) -> Result<()> {
        self.store.revoke_link(token).await.map_err(unknown)
    }

    pub(crate) async fn sign_out(&self, token: &str) -> Result<()> {
        Ok(self.store.sign_out(KeyHash::of(token.as_bytes())).await?)
    }
}

fn actor(key: &Key, portal: &Portal) -> Arc<Actor> {
    Arc::new(Actor { key_id: key.actor.key_id.clone(), name: portal.actor.clone() })
}

impl Caller {
    /// The key is looked up afresh each time, so revoking it ends its sign-ins, and those through its links.
    pub(crate) async fn signed_in(app: Arc<App>, token: &str) -> Result<Self> {
        let (Issuer { key, portal, .. }, only_org) =
            app.store.signed_in(KeyHash::of(token.as_bytes())).await.map_err(unknown)?;
        let mut key = Key::clone(&*app.directory.key(key).await?);
        key.actor = actor(&key, &portal);
        key.is_operator &= !portal.is_delegated;
        if let Some(org) = only_org {
            key.grant = Grant { role: Role::Admin, scopes: vec![Scope::WebhooksManage], all_orgs: false };
            (key.org, key.is_operator) = (Some(Arc::new(org)), false);
        }
        if portal.read_only {
            key.grant = key.grant.read_only();
        }
        Ok(Self {
            app,
            key: Arc::new(key),
            choice: OrgChoice::One(None),
            chose_by_slug: false,
            portal: Some(Arc::new(portal)),
            trace: None,
        })
    }

    /// Whether this is an organisation's own admin, who came through a link and holds no key.
    pub(crate) fn is_customer(&self) -> bool {
        !self.serves_all_orgs() && self.portal.as_ref().is_some_and(|portal| portal.is_delegated)
    }

    pub(crate) async fn links(self) -> Result<Links> {
        self.require(Permission::ManageWebhooks).map(|()| Links(self))
    }
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Theme {
    Light,
    Dark,
}

#[derive(Default)]
pub(crate) struct LinkRequest {
    pub read_only: bool,
    pub all_orgs: bool,
    pub actor: Option<Name>,
    pub webhook: Option<WebhookRef>,
    pub event: Option<EventId>,
    pub return_url: Option<Text<1, 2000>>,
    pub theme: Option<Theme>,
    /// In place of the usual time for a link. A sign-in through it ends by then too.
    pub lasts: Option<Duration>,
}

pub(crate) struct Links(Caller);

impl Links {
    pub(crate) async fn create(
        &self,
        asked: LinkRequest,
        once: Option<IdempotencyKey<ConsoleLink>>,
    ) -> Result<ConsoleLink> {
        let (caller, only_org) = match asked.all_orgs {
            true if self.0.serves_all_orgs() => (self.0.clone().choose(OrgChoice::All)?, None),
            true => {
                return Err(Error::Forbidden("all_orgs: only a key for all organisations can make such a link".into()));
            }
            false => (self.0.clone(), Some(self.0.org_made_for(Permission::ManageWebhooks).await?.key)),
        };
        let portal = Portal {
            is_delegated: true,
            read_only: asked.read_only,
            actor: asked.actor.map(Into::into),
            page: first_page(caller, asked.webhook, asked.event).await?,
            return_url: asked.return_url.map(|url| web_address(url.as_str())).transpose()?,
            theme: asked.theme.map(|theme| if let Theme::Dark = theme { "dark" } else { "light" }.into()),
            ends_at: asked.lasts.map(|lasts| now() + lasts),
        };
        let issuer = Issuer { key: self.0.key.hash, only_org, portal };
        Ok(console_link(&self.0.store(), &self.0.app.rules.public_url, issuer, once).await?)
    }
}

async fn first_page(caller: Caller, webhook: Option<WebhookRef>, event: Option<EventId>) -> Result<Option<String>> {
    let (org, rest) = match (webhook, event) {
        (None, None) => return Ok(None),
        (Some(name), event) => {
            let id = caller.webhook_id(name).await?;
            let webhook = caller.at_webhook(id).await?.webhooks::<Read>().await?.get(id).await?;
            let deliveries = event.map(|event| format!("/deliveries?event_id={event}")).unwrap_or_default();
            (webhook.org_id, format!("webhooks/{id}{deliveries}"))
        }
        (None, Some(id)) => {
            let feed = caller.at_event(id).await?.feed().await?;
            feed.event(id).await.map(|_| (feed.org.id, format!("events/{id}")))?
        }
    };
    Ok(Some(format!("/console/orgs/{}/{rest}", org.0)))
}

fn web_address(text: &str) -> Result<String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.map(Into::into).ok_or_else(|| Error::invalid("return_url", "must be an http or https URL"))
}
