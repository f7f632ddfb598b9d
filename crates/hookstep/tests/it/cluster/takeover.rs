//! How long a server's webhooks stand still when it or the primary goes, with the default flags. These read the clock, so only
//! `scripts/prove` runs them.

use std::collections::HashMap;
use std::time::Duration;

use nix::sys::signal::Signal;

use super::scene::Cluster;
use crate::harness::{Load, Postgres, Repeats, Setup};

/// The longest that any webhook waits between two requests, when one of two servers under load gets this signal.
async fn longest_silence(signal: Signal, allowed: Repeats) -> Duration {
    let postgres = Postgres::start();
    let setup = Setup::on_postgres(postgres.database());
    let servers = vec![setup.clone().start().await, setup.clone().start().await];
    let mut cluster = Cluster { servers, setup, postgres };
    cluster.until_shared_by(2).await;
    let load = Load::start(cluster.apis()).await;
    load.flows().await;

    cluster.servers[0].signal(signal);
    cluster.servers[0].exit().await;
    cluster.until_shared_by(1).await;
    load.flows().await;

    let (requests, mut last) = (load.receiver.requests(), HashMap::new());
    load.check(&cluster.servers[1].api(), allowed).await;
    let silences = requests.iter().filter_map(|request| Some(request.at - last.insert(&request.target, request.at)?));
    let longest = silences.max().unwrap();
    println!("measured after {signal}: webhooks stood still for {:.2} s", longest.as_secs_f64());
    longest
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a measurement"]
async fn a_killed_servers_webhooks_go_on_within_20_seconds() {
    assert!(longest_silence(Signal::SIGKILL, Repeats::InFlight(1)).await < Duration::from_secs(20));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a measurement"]
async fn a_stopped_servers_webhooks_go_on_within_2_seconds() {
    assert!(longest_silence(Signal::SIGTERM, Repeats::None).await < Duration::from_secs(2));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a measurement"]
async fn service_resumes_within_10_seconds_of_a_silent_failover() {
    let outage = super::failover::silent_failover().await;
    println!("measured after a silent failover: no service for {:.2} s", outage.as_secs_f64());
    assert!(outage < Duration::from_secs(10));
}
