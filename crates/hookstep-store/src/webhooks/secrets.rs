//! A webhook's signing secrets, and their rotation.

use crate::access::rotating::{Rotating, Sealable};
use crate::engine::sql::{SqlExt, params};
use crate::error::{Error, Result};
use crate::tx::Tx;
use crate::tx::idempotency::IdempotencyKey;
use crate::tx::store::Store;
use crate::webhooks::{Webhook, WebhookWithSecret};
use hookstep_core::id::{OrgKey, WebhookId, WebhookKey};
use hookstep_protocol::Secret;
use std::time::Duration;

/// Marks a secret in no special form. Every other starts with `wh`.
const AS_TEXT: &str = "text:";

pub type Secrets = Rotating<Secret>;

impl Sealable for Secret {
    fn written(&self) -> String {
        [if self.is_text() { AS_TEXT } else { "" }, self.expose()].concat()
    }

    fn read(text: String) -> Option<Self> {
        text.strip_prefix(AS_TEXT).map_or_else(|| text.parse(), Secret::from_text).ok()
    }
}

impl Secrets {
    pub(crate) fn public_key(&self) -> Option<String> {
        Some(self.present()?.public_key()?.to_string())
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
                secrets.revoke_previous();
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
        let previous_expires_at = secrets.previous_expires_at();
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
