//! From a request's headers to the operations that it may use. This happens before any of its body is read.

use super::Result;
use crate::api::problem::Problem;
use crate::ops::{
    ApiKeys, App, Caller, CatalogEditor, Eraser, Links, OrgChoice, Orgs, Publisher, Read, Recoveries, Right, Webhooks,
};
use axum::extract::FromRequestParts;
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode, request::Parts};
use hookstep_store::KeyHash;
use std::{marker::PhantomData, sync::Arc};

impl FromRequestParts<Arc<App>> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let missing = "Authorization: is missing or malformed; send `Authorization: Bearer KEY`";
        let key =
            bearer(&parts.headers).ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, "unauthorized", missing))?;
        let caller = Self::authenticate(app.clone(), KeyHash::of(key)).await?;
        Ok(caller.choose(org_choice(&parts.headers)?)?)
    }
}

fn bearer(headers: &HeaderMap) -> Option<&[u8]> {
    let (scheme, key) = headers.get(AUTHORIZATION)?.as_bytes().split_at_checked("Bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then(|| key.trim_ascii())
}

fn org_choice(headers: &HeaderMap) -> Result<OrgChoice> {
    let invalid = |cause: &dyn std::fmt::Display| Problem::invalid("X-Org-Id", cause);
    let mut values = headers.get_all("x-org-id").into_iter();
    let Some(value) = values.next() else { return Ok(OrgChoice::One(None)) };
    if values.any(|other| other != value) {
        return Err(invalid(&"is given twice, with different values"));
    }
    match String::from_utf8_lossy(value.as_bytes()).trim() {
        "*" => Ok(OrgChoice::All),
        name => Ok(OrgChoice::One(Some(name.parse().map_err(|cause| invalid(&cause))?))),
    }
}

/// A caller that holds the permission for `T`, and whose organisation depends on what the request names.
pub(super) struct Allowed<T>(pub Caller, pub PhantomData<T>);

impl<T: Right> FromRequestParts<Arc<App>> for Allowed<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let caller = Caller::from_request_parts(parts, app).await?;
        caller.require(T::PERMISSION)?;
        Ok(Self(caller, PhantomData))
    }
}

macro_rules! granted {
    ($($operations:ty => $obtain:ident),+) => {$(
        impl FromRequestParts<Arc<App>> for $operations {
            type Rejection = Problem;

            async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
                Ok(Caller::from_request_parts(parts, app).await?.$obtain().await?)
            }
        }
    )+};
}

granted!(
    Publisher => publisher, Eraser => eraser, Webhooks => webhooks, Recoveries => recoveries, Recoveries<Read> => recoveries, Links => links, ApiKeys => api_keys, Orgs => orgs,
    CatalogEditor => catalog_editor
);
