//! `hookstep recoveries`: resending exactly what webhooks have missed.

use crate::flags::{time_or_age, trimmed};
use crate::output;
use crate::remote::{self, Remote, reply::text};
use anyhow::Result;
use hookstep_core::id::{RecoveryId, WebhookRef};
use hookstep_core::time::Timestamp;
use reqwest::Method;
use serde::Serialize;
use serde_json::Value;
use std::time::{Duration, Instant};

const LOOK_EVERY: Duration = Duration::from_millis(250);
const TELL_EVERY: Duration = Duration::from_secs(2);

pub(crate) type Args = remote::Command<Action>;

#[derive(clap::Subcommand)]
pub(crate) enum Action {
    /// Queue the undelivered events of a range, in one organisation or with --org '*' in all
    Start(Orders),
    /// Say how far a recovery has come
    Show(Named),
    /// Stop a recovery; what it has queued stays queued
    Cancel(Named),
}

#[derive(clap::Args)]
pub(crate) struct Named {
    /// The recovery's id, as `start` printed it
    #[arg(value_parser = trimmed::<RecoveryId>)]
    id: RecoveryId,
}

/// The flags, and also the request's body.
#[derive(clap::Args, Serialize)]
pub(crate) struct Orders {
    /// The events created at this time or later; a duration such as 12h means so long ago
    #[arg(long = "since", value_name = "TIME", value_parser = time_or_age)]
    created_since: Timestamp,

    /// Only those created before this time
    #[arg(long = "before", value_name = "TIME", value_parser = time_or_age)]
    created_before: Option<Timestamp>,

    /// Only this webhook
    #[arg(long = "webhook", value_name = "ID", value_parser = trimmed::<WebhookRef>)]
    webhook_id: Option<WebhookRef>,

    /// Only count the events
    #[arg(long)]
    dry_run: bool,

    /// Also resume the webhooks that were paused for failures, and make waiting retries due
    #[arg(long)]
    resume: bool,

    /// Send nothing, and stop counting these events
    #[arg(long, conflicts_with = "resume")]
    dismiss: bool,
}

pub(crate) async fn run(Args { action, remote, json }: Args) -> Result<()> {
    let remote = &Remote::spanning(remote)?;
    let recovery = match action {
        Action::Start(orders) => {
            let reply: Value = remote.post("recoveries", serde_json::to_string(&orders)?).await?;
            if orders.dry_run {
                return if json { output::json(&reply) } else { print_preview(&reply) };
            }
            follow(remote, text(&reply["id"]).parse()?).await?
        }
        Action::Show(Named { id }) => call(remote, Method::GET, id).await?,
        Action::Cancel(Named { id }) => {
            call(remote, Method::DELETE, id).await?;
            call(remote, Method::GET, id).await?
        }
    };
    if json { output::json(&recovery) } else { print(&recovery) }
}

async fn call(remote: &Remote, method: Method, id: RecoveryId) -> Result<Value> {
    Ok(remote.call(method, &format!("recoveries/{id}"), String::new()).await?)
}

async fn follow(remote: &Remote, id: RecoveryId) -> Result<Value> {
    let mut told_at = Instant::now();
    loop {
        let recovery = call(remote, Method::GET, id).await?;
        if recovery["status"] != "running" {
            return Ok(recovery);
        }
        if told_at.elapsed() >= TELL_EVERY {
            told_at = Instant::now();
            tracing::info!(
                "{id} has queued {} events so far, and goes on if this command ends",
                text(&recovery["queued"])
            );
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

fn print_shortfalls(webhooks: &Value) -> Result<()> {
    let row = |one: &Value| ["webhook_id", "org_id", "status", "undelivered"].map(|member| text(&one[member]));
    output::table(["WEBHOOK", "ORG", "STATUS", "UNDELIVERED"], webhooks.as_array().into_iter().flatten().map(row))
}

fn print_preview(preview: &Value) -> Result<()> {
    print_shortfalls(&preview["webhooks"])?;
    output::line(format_args!("\n{} undelivered in all.", text(&preview["undelivered"])))
}

fn print(recovery: &Value) -> Result<()> {
    let [id, status, queued, delivered, dismissed] =
        ["id", "status", "queued", "delivered", "dismissed"].map(|member| text(&recovery[member]));
    output::line(format_args!(
        "{id} is {status}: {queued} queued, {delivered} delivered so far, {dismissed} dismissed."
    ))?;
    if recovery["left_out"][0].is_null() {
        return Ok(());
    }
    output::line("\nThese are disabled, and were left out. Resume each, and recover again:")?;
    print_shortfalls(&recovery["left_out"])
}
