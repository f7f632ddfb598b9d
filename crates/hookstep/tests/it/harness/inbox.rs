//! The real `hookstep receive`, as a child process with a data folder of its own.

use std::net::SocketAddr;

use hookstep_protocol::sign;
use serde_json::Value;
use tempfile::TempDir;
use tokio::sync::watch;

use super::{Api, Ended, Json, Process, Reply, eventually, hookstep};

pub const SECRET: &str = "whsec_dGhlIHNpZ25pbmcgc2VjcmV0IG9mIHRoZSB0ZXN0cy4h";

pub struct Inbox {
    pub process: Process,
    pub folder: TempDir,
    flags: Vec<String>,
    address: watch::Sender<SocketAddr>,
}

impl Inbox {
    /// With [`SECRET`], a free port, and these flags. Commands run in its folder.
    pub async fn start(flags: &[&str]) -> Self {
        let (folder, flags) = (TempDir::new().unwrap(), Vec::from_iter(flags.iter().map(ToString::to_string)));
        let mut process = spawn(&folder, &flags);
        Self { address: watch::Sender::new(process.address().await), process, folder, flags }
    }

    /// Kills it if it still runs, and starts it again on the same folder, with these flags added, at another port.
    pub async fn restart(&mut self, more_flags: &[&str]) {
        self.process.kill().await;
        self.flags.extend(more_flags.iter().map(ToString::to_string));
        self.process = spawn(&self.folder, &self.flags);
        self.address.send_replace(self.process.address().await);
    }

    pub fn address(&self) -> SocketAddr {
        *self.address.borrow()
    }

    pub fn client(&self) -> Api {
        Api::new(self.address.subscribe())
    }

    /// A client whose headers sign this body with [`SECRET`], `age` seconds ago.
    pub fn signing(&self, id: &str, body: &[u8], age: i64) -> Api {
        let timestamp = jiff::Timestamp::now().as_second() - age;
        let signatures = sign([&SECRET.parse().unwrap()], id, timestamp, body);
        (self.client().with_header("webhook-id", id).with_header("webhook-timestamp", timestamp))
            .with_header("webhook-signature", signatures.standard)
            .with_header("x-kb-signature", signatures.kb)
    }

    pub async fn deliver(&self, id: &str, body: impl ToString) -> Reply {
        let body = body.to_string();
        self.signing(id, body.as_bytes(), 0).send("POST", "/any/path", body).await
    }

    /// Runs `hookstep inbox` on its folder.
    pub async fn command(&self, arguments: &[&str]) -> Ended {
        Process::run(hookstep(&["inbox"]).args(arguments).current_dir(&self.folder)).await
    }

    /// Pending events in their order, then finished ones, newest first.
    pub async fn list(&self) -> Vec<Value> {
        let listed = self.command(&["list", "--json", "--limit", "1000000"]).await;
        serde_json::from_str::<Value>(listed.ok()).unwrap().items().to_vec()
    }

    /// Waits until a member of an event's entry has this value, and returns the entry.
    pub async fn until(&self, id: &str, member: &str, value: impl Into<Value>) -> Value {
        let value = value.into();
        eventually(&format!("the {member} of {id} to be {value}"), async || {
            self.list().await.into_iter().find(|entry| entry["id"] == id && entry[member] == value)
        })
        .await
    }

    /// Waits until this run has printed so many events, and returns all that it has.
    pub async fn printed(&self, count: usize) -> Vec<Value> {
        self.process.printed(count).await.iter().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn spawn(folder: &TempDir, flags: &[String]) -> Process {
    Process::spawn(
        hookstep(&["receive", "--listen", "127.0.0.1:0", "--secret", SECRET]).args(flags).current_dir(folder),
    )
}
