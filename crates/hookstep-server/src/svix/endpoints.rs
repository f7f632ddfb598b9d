//! Endpoints, which are webhooks.

use super::access::{AtEndpoint, Call, find_endpoint};
use super::endpoint_shapes::{Endpoint, Members, is_disabled};
use super::page::{Page, Paging};
use super::params::{Input, NoQuery, Query, Reply};
use super::refusal::{Refusal, if_found, refuse_any};
use super::{Result, Routes};
use crate::ops::{Error, Manage, NewSecret, Read, Registration, Update, WebhookDefaults, Webhooks};
use axum::{http::StatusCode, routing::get};
use hookstep_core::destination::{Destination, split_login};
use hookstep_core::line::{Revival, Status};
use hookstep_core::options::Headers;
use hookstep_core::pattern::{Pattern, Patterns};
use hookstep_store::Webhook;
use serde_json::{Value, json};

const AUTHORIZATION: &str = "Authorization";

pub(super) fn routes() -> Routes {
    vec![
        ("/app/{app}/endpoint", get(list).post(create)),
        ("/app/{app}/endpoint/{endpoint}", get(read).put(replace).patch(change).delete(delete)),
    ]
}

/// The members with which a webhook is sent to as Svix would, given the prefix of its headers.
pub fn starting_values(header_prefix: &str) -> Value {
    json!({
        "payload": "data",
        "signing": [{"scheme": "standard", "header": header_prefix}],
        "ordering": "none",
        "timeout_seconds": 30,
        "retry_schedule": ["5s", "5m", "30m", "2h", "5h", "10h", "10h"],
    })
}

async fn list(call: Call, mut query: Query) -> Page {
    let (webhooks, paging) = (call.webhooks::<Read>().await?, Paging::descending(&mut query)?.ordered(&mut query)?);
    query.finish()?;
    paging.fill(|seek| webhooks.seek(seek), |webhook| Some(Endpoint::from(webhook))).await
}

async fn read(at: AtEndpoint<Read>, _: NoQuery) -> Reply<Endpoint> {
    Reply::ok(at.webhook)
}

async fn create(call: Call, _: NoQuery, input: Input) -> Result<Reply<Endpoint>> {
    let webhooks = call.webhooks::<Manage>().await?;
    let registration = registration(&call, &webhooks, input.json()?).await?;
    input.answer(StatusCode::CREATED, |once| webhooks.create(registration, once)).await
}

async fn replace(call: Call, _: NoQuery, input: Input) -> Result<Reply<Endpoint>> {
    let (webhooks, members) = (call.webhooks().await?, input.json::<Members>()?);
    match if_found(find_endpoint(&webhooks, call.name("endpoint")).await)? {
        Some(_) if members.url.is_none() => Err(Refusal::invalid("url", "is missing")),
        Some(webhook) => update(AtEndpoint { call, webhooks, webhook }, members.completed()).await,
        None => {
            let registration = registration(&call, &webhooks, members).await?;
            Ok(Reply(StatusCode::CREATED, webhooks.create(registration, None).await?.into()))
        }
    }
}

async fn change(at: AtEndpoint, _: NoQuery, input: Input) -> Result<Reply<Endpoint>> {
    update(at, input.json()?).await
}

async fn delete(at: AtEndpoint, _: NoQuery) -> Result<StatusCode> {
    at.webhooks.delete(at.webhook.id).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn registration(call: &Call, webhooks: &Webhooks, members: Members) -> Result<Registration> {
    let (mut settings, defaults) = (members.settings()?, webhooks.defaults().clone());
    let events = members.events();
    let (url, login) = split_login(members.url.as_deref().ok_or_else(|| Refusal::invalid("url", "is missing"))?);
    if let Some(events) = &events {
        check_listed(call, events, None).await?;
    }
    settings.credentials.headers = match login {
        Some(login) => Some(with_login(&members.headers.unwrap_or_default(), Some(&login))?),
        None => members.headers,
    };
    let starting: WebhookDefaults = starting_values("svix").to_string().parse().map_err(Error::Local)?;
    Ok(Registration {
        url,
        events: events.or(defaults.events).or_else(|| Some(Patterns::any())),
        secret: NewSecret { secret: members.secret, ..NewSecret::default() },
        svix_id: None,
        status: if members.disabled == Some(true) { Status::DisabledByHand } else { Status::Active },
        settings: settings.or(*defaults.settings).or(*starting.settings),
    })
}

async fn update(AtEndpoint { call, webhooks, webhook }: AtEndpoint, members: Members) -> Result<Reply<Endpoint>> {
    refuse_any([
        ("secret", members.secret.is_some(), "a secret changes only by a rotation"),
        ("headers", members.headers.is_some(), "headers have a route of their own"),
    ])?;
    let (mut settings, events) = (members.settings()?, members.events());
    if let Some(events) = &events {
        check_listed(&call, events, Some(&webhook.events)).await?;
    }
    let (url, login) = members.url.as_deref().map(split_login).unzip();
    if let Some(url) = &url {
        settings.credentials.headers = headers_at(&webhooks, &webhook, url, login.flatten()).await?;
    }
    let updated = webhooks.update(webhook.id, Update { url, events, settings }).await?;
    Ok(Reply::ok(match (is_disabled(&updated), members.disabled) {
        (_, Some(true)) => webhooks.disable(updated.id, None).await?,
        (true, Some(false)) => webhooks.resume(updated.id, Revival::Nothing, None).await?,
        _ => updated,
    }))
}

/// As in Svix, an endpoint may come to ask only for types that the catalog lists.
async fn check_listed(call: &Call, events: &Patterns, old: Option<&Patterns>) -> Result<()> {
    let added = events.iter().filter(|&new| old.is_none_or(|old| old.iter().all(|old| old != new)));
    let names = added.filter_map(|pattern| if let Pattern::Exact(name) = pattern { Some(name.clone()) } else { None });
    match call.caller.unlisted_types(names.collect()).await?.first() {
        Some(name) => {
            Err(Refusal::invalid("eventTypes", format_args!("there is no event type `{name}`; create it first")))
        }
        None => Ok(()),
    }
}

/// The headers that go with a webhook to a URL, if they must be given again. As in Svix they follow it to another
/// receiver, but a login stays with the one that it was for.
async fn headers_at(webhooks: &Webhooks, old: &Webhook, url: &str, login: Option<String>) -> Result<Option<Headers>> {
    let origin = |url: &str| url.parse().ok().as_ref().map(Destination::origin);
    if login.is_none() && (old.credentials.header_names.is_empty() || origin(url) == origin(&old.url)) {
        return Ok(None);
    }
    let headers = webhooks.reveal_headers(old.id).await?;
    let is_login =
        |(name, value): (&str, &str)| name.eq_ignore_ascii_case(AUTHORIZATION) && value.starts_with("Basic ");
    let replaces = login.is_some() || headers.iter().any(is_login);
    Ok(Some(if replaces { with_login(&headers, login.as_deref())? } else { headers }))
}

fn with_login(headers: &Headers, login: Option<&str>) -> Result<Headers> {
    headers.patched([(AUTHORIZATION, login)]).map_err(|cause| Refusal::invalid("url", cause))
}
