//! `hookstep import svix`, from a second Hookstep that answers as Svix does, and from a stub.

use std::net::SocketAddr;
use std::time::Duration;

use serde_json::{Value, json};

use super::{APP, add_endpoint, send, start, webhooks};
use crate::harness::{Answer, Api, Ended, Json, OPERATOR_KEY, Process, Receiver, Server, Setup, each, hookstep};

const SECRET: &str = "whsec_YSBkdW1teSBzZWNyZXQgb2YgMjQgYi4h";

async fn import(from: SocketAddr, to: &Server, flags: &[&str]) -> Ended {
    let (from, to) = (format!("http://{from}"), format!("http://{}", to.address()));
    let mut command = hookstep(&["import", "svix", "--from", &from, "--url", &to]);
    let ended =
        Process::run(command.args(flags).env("HOOKSTEP_SVIX_TOKEN", OPERATOR_KEY).env("HOOKSTEP_KEY", OPERATOR_KEY))
            .await;
    let output = format!("{ended:?}");
    assert!(!output.contains(OPERATOR_KEY) && !output.contains("whsec_"), "{output}");
    ended
}

/// Made, changed, unchanged and left out.
#[track_caller]
fn totals(ended: &Ended, kind: &str) -> Vec<usize> {
    let line = ended.stdout.lines().find_map(|line| line.strip_prefix(kind)).unwrap_or_else(|| panic!("{ended:?}"));
    line.split_whitespace().map(|count| count.parse().unwrap()).collect()
}

async fn without_times(api: &Api, path: &str) -> Value {
    let mut item = api.get(path).await.expect(200);
    item.as_object_mut().unwrap().retain(|name, _| !name.ends_with("At"));
    item
}

