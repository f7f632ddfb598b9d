//! A panic ends the process. Only a build with overflow checks can be made to have one.

#![cfg(debug_assertions)]

use rusqlite::Connection;

use crate::harness::{Receiver, Setup};

#[tokio::test]
async fn a_server_whose_writer_panics_exits_for_its_supervisor() {
    let (mut server, receiver) = (Setup::on_sqlite().start().await, Receiver::start().await);
    server.api().register(&receiver.url()).await;
    server.terminate().await;
    let store = Connection::open(server.setup().data_dir().join("hookstep.db")).unwrap();
    store.execute("UPDATE tip SET last_delivery = ?1, indexed_delivery = ?1", [i64::MAX]).unwrap();
    server.start_again().await;

    let reply = server.api().try_send("POST", "/v1/events", r#"{"type":"a"}"#).await;

    assert!(reply.is_err());
    assert_eq!(server.exit().await.code(), Some(1));
    assert!(server.process.logged("panicked").await.contains("store-writer"));
}
