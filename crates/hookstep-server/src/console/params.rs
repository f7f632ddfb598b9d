//! A page's path and query parameters, and its place in a list.

use super::Result;
use crate::api::shapes::page;
use crate::console::failure::Failure;
use axum::extract::FromRequestParts;
use axum::http::{StatusCode, Uri, request::Parts};
use hookstep_store::{Cursor, Page, Paging};
use serde::{Deserialize, de::DeserializeOwned};

const ROWS_PER_PAGE: usize = 25;

/// Path parameters. A struct may name only those that it needs.
pub(super) struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(|_| Failure::no_such_page())
    }
}

pub(super) struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        query(&parts.uri).map(Self)
    }
}

pub(super) fn query<T: DeserializeOwned>(uri: &Uri) -> Result<T> {
    serde_html_form::from_str(uri.query().unwrap_or_default())
        .map_err(|cause| Failure::new(StatusCode::BAD_REQUEST, format_args!("this address is malformed: {cause}")))
}

/// Which page of a list is asked for.
pub(super) struct Place {
    cursor: Option<Cursor>,
    /// The rest of the query, which the links to other pages keep.
    filters: Vec<(String, String)>,
}

/// The addresses of a list's other pages.
#[derive(Default)]
pub(super) struct Pager {
    pub first: Option<String>,
    pub next: Option<String>,
    /// What the page lacks, because the store cannot read it.
    pub damaged: Vec<String>,
}

impl<S: Sync> FromRequestParts<S> for Place {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        #[derive(Deserialize)]
        struct Params {
            cursor: Option<page::Cursor>,
        }
        let mut filters: Vec<(String, String)> = query(&parts.uri)?;
        filters.retain(|(name, _)| name != "cursor" && name != "done");
        Ok(Self { cursor: query::<Params>(&parts.uri)?.cursor.map(|cursor| cursor.0), filters })
    }
}

impl Place {
    pub(super) fn paging(&self) -> Paging {
        Paging { limit: ROWS_PER_PAGE, cursor: self.cursor }
    }

    pub(super) fn pager<T>(&self, page: &Page<T>) -> Result<Pager> {
        let first = self.cursor.map(|_| self.address(None));
        let next = page.next_cursor.filter(|_| page.has_more).map(|next| self.address(Some(next)));
        match first {
            // A later page whose rows are gone must not read as if there were none at all.
            Some(first) if page.data.is_empty() && page.damaged.is_empty() && next.is_none() => {
                Err(Failure::Moved(first))
            }
            first => Ok(Pager { first, next, damaged: page.damaged.clone() }),
        }
    }

    fn address(&self, cursor: Option<Cursor>) -> String {
        let mut pairs = self.filters.clone();
        pairs.extend(cursor.map(|cursor| ("cursor".into(), cursor.to_string())));
        format!("?{}", serde_html_form::to_string(pairs).unwrap_or_default())
    }
}
