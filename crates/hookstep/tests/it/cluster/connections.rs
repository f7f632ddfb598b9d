//! The way to the database: lost, pooled, one of several, or to a database with settings of its own.

use std::net::TcpListener;

use serde_json::json;

use super::scene::{Cluster, Pooler, through, until_ready};
use crate::harness::{Database, Load, Postgres, Receiver, Relay, Repeats, Setup};

/// A setup whose `--database-url` has one part replaced.
fn reaching(database: Database, old: &str, new: &str) -> Setup {
    let url = database.url().replace(old, new);
    Setup::on_postgres(database).flag("--database-url", url)
}

#[tokio::test(flavor = "multi_thread")]
async fn while_the_database_is_away_calls_get_503_and_then_all_resumes() {
    let (postgres, receiver) = (Postgres::start(), Receiver::start().await);
    let relay = Relay::to(postgres.address).await;
    let through_the_relay = format!(":hunter2@{}", relay.address);
    let server = reaching(postgres.database(), &format!("@{}", postgres.address), &through_the_relay).start().await;
    let (api, (answer, gate)) = (server.api(), crate::harness::Answer::status(200).held());
    receiver.always(answer);
    let webhook = api.register(&receiver.url()).await;
    api.publish_batch(&["one", "two"]).await;
    receiver.wait_for(1).await;

    relay.switch(None);
    server.process.logged("until the database is back").await;
    gate.open();
    let refused = api.send("POST", "/v1/events", r#"{"type":"refused"}"#).await;
    assert_eq!(refused.problem(503, "unavailable").header("retry-after"), Some("1"));
    assert_eq!([api.get("/readyz").await.status, api.get("/healthz").await.status], [503, 200]);

    relay.switch(postgres.address);
    until_ready(&api, true).await;
    receiver.wait_for(2).await;
    webhook.until("pending", 0).await;
    assert_eq!(Vec::from_iter(receiver.requests().iter().map(|request| request.sequence())), [1, 2]);
    assert!(!server.stderr().contains("hunter2"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_read_only_database_is_not_ready() {
    let postgres = Postgres::start();
    let server = Setup::on_postgres(postgres.database()).start().await;
    let api = server.api();

    postgres.set("default_transaction_read_only", "on").await;
    until_ready(&api, false).await;
    api.get("/readyz").await.problem(503, "unavailable").naming("read-only");
    api.post("/v1/events", json!({"type": "refused"})).await.problem(503, "unavailable");

    postgres.set("default_transaction_read_only", "off").await;
    until_ready(&api, true).await;
    api.publish("taken").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_slow_statement_is_not_taken_for_a_lost_connection() {
    let postgres = Postgres::start();
    let setup = Setup::on_postgres(postgres.database());
    let server = setup.clone().start().await;
    // It ends when a further session has come and gone, which is the server asking what has become of it.
    setup.database().unwrap().query(
        "CREATE FUNCTION until_asked() RETURNS trigger LANGUAGE plpgsql AS $$ DECLARE before bigint; BEGIN
            PERFORM pg_sleep(2);
            before = pg_stat_get_db_sessions((SELECT oid FROM pg_database WHERE datname = current_database()));
            WHILE before = (SELECT sessions FROM pg_stat_database WHERE datname = current_database()) LOOP
                PERFORM pg_sleep(0.1), pg_stat_clear_snapshot();
            END LOOP;
            RETURN NULL;
         END $$;
         CREATE TRIGGER slow AFTER INSERT ON events EXECUTE FUNCTION until_asked()",
    );

    server.api().publish("slow").await;

    assert!(!server.stderr().contains("until the database is back"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cluster_works_behind_pgbouncer_in_transaction_mode() {
    let postgres = Postgres::start();
    let pooler = Pooler::before(postgres.address).await;
    assert_nothing_is_held_up_by_defaults(through(pooler.address, &postgres), postgres).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn no_default_of_the_database_holds_up_a_line() {
    let postgres = Postgres::start();
    assert_nothing_is_held_up_by_defaults(Setup::on_postgres(postgres.database()), postgres).await;
}

async fn assert_nothing_is_held_up_by_defaults(setup: Setup, postgres: Postgres) {
    postgres.set("default_transaction_isolation", "repeatable read").await;
    postgres.set("lock_timeout", "1ms").await;
    let cluster = Cluster::with(setup, postgres).await;
    let load = Load::start(cluster.apis()).await;
    for _ in 0..5 {
        load.flows().await;
    }
    load.check(&cluster.servers[0].api(), Repeats::None).await;
    for log in cluster.servers.iter().map(|server| server.stderr()) {
        assert!(!log.contains("ERROR") && !log.contains("held up"), "{log}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn urls_that_psql_takes_reach_the_primary() {
    let postgres = Postgres::start();
    let setup = Setup::on_postgres(postgres.database());
    let (database, standby) = (setup.database().unwrap(), postgres.standby());
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let (primary, name) = (postgres.address, database.query("SELECT current_database()"));
    let (port, sockets) = (primary.port(), database.query("SHOW unix_socket_directories"));

    for rest in [
        format!("{},{},{primary}/{name}", silent.local_addr().unwrap(), standby.address),
        format!("{primary}/{name}?target_session_attrs=primary&gssencmode=disable&keepalives_count=3"),
        format!("/{name}?hostaddr=127.0.0.1&port={port}"),
        format!(":{port}/{name}?host={sockets}&sslmode=require"),
    ] {
        let mut server = setup.clone().flag("--database-url", format!("postgres://hookstep@{rest}")).start().await;
        server.api().publish("reached").await;
        server.terminate().await;
    }
    assert_eq!(database.query("SELECT count(*) FROM events"), "4");

    let (code, stderr) =
        setup.clone().flag("--database-url", database.url() + "?gssencmode=require").fail_to_start().await;
    assert!(code == 2 && stderr.contains("gssencmode"), "{stderr}");
}

#[tokio::test]
async fn a_newer_format_or_a_missing_encryption_key_stops_the_start() {
    let postgres = Postgres::start();
    let setup = Setup::on_postgres(postgres.database());
    let (code, stderr) = setup.clone().without("--encryption-key").fail_to_start().await;
    assert!(code == 2 && stderr.contains("--encryption-key"), "{stderr}");

    setup.clone().start().await.terminate().await;
    setup.database().unwrap().query("UPDATE format SET version = 99");
    assert!(setup.fail_to_start().await.1.contains("newer"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_is_not_ready_while_commits_wait_for_a_standby_that_is_away() {
    let postgres = Postgres::start();
    let server = Setup::on_postgres(postgres.database()).start().await;

    postgres.set("synchronous_standby_names", "away").await;
    until_ready(&server.api(), false).await;

    postgres.set("synchronous_standby_names", "").await;
    until_ready(&server.api(), true).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_store_is_made_and_used_by_a_plain_owner_in_a_database_that_publishes_all_tables() {
    let (postgres, receiver) = (Postgres::start(), Receiver::start().await);
    let database = postgres.database();
    database.query(
        "CREATE ROLE plain LOGIN; CREATE PUBLICATION everything FOR ALL TABLES;
         DO $$ BEGIN EXECUTE format('ALTER DATABASE %I OWNER TO plain', current_database()); END $$",
    );
    let url = database.url().replace("hookstep@", "plain@");
    let server = Setup::on_postgres(database).flag("--database-url", url).start().await;

    let webhook = server.api().register(&receiver.url()).await;
    server.api().publish("card.verified").await;

    webhook.until_delivery(1, "succeeded").await;
    until_ready(&server.api(), true).await;
}
