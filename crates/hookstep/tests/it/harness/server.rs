//! The real `hookstep serve`, as a child process with a data folder of its own.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::Arc;

use nix::sys::signal::Signal;
use tempfile::TempDir;
use tokio::sync::watch;

use super::{Api, Database, ENCRYPTION_KEY, Process, hookstep_under};

pub const OPERATOR_KEY: &str = "the-operator-key-of-the-tests";

/// How to start a server. Clones share the store.
#[derive(Clone)]
pub struct Setup {
    folder: Arc<TempDir>,
    database: Option<Arc<Database>>,
    flags: Vec<(String, Option<String>)>,
    variables: Vec<(String, String)>,
    wrapper: Vec<String>,
    is_in_terminal: bool,
}

impl Setup {
    /// An empty store, a free port, [`OPERATOR_KEY`], and leave to deliver to loopback over plain HTTP.
    /// The store is in PostgreSQL under `scripts/with-postgres`, and otherwise in SQLite.
    pub fn new() -> Self {
        Database::if_offered().map_or_else(Self::on_sqlite, Self::on_postgres)
    }

    pub fn on_postgres(database: Database) -> Self {
        let setup = Self::on_sqlite().flag("--database-url", database.url()).flag("--encryption-key", ENCRYPTION_KEY);
        Self { database: Some(Arc::new(database)), ..setup }
    }

    pub fn on_sqlite() -> Self {
        let setup = Self {
            folder: Arc::new(TempDir::new().unwrap()),
            database: None,
            flags: Vec::new(),
            variables: Vec::new(),
            wrapper: Vec::new(),
            is_in_terminal: false,
        };
        let data_dir = setup.data_dir();
        setup
            .flag("--data-dir", data_dir.display())
            .flag("--listen", "127.0.0.1:0")
            .flag("--operator-key", OPERATOR_KEY)
            .flag("--allow-network", "127.0.0.0/8")
            .switch("--allow-http")
    }

    pub fn database(&self) -> Option<&Database> {
        self.database.as_deref()
    }

    /// Sets a flag, in place of any value that it had.
    pub fn flag(self, name: &str, value: impl ToString) -> Self {
        self.without(name).also(name, value)
    }

    /// Gives a flag once more.
    pub fn also(mut self, name: &str, value: impl ToString) -> Self {
        self.flags.push((name.to_owned(), Some(value.to_string())));
        self
    }

    pub fn switch(mut self, name: &str) -> Self {
        self.flags.push((name.to_owned(), None));
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.flags.retain(|(flag, _)| flag != name);
        self
    }

    pub fn variable(mut self, name: &str, value: impl ToString) -> Self {
        self.variables.push((name.to_owned(), value.to_string()));
        self
    }

    /// Starts the server through a command that sets something up and then becomes it, such as `prlimit`.
    pub fn under(self, wrapper: &[&str]) -> Self {
        Self { wrapper: wrapper.iter().map(ToString::to_string).collect(), ..self }
    }

    /// Gives the server a terminal as its standard output.
    pub fn in_terminal(self) -> Self {
        Self { is_in_terminal: true, ..self }
    }

    /// Where the store lives, which is also the default for the server's working directory.
    pub fn data_dir(&self) -> PathBuf {
        self.folder.path().join("hookstep-data")
    }

    /// Whether this text is anywhere in the data folder's files, or in any row of PostgreSQL's tables.
    pub fn stores(&self, text: &str) -> bool {
        let Some(database) = self.database() else {
            let mut files =
                self.data_dir().read_dir().unwrap().map(|file| std::fs::read(file.unwrap().path()).unwrap());
            return files.any(|bytes| String::from_utf8_lossy(&bytes).contains(text));
        };
        let rows = database.query(
            "SELECT query_to_xml(format('SELECT whole::text FROM hookstep.%I whole', tablename), false, false, '')
             FROM pg_tables WHERE schemaname = 'hookstep'",
        );
        rows.contains(text) || rows.contains(&String::from_iter(text.bytes().map(|byte| format!("{byte:02x}"))))
    }

    pub async fn start(self) -> Server {
        let mut process = self.spawn();
        let address = watch::Sender::new(process.address().await);
        Server { setup: self, process, address }
    }

    /// Starts a server that should refuse to run, and returns its exit code and standard error.
    pub async fn fail_to_start(self) -> (i32, String) {
        let mut process = self.spawn();
        (process.exit().await.code().expect("ended by a signal"), process.stderr())
    }

    pub fn command(&self) -> Command {
        let flags = self.flags.iter().flat_map(|(name, value)| [name].into_iter().chain(value));
        let mut command = hookstep_under(&self.wrapper, &["serve"]);
        command.args(flags).envs(self.variables.iter().cloned()).current_dir(self.folder.path());
        command
    }

    /// Starts a server, and does not wait for it.
    pub fn spawn(&self) -> Process {
        let spawn = if self.is_in_terminal { Process::spawn_in_terminal } else { Process::spawn };
        spawn(&mut self.command())
    }
}

/// A server that has started. It is killed when dropped.
pub struct Server {
    // Declared first, so that the process ends before its folder is removed.
    pub process: Process,
    setup: Setup,
    address: watch::Sender<SocketAddr>,
}

impl Server {
    pub async fn start() -> Self {
        Setup::new().start().await
    }

    /// A client with the operator's key. It follows the server across restarts.
    pub fn api(&self) -> Api {
        Api::new(self.address.subscribe()).with_key(OPERATOR_KEY)
    }

    pub fn address(&self) -> SocketAddr {
        *self.address.borrow()
    }

    pub fn setup(&self) -> Setup {
        self.setup.clone()
    }

    /// What this run has printed so far.
    pub fn stdout(&self) -> String {
        self.process.stdout()
    }

    /// What this run has logged so far.
    pub fn stderr(&self) -> String {
        self.process.stderr()
    }

    /// The key that a first start without `--operator-key` prints on a terminal.
    pub async fn printed_operator_key(&self) -> String {
        self.process.printed(1).await[0].trim().strip_prefix("Operator key: ").unwrap().to_owned()
    }

    pub fn signal(&self, signal: Signal) {
        self.process.signal(signal);
    }

    /// Waits for the process to end.
    pub async fn exit(&mut self) -> ExitStatus {
        self.process.exit().await
    }

    /// Sends SIGTERM and waits for the process to end.
    pub async fn terminate(&mut self) -> ExitStatus {
        self.signal(Signal::SIGTERM);
        self.exit().await
    }

    /// `kill -9`, unless the process has ended already. Its clients let go of the port, which another test may get.
    pub async fn kill(&mut self) {
        self.address.send_modify(|address| address.set_port(0));
        self.process.kill().await;
    }

    /// Kills the server if it still runs, and starts it again on the same store.
    pub async fn restart(&mut self) {
        self.restart_with(|setup| setup).await;
    }

    /// [`Self::restart`] with other flags or variables.
    pub async fn restart_with(&mut self, change: impl FnOnce(Setup) -> Setup) {
        self.kill().await;
        if let Some(database) = self.setup.database() {
            // Spares each test the wait for the dead server's leases, which the tests of a cluster do sit through.
            database.query("UPDATE leases SET expires_at = now(); DELETE FROM servers; DELETE FROM holds");
        }
        self.setup = change(self.setup());
        self.start_again().await;
    }

    /// Starts a server that has ended, and leaves the leases of a cluster alone.
    pub async fn start_again(&mut self) {
        self.process = self.setup.spawn();
        self.address.send_replace(self.process.address().await);
    }
}
