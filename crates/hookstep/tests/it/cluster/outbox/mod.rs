//! `hookstep outbox`: an event exists exactly if its transaction commits.

mod go_betweens;
mod permissions;
mod refusals;

use serde_json::Value;
use std::process::Command;
use tokio_postgres::{Client, NoTls};

use crate::harness::{Database, OPERATOR_KEY, Postgres, Process, Server, Setup, each, eventually, hookstep};

struct Scene {
    server: Server,
    database: Database,
    _postgres: Postgres,
}

impl Scene {
    async fn start() -> Self {
        let postgres = Postgres::start();
        let database = postgres.database();
        database.query(Process::run(&mut hookstep(&["outbox", "--print-sql"])).await.ok());
        Self { server: Setup::on_sqlite().start().await, database, _postgres: postgres }
    }

    /// The relay's command, whose settings a test may override.
    fn command(&self) -> Command {
        let mut command = hookstep(&["outbox"]);
        command.env("HOOKSTEP_SOURCE_URL", self.database.url()).env("HOOKSTEP_KEY", OPERATOR_KEY);
        command.env("HOOKSTEP_URL", format!("http://{}", self.server.address()));
        command
    }

    fn relay_with(&self, variable: &str, value: &str) -> Process {
        Process::spawn(self.command().env(variable, value))
    }

    fn relay(&self) -> Process {
        Process::spawn(&mut self.command())
    }

    /// Waits until the table holds just the rows of these types, each with a `!` if it has an error.
    async fn until_left(&self, expected: &str) {
        let select = "SELECT string_agg(type || CASE WHEN error IS NULL THEN '' ELSE '!' END, ' ' ORDER BY id)
            FROM hookstep_outbox";
        let is_so = async || (self.database.query(select) == expected).then_some(());
        eventually(&format!("the outbox to hold {expected:?}"), is_so).await;
    }

    /// A connection with a transaction that has run this and is still open.
    async fn begin(&self, sql: &str) -> Client {
        let (client, connection) = tokio_postgres::connect(&self.database.url(), NoTls).await.unwrap();
        tokio::spawn(connection);
        client.batch_execute(&format!("BEGIN; {sql}")).await.unwrap();
        client
    }

    /// Waits until no committed row waits, and returns the first organisation's feed.
    async fn drained(&self) -> Vec<Value> {
        let waiting = "SELECT count(*) FROM hookstep_outbox WHERE error IS NULL";
        eventually("the outbox to drain", async || (self.database.query(waiting) == "0").then_some(())).await;
        self.server.api().in_org(1).list("/v1/webhook-events?limit=1000").await
    }
}

fn insert(event_type: &str) -> String {
    format!("INSERT INTO hookstep_outbox (type) VALUES ('{event_type}')")
}

#[tokio::test]
async fn a_rollback_makes_no_event_and_a_late_commit_is_not_missed() {
    let scene = Scene::start().await;
    let _relay = scene.relay();
    let (undone, late) = (scene.begin(&insert("undone")).await, scene.begin(&insert("late")).await);
    scene.database.query(&insert("prompt"));
    assert_eq!(each(&scene.drained().await, "type"), ["prompt"]);

    undone.batch_execute("ROLLBACK").await.unwrap();
    late.batch_execute("COMMIT").await.unwrap();
    assert_eq!(each(&scene.drained().await, "type"), ["prompt", "late"]);
}

#[tokio::test]
async fn two_relays_publish_each_row_once_and_in_order() {
    let scene = Scene::start().await;
    let _relays = [scene.relay(), scene.relay()];
    for first in (0..2400).step_by(600) {
        let rows = format!("SELECT 'a', to_json(n) FROM generate_series({first}, {first} + 599) n");
        scene.database.query(&format!("INSERT INTO hookstep_outbox (type, data) {rows}"));
    }
    assert_eq!(each(&scene.drained().await, "data"), Vec::from_iter(0..2400));
}

#[tokio::test]
async fn a_kill_between_publishing_and_deleting_doubles_nothing() {
    let scene = Scene::start().await;
    scene.database.query(&insert("once"));
    let in_the_way = scene.begin("SELECT FROM hookstep_outbox FOR UPDATE").await;
    let mut relay = scene.relay();
    eventually("the event", async || scene.server.api().feed().await.pop()).await;
    relay.kill().await;
    in_the_way.batch_execute("COMMIT").await.unwrap();
    assert_eq!(scene.database.query("SELECT count(*) FROM hookstep_outbox"), "1");

    let _relay = scene.relay();
    assert_eq!(each(&scene.drained().await, "type"), ["once"]);
}

#[tokio::test]
async fn a_wrong_key_or_a_missing_table_ends_the_relay_and_blames_no_row() {
    let scene = Scene::start().await;
    scene.database.query(&insert("kept"));
    let mut relay = scene.relay_with("HOOKSTEP_KEY", "wrong");
    assert!(relay.exit().await.code() == Some(2) && relay.stderr().contains("API key is unknown"));
    assert_eq!(scene.database.query("SELECT count(*) FROM hookstep_outbox WHERE error IS NULL"), "1");

    scene.database.query("DROP TABLE hookstep_outbox");
    let mut relay = scene.relay();
    assert!(relay.exit().await.code() == Some(1) && relay.stderr().contains("--print-sql"));
}

#[tokio::test]
async fn an_organisation_past_its_rate_limit_waits_alone() {
    let scene = Scene::start().await;
    let limited = serde_json::json!({"name": "Limited", "slug": "limited", "publish_rate_limit": 0.1});
    scene.server.api().post("/v1/orgs", limited).await.expect(201);
    scene.database.query(
        "INSERT INTO hookstep_outbox (org, type) SELECT 'limited', 'many' FROM generate_series(1, 600);
         INSERT INTO hookstep_outbox (org, type) VALUES ('1', 'other')",
    );
    let _relay = scene.relay();

    let left = "SELECT count(*) FILTER (WHERE type = 'other'), count(*) > 500, count(error) FROM hookstep_outbox";
    eventually("the other's row to go", async || (scene.database.query(left) == "0|t|0").then_some(())).await;
    scene.server.api().patch("/v1/orgs/limited", serde_json::json!({"publish_rate_limit": null})).await.expect(200);
    scene.until_left("").await;
}
