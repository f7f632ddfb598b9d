//! Checking `data` against the catalog's schemas, and schemas that would reach out or never finish.

use serde_json::{Map, Value, json};

use crate::harness::{Api, Receiver, Reply, Server, Setup, each};

pub async fn put_schema(api: &Api, schema: Value) -> Reply {
    api.put("/v1/event-types/checked", json!({"schema": schema})).await
}

pub async fn publish(api: &Api, data: Value) -> Reply {
    api.post("/v1/events", json!({"type": "checked", "data": data})).await
}

/// Definitions that each lead to the next through `link`, and the last of which is `end`.
fn chain(length: usize, link: impl Fn(Value) -> Value, end: Value) -> Value {
    let step = |at: usize| (at.to_string(), link(json!({"$ref": format!("#/$defs/{}", at + 1)})));
    let definitions = Map::from_iter((0..length).map(step).chain([(length.to_string(), end)]));
    json!({"$ref": "#/$defs/0", "$defs": definitions})
}

#[tokio::test]
async fn data_that_fails_its_schema_is_refused_with_the_pointer_and_nothing_is_stored() {
    let server = Server::start().await;
    let api = server.api();
    let schema = json!({"required": ["a/b"], "properties": {"a/b": {"items": {"type": "integer"}}}});
    put_schema(&api, schema).await.expect(200);
    let (good, bad) = (json!({"a/b": [1]}), json!({"a/b": [1, "private"]}));

    let refused = publish(&api, bad.clone()).await;
    assert!(!refused.invalid("data").naming("/a~1b/1").text().contains("private"));
    api.post("/v1/events", json!({"type": "checked"})).await.invalid("data").naming("a/b");
    let batch = [&good, &bad].map(|data| json!({"type": "checked", "data": data}));
    api.post("/v1/events/batch", json!({"events": batch})).await.invalid("events[1].data").naming("/a~1b/1");

    publish(&api, good.clone()).await.expect(202);
    api.publish_with(json!({"type": "unlisted", "data": bad})).await;
    assert_eq!(each(&api.feed().await, "data"), [good, bad]);
}

#[tokio::test]
async fn a_change_holds_from_the_next_event_and_after_a_restart() {
    let mut server = Server::start().await;
    let api = server.api();
    for allowed in 0..10 {
        put_schema(&api, json!({"const": allowed})).await.expect(200);
        publish(&api, json!(allowed)).await.expect(202);
        publish(&api, json!(allowed - 1)).await.invalid("data");
    }

    server.restart().await;
    publish(&api, json!(0)).await.invalid("data");
    api.delete("/v1/event-types/checked").await.expect(204);
    publish(&api, json!(0)).await.expect(202);
}

#[tokio::test]
async fn a_repeat_gets_its_first_answer_although_the_schema_has_changed() {
    let server = Server::start().await;
    let (api, once) = (server.api(), server.api().with_header("idempotency-key", "once"));
    let keyed = json!({"type": "checked", "idempotency_key": "own"});
    let firsts = (publish(&once, json!(1)).await.expect(202), api.publish_with(keyed.clone()).await);

    put_schema(&api, json!(false)).await.expect(200);

    assert_eq!((publish(&once, json!(1)).await.expect(202), api.publish_with(keyed).await), firsts);
    assert_eq!(api.feed().await.len(), 2);
}

#[tokio::test]
async fn a_reference_to_a_url_or_a_file_is_refused_and_not_read() {
    let (server, listener) = (Server::start().await, Receiver::start().await);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "{}").unwrap();
    listener.always(crate::harness::Answer::status(200).body("{}"));

    for place in [listener.url(), format!("file://{}", file.path().display())] {
        for schema in [
            json!({"$ref": place}),
            json!({"$schema": place}),
            json!({"properties": {"a": {"$dynamicRef": place}}}),
            json!({"$id": place, "$ref": "beside.json"}),
        ] {
            put_schema(&server.api(), schema).await.invalid("schema");
        }
    }

    assert_eq!(listener.connections(), 0);
}

#[tokio::test]
async fn a_schema_may_refer_to_itself() {
    let server = Server::start().await;
    let api = server.api();
    for endless in
        [json!({"$ref": "#"}), json!({"allOf": [{"$ref": "#"}]}), chain(3, |next| next, json!({"$ref": "#"}))]
    {
        put_schema(&api, endless).await.expect(200);
        publish(&api, json!({"a": [1]})).await.expect(202);
    }

    put_schema(&api, json!({"type": "array", "items": {"$ref": "#"}})).await.expect(200);
    let nested = |core| (0..120).fold(core, |inner, _| json!([inner]));
    publish(&api, nested(json!([]))).await.expect(202);
    publish(&api, nested(json!(1))).await.invalid(&"/0".repeat(120));
}

