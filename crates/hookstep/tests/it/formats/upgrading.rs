//! The first start on a store of format 1: killed on the way, beside a server of that format, and after an outage.

use std::process::Command;

use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::json;

use super::server::{assert_opens_and_delivers, with_the_postgres_fixture, with_the_sqlite_fixture};
use crate::harness::{Postgres, Process, Receiver, Server, Setup, each, eventually, hookstep};

const FORMAT_OF_POSTGRES: &str = "SELECT version FROM format";

#[tokio::test]
async fn an_upgrade_of_sqlite_that_is_killed_while_it_writes_is_finished_by_the_next_start() {
    let (setup, mut random, mut limit, mut kills) = (with_the_sqlite_fixture(), StdRng::seed_from_u64(0), 32 << 10, 0);
    // The system kills a process at the write that takes a file past this size.
    let under_limit = |limit: u32| setup.clone().under(&["prlimit", "--core=0", &format!("--fsize={limit}")]);

    while setup.number("PRAGMA user_version") == 1 {
        let mut process = under_limit(limit).spawn();
        let has_ended = async || (process.has_ended() || process.stderr().contains("upgraded")).then_some(());
        eventually("the upgrade to end", has_ended).await;
        process.kill().await;
        (limit, kills) = (limit + random.random_range(1..8000), kills + 1);
    }

    assert!(kills > 3, "{kills} kills show too little");
    assert_opens_and_delivers(setup, "sqlite.json", false).await;
}

#[tokio::test]
async fn an_upgrade_of_postgres_that_is_killed_at_any_table_is_finished_by_the_next_start() {
    let postgres = Postgres::start();
    let setup = with_the_postgres_fixture(&postgres).await;
    let database = setup.database().unwrap();
    let waits_for = async |event: &str| {
        let find = format!("SELECT count(*) FROM pg_stat_activity WHERE wait_event = '{event}'");
        eventually(event, async || (setup.number(&find) > 0).then_some(())).await;
    };

    for table in ["lines", "replays", "mail", "news", "format"] {
        let hold = format!("LOCK hookstep.{table} IN SHARE MODE; SELECT pg_sleep(60)");
        let _holder = Process::spawn(Command::new("psql").args(["-Xc", &hold, &database.url()]));
        waits_for("PgSleep").await;
        let mut server = setup.spawn();
        waits_for("relation").await;

        server.kill().await;

        database.query(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE wait_event = 'PgSleep';
             SELECT pg_advisory_xact_lock(x'486f6f6b'::integer, 0)",
        );
        assert_eq!(setup.number(FORMAT_OF_POSTGRES), 1, "{table}");
    }
    assert_opens_and_delivers(setup, "postgres.json", false).await;
}

#[tokio::test]
async fn a_running_server_of_format_1_stops_the_upgrade_and_one_that_comes_back_later_can_do_nothing() {
    let postgres = Postgres::start();
    let setup = with_the_postgres_fixture(&postgres).await;
    let database = setup.database().unwrap();
    let renew =
        "DELETE FROM servers WHERE id = 7; INSERT INTO servers (id, expires_at) VALUES (7, now() + interval '2s')";
    database.query(renew);

    let keep_renewing = eventually("the start to fail", async || {
        database.query(renew);
        None
    });
    let (_, log) = tokio::select! {
        failed = setup.clone().fail_to_start() => failed,
        () = keep_renewing => unreachable!(),
    };

    assert!(log.contains("stop all of those first"), "{log}");
    assert_eq!(setup.number(FORMAT_OF_POSTGRES), 1);
    let _server = setup.clone().start().await;
    assert!(database.try_query(renew).is_err() && database.try_query("INSERT INTO news (item) VALUES ('')").is_err());
}

