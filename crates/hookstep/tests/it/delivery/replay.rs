//! Replaying a range of the feed into a line.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::scene::{Scene, assert_has};
use crate::harness::{Json, Reply, Webhook, each, eventually};

async fn replay_all(webhook: &Webhook) -> Reply {
    webhook.post("replay", json!({"created_since": "2000-01-01"})).await
}

/// A webhook's whole log, oldest first.
async fn line(scene: &Scene, webhook: &Webhook) -> Vec<Value> {
    scene.api.list(&format!("{}/deliveries?limit=1000", webhook.path())).await.into_iter().rev().collect()
}

#[tokio::test]
async fn events_join_the_end_of_the_line_in_order_with_their_ids_and_sequences() {
    let scene = Scene::start().await;
    let mut events = scene.publish(2).await;
    scene.webhook.until("pending", 0).await;
    scene.webhook.pause().await;
    events.extend(scene.publish(1).await);

    assert_has(&replay_all(&scene.webhook).await.expect(202), json!({"pending": 4, "replay": null}));
    events.extend(scene.publish(1).await);
    scene.webhook.resume().await;

    let bodies = Vec::from_iter(scene.receiver.wait_for(7).await.iter().map(|request| request.json()));
    let expected = [0, 1, 2, 0, 1, 2, 3].map(|place| events[place].clone());
    assert_eq!(each(&bodies, "id"), each(&expected, "id"));
    assert_eq!(each(&bodies, "created_at"), each(&expected, "created_at"));
    assert_eq!(scene.sequences(), [1, 2, 3, 1, 2, 3, 7]);
    let of_the_first = format!("{}/deliveries?limit=1&event_id={}", scene.webhook.path(), events[0]["id"].text());
    let log = scene.api.list(&of_the_first).await;
    assert_eq!([each(&log, "position"), each(&log, "sequence")], [[4, 1], [1, 1]]);
}

#[tokio::test]
async fn a_range_includes_its_start_and_excludes_its_end() {
    let scene = Scene::start().await;
    let events = scene.publish(5).await;
    let (_receiver, new) = scene.subscribe(&["*"]).await;
    let range = |since: usize, before: usize| json!({"created_since": events[since]["created_at"], "created_before": events[before]["created_at"]});

    new.post("replay", range(2, 2)).await.expect(202);
    new.post("replay", json!({"created_since": "2999-01-01T00:00:00Z"})).await.expect(202);
    new.post("replay", range(1, 3)).await.expect(202);

    assert_eq!(each(&line(&scene, &new).await, "event_id"), each(&events[1..3], "id"));
    new.post("replay", range(3, 1)).await.invalid("created_before");
    new.post("replay", json!({})).await.invalid("created_since");
    new.post("replay", json!({"created_since": "2000-01-01T00:00:00"})).await.invalid("created_since");
}

#[tokio::test]
async fn a_new_webhook_is_filled_with_what_its_patterns_and_filter_want_of_its_own_organisation() {
    let mut scene = Scene::start().await;
    let event = |name: &str, data: u8| json!({"type": name, "data": data});
    scene.api.create_org("other").await.publish_with(event("deck.cut", 1)).await;
    scene.api = scene.api.in_org(1);
    let events = [event("deck.cut", 1), event("deck.cut", 2), event("hand.dealt", 1), event("deck.dealt", 1)];
    let events = scene.api.publish_all(events).await;
    let (receiver, new) = scene.subscribe(&["deck.*"]).await;
    new.patch(json!({"filter": {"/data": [1]}})).await.expect(200);

    replay_all(&new).await.expect(202);

    new.until("pending", 0).await;
    let arrived = Vec::from_iter(receiver.requests().iter().map(|it| (it.sequence(), it.json()["id"].clone())));
    assert_eq!(arrived, [(0, events[0]["id"].clone()), (0, events[3]["id"].clone())]);
}

#[tokio::test]
async fn a_disabled_webhook_refuses_and_none_is_sent_the_events_about_itself() {
    let scene = Scene::start().await;
    scene.set(json!({"events": ["card.*", "webhook.*"]})).await;
    scene.attempt_answered(410).await;
    replay_all(&scene.webhook).await.problem(409, "conflict").naming("disabled");
    scene.webhook.resume().await;
    let ((_one, everything), (_another, watcher)) =
        (scene.subscribe(&["*"]).await, scene.subscribe(&["webhook.*"]).await);

    for webhook in [&scene.webhook, &everything, &watcher] {
        replay_all(webhook).await.expect(202);
    }

    assert_eq!(each(&line(&scene, &scene.webhook).await, "event_type"), ["card.verified"; 2]);
    assert_eq!(each(&line(&scene, &everything).await, "event_type"), ["card.verified"]);
    assert_eq!(each(&line(&scene, &watcher).await, "event_type"), ["webhook.disabled"]);
}

#[tokio::test]
async fn a_repeated_call_replays_once() {
    let scene = Scene::start().await;
    scene.publish(2).await;
    let (once, path) = (scene.api.with_header("idempotency-key", "once"), format!("{}/replay", scene.webhook.path()));

    for _ in 0..2 {
        once.post(&path, json!({"created_since": "2000-01-01"})).await.expect(202);
    }

    assert_eq!(scene.webhook.deliveries().await.len(), 4);
}

#[tokio::test]
async fn a_long_replay_lets_publishing_go_on_and_survives_a_kill() {
    let mut scene = Scene::start().await;
    let mut events = Vec::new();
    for _ in 0..6 {
        events.extend(scene.api.publish_batch(&["deck.cut"; 1000]).await);
    }

    // Again if the replay ended before the kill, which would show nothing.
    let (line, live) = eventually("a kill in the middle of a replay", async || {
        let (_receiver, new) = scene.subscribe(&["deck.*"]).await;
        new.pause().await;
        let range = json!({"created_since": "2000-01-01", "created_before": Timestamp::now().to_string()});
        assert_eq!(new.post("replay", range.clone()).await.expect(202)["replay"]["queued"], 1000);
        let (second, live) = (new.post("replay", range).await, scene.api.publish("deck.live").await);
        scene.server.kill().await;
        let killed_at = Timestamp::now();

        scene.server.restart().await;
        new.until("replay", Value::Null).await;
        let line = line(&scene, &new).await;
        if second.status == 409 && line.last()?["created_at"].time() > killed_at {
            return Some((line, live));
        }
        events.push(live);
        None
    })
    .await;

    assert_eq!(each(&line, "position"), Vec::from_iter(1..=events.len() + 1));
    let mut queued = each(&line, "event_id");
    queued.retain(|id| *id != live["id"]);
    assert_eq!(queued, each(&events, "id"));
}

#[tokio::test]
async fn retention_keeps_an_event_that_a_replay_put_in_a_line() {
    let mut scene = Scene::start().await;
    let old = scene.api.publish_with(json!({"type": "deck.cut", "data": "kept"})).await;
    scene.attempt_answered(200).await;
    let (receiver, new) = scene.subscribe(&["deck.*"]).await;
    new.pause().await;
    replay_all(&new).await.expect(202);

    scene.server.restart_with(|setup| setup.flag("--retention", "1ms")).await;
    eventually("a later event to go", async || scene.webhook.deliveries().await.is_empty().then_some(())).await;

    assert_eq!(replay_all(&new).await.expect(202)["pending"], 1, "what has left the feed is not replayed");
    new.resume().await;
    assert_has(&receiver.request(1).await.json(), json!({"id": old["id"], "data": "kept"}));
}
