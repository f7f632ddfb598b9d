//! Carrying out each form once, however often a browser sends it.
//!
//! Every form that acts holds a [`nonce`]. The first request with it is carried out to its end, even if the browser
//! leaves, and its answer is kept in the store. A repeat waits for that answer, and gets the same.

use super::failure::{Failure, Refusal};
use super::{Result, form::parse, held::Held, visitor};
use crate::limits::budget;
use crate::ops::{App, Caller, Error};
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::http::header::COOKIE;
use axum::http::{Method, StatusCode, request::Parts};
use axum::middleware::Next;
use axum::response::{AppendHeaders, IntoResponse, Response};
use hookstep_core::{id::OrgKey, time::Timestamp};
use hookstep_store::{Error as StoreError, IdempotencyKey, now};
use serde::{Deserialize, Serialize};
use std::{sync::Arc, time::Duration};
use tokio::time::{Instant, sleep};
use tracing::Instrument;

/// Room for the largest body that the API takes, which a browser's encoding may make six times as long.
const MAX_BYTES: usize = 2 << 20;
/// Room for a box for each type of a full catalog.
const MAX_FIELDS: usize = 2000;
/// A repeat of a form whose answer was larger is only told that it was done.
const MAX_KEPT_BYTES: usize = 128 << 10;
/// If the server dies meanwhile, a repeat is told for this long that the outcome is unknown.
const RESERVED_FOR: Duration = Duration::from_hours(24);
/// Later, the answer may no longer be true, and a secret in it is not shown again.
const REPEATED_FOR: Duration = Duration::from_mins(2);
/// Beyond the delivery timeout, which a test event may use up.
const WAIT_MARGIN: Duration = Duration::from_secs(5);
const LOOK_EVERY: Duration = Duration::from_millis(100);

pub(super) fn nonce() -> u128 {
    rand::random()
}

pub(super) async fn carry_out(State(app): State<Arc<App>>, request: Request, next: Next) -> Result {
    if request.method() != Method::POST {
        return Ok(next.run(request).await);
    }
    let (mut parts, body) = request.into_parts();
    let bytes = read(&app, body).await?;
    if bytes.iter().filter(|&&byte| byte == b'&').count() >= MAX_FIELDS {
        return Err(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "The form has too many fields."));
    }
    let Some(mut form) = Held::of(&parts.uri, parse(&bytes)?) else {
        return Ok(next.run(Request::from_parts(parts, bytes.into())).await);
    };
    let signed_in = match form.take_key() {
        None => None,
        Some(key) => match sign_in(&app, &mut parts, &key).await {
            Ok(set_cookie) => Some(set_cookie),
            Err(error @ (Error::UnknownKey | Error::Forbidden(_))) => return form.signed_out(&app, Some(error)),
            Err(error) => return form.beside(&app, Failure::from(error).into_response()),
        },
    };
    let answer = match visitor::caller(&app, &parts.headers).await {
        Ok(None) => return form.signed_out(&app, None),
        Ok(Some(caller)) => Once::new(&app, &caller, &form).run(Request::from_parts(parts, bytes.into()), next).await,
        Err(failure) => Err(failure),
    };
    Ok((signed_in, form.beside(&app, answer.into_response())).into_response())
}

async fn read(app: &App, body: Body) -> Result<Bytes> {
    app.forms.read(hookstep_store::NO_ORG, body, MAX_BYTES, app.rules.body_timeout()).await.map_err(|refusal| {
        match refusal {
            budget::Refusal::TooLarge => Failure::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                format_args!("The form is over its limit of {} MiB.", MAX_BYTES >> 20),
            ),
            budget::Refusal::TooSlow => Failure::new(StatusCode::REQUEST_TIMEOUT, "The form took too long to arrive."),
            budget::Refusal::CutOff | budget::Refusal::NotGzip => {
                Failure::new(StatusCode::BAD_REQUEST, "The form was cut off.")
            }
            budget::Refusal::Crowded => Error::Busy("large forms").into(),
        }
    })
}

/// Has the request go on under a new sign-in, and returns the header that gives it to the browser.
async fn sign_in(app: &Arc<App>, request: &mut Parts, key: &str) -> Result<visitor::SetCookies, Error> {
    let token = app.sign_in_with_key(key).await?;
    let cookie = format!("{}={token}", visitor::cookie_name(&app.rules));
    let set_cookies = visitor::set_token(Some(token), None, &request.headers, &app.rules);
    request.headers.insert(COOKIE, cookie.try_into().map_err(|_| Error::UnknownKey)?);
    Ok(set_cookies)
}