async fn assert_a_resume_revives_what_the_outage_cost(setup: Setup) {
    // Of the third webhook's deliveries, the first and the last were exhausted, and the second succeeded.
    setup.execute(
        "UPDATE deliveries SET status = CASE sequence WHEN 2 THEN 1 ELSE 2 END WHERE webhook = 3;
         UPDATE lines SET status = 2, failures = 10, head = 4, pending = 0, retry_at = NULL WHERE webhook = 3;
         UPDATE lines SET status = 1 WHERE webhook != 3",
    );
    let for_ever = setup.flag("--retention", "18000d").flag("--max-pending-age", "18000d");
    // The stored URL names a port that is long gone. As the proxy, this receiver gets whatever is sent there.
    let receiver = Receiver::start().await;
    let server = for_ever.flag("--proxy-url", format!("http://{}", receiver.address())).start().await;
    let api = server.api().in_org("acme");
    let webhook = api.list("/v1/webhooks").await.remove(2);
    assert_eq!(webhook["undelivered"], 2);
    // The second webhook's filter dropped this one, but format 1 did not note what its filter was then.
    let event = api.list("/v1/webhook-events?object_id=2").await.remove(0);
    let outcomes = api.list(&format!("/v1/webhook-events/{}/outcomes", event["id"].as_str().unwrap())).await;
    assert_eq!(each(&outcomes, "verdict"), ["pending", "unknown", "delivered", "pending"]);

    let resumed = api.post(&format!("/v1/webhooks/{}/resume", webhook["id"].as_str().unwrap()), json!({})).await;

    assert_eq!(resumed.expect(200)["pending"], 1);
}

#[tokio::test]
async fn a_resume_revives_what_an_outage_before_the_upgrade_cost() {
    assert_a_resume_revives_what_the_outage_cost(with_the_sqlite_fixture()).await;
    let postgres = Postgres::start();
    assert_a_resume_revives_what_the_outage_cost(with_the_postgres_fixture(&postgres).await).await;
}

async fn assert_overlapping_becomes_order_by_object(setup: Setup) {
    // The third webhook's first delivery waits for its retry.
    setup.execute(&format!(
        "UPDATE webhooks SET max_in_flight = 8 WHERE key = 3; UPDATE lines SET status = 1 WHERE webhook != 3;
         UPDATE lines SET retry_at = {} WHERE webhook = 3",
        jiff::Timestamp::now().as_microsecond() + 3_600_000_000
    ));
    let for_ever = setup.flag("--retention", "18000d").flag("--max-pending-age", "18000d");
    let receiver = Receiver::start().await;
    receiver.answer_with(|request| {
        if request.headers.get("x-kb-sequence").is_some_and(|it| it == "1") { 500 } else { 200 }.into()
    });
    let server = for_ever.flag("--proxy-url", format!("http://{}", receiver.address())).start().await;
    let api = server.api().in_org("acme");

    let webhooks = eventually("the other objects' deliveries", async || {
        Some(api.list("/v1/webhooks").await).filter(|webhooks| webhooks[2]["pending"] == 1)
    });
    assert_eq!(each(&webhooks.await, "ordering"), ["strict", "strict", "object", "strict"]);
}

#[tokio::test]
async fn a_stored_webhook_with_several_in_flight_has_order_by_object() {
    assert_overlapping_becomes_order_by_object(with_the_sqlite_fixture()).await;
    let postgres = Postgres::start();
    assert_overlapping_becomes_order_by_object(with_the_postgres_fixture(&postgres).await).await;
}

const INDEXED: &str = "the earlier events are indexed by object";

/// Adds 2,500 events to the first organisation, about seven objects in turn.
fn add_earlier_events(setup: &Setup, data: &str) {
    setup.execute(&format!(
        "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 2500)
         INSERT INTO events (created_at, org, nonce, type, api_version, object_type, object_id, data)
         SELECT first.at - n, first.org, n, 'old', '1', 'card', 'old-' || (n % 7), {data}
         FROM numbers, (SELECT created_at AS at, org FROM events ORDER BY 1 LIMIT 1) first"
    ));
}

async fn events_about_one_object(server: &Server) -> usize {
    server.api().in_org("*").list("/v1/webhook-events?object_id=old-3&limit=100").await.len()
}

fn with_earlier_events_in_sqlite() -> Setup {
    let setup = with_the_sqlite_fixture().flag("--retention", "18000d").flag("--max-pending-age", "18000d");
    add_earlier_events(&setup, "CAST('\"' || iif(n = 1500, 'unlucky', 'n') || '\"' AS BLOB)");
    setup.execute(
        "UPDATE lines SET status = 1; UPDATE tip SET indexed_event = last_event;
         INSERT OR IGNORE INTO events_by_org SELECT org, created_at FROM events",
    );
    setup
}

