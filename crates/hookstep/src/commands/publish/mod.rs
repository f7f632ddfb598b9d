//! `hookstep publish`: one event from flags, or many from JSON Lines.

mod event;
mod lines;
mod sender;
mod stream;

use crate::exit;
use crate::flags::{count, path, trimmed};
use crate::remote::{self, Remote};
use anyhow::Result;
use hookstep_core::event::EventType;
use sender::Sender;
use std::io::{IsTerminal, stdin};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The type of one event, such as invoice.paid
    #[arg(id = "type", value_name = "TYPE", value_parser = trimmed::<EventType>)]
    event_type: Option<EventType>,

    #[command(flatten)]
    members: event::Members,

    /// Publish JSON Lines, one event a line; `-` is standard input, the default without a TYPE
    #[arg(long, conflicts_with_all = ["type", "members"], value_parser = path)]
    file: Option<PathBuf>,

    /// Start at this line, to go on after a failure
    #[arg(long, value_name = "N", default_value = "1", conflicts_with = "type", value_parser = count::<{ u32::MAX }>)]
    from_line: u32,

    /// How often to send a request when the server is busy or out of reach
    #[arg(long, value_name = "N", default_value = "6", value_parser = count::<1000>)]
    tries: u32,

    #[command(flatten)]
    remote: remote::Args,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    if args.event_type.is_none() && args.file.is_none() && stdin().is_terminal() {
        exit::wrong_usage("give an event's type, or JSON Lines with --file or through a pipe");
    }
    let sender = Sender::new(Remote::new(args.remote)?, args.tries);
    match args.event_type {
        Some(event_type) => event::publish(&sender, event_type, args.members, args.json).await,
        None => {
            stream::publish(&sender, &args.file.unwrap_or_else(|| "-".into()), args.from_line.into(), args.json).await
        }
    }
}
