//! Publishing one event that flags describe.

use super::sender::{Sender, Unconfirmed};
use crate::flags::{Hidden, trimmed};
use crate::{output, signals};
use anyhow::{Result, bail};
use hookstep_core::event::{Data, EventType, Object};
use hookstep_core::id::EventId;
use indicatif::ProgressBar;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(clap::Args, Serialize)]
#[group(id = "members", requires = "type")]
pub(super) struct Members {
    /// Any JSON value, delivered byte for byte [default: {}]
    #[arg(long, value_name = "JSON", allow_negative_numbers = true, value_parser = Hidden(data))]
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Data>,

    /// The thing that the event is about, such as invoice:7
    #[arg(long, value_name = "TYPE:ID", value_parser = object)]
    object: Option<Object>,

    /// Deliver it also to the webhooks of this channel; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = trimmed::<String>)]
    channels: Vec<String>,

    /// The version of the data's format [default: the server's]
    #[arg(long, value_name = "VERSION", value_parser = trimmed::<String>)]
    api_version: Option<String>,

    /// Publishing the same key again answers with the first event, and stores nothing
    #[arg(long, value_name = "KEY", value_parser = trimmed::<String>)]
    idempotency_key: Option<String>,
}

#[derive(Serialize)]
struct Event {
    r#type: EventType,
    #[serde(flatten)]
    members: Members,
}

#[derive(Deserialize, Serialize)]
struct Receipt {
    id: EventId,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

fn data(text: &str) -> Result<Data, String> {
    serde_json::from_str(text).map_err(|error| format!(r#"{error}; write JSON, quoted like '{{"total":42}}'"#))
}

/// Parts at the first colon, since ids such as URNs hold more.
fn object(text: &str) -> Result<Object, String> {
    match text.split_once(':').map(|(r#type, id)| (r#type.trim(), id.trim())) {
        Some((r#type, id)) if !r#type.is_empty() && !id.is_empty() => {
            Ok(Object { r#type: r#type.into(), id: id.into() })
        }
        _ => Err("write a type and an id, like invoice:7".into()),
    }
}

pub(super) async fn publish(sender: &Sender, r#type: EventType, members: Members, as_json: bool) -> Result<()> {
    let body = serde_json::to_string(&Event { r#type, members })?;
    let bar = ProgressBar::hidden();
    let sent = tokio::select! {
        () = signals::interrupted()? => Err(Unconfirmed::InDoubt("interrupted".into())),
        sent = sender.post::<Receipt>("events", &body, &bar) => sent,
    };
    match sent {
        Ok(receipt) if as_json => output::json(&receipt),
        Ok(receipt) => output::line(receipt.id),
        Err(Unconfirmed::Invalid(cause) | Unconfirmed::NotStored(cause)) => bail!("{cause}\nNothing was published."),
        Err(Unconfirmed::InDoubt(cause)) => bail!(
            "{cause}\nThe event may or may not have been published. Only with --idempotency-key is it safe to repeat."
        ),
    }
}
