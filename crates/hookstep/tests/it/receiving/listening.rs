//! `hookstep listen`.

use hookstep_protocol::Verifier;
use serde_json::{Value, json};
use tokio::net::TcpSocket;

use crate::harness::{Answer, OPERATOR_KEY, Process, Received, Receiver, Relay, Server, hookstep};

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
async fn it_waits_for_an_application_that_refuses_connections_and_drops_nothing() {
    let server = Server::start().await;
    // Bound and not listening, so that it refuses and no other test gets the port.
    let port = TcpSocket::new_v4().unwrap();
    port.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", port.local_addr().unwrap());
    let listener = listen(&format!("http://{}", server.address()), &["--forward-to", &url]).await;
    server.api().publish("while.down").await;
    listener.logged("waiting for the application").await;

    let application = axum::Router::new().fallback(async || ());
    tokio::spawn(axum::serve(port.listen(1).unwrap(), application).into_future());

    let line = listener.printed(2).await.remove(1);
    assert!(line.starts_with("1  while.down") && line.ends_with("200 OK"), "{line}");
}

#[tokio::test]
async fn a_wrong_key_ends_it_with_the_servers_reason() {
    let server = Server::start().await;
    let url = format!("http://{}", server.address());
    Process::run(&mut hookstep(&["listen", "--url", &url, "--key", "wrong"])).await.failed(1, "API key is unknown");
}

#[tokio::test]
async fn once_it_has_worked_it_waits_out_what_a_proxy_answers() {
    let (server, proxy) = (Server::start().await, Receiver::start().await);
    let (api, relay) = (server.api(), Relay::to(server.address()).await);
    api.publish("before").await;
    let listener = listen(&relay.url(), &[]).await;

    proxy.script([Answer::status(404), Answer::status(410)]);
    relay.switch(proxy.address());
    proxy.wait_for(3).await;
    api.publish("meanwhile").await;
    relay.switch(server.address());
    assert_eq!(listener.printed(1).await[0].parse::<Value>().unwrap()["type"], "meanwhile");
}

#[tokio::test]
async fn a_redirect_of_the_feed_is_named() {
    let moved = Receiver::start().await;
    moved.always(Answer::status(308).header("Location", "/elsewhere?token=private"));
    let ended = Process::run(&mut hookstep(&["listen", "--url", &moved.url(), "--key", "any"])).await;
    ended.failed(1, &format!("to http://{}/elsewhere, and redirects are not followed", moved.address()));
}

#[tokio::test]
async fn every_name_of_loopback_is_reached_and_never_through_a_proxy() {
    let (server, proxy, local) = (Server::start().await, Receiver::start().await, Receiver::start().await);
    let command = |host: &str, arguments: &[&str]| {
        let mut command = hookstep(arguments);
        command.args(["--url", &format!("http://{host}:{}", server.address().port()), "--key", OPERATOR_KEY]);
        command.envs(["HTTP_PROXY", "ALL_PROXY"].map(|name| (name, format!("http://{}", proxy.address()))));
        command
    };
    for host in ["127.0.0.1", "localhost", "hookstep.localhost"] {
        Process::run(&mut command(host, &["webhooks", "list"])).await.ok();
    }
    let shop = format!("shop.localhost:{}", local.address().port());
    let listener = Process::spawn(&mut command("127.0.0.1", &["listen", "--forward-to", &format!("http://{shop}/")]));
    listener.logged("following the feed").await;
    server.api().publish("a").await;

    assert_eq!(local.request(1).await.header("host"), shop);
    assert_eq!(proxy.connections(), 0);
}
