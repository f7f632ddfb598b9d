//! The `hookstep` binary: flags and wiring, with one file for each command.

mod commands;
mod flags;
mod http;
mod input;
mod output;
mod remote;
mod signals;

use clap::{CommandFactory, FromArgMatches, Parser};
use std::io::{self, IsTerminal, stderr};
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Webhooks in strict order, losing nothing.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Take events over HTTP, store them, and deliver them to webhooks
    Serve(Box<commands::serve::Args>),
    /// Move a stopped SQLite store to an empty PostgreSQL database
    Migrate(commands::migrate::Args),
    /// Publish one event, or JSON Lines from a file or standard input
    Publish(commands::publish::Args),
    /// List, add, test, pause and resume webhooks, and show their deliveries
    Webhooks(Box<commands::webhooks::Args>),
    /// Publish the rows that an application commits to its outbox table
    Outbox(commands::outbox::Args),
    /// Take deliveries, store each event once, and hand it to an application
    Receive(Box<commands::receive::Args>),
    /// Show and unblock the inbox of `receive`
    Inbox(commands::inbox::Args),
    /// Follow a server's feed, and deliver its events to a local URL
    Listen(commands::listen::Args),
    /// Check the signature of a saved delivery
    Verify(commands::verify::Args),
    /// Print the headers that sign a body
    Sign(commands::sign::Args),
    /// Print a shell's completion script
    Completions(commands::completions::Args),
}

fn main() -> ExitCode {
    let matches = flags::ignore_empty_variables(Command::command()).get_matches();
    let command = Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    tracing_subscriber::fmt().with_writer(stderr).with_ansi(stderr().is_terminal()).with_target(false).init();
    let result = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let result = runtime.block_on(run(command));
        // A name lookup or a write to a full pipe cannot be interrupted, and must not hold up the exit.
        runtime.shutdown_background();
        result
    });
    match result {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever read the output, `head` for one, has all that it wanted.
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Serve(args) => commands::serve::run(*args).await,
        Command::Migrate(args) => commands::migrate::run(args).await,
        Command::Publish(args) => commands::publish::run(args).await,
        Command::Webhooks(args) => commands::webhooks::run(*args).await,
        Command::Outbox(args) => commands::outbox::run(args).await,
        Command::Receive(args) => commands::receive::run(*args).await,
        Command::Inbox(args) => commands::inbox::run(args),
        Command::Listen(args) => commands::listen::run(args).await,
        Command::Verify(args) => commands::verify::run(args),
        Command::Sign(args) => commands::sign::run(args),
        Command::Completions(args) => commands::completions::run(args, Command::command()),
    }
}
