//! Recoveries, and the count of what is undelivered.

use serde_json::{Value, json};

use super::{ended, impatient, recover, server};
use crate::harness::{Api, Json, Received, Receiver, Setup, Webhook, each};

/// Its first event stays pending.
async fn disabled(api: &Api, receiver: &Receiver) -> Webhook {
    let webhook = impatient(api, receiver).await;
    receiver.script([410]);
    api.publish("first").await;
    webhook.until("status", "disabled").await;
    webhook
}

#[tokio::test]
async fn a_long_one_survives_a_kill_and_sends_each_missed_event_once_in_order() {
    let (mut server, receiver) = (server().await, Receiver::start().await);
    let (api, mut missed) = (server.api(), Vec::new());
    let webhook = disabled(&api, &receiver).await;
    for _ in 0..5 {
        missed.extend(api.publish_batch(&["a"; 500]).await);
    }
    assert_eq!(webhook.resume().await["undelivered"], 2500);
    webhook.until("pending", 0).await;
    webhook.pause().await;

    let first = api.post("/v1/recoveries", json!({"created_since": "2020-01-01"})).await.expect(202);
    server.restart().await;
    let second = recover(&api, json!({})).await;

    let queued = |recovery: &Value| recovery["queued"].as_i64().unwrap();
    assert_eq!((queued(&ended(&api, &first).await) + queued(&second), &second["delivered"]), (2500, &json!(0)));
    webhook.patch(json!({"batch": {"max_events": 1000}})).await.expect(200);
    assert_eq!(webhook.resume().await["undelivered"], 0);
    webhook.until("pending", 0).await;
    let sent =
        Vec::from_iter(receiver.requests_after(2).iter().flat_map(|batch| batch.json()["events"].items().to_vec()));
    assert_eq!(each(&sent, "id"), each(&missed, "id"));
    assert!(sent.iter().all(|event| event["sequence"] == 1));
    let first = ended(&api, &first).await;
    assert_eq!(first["delivered"], first["queued"]);
}

#[tokio::test]
async fn one_for_all_organisations_resumes_what_failures_paused_and_names_what_is_disabled() {
    let setup = Setup::new().flag("--pause-after", 2);
    let (server, down, gone) = (setup.start().await, Receiver::start().await, Receiver::start().await);
    let (acme, globex) = (server.api().create_org("acme").await, server.api().create_org("globex").await);
    let (paused, disabled) = (impatient(&acme, &down).await, disabled(&globex, &gone).await);
    down.script([500, 500]);
    acme.publish_batch(&["a", "b", "c"]).await;
    globex.publish("missed").await;
    paused.until("status", "paused").await;
    let everywhere = server.api().in_org("*");

    let preview =
        everywhere.post("/v1/recoveries", json!({"created_since": "2020-01-01", "dry_run": true})).await.expect(200);
    assert_eq!(
        (&preview["undelivered"], each(preview["webhooks"].items(), "status")),
        (&json!(3), vec![json!("paused"), json!("disabled")])
    );
    assert!(server.api().get("/metrics").await.text().contains("\nhookstep_undelivered_events 3\n"));
    let recovery = recover(&everywhere, json!({"resume": true})).await;

    assert_eq!(
        (&recovery["queued"], each(recovery["left_out"].items(), "webhook_id")),
        (&json!(2), vec![json!(disabled.id)])
    );
    paused.until("pending", 0).await;
    assert_eq!(Vec::from_iter(down.requests().iter().map(Received::sequence)), [1, 2, 3, 1, 2]);
    assert_eq!(disabled.get().await["undelivered"], 1);
    let log = acme.list("/v1/audit").await;
    assert_eq!(
        (each(&log[..2], "action"), &log[0]["key_id"]),
        (vec![json!("webhook.resumed"), json!("webhook.events_resent")], &json!("operator"))
    );
    acme.get(&format!("/v1/recoveries/{}", recovery["id"].text())).await.problem(404, "not_found");
}

#[tokio::test]
async fn a_resume_does_not_send_again_what_a_recovery_has_queued() {
    let (server, receiver) = (Setup::new().flag("--pause-after", 1).start().await, Receiver::start().await);
    let (api, webhook) = (server.api(), impatient(&server.api(), &receiver).await);
    receiver.script([500]);
    api.publish("a").await;
    webhook.until("status", "paused").await;

    recover(&api, json!({})).await;
    assert_eq!(webhook.resume().await["pending"], 1);

    webhook.until("pending", 0).await;
    assert_eq!(receiver.count(), 2);
}

