//! The whole job of the receiving end. The help-centre example mirrors cards through an inbox while everything goes
//! wrong that a seed can choose, and in the end its table must equal the truth.

use std::collections::BTreeMap;
use std::process::Command;

use rand::RngExt;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::time::sleep;

use super::dice::Dice;
use crate::harness::{Inbox, Json, Process, Relay, SECRET, Server, Setup, Webhook, eventually};

const APP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/help-centre/app.py");
const APP_SECRET: &str = "whsec_b25seSB0aGUgaW5ib3ggYW5kIHRoZSBhcHAga25vdyBpdA==";
const CARDS: u32 = 8;
/// The help centre leaves out the last.
const SPACES: [&str; 3] = ["hr", "it", "sales"];
const BREAK: &str =
    "CREATE TRIGGER IF NOT EXISTS bug BEFORE INSERT ON cards WHEN new.title LIKE '%3' OR new.title LIKE '%7'
    BEGIN SELECT RAISE(ABORT, 'a bug'); END";
const MEND: &str = "DROP TRIGGER IF EXISTS bug";

/// The title and space of each card.
type Cards = BTreeMap<String, (String, String)>;

struct Job {
    dice: Dice,
    sender: Server,
    webhook: Webhook,
    inbox: Inbox,
    app: Process,
    /// They keep an address for each of the three, across restarts.
    to_sender: Relay,
    to_inbox: Relay,
    to_app: Relay,
    folder: TempDir,
    truth: Cards,
    events: usize,
    kills: usize,
}

fn start_app(folder: &TempDir) -> Process {
    let variables = [("APP_SECRET", APP_SECRET), ("PORT", "0")];
    Process::spawn(Command::new("python3").arg(APP).envs(variables).current_dir(folder))
}

impl Job {
    async fn start(mut dice: Dice) -> Self {
        let sender = Setup::new().flag("--retry-schedule", "10ms").flag("--pause-after", 8).start().await;
        let (folder, mut inbox) = (TempDir::new().unwrap(), Inbox::start(&[]).await);
        let mut app = start_app(&folder);
        let (to_sender, to_inbox) = (Relay::to(sender.address()).await, Relay::to(inbox.address()).await);
        let to_app = Relay::to(app.address().await).await;

        let mut new = json!({"url": to_inbox.url(), "events": ["card.*"], "secret": SECRET});
        let mut flags = format!(
            "--feed-url {} --forward-to {} --forward-secret {APP_SECRET} --retry-schedule 10ms --ordering {}",
            to_sender.url(),
            to_app.url(),
            if dice.random.random_ratio(1, 4) { "strict" } else { "object" },
        );
        match dice.random.random_range(0..5) {
            0 => new["batch"] = json!({"max_events": 3}),
            // No gap shows what such a sender has exhausted, so only the schedule finds it.
            1 => (new["ordering"], flags) = (json!("object"), flags + " --reconcile-every 500ms"),
            2 => (new["payload"], flags) = (json!("thin"), flags + " --fetch-data"),
            _ => {}
        }
        flags += ["", " --max-attempts 2", " --max-attempts 3 --drop-stale"][dice.random.random_range(0..3)];
        let webhook = sender.api().register_with(new).await;
        let key =
            sender.api().post("/v1/api-keys", json!({"role": "member", "scopes": ["events:read"]})).await.expect(201);
        flags += &format!(" --webhook {} --feed-key {}", webhook.id, key["key"].text());
        inbox.restart(&Vec::from_iter(flags.split(' '))).await;
        to_inbox.switch(inbox.address());
        Self {
            dice,
            sender,
            webhook,
            inbox,
            app,
            to_sender,
            to_inbox,
            to_app,
            folder,
            truth: Cards::new(),
            events: 0,
            kills: 0,
        }
    }

    async fn edit_a_card(&mut self) {
        let random = &mut self.dice.random;
        self.events += 1;
        let (id, title) = (format!("card_{}", random.random_range(0..CARDS)), format!("Version {}", self.events));
        let (space, is_archived) = (SPACES[random.random_range(0..SPACES.len())], random.random_ratio(1, 8));
        let event = json!({"type": if is_archived { "card.archived" } else { "card.updated" },
            "object": {"type": "card", "id": id}, "data": {"card": {"id": id, "title": title, "space": space}}});
        self.sender.api().publish_with(event).await;
        match is_archived || space == "sales" {
            true => self.truth.remove(&id),
            false => self.truth.insert(id, (title, space.into())),
        };
    }

