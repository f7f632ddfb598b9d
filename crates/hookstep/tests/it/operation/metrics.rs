//! What `/metrics` counts, and who may read it. e2e/test_metrics.py has Prometheus's own tool judge the format.

use std::collections::BTreeMap;

use serde_json::json;

use crate::harness::{Answer, Api, Json, Postgres, Receiver, Server, Setup, eventually};

type Samples = BTreeMap<String, f64>;

async fn scrape(api: &Api) -> Samples {
    let reply = api.get("/metrics").await;
    assert_eq!(reply.status, 200, "{reply}");
    let samples = reply.text().lines().filter_map(|line| line.strip_prefix("hookstep_")?.rsplit_once(' '));
    samples.map(|(series, value)| (series.replace('"', ""), value.parse().unwrap())).collect()
}

async fn until(api: &Api, expected: &[(&str, u32)]) -> Samples {
    let holds = |samples: &Samples| expected.iter().all(|&(series, value)| samples.get(series) == Some(&value.into()));
    eventually(&format!("{expected:?}"), async || Some(scrape(api).await).filter(holds)).await
}

#[tokio::test]
async fn only_a_key_for_all_organisations_with_the_scope_reads_them() {
    let server = Server::start().await;
    let api = server.api();
    let holder = async |scope: &str, all_orgs: bool| {
        let key = api.post("/v1/api-keys", json!({"role": "member", "scopes": [scope], "all_orgs": all_orgs})).await;
        api.with_key(key.expect(201)["key"].text())
    };

    api.without_header("authorization").get("/metrics").await.problem(401, "unauthorized");
    holder("metrics:read", false).await.get("/metrics").await.problem(403, "forbidden").naming("all_orgs");
    holder("orgs:manage", true).await.get("/metrics").await.problem(403, "forbidden").naming("metrics:read");
    let scraper = holder("metrics:read", true).await;
    scraper.get("/v1/webhooks").await.problem(403, "forbidden");
    api.create_org("another").await;
    assert_eq!(scrape(&scraper).await["store_up"], 1.0);
}

#[tokio::test]
async fn events_attempts_and_requests_are_counted() {
    let (server, receiver) =
        (Setup::new().flag("--retry-schedule", "10ms,10ms").start().await, Receiver::start().await);
    let api = server.api();
    receiver.script([Answer::close(), 500.into(), 200.into(), 200.into(), 410.into()]);
    api.register(&receiver.url()).await;

    api.publish_batch(&["a", "b"]).await;
    api.publish("c").await;
    api.post("/v1/events", json!({})).await.expect(422);

    let expected = [
        ("events_accepted_total", 3),
        ("attempts_total{outcome=connection_closed}", 1),
        ("attempts_total{outcome=error_status}", 1),
        ("attempts_total{outcome=succeeded}", 2),
        ("attempts_total{outcome=gone}", 1),
        ("attempts_total{outcome=timeout}", 0),
        ("attempts_in_flight", 0),
        ("attempt_duration_seconds_count", 5),
        ("delivery_latency_seconds_count", 2),
        ("delivery_latency_seconds_bucket{le=0.005}", 0),
        ("webhook_events_total{type=webhook.disabled}", 1),
        ("http_requests_total{route=publish,status=202}", 2),
        ("http_requests_total{route=publish,status=422}", 1),
        ("http_request_duration_seconds_count{route=publish}", 3),
    ];
    until(&api, &expected).await;
}

#[tokio::test]
async fn the_backlog_is_told_by_state_and_outlasts_a_restart() {
    let mut server = Setup::new().flag("--pause-after", 2).flag("--retry-schedule", "1h,1h").start().await;
    let (api, receiver) = (server.api(), Receiver::start().await);
    let series = scrape(&api).await.into_keys().filter(|series| !series.starts_with("http_")).count();
    receiver.answer_with(|request| request.target.rsplit('/').next().unwrap().parse::<u16>().unwrap().into());
    let register = async |status: u16| {
        api.register_with(json!({"url": format!("{}/{status}", receiver.url()), "events": ["a"]})).await
    };
    let [_, by_hand, _, broken, _] =
        [register(200).await, register(200).await, register(500).await, register(500).await, register(410).await];
    by_hand.pause().await;
    api.publish_batch(&["a", "a", "a"]).await;
    broken.until_attempts(1, 1).await;
    broken.patch(json!({"url": format!("{}/502", receiver.url())})).await.expect(200);

    let states = ["healthy", "failing", "paused_by_hand", "paused_by_failures", "disabled"];
    let gauges = states.into_iter().flat_map(|state| {
        let pending = if state == "healthy" { 0 } else { 3 };
        [(format!("webhooks{{state={state}}}"), 1), (format!("pending_deliveries{{state={state}}}"), pending)]
    });
    let gauges = Vec::from_iter(gauges);
    let expected = Vec::from_iter(gauges.iter().map(|(series, value)| (series.as_str(), *value)));
    until(&api, &expected).await;
    server.restart().await;
    until(&api, &expected).await;

    let age = |samples: &Samples, state| samples[&format!("oldest_pending_age_seconds{{state={state}}}")];
    let has_aged = |samples: &Samples| states[1..].iter().all(|state| (1.0..300.0).contains(&age(samples, *state)));
    let samples = eventually("the backlog to age", async || Some(scrape(&api).await).filter(has_aged)).await;
    assert_eq!(age(&samples, "healthy"), 0.0);
    assert_eq!(samples.keys().filter(|series| !series.starts_with("http_")).count(), series);
}

#[tokio::test]
async fn a_request_that_awaits_its_answer_is_in_flight() {
    let (server, receiver) = (Setup::new().flag("--max-connections", 7).start().await, Receiver::start().await);
    receiver.always(Answer::never());
    server.api().register(&receiver.url()).await;

    server.api().publish("a").await;

    until(&server.api(), &[("attempts_in_flight", 1), ("attempts_in_flight_limit", 7)]).await;
}

#[tokio::test]
async fn a_store_that_cannot_be_read_is_reported_beside_the_other_metrics() {
    let postgres = Postgres::start();
    let server = Setup::on_postgres(postgres.database()).start().await;
    let (api, setup) = (server.api(), server.setup());
    api.publish("a").await;

    setup.database().unwrap().query("ALTER VIEW deliveries_by_line RENAME TO hidden");
    until(&api, &[("store_up", 0), ("events_accepted_total", 1)]).await;
    setup.database().unwrap().query("ALTER VIEW hidden RENAME TO deliveries_by_line");
    until(&api, &[("store_up", 1)]).await;
}
