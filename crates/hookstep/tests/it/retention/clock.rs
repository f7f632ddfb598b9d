//! A clock that leaps ahead deletes and expires nothing until it has been run on for a day.

use serde_json::json;

use super::rows::{clear_up, count, edit_setting, execute, until_count};
use crate::harness::{Api, Clock, Receiver, Server, Setup, Webhook, each, eventually};

const YEAR: i64 = 365 * Clock::DAY;
const WARNING: &str = "the clock has leapt ahead";

/// Two events, of which one is delivered and one waits.
async fn with_a_backlog(setup: Setup) -> (Server, Api, Webhook, Receiver) {
    let (server, receiver) = (setup.start().await, Receiver::start().await);
    let api = server.api().in_org(1);
    let webhook = api.register(&receiver.url()).await;
    api.publish("delivered").await;
    webhook.until("pending", 0).await;
    webhook.pause().await;
    api.publish("waiting").await;
    (server, api, webhook, receiver)
}

async fn assert_nothing_is_lost(api: &Api, webhook: &Webhook) {
    assert_eq!(each(&api.feed().await, "type"), ["delivered", "waiting"]);
    assert_eq!(each(&webhook.deliveries().await, "status"), ["pending", "succeeded"]);
}

#[tokio::test]
async fn a_moment_a_year_ahead_hides_the_feed_and_deletes_nothing() {
    let clock = Clock::new();
    let (server, api, webhook, _receiver) = with_a_backlog(Setup::new().on_clock(&clock)).await;

    clock.shift(YEAR);
    clear_up(&server).await;

    assert!(api.feed().await.is_empty());
    assert!(server.process.logged(WARNING).await.contains("24 more hours"));
    assert!(api.get("/metrics").await.text().contains("hookstep_clock_doubted 1"));
    clock.shift(0);
    assert_nothing_is_lost(&api, &webhook).await;
    server.process.logged("go by the clock again").await;
}

#[tokio::test]
async fn a_leap_counts_once_the_day_has_been_run_over_several_starts() {
    let clock = Clock::new();
    let (mut server, _api, _webhook, _receiver) = with_a_backlog(Setup::new().on_clock(&clock)).await;
    let store = server.setup();
    server.kill().await;
    clock.shift(YEAR);
    server.restart().await;
    clear_up(&server).await;
    assert_eq!(count(&store, "events"), 2);

    server.kill().await;
    edit_setting(&store, "trusted_time", |time| time["leap"]["run"]["secs"] = (Clock::DAY - 2).into());
    server.restart().await;
    server.process.logged("go by the clock again").await;
    clear_up(&server).await;

    // Held until its delivery expired, the second goes when the janitor next looks back.
    server.restart().await;
    until_count(&store, "events WHERE type IN ('delivered', 'waiting')", 0).await;
}

#[tokio::test]
async fn meanwhile_things_end_by_the_time_that_is_run() {
    let clock = Clock::new();
    let server = Setup::new().on_clock(&clock).flag("--retention", "2s").start().await;
    server.api().publish("card.verified").await;

    clock.shift(YEAR);

    until_count(&server.setup(), "events", 0).await;
}

#[tokio::test]
async fn a_store_without_a_trusted_time_goes_by_its_newest_stamp() {
    let clock = Clock::new();
    let (mut server, api, webhook, _receiver) = with_a_backlog(Setup::new().on_clock(&clock)).await;
    server.kill().await;
    execute(&server.setup(), "DELETE FROM settings WHERE name = 'trusted_time'");

    clock.shift(YEAR);
    server.restart().await;
    clear_up(&server).await;

    clock.shift(0);
    assert_nothing_is_lost(&api, &webhook).await;
}

#[tokio::test]
async fn a_reply_is_remembered_and_a_chart_keeps_its_counts_through_a_leap() {
    let clock = Clock::new();
    let (server, api, webhook, _receiver) = with_a_backlog(Setup::new().on_clock(&clock)).await;
    let (once, store) = (api.with_header("idempotency-key", "once"), server.setup());
    let first = once.post("/v1/events", json!({"type": "once"})).await.expect(202);
    until_count(&store, "tallies", 1).await;

    clock.shift(YEAR);
    clear_up(&server).await;
    webhook.resume().await;

    assert_eq!(once.post("/v1/events", json!({"type": "once"})).await.expect(202), first);
    let is_ahead = format!("hour > {}", (jiff::Timestamp::now().as_second() + Clock::DAY) * 1_000_000);
    let counts_ahead = async || (count(&store, &format!("tallies WHERE {is_ahead}")) > 0).then_some(());
    eventually("the new attempts to be counted", counts_ahead).await;
    assert_eq!(count(&store, &format!("tallies WHERE NOT {is_ahead}")), 1);
}

#[tokio::test]
async fn a_server_that_joins_a_cluster_with_a_wrong_clock_deletes_nothing() {
    let (postgres, clock) = (crate::harness::Postgres::start(), Clock::new());
    let (server, api, webhook, _receiver) = with_a_backlog(Setup::on_postgres(postgres.database())).await;

    clock.shift(YEAR);
    let wrong = server.setup().on_clock(&clock).start().await;
    clear_up(&wrong).await;

    wrong.process.logged(WARNING).await;
    assert_nothing_is_lost(&api, &webhook).await;
    assert!(!server.stderr().contains(WARNING));
}
