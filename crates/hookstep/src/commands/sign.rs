//! `hookstep sign`: the headers that make a file a genuine delivery.

use crate::flags::{path, trimmed};
use crate::keys::Keys;
use crate::{input, output};
use anyhow::Result;
use hookstep_core::id::EventId;
use hookstep_core::options::SigningScheme;
use hookstep_protocol::{Message, Scheme, SecretError, header};
use hookstep_store::now;
use serde_json::value::RawValue;
use std::{collections::HashMap, path::PathBuf};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    keys: Keys,

    /// Sign in this scheme, such as standard:svix or hex:X-Hub-Signature-256; may be repeated [default: the usual headers]
    #[arg(long, value_name = "SCHEME[:HEADER]", value_delimiter = ',', value_parser = trimmed::<SigningScheme>)]
    signing: Vec<SigningScheme>,

    /// The body, whose exact bytes are signed; - is standard input
    #[arg(long, value_name = "FILE", value_parser = path)]
    body: PathBuf,

    /// The event's id [default: the body's own, or a new one]
    #[arg(long, value_parser = id)]
    id: Option<String>,

    /// In seconds since 1970 [default: now]
    #[arg(long, value_name = "UNIX", value_parser = trimmed::<i64>)]
    timestamp: Option<i64>,
}

fn id(text: &str) -> Result<String, &'static str> {
    let is_fit = |id: &&str| !id.is_empty() && !id.contains(char::is_control);
    Some(text.trim()).filter(is_fit).map(str::to_owned).ok_or("must be some text on one line")
}

fn id_in(body: &[u8]) -> Option<String> {
    let members: HashMap<String, &RawValue> = serde_json::from_slice(body).ok()?;
    id(&serde_json::from_str::<String>(members.get("id")?.get()).ok()?).ok()
}

pub(crate) fn run(args: Args) -> Result<()> {
    let secrets = args.keys.secrets(None).unwrap_or_else(|cause| Keys::refuse(cause));
    if secrets.is_empty() {
        Keys::refuse(SecretError::IsPublic)
    }
    if secrets.iter().all(|secret| secret.public_key().is_some())
        && args.signing.iter().any(|it| !it.scheme().is_standard())
    {
        Keys::refuse("an Ed25519 key signs only in the scheme `standard`")
    }
    let body = input::whole(&args.body)?;
    let id = args.id.or_else(|| id_in(&body)).unwrap_or_else(|| EventId::new(now(), rand::random()).to_string());
    let timestamp = args.timestamp.unwrap_or(now().seconds());
    let message = Message::new(&id, timestamp, &body);
    let message = args.keys.endpoint_id.as_ref().map_or(message, |id| message.for_endpoint(id));
    let usual = if args.signing.is_empty() { Scheme::USUAL } else { &[] };
    let schemes = usual.iter().chain(args.signing.iter().map(SigningScheme::scheme));
    let lines = schemes.flat_map(|scheme| scheme.sign(&secrets, &message)).map(|(name, value)| match name {
        header::KB_SIGNATURE => format!("X-KB-Signature: {value}"),
        _ => format!("{name}: {value}"),
    });
    output::line(Vec::from_iter(lines).join("\n"))
}
