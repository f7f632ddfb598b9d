//! Signing in to the console, with an API key or through a one-time link.

use super::{App, Caller, Error, OrgChoice, Result, Webhooks, directory::Key};
use hookstep_core::access::{Grant, Permission, Role, Scope};
use hookstep_store::{ConsoleLink, Error as StoreError, IdempotencyKey, Issuer, KeyHash, Store, now};
use rand::distr::{Alphanumeric, SampleString};
use std::{sync::Arc, time::Duration};

pub(crate) const SIGN_IN_LASTS: Duration = Duration::from_secs(12 * 60 * 60);
const LINK_LASTS: Duration = Duration::from_secs(15 * 60);

fn new_token() -> (String, KeyHash) {
    let token = Alphanumeric.sample_string(&mut rand::rng(), 40);
    let hash = KeyHash::of(token.as_bytes());
    (token, hash)
}

/// A link that signs in on `sponsor`'s authority.
pub async fn console_link(
    store: &Store,
    public_url: &str,
    issuer: Issuer,
    once: Option<IdempotencyKey<ConsoleLink>>,
) -> Result<ConsoleLink, StoreError> {
    let (token, hash) = new_token();
    let link = ConsoleLink { url: format!("{public_url}/console/link/{token}"), expires_at: now() + LINK_LASTS };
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
        Caller::authenticate(self.clone(), key).await?.require(Permission::ManageWebhooks)?;
        self.sign_in(Issuer { key, only_org: None }).await
    }

    /// Returns the token of the new sign-in.
    pub(crate) async fn sign_in_with_link(&self, token: &str) -> Result<String> {
        let issuer = self.store.redeem_link(KeyHash::of(token.as_bytes())).await.map_err(unknown)?;
        self.directory.key(issuer.key).await?;
        self.sign_in(issuer).await
    }

    async fn sign_in(&self, issuer: Issuer) -> Result<String> {
        let (token, hash) = new_token();
        self.store.sign_in(hash, issuer, now() + SIGN_IN_LASTS).await?;
        Ok(token)
    }

    pub(crate) async fn sign_out(&self, token: &str) -> Result<()> {
        Ok(self.store.sign_out(KeyHash::of(token.as_bytes())).await?)
    }
}

impl Caller {
    /// The key is looked up afresh each time, so revoking it ends its sign-ins, and those through its links.
    pub(crate) async fn signed_in(app: Arc<App>, token: &str) -> Result<Self> {
        let (hash, only_org) = app.store.signed_in(KeyHash::of(token.as_bytes())).await.map_err(unknown)?;
        let mut key = app.directory.key(hash).await?;
        if let Some(org) = only_org {
            let grant = Grant { role: Role::Admin, scopes: vec![Scope::WebhooksManage], all_orgs: false };
            key = Arc::new(Key { hash, grant, org: Some(Arc::new(org)), is_operator: false });
        }
        Ok(Self { app, key, choice: OrgChoice::One(None) })
    }
}

impl Webhooks {
    /// A link for the organisation's own admin, who can then manage its webhooks and read its feed.
    pub(crate) async fn console_link(&self, once: Option<IdempotencyKey<ConsoleLink>>) -> Result<ConsoleLink> {
        let issuer = Issuer { key: self.key, only_org: Some(self.org.key) };
        Ok(console_link(&self.app.store, &self.app.rules.public_url, issuer, once).await?)
    }
}
