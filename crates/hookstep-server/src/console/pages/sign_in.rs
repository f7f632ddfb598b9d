//! Signing in, with a key or through a link, and signing out.

use crate::console::failure::Failure;
use crate::console::form::{Faults, Form, send_back};
use crate::console::params::{Path, Query};
use crate::console::{Result, Routes, prefix, public, show, visitor};
use crate::ops::{App, Error};
use askama::Template;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Redirect};
use axum::routing::{get, post};
use serde::Deserialize;
use std::sync::Arc;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console/sign-in", get(ask).post(with_key))
        // Link checkers send HEAD, which must not use the link up.
        .route("/console/link/{token}", get(with_link).head(async || StatusCode::OK))
        .route("/console/sign-out", post(sign_out))
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn {
    next: String,
    faults: Faults,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    key: String,
    next: String,
}

/// A page that an ended sign-in asked for leads to the application that made the link, unless a script asked.
async fn ask(State(app): State<Arc<App>>, headers: HeaderMap, Query(Fields { next, .. }): Query<Fields>) -> Result {
    match visitor::return_url(&headers, &app.rules).filter(|_| !next.is_empty() && !headers.contains_key("x-refresh")) {
        Some(url) if HeaderValue::try_from(&url).is_ok() => Ok(Redirect::to(&url).into_response()),
        _ => show(SignIn { next, faults: Faults::default() }),
    }
}

async fn with_key(State(app): State<Arc<App>>, headers: HeaderMap, Form(fields, _): Form<Fields>) -> Result {
    let mut faults = Faults::default();
    match app.sign_in_with_key(&fields.key).await {
        Ok(token) => return replace_sign_in(&app, &headers, Some(token), None, &own_page(fields.next)).await,
        Err(error @ (Error::UnknownKey | Error::Forbidden(_))) => faults.add("key", error),
        Err(error) => return Err(error.into()),
    }
    send_back(SignIn { next: fields.next, faults })
}

async fn with_link(State(app): State<Arc<App>>, headers: HeaderMap, Path(link): Path<String>) -> Result {
    match app.sign_in_with_link(&link).await {
        Err(Error::UnknownKey) => Err(Failure::titled(
            StatusCode::GONE,
            "This link no longer works",
            "A link works once, within 15 minutes. Get a new one from the application that sent you here. \
             If you run this server, sign in with the operator key. The first start said where that is.",
        )),
        signed_in => {
            let (token, portal) = signed_in?;
            let page = public(portal.page.as_deref().unwrap_or("/console"));
            replace_sign_in(&app, &headers, Some(token), portal.return_url.as_deref(), &page).await
        }
    }
}

async fn sign_out(State(app): State<Arc<App>>, headers: HeaderMap) -> Result {
    replace_sign_in(&app, &headers, None, None, &public("/console/sign-in")).await
}

/// Ends the browser's present sign-in, if it has one, so that none lives on without its cookie.
async fn replace_sign_in(
    app: &App,
    headers: &HeaderMap,
    token: Option<String>,
    return_url: Option<&str>,
    next: &str,
) -> Result {
    if let Some(present) = visitor::token(headers, &app.rules) {
        app.sign_out(&present).await?;
    }
    Ok((visitor::set_token(token, return_url, headers, &app.rules), Redirect::to(next)).into_response())
}

/// Anyone can write `next`, so it may lead neither to another host nor to a link that signs in as someone else.
fn own_page(next: String) -> String {
    let (path, query) = next.split_once('?').unwrap_or((&next, ""));
    let path = path.strip_prefix(prefix()).unwrap_or_default();
    let is_plain = path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/_-.".contains(&byte))
        && !path.contains("/..")
        && !path.contains("/./")
        && query.bytes().all(|byte| byte.is_ascii_graphic());
    if is_plain && path.starts_with("/console/") && !path.starts_with("/console/link/") {
        next
    } else {
        public("/console")
    }
}