#[tokio::test]
async fn a_plain_resume_does_not_send_what_was_dismissed() {
    let (server, receiver) = (Setup::new().flag("--pause-after", 1).start().await, Receiver::start().await);
    let (api, webhook) = (server.api(), impatient(&server.api(), &receiver).await);
    receiver.script([500]);
    api.publish("a").await;
    webhook.until("status", "paused").await;

    assert_eq!(recover(&api, json!({"dismiss": true})).await["dismissed"], 1);

    assert_eq!(webhook.resume().await["pending"], 0);
}

#[tokio::test]
async fn an_event_stops_counting_when_its_skipped_delivery_is_redelivered() {
    let (server, receiver) = (server().await, Receiver::start().await);
    let webhook = impatient(&server.api(), &receiver).await;
    webhook.pause().await;
    server.api().publish("a").await;
    webhook.post("skip", json!({"through_sequence": 1})).await.expect(200);
    receiver.script([500]);
    webhook.post("replay", json!({"created_since": "2020-01-01"})).await.expect(202);
    webhook.resume().await;
    webhook.until("undelivered", 1).await;

    webhook.post(&format!("deliveries/{}/redeliver", webhook.deliveries().await[1]["id"]), json!({})).await.expect(202);

    webhook.until("undelivered", 0).await;
}

#[tokio::test]
async fn a_redelivery_a_resume_and_an_erasure_each_lower_the_count() {
    let (server, receiver) = (server().await, Receiver::start().await);
    let (api, webhook) = (server.api(), impatient(&server.api(), &receiver).await);
    receiver.script([500, 500, 500]);
    let events = api.publish_batch(&["a", "b", "c"]).await;
    webhook.until("undelivered", 3).await;

    webhook.post(&format!("deliveries/{}/redeliver", webhook.deliveries().await[0]["id"]), json!({})).await.expect(202);
    webhook.until("undelivered", 2).await;
    api.post("/v1/events/erase", json!({"event_id": events[0]["id"]})).await.expect(200);
    assert_eq!(webhook.get().await["undelivered"], 1);
    assert_eq!(webhook.post("resume", json!({"redeliver_exhausted": true})).await.expect(200)["undelivered"], 0);
}

#[tokio::test]
async fn what_a_disabled_webhook_missed_stops_counting_when_it_expires() {
    let (server, receiver) = (Setup::new().flag("--retention", "3s").start().await, Receiver::start().await);
    let webhook = disabled(&server.api(), &receiver).await;
    server.api().publish("missed").await;
    webhook.until("undelivered", 1).await;
    webhook.until("undelivered", 0).await;
}

#[tokio::test]
async fn a_wide_batch_counts_for_the_disabled_webhook_among_the_others() {
    let (server, receiver) = (server().await, Receiver::start().await);
    let (api, webhook) = (server.api(), disabled(&server.api(), &receiver).await);
    for _ in 0..8 {
        api.register(&receiver.url()).await.pause().await;
    }
    api.publish_batch(&["a"; 1000]).await;
    webhook.until("undelivered", 1000).await;
}

#[tokio::test]
async fn a_replay_is_counted_with_its_filter_and_can_be_cancelled() {
    let (server, receiver) = (server().await, Receiver::start().await);
    let api = server.api();
    for _ in 0..12 {
        api.publish_all((0..1000).map(|n| json!({"type": "a", "data": {"odd": n % 2}}))).await;
    }
    let webhook = api.register(&receiver.url()).await;
    webhook.pause().await;
    let count =
        async || webhook.post("replay", json!({"created_since": "2020-01-01", "dry_run": true})).await.expect(200);
    assert_eq!(count().await, json!({"events": 12_000}));
    webhook.patch(json!({"filter": {"/data/odd": [1]}})).await.expect(200);
    assert_eq!((count().await, &webhook.get().await["pending"]), (json!({"events": 6000}), &json!(0)));

    webhook.post("replay", json!({"created_since": "2020-01-01"})).await.expect(202);
    api.delete(&format!("{}/replay", webhook.path())).await.expect(204);

    let after = webhook.get().await;
    assert!(after["replay"].is_null() && after["pending"].as_i64() < Some(6000), "{after}");
}

#[tokio::test]
async fn orders_that_contradict_themselves_are_refused() {
    let server = server().await;
    let order = async |orders| server.api().post("/v1/recoveries", orders).await;
    order(json!({})).await.invalid("created_since");
    order(json!({"created_since": "2020-01-02", "created_before": "2020-01-01"})).await.invalid("created_before");
    order(json!({"created_since": "2020-01-01", "dismiss": true, "resume": true})).await.invalid("resume");
}