#[tokio::test]
async fn sqlite_indexes_the_earlier_events_on_both_sides_of_a_damaged_page() {
    let setup = with_earlier_events_in_sqlite();
    let file = setup.data_dir().join("hookstep.db");
    let mut bytes = std::fs::read(&file).unwrap();
    let is_unlucky = |page: &&mut [u8]| page[0] == 13 && page.windows(7).any(|run| run == b"unlucky");
    bytes.chunks_mut(4096).filter(is_unlucky).for_each(|page| page.fill(0xff));
    std::fs::write(file, bytes).unwrap();

    let server = setup.start().await;

    server.process.logged(INDEXED).await;
    let indexed = server.setup().number("SELECT count(*) FROM events_by_object WHERE object_id LIKE 'old-%'");
    assert!((2200..2500).contains(&indexed), "{indexed}");
    assert!(server.api().create_org("other").await.list("/v1/webhook-events?object_id=old-3").await.is_empty());
}

#[tokio::test]
async fn sqlite_finds_earlier_events_by_object_while_it_has_yet_to_index_them_and_after() {
    let setup = with_earlier_events_in_sqlite();
    // It upgrades the store, and leaves the index to a server.
    Process::run(hookstep(&["operator-key", "--data-dir"]).arg(setup.data_dir())).await.ok();
    setup.execute(
        "CREATE TRIGGER one_step BEFORE UPDATE ON tip WHEN new.objects_missing_through BETWEEN 1 AND
             (SELECT min(created_at) + 1000 FROM events) BEGIN SELECT RAISE(FAIL, 'no further'); END",
    );
    let mut server = setup.start().await;
    server.process.logged("indexing the earlier events by object is held up").await;
    assert_eq!(events_about_one_object(&server).await, 357);

    server.kill().await;
    server.setup().execute("DROP TRIGGER one_step");
    server.restart().await;

    server.process.logged(INDEXED).await;
    assert_eq!(events_about_one_object(&server).await, 357);
    assert_eq!(server.setup().number("SELECT count(*) FROM events_by_object WHERE object_id LIKE 'old-%'"), 2500);
    assert_eq!(server.setup().number("SELECT count(*) FROM pragma_integrity_check WHERE integrity_check != 'ok'"), 0);
}

#[tokio::test]
async fn postgres_serves_while_it_builds_the_index_of_objects_and_starts_a_failed_build_afresh() {
    let postgres = Postgres::start();
    let setup = with_the_postgres_fixture(&postgres).await;
    let setup = setup.flag("--retention", "18000d").flag("--max-pending-age", "18000d");
    add_earlier_events(&setup, "'{}'");
    setup.execute("UPDATE lines SET status = 1");
    let (database, count) = (setup.database().unwrap(), |select: &str| setup.number(select));
    // A build waits for every older snapshot.
    let _holder = Process::spawn(Command::new("psql").args(["-Xc", "SELECT pg_sleep(60)", &database.url()]));
    let sleeper = "FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
    eventually("the snapshot", async || (count(&format!("SELECT count(*) {sleeper}")) > 0).then_some(())).await;
    let mut server = setup.clone().start().await;
    let builder = "FROM pg_stat_progress_create_index WHERE phase = 'waiting for old snapshots'";
    eventually("the build", async || (count(&format!("SELECT count(*) {builder}")) > 0).then_some(())).await;
    server.api().in_org("acme").publish("card.created").await;
    assert_eq!(events_about_one_object(&server).await, 357);

    server.kill().await;
    database.query(&format!(
        "SELECT pg_terminate_backend(pid, 5000) {builder}; SELECT pg_terminate_backend(pid, 5000) {sleeper}"
    ));
    server.restart().await;

    server.process.logged(INDEXED).await;
    assert_eq!(events_about_one_object(&server).await, 357);
    assert_eq!(count("SELECT count(*) FROM pg_index WHERE NOT indisvalid"), 0);
}
