//! Sharing out the shards, and what renewing their leases costs.

use std::io::Write;
use std::process::{Command, Stdio};

use super::scene::Cluster;
use crate::harness::{Postgres, Setup, eventually};

#[tokio::test(flavor = "multi_thread")]
async fn a_ninth_server_gets_its_share() {
    let mut cluster = Cluster::start().await;
    for servers in [8, 9] {
        while cluster.servers.len() < servers {
            cluster.servers.push(cluster.setup.clone().start().await);
        }
        cluster.until_shared_by(servers).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn renewals_neither_write_leases_nor_read_the_rows_that_a_long_snapshot_keeps() {
    const OLD_RENEWALS: u64 = 20_000;
    // Each needs the id of a transaction that is over, and a new database has had some 700.
    const OLD_NEWS: u64 = 500;
    let postgres = Postgres::start();
    let setup = Setup::on_postgres(postgres.database());
    let (_server, database) = (setup.clone().start().await, setup.database().unwrap());
    let until =
        async |what: &str, select: &str| eventually(what, async || (database.query(select) == "t").then_some(())).await;
    until("a renewal", "SELECT n_tup_del > 0 FROM pg_stat_user_tables WHERE relname = 'servers'").await;
    // It ends with its input, also if the test is killed.
    let mut dump = Command::new("psql")
        .args(["-Xq", &database.url()])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    writeln!(dump.stdin.as_ref().unwrap(), "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1;").unwrap();
    until("the snapshot", "SELECT count(*) = 1 FROM pg_stat_activity WHERE query = 'SELECT 1;'").await;

    // What hours of renewals and of news leave behind.
    database.query(&format!(
        "WITH old AS (SELECT n, now() - interval '1 hour' - n * interval '1 second' AS at FROM generate_series(1, {OLD_RENEWALS}) n),
            renewals AS (INSERT INTO servers (id, expires_at, swept_until) SELECT (SELECT id FROM servers), at, 0 FROM old)
         INSERT INTO news SELECT n::text::xid8, at, '' FROM old WHERE n <= {OLD_NEWS};
         DELETE FROM servers WHERE expires_at < now(); DELETE FROM news WHERE at < now() - interval '1 hour'"
    ));
    let number = |select: &str| database.query(select).parse::<u64>().unwrap();
    let of_tables =
        |what| number(&format!("SELECT sum({what}) FROM pg_stat_user_tables WHERE relname IN ('servers', 'news')"));
    let read_in =
        |table| number(&format!("SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relname = '{table}'"));
    let until_deleted =
        async |rows| eventually("deletions", async || (of_tables("n_tup_del") >= rows).then_some(())).await;
    until_deleted(OLD_RENEWALS + OLD_NEWS).await;
    let versions = || database.query("SELECT string_agg(xmin::text, ' ' ORDER BY shard) FROM leases");
    let (leases, scans, servers, news) = (versions(), of_tables("seq_scan"), read_in("servers"), read_in("news"));

    until_deleted(of_tables("n_tup_del") + 6).await;

    assert_eq!((versions(), of_tables("seq_scan")), (leases, scans));
    let (servers, news) = (read_in("servers") - servers, read_in("news") - news);
    assert!(servers < OLD_RENEWALS && news < OLD_NEWS, "six renewals read {servers} servers and {news} pieces of news");
    dump.wait().unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_that_died_in_a_crash_of_the_database_keeps_its_leases_for_one_more_term() {
    let mut cluster = Cluster::start().await;
    cluster.servers[0].kill().await;
    cluster.postgres.crash(cluster.database()).await;

    let ending = "SELECT count(DISTINCT owner) FROM leases WHERE isfinite(expires_at) AND expires_at > now()";
    eventually("its leases to get an end", async || (cluster.database().query(ending) == "1").then_some(())).await;
    cluster.until_shared_by(2).await;
}
