//! `hookstep inbox`: showing and unblocking an inbox, also while it runs.

use super::receive::Folder;
use crate::flags::{count, trimmed};
use crate::output;
use anyhow::Result;
use hookstep_inbox::{Admin, Entry, Status};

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
    /// Show pending events in their order, then the newest finished ones
    List {
        /// Only events that are pending, handled, skipped, ignored or dropped
        #[arg(long, value_parser = status)]
        status: Option<Status>,

        /// The most events to show
        #[arg(long, value_name = "N", default_value = "50", value_parser = count::<1_000_000_000>)]
        limit: u32,
    },
    /// Make a pending event due at once, or hand a finished one on again
    Retry {
        #[arg(value_parser = trimmed::<String>)]
        id: String,
    },
    /// Give up on a pending event, so that those behind it go on
    Skip {
        #[arg(value_parser = trimmed::<String>)]
        id: String,
    },
}

fn status(text: &str) -> Result<Status, String> {
    let found = Status::ALL.into_iter().find(|status| status.as_str().eq_ignore_ascii_case(text.trim()));
    found.ok_or_else(|| format!("must be one of {}", Status::ALL.map(Status::as_str).join(", ")))
}

pub(crate) fn run(args: Args) -> Result<()> {
    let mut inbox = Admin::open(&args.folder.data_dir)?;
    let changed = match args.action {
        Action::Retry { id } => inbox.retry(&id)?,
        Action::Skip { id } => inbox.skip(&id)?,
        Action::List { status, limit } if args.json => return output::json_list(inbox.list(status, limit)),
        Action::List { status, limit } => {
            let headings = ["ID", "TYPE", "STATUS", "RECEIVED", "ATTEMPTS", "NEXT ATTEMPT", "ERROR"];
            output::try_table(headings, inbox.list(status, limit).map(|entry| entry.map(row)))?;
            return output::line(format_args!("\n{} pending", inbox.backlog()?));
        }
    };
    if args.json { output::json(&changed) } else { output::line(format_args!("{} is {}", changed.id, changed.status)) }
}

fn row(entry: Entry) -> [String; 7] {
    [
        entry.id,
        entry.r#type,
        if entry.stale { format!("{} (stale)", entry.status) } else { entry.status },
        output::time(entry.received_at),
        entry.attempts.to_string(),
        entry.next_attempt_at.map(output::time).unwrap_or_default(),
        entry.error.unwrap_or_default(),
    ]
}
