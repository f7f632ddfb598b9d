//! Paging by `iterator`, forwards and backwards.

use serde_json::{Value, json};

use super::{APP, add_endpoint, send, start};
use crate::harness::{Api, Json, Receiver, Setup, each, eventually};

/// Checks that pages of two give the same items as one large page, there and back again.
async fn items(api: &Api, list: &str) -> Vec<Value> {
    let get = async |query: String| api.get(&format!("{list}{query}")).await.expect(200);
    let all = get("limit=250".into()).await["data"].items().to_vec();
    let mut page = get("limit=2".into()).await;
    let mut forwards = page["data"].items().to_vec();
    while page["done"] == false {
        page = get(format!("limit=2&iterator={}", page["iterator"].text())).await;
        forwards.extend_from_slice(page["data"].items());
    }
    let mut backwards = page["data"].items().to_vec();
    while backwards.len() < all.len() {
        page = get(format!("limit=2&iterator={}", page["prevIterator"].text())).await;
        backwards.splice(..0, page["data"].items().to_vec());
    }
    assert_eq!((&forwards, &backwards), (&all, &all), "{list}");
    all
}

#[tokio::test]
async fn every_list_gives_each_item_once_in_either_direction() {
    let defaults = r#"{"retry_schedule":["100ms","100ms"]}"#;
    let setup = Setup::new().flag("--webhook-defaults", defaults).flag("--pause-after", 100);
    let (server, receiver) = (start(setup).await, Receiver::start().await);
    let (api, mut endpoints, mut sent) = (server.api(), Vec::new(), Vec::new());
    receiver.always(500);
    for name in ["c", "a", "b"] {
        api.post("/api/v1/event-type", json!({"name": name, "description": ""})).await.expect(201);
        endpoints.push(add_endpoint(&api, json!({"url": receiver.url()})).await);
    }
    for name in ["a", "b", "a"] {
        sent.insert(0, send(&api, name).await);
    }
    for endpoint in &endpoints {
        let has_failed = async || (api.get(&format!("{endpoint}/stats")).await.expect(200)["fail"] == 9).then_some(());
        eventually("nine failures", has_failed).await;
    }
    let (endpoint, message) = (&endpoints[0], sent[0].text());
    let attempts = endpoint.replace("/endpoint/", "/attempt/endpoint/");

    assert_eq!(each(&items(&api, "/api/v1/event-type?").await, "name"), ["a", "b", "c"]);
    assert_eq!(each(&items(&api, "/api/v1/event-type?order=descending&").await, "name"), ["c", "b", "a"]);
    assert_eq!(items(&api, &format!("{APP}/endpoint?")).await.len(), 3);
    assert_eq!(each(&items(&api, &format!("{APP}/msg?")).await, "id"), sent);
    assert_eq!(each(&items(&api, &format!("{endpoint}/msg?status=2&")).await, "id"), sent);
    assert_eq!(items(&api, &format!("{APP}/msg/{message}/endpoint?")).await.len(), 3);
    assert_eq!(items(&api, &format!("{APP}/attempt/msg/{message}?")).await.len(), 9);
    assert_eq!(items(&api, &format!("{attempts}?")).await.len(), 9);
    assert_eq!(each(&items(&api, &format!("{attempts}?event_types=b&")).await, "msgId"), [sent[1].text(); 3]);

    receiver.always(200);
    api.post(&format!("{endpoint}/recover"), json!({"since": "2020-01-01T00:00:00Z"})).await.expect(202);
    let is_recovered = async || (api.get(&format!("{endpoint}/stats")).await.expect(200)["success"] == 3).then_some(());
    eventually("the recovery", is_recovered).await;
    assert_eq!(each(&items(&api, &format!("{endpoint}/msg?")).await, "statusText"), ["success"; 3]);
}
