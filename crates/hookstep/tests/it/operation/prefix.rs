//! A path in `--public-url`. The console's pages under one are in `e2e/console/test_prefix.py`.

use serde_json::json;

use crate::harness::{Json, OPERATOR_KEY, Process, Server, Setup, hookstep};

const BASE: &str = "https://example.com/team/hooks";

async fn start() -> Server {
    Setup::new().flag("--public-url", format!("{BASE}/")).switch("--svix-api").start().await
}

#[tokio::test]
async fn every_route_is_under_the_prefix_and_only_the_probes_are_outside_it() {
    let server = start().await;
    let api = server.api();

    for path in ["/v1/orgs", "/api/v1/app", "/openapi.json", "/metrics", "/console/sign-in"] {
        assert_eq!(api.get(&format!("/team/hooks{path}")).await.status, 200, "{path}");
        api.get(path).await.problem(404, "not_found").naming("under /team/hooks");
        api.get(&format!("/team/hooksx{path}")).await.problem(404, "not_found");
    }
    for path in ["/healthz", "/readyz", "/team/hooks/healthz", "/team/hooks/readyz"] {
        assert_eq!(api.get(path).await.status, 200, "{path}");
    }
    for path in ["/team/hooks", "/team/hooks/"] {
        assert_eq!(api.get(path).await.header("location"), Some("/team/hooks/console"));
    }
    api.get("/team/hooks/v1/nothing").await.naming("/team/hooks/openapi.json");
    assert_eq!(api.get("/team/hooks/openapi.json").await.expect(200)["servers"], json!([{"url": BASE}]));
    server.process.logged("resource=\"/v1/nothing\"").await;
}

#[tokio::test]
async fn the_commands_and_the_addresses_in_replies_have_it() {
    let server = start().await;
    let (api, url) = (server.api(), format!("http://{}/team/hooks/", server.address()));
    Process::run(&mut hookstep(&["publish", "card.created", "--url", &url, "--key", OPERATOR_KEY])).await.ok();
    let event = api.get("/team/hooks/v1/webhook-events").await.expect(200)["data"][0]["id"].clone();
    let own_path = |url: &str| url.strip_prefix("https://example.com").unwrap().to_owned();

    let source =
        api.post("/team/hooks/v1/sources", json!({"name": "git", "provider": "github", "secret": "long enough"})).await;
    api.post(&own_path(source.expect(201)["url"].text()), json!({})).await.problem(401, "unverified");

    let link = api.post("/team/hooks/v1/console-links", json!({"event_id": event})).await.expect(201);
    let signed_in = api.get(&own_path(link["url"].text())).await;
    let page = format!("/team/hooks/console/orgs/1/events/{}", event.text());
    assert_eq!(signed_in.header("location"), Some(&*page));
    let cookie = signed_in.header("set-cookie").unwrap();
    assert!(cookie.starts_with("__Secure-") && cookie.contains("Path=/team/hooks;"), "{cookie}");
}

#[tokio::test]
async fn signing_in_leads_to_no_page_outside_it() {
    let server = start().await;
    let browser = server.api().with_header("origin", "https://example.com");

    for (next, led_to) in [("/team/hooks/console/orgs", "/console/orgs"), ("/console/orgs", "/console")] {
        let form = format!("key={OPERATOR_KEY}&next={next}");
        let reply = browser.send("POST", "/team/hooks/console/sign-in", form).await;
        assert_eq!(reply.header("location"), Some(&*format!("/team/hooks{led_to}")));
    }
}
