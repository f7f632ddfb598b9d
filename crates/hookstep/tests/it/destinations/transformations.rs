//! What a transformation does to a delivery.

use hookstep_protocol::Verifier;
use serde_json::{Value, json};

use super::{script, try_script};
use crate::delivery::scene::Scene;
use crate::harness::{Json, OPERATOR_KEY, Process, Server, Setup, each, hookstep};

async fn publish(scene: &Scene, data: impl IntoIterator<Item = u32>) -> Vec<Value> {
    scene
        .api
        .publish_all(
            data.into_iter().map(|n| json!({"type": "card.a", "object": {"type": "card", "id": 1}, "data": n})),
        )
        .await
}

#[tokio::test]
async fn what_a_script_returns_is_signed_and_sent_and_null_skips_in_every_ordering_and_across_a_kill() {
    let mut scene = Scene::start().await;
    let odd = script(
        r#"return event.data % 2 ? { body: `n=${event.data}`, headers: { "Content-Type": "text/plain", "X-N": event.data } } : null;"#,
    );
    scene.set(json!({"transformation": odd, "payload": "thin", "headers": {"X-Team": "a"}})).await;

    publish(&scene, 0..4).await;
    scene.webhook.until("pending", 0).await;
    scene.webhook.pause().await;
    scene.set(json!({"ordering": "object", "max_in_flight": 4})).await;
    let events = publish(&scene, 4..9).await;
    scene.server.restart().await;
    scene.webhook.resume().await;

    let webhook = scene.webhook.until("pending", 0).await;
    let requests = scene.receiver.requests();
    assert_eq!(Vec::from_iter(requests.iter().map(|request| request.text())), ["n=1", "n=3", "n=5", "n=7"]);
    assert_eq!(["content-type", "x-n", "x-team"].map(|name| requests[0].header(name)), ["text/plain", "1", "a"]);
    Verifier::new([scene.webhook.secret.parse().unwrap()])
        .verify(|name| requests[0].headers.get(name), &requests[0].body)
        .unwrap();
    assert_eq!((&webhook["consecutive_failures"], &webhook["undelivered"]), (&json!(0), &json!(0)));
    let skipped = scene.webhook.until_delivery(9, "skipped").await;
    assert!(skipped["attempts"][0]["error"].is_null() && skipped["attempts"][0]["note"].text().contains("null"));
    let outcomes = scene.api.get(&format!("/v1/webhook-events/{}/outcomes", events[0]["id"].text())).await;
    assert!(outcomes.text().contains("transformation skipped it"), "{outcomes}");
}

#[tokio::test]
async fn a_failing_script_holds_up_its_line_until_it_is_mended_and_its_words_reach_no_log() {
    let scene = Scene::start().await;
    let failing = script("throw new Error(`private ${event.data}`);");
    scene.set(json!({"transformation": failing, "retry_schedule": vec!["100ms"; 20]})).await;

    publish(&scene, 0..3).await;
    scene.server.process.logged("webhook.failing").await;
    scene.webhook.pause().await;
    let attempt = scene.webhook.until_delivery(1, "pending").await["attempts"][0].take();
    scene.set(json!({"transformation": script("return { body: event.data };")})).await;
    scene.webhook.resume().await;

    assert_eq!(attempt["error_code"], "transformation");
    assert_eq!(attempt["error"], "the transformation failed: line 2: Error: private 0");
    assert_eq!(Vec::from_iter(scene.receiver.wait_for(3).await.iter().map(|request| request.json())), [0, 1, 2]);
    assert!(!scene.server.stderr().contains("private"));
}

#[tokio::test]
async fn a_mended_script_that_skips_ends_a_wait_a_probing_and_a_pause_that_ends_by_itself() {
    for (settings, member, value) in [
        (json!({}), "consecutive_failures", json!(1)),
        (json!({"ordering": "none"}), "probing", json!(true)),
        (json!({"auto_resume": true, "retry_schedule": ["100ms", "1h"]}), "status", json!("paused")),
    ] {
        let scene = Scene::with(Setup::new().flag("--retry-schedule", "1h,1h").flag("--pause-after", 2)).await;
        scene.set(settings).await;
        scene.set(json!({"transformation": script("")})).await;
        publish(&scene, 0..4).await;
        scene.webhook.until(member, value).await;

        scene.set(json!({"transformation": script("return null;")})).await;

        let webhook = scene.webhook.until("pending", 0).await;
        assert!(webhook["status"] == "active" && webhook["probing"] == false, "{webhook}");
    }
}

