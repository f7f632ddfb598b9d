//! A child process that serves HTTP on loopback, and what it uses of the machine.

use crate::http::{Client, Request};
use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{ffi::OsStr, fs, process::Stdio};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use tokio::time::{sleep, timeout};

/// For starting and for stopping.
const PATIENCE: Duration = Duration::from_secs(120);
const READY_POLL: Duration = Duration::from_millis(5);
/// The unit of times in `/proc`, which Linux keeps the same whatever its own clock does.
const TICK: Duration = Duration::from_millis(10);

pub(crate) struct Process {
    pub address: SocketAddr,
    program: PathBuf,
    args: Vec<String>,
    child: Child,
}

impl Process {
    /// Runs the program with a `--listen` flag added, and waits until it is ready.
    pub(crate) async fn start(program: PathBuf, args: &[impl ToString]) -> Result<Self> {
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let args: Vec<_> = args.iter().map(ToString::to_string).collect();
        let mut process = Self { child: spawn(&program, &listening(&args, address))?, address, program, args };
        process.ready().await?;
        Ok(process)
    }

    /// Another of the same, on its own address.
    pub(crate) async fn twin(&self) -> Result<Self> {
        Self::start(self.program.clone(), &self.args).await
    }

    /// Asks it to stop, and waits until it has.
    pub(crate) async fn stop(&mut self) -> Result<()> {
        kill(Pid::from_raw(self.id()?.try_into()?), Signal::SIGTERM)?;
        let status = timeout(PATIENCE, self.child.wait()).await.context("the server does not stop")??;
        ensure!(status.success(), "the server stopped with {status}");
        Ok(())
    }

    /// Starts it after `stop`, and returns how long it took to be ready.
    pub(crate) async fn start_again(&mut self) -> Result<Duration> {
        let started = Instant::now();
        self.child = spawn(&self.program, &listening(&self.args, self.address))?;
        self.ready().await?;
        Ok(started.elapsed())
    }

    pub(crate) async fn kill(mut self) -> Result<()> {
        Ok(self.child.kill().await?)
    }

    pub(crate) fn take_output(&mut self) -> Result<ChildStdout> {
        self.child.stdout.take().context("the output is being read already")
    }

    /// The most that was ever resident.
    pub(crate) fn peak_memory_bytes(&self) -> Result<u64> {
        peak_memory_bytes(self.id()?)
    }

    /// Makes the peak count from now.
    pub(crate) fn reset_peak_memory(&self) -> Result<()> {
        Ok(fs::write(self.proc_file("clear_refs")?, "5")?)
    }

    /// In user and in kernel mode, over all threads.
    pub(crate) fn cpu_time(&self) -> Result<Duration> {
        let stat = fs::read_to_string(self.proc_file("stat")?)?;
        // `utime` and `stime` are counted from the end of the program's name, which may hold spaces.
        let (_, fields) = stat.rsplit_once(") ").context("cannot read the server's CPU time")?;
        fields.split(' ').skip(11).take(2).map(|ticks| Ok(TICK * ticks.parse()?)).sum()
    }

    fn id(&self) -> Result<u32> {
        self.child.id().context("the server has ended")
    }

    fn proc_file(&self, name: &str) -> Result<String> {
        Ok(format!("/proc/{}/{name}", self.id()?))
    }

    async fn ready(&mut self) -> Result<()> {
        let started = Instant::now();
        while started.elapsed() < PATIENCE {
            if let Some(status) = self.child.try_wait()? {
                bail!("{} ended with {status} before it was ready", self.program.display());
            }
            // The inbox has no such route, so any answer will do but the one that means "not yet".
            if let Ok(mut client) = Client::connect(self.address).await
                && client.send(Request::get("/readyz", "")).await.is_ok_and(|answer| answer.status() != "503")
            {
                return Ok(());
            }
            sleep(READY_POLL).await;
        }
        bail!("{} was not ready within {PATIENCE:?}", self.program.display())
    }
}

/// What a command that succeeded printed and took.
pub(crate) struct Ended {
    pub output: Vec<u8>,
    pub time: Duration,
    /// As last seen before its end.
    pub peak_memory_bytes: u64,
}

pub(crate) async fn run_to_its_end(program: &Path, args: &[&str]) -> Result<Ended> {
    let (started, child) = (Instant::now(), spawn(program, args)?);
    let (id, mut peak) = (child.id().context("the command has no id")?, 0);
    let mut end = std::pin::pin!(child.wait_with_output());
    loop {
        peak = peak_memory_bytes(id).unwrap_or(peak);
        if let Ok(ended) = timeout(READY_POLL, &mut end).await {
            let ended = ended?;
            ensure!(ended.status.success(), "`{}` ended with {}", args.join(" "), ended.status);
            return Ok(Ended { output: ended.stdout, time: started.elapsed(), peak_memory_bytes: peak });
        }
    }
}

fn peak_memory_bytes(id: u32) -> Result<u64> {
    let status = fs::read_to_string(format!("/proc/{id}/status"))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    Ok(peak.context("the process has ended")?.trim().parse::<u64>()? * 1024)
}

fn listening(args: &[String], address: SocketAddr) -> Vec<String> {
    args.iter().cloned().chain([format!("--listen={address}")]).collect()
}

fn spawn(program: &Path, args: &[impl AsRef<OsStr>]) -> Result<Child> {
    // Through `setpriv`, the kernel ends the child even if the benchmark is killed outright.
    let mut command = Command::new("setpriv");
    command.args(["--pdeathsig", "KILL"]).arg(program).args(args);
    // The caller's own settings could change the figures, or point the server at a real store.
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"HOOKSTEP_")) {
        command.env_remove(name);
    }
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut child = command.spawn().context("cannot run setpriv, which comes with util-linux")?;
    if let Some(log) = child.stderr.take() {
        tokio::spawn(show_errors(log));
    }
    Ok(child)
}

/// Receivers that fail on purpose make thousands of warnings, so only what is worse is passed on.
async fn show_errors(log: ChildStderr) {
    let mut lines = BufReader::new(log).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        if !line.contains(" INFO ") && !line.contains(" WARN ") {
            eprintln!("server: {line}");
        }
    }
}
