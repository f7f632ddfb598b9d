//! What the first start makes, and when a later start refuses the data folder.

use std::os::unix::fs::PermissionsExt;

use crate::harness::{Json, OPERATOR_KEY, Server, Setup, each};

#[tokio::test]
async fn the_first_start_makes_organisation_1() {
    let server = Server::start().await;

    assert_eq!(each(&server.api().list("/v1/orgs").await, "id"), [1]);
    assert_eq!(server.api().publish("card.verified").await["org_id"], 1);
}

#[tokio::test]
async fn the_operator_key_is_printed_once_and_keeps_working() {
    let mut server = Setup::new().without("--operator-key").start().await;
    let key = server.printed_operator_key();
    assert!(key.starts_with("hsk_"), "{key}");
    assert!(!server.stderr().contains(&key));
    server.api().with_key(&key).get("/v1/orgs").await.expect(200);

    server.restart().await;

    assert!(!server.stdout().contains("hsk_") && !server.stderr().contains(&key));
    server.api().with_key(&key).get("/v1/orgs").await.expect(200);
}

#[tokio::test]
async fn the_first_start_prints_a_next_step_with_its_own_address() {
    let server = Setup::new().without("--operator-key").start().await;

    let stdout = server.stdout();
    assert!(stdout.contains("curl") && stdout.contains(&format!("http://{}/v1/", server.address())), "{stdout}");
}

#[tokio::test]
async fn a_start_that_cannot_listen_does_not_use_up_the_one_showing_of_the_key() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let setup = Setup::new().without("--operator-key");
    let address = taken.local_addr().unwrap().to_string();

    let (code, stderr) = setup.clone().flag("--listen", &address).fail_to_start().await;
    assert_eq!(code, 1);
    assert!(stderr.contains(&address), "{stderr}");

    let server = setup.start().await;
    server.api().with_key(&server.printed_operator_key()).get("/v1/orgs").await.expect(200);
}

#[tokio::test]
async fn a_given_operator_key_is_not_printed() {
    let server = Server::start().await;

    let output = server.stdout() + &server.stderr();
    assert!(!output.contains(OPERATOR_KEY) && !output.contains("Operator key:"), "{output}");
}

#[tokio::test]
async fn a_given_operator_key_replaces_the_generated_one_while_it_is_given() {
    let mut server = Setup::new().without("--operator-key").start().await;
    let (generated, given) = (server.api().with_key(&server.printed_operator_key()), server.api());

    server.restart_with(|setup| setup.flag("--operator-key", OPERATOR_KEY)).await;
    given.get("/v1/orgs").await.expect(200);
    generated.get("/v1/orgs").await.problem(401, "unauthorized");

    server.restart_with(|setup| setup.without("--operator-key")).await;
    generated.get("/v1/orgs").await.expect(200);
    given.get("/v1/orgs").await.problem(401, "unauthorized");
}

#[tokio::test]
async fn two_operator_keys_both_work_until_one_is_left_out() {
    let next = "the-next-operator-key-of-the-tests";
    let mut server = Setup::new().also("--operator-key", next).start().await;
    server.api().get("/v1/orgs").await.expect(200);
    server.api().with_key(next).get("/v1/orgs").await.expect(200);

    server.restart_with(|setup| setup.flag("--operator-key", next)).await;

    server.api().get("/v1/orgs").await.problem(401, "unauthorized");
    server.api().with_key(next).get("/v1/orgs").await.expect(200);
}

#[tokio::test]
async fn the_data_folder_defaults_to_hookstep_data_and_its_key_is_private() {
    let server = Setup::on_sqlite().without("--data-dir").start().await;

    let data_dir = server.setup().data_dir();
    assert!(data_dir.join("hookstep.db").is_file());
    assert_eq!(data_dir.join("encryption.key").metadata().unwrap().permissions().mode() & 0o077, 0);
}

#[tokio::test]
async fn a_second_server_on_the_same_folder_refuses_to_start() {
    let server = Setup::on_sqlite().start().await;

    let (code, stderr) = server.setup().fail_to_start().await;

    assert_eq!(code, 1);
    assert!(stderr.contains("hookstep-data") && stderr.to_lowercase().contains("another"), "{stderr}");
    let event = server.api().publish("card.verified").await;
    server.api().get(&format!("/v1/webhook-events/{}", event["id"].text())).await.expect(200);
}

#[tokio::test]
async fn a_store_of_a_newer_format_is_refused_and_left_alone() {
    let mut server = Setup::on_sqlite().start().await;
    server.terminate().await;
    let database = || rusqlite::Connection::open(server.setup().data_dir().join("hookstep.db")).unwrap();
    database().pragma_update(None, "user_version", 9999).unwrap();

    let (code, stderr) = server.setup().fail_to_start().await;

    assert_eq!(code, 1);
    assert!(stderr.contains("newer"), "{stderr}");
    assert_eq!(database().pragma_query_value(None, "user_version", |row| row.get(0)), Ok(9999));
}
