//! Who is asking, and about which organisation.

use super::{App, Error, Result, directory::Key};
use crate::metrics::Metrics;
use hookstep_core::access::Permission;
use hookstep_core::id::{EventId, OrgId, OrgKey, OrgRef, Slug, WebhookId, WebhookRef};
use hookstep_core::trace::Trace;
use hookstep_store::{Error as StoreError, KeyHash, NO_ORG, NewOrg, Org, Portal, Store};
use std::sync::Arc;

const FIELD: &str = "X-Org-Id";
const MAX_NAME_CHARS: usize = 255;

#[derive(Clone)]
pub(crate) enum OrgChoice {
    /// The named organisation or, with no name, the key's own or the implied one.
    One(Option<OrgRef>),
    All,
}

/// What a group of operations is obtained for. Those that change a webhook or send to it need [`Manage`].
pub(crate) trait Right: Send + Sync + 'static {
    const PERMISSION: Permission;
}

#[derive(Clone)]
pub(crate) struct Read;
#[derive(Clone)]
pub(crate) struct Manage;

impl Right for Read {
    const PERMISSION: Permission = Permission::ReadWebhooks;
}

impl Right for Manage {
    const PERMISSION: Permission = Permission::ManageWebhooks;
}

#[derive(Clone)]
pub(crate) struct Caller {
    pub(super) app: Arc<App>,
    pub(super) key: Arc<Key>,
    pub(super) choice: OrgChoice,
    /// Whether the choice can be nothing but a slug, and so may [make](Self::org_made_for) its organisation.
    pub(super) chose_by_slug: bool,
    /// For someone who is signed in to the console.
    pub portal: Option<Arc<Portal>>,
    /// The one that its request belongs to.
    pub(super) trace: Option<Arc<Trace>>,
}

impl Caller {
    pub(crate) async fn authenticate(app: Arc<App>, key: KeyHash, trace: Option<Trace>) -> Result<Self> {
        Ok(Self {
            key: app.directory.key(key).await?,
            app,
            choice: OrgChoice::One(None),
            chose_by_slug: false,
            portal: None,
            trace: trace.map(Arc::new),
        })
    }

    pub(crate) fn choose(self, choice: OrgChoice) -> Result<Self> {
        let is_allowed = match (&self.key.org, &choice) {
            (None, _) | (Some(_), OrgChoice::One(None)) => true,
            (Some(own), OrgChoice::One(Some(name))) => own.is(name),
            (Some(_), OrgChoice::All) => false,
        };
        if !is_allowed {
            return Err(Error::Forbidden(format!("{FIELD}: this key belongs to another organisation")));
        }
        Ok(Self { choice, chose_by_slug: false, ..self })
    }

    pub(crate) fn choose_slug(self, slug: Slug) -> Result<Self> {
        let chosen = self.choose(OrgChoice::One(Some(OrgRef::Slug(slug))));
        let refused = |_| Error::Forbidden("X-Org-Slug: this key belongs to another organisation".into());
        Ok(Self { chose_by_slug: true, ..chosen.map_err(refused)? })
    }

    /// A `uid` is looked for in the chosen organisation.
    pub(crate) async fn webhook_id(&self, name: WebhookRef) -> Result<WebhookId> {
        match name {
            WebhookRef::Id(id) => Ok(id),
            WebhookRef::Uid(uid) => {
                Ok(self.app.store.webhook_called(self.org_for(Permission::ReadFeed).await?.key, uid).await?)
            }
        }
    }

    /// Narrows `*` to the organisation that has this webhook.
    pub(crate) async fn at_webhook(self, id: WebhookId) -> Result<Self> {
        let OrgChoice::All = self.choice else { return Ok(self) };
        self.require(Permission::ReadWebhooks)?;
        let org = self.app.store.org_of_webhook(id).await?;
        self.in_org(org)
    }

    /// Narrows `*` to the organisation that has this event.
    pub(crate) async fn at_event(self, id: EventId) -> Result<Self> {
        let OrgChoice::All = self.choice else { return Ok(self) };
        self.require(Permission::ReadFeed)?;
        let org = self.app.store.org_of_event(id).await?;
        self.in_org(org)
    }

