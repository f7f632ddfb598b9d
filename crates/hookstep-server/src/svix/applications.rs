//! Applications, which are organisations. A `uid` is a slug.

use super::access::{APP_PREFIX, Call, application_id};
use super::page::{Page, Paging};
use super::params::{Input, NoQuery, Query, Reply};
use super::refusal::{Refusal, if_found, refuse_any};
use super::{Result, Routes};
use crate::api::shapes::optional::present;
use crate::ops::{Error, Orgs};
use axum::{http::StatusCode, routing::get};
use hookstep_core::id::{OrgId, OrgRef, Slug};
use hookstep_core::{metadata::Metadata, text::Name, time::Timestamp};
use hookstep_store::{Error as StoreError, IdempotencyKey, NewOrg, Org, OrgPatch};
use serde::{Deserialize, Serialize};

pub(super) fn routes() -> Routes {
    vec![("/app", get(list).post(create)), ("/app/{app}", get(read).put(replace).patch(change).delete(delete))]
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Members {
    name: Option<Name>,
    #[serde(deserialize_with = "present")]
    uid: Option<Option<Slug>>,
    metadata: Option<Metadata>,
    throttle_rate: Option<u32>,
    rate_limit: Option<u32>,
}

impl Members {
    fn into_patch(self) -> Result<OrgPatch> {
        let reason = "Hookstep limits the rate of each endpoint, and not of an application";
        refuse_any([
            ("throttleRate", self.throttle_rate.is_some(), reason),
            ("rateLimit", self.rate_limit.is_some(), reason),
        ])?;
        if self.uid.iter().flatten().any(|uid| uid.as_str().starts_with(APP_PREFIX)) {
            return Err(Refusal::invalid("uid", format_args!("must not begin with `{APP_PREFIX}`, as ids do")));
        }
        Ok(OrgPatch { name: self.name.map(Into::into), slug: self.uid, metadata: self.metadata, ..OrgPatch::default() })
    }

    fn into_org(self) -> Result<NewOrg> {
        let OrgPatch { name, slug, metadata, .. } = self.into_patch()?;
        let name = name.ok_or_else(|| Refusal::invalid("name", "is missing"))?;
        Ok(NewOrg { name, slug: slug.flatten(), metadata: metadata.unwrap_or_default(), ..NewOrg::default() })
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Application {
    id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    uid: Option<Slug>,
    name: String,
    throttle_rate: Option<u32>,
    metadata: Metadata,
    created_at: Timestamp,
    updated_at: Timestamp,
}

impl From<Org> for Application {
    fn from(org: Org) -> Self {
        let (id, Org { slug: uid, name, metadata, created_at, updated_at, .. }) = (application_id(&org), org);
        Self { id, uid, name, throttle_rate: None, metadata, created_at, updated_at }
    }
}

async fn list(call: Call, mut query: Query) -> Page {
    let (orgs, paging) = (call.caller.orgs().await?, Paging::ascending(&mut query)?.ordered(&mut query)?);
    query.finish()?;
    paging.fill(|seek| orgs.seek(seek), |org| Some(Application::from(org))).await
}

async fn create(call: Call, mut query: Query, input: Input) -> Result<Reply<Application>> {
    let (orgs, get_if_exists) = (call.caller.orgs().await?, query.switch("get_if_exists", false)?);
    query.finish()?;
    let new = input.json::<Members>()?.into_org()?;
    if !get_if_exists {
        return input.answer(StatusCode::CREATED, |once| orgs.create(new, once)).await;
    }
    let (status, org) = get_or_create(&orgs, new, input.once::<_, Application>(StatusCode::CREATED)).await?;
    Ok(Reply(status, org.into()))
}

/// Calls that race make one.
async fn get_or_create(orgs: &Orgs, new: NewOrg, once: Option<IdempotencyKey<Org>>) -> Result<(StatusCode, Org)> {
    let name = new.slug.clone().map(OrgRef::Slug);
    if let Some(name) = name.clone()
        && let Some(org) = if_found(orgs.get(name).await)?
    {
        return Ok((StatusCode::OK, org));
    }
    match (orgs.create(new, once).await, name) {
        (Err(Error::Store(StoreError::Conflict(_))), Some(name)) => Ok((StatusCode::OK, orgs.get(name).await?)),
        (created, _) => Ok((StatusCode::CREATED, created?)),
    }
}

/// The application in the path, for a call that may bring its members along in case it does not exist.
pub(super) async fn named_or_made(call: &Call, members: Option<Members>) -> Result<OrgId> {
    match (call.application().await, members.map(Members::into_org).transpose()?) {
        (Err(refusal), Some(new)) if refusal.is_not_found() => {
            if new.slug.as_ref().map(Slug::as_str) != Some(call.name("app")) {
                return Err(Refusal::invalid("application.uid", "must be the name that the path gives"));
            }
            Ok(get_or_create(&call.caller.clone().orgs().await?, new, None).await?.1.id)
        }
        (found, _) => Ok(found?.id),
    }
}

async fn read(call: Call, _: NoQuery) -> Result<Reply<Application>> {
    let orgs = call.caller.clone().orgs().await?;
    Ok(Reply::ok(orgs.get(OrgRef::Id(call.application().await?.id)).await?))
}

async fn replace(call: Call, _: NoQuery, input: Input) -> Result<Reply<Application>> {
    let (orgs, new) = (call.caller.clone().orgs().await?, input.json::<Members>()?.into_org()?);
    let Some(org) = if_found(call.application().await)? else {
        return Ok(Reply(StatusCode::CREATED, orgs.create(new, None).await?.into()));
    };
    let patch =
        OrgPatch { name: Some(new.name), slug: Some(new.slug), metadata: Some(new.metadata), ..OrgPatch::default() };
    Ok(Reply::ok(orgs.update(OrgRef::Id(org.id), patch).await?))
}

async fn change(call: Call, _: NoQuery, input: Input) -> Result<Reply<Application>> {
    let (orgs, patch) = (call.caller.clone().orgs().await?, input.json::<Members>()?.into_patch()?);
    Ok(Reply::ok(orgs.update(OrgRef::Id(call.application().await?.id), patch).await?))
}

async fn delete(call: Call, _: NoQuery) -> Result<StatusCode> {
    let orgs = call.caller.clone().orgs().await?;
    orgs.delete(OrgRef::Id(call.application().await?.id)).await?;
    Ok(StatusCode::NO_CONTENT)
}
