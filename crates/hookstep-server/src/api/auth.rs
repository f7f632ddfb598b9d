//! From a request's headers to the operations that it may use. This happens before any of its body is read.

use super::Result;
use super::params::Path;
use crate::api::problem::Problem;
use crate::ops::{
    ApiKeys, App, Bulk, Caller, CatalogEditor, Eraser, Links, OrgChoice, Orgs, Publisher, Read, Recoveries, Right,
    Sources, Webhooks,
};
use axum::extract::FromRequestParts;
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, request::Parts};
use hookstep_core::id::{WebhookId, WebhookRef};
use hookstep_core::trace::{TRACEPARENT, TRACESTATE, Trace};
use hookstep_store::KeyHash;
use serde::Deserialize;
use std::{borrow::Cow, marker::PhantomData, sync::Arc};

impl FromRequestParts<Arc<App>> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        choose_org(caller(app, &parts.headers).await?, &parts.headers)
    }
}

/// With no organisation chosen.
pub(crate) async fn caller(app: &Arc<App>, headers: &HeaderMap) -> Result<Caller> {
    let lines = |name| headers.get_all(name).into_iter().map(HeaderValue::as_bytes);
    let trace = Trace::read(
        lines(const { HeaderName::from_static(TRACEPARENT) }),
        lines(const { HeaderName::from_static(TRACESTATE) }),
    );
    Ok(Caller::authenticate(app.clone(), key(headers)?, trace).await?)
}

pub(crate) fn key(headers: &HeaderMap) -> Result<KeyHash> {
    let missing = "Authorization: is missing or malformed; send `Authorization: Bearer KEY`";
    bearer(headers).map(KeyHash::of).ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, "unauthorized", missing))
}

fn bearer(headers: &HeaderMap) -> Option<&[u8]> {
    let (scheme, key) = headers.get(AUTHORIZATION)?.as_bytes().split_at_checked("Bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then(|| key.trim_ascii())
}

fn choose_org(caller: Caller, headers: &HeaderMap) -> Result<Caller> {
    let chosen = match (single(headers, "X-Org-Id")?, single(headers, "X-Org-Slug")?) {
        (None, None) => return Ok(caller),
        (Some(_), Some(_)) => {
            return Err(Problem::invalid("X-Org-Slug", "cannot go with X-Org-Id; send one of the two"));
        }
        (None, Some(slug)) => caller.choose_slug(slug.parse().map_err(|cause| Problem::invalid("X-Org-Slug", cause))?),
        (Some(name), None) if name == "*" => caller.choose(OrgChoice::All),
        (Some(name), None) => {
            caller.choose(OrgChoice::One(Some(name.parse().map_err(|cause| Problem::invalid("X-Org-Id", cause))?)))
        }
    };
    Ok(chosen?)
}

fn single<'a>(headers: &'a HeaderMap, name: &str) -> Result<Option<Cow<'a, str>>> {
    let mut values = headers.get_all(name).into_iter();
    let Some(value) = values.next() else { return Ok(None) };
    if values.any(|other| other != value) {
        return Err(Problem::invalid(name, "is given twice, with different values"));
    }
    Ok(Some(String::from_utf8_lossy(value.as_bytes().trim_ascii())))
}

/// The webhook that a path names, by its id or its `uid`.
pub(super) struct NamedWebhook(pub WebhookId);

impl FromRequestParts<Arc<App>> for NamedWebhook {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        #[derive(Deserialize)]
        struct InPath {
            id: WebhookRef,
        }
        let Path(InPath { id }) = Path::from_request_parts(parts, app).await?;
        Ok(Self(Caller::from_request_parts(parts, app).await?.webhook_id(id).await?))
    }
}

/// The operations on webhooks, in an organisation that may have been made for them.
pub(super) struct Registrar(pub Webhooks);

impl FromRequestParts<Arc<App>> for Registrar {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        Ok(Self(Caller::from_request_parts(parts, app).await?.registrar().await?))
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
    Publisher => publisher, Bulk => bulk, Sources => sources, Eraser => eraser, Webhooks => webhooks, Recoveries => recoveries,
    Recoveries<Read> => recoveries, Links => links, ApiKeys => api_keys, Orgs => orgs, CatalogEditor => catalog_editor
);