struct Once {
    app: Arc<App>,
    org: OrgKey,
    once: IdempotencyKey<Answer>,
}

impl Once {
    fn new(app: &Arc<App>, caller: &Caller, form: &Held) -> Self {
        let once = IdempotencyKey::new(
            &form.address,
            form.nonce.as_bytes(),
            form.content().as_bytes(),
            StatusCode::OK.as_u16(),
            Answer::to_json,
        );
        Self { app: app.clone(), org: caller.home(), once }
    }

    async fn run(self, request: Request, next: Next) -> Result {
        let to_its_end = async move {
            if let Some(first) = self.reserve().await? {
                return Ok(first.into_response());
            }
            let answer = next.run(request).await;
            self.settle(answer).await
        };
        tokio::spawn(to_its_end.in_current_span()).await.map_err(Failure::unavailable)?
    }

    /// Takes the key, or returns the answer of the request that did.
    async fn reserve(&self) -> Result<Option<Answer>> {
        let Self { app, org, once } = self;
        let deadline = Instant::now() + app.rules.delivery_timeout + WAIT_MARGIN;
        let mut reserved = app.store.reserve(*org, *once, RESERVED_FOR).await;
        while matches!(reserved, Err(StoreError::Conflict(_))) && Instant::now() < deadline {
            sleep(LOOK_EVERY).await;
            reserved = match app.store.check_first(*org, Some(*once)).await {
                Ok(()) => app.store.reserve(*org, *once, RESERVED_FOR).await,
                taken => taken,
            };
        }
        let (title, cause) = match reserved {
            Ok(()) => return Ok(None),
            Err(StoreError::Repeated(first)) => match serde_json::from_slice::<Answer>(&first.body) {
                Ok(first) if now().since(first.at) <= REPEATED_FOR => return Ok(Some(first)),
                _ => ("Already done", "This form was carried out before, so nothing was done again."),
            },
            Err(StoreError::IdempotencyMismatch(_)) => {
                ("Already sent", "This form was sent before with other values, and those were used. These were not.")
            }
            Err(StoreError::Conflict(_)) => (
                "Already sent",
                "This form was sent before, and it is not known what came of that. Look whether it took effect.",
            ),
            Err(error) => return Err(error.into()),
        };
        Err(Failure::titled(StatusCode::CONFLICT, title, cause))
    }

    async fn settle(self, mut answer: Response) -> Result {
        let Self { app, org, once } = self;
        if answer.status().is_server_error() {
            if let Some(Refusal { cause, .. }) = answer.extensions_mut().get_mut() {
                cause.push_str(" Look whether the form took effect before you send it again.");
            }
            return Ok(answer);
        }
        let (answer, noted) = if answer.status().is_client_error() {
            (answer, app.store.release(org, once).await)
        } else {
            let kept = Answer::of(answer).await?;
            let noted = app.store.settle(org, once, &kept).await;
            (kept.into_response(), noted)
        };
        // The form itself went well, and its answer may hold a secret that is shown nowhere else.
        if let Err(error) = noted {
            tracing::warn!(%error, "a form's answer is not kept for a repeat");
        }
        Ok(answer)
    }
}

#[derive(Serialize, Deserialize)]
struct Answer {
    at: Timestamp,
    status: u16,
    headers: Vec<(String, String)>,
    page: String,
}

impl Answer {
    fn to_json(&self) -> serde_json::Result<Vec<u8>> {
        serde_json::to_vec(&Some(self).filter(|answer| answer.page.len() <= MAX_KEPT_BYTES))
    }

    async fn of(response: Response) -> Result<Self> {
        let (parts, body) = response.into_parts();
        let page =
            String::from_utf8_lossy(&to_bytes(body, usize::MAX).await.map_err(Failure::unavailable)?).into_owned();
        let headers =
            parts.headers.iter().filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.into())));
        Ok(Self { at: now(), status: parts.status.as_u16(), headers: headers.collect(), page })
    }
}

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or_default();
        (status, AppendHeaders(self.headers), Body::from(self.page)).into_response()
    }
}
