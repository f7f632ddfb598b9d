//! The feed as one webhook sees it, and the inbox's reading of that.

use serde_json::{Value, json};

use crate::harness::{Api, Inbox, Json, OPERATOR_KEY, Process, SECRET, Server, Webhook, each, hookstep};

/// It is paused, so its events can arrive only through the feed.
async fn register(api: &Api, mut settings: Value) -> Webhook {
    settings["url"] = "http://127.0.0.1:9/".into();
    let webhook = api.register_with(settings).await;
    webhook.pause().await;
    webhook
}

fn card(space: &str, number: usize) -> Value {
    json!({"type": "card.updated", "data": {"space": space, "number": number}})
}

fn of_hr() -> Value {
    json!({"events": ["card.*"], "filter": {"/data/space": ["hr"]}})
}

#[tokio::test]
async fn the_feed_of_a_webhook_has_what_its_patterns_and_filter_pass_however_far_apart() {
    let server = Server::start().await;
    let api = server.api();
    let webhook = register(&api, of_hr()).await;
    let mut wanted = api.publish_all([card("hr", 1), card("hr", 2)]).await;
    for _ in 0..3 {
        api.publish_all((0..700).map(|number| card("it", number))).await;
    }
    api.publish_with(json!({"type": "invoice.paid", "data": {"space": "hr"}})).await;
    wanted.extend(api.publish_all([card("hr", 3)]).await);

    let reader = api.create_key("member", &["events:read"]).await;
    let feed = async |query| reader.list(&format!("/v1/webhook-events?webhook_id={}&{query}", webhook.id)).await;
    assert_eq!(each(&feed("limit=1").await, "id"), each(&wanted, "id"));
    assert_eq!(feed("type=card.updated,invoice.paid").await, feed("limit=50").await);
    assert_eq!(feed("type=invoice.*").await, [Value::Null; 0]);
}

#[tokio::test]
async fn the_feed_of_a_thin_webhook_has_no_data_and_nothing_about_the_webhook_itself() {
    let server = Server::start().await;
    let api = server.api();
    let thin = register(&api, json!({"events": ["*", "webhook.*"], "payload": "thin"})).await;
    api.publish_with(card("hr", 1)).await;

    let mut expected = api.feed().await.pop().unwrap();
    expected.as_object_mut().unwrap().remove("data").unwrap();
    expected["payload"] = "thin".into();
    assert_eq!(api.list(&format!("/v1/webhook-events?webhook_id={}", thin.id)).await, [expected]);
}

#[tokio::test]
async fn the_feed_takes_only_a_webhook_of_its_organisation_and_only_from_a_reader() {
    let server = Server::start().await;
    let (acme, other) = (server.api().create_org("acme").await, server.api().create_org("other").await);
    let target = format!("/v1/webhook-events?webhook_id={}", register(&acme, of_hr()).await.id);

    other.get(&target).await.problem(404, "not_found");
    acme.create_key("member", &["events:publish"]).await.get(&target).await.problem(403, "forbidden");
    acme.get("/v1/webhook-events?webhook_id=a%20b").await.invalid("webhook_id");
}

#[tokio::test]
async fn an_inbox_reads_only_the_events_of_its_webhooks_and_one_that_is_gone_holds_up_no_other() {
    let server = Server::start().await;
    let (api, mut inbox) = (server.api(), Inbox::start(&[]).await);
    let (hr, invoices) = (register(&api, of_hr()).await, register(&api, json!({"events": ["invoice.*"]})).await);
    let events = api.publish_all([card("it", 1), json!({"type": "user.added"}), card("hr", 2)]).await;

    let (url, ids) = (format!("http://{}", server.address()), format!("wh_{:032},{},{}", 0, hr.id, invoices.id));
    inbox
        .restart(&["--feed-url", &url, "--feed-key", OPERATOR_KEY, "--webhook", &ids, "--reconcile-every", "20ms"])
        .await;
    inbox.printed(1).await;
    let invoice = api.publish("invoice.paid").await;
    assert_eq!(each(&inbox.printed(2).await, "id"), [events[2]["id"].clone(), invoice["id"].clone()]);
    inbox.process.logged("there is no such webhook").await;
}

#[tokio::test]
async fn a_feed_without_a_webhook_stops_the_start_and_says_what_to_add() {
    let folder = tempfile::tempdir().unwrap();
    let mut receive = hookstep(&["receive", "--secret", SECRET, "--feed-url", "http://127.0.0.1:9", "--feed-key", "k"]);
    Process::run(receive.current_dir(&folder)).await.failed(2, "--feed-url needs --webhook ID");
}

#[tokio::test]
async fn an_earlier_start_reads_again_from_there_and_another_organisation_gets_a_cursor_of_its_own() {
    let server = Server::start().await;
    let (acme, other) = (server.api().create_org("acme").await, server.api().create_org("other").await);
    acme.publish("before_the_inbox").await;
    let mut inbox = Inbox::start(&[]).await;
    other.publish("of_the_other").await;
    let newest = acme.publish("newest").await;

    let url = format!("http://{}", server.address());
    let flags_of = async |api: &Api| {
        let key = api.post("/v1/api-keys", json!({"role": "member", "scopes": ["events:read"]})).await.expect(201);
        let webhook = register(api, json!({"events": ["*"]})).await;
        [format!("--feed-url={url}"), format!("--feed-key={}", key["key"].text()), format!("--webhook={}", webhook.id)]
    };
    let (of_acme, of_other) = (flags_of(&acme).await, flags_of(&other).await);
    inbox.restart(&of_acme.each_ref().map(String::as_str)).await;
    inbox.until(newest["id"].text(), "status", "handled").await;
    assert_eq!(each(&inbox.printed(1).await, "type"), ["newest"]);

    inbox.restart(&["--reconcile-since", "2020-01-01"]).await;
    let [earlier] = &inbox.printed(1).await[..] else { panic!("one event was missing") };
    assert_eq!(earlier["type"], "before_the_inbox");
    inbox.until(earlier["id"].text(), "status", "handled").await;

    inbox.restart_with_only(&of_other.each_ref().map(String::as_str)).await;
    assert_eq!(each(&inbox.printed(1).await, "type"), ["of_the_other"]);
}
