//! Managing organisations.

use super::{App, Caller, Result, optional::present};
use hookstep_core::id::{OrgId, OrgRef, Slug};
use hookstep_core::{Invalid, access::Permission, address::network, text::Name};
use hookstep_store::{Claim, Holdings, NewOrg, Org, OrgPatch, Page, Paging};
use ipnet::IpNet;
use serde::Deserialize;
use std::sync::Arc;
use utoipa::ToSchema;

const MAX_ITEMS: usize = 100;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CreateOrg {
    #[schema(value_type = String, min_length = 1, max_length = 255)]
    pub name: Name,
    /// Lets an application keep its own numbers.
    pub id: Option<OrgId>,
    /// Never changes.
    pub slug: Option<Slug>,
    #[schema(value_type = Option<Vec<String>>, max_items = 100)]
    pub admin_emails: Option<Emails>,
    /// Ranges that its webhooks may deliver to although they are not public, such as `10.1.0.0/16`.
    #[schema(value_type = Option<Vec<String>>, max_items = 100)]
    pub allowed_networks: Option<Networks>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct UpdateOrg {
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = String, min_length = 1, max_length = 255)]
    pub name: Option<Name>,
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Vec<String>, max_items = 100)]
    pub admin_emails: Option<Emails>,
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Vec<String>, max_items = 100)]
    pub allowed_networks: Option<Networks>,
}

#[derive(Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub(crate) struct Emails(Vec<String>);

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
pub(crate) struct Networks(Vec<IpNet>);

impl TryFrom<Vec<String>> for Networks {
    type Error = Invalid;

    fn try_from(ranges: Vec<String>) -> Result<Self, Invalid> {
        if ranges.len() > MAX_ITEMS {
            return Err(Invalid(format!("has {} ranges; the limit is {MAX_ITEMS}", ranges.len())));
        }
        ranges.iter().map(|range| network(range)).collect::<Result<_, _>>().map(Self)
    }
}

pub(crate) struct Orgs(Arc<App>);

impl Caller {
    pub(crate) async fn orgs(self) -> Result<Orgs> {
        self.require(Permission::ManageOrgs)?;
        Ok(Orgs(self.app))
    }
}

impl Orgs {
    pub(crate) async fn create(&self, input: CreateOrg, claim: Option<Claim>) -> Result<Org> {
        let CreateOrg { name, id, slug, admin_emails, allowed_networks } = input;
        let new = NewOrg {
            id,
            name: name.into(),
            slug,
            admin_emails: admin_emails.unwrap_or_default().0,
            allowed_networks: allowed_networks.unwrap_or_default().0,
        };
        Ok(self.0.store.create_org(new, claim).await?)
    }

    pub(crate) async fn list(&self, paging: Paging) -> Result<Page<Org>> {
        Ok(self.0.store.orgs(paging).await?)
    }

    pub(crate) async fn get(&self, name: OrgRef) -> Result<Org> {
        Ok(self.0.store.org(name).await?)
    }

    pub(crate) async fn holdings(&self, org: &Org) -> Result<Holdings> {
        Ok(self.0.store.holdings(org.key).await?)
    }

    pub(crate) async fn update(&self, name: OrgRef, input: UpdateOrg) -> Result<Org> {
        let patch = OrgPatch {
            name: input.name.map(Into::into),
            admin_emails: input.admin_emails.map(|all| all.0),
            allowed_networks: input.allowed_networks.map(|all| all.0),
        };
        Ok(self.0.store.update_org(self.get(name).await?.key, patch).await?)
    }

    pub(crate) async fn delete(&self, name: OrgRef) -> Result<()> {
        self.0.store.delete_org(self.get(name).await?.key).await?;
        self.0.org_deleted.notify_one();
        Ok(())
    }
}