#[tokio::test]
async fn everything_is_copied_under_its_old_id_and_a_second_run_changes_only_what_has_changed() {
    let (source, target) = tokio::join!(start(Setup::new()), Setup::new().switch("--svix-api").start());
    let (old, new, receiver) = (source.api(), target.api(), Receiver::start().await);
    let schemas = json!({"1": {"required": ["total"], "examples": [{"total": 1}]}});
    old.post("/api/v1/event-type", json!({"name": "a", "description": "A", "schemas": schemas})).await.expect(201);
    old.post("/api/v1/event-type", json!({"name": "b", "description": "", "archived": true})).await.expect(201);
    let app = old.patch(APP, json!({"metadata": {"plan": "pro"}})).await.expect(200);
    let members = json!({"url": receiver.url(), "uid": "main", "secret": SECRET, "eventTypes": ["a"], "throttleRate": 50,
        "description": "Main", "metadata": {"team": "x"}, "headers": {"X-Team": "x", "X-Old": "y"}});
    let main = add_endpoint(&old, members).await;
    let idle = add_endpoint(&old, json!({"url": receiver.url(), "channels": ["us", "eu"], "disabled": true})).await;
    let (secret, headers, by_id) =
        (format!("{main}/secret"), format!("{main}/headers"), format!("/api/v1/app/{}", app["id"].text()));
    let assert_alike = async |paths: &[&str]| {
        for path in paths {
            assert_eq!(without_times(&new, path).await, without_times(&old, path).await);
        }
    };

    assert_eq!(totals(&import(source.address(), &target, &["--dry-run"]).await, "endpoints"), [2, 0, 0, 0]);
    assert_eq!(new.list("/v1/orgs").await.len(), 1);

    import(source.address(), &target, &[]).await.ok();
    assert_alike(&[&by_id, &main, &idle, &secret, &headers, "/api/v1/event-type/a", "/api/v1/event-type/b"]).await;
    let id = send(&new, "a").await;
    let delivery = &receiver.wait_for(1).await[0];
    assert_eq!((delivery.header("svix-id"), delivery.text()), (id.text(), r#"{"n":1}"#));

    let (before, again) = (each(&webhooks(&new).await, "updated_at"), import(source.address(), &target, &[]).await);
    assert_eq!(["event types", "applications", "endpoints"].map(|kind| totals(&again, kind)), [[0, 0, 2, 0]; 3]);
    assert_eq!(each(&webhooks(&new).await, "updated_at"), before);

    old.patch(&main, json!({"url": "http://127.0.0.1:9/moved", "eventTypes": null})).await.expect(200);
    old.put(&headers, json!({"headers": {"X-Team": "z"}})).await.expect(204);
    old.post(&format!("{secret}/rotate"), json!({})).await.expect(200);
    old.patch(&idle, json!({"disabled": false})).await.expect(200);
    assert_eq!(totals(&import(source.address(), &target, &[]).await, "endpoints"), [0, 2, 0, 0]);
    assert_alike(&[&main, &idle, &secret, &headers]).await;

    old.delete(&main).await.expect(204);
    assert!(import(source.address(), &target, &[]).await.ok().contains("Svix no longer has it"));
    assert_eq!(each(&webhooks(&new).await, "status"), ["disabled", "active"]);
}

#[tokio::test]
async fn an_endpoint_whose_key_or_header_svix_keeps_is_made_paused_and_listed_until_that_is_mended() {
    let (source, target) = tokio::join!(start(Setup::new()), Setup::new().switch("--svix-api").start());
    let (old, url) = (source.api(), "http://127.0.0.1:9/");
    let key = json!({"key": "whsk_AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE="});
    let header = json!({"headers": {"Authorization": "Bearer dummy"}});
    let signed = add_endpoint(&old, json!({"url": url, "secret": key["key"]})).await;
    let guarded = add_endpoint(&old, json!({"url": url, "headers": header["headers"]})).await;

    let ended = import(source.address(), &target, &[]).await;

    assert!(
        ended.failed(1, "not everything").stdout.contains("Ed25519") && ended.stdout.contains("header Authorization")
    );
    assert_eq!(each(&webhooks(&target.api()).await, "status"), ["paused", "paused"]);

    target.api().post(&format!("{signed}/secret/rotate"), key).await.expect(200);
    target.api().patch(&format!("{guarded}/headers"), header).await.expect(204);
    assert_eq!(totals(&import(source.address(), &target, &[]).await, "endpoints"), [0, 0, 2, 0]);
    assert_eq!(webhooks(&target.api()).await[1]["header_names"], json!(["Authorization"]));

    old.patch(&format!("{guarded}/headers"), json!({"headers": {"Authorization": "Basic bmV3"}})).await.expect(204);
    assert!(import(source.address(), &target, &[]).await.failed(1, "not everything").stdout.contains("set it again"));
}

#[tokio::test]
async fn a_webhook_that_a_later_run_cannot_bring_up_to_date_is_paused() {
    let (source, target) = tokio::join!(start(Setup::new()), Setup::new().switch("--svix-api").start());
    let (old, new, url) = (source.api(), target.api(), "http://127.0.0.1:9/");
    let login = json!({"headers": {"Authorization": "Basic ZHVtbXk="}});
    let gaining = add_endpoint(&old, json!({"url": url})).await;
    let moving = add_endpoint(&old, json!({"url": url})).await;
    let refused = add_endpoint(&old, json!({"url": url})).await;
    import(source.address(), &target, &[]).await.ok();

    old.patch(&moving, json!({"url": "http://127.0.0.1:7/"})).await.expect(200);
    for (api, endpoint) in [(&old, &gaining), (&old, &moving), (&new, &moving)] {
        api.patch(&format!("{endpoint}/headers"), login.clone()).await.expect(204);
    }
    old.patch(&refused, json!({"uid": "taken"})).await.expect(200);
    add_endpoint(&new, json!({"url": url, "uid": "taken"})).await;

    import(source.address(), &target, &[]).await.failed(1, "not everything");
    assert_eq!(each(&webhooks(&new).await, "status"), ["paused", "paused", "paused", "active"]);
}

#[tokio::test]
async fn it_obeys_429_follows_pages_and_goes_on_past_what_is_refused() {
    let (svix, target) = (Receiver::start().await, Server::start().await);
    svix.script([Answer::status(429).header("retry-after", "1")]);
    svix.answer_with(|request| {
        let page = |items: Value| json!({"data": items, "done": true});
        let body = match request.target.split_once('?').unwrap_or((&request.target, "")) {
            ("/api/v1/event-type", _) => page(json!([{"name": "webhook.own", "description": ""}])),
            ("/api/v1/app", "limit=250") => json!({"data": [], "done": false, "iterator": "next"}),
            ("/api/v1/app", _) => page(json!([{"id": "app1", "uid": "acme", "name": "Acme", "rateLimit": 5}])),
            ("/api/v1/app/app1/endpoint", _) => page(json!([
                {"id": "ep1", "url": "ftp://127.0.0.1/"},
                {"id": "ep2", "url": "http://user:pass@127.0.0.1:9/", "filterTypes": ["a"], "rateLimit": 7},
                {"id": "ep3", "url": "http://127.0.0.1:9/"},
            ])),
            (path, _) if path.ends_with("/secret") => json!({"key": SECRET}),
            (path, _) if path.ends_with("/headers") => json!({"headers": {}, "sensitive": []}),
            (path, _) if path.ends_with("/ep3/transformation") => json!({"enabled": true}),
            _ => return Answer::status(404),
        };
        Answer::status(200).body(body.to_string())
    });

    let ended = import(svix.address(), &target, &[]).await;

    let requests = svix.requests();
    assert!(requests[1].at - requests[0].at >= Duration::from_secs(1));
    assert!(requests.iter().all(|request| request.method == "GET"));
    let all = ["event types", "applications", "endpoints"].map(|kind| totals(ended.failed(1, "not everything"), kind));
    assert_eq!(all, [[0, 0, 0, 1], [1, 0, 0, 1], [2, 0, 0, 2]]);
    let made = webhooks(&target.api()).await;
    let members = ["url", "events", "rate_limit", "header_names"].map(|name| &made[0][name]);
    assert_eq!(json!(members), json!(["http://127.0.0.1:9/", ["a"], 7, ["Authorization"]]));
    assert_eq!(each(&made, "status"), ["active", "paused"]);
}
