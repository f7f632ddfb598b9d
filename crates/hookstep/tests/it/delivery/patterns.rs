//! Which events join a webhook's line.

use serde_json::{Value, json};

use super::scene::Scene;
use crate::harness::{Receiver, Server, Webhook, each};

/// The types in the line, oldest first. Deliveries are queued before publishing answers, so there is no need to wait.
async fn queued(webhook: &Webhook) -> Vec<Value> {
    each(&webhook.deliveries().await, "event_type").into_iter().rev().collect()
}

#[tokio::test]
async fn a_pattern_is_an_exact_type_a_prefix_at_any_depth_or_everything() {
    let scene = Scene::start().await;
    let (_exact_receiver, exact) = scene.subscribe(&["card.verified"]).await;
    let (_all_receiver, all) = scene.subscribe(&["*"]).await;
    let types = ["card.verified", "card.verified.again", "card", "cards.listed", "Card.verified", "my.card.verified"];

    scene.api.publish_batch(&types).await;

    assert_eq!(queued(&exact).await, ["card.verified"]);
    assert_eq!(queued(&scene.webhook).await, ["card.verified", "card.verified.again"]);
    assert_eq!(queued(&all).await, types);
}

#[tokio::test]
async fn an_event_that_matches_several_patterns_is_delivered_once() {
    let scene = Scene::start().await;
    let (receiver, webhook) = scene.subscribe(&["*", "card.*", "card.verified"]).await;

    scene.publish(1).await;

    webhook.until("pending", 0).await;
    assert_eq!(receiver.requests().len(), 1);
}

#[tokio::test]
async fn events_that_do_not_match_leave_no_gap_in_the_sequence() {
    let scene = Scene::start().await;

    scene.api.publish_batch(&["card.a", "deck.a", "card.b"]).await;

    scene.webhook.until("pending", 0).await;
    assert_eq!(scene.sequences(), [1, 2]);
}

#[tokio::test]
async fn a_change_of_patterns_applies_to_later_events_only() {
    let scene = Scene::start().await;
    scene.webhook.pause().await;
    scene.api.publish_batch(&["card.before", "deck.before"]).await;

    scene.webhook.patch(json!({"events": ["deck.*"]})).await.expect(200);
    scene.api.publish_batch(&["card.after", "deck.after"]).await;
    scene.webhook.resume().await;

    scene.webhook.until("pending", 0).await;
    let requests = scene.receiver.requests();
    let types: Vec<_> = requests.iter().map(|request| request.header("x-kb-event")).collect();
    assert_eq!(types, ["card.before", "deck.after"]);
}

#[tokio::test]
async fn a_webhook_gets_only_its_own_organisations_events_from_its_registration_on() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let (acme, globex) = (server.api().create_org("acme").await, server.api().create_org("globex").await);
    acme.publish("too.early").await;
    let webhook = acme.register(&receiver.url()).await;

    globex.publish("not.yours").await;
    acme.publish("yours").await;

    assert_eq!(queued(&webhook).await, ["yours"]);
    assert_eq!(receiver.request(1).await.header("x-kb-event"), "yours");
}
