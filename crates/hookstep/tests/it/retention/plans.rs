//! On PostgreSQL, no statement reads more because the store is large, whatever the planner believes about it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::rows::clear_up;
use crate::harness::{Api, Database, Json, Postgres, Receiver, Server, Setup, Webhook};

/// In each of the large tables. Their smallest index then has over a hundred pages.
const ROWS: u32 = 40_000;
const LARGE_TABLES: [&str; 8] =
    ["events", "deliveries", "attempts", "replies", "tallies", "sign_ins", "mail", "borrowed_sequences"];
/// No step of the work below concerns more than a few dozen rows.
const MOST_ROWS: f64 = 500.0;
const MOST_PAGES_A_LOOP: f64 = 60.0;

const EXPLAIN_ALL: &str = "DO $$ DECLARE setting text; BEGIN
    FOREACH setting IN ARRAY ARRAY['session_preload_libraries = auto_explain', 'auto_explain.log_min_duration = 0',
        'auto_explain.log_analyze = on', 'auto_explain.log_buffers = on', 'auto_explain.log_timing = off',
        'auto_explain.log_format = json', 'auto_explain.log_nested_statements = on']
    LOOP EXECUTE format('ALTER DATABASE %I SET %s', current_database(), setting); END LOOP;
END $$";

/// An hour-old history of the first webhook, beside rows that belong to none that is left.
fn grow(database: &Database) {
    database.query(&format!(
        "CREATE TEMPORARY TABLE added AS SELECT n + 1000000 AS id, n + (SELECT next_sequence FROM lines WHERE webhook = 1) AS sequence,
            (extract(epoch FROM now() - interval '1 hour') * 1e6)::bigint + n AS at, int8send(n) AS hash
            FROM generate_series(1::bigint, {ROWS}) n;
        INSERT INTO events (created_at, org, nonce, type, api_version, idempotency_key, object_type, object_id, data)
            SELECT at, 1, id, 'card.old', '1', id, 'card', id, '{{}}' FROM added;
        INSERT INTO deliveries (id, org, webhook, sequence, event_at, created_at, status, attempts)
            SELECT id, 1, 1, sequence, at, at, 1, 1 FROM added;
        INSERT INTO attempts (delivery, number, started_at, duration_ms, status_code, detail)
            SELECT id, 1, at, 1, 200, '' FROM added;
        INSERT INTO borrowed_sequences SELECT at, 1, 0 FROM added;
        INSERT INTO replies (org, claim, request, status, expires_at, body) SELECT 1, hash, '', 202, at * 2, '' FROM added;
        INSERT INTO sign_ins (hash, is_link, key_hash, org, expires_at) SELECT hash, 0, '', 0, at * 2 FROM added;
        INSERT INTO tallies (webhook, hour, succeeded, duration_class, count) SELECT id, 0, 1, 0, 1 FROM added;
        INSERT INTO mail (webhook, notice, raised_at, last_answer) SELECT id, 0, at, '' FROM added;
        UPDATE lines SET version = version + 1, revision = revision + 1, (head, next_sequence) =
            (SELECT max(sequence) + 1, max(sequence) + 1 FROM added) WHERE webhook = 1"
    ));
}

/// Moves the newest events, with their deliveries, back past the retention and the greatest age of a delivery.
fn age(database: &Database, event_type: &str) {
    database.query(&format!(
        "WITH aged AS (
            UPDATE events SET created_at = created_at - 1e13 WHERE org = 1 AND type = '{event_type}' RETURNING created_at
        ) UPDATE deliveries SET event_at = aged.created_at, created_at = aged.created_at
        FROM aged WHERE event_at = (aged.created_at + 1e13)::bigint -- the test's own"
    ));
}

/// Publishes, delivers, reads, repairs and deletes a few events.
async fn work(server: &Server, api: &Api, webhook: &Webhook, receiver: &Receiver, round: u32) {
    let event = |number| json!({"type": "card.new", "idempotency_key": format!("{round}-{number}")});
    let once = api.with_header("idempotency-key", round);
    let events = once.publish_all((0..3).map(event)).await;
    once.publish_all((0..3).map(event)).await;
    webhook.until("pending", 0).await;
    receiver.script([500, 500]);
    api.publish_with(event(3)).await;
    webhook.until("pending", 0).await;
    webhook.pause().await;
    api.publish_batch(&["card.held"; 3]).await;

    let (log, first) = (format!("{}/deliveries?limit=5", webhook.path()), events[0]["id"].text());
    let head = api.get(&log).await.expect(200)["data"][2]["id"].clone();
    let since = events[0]["created_at"].text();
    for target in [
        format!("{log}&status=pending"),
        format!("{log}&status=succeeded"),
        format!("{log}&status=exhausted"),
        format!("{log}&event_id={first}"),
        format!("/v1/webhook-events/{first}"),
        format!("/v1/webhook-events/{first}/outcomes"),
        format!("{log}&created_since={since}"),
        "/v1/webhook-events?object_id=123".into(),
        format!("/v1/webhook-events?limit=5&created_since={since}"),
        "/v1/webhook-events?limit=5".into(),
        "/v1/webhook-events?limit=5&type=card.held".into(),
        "/v1/webhook-events?limit=5&type=card.*".into(),
        "/v1/webhooks".into(),
        "/metrics".into(),
    ] {
        assert_eq!(api.get(&target).await.status, 200, "{target}");
    }
    webhook.post(&format!("deliveries/{head}/skip"), json!({})).await.expect(200);
    webhook.post(&format!("deliveries/{head}/redeliver"), json!({})).await.expect(202);
    webhook.post("resume", json!({"redeliver_exhausted": true})).await.expect(200);
    assert!(webhook.post("replay", json!({"created_since": since})).await.status < 300);
    webhook.until("pending", 0).await;
    api.post("/v1/events/erase", json!({"event_id": first})).await.expect(200);
    api.post("/v1/recoveries", json!({"created_since": since})).await.expect(202);
    assert!(api.in_org("*").list("/v1/webhook-events?object_id=123").await.is_empty());
    api.post("/v1/console-links", json!({})).await.expect(201);

    let passing = api.register(&receiver.url()).await;
    api.delete(&passing.path()).await.expect(204);
    let org = api.create_org("leaving").await;
    org.register(&receiver.url()).await.pause().await;
    org.with_header("idempotency-key", round).publish_batch(&["card.new"; 3]).await;
    api.delete("/v1/orgs/leaving").await.expect(204);
    clear_up(server).await;
}

