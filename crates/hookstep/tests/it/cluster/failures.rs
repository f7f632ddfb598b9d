//! Under concurrent publishers, nothing is lost or out of order, whatever happens to a server or the database.

use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::json;

use super::scene::Cluster;
use crate::harness::{Answer, Load, Postgres, Receiver, Repeats, Setup, eventually};

async fn under_load() -> (Cluster, Load) {
    let cluster = Cluster::start().await;
    let load = Load::start(cluster.apis()).await;
    load.flows().await;
    (cluster, load)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_killed_servers_webhooks_go_on_and_repeat_one_delivery_at_most() {
    let (mut cluster, load) = under_load().await;
    cluster.servers[0].kill().await;
    cluster.until_shared_by(2).await;
    load.flows().await;
    load.check(&cluster.servers[1].api(), Repeats::InFlight(1)).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_that_was_frozen_past_its_lease_joins_again_and_harms_nothing() {
    let (cluster, load) = under_load().await;
    cluster.servers[0].signal(Signal::SIGSTOP);
    cluster.until_shared_by(2).await;
    load.flows().await;
    cluster.servers[0].signal(Signal::SIGCONT);
    cluster.until_shared_by(3).await;
    load.flows().await;
    load.check(&cluster.servers[0].api(), Repeats::Late(1)).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rolling_restart_repeats_nothing() {
    let (mut cluster, load) = under_load().await;
    for server in &mut cluster.servers {
        assert!(server.terminate().await.success());
        load.flows().await;
        server.start_again().await;
        load.flows().await;
    }
    cluster.until_shared_by(3).await;
    load.check(&cluster.servers[0].api(), Repeats::None).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crash_of_postgresql_loses_nothing() {
    let (cluster, load) = under_load().await;
    for _ in 0..2 {
        cluster.postgres.crash(cluster.database()).await;
        load.flows().await;
    }
    load.check(&cluster.servers[0].api(), Repeats::Late(2)).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_outcome_from_past_the_lease_is_not_recorded() {
    assert_fenced(410).await;
}

/// A first success takes a way of its own into the database.
#[tokio::test(flavor = "multi_thread")]
async fn a_success_from_past_the_lease_is_not_recorded() {
    assert_fenced(200).await;
}

async fn assert_fenced(status: u16) {
    let (mut cluster, receiver) = (Cluster::start().await, Receiver::start().await);
    for other in &mut cluster.servers[1..] {
        other.terminate().await;
    }
    let (late_answer, gate) = Answer::status(status).held();
    receiver.script([late_answer, Answer::status(500).header("connection", "close")]);
    let (successor, hold) = Answer::status(200).held();
    let api = cluster.servers[0].api();
    let webhook = api.register(&receiver.url()).await;
    receiver.always(successor);
    api.publish("card.updated").await;
    receiver.wait_for(1).await;

    // The lease passes to a server that does nothing, so only the fence stands between the outcome and the log.
    cluster.servers[0].signal(Signal::SIGSTOP);
    cluster.database().query("UPDATE leases SET owner = 1, epoch = epoch + 1, expires_at = now() + '1 hour'");
    gate.open();
    cluster.servers[0].signal(Signal::SIGCONT);
    eventually("the outcome to be refused", async || {
        let is_refused = cluster.servers[0].stderr().contains("an attempt is not recorded");
        assert_eq!(webhook.deliveries().await[0]["attempts"], serde_json::json!([]), "a late outcome was recorded");
        is_refused.then_some(())
    })
    .await;
    assert_eq!(receiver.requests().len(), 1);

    hold.open();
    cluster.database().query("UPDATE leases SET expires_at = now()");
    eventually("the delivery", async || (webhook.get().await["pending"] == 0).then_some(())).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stopping_server_hands_over_without_waiting_for_a_slow_receiver_or_repeating_it() {
    let (mut cluster, slow, quick) = (Cluster::start().await, Receiver::start().await, Receiver::start().await);
    for server in &mut cluster.servers {
        server.terminate().await;
    }
    let setup = cluster.setup.clone().flag("--delivery-timeout", "1h");
    let mut leaving = setup.clone().start().await;
    let (answer, gate) = Answer::status(200).held();
    slow.always(answer);
    let webhooks = [leaving.api().register(&slow.url()).await, leaving.api().register(&quick.url()).await];
    leaving.api().publish("card.updated").await;
    slow.wait_for(1).await;
    webhooks[1].until("pending", 0).await;

    let staying = setup.start().await;
    leaving.signal(Signal::SIGTERM);
    leaving.process.logged("stopping").await;
    staying.api().publish("card.updated").await;
    quick.wait_for(2).await;
    assert_eq!(slow.requests().len(), 1);

    gate.open();
    assert!(leaving.exit().await.success());
    assert_eq!(slow.request(2).await.sequence(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_successor_waits_out_the_excess_of_a_webhooks_own_timeout_for_that_webhook_alone() {
    let postgres = Postgres::start();
    let mut server = Setup::on_postgres(postgres.database()).flag("--delivery-timeout", "2s").start().await;
    let (api, slow, plain) = (server.api(), Receiver::start().await, Receiver::start().await);
    slow.script([Answer::never()]);
    let webhook = api.register_with(json!({"url": slow.url(), "events": ["*"], "timeout_seconds": 15})).await;
    api.register(&plain.url()).await;
    api.publish("before").await;
    let first = slow.request(1).await;
    // The request in flight still has the longer one.
    webhook.patch(json!({"timeout_seconds": null})).await.expect(200);

    server.kill().await;
    server.start_again().await;
    api.publish("after").await;

    eventually("the other webhook", async || plain.requests().into_iter().find(|it| it.sequence() == 2)).await;
    assert_eq!(slow.count(), 1);
    assert!(slow.request(2).await.at - first.at >= Duration::from_secs(15));
}
