//! Which secrets sign a delivery, before, during and after a rotation.

use hookstep_protocol::Verifier;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::scene::{Scene, assert_signed};
use crate::harness::{Json, Received, Receiver, eventually};

/// About a third of a second.
const BRIEF_OVERLAP_HOURS: f64 = 0.0001;

impl Scene {
    async fn rotate(&self, body: Value) -> String {
        self.webhook.post("rotate-secret", body).await.expect(200)["secret"].text().to_owned()
    }

    async fn next_request(&self) -> Received {
        let number = self.receiver.requests().len() + 1;
        self.publish(1).await;
        self.receiver.request(number).await
    }

    async fn overlap_end(&self) -> Value {
        self.webhook.get().await["previous_secret_expires_at"].clone()
    }
}

#[tokio::test]
async fn a_supplied_secret_signs_exactly_as_it_was_written() {
    let scene = Scene::start().await;
    for secret in
        ["whsec_LglHX_qG-DBQgaRm98vpV_0i5ltcZ5D9kETHoLut84k", "whsec_SPp2Y2O6B1DoIjN/D+zZZINVIX600AR1zlOAIF5XSqc="]
    {
        let receiver = Receiver::start().await;
        let pasted = format!(" {secret}\r\n");
        let webhook = scene.api.register_with(json!({"url": receiver.url(), "events": ["*"], "secret": pasted})).await;

        scene.publish(1).await;

        assert_signed(&receiver.request(1).await, &[secret]);
        scene.api.delete(&webhook.path()).await.expect(204);
    }
}

#[tokio::test]
async fn for_a_day_after_a_rotation_either_secret_verifies() {
    let scene = Scene::start().await;
    let (before, day) = (Timestamp::now(), SignedDuration::from_hours(24));

    let new = scene.rotate(json!({})).await;

    assert!((before + day..=Timestamp::now() + day).contains(&scene.overlap_end().await.time()));
    let request = scene.next_request().await;
    assert_signed(&request, &[&new, &scene.webhook.secret]);
    for secret in [&new, &scene.webhook.secret] {
        let verified = Verifier::new(secret.parse()).verify(|name| request.headers.get(name), &request.body).unwrap();
        assert_eq!(verified.id, Some(request.json()["id"].text()));
    }
}

#[tokio::test]
async fn the_retry_of_an_older_event_carries_both_signatures_even_after_a_restart() {
    let mut scene = Scene::start().await;
    scene.attempt_answered(500).await;

    let new = scene.rotate(json!({})).await;
    scene.server.restart().await;
    scene.webhook.resume().await;

    assert_signed(&scene.receiver.request(2).await, &[&new, &scene.webhook.secret]);
}

#[tokio::test]
async fn the_previous_secret_stops_signing_when_its_overlap_ends() {
    let scene = Scene::start().await;

    let new = scene.rotate(json!({"overlap_hours": BRIEF_OVERLAP_HOURS})).await;

    scene.webhook.until("previous_secret_expires_at", Value::Null).await;
    assert_signed(&scene.next_request().await, &[new]);
}

#[tokio::test]
async fn each_previous_secret_keeps_its_own_expiry() {
    let scene = Scene::start().await;
    scene.rotate(json!({"overlap_hours": 168})).await;
    let latest_end = scene.overlap_end().await;

    let newest = scene.rotate(json!({"overlap_hours": BRIEF_OVERLAP_HOURS})).await;

    assert_eq!(scene.overlap_end().await, latest_end);
    let request = eventually("the middle secret to expire", async || {
        Some(scene.next_request().await).filter(|request| request.header("webhook-signature").split(' ').count() < 3)
    });
    assert_signed(&request.await, &[&newest, &scene.webhook.secret]);
}

#[tokio::test]
async fn at_most_five_secrets_are_valid_at_once_and_an_overlap_of_zero_ends_all_but_the_new_one() {
    let scene = Scene::start().await;
    let mut secrets = vec![scene.webhook.secret.clone()];
    for _ in 0..4 {
        secrets.insert(0, scene.rotate(json!({})).await);
    }

    scene.webhook.post("rotate-secret", json!({})).await.problem(409, "conflict");
    assert_signed(&scene.next_request().await, &secrets);

    let only = scene.rotate(json!({"overlap_hours": 0})).await;
    assert_signed(&scene.next_request().await, &[only]);
    assert_eq!(scene.overlap_end().await, Value::Null);
}

#[tokio::test]
async fn revoking_ends_every_previous_secret_at_once() {
    let scene = Scene::start().await;
    scene.rotate(json!({})).await;
    let newest = scene.rotate(json!({})).await;

    let revoked = scene.webhook.post("revoke-previous-secret", json!({})).await.expect(200);

    assert_eq!(revoked["previous_secret_expires_at"], Value::Null);
    assert_signed(&scene.next_request().await, &[newest]);
}

#[tokio::test]
async fn a_rotation_reaches_a_line_that_is_already_busy() {
    let scene = Scene::start().await;
    let release = scene.hold_next(200);
    scene.publish(2).await;
    scene.receiver.wait_for(1).await;

    let new = scene.rotate(json!({"overlap_hours": 0})).await;
    release();

    assert_signed(&scene.receiver.request(2).await, &[new]);
}
