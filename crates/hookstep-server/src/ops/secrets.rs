//! A webhook's signing secrets: where a new one comes from, rotating to it, and reading it back.

use super::{Error, Result, Webhooks};
use hookstep_core::id::WebhookId;
use hookstep_core::options::Headers;
use hookstep_protocol::Secret;
use hookstep_store::{IdempotencyKey, Webhook, WebhookWithSecret};
use serde::Deserialize;
use std::time::Duration;
use utoipa::ToSchema;

const DEFAULT_OVERLAP_HOURS: f64 = 24.0;
const MAX_OVERLAP_HOURS: f64 = 168.0;

/// The kind of secret to generate. With `ed25519` the receiver holds only a public key, and the scheme must be `standard`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SecretType {
    #[default]
    Hmac,
    Ed25519,
}

/// As it was asked for, and has yet to be checked. With neither text, one is generated.
#[derive(Clone, Default)]
pub(crate) struct NewSecret {
    pub secret: Option<String>,
    pub text: Option<String>,
    pub r#type: Option<SecretType>,
}

impl NewSecret {
    pub(super) fn make(self, usual: SecretType) -> Result<Secret> {
        let secret = match (self.secret, self.text, self.r#type.unwrap_or(usual)) {
            (Some(_), Some(_), _) => {
                return Err(Error::invalid("secret_text", "cannot go with `secret`; give one of the two"));
            }
            (Some(secret), None, _) => secret.parse().map_err(|cause| Error::invalid("secret", cause))?,
            (None, Some(text), _) => Secret::from_text(&text).map_err(|cause| Error::invalid("secret_text", cause))?,
            (None, None, SecretType::Hmac) => Secret::generate().map_err(Error::local)?,
            (None, None, SecretType::Ed25519) => Secret::generate_ed25519().map_err(Error::local)?,
        };
        match self.r#type {
            Some(asked) if asked != SecretType::with(secret.public_key().is_some()) => {
                Err(Error::invalid("secret_type", "is not the type of the secret that is given; leave it out"))
            }
            _ => Ok(secret),
        }
    }
}

impl SecretType {
    pub(crate) fn with(has_public_key: bool) -> Self {
        if has_public_key { Self::Ed25519 } else { Self::Hmac }
    }
}

/// How long a previous secret stays valid.
pub(super) fn overlap(hours: Option<f64>) -> Result<Duration> {
    match hours.unwrap_or(DEFAULT_OVERLAP_HOURS) {
        hours @ 0.0..=MAX_OVERLAP_HOURS => Ok(Duration::from_secs_f64(hours.abs() * 3600.0)),
        hours => Err(Error::invalid("overlap_hours", format!("{hours} is not between 0 and {MAX_OVERLAP_HOURS}"))),
    }
}

pub(crate) struct Rotation {
    pub overlap_hours: Option<f64>,
    /// One that is generated has by default the type of the present one.
    pub secret: NewSecret,
}

impl Webhooks {
    pub(crate) async fn rotate_secret(
        &self,
        id: WebhookId,
        input: Rotation,
        once: Option<IdempotencyKey<WebhookWithSecret>>,
    ) -> Result<WebhookWithSecret> {
        let overlap = overlap(input.overlap_hours)?;
        self.store.check_first(self.org.key, once).await?;
        let secret = input.secret.make(SecretType::with(self.get(id).await?.public_key.is_some()))?;
        Ok(self.store.rotate_secret(self.org.key, id, secret, overlap, once).await?)
    }

    /// For a person, to whom the present secret is a slip. A program that gives it is repeating its call.
    pub(crate) async fn rotate_to_another_secret(&self, id: WebhookId, input: Rotation) -> Result<WebhookWithSecret> {
        let given = input.secret.clone().make(SecretType::default()).ok();
        if given.as_ref() == self.store.target(self.org.key, id).await?.secrets.present() {
            return Err(Error::invalid("secret", "is the present secret; give another, or none to have one generated"));
        }
        self.rotate_secret(id, input, None).await
    }

    /// What its receiver verifies with: the secret, or the public half of a key.
    pub(crate) async fn reveal_secret(&self, id: WebhookId) -> Result<String> {
        let secrets = self.store.target(self.org.key, id).await?.secrets;
        let secret = secrets.present().ok_or_else(|| Error::local("the webhook has no secret"))?;
        self.store.audit(self.org.key, "webhook.secret_read", id).await?;
        Ok(secret.public_key().map_or_else(|| secret.expose().to_owned(), |key| key.to_string()))
    }

    pub(crate) async fn reveal_headers(&self, id: WebhookId) -> Result<Headers> {
        let headers = self.store.target(self.org.key, id).await?.credentials.headers;
        if !headers.is_empty() {
            self.store.audit(self.org.key, "webhook.headers_read", id).await?;
        }
        Ok(headers)
    }

    pub(crate) async fn revoke_previous_secrets(
        &self,
        id: WebhookId,
        once: Option<IdempotencyKey<Webhook>>,
    ) -> Result<Webhook> {
        Ok(self.store.revoke_previous_secrets(self.org.key, id, once).await?)
    }
}
