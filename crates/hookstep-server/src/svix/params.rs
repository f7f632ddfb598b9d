//! A request's query and body. Whatever a route has no use for is refused, so that nothing is ignored.

use super::Result;
use super::refusal::{Refusal, refuse_any};
use crate::api::body::{Body, DEFAULT_LIMIT_BYTES};
use crate::ops::{App, Error};
use axum::Json;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::{StatusCode, request::Parts};
use axum::response::{IntoResponse, Response};
use hookstep_core::id::OrgKey;
use hookstep_store::{IdempotencyKey, NO_ORG};
use serde::{Serialize, de::DeserializeOwned};
use std::{collections::BTreeMap, convert::Infallible, fmt::Display, str::FromStr, sync::Arc};

/// A parameter that is repeated reads as a list with commas.
pub(super) struct Query(BTreeMap<String, String>);

impl<S: Sync> FromRequestParts<S> for Query {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let mut params = BTreeMap::<_, String>::new();
        for (name, value) in url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes()) {
            let entry = params.entry(name.split('[').next().unwrap_or_default().to_owned());
            entry.and_modify(|list| list.extend([",", &value])).or_insert_with(|| value.to_string());
        }
        Ok(Self(params))
    }
}

impl Query {
    pub(super) fn take<T: FromStr<Err: Display>>(&mut self, name: &str) -> Result<Option<T>> {
        let value = self.0.remove(name).filter(|value| !value.is_empty());
        value.map(|value| value.parse().map_err(|cause| Refusal::invalid(name, cause).in_query())).transpose()
    }

    pub(super) fn switch(&mut self, name: &str, default: bool) -> Result<bool> {
        self.0.entry(name.into()).and_modify(|value| value.make_ascii_lowercase());
        Ok(self.take(name)?.unwrap_or(default))
    }

    /// Call once all that the route knows has been taken. A switch that is off asks for nothing.
    pub(super) fn finish(self) -> Result<()> {
        let Some((name, _)) = self.0.iter().find(|(_, value)| *value != "false") else { return Ok(()) };
        refuse_any([(name, true, "this route has no such parameter in Hookstep")]).map_err(Refusal::in_query)
    }
}

/// The query of a route that takes no parameters.
pub(super) struct NoQuery;

impl<S: Sync> FromRequestParts<S> for NoQuery {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let Ok(query) = Query::from_request_parts(parts, state).await;
        query.finish().map(|()| Self)
    }
}

pub(super) struct Input(Body);

impl Input {
    pub(super) async fn read(app: &App, org: OrgKey, request: Request, limit_bytes: usize) -> Result<Self> {
        Ok(Self(Body::read_beside_query(app, org, request, limit_bytes).await?))
    }

    pub(super) fn len(&self) -> usize {
        self.0.bytes().len()
    }

    pub(super) fn json<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(self.0.json()?)
    }

    /// As in Svix, a repeat of the key gets the first reply whatever its body.
    pub(super) fn once<T: Clone, Shape: From<T> + Serialize>(&self, status: StatusCode) -> Option<IdempotencyKey<T>> {
        self.0.once_for::<T, Shape>(status, &[])
    }

    /// Carries an operation out at most once for the request's key.
    pub(super) async fn answer<T: Clone, Shape: From<T> + Serialize, Work: Future<Output = Result<T, Error>>>(
        &self,
        status: StatusCode,
        operation: impl FnOnce(Option<IdempotencyKey<T>>) -> Work,
    ) -> Result<Reply<Shape>> {
        Ok(Reply(status, operation(self.once::<T, Shape>(status)).await?.into()))
    }
}

impl FromRequest<Arc<App>> for Input {
    type Rejection = Refusal;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self> {
        Self::read(app, NO_ORG, request, DEFAULT_LIMIT_BYTES).await
    }
}

pub(super) struct Reply<Shape>(pub StatusCode, pub Shape);

impl<Shape> Reply<Shape> {
    pub(super) fn ok(result: impl Into<Shape>) -> Self {
        Self(StatusCode::OK, result.into())
    }
}

impl<Shape: Serialize> IntoResponse for Reply<Shape> {
    fn into_response(self) -> Response {
        (self.0, Json(self.1)).into_response()
    }
}
