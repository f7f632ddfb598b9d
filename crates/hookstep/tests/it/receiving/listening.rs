//! `hookstep listen`.

use hookstep_protocol::Verifier;
use serde_json::{Value, json};

use crate::harness::{OPERATOR_KEY, Process, Received, Receiver, Relay, Server, hookstep};

async fn listen(url: &str, flags: &[&str]) -> Process {
    let process = Process::spawn(hookstep(&["listen", "--url", url, "--key", OPERATOR_KEY]).args(flags));
    process.logged("following the feed").await;
    process
}

#[tokio::test]
async fn each_new_event_becomes_the_delivery_that_a_webhook_would_get() {
    let (server, real, local) = (Server::start().await, Receiver::start().await, Receiver::start().await);
    let api = server.api();
    api.publish("card.earlier").await;
    let flags = ["--forward-to", &local.url(), "--events", "card.*"];
    let listener = listen(&format!("http://{}", server.address()), &flags).await;
    assert!(api.list("/v1/webhooks").await.is_empty());

    api.register_with(json!({"url": real.url(), "events": ["card.*"]})).await;
    local.script([500]);
    api.send("POST", "/v1/events", r#"{"type":"card.a","object":{"type":"card","id":1},"data":{"n": 1.10}}"#)
        .await
        .expect(202);
    api.publish_batch(&["invoice.paid", "card.b"]).await;

    let (expected, got) = (real.wait_for(2).await, local.wait_for(2).await);
    assert_eq!(Vec::from_iter(got.iter().map(Received::text)), Vec::from_iter(expected.iter().map(Received::text)));
    let lines = listener.printed(3).await;
    assert!(lines[1].ends_with("500 Internal Server Error") && lines[2].ends_with("200 OK"), "{lines:?}");
    let secret = lines[0].strip_prefix("Signing secret: ").unwrap().parse().unwrap();
    Verifier::new([secret]).verify(|name| got[1].headers.get(name), &got[1].body).unwrap();
}

#[tokio::test]
async fn it_starts_at_a_given_time_and_picks_up_after_a_lost_connection() {
    let server = Server::start().await;
    let (api, relay) = (server.api(), Relay::to(server.address()).await);
    api.publish("before").await;
    let listener = listen(&relay.url(), &["--since", "2020-01-01"]).await;
    listener.printed(1).await;

    relay.switch(None);
    listener.logged("trying again").await;
    api.publish("meanwhile").await;
    relay.switch(server.address());
    let types = listener.printed(2).await.into_iter().map(|line| line.parse::<Value>().unwrap()["type"].clone());
    assert_eq!(Vec::from_iter(types), ["before", "meanwhile"]);
}

#[tokio::test]
async fn a_wrong_key_ends_it_with_the_servers_reason() {
    let server = Server::start().await;
    let url = format!("http://{}", server.address());
    Process::run(&mut hookstep(&["listen", "--url", &url, "--key", "wrong"])).await.failed(1, "API key is unknown");
}
