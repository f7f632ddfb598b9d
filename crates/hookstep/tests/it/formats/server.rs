//! A server's store with pending, paused, failing and rotating webhooks, in SQLite and in PostgreSQL.

use std::fs;
use std::process::Command;

use jiff::Timestamp;
use nix::sys::signal::Signal;
use rusqlite::Connection;
use serde_json::{Value, json};

use super::fixture;
use crate::delivery::{assert_has, assert_signed};
use crate::harness::{Answer, Api, ENCRYPTION_KEY, Json, Postgres, Process, Received, Receiver, Setup};
use crate::harness::{each, eventually, hookstep};

const NEARLY_FOR_EVER: &str = "18000d";

fn card(number: u32, space: &str) -> Value {
    json!({"type": "card.issued", "object": {"type": "card", "id": number}, "data": {"space": space, "by": "Zoë"},
        "idempotency_key": format!("card-{number}")})
}

/// Fills a store and stops its server. Returns what only its maker knows, and what the API showed of it.
async fn fill(setup: Setup) -> String {
    let mut server = setup.flag("--retry-schedule", "1h").start().await;
    let (org, receiver) = (server.api().create_org("acme").await, Receiver::start().await);
    let (held, gate) = Answer::status(200).held();
    receiver.answer_with(move |request| if request.target.ends_with("failing") { 500.into() } else { held.clone() });
    let entry = json!({"description": "A new card", "schema": {"required": ["space"]}, "example": {"space": "hr"}});
    server.api().send("PUT", "/v1/event-types/card.issued", entry.to_string()).await.expect(200);
    let key = org.post("/v1/api-keys", json!({"role": "admin", "scopes": ["webhooks:manage", "events:publish"]})).await;
    let register = async |name: &str, mut webhook: Value| {
        (webhook["url"], webhook["events"]) = (format!("{}/{name}", receiver.url()).into(), json!(["card.*"]));
        org.register_with(webhook).await
    };
    let pending = register("pending", json!({"description": "Zoë's", "rate_limit": 100})).await;
    let paused = register("paused", json!({"filter": {"/data/space": ["hr"]}, "headers": {"X-Token": "t0ken"}})).await;
    let failing = register("failing", json!({"payload": "thin"})).await;
    let rotating = register("rotating", json!({"max_in_flight": 1})).await;
    paused.pause().await;
    let rotated = rotating.post("rotate-secret", json!({"overlap_hours": 168})).await.expect(200);
    org.post("/v1/events/batch", json!({"events": [card(1, "hr"), card(2, "it"), card(3, "hr")]})).await.expect(202);
    failing.until_attempts(1, 1).await;
    receiver.wait_for(3).await;

    let facts = json!({
        "key": key.expect(201)["key"],
        "secrets": {"pending": pending.secret, "paused": paused.secret, "failing": failing.secret,
            "rotating": rotated["secret"], "previous": rotating.secret},
        "previous_secret_expires_at": rotated["previous_secret_expires_at"],
        "paused": paused.get().await,
        "failing": failing.id,
        "failure": failing.until_attempts(1, 1).await,
        "catalog": server.api().list("/v1/event-types").await,
        "feed": org.list("/v1/webhook-events?type=card.*").await,
    });
    // The two attempts in flight succeed once the server has stopped starting others, which leaves the rest pending.
    server.signal(Signal::SIGTERM);
    let (_, api) = (server.process.logged("stopping").await, server.api());
    eventually("the listener to close", async || api.try_send("GET", "/healthz", "").await.err()).await;
    gate.open();
    assert!(server.exit().await.success());
    format!("{facts:#}\n")
}

