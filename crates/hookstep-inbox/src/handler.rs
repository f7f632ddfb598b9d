//! The three ways to give the application an event.

use crate::{Forwarder, Outgoing, db::Head};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use std::{io, process::Stdio, time::Duration};
use tokio::{io::AsyncWriteExt, process::Command};
use tokio_util::sync::CancellationToken;

pub enum Handler {
    Forward(Box<Forwarder>),
    /// A shell command.
    Exec(String),
    /// One JSON line for each event, on standard output.
    Print,
}

impl Handler {
    /// An error says why the application has not taken the event.
    pub(crate) async fn handle(
        &self,
        event: &Head,
        limit: Duration,
        stopping: &CancellationToken,
    ) -> Result<(), String> {
        match self {
            Self::Forward(forwarder) => forward(forwarder, event, limit).await,
            Self::Exec(command) => exec(command, event, limit).await,
            // A full pipe is the reader's way to slow things down, so printing has no limit until it is time to stop.
            Self::Print => tokio::select! {
                biased;
                printed = print(event) => printed.map_err(|error| format!("cannot write to standard output: {error}")),
                () = async { stopping.cancelled().await; tokio::time::sleep(limit).await } => Err(too_slow(limit)),
            },
        }
    }
}

fn too_slow(limit: Duration) -> String {
    format!("it did not finish within {limit:?}")
}

async fn forward(forwarder: &Forwarder, event: &Head, limit: Duration) -> Result<(), String> {
    let Head { id, r#type, stale, attempts, body, position: _ } = event;
    let outgoing = Outgoing { id, r#type, attempt: attempts + 1, stale: *stale, sequence: None, body: body.clone() };
    match forwarder.send(outgoing, limit).await {
        Ok(status) if status.is_success() => Ok(()),
        Ok(status) => Err(format!("it answered {status}")),
        Err(error) => Err(error.to_string()),
    }
}

/// The event reaches the command only as its input and its variables, and never as part of its text.
async fn exec(command: &str, event: &Head, limit: Duration) -> Result<(), String> {
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(command).stdin(Stdio::piped()).process_group(0);
    shell.env("WEBHOOK_ID", &event.id).env("WEBHOOK_TYPE", &event.r#type).env_remove("WEBHOOK_STALE");
    shell.envs(event.stale.then_some(("WEBHOOK_STALE", "1")));
    let mut child = shell.spawn().map_err(|error| format!("cannot start the command: {error}"))?;

    let (input, body) = (child.stdin.take(), event.body.clone());
    // A command need not read its input, so neither a closed pipe nor a full one decides anything.
    let feeding = tokio::spawn(async move { input?.write_all(&body).await.ok() });
    let ended = tokio::time::timeout(limit, child.wait()).await;
    feeding.abort();
    match ended {
        Ok(Ok(status)) if status.success() => Ok(()),
        Ok(Ok(status)) => Err(format!("the command ended with {status}")),
        Ok(Err(error)) => Err(format!("cannot wait for the command: {error}")),
        Err(_) => {
            // The whole group, or what the shell started would run on beside the next attempt.
            let _ = child.id().map(|group| killpg(Pid::from_raw(group.cast_signed()), Signal::SIGKILL));
            let _ = child.wait().await;
            Err(too_slow(limit))
        }
    }
}

async fn print(event: &Head) -> io::Result<()> {
    let line = one_line(&event.body, event.stale);
    tokio::task::spawn_blocking(move || io::Write::write_all(&mut io::stdout(), &line)).await?
}

/// A JSON object as one line. Its line ends can only be spacing, so dropping them changes no value.
pub fn one_line(object: &[u8], stale: bool) -> Vec<u8> {
    let mut line: Vec<_> = object.trim_ascii().iter().copied().filter(|byte| !matches!(byte, b'\r' | b'\n')).collect();
    if stale {
        // A stale event has members, since it has an `object`.
        line.pop();
        line.extend(br#","stale":true}"#);
    }
    line.push(b'\n');
    line
}
