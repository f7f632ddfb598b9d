//! Managing API keys.

use super::{Caller, Error, Result};
use hookstep_core::access::{Grant, Permission, Scope};
use hookstep_core::{id::ApiKeyId, text::Name, time::Timestamp};
use hookstep_store::{ApiKey, IdempotencyKey, KeyOwner, NewApiKey, Page, Paging, now};
use rand::distr::{Alphanumeric, SampleString};

/// A new API key, with 238 random bits.
pub fn generate_key() -> String {
    format!("hsk_{}", Alphanumeric.sample_string(&mut rand::rng(), 40))
}

pub(crate) struct ApiKeys(Caller);

impl Caller {
    pub(crate) async fn api_keys(self) -> Result<ApiKeys> {
        self.require(Permission::ManageKeys)?;
        Ok(ApiKeys(self))
    }
}

impl ApiKeys {
    pub(crate) async fn create(
        &self,
        asked: Grant,
        name: Option<Name>,
        expires_at: Option<Timestamp>,
        once: Option<IdempotencyKey<NewApiKey>>,
    ) -> Result<NewApiKey> {
        let key = &self.0.key;
        let mut scopes = Vec::new();
        asked.scopes.into_iter().for_each(|scope| scopes.extend((!scopes.contains(&scope)).then_some(scope)));
        if scopes.is_empty() {
            return Err(Error::invalid("scopes", "needs at least one scope, or the key could do nothing"));
        }
        // The caller is an admin, so no role is above its own.
        let grant = Grant { scopes, ..asked };
        if let Some(scope) = key.grant.lacks(&grant) {
            return Err(Error::Forbidden(format!("scopes: this key does not hold `{scope}`, so it cannot grant it")));
        }
        if expires_at.is_some_and(|at| at <= now()) {
            return Err(Error::invalid("expires_at", "has passed already"));
        }
        if let Some((own, _)) = key.expires_at.zip(expires_at).filter(|(own, asked)| asked > own) {
            return Err(Error::Forbidden(format!(
                "expires_at: this key expires at {own}, and cannot make one that outlasts it"
            )));
        }
        let org = match grant.all_orgs {
            true if key.is_operator => None,
            true => return Err(Error::Forbidden("all_orgs: only the operator key can make such a key".into())),
            false => Some(self.0.org_for(Permission::ManageKeys).await?.key),
        };
        let (name, expires_at) = (name.map(Into::into), expires_at.or(key.expires_at));
        Ok(self.0.store().create_api_key(org, generate_key(), name, grant, expires_at, once).await?)
    }

    /// The scopes that a new key may have, and whether it may be for all organisations.
    pub(crate) fn grantable(&self) -> (Vec<Scope>, bool) {
        (Scope::ALL.into_iter().filter(|&scope| self.0.key.grant.may_grant(scope)).collect(), self.0.key.is_operator)
    }

    pub(crate) async fn list(&self, paging: Paging) -> Result<Page<ApiKey>> {
        Ok(self.0.app.store.api_keys(self.owner().await?, paging).await?)
    }

    /// With how many are signed in to the console on its authority.
    pub(crate) async fn get_in_use(&self, id: ApiKeyId) -> Result<(ApiKey, usize)> {
        Ok(self.0.app.store.api_key_in_use(self.owner().await?, id).await?)
    }

    pub(crate) async fn revoke(&self, id: ApiKeyId) -> Result<()> {
        Ok(self.0.store().revoke_api_key(self.owner().await?, id).await?)
    }

    /// Keys for all organisations are the operator's alone to see and to revoke.
    async fn owner(&self) -> Result<KeyOwner> {
        if !self.0.key.is_operator {
            return Ok(KeyOwner::Org(self.0.org_for(Permission::ManageKeys).await?.key));
        }
        Ok(self.0.org_if_clear().await?.map_or(KeyOwner::AllOrgs, |org| KeyOwner::OrgOrAllOrgs(org.key)))
    }
}
