//! A PostgreSQL server of one test's own, which it may crash or reconfigure.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{Database, eventually};

/// The script that runs it cleans up when its standard input closes, also if the test is killed.
pub struct Postgres {
    script: Child,
    pub address: SocketAddr,
}

impl Postgres {
    pub fn start() -> Self {
        let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/with-postgres"))
            .args(["sh", "-c", "echo $TEST_POSTGRES_URL; cat"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let url = BufReader::new(script.stdout.take().unwrap()).lines().next().expect("no PostgreSQL").unwrap();
        Self { script, address: url.rsplit_once('@').unwrap().1.parse().unwrap() }
    }

    pub fn database(&self) -> Database {
        Database::on(format!("postgres://hookstep@{}", self.address))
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
