//! `hookstep listen`: real, signed deliveries on a machine with no public address, made from the feed.

use crate::flags::{Hidden, http_url, patterns, trimmed};
use crate::keys::{self, Keys};
use crate::provider::Sender;
use crate::{remote, signals};
use anyhow::{Context, Result};
use hookstep_core::{extras::SourceHeaders, options::Headers, pattern::Pattern, provider::Recipe, time::Timestamp};
use hookstep_inbox::{Feed, FeedError, Forwarder, Outgoing, one_line, print};
use hookstep_protocol::Secret;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::time::Duration;
use tokio::sync::mpsc;
use url::Url;

const WAIT: Duration = Duration::from_secs(25);
const RECONNECT_AFTER: Duration = Duration::from_secs(1);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_WAITING_LINES: usize = 1024;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    remote: remote::Args,

    /// Only these types, such as card.*; may be repeated [default: all]
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    events: Vec<Pattern>,

    /// Start at this time [default: now]
    #[arg(long, value_name = "TIME")]
    since: Option<Timestamp>,

    /// Send each event here as a delivery [default: print each event]
    #[arg(long, value_name = "URL", value_parser = Hidden(http_url))]
    forward_to: Option<Url>,

    /// Sign with this secret; may be repeated [default: made and printed]
    #[arg(long, env = "HOOKSTEP_SECRET", hide_env_values = true, value_parser = Hidden(trimmed::<String>))]
    secret: Vec<String>,

    #[command(flatten)]
    sender: Sender,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let (lines, waiting_lines) = mpsc::channel(MAX_WAITING_LINES);
    tokio::select! {
        () = signals::interrupted()? => Ok(()),
        failed = follow(args, &lines) => failed,
        failed = print_all(waiting_lines) => failed,
    }
}

async fn print_all(mut lines: mpsc::Receiver<String>) -> Result<()> {
    while let Some(line) = lines.recv().await {
        print(line.into()).await?;
    }
    Ok(())
}

async fn follow(args: Args, lines: &mpsc::Sender<String>) -> Result<()> {
    let recipe = args.sender.recipe();
    let secrets = keys::secrets(&args.secret, recipe.as_ref()).unwrap_or_else(|cause| Keys::refuse(cause));
    let key = args.remote.key();
    let org = args.remote.one_org();
    let feed = Feed::new(args.remote.url, key, org, patterns(args.events)?.as_ref())?;
    let end = feed.end().await?.next_cursor;
    let mut cursor = end.filter(|_| args.since.is_none());
    let mut courier = args.forward_to.map(|url| Courier::new(url, recipe, secrets, lines.clone())).transpose()?;
    tracing::info!("following the feed");

    let (mut sequence, mut is_connected) = (0, true);
    loop {
        match feed.page(args.since, cursor.as_deref(), WAIT).await {
            Ok(page) => {
                for event in page.data {
                    sequence += 1;
                    match &mut courier {
                        Some(courier) => courier.deliver(&event, sequence).await?,
                        None => print(one_line(event.get().as_bytes(), false)).await?,
                    }
                }
                (cursor, is_connected) = (page.next_cursor.or(cursor), true);
            }
            Err(FeedError::CursorExpired) if cursor.take().is_some() => {
                tracing::warn!("some events expired before they were read; going on from the oldest");
            }
            // The URL has worked, so an answer that is not the feed's comes from something in between.
            Err(error @ (FeedError::Unreachable(_) | FeedError::Foreign(_))) => {
                if std::mem::take(&mut is_connected) {
                    tracing::warn!("{error}; trying again");
                }
                tokio::time::sleep(RECONNECT_AFTER).await;
            }
            Err(error) => return Err(error.into()),
        }
    }
}

/// Makes deliveries, and prints a line about each. A full standard output costs such lines, and holds up no delivery.
struct Courier {
    forwarder: Forwarder,
    /// Whether to send an event as its provider did.
    is_unwrapping: bool,
    lines: mpsc::Sender<String>,
    dropped_lines: u64,
}

impl Courier {
    fn new(url: Url, recipe: Option<Recipe>, mut secrets: Vec<Secret>, lines: mpsc::Sender<String>) -> Result<Self> {
        if secrets.is_empty() {
            let secret = Secret::generate()?;
            lines.try_send(format!("Signing secret: {}\n", secret.expose()))?;
            secrets.push(secret);
        }
        let is_unwrapping = recipe.is_some();
        let forwarder = Forwarder::new(url, recipe.unwrap_or_default(), secrets, &Headers::default())?;
        Ok(Self { forwarder, is_unwrapping, lines, dropped_lines: 0 })
    }

    async fn deliver(&mut self, event: &RawValue, sequence: u64) -> Result<()> {
        let event: Body = serde_json::from_str(event.get()).context("the feed gave something that is not an event")?;
        let event = Body { sequence, payload: "full", ..event };
        let body = if self.is_unwrapping { event.data.get().to_owned() } else { serde_json::to_string(&event)? }.into();
        let (id, r#type, source_headers) =
            (&event.id, &event.r#type, event.source_headers.as_ref().filter(|_| self.is_unwrapping));
        let outgoing =
            Outgoing { id, r#type, attempt: 1, stale: false, sequence: Some(sequence), body, source_headers };
        let mut is_waiting = false;
        let answer = loop {
            match self.forwarder.send(outgoing.clone(), ANSWER_TIMEOUT).await {
                Err(error) if error.is_refused() => {
                    if !std::mem::replace(&mut is_waiting, true) {
                        tracing::warn!("{error}; waiting for the application, with nothing dropped");
                    }
                    tokio::time::sleep(RECONNECT_AFTER).await;
                }
                answer => break answer.map_or_else(|error| error.to_string(), |(answer, _)| answer.to_string()),
            }
        };
        if self.lines.try_send(format!("{sequence}  {type}  {id}  {answer}\n")).is_err() {
            self.dropped_lines += 1;
            if self.dropped_lines.is_power_of_two() {
                tracing::warn!(dropped = self.dropped_lines, "nobody reads standard output, so its lines are dropped");
            }
        }
        Ok(())
    }
}

/// Read as an event of the feed, and written as the body of a delivery, in that body's order.
#[derive(Deserialize, Serialize)]
struct Body<'a> {
    id: String,
    r#type: String,
    created_at: String,
    org_id: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    org_slug: Option<String>,
    api_version: String,
    #[serde(skip_deserializing)]
    sequence: u64,
    #[serde(borrow)]
    object: &'a RawValue,
    #[serde(skip_serializing_if = "Option::is_none")]
    source_headers: Option<SourceHeaders>,
    #[serde(skip_deserializing)]
    payload: &'static str,
    #[serde(borrow)]
    data: &'a RawValue,
    #[serde(skip_deserializing)]
    test: bool,
}