    /// For a key that serves all organisations.
    pub(crate) async fn org_called(&self, name: OrgRef) -> Result<Arc<Org>> {
        self.clone().choose(OrgChoice::All)?;
        Ok(self.app.directory.org(&Some(name)).await?.ok_or(StoreError::NotFound("organisation"))?)
    }

    /// For a key that serves all organisations.
    pub(crate) async fn org_with_svix_id(&self, id: Slug) -> Result<Arc<Org>> {
        self.clone().choose(OrgChoice::All)?;
        self.app.directory.imported_org(&id).await
    }

    pub(crate) fn in_org(self, id: OrgId) -> Result<Self> {
        self.choose(OrgChoice::One(Some(OrgRef::Id(id))))
    }

    pub(crate) fn spans_orgs(&self) -> bool {
        matches!(self.choice, OrgChoice::All)
    }

    /// The store, with its changes put down to this caller.
    pub(super) fn store(&self) -> Store {
        self.app.store.by(self.key.actor.clone())
    }

    pub(crate) fn may(&self, permission: Permission) -> bool {
        self.key.grant.allows(permission)
    }

    pub(crate) fn serves_all_orgs(&self) -> bool {
        self.key.org.is_none()
    }

    /// The organisation with which this caller's remembered replies are deleted.
    pub(crate) fn home(&self) -> OrgKey {
        self.key.org.as_ref().map_or(NO_ORG, |org| org.key)
    }

    pub(crate) fn metrics(&self) -> Result<&Metrics> {
        self.require(Permission::ReadMetrics).map(|()| &*self.app.metrics)
    }

    pub(crate) fn require(&self, permission: Permission) -> Result<()> {
        if self.may(permission) {
            return Ok(());
        }
        Err(Error::Forbidden(format!("this needs a key with {}", permission.needs())))
    }

    /// The organisation to act on. `None` if the caller named none, and none is implied.
    pub(crate) async fn org_if_clear(&self) -> Result<Option<Arc<Org>>> {
        match (&self.key.org, &self.choice) {
            (Some(own), _) => Ok(Some(own.clone())),
            (None, OrgChoice::One(name)) => self.app.directory.org(name).await,
            (None, OrgChoice::All) => Err(Error::invalid(FIELD, "`*` is not taken here; name one organisation")),
        }
    }

    /// As [`Self::org_for`], with `None` for `*`.
    pub(super) async fn orgs_for(&self, permission: Permission) -> Result<Option<OrgKey>> {
        match self.choice {
            OrgChoice::All => self.require(permission).map(|()| None),
            OrgChoice::One(_) => Ok(Some(self.org_for(permission).await?.key)),
        }
    }

    /// As [`Self::org_for`]. If the operator allows it, a slug that is unknown makes its organisation.
    pub(super) async fn org_made_for(&self, permission: Permission) -> Result<Arc<Org>> {
        match self.org_for(permission).await {
            Err(Error::Store(StoreError::UnknownOrg(OrgRef::Slug(slug))))
                if self.chose_by_slug && self.app.rules.create_orgs =>
            {
                let name = format!("{:.MAX_NAME_CHARS$}", slug.as_str());
                let new = NewOrg { name, slug: Some(slug), ..NewOrg::default() };
                match Box::pin(self.store().create_org(new, None)).await {
                    Ok(org) => Ok(Arc::new(org)),
                    // Another call has just made it.
                    Err(StoreError::Conflict(_)) => self.org_for(permission).await,
                    Err(error) => Err(error.into()),
                }
            }
            found => found,
        }
    }

    /// Checks the permission, and gives the organisation to use it on.
    pub(super) async fn org_for(&self, permission: Permission) -> Result<Arc<Org>> {
        self.require(permission)?;
        let missing = "is missing; a key for all organisations must name one in this header or in X-Org-Slug, \
            unless the one that the first start made is the only one";
        self.org_if_clear().await?.ok_or_else(|| Error::invalid(FIELD, missing))
    }
}
