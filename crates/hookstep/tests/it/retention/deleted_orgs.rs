//! A deleted organisation leaves no byte behind.

use serde_json::json;

use super::rows::{count, until_count};
use crate::harness::{Answer, Api, Receiver, Server, Setup};

async fn fill(api: &Api, slug: &str) {
    let (org, receiver) = (api.create_org(slug).await, Receiver::start().await);
    let answer = Answer::status(200).body(format!("answer-{slug} ").repeat(200));
    receiver.answer_with(move |_| answer.clone());
    let patterns = Vec::from_iter((0..90).map(|number| format!("pattern_{slug}_{number:060}")).chain(["*".into()]));
    let webhook = org.register_with(json!({"url": format!("{}/url-{slug}", receiver.url()), "events": patterns})).await;
    let event = |size: usize| json!({"type": "card.updated", "data": format!("data-{slug} ").repeat(1 + size * size)});
    org.publish_all((0..40).map(event)).await;
    webhook.until("pending", 0).await;
}

#[tokio::test]
async fn its_events_answers_and_webhooks_are_overwritten() {
    let server = Server::start().await;
    let (api, store) = (server.api(), server.setup());
    fill(&api, "forgotten").await;
    fill(&api, "remembered").await;
    // So much else that the freed pages are not worth giving back.
    let bulk = json!({"type": "bulk", "data": "x".repeat(900_000)});
    api.in_org(1).publish_all(vec![bulk; 16]).await;

    api.delete("/v1/orgs/forgotten").await.expect(204);

    until_count(&store, "deleted_orgs", 0).await;
    assert_eq!(["forgotten", "data-remembered"].map(|text| store.stores(text)), [false, true]);
}

#[tokio::test]
async fn what_a_backup_keeps_in_the_log_goes_after_it_even_across_a_kill() {
    let mut server = Setup::on_sqlite().start().await;
    let store = server.setup();
    fill(&server.api(), "forgotten").await;
    let backup = rusqlite::Connection::open(store.data_dir().join("hookstep.db")).unwrap();
    backup.execute_batch("BEGIN; SELECT count(*) FROM events").unwrap();

    server.api().delete("/v1/orgs/forgotten").await.expect(204);
    until_count(&store, "events", 0).await;
    assert_eq!(count(&store, "deleted_orgs"), 1);
    backup.execute_batch("COMMIT").unwrap();
    server.restart().await;

    until_count(&store, "deleted_orgs", 0).await;
    assert!(!store.stores("forgotten"));
}
