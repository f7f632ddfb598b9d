//! Word of what a form did, shown once on the next page.

use super::{params::query, public, visitor::cookie};
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderName, Uri, header::SET_COOKIE};
use axum::middleware::Next;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use cookie::{Cookie, SameSite, time::Duration};
use serde::{Deserialize, Serialize};

/// Without it, a reload or a bookmark would say the same again.
const COOKIE: &str = "hookstep-done";

/// What a form did. It travels in the address of the next page, so it is one of these and never free text.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Done {
    Saved,
    Paused,
    Disabled,
    Resumed,
    Revoked,
    Deleted,
    Redelivering,
    Retrying,
    NotRetried,
    Skipped,
    SkippedMany,
    Replaying,
    Replayed,
    ReplayCancelled,
    Recovering,
    Erased,
    ErasedMany,
    DataErased,
    NothingErased,
    TypeDeleted,
    OrgAdded,
    OrgDeleted,
    KeyRevoked,
    SourceAdded,
    SourceDeleted,
}

impl Done {
    pub(super) fn text(self) -> &'static str {
        match self {
            Self::Saved => "Your changes are saved.",
            Self::Paused => "The webhook was paused.",
            Self::Disabled => "The webhook was disabled.",
            Self::Resumed => "The webhook was resumed.",
            Self::Revoked => "The previous secrets were revoked.",
            Self::Deleted => "The webhook was deleted.",
            Self::Redelivering => "One more attempt was requested.",
            Self::Retrying => "The delivery is being tried now.",
            Self::NotRetried => {
                "Nothing more was sent: the delivery had been tried, or had left the line, in the meantime."
            }
            Self::Skipped => "The delivery was skipped.",
            Self::SkippedMany => "The deliveries were skipped.",
            Self::Replaying => "The replay was started.",
            Self::Replayed => "The events have joined the line.",
            Self::ReplayCancelled => "The replay was cancelled. What had joined the line stays there.",
            Self::Recovering => "The webhook was resumed, and the events that it missed are joining its line.",
            Self::Erased => "The event was erased.",
            Self::ErasedMany => "Every event about the object was erased.",
            Self::DataErased => "The data was erased.",
            Self::NothingErased => "Nothing was erased, because it was no longer there.",
            Self::TypeDeleted => "The event type was deleted.",
            Self::OrgAdded => "The organisation was added.",
            Self::OrgDeleted => "The organisation was deleted.",
            Self::SourceAdded => "The source was added.",
            Self::SourceDeleted => "The source was deleted.",
            Self::KeyRevoked => "The key was revoked.",
        }
    }

    pub(super) fn tone(self) -> &'static str {
        if matches!(self, Self::NotRetried | Self::NothingErased) { "warn" } else { "good" }
    }

    /// Moves on to a page that says so, and that can be reloaded without sending the form again.
    pub(super) fn at(self, path: &str) -> Response {
        let query = serde_html_form::to_string([("done", self)]).unwrap_or_default();
        (set_cookie(Duration::MINUTE), Redirect::to(&format!("{path}?{query}"))).into_response()
    }

    /// What this request's page is to say.
    pub(super) fn of(uri: &Uri, headers: &HeaderMap) -> Option<Self> {
        #[derive(Deserialize)]
        struct InQuery {
            done: Done,
        }
        cookie(headers, COOKIE).and(query(uri).ok()).map(|InQuery { done }| done)
    }
}

fn set_cookie(lasts: Duration) -> AppendHeaders<[(HeaderName, String); 1]> {
    let cookie =
        Cookie::build((COOKIE, "1")).path(public("/console")).http_only(true).same_site(SameSite::Lax).max_age(lasts);
    AppendHeaders([(SET_COOKIE, cookie.to_string())])
}

pub(super) async fn forget(request: Request, next: Next) -> Response {
    let is_told = request.method().is_safe() && Done::of(request.uri(), request.headers()).is_some();
    (is_told.then(|| set_cookie(Duration::ZERO)), next.run(request).await).into_response()
}
