//! Requests to stop. Signals are caught from the call on, and not from the first poll.

use std::{fs, io};
use tokio::signal::unix::{SignalKind, signal};

/// For a service: completes on SIGTERM or Ctrl-C. SIGHUP, which log rotation and closed terminals send, does nothing.
pub(crate) fn stop_requested() -> io::Result<impl Future<Output = ()>> {
    // A signal stays caught when its listener is gone.
    drop(signal(SignalKind::hangup())?);
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// For a command that someone waits for: completes on SIGHUP too, unless it was started under `nohup`.
pub(crate) fn interrupted() -> io::Result<impl Future<Output = ()>> {
    let heeds_hangup = !is_ignored(SignalKind::hangup());
    let (mut hangup, stop_requested) = (signal(SignalKind::hangup())?, stop_requested()?);
    Ok(async move {
        tokio::select! {
            _ = hangup.recv(), if heeds_hangup => {}
            () = stop_requested => {}
        }
    })
}

/// Asking `sigaction` would take `unsafe`.
fn is_ignored(kind: SignalKind) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask & (1 << (kind.as_raw_value() - 1)) != 0)
}
