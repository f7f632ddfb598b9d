//! One sandbox process, seen from outside. Nothing that it says is trusted.

use hookstep_sandbox::wire::{self, Answer, LENGTHS_BYTES};
use hookstep_sandbox::{ARGUMENT, MAX_BODY_BYTES};
use std::io;
use std::process::{ExitStatus, Stdio};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::Instant;

/// This very program, also once an upgrade has replaced its file.
const PROGRAM: &str = "/proc/self/exe";
const MAX_HEAD_BYTES: usize = 256 << 10;

/// Dropping it ends it.
pub(super) struct Process {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    pub used_at: Instant,
    _room: OwnedSemaphorePermit,
}

impl Process {
    pub(super) fn start(room: OwnedSemaphorePermit) -> io::Result<Self> {
        let mut command = Command::new(PROGRAM);
        command.arg0("hookstep").arg(ARGUMENT).env_clear().env("TZ", "UTC0").current_dir("/");
        // In a group of its own, it outlives a Ctrl-C for as long as the server needs it.
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).process_group(0).kill_on_drop(true);
        let mut child = command.spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { child, input, output: BufReader::new(output), used_at: Instant::now(), _room: room })
    }

    /// Returns the body too. After an error the process is of no more use.
    pub(super) async fn ask(&mut self, job: &[u8]) -> io::Result<(Answer, String)> {
        self.used_at = Instant::now();
        self.input.write_all(job).await?;
        let mut start = [0; LENGTHS_BYTES];
        self.output.read_exact(&mut start).await?;
        let (head_bytes @ ..=MAX_HEAD_BYTES, body_bytes @ ..=MAX_BODY_BYTES) = wire::lengths(start) else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        let (mut head, mut body) = (vec![0; head_bytes], vec![0; body_bytes]);
        self.output.read_exact(&mut head).await?;
        self.output.read_exact(&mut body).await?;
        Ok((serde_json::from_slice(&head)?, String::from_utf8(body).map_err(io::Error::other)?))
    }

    /// One that is already on its way out keeps the cause of that.
    pub(super) async fn end(mut self) -> io::Result<ExitStatus> {
        self.child.start_kill()?;
        self.child.wait().await
    }
}
