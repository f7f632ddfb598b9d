//! `kill -9` under load loses nothing, and repeats only what was in flight.

use rand::RngExt;
use tokio::time::sleep;

use super::dice::Dice;
use super::orderings::OrderingsLoad;
use super::scene::{Scene, retrying_at_once};
use super::wide::WideLoad;
use crate::harness::{Database, Load, Postgres, Repeats, Setup, eventually};

async fn survives_kills(name: &str, mut scene: Scene) {
    let mut dice = Dice::new("PROOF_KILLS", 8);
    scene.kill_at_random(&mut dice, |_| {}).await;
    println!("proved {name}: {} kills, {}", dice.kills, scene.check(Repeats::InFlight(dice.kills)).await);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sender_on_sqlite_loses_nothing() {
    survives_kills("SQLite", Scene::sender(&[]).await).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_inbox_loses_nothing() {
    survives_kills("inbox", Scene::inbox(&[]).await).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn three_senders_on_postgresql_lose_nothing() {
    let (postgres, mut dice) = (Postgres::start(), Dice::new("PROOF_CLUSTER_KILLS", 4));
    let (setup, kills) = (retrying_at_once(Setup::on_postgres(postgres.database())), dice.kills);
    let (database, mut servers, mut ids) = (setup.database().unwrap(), Vec::new(), Vec::new());
    // One at a time, so that each can be told from the others in the database.
    for _ in 0..3 {
        servers.push(setup.clone().start().await);
        ids.push(newcomer(database, &ids).await);
    }

    let apis = Vec::from_iter(servers.iter().map(|server| server.api().in_org(1)));
    let orderings = OrderingsLoad::start(&apis).await;
    let (wide, load) = (WideLoad::start(&apis).await, Load::heavy(apis).await);
    for _ in 0..kills {
        let victim = dice.random.random_range(0..ids.len());
        let leases = format!("SELECT count(*) FROM leases WHERE owner = {}", ids[victim]);
        eventually("the victim to hold leases", async || (database.query(&leases) != "0").then_some(())).await;
        load.flows().await;
        sleep(dice.moment()).await;
        servers[victim].kill().await;
        expire(database, &ids[victim]).await;
        servers[victim].start_again().await;
        ids[victim] = newcomer(database, &ids).await;
    }
    load.flows().await;
    let counts = load.check(&servers[0].api().in_org(1), Repeats::InFlight(kills)).await;
    wide.check(&servers[0].api()).await;
    orderings.check(&servers[0].api(), Some(kills)).await;
    println!("proved PostgreSQL: {kills} kills, {counts}");
}

/// The id of the one server that is not among those known.
async fn newcomer(database: &Database, known: &[String]) -> String {
    let select = format!("SELECT id FROM servers WHERE id != ALL ('{{{}}}')", known.join(","));
    eventually("a server to join", async || Some(database.query(&select)).filter(|id| id.lines().count() == 1)).await
}

/// Ends a dead server's leases now, and nobody else's. The tests of a cluster sit through the real wait.
async fn expire(database: &Database, id: &str) {
    let expire = format!(
        "DELETE FROM servers WHERE id = {id}; DELETE FROM holds WHERE owner = {id};
         UPDATE leases SET expires_at = now() WHERE owner = {id}"
    );
    eventually("its leases to end", async || database.try_query(&expire).ok()).await;
}
