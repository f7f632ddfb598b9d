//! What all lists have in common: `limit`, `cursor`, `has_more`, and pages of bounded size.

use serde_json::{Value, json};

use crate::harness::{Api, Json, Receiver, Server, each};

/// A server with five items or more in each of its lists.
struct Lists {
    api: Api,
    receiver: Receiver,
    paths: [String; 5],
}

impl Lists {
    async fn fill(server: &Server) -> Self {
        let (api, receiver) = (server.api().in_org(1), Receiver::start().await);
        let webhook = api.register(&receiver.url()).await;
        webhook.pause().await;
        let deliveries = format!("{}/deliveries", webhook.path());
        let paths = ["/v1/orgs", "/v1/api-keys", "/v1/webhooks", "/v1/webhook-events", &deliveries].map(str::to_owned);
        let lists = Self { api, receiver, paths };
        for _ in 0..5 {
            lists.add_to_each().await;
        }
        lists
    }

    async fn add_to_each(&self) {
        self.api.post("/v1/orgs", json!({"name": "Acme"})).await.expect(201);
        self.api.create_key("member", &["events:read"]).await;
        self.api.register_with(json!({"url": self.receiver.url(), "events": ["invoice.*"]})).await;
        self.api.publish("card.verified").await;
    }
}

#[tokio::test]
async fn pages_of_any_size_add_up_to_the_whole_list() {
    let server = Server::start().await;
    let Lists { api, paths, .. } = Lists::fill(&server).await;

    for path in paths {
        let whole = api.list(&path).await;
        assert!(whole.len() >= 5, "{path}");
        for limit in 1..=whole.len() + 1 {
            let target = format!("{path}?limit={limit}");
            let first = api.get(&target).await.expect(200);

            assert_eq!(first["data"].items(), &whole[..limit.min(whole.len())], "{target}");
            assert_eq!(first["has_more"], limit < whole.len(), "{target}");
            assert_eq!(api.list(&target).await, whole, "{target}");
        }
    }
}

#[tokio::test]
async fn no_item_is_skipped_or_repeated_while_others_are_added() {
    let server = Server::start().await;
    let lists = Lists::fill(&server).await;

    for path in &lists.paths {
        let before = each(&lists.api.list(path).await, "id");
        let mut page = lists.api.get(&format!("{path}?limit=3")).await.expect(200);
        let mut seen = each(page["data"].items(), "id");
        while page["has_more"] == true {
            lists.add_to_each().await;
            page = lists.api.get(&format!("{path}?limit=3&cursor={}", page["next_cursor"].text())).await.expect(200);
            seen.extend(each(page["data"].items(), "id"));
        }

        seen.retain(|id| before.contains(id));
        assert_eq!(seen, before, "{path}");
    }
}

#[tokio::test]
async fn a_cursor_outlives_the_item_that_it_points_at() {
    let server = Server::start().await;
    let api = Lists::fill(&server).await.api;
    let whole = api.list("/v1/webhooks").await;
    let first = api.get("/v1/webhooks?limit=2").await.expect(200);

    api.delete(&format!("/v1/webhooks/{}", whole[1]["id"].text())).await.expect(204);

    let rest = api.get(&format!("/v1/webhooks?cursor={}", first["next_cursor"].text())).await.expect(200);
    assert_eq!(rest["data"].items(), &whole[2..]);
}

#[tokio::test]
async fn a_wrong_limit_or_cursor_is_refused_rather_than_clamped() {
    let server = Server::start().await;
    let Lists { api, paths, .. } = Lists::fill(&server).await;

    for path in paths {
        for limit in ["0", "1001", "-1", "2.5", "many", "99999999999999999999", "1&limit=2"] {
            api.get(&format!("{path}?limit={limit}")).await.invalid("limit");
        }
        api.get(&format!("{path}?cursor=not-a-cursor!")).await.invalid("cursor");
    }
}

#[tokio::test]
async fn a_page_holds_50_items_unless_asked_for_up_to_1000() {
    let server = Server::start().await;
    server.api().publish_batch(&["a"; 1000]).await;
    server.api().publish("b").await;

    for (query, items) in [("", 50), ("?limit=1000", 1000)] {
        let page = server.api().get(&format!("/v1/webhook-events{query}")).await.expect(200);

        assert_eq!((page["data"].items().len(), &page["has_more"]), (items, &Value::Bool(true)));
    }
}

#[tokio::test]
async fn a_page_of_large_events_is_cut_short_near_8_mib() {
    let server = Server::start().await;
    let api = server.api();
    let event = format!(r#"{{"type":"file.uploaded","data":"{}"}}"#, "x".repeat(1_000_000));
    let mut published = Vec::new();
    for _ in 0..12 {
        published.push(api.send("POST", "/v1/events", event.clone()).await.expect(202));
    }

    let first = api.get("/v1/webhook-events").await;

    assert!(first.body.len() < 10 << 20, "{} bytes", first.body.len());
    assert_eq!(each(&api.feed().await, "id"), each(&published, "id"));
}