#[tokio::test]
async fn no_chain_of_references_overflows_the_stack() {
    let server = Server::start().await;
    let (api, nested) = (server.api(), (0..120).fold(json!(1), |inner, _| json!([inner])));
    let winding =
        |links| chain(links, |next| json!({"allOf": [next]}), json!({"type": "array", "items": {"$ref": "#"}}));

    for too_long in [winding(15), winding(4000), chain(4000, |next| next, json!({"$ref": "#"}))] {
        put_schema(&api, too_long).await.invalid("schema").naming("the limit is 32");
    }
    put_schema(&api, json!({"$dynamicAnchor": "a", "items": {"$dynamicRef": "#a"}})).await.invalid("$dynamicRef");

    put_schema(&api, winding(14)).await.expect(200);
    publish(&api, nested).await.invalid(&"/0".repeat(120));
}

#[tokio::test]
async fn an_all_of_that_multiplies_at_each_step_does_not_hang() {
    let server = Server::start().await;
    let schema = chain(14, |next| json!({"allOf": vec![next; 8]}), json!({"type": "integer"}));

    put_schema(&server.api(), schema).await.expect(200);

    publish(&server.api(), json!(1)).await.expect(202);
    publish(&server.api(), json!("1")).await.invalid("data");
}

#[tokio::test]
async fn choices_that_multiply_are_refused_without_a_pointer_rather_than_hang() {
    let server = Server::start().await;
    let api = server.api();
    for choice in ["anyOf", "oneOf"] {
        put_schema(&api, chain(14, |next| json!({choice: vec![next; 8]}), json!({"type": "integer"})))
            .await
            .expect(200);
        publish(&api, json!("1")).await.invalid("too many ways");

        let operation = |name| json!({"type": "object", "properties": {"op": {"const": name}, "of": {"$ref": "#"}}});
        put_schema(&api, json!({choice: [operation("and"), operation("or"), {"type": "integer"}]})).await.expect(200);
        let nested = |leaf, depth| (0..depth).fold(leaf, |inner, _| json!({"op": "or", "of": inner}));
        publish(&api, nested(json!(1), 100)).await.expect(202);
        publish(&api, nested(json!("1"), 100)).await.invalid("too many ways");
        publish(&api, nested(json!("1"), 3)).await.invalid(&format!("listed in the '{choice}'"));
    }
}

#[tokio::test]
async fn an_older_draft_is_read_by_its_own_rules() {
    let server = Server::start().await;
    let schema = json!({"$schema": "http://json-schema.org/draft-07/schema#", "$id": "urn:example:pair",
        "items": [{"$ref": "#name"}], "definitions": {"name": {"$id": "#name", "type": "string"}}});

    put_schema(&server.api(), schema).await.expect(200);

    publish(&server.api(), json!(["a", 1])).await.expect(202);
    publish(&server.api(), json!([1])).await.invalid("/0");
}

#[tokio::test]
async fn a_change_compiles_no_other_schema_and_a_start_waits_for_no_publisher() {
    let mut server = Setup::new().flag("--log-level", "debug").start().await;
    let api = server.api();
    let compilations = |server: &Server| server.stderr().matches("compiling a stored schema").count();
    api.put("/v1/event-types/other", json!({"schema": false})).await.expect(200);
    server.restart().await;
    server.process.logged("compiling a stored schema").await;

    put_schema(&api, json!({"const": 1})).await.expect(200);

    publish(&api, json!(2)).await.invalid("data");
    api.post("/v1/events", json!({"type": "other"})).await.invalid("data");
    server.terminate().await;
    assert_eq!(compilations(&server), 1);
}

#[tokio::test]
async fn a_fault_in_a_schema_is_named() {
    let server = Server::start().await;

    for (schema, words) in [
        (json!({"type": "nope"}), r#"at /type, "nope" is not a type"#),
        (json!({"properties": {"a": {"type": ["string", "int"]}}}), r#"/a/type/1, "int" is not a type"#),
        (json!({"required": "a"}), "at /required"),
        (json!({"pattern": "(a"}), r#""(a" is not a regular expression"#),
        (json!({"$ref": "#/$defs/missing"}), "/$defs/missing"),
    ] {
        assert!(
            !put_schema(&server.api(), schema).await.invalid("schema").naming(words).text().contains("look-around")
        );
    }
}

#[tokio::test]
async fn only_a_fancy_pattern_backtracks_and_that_within_a_bound() {
    let server = Server::start().await;
    let api = server.api();
    put_schema(&api, json!({"items": {"pattern": "^(a*)*\\1$"}})).await.expect(200);
    publish(&api, json!(["a".repeat(100) + "!"])).await.invalid("/0").naming("backtracks more than");

    put_schema(&api, json!({"contains": {"pattern": "^(a+)+$"}})).await.expect(200);

    publish(&api, json!(vec!["a".repeat(100) + "!"; 1000])).await.invalid("data");
    publish(&api, json!(["aaa"])).await.expect(202);
}

#[tokio::test]
async fn json_that_no_checker_can_hold_is_refused_only_under_a_schema() {
    let server = Server::start().await;
    let api = server.api();
    put_schema(&api, json!(true)).await.expect(200);

    for data in ["1e400", r#""\ud83d""#] {
        let event = |name| format!(r#"{{"type":"{name}","data":{data}}}"#);
        api.send("POST", "/v1/events", event("checked")).await.invalid("data").naming("cannot be read");
        api.send("POST", "/v1/events", event("unlisted")).await.expect(202);
    }
}
