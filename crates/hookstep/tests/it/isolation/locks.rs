//! An organisation that another server has locked on PostgreSQL, and then frozen.

use tokio_postgres::NoTls;

use super::Bystander;
use crate::harness::{Answer, Postgres, Receiver, Setup};

#[tokio::test(flavor = "multi_thread")]
async fn only_the_locked_organisation_waits_and_it_loses_nothing() {
    let (postgres, receiver) = (Postgres::start(), Receiver::start().await);
    let setup = Setup::on_postgres(postgres.database()).flag("--retry-schedule", "10ms");
    let (server, database) = (setup.clone().start().await, setup.database().unwrap());
    let (locked, bystander) = (server.api().create_org("locked").await, Bystander::on(&server).await);
    let (held, gate) = Answer::status(200).held();
    receiver.script([held]);
    locked.register(&receiver.url()).await;
    locked.publish("before").await;
    receiver.wait_for(1).await;
    let (frozen, connection) = tokio_postgres::connect(&database.url(), NoTls).await.unwrap();
    tokio::spawn(connection);
    let lock = "BEGIN; SELECT pg_advisory_xact_lock(hookstep.lock_of(key)) FROM hookstep.orgs WHERE slug = 'locked';
        UPDATE hookstep.lines SET version = version WHERE webhook = (SELECT max(key) FROM hookstep.webhooks)";
    frozen.batch_execute(lock).await.unwrap();

    gate.open();
    let waiting = tokio::spawn(async move { locked.publish("during").await });
    // A failure goes the way that the locked organisation's outcome has to take too.
    bystander.receiver.script([500]);
    bystander.is_served().await;
    bystander.is_served().await;

    assert!(!waiting.is_finished());
    frozen.batch_execute("ROLLBACK").await.unwrap();
    let id = waiting.await.unwrap()["id"].clone();
    assert_eq!((receiver.request(2).await.json()["id"].clone(), receiver.count()), (id, 2));
}
