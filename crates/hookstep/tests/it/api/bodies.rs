//! Bodies as people really send them, and `data` as the publisher wrote it.

use serde_json::json;

use crate::harness::{Json, Receiver, Server};

const DATA: &str = r#"{"name":"Zoë 🦀","price":1.10}"#;

fn event_with(data: &str) -> String {
    format!(r#"{{"type":"card.verified","data":{data}}}"#)
}

fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes_of).collect()
}

fn as_editors_save(text: &str) -> [Vec<u8>; 5] {
    [
        format!("{text}\r\n").into(),
        format!("\r\n\t {text}\n\n").into(),
        format!("\u{feff}{text}").into(),
        utf16(&format!("{text}\r\n"), u16::to_le_bytes),
        utf16(text, u16::to_be_bytes),
    ]
}

#[tokio::test]
async fn a_body_is_json_whatever_its_content_type_says() {
    let server = Server::start().await;
    let api = server.api();

    api.send("POST", "/v1/events", event_with(DATA)).await.expect(202);
    for content_type in ["application/x-www-form-urlencoded", "text/plain", "application/json; charset=ISO-8859-1"] {
        api.with_header("content-type", content_type).send("POST", "/v1/events", event_with(DATA)).await.expect(202);
    }

    assert_eq!(api.get("/v1/webhook-events").await.text().matches(DATA).count(), 4);
}

#[tokio::test]
async fn a_file_from_notepad_or_powershell_reads_as_a_clean_body() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let api = server.api();
    let webhook = json!({"url": receiver.url(), "events": ["invoice.*"], "description": "Zoë 🦀"});

    for body in as_editors_save(&webhook.to_string()) {
        assert_eq!(api.send("POST", "/v1/webhooks", body).await.expect(201)["description"], "Zoë 🦀");
    }
    for body in as_editors_save(&event_with(DATA)) {
        api.send("POST", "/v1/events", body).await.expect(202);
    }
    for body in as_editors_save(&format!(r#"{{"events":[{}]}}"#, event_with(DATA))) {
        api.send("POST", "/v1/events/batch", body).await.expect(202);
    }

    assert_eq!(api.get("/v1/webhook-events").await.text().matches(DATA).count(), 10);
}

#[tokio::test]
async fn a_body_in_another_encoding_is_refused_rather_than_mangled() {
    let server = Server::start().await;
    let latin1 = &b"{\"type\":\"card.verified\",\"data\":\"Zo\xEB\"}"[..];

    server.api().send("POST", "/v1/events", latin1).await.problem(400, "invalid_json").naming("UTF-8");

    assert!(server.api().feed().await.is_empty());
}

#[tokio::test]
async fn an_empty_body_is_enough_where_every_member_is_optional() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let api = server.api();
    let webhook = api.register(&receiver.url()).await;

    for body in ["", "\r\n", "\u{feff}"] {
        for action in ["test", "pause", "resume", "rotate-secret", "revoke-previous-secret"] {
            api.send("POST", &format!("{}/{action}", webhook.path()), body).await.expect(200);
        }
        api.send("PATCH", &webhook.path(), body).await.expect(200);
    }
}

#[tokio::test]
async fn an_empty_body_is_refused_where_a_member_is_required() {
    let server = Server::start().await;

    server.api().send("POST", "/v1/events", "").await.problem(400, "invalid_json").naming("type");
}

