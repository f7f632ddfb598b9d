//! Access to the application portal, which is a link into the console.

use super::access::Call;
use super::applications::{self, named_or_made};
use super::params::{Input, NoQuery, Reply};
use super::refusal::{Refusal, refuse_any};
use super::{Result, Routes};
use crate::api::auth;
use crate::ops::{App, Error, LinkRequest};
use axum::http::{HeaderMap, StatusCode};
use axum::{extract::State, routing::post};
use hookstep_core::{access::Permission, text::Name};
use hookstep_store::ConsoleLink;
use serde::{Deserialize, Serialize};
use std::{ops::RangeInclusive, sync::Arc, time::Duration};

const EXPIRY_SECONDS: RangeInclusive<u64> = 3600..=7 * 24 * 3600;
/// What the console lets someone do who may change anything.
const CHANGING: [&str; 3] = ["ManageEndpoint", "ManageEndpointSecret", "CreateAttempts"];

pub(super) fn routes() -> Routes {
    vec![
        ("/auth/app-portal-access/{app}", post(grant)),
        // Its name in early SDKs.
        ("/auth/dashboard-access/{app}", post(grant)),
        ("/auth/logout", post(log_out)),
    ]
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Members {
    application: Option<applications::Members>,
    read_only: Option<bool>,
    capabilities: Option<Vec<String>>,
    feature_flags: Option<Vec<String>>,
    expiry: Option<u64>,
    session_id: Option<Name>,
}

impl Members {
    fn into_request(self) -> Result<LinkRequest> {
        let granted =
            self.capabilities.map(|given| CHANGING.iter().filter(|&&it| given.iter().any(|one| one == it)).count());
        let is_partial = granted.is_some_and(|count| (1..CHANGING.len()).contains(&count));
        let all_or_none = format!("the console allows either all of {} or none", CHANGING.join(", "));
        let has_flags = self.feature_flags.is_some_and(|flags| !flags.is_empty());
        refuse_any([
            ("capabilities", is_partial, &all_or_none),
            ("featureFlags", has_flags, "an event type that has flags is hidden from every customer"),
        ])?;
        if self.expiry.is_some_and(|seconds| !EXPIRY_SECONDS.contains(&seconds)) {
            return Err(Refusal::invalid("expiry", "must be from an hour to 7 days, in seconds"));
        }
        Ok(LinkRequest {
            read_only: self.read_only == Some(true) || granted == Some(0),
            actor: self.session_id,
            lasts: self.expiry.map(Duration::from_secs),
            ..LinkRequest::default()
        })
    }
}

#[derive(Serialize)]
struct Access {
    url: String,
    /// Good for logging out, and for no other call.
    token: String,
}

impl From<ConsoleLink> for Access {
    fn from(link: ConsoleLink) -> Self {
        Self { token: link.url.rsplit('/').next().unwrap_or_default().into(), url: link.url }
    }
}

async fn grant(call: Call, _: NoQuery, input: Input) -> Result<Reply<Access>> {
    call.caller.require(Permission::ManageWebhooks)?;
    let mut members = input.json::<Members>()?;
    let (application, request) = (members.application.take(), members.into_request()?);
    let links = call.caller.clone().in_org(named_or_made(&call, application).await?)?.links().await?;
    input.answer(StatusCode::OK, |once| links.create(request, once)).await
}

async fn log_out(State(app): State<Arc<App>>, headers: HeaderMap, _: NoQuery) -> Result<StatusCode> {
    let token = auth::key(&headers)?;
    match app.revoke_link(token).await {
        Ok(()) => Ok(StatusCode::NO_CONTENT),
        Err(Error::UnknownKey) => {
            auth::caller(&app, &headers).await?;
            Err(Error::Forbidden("only the token of a portal access can log out; revoke an API key instead".into())
                .into())
        }
        Err(error) => Err(error.into()),
    }
}