pub(super) async fn assert_opens_and_delivers(setup: Setup, facts: &str, is_renumbered: bool) {
    let facts: Value = serde_json::from_slice(&fs::read(fixture(facts)).unwrap()).unwrap();
    // The stored URLs name a port that is long gone. As the proxy, this receiver gets whatever is sent there.
    let receiver = Receiver::start().await;
    let setup = setup.flag("--retention", NEARLY_FOR_EVER).flag("--max-pending-age", NEARLY_FOR_EVER);
    let started = Timestamp::now();
    let server = setup.flag("--proxy-url", format!("http://{}", receiver.address())).start().await;
    let api = server.api().with_key(facts["key"].text());
    assert_reads_as_it_did(&api, &facts).await;

    assert_eq!(api.publish_with(card(1, "hr")).await["id"], facts["feed"][0]["id"]);
    api.post("/v1/events", json!({"type": "card.issued"})).await.invalid("space");
    api.publish_with(card(4, "it")).await;
    api.post(&format!("/v1/webhooks/{}/resume", facts["paused"]["id"].text()), json!({})).await.expect(200);
    if facts["failure"]["next_attempt_at"].time() > started {
        api.post(&format!("/v1/webhooks/{}/resume", facts["failing"].text()), json!({})).await.expect(200);
    }
    let is_drained = async || api.list("/v1/webhooks").await.iter().all(|hook| hook["pending"] == 0).then_some(());
    eventually("the lines to drain", is_drained).await;

    let ids = each(&api.list("/v1/webhook-events?type=card.*").await, "id");
    let line = |name: &str, expected: &[(u64, usize)]| -> Vec<Received> {
        let requests = Vec::from_iter(receiver.requests().into_iter().filter(|r| r.target.ends_with(name)));
        let mut arrived =
            Vec::from_iter(requests.iter().map(|request| (request.sequence(), request.json()["id"].take())));
        // The fourth card is the one that was published after the store was opened.
        if let Some((sequence, _)) = arrived.iter_mut().find(|(_, id)| is_renumbered && *id == ids[3]) {
            assert!(*sequence > 1 << 50, "{sequence} is no time in microseconds");
            *sequence = 4;
        }
        assert_eq!(arrived, Vec::from_iter(expected.iter().map(|&(sequence, card)| (sequence, ids[card - 1].clone()))));
        for request in &requests {
            let sent_at = Timestamp::from_second(request.header("webhook-timestamp").parse().unwrap()).unwrap();
            let overlaps = name == "rotating" && sent_at < facts["previous_secret_expires_at"].time();
            let secrets = [name, "previous"].map(|secret| facts["secrets"][secret].text());
            assert_signed(request, &secrets[..1 + usize::from(overlaps)]);
        }
        requests
    };
    assert_eq!(line("pending", &[(2, 2), (3, 3), (4, 4)])[0].json()["data"], card(2, "it")["data"]);
    assert_eq!(line("paused", &[(1, 1), (2, 3)])[0].header("x-token"), "t0ken");
    line("rotating", &[(2, 2), (3, 3), (4, 4)]);
    let retry = line("failing", &[(1, 1), (2, 2), (3, 3), (4, 4)]).remove(0);
    assert_eq!((retry.attempt(), retry.json()["payload"].text()), (2, "thin"));
}

async fn assert_reads_as_it_did(api: &Api, facts: &Value) {
    for (list, kept) in [("/v1/event-types", "catalog"), ("/v1/webhook-events?type=card.*", "feed")] {
        let (items, kept) = (api.list(list).await, facts[kept].items());
        assert_eq!(items.len(), kept.len(), "{list}");
        items.iter().zip(kept).for_each(|(item, kept)| assert_has(item, kept.clone()));
    }
    let paused = api.get(&format!("/v1/webhooks/{}", facts["paused"]["id"].text())).await.expect(200);
    assert_has(&paused, facts["paused"].clone());
    let failure = format!("/v1/webhooks/{}/deliveries/{}", facts["failing"].text(), facts["failure"]["id"]);
    assert_has(&api.get(&failure).await.expect(200)["attempts"][0], facts["failure"]["attempts"][0].clone());
}

fn on_sqlite() -> Setup {
    Setup::on_sqlite().flag("--encryption-key", ENCRYPTION_KEY)
}

