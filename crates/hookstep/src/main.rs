//! The `hookstep` binary: flags and wiring, with one file for each command.

mod command_line;
mod commands;
mod exit;
mod flags;
mod http;
mod input;
mod keys;
mod logging;
mod operator_keys;
mod output;
mod panics;
mod provider;
mod remote;
mod signals;
mod telemetry;
mod variables;

use clap::{CommandFactory, Parser};
use std::{io, process::ExitCode};
use tokio::task::spawn_blocking;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Webhooks in strict order, losing nothing.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Take events over HTTP, store them, and deliver them to webhooks
    Serve(Box<commands::serve::Args>),
    /// Copy a SQLite store to a file, while its server runs or not
    Backup(commands::backup::Args),
    /// Put a backup back, and move its numbers past all that receivers have seen
    Restore(commands::restore::Args),
    /// Replace the generated operator key
    OperatorKey(commands::operator_key::Args),
    /// Move a stopped SQLite store to an empty PostgreSQL database
    Migrate(commands::migrate::Args),
    /// Copy endpoints, with their secrets, from another sender
    Import(Box<commands::import::Args>),
    /// Publish one event, or JSON Lines from a file or standard input
    Publish(commands::publish::Args),
    /// Manage webhooks, and show and mend their deliveries
    Webhooks(Box<commands::webhooks::Args>),
    /// Manage the addresses that take other companies' webhooks
    Sources(Box<commands::sources::Args>),
    /// Find an event, explain what became of it, or erase it
    Events(Box<commands::events::Args>),
    /// Resend exactly what webhooks have missed
    Recoveries(Box<commands::recoveries::Args>),
    /// Describe the event types
    Catalog(commands::catalog::Args),
    /// Show the audit log, newest first
    Audit(commands::audit::Args),
    /// Publish the rows that an application commits to its outbox table
    Outbox(commands::outbox::Args),
    /// Take deliveries, store each event once, and hand it to an application
    Receive(Box<commands::receive::Args>),
    /// Check, mend, replay and back up the inbox of `receive`
    Inbox(Box<commands::inbox::Args>),
    /// Follow a server's feed, and deliver its events to a local URL
    Listen(commands::listen::Args),
    /// Check the signature of a saved delivery
    Verify(commands::verify::Args),
    /// Print the headers that sign a body
    Sign(commands::sign::Args),
    /// Print a shell's completion script
    Completions(commands::completions::Args),
}

/// Room to check the deepest data against the most winding schema. Only what is used takes memory.
const STACK_BYTES: usize = 32 << 20;

fn main() -> ExitCode {
    if std::env::args_os().skip(1).eq([hookstep_sandbox::ARGUMENT]) {
        return hookstep_sandbox::serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    let command = command_line::parse();
    let service_logging = match &command {
        Command::Serve(args) => Some(args.logging),
        Command::Receive(args) => Some(args.logging),
        Command::Outbox(args) => Some(args.logging),
        _ => None,
    };
    let (is_service, logging) = (service_logging.is_some(), service_logging.unwrap_or_default());
    logging.start();
    panics::end_the_process();
    variables::warn_of_unknown_ones(&Command::command());
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(STACK_BYTES).build();
    let result = runtime.map_err(Into::into).and_then(|runtime| {
        let result = runtime.block_on(run(command));
        // A name lookup or a write to a full pipe cannot be interrupted, and must not hold up the exit.
        runtime.shutdown_background();
        result
    });
    let status = match result {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever read the output, `head` for one, has all that it wanted.
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) => ExitCode::SUCCESS,
        Err(error) => {
            logging.last_words(&error);
            exit::status(&error, is_service).into()
        }
    };
    logging::flush();
    status
}

async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Serve(args) => commands::serve::run(*args).await,
        Command::Backup(args) => commands::backup::run(args).await,
        Command::Restore(args) => commands::restore::run(args).await,
        Command::OperatorKey(args) => spawn_blocking(|| commands::operator_key::run(args)).await?,
        Command::Migrate(args) => commands::migrate::run(args).await,
        Command::Import(args) => commands::import::run(*args).await,
        Command::Publish(args) => commands::publish::run(args).await,
        Command::Webhooks(args) => commands::webhooks::run(*args).await,
        Command::Sources(args) => commands::sources::run(*args).await,
        Command::Events(args) => commands::events::run(*args).await,
        Command::Recoveries(args) => commands::recoveries::run(*args).await,
        Command::Catalog(args) => commands::catalog::run(args).await,
        Command::Audit(args) => commands::audit::run(args).await,
        Command::Outbox(args) => commands::outbox::run(args).await,
        Command::Receive(args) => commands::receive::run(*args).await,
        Command::Inbox(args) => commands::inbox::run(*args).await,
        Command::Listen(args) => commands::listen::run(args).await,
        Command::Verify(args) => commands::verify::run(args),
        Command::Sign(args) => commands::sign::run(args),
        Command::Completions(args) => commands::completions::run(args, Command::command()),
    }
}
