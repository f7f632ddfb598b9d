//! `receive` takes a batch apart.

use serde_json::{Value, json};

use crate::harness::{Inbox, Reply, SECRET, Server, each};

const ID: &str = "batch_0123456789abcdef0123456789abcdef";

async fn deliver(inbox: &Inbox, size: Option<&str>, body: Value) -> Reply {
    let client = inbox.signing(ID, body.to_string().as_bytes(), 0);
    let client = size.map_or(client.clone(), |size| client.with_header("webhook-batch-size", size));
    client.send("POST", "/", body.to_string()).await
}

#[tokio::test]
async fn each_event_is_stored_once_by_its_own_id_even_if_the_header_was_dropped() {
    let inbox = Inbox::start(&[]).await;
    deliver(&inbox, Some("2"), json!({"events": [{"id": "a"}, {"id": "b"}]})).await.expect(204);
    deliver(&inbox, None, json!({"events": [{"id": "b"}, {"id": "c"}]})).await.expect(204);

    assert_eq!(each(&inbox.printed(3).await, "id"), ["a", "b", "c"]);
    assert_eq!(inbox.list().await.len(), 3);
}

#[tokio::test]
async fn a_batch_that_is_not_what_it_says_stores_nothing() {
    let inbox = Inbox::start(&[]).await;
    for (size, body, words) in [
        ("3", json!({"events": [{"id": "a"}, {"id": "b"}]}), "that many"),
        ("1", json!({"id": "a"}), "that many"),
        ("2", json!({"events": [{"id": "a"}, {}]}), "no id"),
    ] {
        let reply = deliver(&inbox, Some(size), body).await;
        assert!(reply.status == 400 && reply.text().contains(words), "{}", reply.text());
    }
    assert!(inbox.list().await.is_empty());
}

#[tokio::test]
async fn the_senders_batches_are_handed_on_singly_and_in_order() {
    let (server, inbox) = (Server::start().await, Inbox::start(&[]).await);
    let url = format!("http://{}", inbox.address());
    server
        .api()
        .register_with(json!({"url": url, "events": ["*"], "secret": SECRET, "batch": {"max_events": 30}}))
        .await;

    let published = server.api().publish_batch(&["card.updated"; 100]).await;

    assert_eq!(each(&inbox.printed(100).await, "id"), each(&published, "id"));
}
