//! Erasing events, and all that their deliveries left behind.

use serde_json::{Value, json};

use super::scene::{Scene, assert_has, hasty};
use crate::harness::{Answer, Api, Json, Setup, each};

async fn erase(api: &Api, what: Value) -> Value {
    api.post("/v1/events/erase", what).await.expect(200)["erased"].clone()
}

fn card(id: &str) -> Value {
    json!({"object": {"type": "card", "id": id}})
}

#[tokio::test]
async fn an_event_leaves_the_feed_and_every_log_and_a_cursor_goes_on() {
    let scene = Scene::start().await;
    let (_receiver, other) = scene.subscribe(&["*"]).await;
    let events = scene.publish(2).await;
    let delivery = scene.webhook.until_delivery(1, "succeeded").await;
    let page = scene.api.get("/v1/webhook-events?limit=1").await.expect(200);

    let first = json!({"event_id": events[0]["id"]});
    assert_eq!([erase(&scene.api, first.clone()).await, erase(&scene.api, first).await], [1, 0]);

    scene.api.get(&format!("/v1/webhook-events/{}", events[0]["id"].text())).await.problem(404, "not_found");
    scene.api.get(&format!("{}/deliveries/{}", scene.webhook.path(), delivery["id"])).await.problem(404, "not_found");
    let rest = scene.api.list(&format!("/v1/webhook-events?cursor={}", page["next_cursor"].text())).await;
    assert_eq!(
        [each(&scene.api.feed().await, "id"), each(&rest, "id")],
        [[events[1]["id"].clone()], [events[1]["id"].clone()]]
    );
    for webhook in [&scene.webhook, &other] {
        assert_eq!(each(&webhook.deliveries().await, "sequence"), [2]);
    }
}

#[tokio::test]
async fn all_about_an_object_goes_and_a_head_that_waited_for_a_retry_frees_the_line() {
    let scene = Scene::start().await;
    scene.receiver.script([500]);
    scene.publish_about(["a", "b", "a", "a", "c", "a"]).await;
    scene.api.publish_with(json!({"type": "deck.cut", "object": {"type": "deck", "id": "a"}})).await;
    scene.webhook.until_attempts(1, 1).await;

    assert_eq!(erase(&scene.api, card("a")).await, 4);

    assert_has(&scene.webhook.until("pending", 0).await, json!({"oldest_pending_at": null}));
    assert_eq!((scene.sequences(), scene.api.feed().await.len()), (vec![1, 2, 5], 3));
    scene.publish(1).await;
    assert_eq!(scene.receiver.request(4).await.sequence(), 7);
}

#[tokio::test]
async fn nothing_more_is_sent_or_logged_of_what_was_in_flight_read_ahead_or_asked_for_again() {
    let scene = Scene::start().await;
    scene.publish_about(["a"]).await;
    scene.webhook.until("pending", 0).await;
    let (answer, gate) = Answer::status(500).body("an echo").held();
    scene.receiver.script([answer]);
    scene.publish_about(["a", "a", "b"]).await;
    scene.receiver.wait_for(2).await;
    scene.redeliver(1).await.expect(202);

    assert_eq!(erase(&scene.api, card("a")).await, 3);
    gate.open();

    assert_has(&scene.webhook.until("pending", 0).await, json!({"consecutive_failures": 0}));
    assert_eq!(scene.sequences(), [1, 2, 4]);
    assert!(!scene.server.setup().stores("an echo"));
}

#[tokio::test]
async fn it_needs_the_right_to_erase_and_reaches_no_other_organisation() {
    let scene = Scene::start().await;
    let ours = scene.publish_about(["a"]).await;
    let acme = scene.api.create_org("acme").await;
    acme.publish_with(json!({"type": "card.updated", "object": {"type": "card", "id": "a"}})).await;
    let eraser = acme.create_key("member", &["events:erase"]).await;
    let admin = acme.create_key("admin", &["webhooks:manage"]).await;

    admin.post("/v1/events/erase", card("a")).await.problem(403, "forbidden");
    for wrong in
        [json!({}), json!({"event_id": ours[0]["id"], "object": card("a")["object"]}), json!({"event_id": "a"})]
    {
        eraser.post("/v1/events/erase", wrong).await.invalid("event_id");
    }
    assert_eq!(erase(&eraser, json!({"event_id": ours[0]["id"]})).await, 0);
    assert_eq!(erase(&eraser, card("a")).await, 1);

    assert_eq!((acme.feed().await.len(), scene.api.in_org(1).feed().await.len()), (0, 1));
}

