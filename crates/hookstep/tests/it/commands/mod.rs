//! The everyday commands, run as a user runs them.

mod completions;
mod json_lines;
mod publishing;
mod retries;
mod support;
mod variables;
mod webhooks;

use std::net::SocketAddr;
use std::process::Command;

use serde_json::Value;

use crate::harness::{Ended, OPERATOR_KEY, Process, Server, each, hookstep};

fn command(server: SocketAddr, arguments: &[&str]) -> Command {
    let mut command = hookstep(arguments);
    command.env("HOOKSTEP_URL", format!("http://{server}")).env("HOOKSTEP_KEY", OPERATOR_KEY);
    command
}

async fn run(server: &Server, arguments: &[&str]) -> Ended {
    Process::run(&mut command(server.address(), arguments)).await
}

async fn run_for_json(server: &Server, arguments: &[&str]) -> Value {
    serde_json::from_str(run(server, &[arguments, &["--json"]].concat()).await.ok()).unwrap()
}

async fn publish(server: SocketAddr, flags: &[&str], input: impl AsRef<[u8]>) -> Ended {
    Process::run_with_input(command(server, &["publish"]).args(flags), input.as_ref()).await
}

/// JSON Lines whose events have these numbers as their `data`.
fn numbered(numbers: impl IntoIterator<Item = u32>) -> String {
    numbers.into_iter().map(|number| format!("{{\"type\":\"a\",\"data\":{number}}}\n")).collect()
}

async fn published_data(server: &Server) -> Vec<Value> {
    each(&server.api().feed().await, "data")
}
