//! The real `hookstep receive`, as a child process with a data folder of its own.

use std::net::SocketAddr;
use std::path::PathBuf;

use hookstep_protocol::sign;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::watch;

use super::{Api, Ended, Json, Process, Reply, eventually, hookstep};

pub const SECRET: &str = "whsec_dGhlIHNpZ25pbmcgc2VjcmV0IG9mIHRoZSB0ZXN0cy4h";

pub struct Inbox {
    pub process: Process,
    pub folder: TempDir,
    flags: Vec<String>,
    variables: Vec<(String, String)>,
    address: watch::Sender<SocketAddr>,
}

impl Inbox {
    /// With [`SECRET`], a free port, and these flags. Commands run in its folder.
    pub async fn start(flags: &[&str]) -> Self {
        Self::start_with(flags, &[]).await
    }

    pub async fn start_with(flags: &[&str], variables: &[(&str, String)]) -> Self {
        let variables = Vec::from_iter(variables.iter().map(|(name, value)| (name.to_string(), value.clone())));
        let (folder, flags) = (TempDir::new().unwrap(), Vec::from_iter(flags.iter().map(ToString::to_string)));
        let mut process = spawn(&folder, &flags, &variables);
        Self { address: watch::Sender::new(process.address().await), process, folder, flags, variables }
    }

    /// `kill -9`, unless the process has ended already. Its clients let go of the port, which another test may get.
    pub async fn kill(&mut self) {
        self.address.send_modify(|address| address.set_port(0));
        self.process.kill().await;
    }

    /// Kills it if it still runs, and starts it again on the same folder, with these flags added, at another port.
    pub async fn restart(&mut self, more_flags: &[&str]) {
        self.kill().await;
        self.flags.extend(more_flags.iter().map(ToString::to_string));
        self.adopt(spawn(&self.folder, &self.flags, &self.variables)).await;
    }

    /// Makes `process`, which runs on its folder, the one that its clients call.
    pub async fn adopt(&mut self, process: Process) {
        self.process = process;
        self.address.send_replace(self.process.address().await);
    }

    /// Like [`Self::restart`], with these flags in place of the earlier ones.
    pub async fn restart_with_only(&mut self, flags: &[&str]) {
        self.flags.clear();
        self.restart(flags).await;
    }

    pub fn database_path(&self) -> PathBuf {
        self.folder.path().join("hookstep-inbox/inbox.db")
    }

    /// Kills it, and changes its database.
    pub async fn alter(&mut self, statements: &str) {
        self.kill().await;
        rusqlite::Connection::open(self.database_path()).unwrap().execute_batch(statements).unwrap();
    }

    pub fn address(&self) -> SocketAddr {
        *self.address.borrow()
    }

    pub fn client(&self) -> Api {
        Api::new(self.address.subscribe())
    }

    /// A client whose headers sign this body with [`SECRET`], `age` seconds ago.
    pub fn signing(&self, id: &str, body: &[u8], age: i64) -> Api {
        signed(&self.client(), id, body, age)
    }

    pub async fn deliver(&self, id: &str, body: impl ToString) -> Reply {
        let body = body.to_string();
        self.signing(id, body.as_bytes(), 0).send("POST", "/any/path", body).await
    }

    /// Delivers a `card.updated` about the card `c1`, from this day of a month.
    pub async fn deliver_version(&self, id: &str, day: u8) {
        let (object, created_at) = (json!({"type": "card", "id": "c1"}), format!("2026-01-{day:02}T00:00:00Z"));
        let event = json!({"id": id, "type": "card.updated", "org_id": 1, "object": object, "created_at": created_at});
        self.deliver(id, event).await.expect(204);
    }

    /// Delivers a `card.updated` about this card.
    pub async fn deliver_about(&self, id: &str, card: &str) {
        let event = json!({"id": id, "type": "card.updated", "object": {"type": "card", "id": card}});
        self.deliver(id, event).await.expect(204);
    }

    /// What `hookstep inbox` prints with `--json`, whatever its exit status.
    pub async fn json(&self, arguments: &[&str]) -> Value {
        let ended = self.command(&[arguments, &["--json"]].concat()).await;
        serde_json::from_str(&ended.stdout).unwrap_or_else(|_| panic!("{ended:?}"))
    }

    /// Waits until its status passes a test, and returns it.
    pub async fn until_status(&self, what: &str, test: impl Fn(&Value) -> bool) -> Value {
        eventually(what, async || Some(self.json(&["status"]).await).filter(&test)).await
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

pub(super) fn signed(client: &Api, id: &str, body: &[u8], age: i64) -> Api {
    let timestamp = jiff::Timestamp::now().as_second() - age;
    let signatures = sign([&SECRET.parse().unwrap()], id, timestamp, body);
    (client.with_header("webhook-id", id).with_header("webhook-timestamp", timestamp))
        .with_header("webhook-signature", signatures.standard)
        .with_header("x-kb-signature", signatures.kb)
}

fn spawn(folder: &TempDir, flags: &[String], variables: &[(String, String)]) -> Process {
    let mut receive = hookstep(&["receive", "--listen", "127.0.0.1:0", "--secret", SECRET]);
    Process::spawn(receive.args(flags).envs(variables.iter().cloned()).current_dir(folder))
}
