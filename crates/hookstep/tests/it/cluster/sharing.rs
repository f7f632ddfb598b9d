//! What is done on one server holds on all.

use serde_json::json;

use super::scene::Cluster;
use crate::harness::{Json, Load, Postgres, Process, Receiver, Repeats, SECRET, Setup, each, eventually, hookstep};

#[tokio::test(flavor = "multi_thread")]
async fn a_revoked_key_stops_working_on_every_server() {
    let cluster = Cluster::start().await;
    let apis = cluster.apis();
    let key = apis[0].post("/v1/api-keys", json!({"role": "member", "scopes": ["events:read"]})).await.expect(201);
    let status = async |server: usize| apis[server].with_key(key["key"].text()).get("/v1/webhook-events").await.status;
    assert_eq!([status(1).await, status(2).await], [200, 200]);

    apis[0].delete(&format!("/v1/api-keys/{}", key["id"].text())).await.expect(204);
    eventually("both to refuse it", async || ([status(1).await, status(2).await] == [401, 401]).then_some(())).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_replaced_operator_key_stops_working_on_a_running_server() {
    let postgres = Postgres::start();
    let setup = Setup::on_postgres(postgres.database()).without("--operator-key");
    let server = setup.clone().in_terminal().start().await;
    let old = server.api().with_key(&server.printed_operator_key().await);
    old.get("/v1/orgs").await.expect(200);

    let replaced =
        Process::run(&mut hookstep(&["operator-key", "--database-url", &setup.database().unwrap().url()])).await;

    let new = replaced.ok().lines().find_map(|line| line.strip_prefix("Operator key: ")).unwrap();
    server.api().with_key(new).get("/v1/orgs").await.expect(200);
    eventually("the old key to be refused", async || (old.get("/v1/orgs").await.status == 401).then_some(())).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_change_of_the_catalog_reaches_every_server() {
    let cluster = Cluster::start().await;
    let apis = cluster.apis();
    let status = async |server: usize| apis[server].post("/v1/events", json!({"type": "counted"})).await.status;
    assert_eq!([status(1).await, status(2).await], [202, 202]);

    apis[0].put("/v1/event-types/counted", json!({"schema": {"type": "integer"}})).await.expect(200);
    eventually("both to refuse it", async || ([status(1).await, status(2).await] == [422, 422]).then_some(())).await;

    apis[0].delete("/v1/event-types/counted").await.expect(204);
    eventually("both to take it", async || ([status(1).await, status(2).await] == [202, 202]).then_some(())).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_new_secret_url_or_pause_reaches_whichever_server_sends() {
    let (cluster, old, new) = (Cluster::start().await, Receiver::start().await, Receiver::start().await);
    let (apis, mut webhooks) = (cluster.apis(), Vec::new());
    for _ in 0..6 {
        webhooks.push(apis[0].register(&old.url()).await);
    }
    apis[1].publish("first").await;
    for webhook in &webhooks {
        webhook.until("pending", 0).await;
        webhook.post("rotate-secret", json!({"secret": SECRET, "overlap_hours": 0})).await.expect(200);
        webhook.patch(json!({"url": new.url()})).await.expect(200);
    }
    webhooks[0].pause().await;

    apis[2].publish_batch(&["second", "third"]).await;
    let verifier = hookstep_protocol::Verifier::new([SECRET.parse().unwrap()]);
    for request in new.wait_for(10).await {
        verifier.verify(|name| request.headers.get(name), &request.body).unwrap();
    }
    assert_eq!((old.requests().len(), &webhooks[0].get().await["pending"]), (6, &json!(2)));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_feed_reader_that_moves_between_servers_misses_nothing() {
    let cluster = Cluster::start().await;
    let (apis, load) = (cluster.apis(), Load::start(cluster.apis()).await);
    let (mut read, mut cursor) = (Vec::new(), String::new());
    for api in apis.iter().cycle().take(60) {
        let page = api.get(&format!("/v1/webhook-events?wait=20&limit=3{cursor}")).await.expect(200);
        assert!(!page["data"].items().is_empty(), "a waiting reader was not woken");
        read.extend_from_slice(page["data"].items());
        cursor = format!("&cursor={}", page["next_cursor"].text());
    }
    load.check(&apis[0], Repeats::None).await;
    assert_eq!(read, apis[0].feed().await[..read.len()]);
}

#[tokio::test(flavor = "multi_thread")]
async fn servers_purge_side_by_side() {
    let postgres = Postgres::start();
    let setup = Setup::on_postgres(postgres.database()).flag("--retention", "1s");
    let (cluster, receiver) = (Cluster::with(setup, postgres).await, Receiver::start().await);
    cluster.apis()[0].register(&receiver.url()).await;
    for api in cluster.apis() {
        api.publish_batch(&["card.updated"; 100]).await;
    }
    let rows =
        "SELECT (SELECT count(*) FROM events) + (SELECT count(*) FROM deliveries) + (SELECT count(*) FROM attempts)";
    // On a slow machine a success may come late, which would keep its event for a week.
    let is_purged = async || {
        (cluster.database().query(&format!("UPDATE attempts SET started_at = 0; {rows}")) == "0").then_some(())
    };
    eventually("everything to be purged", is_purged).await;
    assert_eq!(receiver.requests().len(), 300);
    assert!(cluster.servers.iter().all(|server| !server.stderr().contains("retention is held up")));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_repeat_gets_its_first_reply_although_another_servers_clock_has_moved_the_events_times() {
    let (cluster, receiver) = (Cluster::start().await, Receiver::start().await);
    let apis = cluster.apis();
    apis[0].register(&receiver.url()).await;
    let keyed = |key| json!({"type": "card.updated", "idempotency_key": key});
    let earlier = apis[0].publish_with(keyed("a")).await;
    cluster.database().query("UPDATE feeds SET last_event_at = last_event_at + 60000000");
    let publish = async |server: usize| {
        apis[server].with_header("idempotency-key", "once").publish_all(["a", "b", "b", "c"].map(keyed)).await
    };

    let (first, repeat) = (publish(1).await, publish(2).await);

    assert_eq!((&repeat, &first[0], &first[2]), (&first, &earlier, &first[1]));
    let ids = [0, 1, 3].map(|at| first[at]["id"].clone());
    assert_eq!(each(&apis[0].feed().await, "id"), ids);
    assert_eq!(Vec::from_iter(receiver.wait_for(3).await.iter().map(|request| request.json()["id"].clone())), ids);
}