#[tokio::test]
#[ignore = "rewrites the fixture"]
async fn make_fixture_for_sqlite() {
    let setup = on_sqlite();
    fs::write(fixture("sqlite.json"), fill(setup.clone()).await).unwrap();
    assert!(!setup.data_dir().join("hookstep.db-wal").exists(), "part of the store is still in its log");
    fs::copy(setup.data_dir().join("hookstep.db"), fixture("sqlite.db")).unwrap();
}

pub(super) fn with_the_sqlite_fixture() -> Setup {
    let setup = on_sqlite();
    fs::create_dir(setup.data_dir()).unwrap();
    fs::copy(fixture("sqlite.db"), setup.data_dir().join("hookstep.db")).unwrap();
    setup
}

#[tokio::test]
async fn an_sqlite_store_of_format_1_opens_and_delivers() {
    assert_opens_and_delivers(with_the_sqlite_fixture(), "sqlite.json", false).await;
}

#[tokio::test]
async fn a_store_of_format_1_is_backed_up_as_it_is_while_in_use_and_that_backup_restores_and_delivers() {
    let (old, new) = (with_the_sqlite_fixture(), on_sqlite());
    let (database, file) = (old.data_dir().join("hookstep.db"), old.data_dir().with_file_name("backup.db"));
    let (before, its_server) = (fs::read(&database).unwrap(), Connection::open(&database).unwrap());
    its_server.execute_batch("BEGIN IMMEDIATE").unwrap();

    Process::run(hookstep(&["backup", "--data-dir"]).arg(old.data_dir()).arg("--to").arg(&file)).await.ok();
    Process::run(hookstep(&["restore", "--data-dir"]).arg(new.data_dir()).arg("--from").arg(&file)).await.ok();

    drop(its_server);
    assert!(fs::read(&database).unwrap() == before);
    assert_eq!(Connection::open(&file).unwrap().pragma_query_value(None, "user_version", |row| row.get(0)), Ok(1));
    assert_opens_and_delivers(new, "sqlite.json", true).await;
}

#[tokio::test]
async fn an_sqlite_store_of_format_1_moves_to_postgres_and_delivers() {
    let (old, postgres) = (with_the_sqlite_fixture(), Postgres::start());
    let database = postgres.database();

    Process::run(hookstep(&["migrate", "--database-url", &database.url(), "--data-dir"]).arg(old.data_dir()))
        .await
        .ok();

    assert_opens_and_delivers(Setup::on_postgres(database), "sqlite.json", false).await;
}

#[tokio::test]
#[ignore = "rewrites the fixture"]
async fn make_fixture_for_postgres() {
    let postgres = Postgres::start();
    let setup = Setup::on_postgres(postgres.database());
    fs::write(fixture("postgres.json"), fill(setup.clone()).await).unwrap();
    let dump = Process::run(Command::new("pg_dump").args(["--no-owner", &setup.database().unwrap().url()])).await;
    // Comments go, and so does what only some versions of PostgreSQL and psql understand.
    let unwanted = ["--", "\\restrict", "\\unrestrict", "SET transaction_timeout"];
    let lines =
        dump.ok().lines().filter(|line| !line.is_empty() && !unwanted.iter().any(|start| line.starts_with(start)));
    fs::write(fixture("postgres.sql"), String::from_iter(lines.flat_map(|line| [line, "\n"]))).unwrap();
}

pub(super) async fn with_the_postgres_fixture(postgres: &Postgres) -> Setup {
    let database = postgres.database();
    let mut psql = Command::new("psql");
    Process::run(psql.args(["-Xq", "-v", "ON_ERROR_STOP=1", &database.url(), "-f"]).arg(fixture("postgres.sql")))
        .await
        .ok();
    Setup::on_postgres(database)
}

#[tokio::test]
async fn a_postgres_store_of_format_1_opens_and_delivers() {
    let postgres = Postgres::start();

    assert_opens_and_delivers(with_the_postgres_fixture(&postgres).await, "postgres.json", false).await;
}
