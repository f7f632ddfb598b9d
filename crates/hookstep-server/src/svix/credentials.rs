//! An endpoint's secret and its fixed headers. Only here can either be read back.

use super::access::AtEndpoint;
use super::params::{Input, NoQuery, Reply};
use super::refusal::Refusal;
use super::{Result, Routes};
use crate::ops::{NewSecret, Rotation, Update};
use axum::http::StatusCode;
use axum::routing::{get, post};
use hookstep_core::options::{CredentialsPatch, Headers};
use hookstep_store::{Settings, WebhookWithSecret};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const MAX_GRACE_SECONDS: u32 = 7 * 24 * 3600;
/// Those whose values Svix never shows.
const SENSITIVE: [&str; 4] = ["authorization", "www-authenticate", "x-api-key", "x-auth-token"];

pub(super) fn routes() -> Routes {
    vec![
        ("/app/{app}/endpoint/{endpoint}/secret", get(read_secret)),
        ("/app/{app}/endpoint/{endpoint}/secret/rotate", post(rotate_secret)),
        ("/app/{app}/endpoint/{endpoint}/headers", get(read_headers).put(replace_headers).patch(change_headers)),
    ]
}

/// What a receiver verifies with.
#[derive(Serialize)]
struct Key {
    key: String,
}

impl From<WebhookWithSecret> for Key {
    fn from(WebhookWithSecret { webhook, secret }: WebhookWithSecret) -> Self {
        Self { key: secret.or(webhook.public_key.map(|key| key.to_string())).unwrap_or_default() }
    }
}

async fn read_secret(at: AtEndpoint, _: NoQuery) -> Result<Reply<Key>> {
    Ok(Reply::ok(Key { key: at.webhooks.reveal_secret(at.webhook.id).await? }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Rotate {
    key: Option<String>,
    grace_period_seconds: Option<u32>,
}

async fn rotate_secret(at: AtEndpoint, _: NoQuery, input: Input) -> Result<Reply<Key>> {
    let Rotate { key, grace_period_seconds } = input.json()?;
    if grace_period_seconds > Some(MAX_GRACE_SECONDS) {
        return Err(Refusal::invalid("gracePeriodSeconds", format_args!("may be {MAX_GRACE_SECONDS} at most")));
    }
    let overlap_hours = grace_period_seconds.map(|seconds| f64::from(seconds) / 3600.0);
    let rotation = Rotation { overlap_hours, secret: NewSecret { secret: key, ..NewSecret::default() } };
    input.answer(StatusCode::OK, |once| at.webhooks.rotate_secret(at.webhook.id, rotation, once)).await
}

#[derive(Serialize)]
struct ShownHeaders {
    headers: BTreeMap<String, String>,
    sensitive: Vec<String>,
}

async fn read_headers(at: AtEndpoint, _: NoQuery) -> Result<Reply<ShownHeaders>> {
    let all = at.webhooks.reveal_headers(at.webhook.id).await?;
    let all = all.iter().map(|(name, value)| (name.to_owned(), value.to_owned()));
    let (sensitive, headers): (BTreeMap<_, _>, _) =
        all.partition(|(name, _)| SENSITIVE.contains(&&*name.to_ascii_lowercase()));
    Ok(Reply::ok(ShownHeaders { headers, sensitive: sensitive.into_keys().collect() }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewHeaders {
    headers: Headers,
}

async fn replace_headers(at: AtEndpoint, _: NoQuery, input: Input) -> Result<StatusCode> {
    let credentials =
        CredentialsPatch { headers: Some(input.json::<NewHeaders>()?.headers), ..CredentialsPatch::default() };
    let update = Update { url: None, events: None, settings: Settings { credentials, ..Settings::default() } };
    at.webhooks.update(at.webhook.id, update).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct HeaderChanges {
    /// A null removes one too.
    headers: BTreeMap<String, Option<String>>,
    delete_headers: Option<Vec<String>>,
}

async fn change_headers(at: AtEndpoint, _: NoQuery, input: Input) -> Result<StatusCode> {
    let HeaderChanges { mut headers, delete_headers } = input.json()?;
    headers.extend(delete_headers.into_iter().flatten().map(|name| (name, None)));
    at.webhooks.patch_headers(at.webhook.id, headers).await?;
    Ok(StatusCode::NO_CONTENT)
}
