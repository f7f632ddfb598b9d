//! An organisation's `publish_rate_limit`.

use serde_json::{Value, json};

use super::Bystander;
use crate::harness::{Api, Server};

async fn limited(server: &Server, limit: Value) -> Api {
    let org = json!({"name": "Limited", "slug": "limited", "publish_rate_limit": limit});
    assert_eq!(server.api().post("/v1/orgs", org).await.expect(201)["publish_rate_limit"], limit);
    server.api().in_org("limited")
}

fn batch(count: usize) -> Value {
    json!({"events": vec![json!({"type": "card.updated"}); count]})
}

#[tokio::test]
async fn past_the_burst_publishing_gets_429_and_stores_nothing_until_the_limit_is_lifted() {
    let mut server = Server::start().await;
    let (api, bystander) = (limited(&server, json!(0.2)).await, Bystander::on(&server).await);
    server.restart().await;

    api.post("/v1/events/batch", batch(2)).await.expect(202);
    let refused = api.post("/v1/events/batch", batch(2)).await;

    let wait: u64 = refused.problem(429, "rate_limited").header("retry-after").unwrap().parse().unwrap();
    assert!((2..=10).contains(&wait), "{refused}");
    assert_eq!(api.feed().await.len(), 2);
    bystander.is_served().await;
    let lifted = server.api().patch("/v1/orgs/limited", json!({"publish_rate_limit": null})).await;
    assert_eq!(lifted.expect(200)["publish_rate_limit"], Value::Null);
    api.post("/v1/events/batch", batch(50)).await.expect(202);
}

#[tokio::test]
async fn neither_a_batch_that_can_never_pass_nor_a_repeat_uses_any_of_it() {
    let server = Server::start().await;
    let api = limited(&server, json!(0.2)).await;

    api.post("/v1/events/batch", batch(3)).await.problem(429, "rate_limited").naming("2 at once; send smaller batches");
    for _ in 0..3 {
        api.with_header("idempotency-key", "once").publish("first").await;
    }

    api.publish("second").await;
    api.with_header("idempotency-key", "once").publish("first").await;
}

#[tokio::test]
async fn only_the_operator_sets_it_and_only_to_a_rate() {
    let server = Server::start().await;
    let admin = limited(&server, json!(5)).await.create_key("admin", &["webhooks:manage"]).await;

    admin.patch("/v1/orgs/limited", json!({"publish_rate_limit": null})).await.problem(403, "forbidden");
    for wrong in [json!(0), json!(-1), json!(0.09), json!(1_000_001), json!("5")] {
        server
            .api()
            .patch("/v1/orgs/limited", json!({"publish_rate_limit": wrong}))
            .await
            .invalid("publish_rate_limit");
    }

    let renamed = server.api().patch("/v1/orgs/limited", json!({"name": "Other"})).await;
    assert_eq!(renamed.expect(200)["publish_rate_limit"], 5);
}
