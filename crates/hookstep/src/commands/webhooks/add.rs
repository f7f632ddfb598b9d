//! `hookstep webhooks add` and `edit`.

use super::credentials::{OAuth2, Tls};
use super::secret::{self, NewSecret};
use crate::flags::{Hidden, count, header, trimmed};
use crate::remote::reply::text;
use crate::{exit, input, output, remote::Remote};
use anyhow::{Result, anyhow};
use hookstep_core::id::{Uid, WebhookId};
use hookstep_core::options::{MaxEvents, MaxWaitMs, Ordering, RetrySchedule, SigningScheme, TimeoutSeconds};
use hookstep_core::pattern::Pattern;
use reqwest::Method;
use serde::{Serialize, Serializer, ser::Error};
use serde_json::{Number, Value, value::RawValue};
use std::collections::BTreeMap;

const CLEARABLE: [&str; 14] = [
    "description",
    "uid",
    "metadata",
    "channels",
    "signing",
    "filter",
    "batch",
    "retry-schedule",
    "timeout-seconds",
    "rate-limit",
    "headers",
    "oauth2",
    "tls",
    "transformation",
];

/// The flags, and also the request's body. What was not given is left out, so the server's defaults apply.
#[derive(clap::Args, Serialize)]
pub(crate) struct NewWebhook {
    /// Where to deliver
    #[arg(value_name = "URL", value_parser = trimmed::<String>)]
    #[serde(rename = "url")]
    destination: String,

    /// The types to deliver, such as invoice.paid or 'invoice.*'; may be repeated
    #[arg(long, value_name = "PATTERN", default_value = "*", value_delimiter = ',', value_parser = trimmed::<Pattern>)]
    events: Vec<Pattern>,

    #[command(flatten)]
    #[serde(flatten)]
    secret: NewSecret,

    #[command(flatten)]
    #[serde(flatten)]
    settings: Settings,
}

/// What `add` and `edit` share.
#[derive(clap::Args, Serialize)]
pub(super) struct Settings {
    /// What the webhook is for
    #[arg(long, value_name = "TEXT")]
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,

    /// Your own name for it, which works wherever its id does
    #[arg(long, value_name = "NAME", value_parser = trimmed::<Uid>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    uid: Option<Uid>,

    /// Your own notes on it: '{"team":"billing"}'
    #[arg(long, value_name = "JSON", value_parser = json)]
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Option<Box<RawValue>>,

    /// Deliver only events that have one of these channels; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = trimmed::<String>)]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    channels: Vec<String>,

    /// The body: the event with its data or without, the data alone, or CloudEvents [default: full]
    #[arg(long, value_parser = ["full", "thin", "data", "cloudevents"])]
    #[serde(skip_serializing_if = "Option::is_none")]
    payload: Option<String>,

    /// Sign in this scheme, such as standard:svix or hex:X-Hub-Signature-256; may be repeated [default: the usual headers]
    #[arg(long, value_name = "SCHEME[:HEADER]", value_delimiter = ',', value_parser = trimmed::<SigningScheme>)]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    signing: Vec<SigningScheme>,

    /// What a failing event holds up: all later ones, those about its object, or none [default: strict]
    #[arg(long, value_name = "strict|object|none", value_parser = trimmed::<Ordering>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    ordering: Option<Ordering>,

    /// Requests at once; above 1, the default ordering is object [default: 1 in strict order, else 16]
    #[arg(long, value_name = "N", value_parser = count::<64>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    max_in_flight: Option<u32>,

    #[command(flatten)]
    #[serde(skip_serializing_if = "Option::is_none")]
    batch: Option<Batch>,

    /// The waits between attempts, such as 5s,5m, or none [default: the server's]
    #[arg(long, value_name = "WAITS", value_parser = trimmed::<RetrySchedule>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_schedule: Option<RetrySchedule>,

    /// How long the receiver has to answer, from 1 to 60 [default: the server's]
    #[arg(long, value_name = "N", value_parser = trimmed::<TimeoutSeconds>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    timeout_seconds: Option<TimeoutSeconds>,

