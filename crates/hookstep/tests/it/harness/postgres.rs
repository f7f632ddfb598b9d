//! A PostgreSQL server of one test's own, which it may crash or reconfigure.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{Database, database::psql, eventually};

/// The script that runs it cleans up when its standard input closes, also if the test is killed.
pub struct Postgres {
    script: Child,
    pub address: SocketAddr,
}

impl Postgres {
    pub fn start() -> Self {
        Self::run("")
    }

    /// A standby that gets nothing of what is committed from now on.
    pub fn standby(&self) -> Self {
        Self::run(&self.url())
    }

    fn run(standby_of: &str) -> Self {
        let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/with-postgres"))
            .args(["sh", "-c", "echo $TEST_POSTGRES_URL; cat"])
            .env("STANDBY_OF", standby_of)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let url = BufReader::new(script.stdout.take().unwrap()).lines().next().expect("no PostgreSQL").unwrap();
        Self { script, address: url.rsplit_once('@').unwrap().1.parse().unwrap() }
    }

    /// Without a database's name.
    pub fn url(&self) -> String {
        format!("postgres://hookstep@{}", self.address)
    }

    pub fn database(&self) -> Database {
        Database::on(self.url())
    }

    /// Returns once this standby takes writes.
    pub fn promote(&self) {
        assert_eq!(self.query("SELECT pg_promote()"), "t");
    }

    /// Changes a setting, and waits until new sessions have it.
    pub async fn set(&self, name: &str, value: &str) {
        self.query(&format!("ALTER SYSTEM SET {name} = '{value}'"));
        self.query("SELECT pg_reload_conf()");
        eventually(name, async || (self.query(&format!("SHOW {name}")) == value).then_some(())).await;
    }

    /// Offers TLS with this PEM text, which holds a certificate and its key. Each needs a name of its own.
    pub async fn present(&self, name: &str, pem: &str) {
        self.query(&format!("COPY (SELECT string_to_table('{pem}', E'\\n')) TO PROGRAM 'umask 077; cat > {name}'"));
        self.query(&format!("ALTER SYSTEM SET ssl_key_file = '{name}'"));
        self.query("ALTER SYSTEM SET ssl = on");
        self.set("ssl_cert_file", name).await;
    }

    fn query(&self, sql: &str) -> String {
        psql(&format!("{}/postgres", self.url()), sql).unwrap()
    }

    /// `kill -9` for one of its processes, at which PostgreSQL ends all others and recovers from its log.
    pub async fn crash(&self, database: &Database) {
        let find = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'";
        let pid = database.query(find);
        kill(Pid::from_raw(pid.parse().unwrap()), Signal::SIGKILL).unwrap();
        let has_recovered = async || database.try_query(find).ok().filter(|new| !new.is_empty() && *new != pid);
        eventually("PostgreSQL to recover", has_recovered).await;
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self.script.wait();
    }
}
