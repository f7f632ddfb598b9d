//! The three ways to give the application an event.

use crate::{Commands, Forwarder, Outgoing, db::Head};
use std::io::{self, Write};
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// How long a line may take to be written once it is time to stop.
const PRINT_GRACE: Duration = Duration::from_secs(1);

pub enum Handler {
    Forward(Box<Forwarder>),
    Exec(Box<Commands>),
    /// One JSON line for each event, on standard output.
    Print,
}

impl Handler {
    /// An error says why the application has not taken the event. `None` if the stop came before any outcome.
    pub(crate) async fn handle(
        &mut self,
        event: &Head,
        limit: Duration,
        stopping: &CancellationToken,
    ) -> Option<Result<(), String>> {
        match self {
            Self::Forward(forwarder) => Some(forward(forwarder, event, limit).await),
            Self::Exec(commands) => commands.run(event, limit, stopping).await,
            // A full pipe is the reader's way to slow things down, so printing has no limit until it is time to stop.
            Self::Print => tokio::select! {
                biased;
                printed = print(one_line(&event.body, event.stale)) => {
                    Some(printed.map_err(|error| format!("cannot write to standard output: {error}")))
                }
                () = async { stopping.cancelled().await; tokio::time::sleep(PRINT_GRACE).await } => None,
            },
        }
    }

    pub(crate) async fn close(self) {
        if let Self::Exec(commands) = self {
            commands.close().await;
        }
    }
}

async fn forward(forwarder: &mut Forwarder, event: &Head, limit: Duration) -> Result<(), String> {
    let Head { id, r#type, stale, turn, body, .. } = event;
    let attempt = turn.attempts.saturating_add(1);
    let outgoing = Outgoing { id, r#type, attempt, stale: *stale, sequence: None, body: body.clone() };
    match forwarder.send(outgoing, limit).await {
        Ok(answer) if answer.status.is_success() => Ok(()),
        Ok(answer) => Err(format!("it answered {answer}")),
        Err(error) => Err(error.to_string()),
    }
}

/// Writes to standard output from another thread, so that a full pipe holds up only whoever awaits this.
pub async fn print(line: Vec<u8>) -> io::Result<()> {
    tokio::task::spawn_blocking(move || io::stdout().write_all(&line)).await?
}

/// JSON as one line. Its line ends can only be spacing, so dropping them changes no value.
pub fn one_line(json: &[u8], stale: bool) -> Vec<u8> {
    let mut line: Vec<_> = json.trim_ascii().iter().copied().filter(|byte| !matches!(byte, b'\r' | b'\n')).collect();
    if stale {
        // A stale event is an object with members, since it has an `object`.
        line.pop();
        line.extend(br#","stale":true}"#);
    }
    line.push(b'\n');
    line
}
