//! Running a shell command for each event, so that nothing it starts outlives a failed attempt or the inbox.
//!
//! A process cannot clean up after its own `kill -9`, so commands run under a *keeper*: a second process of this
//! program, which ends all that is below it when its socket to the inbox closes. A keeper serves one event after
//! another, so there is one for each that may be in flight. If a command succeeds and leaves something running,
//! its keeper stays with that, and a new one takes over.

mod keeper;
mod messages;

pub use keeper::keep;

use crate::db::Pending;
use crate::handler::{Blame, Failure};
use messages::{Channel, Order, Report};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use parking_lot::Mutex;
use std::ffi::OsString;
use std::fs::{File, TryLockError};
use std::os::unix::{fs::OpenOptionsExt, net::UnixStream};
use std::path::{Path, PathBuf};
use std::{env, io, os::fd::OwnedFd, time::Duration};
use tokio::process::{Child, Command};
use tokio::sync::OnceCell;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// Each keeper holds a shared lock on this file in the data folder.
const LOCK_NAME: &str = "commands.lock";
const LOCK_POLL: Duration = Duration::from_millis(20);

pub struct Commands {
    folder: PathBuf,
    keeper_arguments: Vec<OsString>,
    idle: Mutex<Vec<Keeper>>,
    has_the_folder: OnceCell<()>,
    retired: TaskTracker,
    closing: CancellationToken,
}

impl Commands {
    /// With `keeper_arguments`, this program must call [`keep`] with the command and the same `folder`.
    pub fn new(folder: PathBuf, keeper_arguments: Vec<OsString>) -> Self {
        let withheld = Vec::from_iter(own_variables().map(|name| name.display().to_string())).join(", ");
        if !withheld.is_empty() {
            tracing::info!("the command does not get {withheld}; if it needs such a value, give it under another name");
        }
        let (idle, has_the_folder, retired, closing) = Default::default();
        Self { folder, keeper_arguments, idle, has_the_folder, retired, closing }
    }

    /// As [`Handler::handle`](crate::Handler::handle).
    pub(crate) async fn run(
        &self,
        event: &Pending,
        body: &[u8],
        limit: Duration,
        stopping: &CancellationToken,
    ) -> Option<Result<(), Failure>> {
        let mut keeper = match stopping.run_until_cancelled(self.keeper()).await? {
            Ok(keeper) => keeper,
            Err(error) => return Some(Err(Failure::of(Blame::Inbox, format!("cannot start the command: {error}")))),
        };
        let (result, is_free) = keeper.run(event, body, limit).await.unwrap_or_else(|error| {
            (
                Err(Failure::of(Blame::Event, format!("the process that watched over the command has ended: {error}"))),
                false,
            )
        });
        if is_free {
            self.idle.lock().push(keeper);
        } else {
            self.retired.spawn(keeper.retire(self.closing.clone()));
        }
        Some(result)
    }

    /// Returns once all that the commands started has ended.
    pub(crate) async fn close(&self) {
        self.closing.cancel();
        for keeper in self.idle.lock().drain(..) {
            self.retired.spawn(keeper.retire(self.closing.clone()));
        }
        self.retired.close();
        self.retired.wait().await;
    }

    async fn keeper(&self) -> io::Result<Keeper> {
        self.has_the_folder.get_or_try_init(|| outwait_earlier_keepers(&self.folder)).await?;
        let idle = {
            let mut idle = self.idle.lock();
            idle.retain_mut(|keeper| matches!(keeper.process.try_wait(), Ok(None)));
            idle.pop()
        };
        match idle {
            Some(keeper) => Ok(keeper),
            None => Keeper::start(&self.keeper_arguments).await,
        }
    }
}

/// The inbox's hold on a keeper.
struct Keeper {
    process: Child,
    channel: Channel,
}

impl Keeper {
    async fn start(arguments: &[OsString]) -> io::Result<Self> {
        let (near, far) = UnixStream::pair()?;
        // The link leads to the running program, even after an upgrade has replaced its file.
        let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { env::current_exe()? };
        let mut command = Command::new(program);
        // With a name and a group of its own, it is spared by a kill that is meant for the inbox.
        command.arg0("inbox-keeper").args(arguments).process_group(0).stdin(OwnedFd::from(far));
        own_variables().for_each(|name| _ = command.env_remove(name));
        let process = command.spawn()?;
        // It holds the far end, which would keep the keeper's death from showing.
        drop(command);

        let mut channel = Channel::new(near)?;
        match channel.receive().await? {
            Report::Ready => Ok(Self { process, channel }),
            _ => Err(io::ErrorKind::InvalidData.into()),
        }
    }

    /// Returns the outcome, and whether the keeper is free for another event.
    async fn run(&mut self, event: &Pending, body: &[u8], limit: Duration) -> io::Result<(Result<(), Failure>, bool)> {
        let (id, r#type) = (event.id.clone(), event.r#type.clone());
        self.channel.send_order(&Order { id, r#type, stale: event.stale, limit }, body).await?;
        let mut running = None;
        loop {
            match self.channel.receive().await {
                Ok(Report::Ready) => {}
                Ok(Report::Started { group }) => running = Some(Pid::from_raw(group)),
                Ok(Report::Ended { result, output, left_running }) => {
                    return Ok((
                        result.map_err(|cause| Failure { output, ..Failure::of(Blame::Event, cause) }),
                        !left_running,
                    ));
                }
                Err(error) => {
                    let _ = running.map(|group| killpg(group, Signal::SIGKILL));
                    return Err(error);
                }
            }
        }
    }

    async fn retire(mut self, closing: CancellationToken) {
        closing.run_until_cancelled(self.process.wait()).await;
        drop(self.channel);
        let _ = self.process.wait().await;
    }
}

/// Hookstep's settings, which hold the secret and the feed's key.
fn own_variables() -> impl Iterator<Item = OsString> {
    env::vars_os().map(|(name, _)| name).filter(|name| name.as_encoded_bytes().starts_with(b"HOOKSTEP_"))
}

fn open_lock(folder: &Path) -> io::Result<File> {
    File::options().create(true).append(true).read(true).mode(0o600).open(folder.join(LOCK_NAME))
}

/// The keepers of an inbox that was killed may still be ending its commands, whose effects must not come later.
async fn outwait_earlier_keepers(folder: &Path) -> io::Result<()> {
    let (lock, mut is_logged) = (open_lock(folder)?, false);
    while let Err(error) = lock.try_lock() {
        if let TryLockError::Error(error) = error {
            return Err(error);
        }
        if !std::mem::replace(&mut is_logged, true) {
            tracing::info!("waiting for the commands of the last run to end");
        }
        tokio::time::sleep(LOCK_POLL).await;
    }
    Ok(())
}
