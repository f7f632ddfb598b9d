//! `hookstep outbox`: publishes the rows that an application commits to a table of its own database.
//!
//! A row is published under its own idempotency key and only then deleted, so a crash at any point loses and doubles
//! nothing.

mod table;

use crate::flags::{Hidden, trimmed};
use crate::logging::Logging;
use crate::remote::{self, Failure, Remote};
use crate::{output, signals};
use anyhow::{Result, bail};
use hookstep_store::DatabaseUrl;
use reqwest::StatusCode;
use serde::de::IgnoredAny;
use serde_json::json;
use std::time::Duration;
use table::{Row, Turn};
use tokio::time::{sleep, timeout};
use tokio_postgres::error::SqlState;

const LOOK_EVERY: Duration = Duration::from_millis(100);
const AFTER_A_FAULT: Duration = Duration::from_secs(1);
const LONGEST_TURN: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The application's PostgreSQL database
    #[arg(long, env = "HOOKSTEP_SOURCE_URL", value_name = "URL", hide_env_values = true)]
    #[arg(required_unless_present = "print_sql", value_parser = Hidden(trimmed::<DatabaseUrl>))]
    source_url: Option<DatabaseUrl>,

    #[command(flatten)]
    remote: remote::Args,

    /// Print the definition of the table hookstep_outbox, and exit
    #[arg(long)]
    print_sql: bool,

    #[command(flatten)]
    pub logging: Logging,
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(transparent)]
    Server(#[from] Failure),
    #[error(transparent)]
    Database(#[from] hookstep_store::Error),
    #[error("the database has no table hookstep_outbox; `hookstep outbox --print-sql` prints its definition")]
    NoTable,
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        if error.code() == Some(&SqlState::UNDEFINED_TABLE) { Self::NoTable } else { Self::Database(error.into()) }
    }
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let Some(source) = args.source_url.filter(|_| !args.print_sql) else {
        return output::line(table::DEFINITION.trim_end());
    };
    let remote = Remote::new(args.remote)?;
    let relay = async {
        loop {
            match relay(&source, &remote).await {
                Err(fault @ (Fault::NoTable | Fault::Server(Failure::Refused(..)))) => bail!(fault),
                Err(fault) => tracing::warn!("{fault}; trying again"),
                Ok(()) => tracing::warn!("a turn took too long; connecting again"),
            }
            sleep(AFTER_A_FAULT).await;
        }
    };
    tokio::select! {
        () = signals::stop_requested()? => Ok(()),
        failed = relay => failed,
    }
}

/// Goes on for as long as one connection to the database does.
async fn relay(source: &DatabaseUrl, remote: &Remote) -> Result<(), Fault> {
    let mut client = source.connect().await?;
    check_access(remote).await?;
    tracing::info!("relaying the outbox");
    while let Ok(had_rows) = timeout(LONGEST_TURN, take_turn(&mut client, remote)).await {
        if !had_rows? {
            sleep(LOOK_EVERY).await;
        }
    }
    Ok(())
}

/// An empty batch is refused as invalid only once the URL and the key have passed.
async fn check_access(remote: &Remote) -> Result<(), Failure> {
    match remote.post::<IgnoredAny>("events/batch", r#"{"events":[]}"#).await {
        Ok(_) | Err(Failure::Refused(StatusCode::UNPROCESSABLE_ENTITY, _)) => Ok(()),
        Err(failure) => Err(failure),
    }
}

async fn take_turn(client: &mut tokio_postgres::Client, remote: &Remote) -> Result<bool, Fault> {
    let Some(turn) = Turn::take(client).await? else { return Ok(false) };
    let rows = turn.waiting().await?;
    if rows.is_empty() {
        return Ok(false);
    }
    // One organisation may go by two names, so only neighbours can share a batch without losing their order.
    for run in rows.chunk_by(|a, b| a.org == b.org) {
        if refusal(remote, run).await?.is_none() {
            continue;
        }
        check_access(remote).await?;
        for row in run {
            if let Some(reason) = refusal(remote, std::slice::from_ref(row)).await? {
                check_access(remote).await?;
                tracing::warn!(id = row.id, "a row was refused, and stays with the reason in its column `error`");
                turn.refuse(row, &reason.replace("events[0].", "")).await?;
            }
        }
    }
    turn.finish(&rows).await?;
    Ok(true)
}

/// Publishes rows of one organisation: all of them, or none for the reason returned.
async fn refusal(remote: &Remote, rows: &[Row]) -> Result<Option<String>, Failure> {
    let mut remote = remote.clone();
    match rows.first().and_then(|row| row.org.as_deref()).map(|org| org.trim().parse()) {
        Some(Err(cause)) => return Ok(Some(format!("org: {cause}"))),
        Some(Ok(org)) => remote.org = Some(org),
        None => {}
    }
    let Some(events) = rows.iter().map(event).collect::<Option<Vec<_>>>() else {
        return Ok(Some("data: is over 16 MiB".into()));
    };
    match remote.post::<IgnoredAny>("events/batch", format!(r#"{{"events":[{}]}}"#, events.join(","))).await {
        Ok(_) => Ok(None),
        Err(Failure::Refused(_, reason)) => Ok(Some(reason)),
        Err(failure) => Err(failure),
    }
}

/// `data` is put in as the text that it is.
fn event(Row { key, r#type, object, data, .. }: &Row) -> Option<String> {
    let object = (*object != (None, None)).then(|| json!({"type": object.0, "id": object.1}));
    let (r#type, object, data) = (json!(r#type), json!(object), data.as_ref()?);
    Some(format!(r#"{{"idempotency_key":"outbox:{key}","type":{type},"object":{object},"data":{data}}}"#))
}