/// The statements in the database's log, after this many bytes, that read too much, each with the step that did.
fn scans(database: &Database, after: u64) -> BTreeMap<String, String> {
    let log = database.query(&format!("SELECT pg_read_file('log', {after}, 1e8::bigint)"));
    let parse = |entry| serde_json::Deserializer::from_str(entry).into_iter::<Value>().next()?.ok();
    let statements = Vec::from_iter(log.split("plan:\n").skip(1).filter_map(parse));
    assert!(
        statements.iter().any(|it| it["Query Text"].text().contains("DELETE FROM deliveries")),
        "nothing was logged"
    );
    let is_the_stores = |statement: &&Value| !statement["Query Text"].text().contains("the test's own");
    let scan = |statement: &Value| Some((statement["Query Text"].text().to_owned(), scan_in(&statement["Plan"])?));
    statements.iter().filter(is_the_stores).filter_map(scan).collect()
}

fn scan_in(step: &Value) -> Option<String> {
    let figure = |name: &str| step[name].as_f64().unwrap_or(0.0);
    let steps = step["Plans"].as_array().map_or(&[][..], Vec::as_slice);
    let pages = |step: &Value| {
        ["Shared Hit Blocks", "Shared Read Blocks"].map(|name| step[name].as_f64().unwrap()).iter().sum::<f64>()
    };
    let (loops, own_pages) = (figure("Actual Loops"), pages(step) - steps.iter().map(pages).sum::<f64>());
    let rows = loops * (figure("Actual Rows") + figure("Rows Removed by Filter"));
    let reads_a_large_table =
        step["Node Type"].text().ends_with("Scan") && LARGE_TABLES.iter().any(|table| step["Relation Name"] == *table);
    if reads_a_large_table && (rows > MOST_ROWS || own_pages > MOST_PAGES_A_LOOP * loops) {
        return Some(format!(
            "{rows} rows and {own_pages} pages by {} where {}",
            step["Index Name"], step["Index Cond"]
        ));
    }
    steps.iter().find_map(scan_in)
}

/// `before` and `after` are what is done about statistics while the store is small, and once it is large.
async fn assert_nothing_scans(before: &str, after: &str) {
    let (postgres, receiver) = (Postgres::start(), Receiver::start().await);
    let setup = Setup::on_postgres(postgres.database()).flag("--retry-schedule", "1ms");
    let database = setup.database().unwrap();
    database.query("ALTER SYSTEM SET autovacuum = off");
    database.query("SELECT pg_reload_conf()");
    database.query(EXPLAIN_ALL);
    let mut server = setup.clone().start().await;
    let api = server.api().in_org(1);
    let webhook = api.register(&receiver.url()).await;
    work(&server, &api, &webhook, &receiver, 0).await;
    database.query(before);
    // PostgreSQL keeps the plan of a prepared statement from its sixth run on.
    for round in 1..=6 {
        work(&server, &api, &webhook, &receiver, round).await;
    }
    grow(database);
    database.query(after);
    let logged = database.query("SELECT size FROM pg_stat_file('log')").parse().unwrap();

    work(&server, &api, &webhook, &receiver, 7).await;
    webhook.pause().await;
    api.publish_batch(&["card.overdue"; 3]).await;
    age(database, "card.overdue");
    server.restart().await;
    webhook.until("pending", 0).await;
    webhook.resume().await;
    work(&server, &api, &webhook, &receiver, 8).await;

    let scans = scans(database, logged);
    assert!(scans.is_empty(), "{}", String::from_iter(scans.iter().map(|(text, scan)| format!("{scan}:\n{text}\n\n"))));
}

#[tokio::test]
async fn with_no_statistics() {
    assert_nothing_scans("SELECT", "SELECT").await;
}

#[tokio::test]
async fn with_the_statistics_of_a_small_store() {
    assert_nothing_scans("VACUUM ANALYZE", "SELECT").await;
}

#[tokio::test]
async fn with_fresh_statistics() {
    assert_nothing_scans("SELECT", "ANALYZE").await;
}
