//! What passes between the relay and Hookstep, and proxies that answer in Hookstep's place.

use std::sync::{Arc, Mutex};

use serde_json::json;
use tokio::io::{AsyncWriteExt, copy};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::io::InspectReader;

use super::{Scene, insert};
use crate::harness::{Answer, Json, Process, Receiver, Relay, each};

impl Scene {
    /// Relays the table's rows, and returns how many requests with events that took.
    async fn count_requests(&self) -> usize {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let _relay = self.relay_with("HOOKSTEP_URL", &format!("http://{}", listener.local_addr().unwrap()));
        let (server, sent) = (self.server.address(), Arc::new(Mutex::new(Vec::new())));
        let record = sent.clone();
        tokio::spawn(async move {
            while let Ok((mut near, _)) = listener.accept().await {
                let record = record.clone();
                tokio::spawn(async move {
                    let mut far = TcpStream::connect(server).await?;
                    let ((from_near, mut to_near), (mut from_far, mut to_far)) = (near.split(), far.split());
                    let mut from_near =
                        InspectReader::new(from_near, |bytes| record.lock().unwrap().extend_from_slice(bytes));
                    tokio::try_join!(copy(&mut from_near, &mut to_far), copy(&mut from_far, &mut to_near))?;
                    to_far.shutdown().await
                });
            }
        });
        self.drained().await;
        String::from_utf8_lossy(&sent.lock().unwrap()).matches(r#"{"events":[{"#).count()
    }
}

#[tokio::test]
async fn a_refusal_costs_no_request() {
    let scene = Scene::start().await;
    scene.database.query(
        "INSERT INTO hookstep_outbox (type, data)
         SELECT CASE n % 100 WHEN 50 THEN 'bad type' ELSE 'a' END, to_json(n) FROM generate_series(1, 400) n",
    );

    assert_eq!(scene.count_requests().await, 1);
    assert_eq!(each(&scene.drained().await, "data"), Vec::from_iter((1..=400).filter(|n| n % 100 != 50)));
}

#[tokio::test]
async fn rows_of_organisations_that_interleave_share_a_request() {
    let scene = Scene::start().await;
    let (_even, odd) = (scene.server.api().create_org("org0").await, scene.server.api().create_org("org1").await);
    scene.database.query(
        "INSERT INTO hookstep_outbox (org, type, data) SELECT 'org' || n % 2, 'a', to_json(n) FROM generate_series(1, 40) n",
    );

    assert_eq!(scene.count_requests().await, 1);
    assert_eq!(each(&odd.feed().await, "data"), Vec::from_iter((1..40).step_by(2)));
}

#[tokio::test]
async fn once_it_has_worked_the_relay_waits_out_answers_that_are_not_hooksteps() {
    let (scene, proxy) = (Scene::start().await, Receiver::start().await);
    let front = Relay::to(scene.server.address()).await;
    let relay = scene.relay_with("HOOKSTEP_URL", &front.url());
    relay.logged("relaying the outbox").await;

    proxy.script([Answer::status(200).body("{}"), Answer::status(401).body(r#"{"detail":"sign in"}"#)]);
    proxy.always(Answer::status(404).body("<h1>Not Found</h1>"));
    front.switch(proxy.address());
    scene.database.query(&insert("kept"));
    relay.logged("404 Not Found is not Hookstep's").await;
    scene.until_left("kept").await;
    front.switch(scene.server.address());

    assert_eq!(each(&scene.drained().await, "type"), ["kept"]);
}

#[tokio::test]
async fn a_url_that_never_led_to_hookstep_ends_the_relay() {
    let (scene, stranger) = (Scene::start().await, Receiver::start().await);
    stranger.always(Answer::status(200).body("{}"));
    scene.database.query(&insert("kept"));

    Process::run(scene.command().env("HOOKSTEP_URL", stranger.url())).await.failed(1, "check --url");

    scene.until_left("kept").await;
}

#[tokio::test]
async fn a_proxys_limit_on_size_holds_back_only_a_row_that_is_over_it_alone() {
    let (scene, proxied) = (Scene::start().await, Receiver::start().await);
    proxied.answer_with(|request| match request.json()["events"].items().len() {
        _ if request.body.len() > 1000 => Answer::status(413).body("<h1>Too large</h1>"),
        0 => Answer::status(422).body(r#"{"status":422,"code":"invalid_value","detail":"events: must hold some"}"#),
        count => Answer::status(202).body(json!({"data": vec![json!({"id": "evt_1"}); count]}).to_string()),
    });
    scene.database.query(
        "INSERT INTO hookstep_outbox (type, data)
         SELECT 'row' || n, to_json(repeat('x', CASE n WHEN 9 THEN 1000 ELSE 100 END)) FROM generate_series(1, 20) n",
    );

    let _relay = scene.relay_with("HOOKSTEP_URL", &proxied.url());

    scene.until_left("row9!").await;
    let passed = proxied.requests().into_iter().filter(|request| request.body.len() <= 1000);
    let types = Vec::from_iter(passed.flat_map(|request| each(request.json()["events"].items(), "type")));
    assert_eq!(types, Vec::from_iter((1..=20).filter(|n| *n != 9).map(|n| format!("row{n}"))));
}
