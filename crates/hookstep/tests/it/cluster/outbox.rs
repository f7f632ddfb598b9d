//! `hookstep outbox`: an event exists exactly if its transaction commits.

use serde_json::{Value, json};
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

    fn relay_with(&self, key: &str) -> Process {
        let url = format!("http://{}", self.server.address());
        Process::spawn(&mut hookstep(&["outbox", "--source-url", &self.database.url(), "--url", &url, "--key", key]))
    }

    fn relay(&self) -> Process {
        self.relay_with(OPERATOR_KEY)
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
async fn a_refused_row_stays_with_its_reason_and_holds_up_nothing() {
    let scene = Scene::start().await;
    let acme = scene.server.api().create_org("acme").await;
    scene.database.query(
        r#"INSERT INTO hookstep_outbox (org, type, object_type, object_id, data) VALUES
        ('1', 'first', 'card', '7', '{"n": 1.10}'), ('1', 'bad type', NULL, NULL, '{}'), ('1', 'last', NULL, NULL, 'null'),
        ('nobody', 'a', NULL, NULL, '{}'), (E'a\nb', 'a', NULL, NULL, '{}'), (NULL, 'a', NULL, NULL, '{}'),
        ('acme', 'a', 'card', NULL, '{}'), ('acme', 'a', NULL, NULL, to_json(repeat('x', 17 << 20))),
        ('acme', 'theirs', NULL, NULL, '{}')"#,
    );
    let _relay = scene.relay();

    let feed = scene.drained().await;
    assert_eq!(each(&feed, "object"), [json!({"type": "card", "id": "7"}), Value::Null]);
    assert!(scene.server.api().in_org(1).get("/v1/webhook-events").await.text().contains(r#"{"n": 1.10}"#));
    assert_eq!(each(&acme.feed().await, "type"), ["theirs"]);
    let errors = scene.database.query("SELECT error FROM hookstep_outbox ORDER BY id");
    let causes = ["type:", "nobody", "org:", "X-Org-Id", "object.id", "16 MiB"];
    assert!(
        errors.lines().count() == 6 && errors.lines().zip(causes).all(|(error, cause)| error.contains(cause)),
        "{errors}"
    );
}

#[tokio::test]
async fn a_wrong_key_or_a_missing_table_ends_the_relay_and_blames_no_row() {
    let scene = Scene::start().await;
    scene.database.query(&insert("kept"));
    let mut relay = scene.relay_with("wrong");
    assert!(relay.exit().await.code() == Some(1) && relay.stderr().contains("API key is unknown"));
    assert_eq!(scene.database.query("SELECT count(*) FROM hookstep_outbox WHERE error IS NULL"), "1");

    scene.database.query("DROP TABLE hookstep_outbox");
    let mut relay = scene.relay();
    assert!(relay.exit().await.code() == Some(1) && relay.stderr().contains("--print-sql"));
}
