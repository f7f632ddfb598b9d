//! A webhook's new secret: asking for one, and showing it.

use crate::flags::{Hidden, secret_text, trimmed};
use crate::remote::reply::text;
use hookstep_protocol::Secret;
use serde::{Serialize, Serializer};
use serde_json::Value;

/// The flags, and also members of the request.
#[derive(clap::Args, Serialize)]
pub(super) struct NewSecret {
    /// Sign with this secret, or with this Ed25519 key [default: made by the server]
    #[arg(long, value_parser = Hidden(trimmed::<Secret>))]
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "exposed")]
    secret: Option<Secret>,

    /// Or with this text in no special form, of 8 to 256 characters
    #[arg(long, env = "HOOKSTEP_SECRET_TEXT", hide_env_values = true, value_name = "TEXT")]
    #[arg(conflicts_with = "secret", value_parser = Hidden(secret_text))]
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "exposed")]
    secret_text: Option<Secret>,

    /// What the server is to make; with ed25519 the receiver needs only a public key
    #[arg(long, value_name = "TYPE", value_parser = ["hmac", "ed25519"])]
    #[serde(skip_serializing_if = "Option::is_none")]
    secret_type: Option<String>,
}

fn exposed<S: Serializer>(secret: &Option<Secret>, serializer: S) -> Result<S::Ok, S::Error> {
    secret.as_ref().map(Secret::expose).serialize(serializer)
}

pub(super) fn shown(webhook: &Value) -> String {
    match webhook.get("public_key") {
        Some(key) => format!("Public key: {}\nEndpoint id: {}", text(key), text(&webhook["endpoint_id"])),
        None => format!("Signing secret: {}\nKeep it now: it is not shown again.", text(&webhook["secret"])),
    }
}