    /// Keep trying after a pause for failures, and resume at a success
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = clap::builder::BoolishValueParser::new())]
    #[serde(skip_serializing_if = "Option::is_none")]
    auto_resume: Option<bool>,

    /// The most attempts a second
    #[arg(long, value_name = "N", value_parser = trimmed::<Number>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    rate_limit: Option<Number>,

    /// JSON Pointers into the event, each with the values that pass: '{"/data/space":["hr","it"]}'
    #[arg(long, value_name = "JSON", value_parser = json)]
    #[serde(skip_serializing_if = "Option::is_none")]
    filter: Option<Box<RawValue>>,

    /// A header to send with every delivery; may be repeated
    #[arg(long = "header", short = 'H', value_name = "NAME: VALUE", value_parser = Hidden(header))]
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "by_name")]
    headers: Vec<(String, String)>,

    /// JavaScript that reshapes each delivery
    #[arg(long, value_name = "FILE", value_parser = input::text)]
    #[serde(skip_serializing_if = "Option::is_none")]
    transformation: Option<String>,

    #[command(flatten)]
    #[serde(skip_serializing_if = "Option::is_none")]
    oauth2: Option<OAuth2>,

    #[command(flatten)]
    #[serde(skip_serializing_if = "Option::is_none")]
    tls: Option<Tls>,
}

#[derive(clap::Args, Serialize)]
pub(crate) struct Changes {
    /// Where to deliver from now on
    #[arg(long, value_name = "URL", value_parser = trimmed::<String>)]
    #[serde(rename = "url", skip_serializing_if = "Option::is_none")]
    destination: Option<String>,

    /// The types to deliver from now on; may be repeated
    #[arg(long, value_name = "PATTERN", value_delimiter = ',', value_parser = trimmed::<Pattern>)]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    events: Vec<Pattern>,

    /// Put a setting back to its default; may be repeated
    #[arg(long, value_name = "SETTING", value_delimiter = ',')]
    #[arg(value_parser = CLEARABLE)]
    #[serde(flatten, serialize_with = "as_nulls")]
    clear: Vec<String>,

    #[command(flatten)]
    #[serde(flatten)]
    settings: Settings,
}

#[derive(clap::Args, Serialize)]
struct Batch {
    /// Send batches of up to so many events, from 2 to 1000, in strict order
    #[arg(long = "batch-max-events", value_name = "N", value_parser = trimmed::<MaxEvents>, required = false)]
    max_events: MaxEvents,

    /// How long a batch may wait to fill [default: 0]
    #[arg(long = "batch-max-wait-ms", value_name = "N", value_parser = trimmed::<MaxWaitMs>, requires = "max_events")]
    #[serde(skip_serializing_if = "Option::is_none")]
    max_wait_ms: Option<MaxWaitMs>,
}

pub(super) fn json(text: &str) -> Result<Box<RawValue>, String> {
    serde_json::from_str(text).map_err(|error| format!("is not JSON: {error}"))
}

fn as_nulls<S: Serializer>(names: &[String], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(names.iter().map(|name| (name.replace('-', "_"), ())))
}

fn by_name<S: Serializer>(headers: &[(String, String)], serializer: S) -> Result<S::Ok, S::Error> {
    let mut by_name = BTreeMap::new();
    for (name, value) in headers {
        if by_name.insert(name, value).is_some() {
            return Err(S::Error::custom(format_args!("--header {name} is given twice; join its values with a comma")));
        }
    }
    by_name.serialize(serializer)
}

pub(super) async fn run(remote: &Remote, webhook: NewWebhook, as_json: bool) -> Result<()> {
    let added: Value = remote.post("webhooks", serde_json::to_string(&webhook)?).await?;
    if as_json {
        return output::json(&added);
    }
    let [id, events] = ["id", "events"].map(|member| text(&added[member]));
    output::line(format_args!("Added {id} for {events}\n{}", secret::shown(&added)))
}

pub(super) async fn edit(remote: &Remote, id: WebhookId, changes: Changes, as_json: bool) -> Result<()> {
    let body = serde_json::to_string(&changes)?;
    if body == "{}" {
        return Err(exit::wrong_setting(anyhow!("give what is to change; `hookstep webhooks edit --help` lists it")));
    }
    let edited: Value = remote.call(Method::PATCH, &format!("webhooks/{id}"), body).await?;
    if as_json { output::json(&edited) } else { output::line(format_args!("Saved the changes to {id}.")) }
}
