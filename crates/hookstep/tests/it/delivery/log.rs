//! The delivery log: what was tried, when, and with what result.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::scene::{Scene, assert_has, attempts, hasty};
use crate::harness::{Answer, Json, each};

impl Scene {
    fn log(&self, rest: &str) -> String {
        format!("{}/deliveries{rest}", self.webhook.path())
    }

    async fn logged(&self, query: &str) -> Vec<Value> {
        each(&self.api.list(&self.log(query)).await, "sequence")
    }
}

#[tokio::test]
async fn a_delivery_lists_every_attempt_oldest_first() {
    let scene = Scene::with(hasty(3)).await;
    scene.receiver.script([Answer::close(), Answer::status(500).body("oops"), Answer::status(200).body("fine")]);

    let event = scene.api.publish("card.verified").await;

    let delivery = scene.webhook.until_delivery(1, "succeeded").await;
    assert_has(&delivery, json!({"event_id": event["id"], "event_type": "card.verified", "next_attempt_at": null}));
    assert_eq!(attempts(&delivery, "number"), [1, 2, 3]);
    assert_eq!(attempts(&delivery, "status_code"), [json!(null), json!(500), json!(200)]);
    assert_eq!(attempts(&delivery, "response_body"), [json!(null), json!("oops"), json!("fine")]);
    assert_eq!(attempts(&delivery, "error_code"), [json!("connection_closed"), json!(null), json!(null)]);
    assert!(attempts(&delivery, "duration_ms").iter().all(Value::is_u64), "{delivery}");

    let times = [vec![delivery["created_at"].clone()], attempts(&delivery, "started_at")].concat();
    assert!(times.iter().map(Json::time).chain([Timestamp::now()]).is_sorted(), "{delivery}");
    assert_eq!(scene.api.get(&scene.log(&format!("/{}", delivery["id"]))).await.expect(200), delivery);
}

#[tokio::test]
async fn only_a_delivery_with_a_retry_scheduled_has_a_next_attempt() {
    let scene = Scene::start().await;
    let head = scene.attempt_answered(500).await;

    scene.publish(1).await;

    assert!(head["next_attempt_at"].time() > Timestamp::now());
    assert_has(&scene.delivery(2).await, json!({"status": "pending", "next_attempt_at": null, "attempts": []}));
}

#[tokio::test]
async fn the_log_is_filtered_by_status_and_by_event() {
    let scene = Scene::with(hasty(2)).await;
    scene.receiver.script([200, 500, 500, 200, 410]);
    let events = scene.publish(6).await;
    scene.webhook.until("status", "disabled").await;
    scene.skip(5).await.expect(200);
    let unsubscribed = scene.api.publish("deck.shuffled").await;

    let of_event = |event: &Value| format!("?event_id={}", event["id"].text());
    for (query, sequences) in [
        ("", &[6, 5, 4, 3, 2, 1][..]),
        ("?status=succeeded&limit=1", &[3, 1]),
        ("?status=pending&limit=1", &[6, 4]),
        ("?status=exhausted", &[2]),
        ("?status=skipped", &[5]),
        ("?status=expired", &[]),
        (&of_event(&events[2]), &[3]),
        (&(of_event(&events[2]) + "&status=succeeded"), &[3]),
        (&(of_event(&events[2]) + "&status=pending"), &[]),
        (&of_event(&unsubscribed), &[]),
    ] {
        assert_eq!(scene.logged(query).await, sequences, "{query}");
    }
}

#[tokio::test]
async fn pages_neither_skip_nor_repeat_while_deliveries_are_added() {
    let scene = Scene::start().await;
    scene.publish(57).await;

    let first = scene.api.get(&scene.log("")).await.expect(200);
    scene.publish(3).await;
    let second =
        scene.api.get(&scene.log(&format!("?limit=7&cursor={}", first["next_cursor"].text()))).await.expect(200);

    assert_eq!(each(first["data"].items(), "sequence"), Vec::from_iter((8..=57).rev()));
    assert_eq!(each(second["data"].items(), "sequence"), Vec::from_iter((1..=7).rev()));
    assert_eq!(each(&[first, second], "has_more"), [true, false]);
}

#[tokio::test]
async fn a_delivery_shows_its_last_hundred_attempts() {
    let scene = Scene::with(hasty(105).flag("--pause-after", 1000)).await;
    scene.receiver.always(500);

    scene.publish(1).await;

    scene.webhook.until("pending", 0).await;
    assert_eq!(attempts(&scene.delivery(1).await, "number"), Vec::from_iter(6..=105));
}

#[tokio::test]
async fn a_delivery_is_found_only_under_its_own_webhook() {
    let scene = Scene::start().await;
    let (_receiver, other) = scene.subscribe(&["*"]).await;
    let id = scene.attempt_answered(500).await["id"].clone();

    scene.api.get(&format!("{}/deliveries/{id}", other.path())).await.problem(404, "not_found");
    for action in ["redeliver", "skip"] {
        other.post(&format!("deliveries/{id}/{action}"), json!({})).await.problem(404, "not_found");
    }
}
