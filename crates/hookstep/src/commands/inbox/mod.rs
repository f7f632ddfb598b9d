//! `hookstep inbox`: checking and mending an inbox, also while it runs.

mod replay;
mod show;
mod status;

use super::receive::Folder;
use crate::flags::{count, path, patterns, positive_duration, time_or_age, trimmed};
use crate::{exit, output};
use anyhow::{Result, anyhow};
use hookstep_core::{pattern::Pattern, time::Timestamp};
use hookstep_inbox::{Admin, Entry, Selection, Status};
use serde_json::json;
use std::{path::PathBuf, time::Duration};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,

    #[command(flatten)]
    folder: Folder,

    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Say whether all is well, and if not, what mends it; exits with 1 if it is not
    Status {
        /// How long an event may wait
        #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = positive_duration)]
        max_age: Duration,
    },
    /// Show pending events in their order, then the newest finished ones
    List {
        #[command(flatten)]
        filters: Filters,

        /// The most events to show
        #[arg(long, value_name = "N", default_value = "50", value_parser = count::<1_000_000_000>)]
        limit: u32,
    },
    /// Show an event's body, where it came from, and its attempts
    Show {
        #[arg(value_parser = trimmed::<String>)]
        id: String,
    },
    /// Make a pending event due at once, or hand a finished one on again
    Retry {
        #[arg(value_parser = trimmed::<String>)]
        id: String,
    },
    /// Give up on a pending or failed event
    Skip {
        #[arg(value_parser = trimmed::<String>)]
        id: String,
    },
    /// Hand events on again, oldest first; by default all that are handled or failed
    Replay(replay::Args),
    /// Copy one instant of the inbox to a folder that `receive --data-dir` opens
    Backup {
        /// A folder that holds no inbox yet
        #[arg(long, value_name = "DIR", value_parser = path)]
        to: PathBuf,
    },
}

#[derive(clap::Args)]
struct Filters {
    /// Only events that are pending, handled, failed, skipped, ignored or dropped; may be repeated
    #[arg(long, value_delimiter = ',', value_parser = status_named)]
    status: Vec<Status>,

    /// Only those created at this time or later; a duration such as 7d means so long ago
    #[arg(long, value_name = "TIME", value_parser = time_or_age)]
    since: Option<Timestamp>,

    /// Only those created before this time
    #[arg(long, value_name = "TIME", value_parser = time_or_age)]
    until: Option<Timestamp>,

    /// Only these types, such as card.*; may be repeated
    #[arg(long = "type", value_name = "PATTERN", value_delimiter = ',', value_parser = trimmed::<Pattern>)]
    types: Vec<Pattern>,

    /// Only those about this object
    #[arg(long, value_name = "[TYPE:]ID", value_parser = trimmed::<String>)]
    object: Option<String>,
}

impl TryFrom<Filters> for Selection {
    type Error = anyhow::Error;

    fn try_from(Filters { status, since, until, types, object }: Filters) -> Result<Self> {
        if let Some((since, until)) = since.zip(until).filter(|(since, until)| since >= until) {
            return Err(exit::wrong_setting(anyhow!(
                "--since {since} is not before --until {until}, so nothing could match"
            )));
        }
        Ok(Self { statuses: status, since, until, types: patterns(types)?, object })
    }
}

fn status_named(text: &str) -> Result<Status, String> {
    let found = Status::ALL.into_iter().find(|status| status.as_str().eq_ignore_ascii_case(text.trim()));
    found.ok_or_else(|| format!("must be one of {}", Status::ALL.map(Status::as_str).join(", ")))
}

pub(crate) async fn run(Args { action, folder, json }: Args) -> Result<()> {
    let mut inbox = Admin::open(&folder.data_dir)?;
    let changed = match action {
        Action::Retry { id } => inbox.retry(&id)?,
        Action::Skip { id } => inbox.skip(&id)?,
        Action::Status { max_age } => return status::run(&inbox, &folder.data_dir, max_age, json),
        Action::Show { id } if json => return output::json(&inbox.show(&id)?),
        Action::Show { id } => return show::print(&inbox.show(&id)?),
        Action::Replay(args) => return replay::run(&mut inbox, args, json).await,
        Action::List { filters, limit } if json => return output::json_list(inbox.list(filters.try_into()?, limit)),
        Action::List { filters, limit } => {
            let headings =
                ["ID", "TYPE", "OBJECT", "CREATED", "STATUS", "RECEIVED", "ATTEMPTS", "NEXT ATTEMPT", "ERROR"];
            output::try_table(headings, inbox.list(filters.try_into()?, limit).map(|entry| entry.map(row)))?;
            return output::line(format_args!("\n{} pending", inbox.backlog()?));
        }
        Action::Backup { to } => {
            let (bytes, to) = (inbox.backup(&to)?, to.display().to_string());
            return match json {
                true => output::json(&json!({"to": to, "bytes": bytes})),
                false => output::line(format_args!(
                    "Copied {bytes} bytes. To use the copy: hookstep receive --data-dir {}",
                    word(&to)
                )),
            };
        }
    };
    if json { output::json(&changed) } else { output::line(format_args!("{} is {}", changed.id, changed.status)) }
}

fn row(entry: Entry) -> [String; 9] {
    let (object, status) = (object_of(&entry), status_of(&entry));
    [
        entry.id,
        entry.r#type,
        object,
        entry.created_at.map(output::time).unwrap_or_default(),
        status,
        output::time(entry.received_at),
        entry.attempts.to_string(),
        entry.next_attempt_at.map(output::time).unwrap_or_default(),
        entry.error.unwrap_or_default(),
    ]
}

/// As `--object` takes it.
fn object_of(entry: &Entry) -> String {
    entry.object.as_ref().map(|object| format!("{}:{}", object.r#type, object.id)).unwrap_or_default()
}

fn status_of(entry: &Entry) -> String {
    if entry.stale { format!("{} (stale)", entry.status) } else { entry.status.clone() }
}

/// For a command that someone will paste into a shell, with text that a sender chose.
fn word(text: &str) -> String {
    shlex::try_quote(text).map_or_else(|_| "ID".into(), Into::into)
}

/// Others wrote this text, and a terminal would obey its control characters.
fn harmless(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}
