//! A request's path and query parameters.

use super::Result;
use crate::api::problem::Problem;
use crate::api::shapes::page::Cursor;
use axum::extract::FromRequestParts;
use axum::http::{StatusCode, Uri, request::Parts};
use hookstep_store::Paging;
use serde::{Deserialize, de::DeserializeOwned};
use utoipa::IntoParams;

const DEFAULT_LIMIT: usize = 50;
const MAX_LIMIT: usize = 1000;

/// Path parameters. One that is malformed names nothing that could exist, so it gets 404.
pub(super) struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        match axum::extract::Path::from_request_parts(parts, state).await {
            Ok(axum::extract::Path(value)) => Ok(Self(value)),
            Err(_) => Err(Problem::new(StatusCode::NOT_FOUND, "not_found", "the id in the path is malformed")),
        }
    }
}

pub(super) struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        parse_query(&parts.uri).map(Self)
    }
}

fn parse_query<T: DeserializeOwned>(uri: &Uri) -> Result<T> {
    let query = serde_html_form::Deserializer::from_bytes(uri.query().unwrap_or_default().as_bytes());
    serde_path_to_error::deserialize(query).map_err(|error| match error.path().iter().len() {
        0 => Problem::invalid("the query", error.inner()),
        _ => Problem::invalid(error.path().to_string(), error.inner()),
    })
}

/// The query of a route that takes no parameters.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NoParams {}

pub(super) fn refuse_query(uri: &Uri) -> Result<()> {
    uri.query().map_or(Ok(()), |_| parse_query(uri).map(|NoParams {}| ()))
}

/// How many items a page holds at most.
#[derive(Clone, Copy, Deserialize, utoipa::ToSchema)]
#[serde(try_from = "String")]
#[schema(value_type = u16, minimum = 1, maximum = 1000, default = 50)]
pub(super) struct Limit(usize);

impl TryFrom<String> for Limit {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.trim().parse() {
            Ok(limit @ 1..=MAX_LIMIT) => Ok(Self(limit)),
            _ => Err(format!("{text:?} is not a whole number from 1 to {MAX_LIMIT}")),
        }
    }
}

pub(super) fn paging(limit: Option<Limit>, cursor: Option<Cursor>) -> Paging {
    Paging { limit: limit.map_or(DEFAULT_LIMIT, |limit| limit.0), cursor: cursor.map(|cursor| cursor.0) }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct PageParams {
    pub limit: Option<Limit>,
    pub cursor: Option<Cursor>,
}
