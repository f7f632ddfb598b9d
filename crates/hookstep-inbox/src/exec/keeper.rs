//! The keeper's side: it runs commands, adopts what they leave behind, and ends all of it when the inbox is gone.

use super::messages::{Channel, Order, Report};
use crate::handler::MAX_OUTPUT_BYTES;
use nix::errno::Errno;
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use std::{fs, io, os::fd::AsFd, path::Path, process::Stdio, time::Duration};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, Command};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

/// Of a command that has ended. It takes longer only if nobody reads the inbox's own standard error.
const ERRORS_END_WITHIN: Duration = Duration::from_secs(1);

/// Runs `command` for each event that the inbox sends over standard input.
pub async fn keep(command: &str, folder: &Path) -> io::Result<()> {
    // An orphan becomes this process's child, whatever group or session it has moved to.
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_child_subreaper(true)?;
    // A supervisor signals all of a service's processes, and this one must outlast the inbox.
    let _caught = [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?, signal(SignalKind::hangup())?];
    let lock = super::open_lock(folder)?;
    lock.lock_shared()?;

    let mut inbox = Channel::new(io::stdin().as_fd().try_clone_to_owned()?.into())?;
    // An error means that the inbox is gone.
    let _ = serve(command, &mut inbox).await;
    end_descendants().await;
    Ok(())
}

async fn serve(command: &str, inbox: &mut Channel) -> io::Result<()> {
    let mut child_ended = signal(SignalKind::child())?;
    inbox.send(&Report::Ready).await?;
    let mut left_running = false;
    while !left_running {
        let (order, body) = inbox.receive_order().await?;
        let mut errors = None;
        let result = run(command, &order, body, inbox, &mut errors).await;
        if result.is_err() {
            end_descendants().await;
        }
        left_running = reap();
        let end = match errors.filter(|_| !left_running) {
            Some(errors) => timeout(ERRORS_END_WITHIN, errors).await.ok().and_then(Result::ok),
            None => None,
        };
        let output = end.filter(|_| result.is_err()).unwrap_or_default();
        inbox.send(&Report::Ended { result, output, left_running }).await?;
    }
    while reap() {
        tokio::select! {
            _ = child_ended.recv() => {}
            () = inbox.hung_up() => break,
        }
    }
    Ok(())
}

/// The event reaches the command only as its input and its variables, and never as part of its text.
async fn run(
    command: &str,
    order: &Order,
    body: Vec<u8>,
    inbox: &mut Channel,
    errors: &mut Option<JoinHandle<String>>,
) -> Result<(), String> {
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(command).stdin(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    shell.env("WEBHOOK_ID", &order.id).env("WEBHOOK_TYPE", &order.r#type).env_remove("WEBHOOK_STALE");
    shell.envs(order.stale.then_some(("WEBHOOK_STALE", "1")));
    let mut child = shell.spawn().map_err(|error| format!("cannot start the command: {error}"))?;
    let group = child.id().ok_or("cannot start the command")?.cast_signed();
    let _ = inbox.send(&Report::Started { group }).await;

    *errors = child.stderr.take().map(|errors| tokio::spawn(pass_on(errors)));
    let input = child.stdin.take();
    // A command need not read its input, so neither a closed pipe nor a full one decides anything.
    let feeding = tokio::spawn(async move { input?.write_all(&body).await.ok() });
    let result = tokio::select! {
        biased;
        ended = child.wait() => match ended {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => Err(format!("the command ended with {status}")),
            Err(error) => Err(format!("cannot wait for the command: {error}")),
        },
        () = sleep(order.limit) => Err(format!("it did not finish within {:?}", order.limit)),
        () = inbox.hung_up() => Err("the inbox is gone".into()),
    };
    // The whole group at once, so that no shell goes on to its next step because the one before was killed.
    if result.is_err() && killpg(Pid::from_raw(group), Signal::SIGKILL).is_ok() {
        let _ = child.wait().await;
    }
    // Only now, or a command that is still reading would take half a body for the whole.
    feeding.abort();
    result
}

/// Copies a command's standard error to the inbox's, and returns its end.
async fn pass_on(mut errors: ChildStderr) -> String {
    let (mut end, mut buffer, mut own) = (Vec::new(), [0; MAX_OUTPUT_BYTES], tokio::io::stderr());
    while let Ok(read @ 1..) = errors.read(&mut buffer).await {
        end.extend_from_slice(&buffer[..read]);
        end.drain(..end.len().saturating_sub(MAX_OUTPUT_BYTES));
        let _ = own.write_all(&buffer[..read]).await;
    }
    let _ = own.flush().await;
    String::from_utf8_lossy(&end).into_owned()
}

/// Collects the children that have ended. Returns whether any is left.
fn reap() -> bool {
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Ok(WaitStatus::StillAlive) => return true,
            Err(Errno::ECHILD) => return false,
            _ => {}
        }
    }
}

/// Each child's death makes its children this process's, so it goes on until it finds none that it may kill.
async fn end_descendants() {
    while reap() && processes().filter(|&process| end_if_child(process)).count() > 0 {
        sleep(Duration::from_millis(1)).await;
    }
}

/// Only a parent can wait for a process, and until it has, the id goes to no other.
fn end_if_child(process: Pid) -> bool {
    match waitpid(process, Some(WaitPidFlag::WNOHANG)) {
        Ok(WaitStatus::StillAlive) => kill(process, Signal::SIGKILL).is_ok(),
        ended => ended != Err(Errno::ECHILD),
    }
}

fn processes() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(Pid::from_raw)
}
