//! `hookstep sign`: the headers that make a file a genuine delivery.

use crate::flags::{Hidden, path, trimmed};
use crate::{input, output};
use anyhow::Result;
use hookstep_core::id::EventId;
use hookstep_protocol::{Secret, sign};
use hookstep_store::now;
use serde_json::value::RawValue;
use std::{collections::HashMap, path::PathBuf};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The signing secret; may be repeated, newest first
    #[arg(long, env = "HOOKSTEP_SECRET", required = true, hide_env_values = true, value_delimiter = ',')]
    #[arg(value_parser = Hidden(trimmed::<Secret>))]
    secret: Vec<Secret>,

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
    let body = input::whole(&args.body)?;
    let id = args.id.or_else(|| id_in(&body)).unwrap_or_else(|| EventId::new(now(), rand::random()).to_string());
    let timestamp = args.timestamp.unwrap_or(now().seconds());
    let signatures = sign(&args.secret, &id, timestamp, &body);
    output::line(format_args!(
        "webhook-id: {id}\nwebhook-timestamp: {timestamp}\nwebhook-signature: {}\nX-KB-Signature: {}",
        signatures.standard, signatures.kb
    ))
}
