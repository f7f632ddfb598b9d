//! A request's body, read within its limits, and its `Idempotency-Key`.

use super::{Result, json, params};
use crate::api::problem::Problem;
use crate::limits::budget::Refusal;
use crate::ops::{App, Error};
use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequest, Request};
use axum::http::header::CONTENT_ENCODING;
use axum::http::{HeaderMap, StatusCode, Uri};
use hookstep_core::id::OrgKey;
use hookstep_store::{IdempotencyKey, NO_ORG};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::{sync::Arc, time::Duration};

pub(crate) const DEFAULT_LIMIT_BYTES: usize = 256 << 10;
const MAX_KEY_CHARS: usize = 256;

pub(super) type Answer<Shape> = Result<(StatusCode, Json<Shape>)>;

pub(crate) struct Body {
    uri: Uri,
    idempotency_key: Option<String>,
    bytes: Bytes,
}

impl Body {
    pub(super) async fn read(app: &App, org: OrgKey, request: Request, limit_bytes: usize) -> Result<Self> {
        params::refuse_query(request.uri())?;
        Self::read_beside_query(app, org, request, limit_bytes).await
    }

    pub(crate) async fn read_beside_query(
        app: &App,
        org: OrgKey,
        request: Request,
        limit_bytes: usize,
    ) -> Result<Self> {
        let (parts, stream) = request.into_parts();
        let (idempotency_key, timeout) = (idempotency_key(&parts.headers)?, app.rules.body_timeout());
        let is_gzip = is_gzip(&parts.headers)?;
        let read = async {
            let bytes = app.requests.read(org, stream, limit_bytes, timeout).await?;
            if is_gzip {
                app.offload.run(org, || app.requests.inflate(org, &bytes, limit_bytes)).await
            } else {
                Ok(bytes)
            }
        };
        let bytes = read.await.map_err(|refusal| unread(refusal, limit_bytes, timeout))?;
        Ok(Self { uri: parts.uri, idempotency_key, bytes })
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn json<T: DeserializeOwned>(&self) -> Result<T> {
        json::parse(&json::text(&self.bytes)?, None)
    }

    /// For a route that takes no members.
    pub(super) fn expect_empty(&self) -> Result<()> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Empty {}
        self.json().map(|Empty {}| ())
    }

    /// Carries an operation out at most once for the request's key, and answers with its result in the shape `S`.
    pub(super) async fn answer<T: Clone, S: From<T> + Serialize, Work: Future<Output = Result<T, Error>>>(
        &self,
        status: StatusCode,
        operation: impl FnOnce(Option<IdempotencyKey<T>>) -> Work,
    ) -> Answer<S> {
        Ok((status, Json(operation(self.once::<T, S>(status)).await?.into())))
    }

    /// The request's key, for a result that is answered in the shape `S`.
    pub(super) fn once<T: Clone, S: From<T> + Serialize>(&self, status: StatusCode) -> Option<IdempotencyKey<T>> {
        self.once_for::<T, S>(status, &self.bytes)
    }

    /// As [`Self::once`], where a repeat must have the same `content` and need not have the same body.
    pub(crate) fn once_for<T: Clone, S: From<T> + Serialize>(
        &self,
        status: StatusCode,
        content: &[u8],
    ) -> Option<IdempotencyKey<T>> {
        let render = |result: &T| serde_json::to_vec(&S::from(result.clone()));
        let key = self.idempotency_key.as_ref()?.as_bytes();
        Some(IdempotencyKey::new(self.uri.path(), key, content, status.as_u16(), render))
    }
}

impl FromRequest<Arc<App>> for Body {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self> {
        Self::read(app, NO_ORG, request, DEFAULT_LIMIT_BYTES).await
    }
}

pub(super) fn unread(refusal: Refusal, limit_bytes: usize, timeout: Duration) -> Problem {
    match refusal {
        Refusal::TooLarge => Problem::too_large("the body", limit_bytes),
        Refusal::TooSlow => {
            let cause = format_args!("the body did not arrive within {timeout:?}");
            Problem::new(StatusCode::REQUEST_TIMEOUT, "request_timeout", cause)
        }
        Refusal::CutOff => json::malformed("it was cut off"),
        Refusal::NotGzip => json::malformed("it is not the whole gzip that `Content-Encoding` announces"),
        Refusal::Crowded => Error::Busy("large requests").into(),
    }
}

fn is_gzip(headers: &HeaderMap) -> Result<bool> {
    match headers.get(CONTENT_ENCODING).map(|value| value.as_bytes().to_ascii_lowercase()).as_deref() {
        Some(b"gzip" | b"x-gzip") => Ok(true),
        Some(b"br" | b"deflate" | b"zstd" | b"compress") => {
            let cause = "Content-Encoding: only gzip is taken; send the body so, or as it is";
            Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "unsupported_encoding", cause))
        }
        // Some clients name a character set here.
        _ => Ok(false),
    }
}

fn idempotency_key(headers: &HeaderMap) -> Result<Option<String>> {
    let invalid = |cause| Problem::invalid("Idempotency-Key", cause);
    let Some(value) = headers.get("idempotency-key") else { return Ok(None) };
    let text = str::from_utf8(value.as_bytes()).map_err(|_| invalid("is not UTF-8".into()))?;
    let key = match text.strip_prefix('"').and_then(|text| text.strip_suffix('"')) {
        Some(quoted) => serde_json::from_str(text).unwrap_or_else(|_| quoted.to_owned()),
        None => text.to_owned(),
    };
    match key.chars().count() {
        1..=MAX_KEY_CHARS => Ok(Some(key)),
        chars => Err(invalid(format!("has {chars} characters; it must have 1 to {MAX_KEY_CHARS}"))),
    }
}