#[tokio::test]
async fn reading_a_large_event_does_not_count_against_the_script() {
    let server = Server::start().await;
    let rows = format!("[{}9007199254740993]", r#"{"a":1,"b":"x"},"#.repeat(40_000));

    assert_eq!(
        try_script(&server.api(), &script("return { body: event.data.at(-1) };"), &rows).await["body"],
        "9007199254740993"
    );
}

#[tokio::test]
async fn a_script_that_cannot_be_loaded_or_used_is_refused() {
    let scene = Scene::start().await;

    for (script, words) in [
        (script("\nreturn 1 +;"), "line 3: SyntaxError"),
        ("function other() {}".into(), "must define a function transform"),
        ("for (;;);".into(), "CPU time"),
        ("\0".into(), "transformation"),
        (" ".repeat((64 << 10) + 1), "the limit is 65536"),
    ] {
        scene.assert_refuses("transformation", script.into(), words).await;
    }
    scene.webhook.patch(json!({"transformation": script(""), "batch": {"max_events": 2}})).await.invalid("batch");
}

#[tokio::test]
async fn a_wrong_result_is_named() {
    let server = Server::start().await;

    for (body, words) in [
        ("", "returned undefined"),
        ("return event;", "no body"),
        ("return Promise.resolve().then(() => null);", "async"),
        ("return { body: 1, url: 'elsewhere' };", "returned url"),
        ("return { body: 1, headers: { Host: 'a' } };", "`Host`"),
        ("return { body: 1, headers: { 'webhook-id': 'a' } };", "`webhook-id`"),
        (r"return { body: 1, headers: { A: 'a\r\nB: b' } };", "visible ASCII"),
        (r"return { body: 1, headers: { 'Content-Type': 'a\r\nB: b' } };", "media type"),
        ("return { body: 1, headers: { A: {} } };", "must be text"),
        ("return { body: 'é'.repeat(2 ** 20 + 1) };", "2 MiB"),
    ] {
        let result = try_script(&server.api(), &script(body), "{}").await;
        assert!(result["error"].text().contains(words), "{body}: {result}");
    }
}

#[tokio::test]
async fn long_integers_and_all_of_unicode_come_through() {
    let server = Server::start().await;
    let data = r#"[9007199254740993,-123456789012345678901234567890,7,1.5,"1234567890123456789 \u0000 東京🙂"]"#;

    for body in ["event.data", "JSON.stringify(event.data)"] {
        assert_eq!(
            try_script(&server.api(), &script(&format!("return {{ body: {body} }};")), data).await["body"],
            data
        );
    }
    let quoted =
        try_script(&server.api(), "const transform = (e) => ({ body: `${e.data[0]} ${'🙂'[0]}` })", data).await;
    assert_eq!(quoted, json!({"body": "9007199254740993 \u{fffd}", "headers": {}}));
}

#[tokio::test]
async fn the_commands_take_a_script_as_an_editor_saves_it() {
    let (scene, file) = (Scene::start().await, tempfile::NamedTempFile::new().unwrap());
    let text = format!(
        "\u{feff}{}",
        script("return event.type == 'a' ? { body: 'é', headers: { A: 1 } } : null;").replace('\n', "\r\n")
    );
    std::fs::write(&file, Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes))).unwrap();
    let (url, path) = (format!("http://{}", scene.server.address()), file.path().to_str().unwrap());
    let run = async |arguments: &[&str]| {
        Process::run(hookstep(&["webhooks"]).env("HOOKSTEP_CLIENT_SECRET", "b").args(arguments).args([
            "--url",
            &url,
            "--key",
            OPERATOR_KEY,
        ]))
        .await
    };

    assert_eq!(run(&["try", path, "--event", r#"{"type":"a"}"#]).await.ok(), "A: 1\n\né\n");
    run(&["edit", &scene.webhook.id, "--transformation", path]).await.ok();
    assert!(run(&["test", &scene.webhook.id]).await.ok().contains("nothing was sent"));
    run(&["edit", &scene.webhook.id, "--clear", "transformation"]).await.ok();
    assert_eq!(each(&scene.api.list("/v1/webhooks").await, "transformation"), [Value::Null]);
    run(&["edit", &scene.webhook.id, "--scope", "a"]).await.failed(2, "--token-url");
    let oauth2 = ["--token-url", &scene.receiver.url(), "--client-id", "a"];
    run(&[&["edit", &scene.webhook.id], &oauth2[..]].concat()).await.ok();
    assert_eq!(scene.webhook.get().await["oauth2"]["client_auth"], "basic");
}
