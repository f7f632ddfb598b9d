//! Who is signed in, the cookie that says so, and the organisation that a page is about.

use super::done::Done;
use super::frame::{Frame, Section};
use super::params::Path;
use super::{Result, prefix, public};
use crate::console::failure::Failure;
use crate::ops::{App, Caller, Error, OrgChoice, Rules, SIGN_IN_LASTS};
use axum::extract::FromRequestParts;
use axum::http::header::{COOKIE, ORIGIN, SET_COOKIE};
use axum::http::{HeaderMap, HeaderName, StatusCode, request::Parts};
use axum::response::AppendHeaders;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use cookie::{Cookie, SameSite};
use hookstep_core::id::OrgRef;
use hookstep_store::Org;
use serde::Deserialize;
use std::{sync::Arc, time::Duration};

/// Ends the name of a cookie that outlasts the sign-in.
const RETURN: &str = "-return";
const RETURN_LASTS: Duration = Duration::from_hours(3 * 24);

pub(super) type SetCookies = AppendHeaders<Vec<(HeaderName, String)>>;

/// Someone who is signed in. On a page under `/console/orgs/{org}`, the caller acts on that organisation.
pub(super) struct Visitor {
    pub caller: Caller,
    /// The organisation in the path or, with none there, the key's own or the implied one.
    pub org: Option<Arc<Org>>,
    /// Whether the path names it.
    is_in_an_org: bool,
    done: Option<Done>,
}

impl FromRequestParts<Arc<App>> for Visitor {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        #[derive(Deserialize)]
        struct InPath {
            org: Option<OrgRef>,
        }
        let signed_out = || Failure::SignedOut(parts.method.is_safe().then(|| public(&parts.uri)));
        let caller = caller(app, &parts.headers).await?.ok_or_else(signed_out)?;
        let Path(InPath { org }) = Path::from_request_parts(parts, app).await?;
        let is_in_an_org = org.is_some();
        let caller = caller
            .choose(OrgChoice::One(org.map(OrgRef::with_digits_as_id)))
            .map_err(|_| Failure::new(StatusCode::FORBIDDEN, "You are signed in to another organisation."))?;
        let done = Done::of(&parts.uri, &parts.headers);
        Ok(Self { org: caller.org_if_clear().await?, caller, is_in_an_org, done })
    }
}

impl Visitor {
    /// For a page that covers every organisation that the caller may see, unless its path names one.
    pub(super) fn widest(&self) -> Result<Caller> {
        let spans_orgs = self.caller.serves_all_orgs() && !self.is_in_an_org;
        Ok(if spans_orgs { self.caller.clone().choose(OrgChoice::All)? } else { self.caller.clone() })
    }

    pub(super) async fn frame(&self, section: Section) -> Result<Frame> {
        Frame::new(&self.caller, self.org.clone(), section, self.done).await
    }
}

/// `None` if nobody is signed in.
pub(super) async fn caller(app: &Arc<App>, headers: &HeaderMap) -> Result<Option<Caller>> {
    let Some(token) = token(headers, &app.rules) else { return Ok(None) };
    match Caller::signed_in(app.clone(), &token).await {
        Err(Error::UnknownKey) => Ok(None),
        caller => Ok(Some(caller?)),
    }
}

/// Over https, `__Host-` stops a neighbouring host from planting the cookie. It allows no path, and without one the
/// host's other applications would be sent the cookie. `__Secure-` at least stops planting over plain http.
pub(super) fn cookie_name(rules: &Rules) -> &'static str {
    match (rules.public_url.is_https(), rules.public_url.prefix()) {
        (true, "") => "__Host-hookstep",
        (true, _) => "__Secure-hookstep",
        (false, _) => "hookstep",
    }
}

/// A form names its origin. A link that is followed does not, so there only a proxy can tell.
fn came_over_https(request: &HeaderMap) -> bool {
    let scheme = request.get(ORIGIN).or_else(|| request.get("x-forwarded-proto"));
    scheme.is_some_and(|scheme| scheme.as_bytes().starts_with(b"https"))
}

pub(super) fn token(headers: &HeaderMap, rules: &Rules) -> Option<String> {
    cookie(headers, cookie_name(rules))
}

pub(super) fn cookie(headers: &HeaderMap, name: &str) -> Option<String> {
    // Another application on this host may have set a cookie that is not ASCII.
    let lines = headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let mut cookies = lines.flat_map(Cookie::split_parse).flatten();
    cookies.find(|cookie| cookie.name() == name).map(|cookie| cookie.value().to_owned())
}

/// Where the last link asked for an ended sign-in to be sent.
pub(super) fn return_url(headers: &HeaderMap, rules: &Rules) -> Option<String> {
    let encoded = cookie(headers, &format!("{}{RETURN}", cookie_name(rules)))?;
    String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(encoded).ok()?).ok().filter(|url| url.starts_with("http"))
}

/// The headers that store a sign-in's token and its way back or, with `None`, remove them.
pub(super) fn set_token(
    token: Option<String>,
    return_url: Option<&str>,
    request: &HeaderMap,
    rules: &Rules,
) -> SetCookies {
    let set = |suffix: &str, value: Option<String>, lasts: Duration| {
        let lasts = value.as_ref().and_then(|_| lasts.try_into().ok()).unwrap_or_default();
        let cookie = Cookie::build((format!("{}{suffix}", cookie_name(rules)), value.unwrap_or_default()))
            .path(if prefix().is_empty() { "/" } else { prefix() })
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(rules.public_url.is_https() || came_over_https(request))
            .max_age(lasts);
        (SET_COOKIE, cookie.to_string())
    };
    let way_back = return_url.map(|url| BASE64_URL_SAFE_NO_PAD.encode(url));
    let way_back =
        (way_back.is_some() || self::return_url(request, rules).is_some()).then(|| set(RETURN, way_back, RETURN_LASTS));
    AppendHeaders([set("", token, SIGN_IN_LASTS)].into_iter().chain(way_back).collect())
}
