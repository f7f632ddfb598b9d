//! Servers that keep running, or start, when a standby has become the primary.

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;

use super::scene::{Cluster, Pooler, through, until_ready};
use crate::harness::{Api, Json, Postgres, Process, Received, Receiver, Relay, Setup, eventually};

/// No sequence or id gets this far by counting.
const RENUMBERED: u64 = 1 << 50;

/// Publishes, under one key, until the database is back.
async fn publish_when_able(api: &Api, name: &str) {
    let event = json!({"type": name, "idempotency_key": name});
    eventually("a publish", async || (api.post("/v1/events", event.clone()).await.status == 202).then_some(())).await;
}

async fn delivery_of(name: &str, receiver: &Receiver) -> Received {
    let find = async || receiver.requests().into_iter().find(|request| request.header("x-kb-event") == name);
    eventually(&format!("the delivery of {name}"), find).await
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_is_read_from_an_old_primary_that_has_come_back_as_a_standby() {
    let (old, receiver) = (Postgres::start(), Receiver::start().await);
    let name = Relay::to(old.address).await;
    let setup = through(name.address, &old);
    let server = setup.clone().start().await;
    let api = server.api();
    let key = api.post("/v1/api-keys", json!({"role": "member", "scopes": ["events:read"]})).await.expect(201);
    let read = async || api.with_key(key["key"].text()).get("/v1/webhook-events").await.status;
    assert_eq!(read().await, 200);
    let (new, demoted) = (old.standby(), old.standby());
    new.promote();

    name.switch(demoted.address);
    server.process.logged("until the database is back").await;
    for _ in 0..6 {
        assert_eq!([read().await, api.get("/readyz").await.status], [503, 503]);
    }

    name.redirect(new.address);
    publish_when_able(&api, "before").await;
    until_ready(&api, true).await;
    let revoke = format!("/v1/api-keys/{}", key["id"].text());
    api.delete(&revoke).await.expect(204);
    eventually("the key to be refused", async || (read().await == 401).then_some(())).await;
    api.register(&receiver.url()).await;
    api.publish("after").await;
    delivery_of("after", &receiver).await;
}

/// Returns how long nothing was published and delivered.
pub async fn silent_failover() -> Duration {
    let (old, receiver) = (Postgres::start(), Receiver::start().await);
    let address = Relay::to(old.address).await;
    let server = through(address.address, &old).start().await;
    let api = server.api();
    let webhook = api.register(&receiver.url()).await;
    api.publish("before").await;
    webhook.until("pending", 0).await;
    let new = old.standby();
    new.promote();

    let began = Instant::now();
    address.silence();
    address.redirect(new.address);
    publish_when_able(&api, "after").await;
    delivery_of("after", &receiver).await;

    assert!(!server.stderr().contains("did not answer in time"), "a connection waited for its deadline");
    began.elapsed()
}

#[tokio::test(flavor = "multi_thread")]
async fn connections_to_a_silent_primary_are_given_up_once_another_answers() {
    silent_failover().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn running_servers_renumber_once_when_a_lagging_standby_is_promoted() {
    let old = Postgres::start();
    let address = Relay::to(old.address).await;
    let cluster = Cluster::with(through(address.address, &old), old).await;
    assert_no_number_is_used_twice(&cluster, &address).await;
}

/// It keeps the servers' connections open throughout.
#[tokio::test(flavor = "multi_thread")]
async fn a_promotion_is_noticed_behind_a_pooler() {
    let old = Postgres::start();
    let address = Relay::to(old.address).await;
    let pooler = Pooler::before(address.address).await;
    let cluster = Cluster::with(through(pooler.address, &old), old).await;
    assert_no_number_is_used_twice(&cluster, &address).await;
}

async fn assert_no_number_is_used_twice(cluster: &Cluster, address: &Relay) {
    let (kept, lost, found) = (Receiver::start().await, Receiver::start().await, Receiver::start().await);
    let apis = cluster.apis();
    let in_org = |server: usize, org: u64| apis[server].in_org(org);
    let create_org = async || {
        let created = async || Some(apis[0].post("/v1/orgs", json!({"name": "New"})).await).filter(|r| r.status == 201);
        eventually("an organisation", created).await.expect(201)["id"].as_u64().unwrap()
    };
    let webhook = in_org(0, 1).register(&kept.url()).await;
    let new = cluster.postgres.standby();

    // Every server learns routes, and an organisation, that the standby never hears of.
    in_org(0, 1).register_with(json!({"url": lost.url(), "events": ["lost.*"]})).await;
    let lost_org = create_org().await;
    for server in 0..3 {
        in_org(server, 1).publish("lost.event").await;
        in_org(server, lost_org).publish("private").await;
    }
    webhook.until("pending", 0).await;
    let before = kept.wait_for(3).await;

    new.promote();
    address.switch(new.address);
    let new_org = create_org().await;
    assert!(new_org > RENUMBERED, "{new_org} follows {lost_org}");
    for (server, api) in apis.iter().enumerate() {
        publish_when_able(&api.in_org(1), &format!("back.s{server}")).await;
        until_ready(api, true).await;
    }
    in_org(0, new_org).register(&found.url()).await;
    in_org(0, 1).register_with(json!({"url": found.url(), "events": ["found.*"]})).await;
    for server in 0..3 {
        let refused = in_org(server, lost_org).post("/v1/events", json!({"type": "private"})).await;
        assert_ne!(refused.status, 202);
        let name = format!("found.s{server}");
        publish_when_able(&in_org(server, 1), &name).await;
        delivery_of(&name, &found).await;
        let delivery = delivery_of(&name, &kept).await;
        assert!(delivery.sequence() > RENUMBERED && before.iter().all(|old| old.sequence() < RENUMBERED));
        assert!(delivery.header("x-kb-delivery").parse::<u64>().unwrap() > RENUMBERED);
    }

    assert!(found.requests().iter().all(|request| request.header("x-kb-event").starts_with("found.")));
    let logs = String::from_iter(cluster.servers.iter().map(|server| server.stderr()));
    assert_eq!(logs.matches("renumbered").count(), 1, "{logs}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_that_starts_renumbers_only_if_the_store_knows_another_database() {
    let (old, receiver) = (Postgres::start(), Receiver::start().await);
    let setup = Setup::on_postgres(old.database());
    let mut server = setup.clone().start().await;
    let webhook = server.api().register(&receiver.url()).await;
    let mut sequence_after_a_start_on = async |url: String| {
        server.terminate().await;
        server.restart_with(|setup| setup.flag("--database-url", url)).await;
        let name = format!("start.n{}", receiver.count());
        server.api().publish(&name).await;
        webhook.until("pending", 0).await;
        delivery_of(&name, &receiver).await.sequence()
    };
    let database = setup.database().unwrap();

    assert_eq!(sequence_after_a_start_on(database.url()).await, 1);
    // As in a store of an earlier release.
    database.query("DELETE FROM settings WHERE name = 'database'");
    assert_eq!(sequence_after_a_start_on(database.url()).await, 2);

    let new = old.standby();
    new.promote();
    let promoted = database.copy_on(new.url());
    promoted.query("UPDATE leases SET owner = NULL");
    let first = sequence_after_a_start_on(promoted.url()).await;
    assert!(first > RENUMBERED);
    promoted.query("CHECKPOINT");
    assert_eq!(sequence_after_a_start_on(promoted.url()).await, first + 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dump_that_is_restored_in_place_is_renumbered_by_the_first_server() {
    let (postgres, receiver) = (Postgres::start(), Receiver::start().await);
    let setup = Setup::on_postgres(postgres.database());
    let mut server = setup.clone().start().await;
    server.api().register(&receiver.url()).await;
    server.terminate().await;

    let script =
        r#"dump=$(pg_dump --clean --schema=hookstep "$0") && printf '%s' "$dump" | psql -Xq -v ON_ERROR_STOP=1 "$0""#;
    Process::run(Command::new("sh").args(["-c", script, &setup.database().unwrap().url()])).await.ok();
    server.start_again().await;

    server.api().publish("after").await;
    assert!(receiver.request(1).await.sequence() > RENUMBERED);
}