#[tokio::test]
async fn data_reaches_the_feed_and_the_receiver_byte_for_byte() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let api = server.api();
    api.register(&receiver.url()).await;
    let mut delivered = 0;

    for data in [
        r#"{"z":1,"a":1.10,"n":9007199254740993,"e":1e400}"#,
        "{\r\n  \"a\": 1,\r\n  \"a\": [ ]\r\n}",
        r#"{"a":"x\u0000y","b":"\ud83d","c":"\u00e9\/é"}"#,
        "null",
        "-0.0",
        r#""just text""#,
    ] {
        let member = format!(r#""data":{data}"#);
        let alone = api.send("POST", "/v1/events", event_with(data)).await.expect(202);
        let batch = format!(r#"{{"events":[{}]}}"#, event_with(data));
        let in_batch = api.send("POST", "/v1/events/batch", batch).await.expect(202)["data"][0].take();

        for event in [alone, in_batch] {
            let stored = api.get(&format!("/v1/webhook-events/{}", event["id"].text())).await;
            assert!(stored.text().contains(&member), "{stored}");
            delivered += 1;
            let request = receiver.request(delivered).await;
            assert!(request.text().contains(&member), "{}", request.text());
        }
        assert_eq!(api.get("/v1/webhook-events").await.text().matches(&member).count(), 2, "{data}");
    }
}

#[tokio::test]
async fn data_that_is_not_json_is_refused() {
    let server = Server::start().await;

    for data in ["{\"a\":1,}", "NaN", "01", "\"a\nb\"", r#""\x41""#, "[1"] {
        server.api().send("POST", "/v1/events", event_with(data)).await.problem(400, "invalid_json");
    }
    assert!(server.api().feed().await.is_empty());
}

#[tokio::test]
async fn a_member_given_twice_is_refused_by_name() {
    let server = Server::start().await;

    server.api().send("POST", "/v1/events", r#"{"type":"card.issued","type":"card.lost"}"#).await.invalid("type");
}

#[tokio::test]
async fn a_nul_outside_data_is_refused_by_name() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let nul = "a\0b";

    for (path, body, field) in [
        ("/v1/webhooks", json!({"url": receiver.url(), "events": ["*"], "description": nul}), "description"),
        ("/v1/orgs", json!({"name": nul}), "name"),
        ("/v1/api-keys", json!({"role": "member", "scopes": ["events:read"], "name": nul}), "name"),
        ("/v1/events", json!({"type": "a", "object": {"type": "card", "id": nul}}), "object.id"),
        ("/v1/events", json!({"type": "a", "object": {"type": nul, "id": "c1"}}), "object.type"),
        ("/v1/events", json!({"type": "a", "api_version": nul}), "api_version"),
        ("/v1/events", json!({"type": "a", "idempotency_key": nul}), "idempotency_key"),
    ] {
        server.api().post(path, body).await.invalid(field);
    }
}

#[tokio::test]
async fn text_with_quotes_and_markup_comes_back_as_it_was_sent() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let api = server.api();
    let text = r#"<script>"x" \ '); -- é"#;
    let webhook = api.register_with(json!({"url": receiver.url(), "events": ["*"], "description": text})).await;
    let object = json!({"type": text, "id": text});

    api.publish_with(json!({"type": "card.verified", "object": object, "api_version": text})).await;

    assert_eq!(webhook.get().await["description"], text);
    for event in [api.feed().await.remove(0), receiver.request(1).await.json()] {
        assert_eq!((&event["object"], event["api_version"].text()), (&object, text));
    }
}

#[tokio::test]
async fn a_common_slip_in_json_is_named_with_its_place() {
    let server = Server::start().await;

    for (body, words) in [
        ("{\r\n \"type\": \"a\",\r\n}", "at line 3 column 1, a trailing comma"),
        (r#"{"type":"a","data":["é",]}"#, "trailing comma"),
        ("{\"type\":\"a\" // why\n}", "no comments"),
        (r#"/* why */ {"type":"a"}"#, "no comments"),
        (r#"{"type":"a","data":NaN}"#, "no NaN"),
        (r#"{"type":"a","data":[nan]}"#, "no NaN"),
        (r#"{"type":"a","data":-Infinity}"#, "no NaN or Infinity"),
        (r#"{"type":"a","data":None}"#, "true, false and null"),
        ("{'type':'a'}", "straight double quotes"),
        ("{“type”:“a”}", "straight double quotes"),
        ("```json\n{}\n```", "Markdown"),
        ("{type:a}", "lacks its double quotes"),
        ("{\u{a0}\"type\":\"a\"}", "no-break"),
        ("{\"type\":\"a\"}\n{\"type\":\"b\"}", "a second value"),
        (r#"{"type":"a","data":"it\'s"}"#, "invalid escape"),
    ] {
        server.api().send("POST", "/v1/events", body).await.problem(400, "invalid_json").naming(words);
    }
}

#[tokio::test]
async fn a_whole_number_may_be_written_as_a_float() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let webhook = server.api().register(&receiver.url()).await;
    webhook.pause().await;
    server.api().publish_batch(&["a"; 3]).await;

    assert_eq!(webhook.patch(json!({"max_in_flight": 4.0})).await.expect(200)["max_in_flight"], 4);
    assert_eq!(webhook.post("skip", json!({"through_sequence": 2.0})).await.expect(200)["skipped"], 2);
    assert_eq!(server.api().post("/v1/orgs", json!({"name": "Acme", "id": 7.0})).await.expect(201)["id"], 7);
}

#[tokio::test]
async fn a_value_of_the_wrong_type_is_not_repeated() {
    let server = Server::start().await;

    for (member, value, kind) in [
        ("headers", json!("Authorization: 424242, expected \"x\""), "invalid type: string, expected a map"),
        ("secret_text", json!(424242), "invalid type: integer, expected a string"),
    ] {
        let reply = server.api().post("/v1/webhooks", json!({member: value})).await;
        assert!(!reply.invalid(member).naming(kind).text().contains("424242"));
    }
}
