//! A webhook's signing secrets, and their rotation.

use crate::engine::cipher::Cipher;
use crate::engine::sql::{SqlExt, params};
use crate::error::{Error, Result};
use crate::tx::idempotency::IdempotencyKey;
use crate::tx::store::Store;
use crate::tx::{Tx, to_json};
use crate::webhooks::{Webhook, WebhookWithSecret};
use hookstep_core::id::{OrgKey, WebhookId, WebhookKey};
use hookstep_core::time::Timestamp;
use hookstep_protocol::Secret;
use std::time::Duration;

const MAX_VALID: usize = 5;
/// Marks a secret in no special form. Every other starts with `wh`.
const AS_TEXT: &str = "text:";

/// Newest first, each with the instant at which it ends. The current one never does.
#[derive(Clone, Debug)]
pub struct Secrets(Vec<(Secret, Timestamp)>);

impl Secrets {
    pub(crate) fn only(secret: Secret) -> Self {
        Self(vec![(secret, Timestamp::MAX)])
    }

    pub fn present(&self) -> Option<&Secret> {
        self.0.first().map(|(secret, _)| secret)
    }

    pub(crate) fn public_key(&self) -> Option<String> {
        Some(self.present()?.public_key()?.to_string())
    }

    /// Newest first.
    pub fn valid_at(&self, now: Timestamp) -> impl Iterator<Item = &Secret> {
        self.0.iter().filter(move |(_, ends)| *ends > now).map(|(secret, _)| secret)
    }

    fn rotate(&mut self, secret: Secret, overlap: Duration, now: Timestamp) -> Result<()> {
        if let Some((_, ends)) = self.0.first_mut() {
            *ends = now + overlap;
        }
        self.0.retain(|(previous, ends)| !overlap.is_zero() && *ends > now && *previous != secret);
        self.0.insert(0, (secret, Timestamp::MAX));
        if self.0.len() > MAX_VALID {
            let advice = "revoke the previous ones, or rotate with an overlap_hours of 0";
            return Err(Error::Conflict(format!("the webhook has {MAX_VALID} valid secrets already; {advice}")));
        }
        Ok(())
    }

    pub(crate) fn seal(&self, cipher: &Cipher) -> Result<Vec<u8>> {
        let written = |secret: &Secret| [if secret.is_text() { AS_TEXT } else { "" }, secret.expose()].concat();
        let plain: Vec<_> = self.0.iter().map(|(secret, ends)| (written(secret), ends.micros())).collect();
        cipher.seal(to_json(&plain)?.as_bytes())
    }

    pub(crate) fn open(sealed: &[u8], cipher: &Cipher) -> Result<Self> {
        let plain = serde_json::from_slice::<Vec<(String, i64)>>(&cipher.open(sealed)?).ok();
        let parse = |(text, ends): (String, i64)| {
            let secret = text.strip_prefix(AS_TEXT).map_or_else(|| text.parse(), Secret::from_text);
            Some((secret.ok()?, Timestamp::from_micros(ends)))
        };
        plain.and_then(|plain| plain.into_iter().map(parse).collect()).map(Self).ok_or_else(|| Error::damaged("secret"))
    }
}

/// A webhook's secrets and credentials as they are stored, encrypted. They tell of a change, and of nothing else.
pub struct Ciphertexts {
    pub secrets: Vec<u8>,
    pub credentials: Vec<u8>,
}

impl Store {
    pub async fn rotate_secret(
        &self,
        org: OrgKey,
        id: WebhookId,
        secret: Secret,
        overlap: Duration,
        once: Option<IdempotencyKey<WebhookWithSecret>>,
    ) -> Result<WebhookWithSecret> {
        self.change(org, once, move |tx| {
            let (key, now) = (tx.webhook_key(org, id)?, tx.now);
            let webhook = tx.change_secrets(key, |secrets| secrets.rotate(secret.clone(), overlap, now))?.checked()?;
            tx.audit_members(org, "webhook.secret_rotated", id, ["secret"])?;
            Ok(WebhookWithSecret::new(webhook, &secret))
        })
        .await
    }

    pub async fn ciphertexts(&self, org: OrgKey, id: WebhookId) -> Result<Ciphertexts> {
        self.read_for(org, move |tx| {
            let (key, select) = (tx.webhook_key(org, id)?, "SELECT secrets, headers FROM webhooks WHERE key = ?1");
            let ciphertexts = tx
                .sql
                .one(select, &params![key], |row| Ok(Ciphertexts { secrets: row.get()?, credentials: row.get()? }));
            ciphertexts?.ok_or(Error::NotFound("webhook"))
        })
        .await
    }

    pub async fn revoke_previous_secrets(
        &self,
        org: OrgKey,
        id: WebhookId,
        once: Option<IdempotencyKey<Webhook>>,
    ) -> Result<Webhook> {
        self.change(org, once, move |tx| {
            let key = tx.webhook_key(org, id)?;
            tx.audit(org, "webhook.previous_secret_revoked", id)?;
            tx.change_secrets(key, |secrets| {
                secrets.0.truncate(1);
                Ok(())
            })
        })
        .await
    }
}

impl Tx<'_> {
    fn change_secrets(&mut self, key: WebhookKey, change: impl FnOnce(&mut Secrets) -> Result<()>) -> Result<Webhook> {
        let mut secrets = self.target(key)?.secrets;
        change(&mut secrets)?;
        let previous_expires_at = secrets.0.iter().skip(1).map(|(_, ends)| *ends).max();
        self.sql.execute(
            "UPDATE webhooks SET secrets = ?2, previous_secret_expires_at = ?3, public_key = ?4 WHERE key = ?1",
            &params![key, secrets.seal(self.cipher)?.as_slice(), previous_expires_at, secrets.public_key().as_deref()],
        )?;
        self.change_line(key, |_, line| {
            line.revise();
            Ok(())
        })?;
        self.updated_webhook(key)
    }
}
