//! Strict order within a line, and independence between lines.

use serde_json::{Value, json};

use super::scene::{Scene, hasty, patient};
use crate::harness::{Answer, Json, Received, Receiver, each};

#[tokio::test]
async fn events_from_racing_publishers_join_every_line_in_the_order_of_the_feed() {
    let scene = Scene::start().await;
    let (other, _) = scene.subscribe(&["*"]).await;
    let publisher = async |batch| {
        for _ in 0..20 {
            scene.publish(batch).await;
        }
    };

    tokio::join!(publisher(1), publisher(1), publisher(3), publisher(5));

    let feed = scene.api.feed().await;
    assert!(feed.is_sorted_by(|a, b| a["created_at"].time() < b["created_at"].time()));
    for receiver in [&scene.receiver, &other] {
        let bodies: Vec<Value> = receiver.wait_for(200).await.iter().map(Received::json).collect();
        assert_eq!(each(&bodies, "id"), each(&feed, "id"));
        assert_eq!(each(&bodies, "sequence"), Vec::from_iter(1..=200));
    }
}

#[tokio::test]
async fn a_webhook_has_one_request_in_flight() {
    let scene = Scene::start().await;
    let release = scene.hold_next(200);
    scene.publish(2).await;
    scene.receiver.wait_for(1).await;

    scene.publish(1).await;
    scene.webhook.resume().await;
    scene.settle().await;
    assert_eq!(scene.sequences(), [1]);

    release();
    scene.webhook.until("pending", 0).await;
    assert_eq!(scene.sequences(), [1, 2, 3]);
}

#[tokio::test]
async fn later_deliveries_wait_while_one_is_retried() {
    let scene = Scene::with(hasty(9)).await;
    scene.receiver.script([200, 500, 503, 200, 404]);

    scene.publish(4).await;

    scene.webhook.until("pending", 0).await;
    assert_eq!(scene.sequences(), [1, 2, 2, 2, 3, 3, 4]);
}

#[tokio::test]
async fn a_new_event_neither_passes_a_waiting_head_nor_hurries_it() {
    let scene = Scene::start().await;
    scene.attempt_answered(500).await;

    scene.publish(1).await;

    scene.settle().await;
    assert_eq!(scene.sequences(), [1]);
}

#[tokio::test]
async fn a_long_backlog_drains_in_order_while_more_joins_it() {
    let scene = Scene::start().await;
    scene.webhook.pause().await;
    scene.publish(1000).await;

    scene.webhook.resume().await;
    for _ in 0..10 {
        scene.publish(20).await;
    }

    scene.webhook.until("pending", 0).await;
    assert_eq!(scene.sequences(), Vec::from_iter(1..=1200));
}

#[tokio::test]
async fn no_webhook_waits_for_others_that_hang_on_the_same_host() {
    let scene = Scene::with(patient().flag("--delivery-timeout", "1h")).await;
    scene.receiver.answer_with(|request| if request.target == "/hook" { 200.into() } else { Answer::never() });
    for _ in 0..30 {
        scene.api.register(&(scene.receiver.url() + "/hanging")).await;
    }

    scene.publish(20).await;

    scene.webhook.until_delivery(20, "succeeded").await;
    assert_eq!(scene.receiver.wait_for(50).await.len(), 50);
}

#[tokio::test]
async fn no_more_attempts_are_in_flight_than_the_most_connections() {
    let (server, receiver) = (patient().flag("--max-connections", 2).start().await, Receiver::start().await);
    let (held, gate) = Answer::status(200).held();
    receiver.always(held);
    for _ in 0..5 {
        server.api().register(&receiver.url()).await;
    }

    server.api().publish("card.verified").await;
    receiver.wait_for(2).await;
    server.api().publish("card.verified").await;
    assert_eq!(receiver.requests().len(), 2);

    gate.open();
    assert_eq!(receiver.wait_for(10).await.len(), 10);
}

#[tokio::test]
async fn organisations_take_turns_when_every_connection_is_busy() {
    let (server, receiver) = (patient().flag("--max-connections", 1).start().await, Receiver::start().await);
    let (big, small) = (server.api().create_org("big").await, server.api().create_org("small").await);
    for _ in 0..20 {
        big.register(&receiver.url()).await;
    }
    small.register(&receiver.url()).await;
    let (held, gate) = Answer::status(200).held();
    receiver.script([held]);
    big.publish_batch(&["busy"; 3]).await;
    receiver.wait_for(1).await;

    small.publish_batch(&["quiet"; 3]).await;
    gate.open();

    // Turns among webhooks would make the small organisation wait for twenty others, three times over.
    let requests = receiver.wait_for(63).await;
    let last = requests.iter().rposition(|request| request.json()["org_slug"] == "small").unwrap();
    assert!(last < 16, "the small organisation's last delivery was number {last}");
}

#[tokio::test]
async fn deleting_a_webhook_ends_its_line() {
    let scene = Scene::start().await;
    let release = scene.hold_next(200);
    scene.publish(3).await;
    scene.receiver.wait_for(1).await;

    scene.api.delete(&scene.webhook.path()).await.expect(204);
    release();

    scene.settle().await;
    assert_eq!(scene.sequences(), [1]);
}

#[tokio::test]
async fn a_busy_line_follows_a_change_of_url_from_its_next_attempt() {
    let (scene, moved) = (Scene::start().await, Receiver::start().await);
    let release = scene.hold_next(200);
    scene.publish(2).await;
    scene.receiver.wait_for(1).await;

    scene.webhook.patch(json!({"url": moved.url()})).await.expect(200);
    release();

    assert_eq!(moved.request(1).await.sequence(), 2);
    assert_eq!(scene.sequences(), [1]);
}
