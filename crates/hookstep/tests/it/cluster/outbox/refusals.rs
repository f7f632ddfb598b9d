//! Rows that Hookstep refuses, and those that come after them.

use serde_json::{Value, json};

use super::{Scene, insert};
use crate::harness::each;

impl Scene {
    /// Rows of `(org, type, object_id)`, about cards.
    fn insert_about_cards(&self, rows: &str) {
        self.database.query(&format!(
            "INSERT INTO hookstep_outbox (org, type, object_type, object_id)
             SELECT org, type, CASE WHEN id IS NOT NULL THEN 'card' END, id FROM (VALUES {rows}) given (org, type, id)"
        ));
    }
}

#[tokio::test]
async fn a_refused_row_stays_with_its_reason_and_holds_up_no_other_object() {
    let scene = Scene::start().await;
    let acme = scene.server.api().create_org("acme").await;
    scene.database.query(
        r#"INSERT INTO hookstep_outbox (org, type, object_type, object_id, data) VALUES
        ('1', 'first', 'card', '7', '{"n": 1.10}'), ('1', 'bad type', NULL, NULL, '{}'), ('1', 'last', NULL, NULL, 'null'),
        ('nobody', 'a', NULL, NULL, '{}'), (E'a\nb', 'a', NULL, NULL, '{}'), ('1', 'a', NULL, NULL, to_json(repeat('x', 2 << 20))),
        ('acme', 'a', 'card', NULL, '{}'), ('acme', 'a', NULL, NULL, to_json(repeat('x', 17 << 20))),
        ('acme', 'theirs', NULL, NULL, '{}')"#,
    );
    let _relay = scene.relay();

    let feed = scene.drained().await;
    assert_eq!(each(&feed, "object"), [json!({"type": "card", "id": "7"}), Value::Null]);
    assert!(scene.server.api().in_org(1).get("/v1/webhook-events").await.text().contains(r#"{"n": 1.10}"#));
    assert_eq!(each(&acme.feed().await, "type"), ["theirs"]);
    let errors = scene.database.query("SELECT error FROM hookstep_outbox ORDER BY id");
    let causes = ["type:", "nobody", "org:", "over its limit", "object.id", "16 MiB"];
    assert!(
        errors.lines().count() == 6 && errors.lines().zip(causes).all(|(error, cause)| error.contains(cause)),
        "{errors}"
    );
}

#[tokio::test]
async fn later_rows_about_its_object_wait_until_a_refused_row_is_mended_or_deleted() {
    let scene = Scene::start().await;
    scene.insert_about_cards(
        "('1', 'a0', 'a'), ('1', 'a1?', 'a'), ('1', 'b1?', 'b'), ('1', 'a2', 'a'), ('1', 'c1', 'c'), ('1', 'b2', 'b')",
    );
    let mut relay = scene.relay();
    scene.until_left("a1?! b1?! a2 b2").await;
    relay.kill().await;

    let _relay = scene.relay();
    scene.insert_about_cards("('1', 'a3', 'a'), ('1', 'c2', 'c')");
    scene.until_left("a1?! b1?! a2 b2 a3").await;
    scene.database.query("UPDATE hookstep_outbox SET type = 'a1', error = NULL WHERE type = 'a1?'");
    scene.until_left("b1?! b2").await;
    scene.database.query("DELETE FROM hookstep_outbox WHERE error IS NOT NULL");

    assert_eq!(each(&scene.drained().await, "type"), ["a0", "c1", "c2", "a1", "a2", "a3", "b2"]);
}

#[tokio::test]
async fn a_row_waits_under_any_name_of_its_organisation_and_not_for_another_organisation() {
    let scene = Scene::start().await;
    let api = scene.server.api();
    let id = api.post("/v1/orgs", json!({"name": "Acme", "slug": "acme"})).await.expect(201)["id"].clone();
    api.create_org("other").await;
    scene.insert_about_cards(&format!(
        "('acme', 'first?', '7'), ('other', 'theirs', '7'), ('{id}', 'second', '7'), ('acme', 'free', '8')"
    ));

    let _relay = scene.relay();

    scene.until_left("first?! second").await;
}

#[tokio::test]
async fn more_waiting_rows_than_a_turn_takes_hold_up_no_other_object() {
    let scene = Scene::start().await;
    scene.insert_about_cards(&format!("('1', 'a?', '7'), {} ('1', 'free', '8')", "('1', 'b', '7'),".repeat(1200)));

    let _relay = scene.relay();

    scene.until_left(&format!("a?!{}", " b".repeat(1200))).await;
    assert_eq!(each(&scene.server.api().feed().await, "type"), ["free"]);
}

#[tokio::test]
async fn rows_that_came_before_their_organisation_follow_it_by_themselves_and_in_order() {
    let scene = Scene::start().await;
    scene.insert_about_cards("('idle', 'x', '7'), ('busy', 'a', '7'), ('busy', 'b', NULL)");
    let _relay = scene.relay();
    scene.until_left("x! a! b!").await;
    scene.insert_about_cards("('busy', 'c', NULL), ('idle', 'y', '7')");
    scene.until_left("x! a! b! c! y").await;

    let (idle, busy) = (scene.server.api().create_org("idle").await, scene.server.api().create_org("busy").await);
    scene.insert_about_cards("('busy', 'd', NULL)");

    scene.until_left("").await;
    assert_eq!(each(&idle.feed().await, "type"), ["x", "y"]);
    assert_eq!(each(&busy.feed().await, "type"), ["a", "b", "c", "d"]);
}

#[tokio::test]
async fn a_row_that_a_schema_refused_goes_by_itself_once_the_schema_allows_it() {
    let scene = Scene::start().await;
    let api = scene.server.api();
    api.put("/v1/event-types/strict", json!({"schema": {"required": ["total"]}})).await.expect(200);
    scene.insert_about_cards("('1', 'strict', '7'), ('1', 'later', '7')");
    let _relay = scene.relay();
    scene.until_left("strict! later").await;

    api.put("/v1/event-types/strict", json!({"schema": {"type": "object"}})).await.expect(200);

    assert_eq!(each(&scene.drained().await, "type"), ["strict", "later"]);
}

#[tokio::test]
async fn a_large_refused_row_keeps_no_later_one_from_being_tried_again() {
    let scene = Scene::start().await;
    let api = scene.server.api();
    api.put("/v1/event-types/strict", json!({"schema": {"required": ["total"]}})).await.expect(200);
    scene
        .database
        .query("INSERT INTO hookstep_outbox (org, type, data) VALUES ('1', 'large', to_json(repeat('x', 5 << 20)))");
    scene.insert_about_cards("('1', 'strict', '7')");
    let _relay = scene.relay();
    scene.until_left("large! strict!").await;

    api.put("/v1/event-types/strict", json!({})).await.expect(200);

    scene.until_left("large!").await;
}

#[tokio::test]
async fn a_missing_org_flag_is_logged_and_blames_no_row() {
    let scene = Scene::start().await;
    let acme = scene.server.api().create_org("acme").await;
    scene.database.query(&insert("unnamed"));
    scene.insert_about_cards("('acme', 'named', '7')");
    let mut relay = scene.relay();
    relay.logged("start the relay with --org").await;
    scene.until_left("unnamed").await;
    relay.kill().await;

    let _relay = scene.relay_with("HOOKSTEP_ORG", "acme");

    scene.until_left("").await;
    assert_eq!(each(&acme.feed().await, "type"), ["named", "unnamed"]);
}

#[tokio::test]
async fn a_row_that_is_not_utf_8_is_named_and_the_rest_go_on() {
    let scene = Scene::start().await;
    scene.database.query("UPDATE pg_database SET encoding = 0 WHERE datname = current_database()");
    scene
        .database
        .query(r#"INSERT INTO hookstep_outbox (type, data) VALUES ('a', '"ok"'), ('b', '"ok"'), ('c', '"ok"')"#);
    scene
        .database
        .query(r#"UPDATE hookstep_outbox SET data = convert_from('"caf\351"', 'SQL_ASCII')::json WHERE type = 'b'"#);

    let _relay = scene.relay();

    assert_eq!(each(&scene.drained().await, "type"), ["a", "c"]);
    assert_eq!(scene.database.query("SELECT error FROM hookstep_outbox"), "data: is not UTF-8 text");
}

#[tokio::test]
async fn a_row_with_the_key_of_another_event_is_refused_and_not_dropped() {
    let scene = Scene::start().await;
    scene.insert_about_cards("('1', 'first', '1'), ('1', 'between', '2'), ('1', 'copy', '3'), ('1', 'last', '4')");
    scene
        .database
        .query("UPDATE hookstep_outbox SET key = (SELECT key FROM hookstep_outbox WHERE id = 1) WHERE id = 3");

    let _relay = scene.relay();

    scene.until_left("copy!").await;
    assert_eq!(each(&scene.server.api().feed().await, "type"), ["first", "between", "last"]);
    assert!(scene.database.query("SELECT error FROM hookstep_outbox").contains("idempotency_key"));
}
