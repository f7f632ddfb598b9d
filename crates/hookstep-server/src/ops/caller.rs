//! Who is asking, and about which organisation.

use super::{App, Error, Result, directory::Key};
use crate::metrics::Metrics;
use hookstep_core::access::Permission;
use hookstep_core::id::{OrgKey, OrgRef};
use hookstep_store::{KeyHash, NO_ORG, Org};
use std::sync::Arc;

const FIELD: &str = "X-Org-Id";

#[derive(Clone)]
pub(crate) enum OrgChoice {
    /// The named organisation or, with no name, the key's own or the implied one.
    One(Option<OrgRef>),
    All,
}

#[derive(Clone)]
pub(crate) struct Caller {
    pub(super) app: Arc<App>,
    pub(super) key: Arc<Key>,
    pub(super) choice: OrgChoice,
}

impl Caller {
    pub(crate) async fn authenticate(app: Arc<App>, key: KeyHash) -> Result<Self> {
        Ok(Self { key: app.directory.key(key).await?, app, choice: OrgChoice::One(None) })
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
        Ok(Self { choice, ..self })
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

    pub(super) fn require(&self, permission: Permission) -> Result<()> {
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
            (None, OrgChoice::All) => Err(Error::invalid(FIELD, "`*` only lists webhooks; name one organisation")),
        }
    }

    /// Checks the permission, and gives the organisation to use it on.
    pub(super) async fn org_for(&self, permission: Permission) -> Result<Arc<Org>> {
        self.require(permission)?;
        let missing = "is missing; a key for all organisations must name one by id or slug in this header, \
            unless the one that the first start made is the only one";
        self.org_if_clear().await?.ok_or_else(|| Error::invalid(FIELD, missing))
    }
}
