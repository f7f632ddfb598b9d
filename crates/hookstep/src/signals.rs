//! The request to stop.

use std::io;
use tokio::signal::unix::{SignalKind, signal};

/// Completes on SIGTERM or Ctrl-C. Both are caught from this call on, not from the first poll.
pub(crate) fn stop_requested() -> io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
