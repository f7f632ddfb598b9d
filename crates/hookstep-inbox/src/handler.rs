//! The three ways to give the application an event.

use crate::{Commands, Forwarder, Outgoing, db::Pending};
use bytes::Bytes;
use std::io::{self, Write};
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// Of an answer's start, or of the end of a command's standard error.
pub(crate) const MAX_OUTPUT_BYTES: usize = 4096;
/// How long a line may take to be written once it is time to stop.
const PRINT_GRACE: Duration = Duration::from_secs(1);

pub enum Handler {
    Forward(Box<Forwarder>),
    Exec(Box<Commands>),
    /// One JSON line for each event, on standard output.
    Print,
}

/// Why an event was not taken.
pub(crate) struct Failure {
    pub blame: Blame,
    pub cause: String,
    /// It may repeat the event, so it reaches no log.
    pub output: String,
    pub retry_after: Duration,
    /// Whether the application asked for a rest, and not only to get this event later.
    pub is_busy: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Blame {
    /// It may be this event that the application cannot take.
    Event,
    /// Nothing listens at the application's port.
    Refused,
    /// It never got as far as the application.
    Inbox,
}

impl Failure {
    pub(crate) fn of(blame: Blame, cause: impl ToString) -> Self {
        Self { blame, cause: cause.to_string(), output: String::new(), retry_after: Duration::ZERO, is_busy: false }
    }

    /// How long every event must wait.
    pub(crate) fn hold(&self) -> Duration {
        if self.is_busy { self.retry_after } else { Duration::ZERO }
    }
}

impl Handler {
    /// `None` if the stop came before any outcome.
    pub(crate) async fn handle(
        &self,
        event: &Pending,
        body: Bytes,
        limit: Duration,
        stopping: &CancellationToken,
    ) -> Option<Result<(), Failure>> {
        match self {
            Self::Forward(forwarder) => Some(forward(forwarder, event, body, limit).await),
            Self::Exec(commands) => commands.run(event, &body, limit, stopping).await,
            // A full pipe is the reader's way to slow things down, so printing has no limit until it is time to stop.
            Self::Print => tokio::select! {
                biased;
                printed = print(one_line(&body, event.stale)) => {
                    Some(printed.map_err(|error| Failure::of(Blame::Inbox, format!("cannot write to standard output: {error}"))))
                }
                () = async { stopping.cancelled().await; tokio::time::sleep(PRINT_GRACE).await } => None,
            },
        }
    }

    pub(crate) async fn close(&self) {
        if let Self::Exec(commands) = self {
            commands.close().await;
        }
    }
}

async fn forward(forwarder: &Forwarder, event: &Pending, body: Bytes, limit: Duration) -> Result<(), Failure> {
    let Pending { id, r#type, stale, attempts, .. } = event;
    let outgoing = Outgoing {
        id,
        r#type,
        attempt: attempts.saturating_add(1),
        stale: *stale,
        sequence: None,
        body,
        source_headers: event.envelope.source_headers.as_ref(),
    };
    match forwarder.send(outgoing, limit).await {
        Ok((answer, _)) if answer.status.is_success() => Ok(()),
        Ok((answer, output)) => Err(Failure {
            output,
            retry_after: answer.retry_after,
            is_busy: matches!(answer.status.as_u16(), 429 | 503),
            ..Failure::of(Blame::Event, format!("it answered {answer}"))
        }),
        Err(error) => Err(Failure::of(if error.is_refused() { Blame::Refused } else { Blame::Event }, error)),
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
