//! The `hookstep` binary: flags and wiring, with one file for each command.

mod commands;
mod flags;
mod http;
mod signals;

use clap::{CommandFactory, FromArgMatches, Parser};
use std::io::{IsTerminal, stderr};
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Webhooks in strict order, losing nothing.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Take events over HTTP, store them, and deliver them to webhooks
    Serve(commands::serve::Args),
}

#[tokio::main]
async fn main() -> ExitCode {
    let matches = flags::ignore_empty_variables(Command::command()).get_matches();
    let command = Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    tracing_subscriber::fmt().with_writer(stderr).with_ansi(stderr().is_terminal()).with_target(false).init();
    let result = match command {
        Command::Serve(args) => commands::serve::run(args).await,
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
