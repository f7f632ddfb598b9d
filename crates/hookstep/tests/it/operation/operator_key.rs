//! `hookstep operator-key`.

use super::scene::{generate_operator_key, on_store};
use crate::harness::{OPERATOR_KEY, Setup};

#[tokio::test]
async fn the_new_key_takes_the_place_of_the_lost_one_and_of_no_other() {
    let mut server = Setup::new().without("--operator-key").in_terminal().start().await;
    let lost = server.api().with_key(&server.printed_operator_key().await);
    let reader = lost.create_key("member", &["events:read"]).await;
    server.terminate().await;

    let key = generate_operator_key(&server.setup()).await;

    server.start_again().await;
    server.api().with_key(&key).get("/v1/orgs").await.expect(200);
    lost.get("/v1/orgs").await.problem(401, "unauthorized");
    reader.get("/v1/webhook-events").await.expect(200);
    assert_eq!(server.stdout(), "");
}

#[tokio::test]
async fn it_prints_the_key_where_a_server_would_not_and_removes_the_file_of_the_old_one() {
    let mut server = Setup::on_sqlite().without("--operator-key").start().await;
    let file = server.setup().data_dir().join("operator.key");
    server.terminate().await;
    assert!(file.exists());

    assert!(on_store(&server.setup(), "operator-key").await.ok().starts_with("Operator key: hsk_"));

    assert!(!file.exists());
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

#[tokio::test]
async fn a_given_key_retires_the_generated_one_and_a_start_with_none_names_the_command() {
    let mut server = Setup::new().without("--operator-key").in_terminal().start().await;
    let (generated, given) = (server.api().with_key(&server.printed_operator_key().await), server.api());
    let keyless = server.setup().variable("HOOKSTEP_OPERATOR_KEY", "");

    server.restart_with(|setup| setup.flag("--operator-key", OPERATOR_KEY)).await;
    given.get("/v1/orgs").await.expect(200);
    generated.get("/v1/orgs").await.problem(401, "unauthorized");
    server.terminate().await;

    let (code, stderr) = keyless.clone().fail_to_start().await;
    assert!(code == 2 && stderr.contains("`hookstep operator-key`"), "exited with {code}: {stderr}");

    let new = generate_operator_key(&keyless).await;
    server.restart_with(|_| keyless).await;
    server.api().with_key(&new).get("/v1/orgs").await.expect(200);
    generated.get("/v1/orgs").await.problem(401, "unauthorized");
    given.get("/v1/orgs").await.problem(401, "unauthorized");
}