#[tokio::test]
async fn an_object_is_found_throughout_a_long_feed() {
    let scene = Scene::start().await;
    let about = |id: u32| json!({"type": "deck.cut", "object": {"type": "card", "id": id}});
    for _ in 0..9 {
        scene.api.publish_all((0..1000).map(|number| about(number % 100))).await;
    }

    assert_eq!([erase(&scene.api, card("99")).await, erase(&scene.api, card("99")).await], [90, 0]);
}

#[tokio::test]
async fn no_byte_of_the_events_or_their_answers_is_left_in_the_store() {
    let scene = Scene::with(hasty(4)).await;
    // The first fails often enough for a letter to the admins, which quotes the answer.
    scene.receiver.answer_with(|request| {
        let status = if request.sequence() == 1 && request.attempt() < 4 { 500 } else { 200 };
        let echo = format!("answer-{} ", request.json()["object"]["id"].text());
        Answer::status(status).body(echo.repeat(1 + request.sequence() as usize * 7 % 120))
    });
    let event = |number: usize| {
        let id = if number.is_multiple_of(3) { "forgotten" } else { "remembered" };
        let data = format!("data-{id} ").repeat(1 + number * number % 700);
        json!({"type": "card.updated", "object": {"type": "card", "id": id}, "data": data, "idempotency_key": format!("{id}{number}")})
    };
    scene.api.publish_all((0..300).map(event)).await;
    scene.webhook.until("pending", 0).await;
    let store = scene.server.setup();
    assert!(store.stores("data-forgotten") && store.stores("answer-forgotten"));

    assert_eq!(erase(&scene.api, card("forgotten")).await, 100);

    assert!(store.stores("data-remembered") && store.stores("answer-remembered"));
    assert_eq!(["data-forgotten", "answer-forgotten", "forgotten"].map(|text| store.stores(text)), [false; 3]);
}

#[tokio::test]
async fn it_does_not_claim_success_while_a_reader_keeps_the_log_and_publishing_goes_on() {
    let scene = Scene::with(Setup::on_sqlite()).await;
    let store = scene.server.setup();
    scene.publish_about(["forgotten"]).await;
    scene.webhook.until("pending", 0).await;
    let backup = rusqlite::Connection::open(store.data_dir().join("hookstep.db")).unwrap();
    backup.execute_batch("BEGIN").unwrap();
    assert_eq!(backup.query_row("SELECT count(*) FROM events", [], |row| row.get(0)), Ok(1));

    let (refused, _) = tokio::join!(scene.api.post("/v1/events/erase", card("forgotten")), scene.publish(20));
    assert_eq!((refused.status, scene.api.feed().await.len(), store.stores("forgotten")), (409, 20, true));

    drop(backup);
    assert_eq!((erase(&scene.api, card("forgotten")).await, store.stores("forgotten")), (json!(0), false));
}

#[tokio::test]
async fn erasing_only_data_keeps_the_event_and_its_log_and_nothing_sends_it_again() {
    let scene = Scene::start().await;
    scene.set(json!({"retry_schedule": []})).await;
    scene.receiver.script([500]);
    let event = json!({"type": "card.added", "object": {"type": "card", "id": "1"}, "data": {"name": "Ada Lovelace"}});
    let exhausted = scene.api.publish_with(event.clone()).await;
    scene.webhook.until("undelivered", 1).await;
    scene.webhook.pause().await;
    scene.api.publish_with(event).await;

    assert_eq!(erase(&scene.api, json!({"object": {"type": "card", "id": "1"}, "only_data": true})).await, 2);

    let kept = scene.api.get(&format!("/v1/webhook-events/{}", exhausted["id"].text())).await.expect(200);
    assert_has(&kept, json!({"type": "card.added", "data": null, "data_erased": true}));
    assert!(scene.server.setup().database().is_some() || !scene.server.setup().stores("Ada Lovelace"));
    assert_eq!(each(&scene.webhook.deliveries().await, "status"), ["expired", "expired"]);
    assert_eq!(scene.delivery(1).await["attempts"][0]["status_code"], 500);
    assert_has(&scene.webhook.get().await, json!({"pending": 0, "undelivered": 0}));

    scene.webhook.post("resume", json!({"redeliver_exhausted": true})).await.expect(200);
    scene.webhook.post("replay", json!({"created_since": "2020-01-01"})).await.expect(202);
    scene.redeliver(1).await.problem(409, "conflict").naming("erased");
    let later = scene.publish(1).await;
    assert_eq!(scene.receiver.wait_for(2).await[1].json()["id"], later[0]["id"]);
}
