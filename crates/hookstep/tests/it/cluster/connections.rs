//! The way to the database: lost, pooled or encrypted.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use tempfile::{NamedTempFile, TempDir};

use super::scene::Cluster;
use crate::harness::{Database, Load, Postgres, Process, Receiver, Relay, Repeats, Setup, eventually};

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
    eventually("readiness", async || (api.get("/readyz").await.status == 200).then_some(())).await;
    receiver.wait_for(2).await;
    webhook.until("pending", 0).await;
    assert_eq!(Vec::from_iter(receiver.requests().iter().map(|request| request.sequence())), [1, 2]);
    assert!(!server.stderr().contains("hunter2"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cluster_works_behind_pgbouncer_in_transaction_mode() {
    let (postgres, folder) = (Postgres::start(), TempDir::new().unwrap());
    let pooler = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let settings = format!(
        "[databases]\n* = host=127.0.0.1 port={} user=hookstep\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {}\n\
         unix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 4\nserver_round_robin = 1\n",
        postgres.address.port(),
        pooler.port(),
    );
    let file = folder.path().join("pgbouncer.ini");
    fs::write(&file, settings).unwrap();
    let mut pgbouncer = Command::new("pgbouncer");
    pgbouncer.env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap()));
    pgbouncer.args(nix::unistd::geteuid().is_root().then_some("--user=nobody"));
    let _pgbouncer = Process::spawn(pgbouncer.arg(file));
    eventually("PgBouncer to listen", async || TcpStream::connect(pooler).ok()).await;

    let setup = reaching(postgres.database(), &postgres.address.to_string(), &pooler.to_string());
    let cluster = Cluster::with(setup, postgres).await;
    let load = Load::start(cluster.apis()).await;
    for _ in 0..5 {
        load.flows().await;
    }
    load.check(&cluster.servers[0].api(), Repeats::None).await;
    assert!(cluster.servers.iter().all(|server| !server.stderr().contains("ERROR")));
}

#[tokio::test(flavor = "multi_thread")]
async fn tls_follows_sslmode() {
    let postgres = Postgres::start();
    let setup = Setup::on_postgres(postgres.database());
    let database = setup.database().unwrap();
    let with = |host, query: &str| {
        setup.clone().flag("--database-url", format!("{}?{query}", database.url().replace("127.0.0.1", host)))
    };
    assert!(with("localhost", "sslmode=require").fail_to_start().await.1.contains("does not support TLS"));

    let issued = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    for (file, pem) in [("server.crt", issued.cert.pem()), ("server.key", issued.signing_key.serialize_pem())] {
        database.query(&format!("COPY (SELECT string_to_table('{pem}', E'\\n')) TO PROGRAM 'umask 077; cat > {file}'"));
    }
    database.query("ALTER SYSTEM SET ssl = on");
    database.query("SELECT pg_reload_conf()");
    eventually("TLS to be on", async || (database.query("SHOW ssl") == "on").then_some(())).await;
    let root = NamedTempFile::new().unwrap();
    fs::write(&root, issued.cert.pem()).unwrap();
    let trusting = |mode| format!("sslmode={mode}&sslrootcert={}", root.path().display());

    for (host, query) in [("localhost", "sslmode=verify-full".into()), ("127.0.0.1", trusting("verify-full"))] {
        let (_, stderr) = with(host, &query).fail_to_start().await;
        assert!(stderr.contains("certificate"), "{host} {query}: {stderr}");
    }
    let accepted = [
        ("localhost", trusting("verify-full"), "t"),
        ("127.0.0.1", trusting("verify-ca"), "t"),
        ("127.0.0.1", "sslmode=require".into(), "t"),
        ("127.0.0.1", "sslmode=disable".into(), "f"),
    ];
    for (host, query, is_encrypted) in accepted {
        let mut server = with(host, &query).start().await;
        let id = database.query("SELECT id FROM servers");
        let select = format!(
            "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
             WHERE application_name = 'hookstep {id}'"
        );
        assert_eq!(database.query(&select), is_encrypted, "{query}");
        server.terminate().await;
    }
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
