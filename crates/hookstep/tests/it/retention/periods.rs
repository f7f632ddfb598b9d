//! The store remembers `--retention` and `--max-pending-age`.

use super::rows::{clear_up, count, execute, until_count};
use crate::harness::{Api, Clock, Postgres, Receiver, Server, Setup, Webhook, each, eventually};

const FLAGS: [&str; 2] = ["--retention", "--max-pending-age"];

fn without_flags(setup: Setup) -> Setup {
    FLAGS.into_iter().fold(setup, Setup::without)
}

/// A stopped server that kept everything for a year, and has an event and a pending delivery of this age.
async fn aged(clock: &Clock, days: i64) -> (Server, Api, Webhook) {
    clock.shift(-days * Clock::DAY);
    let setup = FLAGS.into_iter().fold(Setup::new().on_clock(clock), |setup, flag| setup.flag(flag, "365d"));
    let (mut server, receiver) = (setup.start().await, Receiver::start().await);
    let api = server.api().in_org(1);
    api.publish("old").await;
    let webhook = api.register(&receiver.url()).await;
    webhook.pause().await;
    api.publish("waiting").await;
    clock.shift(0);
    api.publish("new").await;
    server.kill().await;
    // As if it had run all that time.
    execute(&server.setup(), "DELETE FROM settings WHERE name = 'trusted_time'");
    (server, api, webhook)
}

fn forget_periods(server: &Server) {
    execute(&server.setup(), "DELETE FROM settings WHERE name IN ('retention', 'max_pending_age')");
}

async fn assert_all_is_kept(server: &Server, api: &Api, webhook: &Webhook) {
    clear_up(server).await;
    assert_eq!(each(&api.feed().await, "type"), ["old", "waiting", "new"]);
    assert_eq!(webhook.get().await["pending"], 2);
}

#[tokio::test]
async fn a_start_without_the_flags_changes_neither_and_one_with_them_does() {
    let clock = Clock::new();
    let (mut server, api, webhook) = aged(&clock, 100).await;

    server.restart_with(without_flags).await;

    assert_all_is_kept(&server, &api, &webhook).await;
    assert_eq!(server.process.logged("--retention is ").await.trim(), "365d");

    server.restart_with(|setup| setup.flag("--retention", "30d")).await;
    until_count(&server.setup(), "events", 2).await;
    assert_eq!(webhook.get().await["pending"], 2);
}

#[tokio::test]
async fn a_store_that_remembers_nothing_but_has_older_data_keeps_it_until_it_is_told() {
    let clock = Clock::new();
    let (mut server, api, webhook) = aged(&clock, 100).await;
    forget_periods(&server);

    server.restart_with(without_flags).await;

    assert_all_is_kept(&server, &api, &webhook).await;
    for flag in FLAGS {
        assert!(server.process.logged(&format!("{flag} is not known")).await.contains(&format!("once with {flag}")));
    }
    server.restart_with(|setup| setup.flag("--max-pending-age", "90d")).await;
    webhook.until("pending", 1).await;
    assert_eq!(count(&server.setup(), "events WHERE type = 'old'"), 1);
}

#[tokio::test]
async fn a_store_that_remembers_nothing_gets_the_defaults_if_its_data_fits_them() {
    let clock = Clock::new();
    let (mut server, _api, _webhook) = aged(&clock, 60).await;
    forget_periods(&server);
    execute(&server.setup(), "DELETE FROM events WHERE type = 'old'");

    server.restart_with(without_flags).await;

    assert_eq!(server.process.logged("--retention is ").await.trim(), "30d");
    assert_eq!(server.process.logged("--max-pending-age is ").await.trim(), "90d");
}

#[tokio::test]
async fn the_servers_of_a_cluster_follow_the_last_that_was_given_a_period() {
    let postgres = Postgres::start();
    let first = Setup::on_postgres(postgres.database()).flag("--retention", "1s").start().await;

    let _second = first.setup().flag("--retention", "1h").start().await;

    eventually("the first to follow", async || first.stderr().contains("--retention is 1h").then_some(())).await;
}
