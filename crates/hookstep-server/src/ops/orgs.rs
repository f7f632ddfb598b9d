//! Managing organisations.

use super::{App, Caller, Result};
use hookstep_core::Invalid;
use hookstep_core::access::Permission;
use hookstep_core::address::network;
use hookstep_core::id::OrgRef;
use hookstep_store::{IdempotencyKey, NewOrg, Org, OrgContents, OrgPatch, Page, Paging, Seek, Step, Store};
use ipnet::IpNet;
use serde::Deserialize;
use std::sync::Arc;

const MAX_ITEMS: usize = 100;

#[derive(Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub(crate) struct Emails(pub Vec<String>);

impl TryFrom<Vec<String>> for Emails {
    type Error = Invalid;

    fn try_from(addresses: Vec<String>) -> Result<Self, Invalid> {
        if addresses.len() > MAX_ITEMS {
            return Err(Invalid(format!("has {} addresses; the limit is {MAX_ITEMS}", addresses.len())));
        }
        let check = |address: &str| match address.parse::<lettre::Address>() {
            Ok(_) => Ok(address.to_owned()),
            Err(_) => Err(Invalid(format!("{address:?} is not a mail address like name@example.com"))),
        };
        addresses.iter().map(|address| check(address.trim())).collect::<Result<_, _>>().map(Self)
    }
}

#[derive(Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub(crate) struct Networks(pub Vec<IpNet>);

impl TryFrom<Vec<String>> for Networks {
    type Error = Invalid;

    fn try_from(ranges: Vec<String>) -> Result<Self, Invalid> {
        if ranges.len() > MAX_ITEMS {
            return Err(Invalid(format!("has {} ranges; the limit is {MAX_ITEMS}", ranges.len())));
        }
        ranges.iter().map(|range| network(range)).collect::<Result<_, _>>().map(Self)
    }
}

pub(crate) struct Orgs {
    app: Arc<App>,
    store: Store,
}

impl Caller {
    pub(crate) async fn orgs(self) -> Result<Orgs> {
        self.require(Permission::ManageOrgs)?;
        Ok(Orgs { store: self.store(), app: self.app })
    }
}

impl Orgs {
    pub(crate) async fn create(&self, new: NewOrg, once: Option<IdempotencyKey<Org>>) -> Result<Org> {
        Ok(self.store.create_org(new, once).await?)
    }

    pub(crate) async fn list(&self, part: Option<String>, paging: Paging) -> Result<Page<Org>> {
        Ok(self.store.orgs(part, paging).await?)
    }

    pub(crate) async fn seek(&self, seek: Seek) -> Result<Step<Org>> {
        Ok(self.store.seek_orgs(seek).await?)
    }

    pub(crate) async fn get(&self, name: OrgRef) -> Result<Org> {
        Ok(self.store.org(name).await?)
    }

    pub(crate) async fn org_contents(&self, org: &Org) -> Result<OrgContents> {
        Ok(self.store.org_contents(org.key).await?)
    }

    pub(crate) async fn update(&self, name: OrgRef, patch: OrgPatch) -> Result<Org> {
        Ok(self.store.update_org(self.get(name).await?.key, patch).await?)
    }

    pub(crate) async fn delete(&self, name: OrgRef) -> Result<()> {
        self.store.delete_org(self.get(name).await?.key).await?;
        self.app.org_deleted.notify_one();
        Ok(())
    }
}