    async fn restart_inbox(&mut self, more_flags: &[&str]) {
        self.to_inbox.switch(None);
        self.inbox.restart(more_flags).await;
        self.to_inbox.switch(self.inbox.address());
        self.kills += 1;
    }

    async fn make_trouble(&mut self) {
        match self.dice.random.random_range(0..11) {
            0 => {
                self.to_sender.switch(None);
                self.sender.restart().await;
                self.to_sender.switch(self.sender.address());
                self.kills += 1;
            }
            1 => self.restart_inbox(&[]).await,
            2 => {
                self.to_app.switch(None);
                self.app.kill().await;
                self.app = start_app(&self.folder);
                self.to_app.switch(self.app.address().await);
                self.kills += 1;
            }
            // The sender then exhausts its deliveries, and in the end pauses.
            3 => self.to_inbox.switch(None),
            4 => _ = self.webhook.pause().await,
            5 => {
                self.to_inbox.switch(self.inbox.address());
                let revive = [json!(null), json!(true), json!(false)][self.dice.random.random_range(0..3)].clone();
                self.webhook.post("resume", json!({"redeliver_exhausted": revive})).await.expect(200);
            }
            6 => {
                let since = jiff::Timestamp::now() - jiff::SignedDuration::from_mins(10);
                let reply = self.webhook.post("replay", json!({"created_since": since.to_string()})).await;
                assert!(matches!(reply.status, 202 | 409), "{reply}");
            }
            7 => {
                let rotated = self.webhook.post("rotate-secret", json!({"overlap_hours": 0})).await.expect(200);
                self.edit_a_card().await;
                self.restart_inbox(&["--secret", rotated["secret"].text()]).await;
            }
            8 => self.table().execute_batch(BREAK).unwrap(),
            9 => self.table().execute_batch(MEND).unwrap(),
            _ => _ = self.inbox.command(&["replay"]).await.ok(),
        }
    }

    fn table(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.folder.path().join("help-centre.db")).unwrap()
    }

    fn mirrored(&self) -> Cards {
        let table = self.table();
        let mut select = table.prepare("SELECT id, title, space FROM cards").unwrap();
        select.query_map([], |row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?)))).unwrap().map(Result::unwrap).collect()
    }

    /// As someone on call would. Nothing that the sender has exhausted is sent again.
    async fn mend_and_check(mut self) {
        self.table().execute_batch(MEND).unwrap();
        self.to_inbox.switch(self.inbox.address());
        let resume =
            async |webhook: &Webhook| webhook.post("resume", json!({"redeliver_exhausted": false})).await.expect(200);
        eventually("the sender to drain", async || {
            Some(resume(&self.webhook).await).filter(|webhook| webhook["pending"] == 0 && webhook["replay"].is_null())
        })
        .await;
        self.edit_a_card().await;

        eventually("the inbox to have handed on every event", async || {
            self.inbox.command(&["replay", "--status", "failed"]).await.ok();
            let status: Value = serde_json::from_str(&self.inbox.command(&["status", "--json"]).await.stdout).unwrap();
            let done = ["handled", "dropped"].map(|word| status["counts"][word].as_u64().unwrap() as usize);
            (done[0] + done[1] == self.events).then_some(())
        })
        .await;
        assert_eq!(self.mirrored(), self.truth);
        println!("proved the mirror: 1 seeds, {} events, {} kills", self.events, self.kills);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_examples_table_ends_equal_to_the_truth() {
    let mut job = Job::start(Dice::new("PROOF_TROUBLES", 25)).await;
    for _ in 0..job.dice.kills {
        for _ in 0..job.dice.random.random_range(0..5) {
            job.edit_a_card().await;
        }
        sleep(job.dice.moment()).await;
        job.make_trouble().await;
    }
    job.mend_and_check().await;
}
