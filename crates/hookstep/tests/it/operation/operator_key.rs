//! `hookstep operator-key`.

use super::scene::on_store;
use crate::harness::Setup;

#[tokio::test]
async fn the_new_key_takes_the_place_of_the_lost_one_and_of_no_other() {
    let mut server = Setup::new().without("--operator-key").start().await;
    let lost = server.api().with_key(&server.printed_operator_key());
    let reader = lost.create_key("member", &["events:read"]).await;
    server.terminate().await;

    let replaced = on_store(&server.setup(), "operator-key").await;
    let key = replaced.ok().lines().find_map(|line| line.strip_prefix("Operator key: ")).unwrap();

    server.start_again().await;
    server.api().with_key(key).get("/v1/orgs").await.expect(200);
    lost.get("/v1/orgs").await.problem(401, "unauthorized");
    reader.get("/v1/webhook-events").await.expect(200);
    assert_eq!(server.stdout(), "");
}

#[tokio::test]
async fn it_makes_no_store() {
    let setup = Setup::new();

    assert_eq!(on_store(&setup, "operator-key").await.failed(1, "no Hookstep store").stdout, "");

    assert!(!setup.data_dir().exists());
}

#[tokio::test]
async fn it_refuses_a_folder_in_use() {
    let server = Setup::on_sqlite().start().await;

    assert_eq!(on_store(&server.setup(), "operator-key").await.failed(1, "stop it").stdout, "");
}
