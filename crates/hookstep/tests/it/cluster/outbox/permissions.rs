//! A database that does not let the relay read, delete or update a row.

use super::{Scene, insert};
use crate::harness::{Process, each};

impl Scene {
    /// A relay whose role is not the table's owner, with this SQL run first.
    fn relay_after(&self, sql: &str) -> Process {
        self.database.query(&format!(
            "CREATE ROLE relay LOGIN; GRANT SELECT, UPDATE, DELETE ON hookstep_outbox TO relay; {}; {}; {sql}",
            insert("first"),
            insert("second"),
        ));
        self.relay_with("HOOKSTEP_SOURCE_URL", &self.database.url().replace("//hookstep@", "//relay@"))
    }

    fn relay_under(&self, policies: &[&str]) -> Process {
        let create = |(number, policy)| format!("CREATE POLICY p{number} ON hookstep_outbox {policy};");
        let policies = String::from_iter(policies.iter().enumerate().map(create));
        self.relay_after(&format!("ALTER TABLE hookstep_outbox ENABLE ROW LEVEL SECURITY; {policies}"))
    }
}

async fn assert_gives_up(mut relay: Process, words: &str) {
    assert!(relay.exit().await.code() == Some(1) && relay.stderr().contains(words), "{}", relay.stderr());
}

#[tokio::test]
async fn row_level_security_that_hides_every_row_ends_the_relay() {
    let scene = Scene::start().await;

    assert_gives_up(scene.relay_under(&["TO hookstep USING (true)"]), "row-level security hides every row").await;
}

#[tokio::test]
async fn the_policy_that_the_relay_asks_for_is_enough() {
    let scene = Scene::start().await;

    let relay = scene.relay_under(&["TO relay USING (true)"]);

    assert_eq!(each(&scene.drained().await, "type"), ["first", "second"]);
    assert!(!relay.stderr().contains("row-level security"), "{}", relay.stderr());
}

#[tokio::test]
async fn a_policy_that_may_hide_some_rows_is_warned_of() {
    let scene = Scene::start().await;

    let relay = scene.relay_under(&["USING (type = 'second')"]);

    relay.logged("row-level security may hide rows").await;
    scene.until_left("first").await;
}

#[tokio::test]
async fn a_row_that_can_only_be_read_is_named_and_ends_the_relay() {
    let scene = Scene::start().await;

    let relay = scene.relay_under(&["FOR SELECT USING (true)"]);

    assert_gives_up(relay, "id 1 is published, but can be neither deleted nor updated: row-level security").await;
    assert_eq!(each(&scene.server.api().feed().await, "type"), ["first", "second"]);
}

#[tokio::test]
async fn a_row_that_cannot_be_deleted_is_marked_and_holds_up_nothing() {
    let scene = Scene::start().await;

    let _relay = scene.relay_after(
        "UPDATE hookstep_outbox SET object_type = 'card', object_id = '7';
         CREATE TABLE audit (id bigint REFERENCES hookstep_outbox INITIALLY DEFERRED); INSERT INTO audit VALUES (1)",
    );
    scene.until_left("first!").await;
    scene.database.query("INSERT INTO hookstep_outbox (type, object_type, object_id) VALUES ('third', 'card', '7')");

    assert_eq!(each(&scene.drained().await, "type"), ["first", "second", "third"]);
    let error = scene.database.query("SELECT error FROM hookstep_outbox");
    assert!(error.starts_with("published, but cannot be deleted: ") && error.contains("foreign key"), "{error}");
}

#[tokio::test]
async fn a_missing_privilege_ends_the_relay() {
    let scene = Scene::start().await;

    let relay = scene.relay_after("REVOKE DELETE ON hookstep_outbox FROM relay");

    assert_gives_up(relay, "needs SELECT, UPDATE and DELETE").await;
}
