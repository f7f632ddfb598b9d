//! One run of the binary.

use std::fs::{self, File};
use std::io::{self, Write};
use std::net::SocketAddr;
use std::process::{Child, Command, ExitStatus, Stdio};

use nix::pty::openpty;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

use super::eventually;

/// The binary with these arguments, and with none of the caller's settings.
pub fn hookstep(arguments: &[&str]) -> Command {
    hookstep_under(&[], arguments)
}

/// Through a command that sets something up and then becomes it, such as `nohup`.
pub fn hookstep_under(wrapper: &[String], arguments: &[&str]) -> Command {
    // Another build, to see that a new test fails there.
    let binary = std::env::var("TEST_BINARY").unwrap_or_else(|_| env!("CARGO_BIN_EXE_hookstep").to_owned());
    let mut words = wrapper.iter().chain([&binary]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    for (name, _) in std::env::vars().filter(|(name, _)| {
        name.starts_with("HOOKSTEP_") || name.starts_with("OTEL_") || name.to_lowercase().ends_with("_proxy")
    }) {
        command.env_remove(name);
    }
    command.args(arguments);
    command
}

/// Its output goes to files, so that a full pipe never stalls it. It is killed when dropped.
pub struct Process {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

/// How a run ended.
#[derive(Debug)]
pub struct Ended {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        Self::spawn_with(command, |command| command)
    }

    /// `redirect` may put something else in place of the files of standard input, output and error.
    pub fn spawn_with(command: &mut Command, redirect: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let [stdin, stdout, stderr] = [(); 3].map(|()| NamedTempFile::new().unwrap());
        let file = |file: &NamedTempFile| Stdio::from(file.reopen().unwrap());
        let child = redirect(command.stdin(file(&stdin)).stdout(file(&stdout)).stderr(file(&stderr))).spawn().unwrap();
        Self { child, stdout, stderr }
    }

    /// Its standard output is a pseudo-terminal, and what that shows reaches [`Self::stdout`] a moment later.
    pub fn spawn_in_terminal(command: &mut Command) -> Self {
        let terminal = openpty(None, None).unwrap();
        let process = Self::spawn_with(command, |command| command.stdout(terminal.slave));
        let (mut screen, mut file) = (File::from(terminal.master), process.stdout.reopen().unwrap());
        std::thread::spawn(move || io::copy(&mut screen, &mut file));
        process
    }

    pub async fn run(command: &mut Command) -> Ended {
        Self::run_with_input(command, b"").await
    }

    pub async fn run_with_input(command: &mut Command, input: &[u8]) -> Ended {
        let mut stdin = NamedTempFile::new().unwrap();
        stdin.write_all(input).unwrap();
        let mut process = Self::spawn_with(command, |command| command.stdin(stdin.reopen().unwrap()));
        let code = process.exit().await.code().expect("ended by a signal");
        Ended { code, stdout: process.stdout(), stderr: process.stderr() }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn stdout(&self) -> String {
        read(&self.stdout)
    }

    pub fn stderr(&self) -> String {
        read(&self.stderr)
    }

    /// Waits for a whole line of the log that holds these words, and returns what follows them.
    pub async fn logged(&self, words: &str) -> String {
        eventually(&format!("{words:?} in the log"), async || {
            Some(self.stderr().split_once(words)?.1.split_once('\n')?.0.to_owned())
        })
        .await
    }

    /// Waits for so many whole lines of output, and returns all that there are.
    pub async fn printed(&self, count: usize) -> Vec<String> {
        eventually(&format!("{count} lines of output"), async || {
            let lines = Vec::from_iter(self.stdout().rsplit_once('\n')?.0.lines().map(str::to_owned));
            (lines.len() >= count).then_some(lines)
        })
        .await
    }

    pub async fn address(&mut self) -> SocketAddr {
        eventually("the process to listen", async || {
            assert_eq!(self.child.try_wait().unwrap(), None, "it did not start");
            let log = self.stderr();
            let (line, _) = log.split_once("listening on http")?.1.split_once("://")?.1.split_once('\n')?;
            line.split(|c: char| !c.is_ascii_digit() && c != '.' && c != ':').next()?.parse().ok()
        })
        .await
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.id().cast_signed()), signal).unwrap();
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub async fn exit(&mut self) -> ExitStatus {
        eventually("the process to exit", async || self.child.try_wait().unwrap()).await
    }

    /// `kill -9`, unless the process has ended already.
    pub async fn kill(&mut self) {
        self.child.kill().unwrap();
        self.exit().await;
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if std::thread::panicking() {
            eprintln!("--- the log of process {} ---\n{:.6000}", self.id(), self.stderr());
        }
    }
}

impl Ended {
    /// Asserts success, and returns the output.
    #[track_caller]
    pub fn ok(&self) -> &str {
        assert_eq!(self.code, 0, "{self:?}");
        &self.stdout
    }

    /// Asserts this exit code, and an error that holds these words.
    #[track_caller]
    pub fn failed(&self, code: i32, words: &str) -> &Self {
        assert!(self.code == code && self.stderr.contains(words), "expected {code} and {words:?}: {self:?}");
        self
    }
}

fn read(output: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(output).unwrap_or_default()).into_owned()
}
