//! Batches that make more deliveries than one group commit takes.

use std::collections::BTreeSet;

use rusqlite::Connection;
use serde_json::json;

use super::Bystander;
use crate::harness::{Api, Receiver, Server, Setup, Webhook, each, eventually};

async fn paused_webhooks(api: &Api, receiver: &Receiver, count: usize) -> Vec<Webhook> {
    let mut webhooks = Vec::new();
    for _ in 0..count {
        let webhook = api.register(&receiver.url()).await;
        webhook.pause().await;
        webhooks.push(webhook);
    }
    webhooks
}

#[tokio::test(flavor = "multi_thread")]
async fn wide_and_narrow_publishes_reach_each_line_in_the_order_of_the_feed() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let api = server.api();
    let webhooks = paused_webhooks(&api, &receiver, 50).await;
    let wide = async || {
        api.publish_batch(&["wide"; 100]).await;
        assert!(webhooks[49].get().await["pending"].as_u64().unwrap() >= 100, "the 202 came before the deliveries");
    };
    let narrow = async {
        for _ in 0..20 {
            api.publish("narrow").await;
        }
    };

    tokio::join!(wide(), wide(), narrow);

    webhooks[49].resume().await;
    let arrived = Vec::from_iter(receiver.wait_for(220).await.iter().map(|request| request.json()));
    assert_eq!(each(&arrived, "id"), each(&api.feed().await, "id"));
    assert_eq!(each(&arrived, "sequence"), Vec::from_iter((1..=220).map(|sequence| json!(sequence))));
    assert_eq!(webhooks[0].get().await["pending"], 220);
}

#[tokio::test(flavor = "multi_thread")]
async fn on_sqlite_others_are_served_meanwhile_and_a_start_makes_the_deliveries_that_a_kill_left() {
    let (mut server, receiver) = (Setup::on_sqlite().flag("--retention", "1ms").start().await, Receiver::start().await);
    let (api, bystander) = (server.api().create_org("wide").await, Bystander::on(&server).await);
    let webhooks = paused_webhooks(&api, &receiver, 100).await;
    let database = Connection::open(server.setup().data_dir().join("hookstep.db")).unwrap();
    // The last webhook's deliveries cannot be made, so the batch stays unfinished for as long as the test needs.
    let obstacle = "CREATE TRIGGER obstacle BEFORE DELETE ON fanouts WHEN (SELECT count(*) FROM fanouts) = 1
        BEGIN SELECT RAISE(ABORT, 'not yet'); END";
    database.execute_batch(obstacle).unwrap();
    let batch = json!({"events": vec![json!({"type": "wide"}); 100]}).to_string();
    let publisher = api.clone();
    let publishing = tokio::spawn(async move { publisher.try_send("POST", "/v1/events/batch", batch).await.is_ok() });
    server.process.logged("the deliveries of a batch are held up").await;

    bystander.is_served().await;
    let count = "SELECT count(*) FROM events WHERE type != 'wide'";
    let is_purged = async || (database.query_row(count, [], |row| row.get::<_, u32>(0)).unwrap() == 0).then_some(());
    eventually("retention to come by", is_purged).await;
    server.kill().await;
    assert!(!publishing.await.unwrap());
    database.execute_batch("DROP TRIGGER obstacle").unwrap();
    server.start_again().await;

    let pending = BTreeSet::from_iter(api.list("/v1/webhooks").await.iter().map(|webhook| webhook["pending"].as_u64()));
    assert_eq!(pending, BTreeSet::from([Some(100)]));
    webhooks[99].resume().await;
    assert_eq!(receiver.wait_for(100).await[99].sequence(), 100);
}
