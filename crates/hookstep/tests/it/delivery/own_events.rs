//! The `webhook.*` events in which Hookstep reports on an organisation's webhooks.
//!
//! Each is in the same commit as its change, so these tests read the feed once, as soon as they see the change.

use serde_json::json;

use super::scene::{Scene, assert_has, assert_signed, hasty};
use crate::harness::each;

fn origin(scene: &Scene) -> String {
    format!("http://{}", scene.receiver.address())
}

#[tokio::test]
async fn two_failures_in_a_row_are_not_reported() {
    let scene = Scene::with(hasty(9)).await;
    scene.receiver.script([500, 500, 200, 500, 500]);

    scene.publish(2).await;

    scene.webhook.until("pending", 0).await;
    assert_eq!(scene.own_events().await.len(), 0);
}

#[tokio::test]
async fn each_outage_is_reported_once_from_its_third_failure_and_so_is_its_end() {
    let scene = Scene::with(hasty(9)).await;
    scene.receiver.script([500, 500, 500, 200, 200, 500, 500, 500, 500, 500]);

    scene.publish(3).await;

    scene.webhook.until("pending", 0).await;
    assert_eq!(each(&scene.own_events().await, "type"), ["webhook.failing", "webhook.recovered"].repeat(2));
}

#[tokio::test]
async fn an_outage_is_still_the_same_one_after_a_resume_and_a_restart() {
    let mut scene = Scene::with(hasty(9).flag("--pause-after", 4)).await;
    scene.receiver.script([500; 7]);
    scene.publish(1).await;
    scene.webhook.until("status", "paused").await;

    scene.server.restart().await;
    scene.webhook.resume().await;

    scene.webhook.until("pending", 0).await;
    assert_eq!(each(&scene.own_events().await, "type"), ["webhook.failing", "webhook.paused", "webhook.recovered"]);
}

#[tokio::test]
async fn a_long_outage_reaches_a_watching_webhook_as_ordinary_events() {
    let scene = Scene::with(hasty(9)).await;
    let (watcher, watching) = scene.subscribe(&["webhook.*"]).await;
    scene.receiver.always(500);

    let events = scene.publish(2).await;

    scene.webhook.until("status", "paused").await;
    let feed = scene.own_events().await;
    assert_eq!(each(&feed, "type"), ["webhook.failing", "webhook.delivery_exhausted", "webhook.paused"]);

    let about = json!({"webhook_id": scene.webhook.id, "url": origin(&scene), "description": null});
    let mut exhausted = about.clone();
    exhausted["delivery_id"] = scene.delivery(1).await["id"].clone();
    exhausted["event_id"] = events[0]["id"].clone();
    assert_eq!(each(&feed, "data"), [about.clone(), exhausted, about]);

    for (request, event) in watcher.wait_for(3).await.iter().zip(feed) {
        assert_has(&request.json(), json!({"object": {"type": "webhook", "id": scene.webhook.id}, "test": false}));
        assert_has(&request.json(), event);
        assert_signed(request, &[&watching.secret]);
    }
}

#[tokio::test]
async fn a_410_is_reported_and_a_pause_by_hand_is_not() {
    let scene = Scene::start().await;
    scene.webhook.pause().await;
    scene.webhook.resume().await;

    scene.attempt_answered(410).await;

    let feed = scene.own_events().await;
    assert_eq!(each(&feed, "type"), ["webhook.disabled"]);
    assert_eq!(feed[0]["data"], json!({"webhook_id": scene.webhook.id, "url": origin(&scene), "description": null}));
}

#[tokio::test]
async fn they_match_their_prefix_or_name_but_not_a_star_and_never_reach_their_subject() {
    let scene = Scene::with(hasty(2)).await;
    scene.webhook.patch(json!({"events": ["card.*", "webhook.*"]})).await.expect(200);
    let (_star_receiver, star) = scene.subscribe(&["*"]).await;
    let (named_receiver, _) = scene.subscribe(&["webhook.delivery_exhausted"]).await;
    scene.receiver.script([500, 500]);

    scene.publish(1).await;

    let body = named_receiver.request(1).await.json();
    assert_eq!(body["type"], "webhook.delivery_exhausted");
    for webhook in [&star, &scene.webhook] {
        assert_eq!(each(&webhook.deliveries().await, "event_type"), ["card.verified"]);
    }
}

#[tokio::test]
async fn one_that_is_exhausted_raises_no_further_report() {
    let scene = Scene::with(hasty(2)).await;
    let (watcher, watching) = scene.subscribe(&["webhook.*"]).await;
    watcher.always(500);

    scene.attempt_answered(410).await;

    watching.until_delivery(1, "exhausted").await;
    assert_eq!(each(&scene.own_events().await, "type"), ["webhook.disabled"]);
}

#[tokio::test]
async fn they_stay_within_their_organisation() {
    let scene = Scene::start().await;
    let acme = scene.api.create_org("acme").await;
    let gone = acme.register(&scene.receiver.url()).await;
    let home = scene.api.in_org(1);
    let watching = home.register_with(json!({"url": scene.receiver.url(), "events": ["webhook.*"]})).await;
    scene.receiver.always(410);

    acme.publish("card.verified").await;

    gone.until("status", "disabled").await;
    assert_eq!(each(&acme.feed().await, "type"), ["card.verified", "webhook.disabled"]);
    assert_eq!((home.feed().await.len(), watching.deliveries().await.len()), (0, 0));
}

#[tokio::test]
async fn publishers_cannot_use_their_prefix() {
    let scene = Scene::start().await;

    scene.api.post("/v1/events", json!({"type": "webhook.paused"})).await.invalid("type");

    assert_eq!(scene.api.publish("webhooks.imported").await["type"], "webhooks.imported");
}
