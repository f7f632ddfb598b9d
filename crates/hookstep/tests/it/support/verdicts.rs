//! The verdicts and details that the model does not reach.

use serde_json::json;

use super::outcomes;
use crate::harness::{Json, Receiver, Server, each};

#[tokio::test]
async fn a_pending_delivery_says_what_it_waits_for() {
    let (server, failing, healthy) = (Server::start().await, Receiver::start().await, Receiver::start().await);
    let api = server.api();
    failing.always(500);
    let retrying = api.register_with(json!({"url": failing.url(), "events": ["*"], "retry_schedule": ["1h"]})).await;
    api.register(&healthy.url()).await.pause().await;
    let limited = api.register_with(json!({"url": healthy.url(), "events": ["*"], "rate_limit": 0.1})).await;
    let events = api.publish_batch(&["a", "b"]).await;
    retrying.until_attempts(1, 1).await;
    limited.until_delivery(1, "succeeded").await;

    for (event, reasons) in
        events.iter().zip([["retry at", "pause", "accepted"], ["earlier delivery #1", "pause", "rate limit"]])
    {
        let found = outcomes(&api, event).await;
        assert_eq!(found.len(), 3);
        for (outcome, reason) in found.iter().zip(reasons) {
            assert!(outcome["detail"].text().contains(reason), "{outcome}");
            assert_eq!(each(outcome["deliveries"].items(), "event_id"), [event["id"].clone()]);
        }
    }
}

#[tokio::test]
async fn a_skipped_event_is_not_undelivered_and_a_replay_makes_it_delivered() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let (api, webhook) = (server.api(), server.api().register(&receiver.url()).await);
    webhook.pause().await;
    let event = api.publish("a").await;
    webhook.post("skip", json!({"through_sequence": 1})).await.expect(200);
    assert_eq!(
        (&outcomes(&api, &event).await[0]["verdict"], &webhook.resume().await["undelivered"]),
        (&json!("skipped"), &json!(0))
    );

    webhook.post("replay", json!({"created_since": "2020-01-01"})).await.expect(202);
    webhook.until("pending", 0).await;

    let outcome = outcomes(&api, &event).await.remove(0);
    assert_eq!(
        (&outcome["verdict"], each(outcome["deliveries"].items(), "status")),
        (&json!("delivered"), vec![json!("skipped"), json!("succeeded")])
    );
}
