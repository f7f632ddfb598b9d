//! What the first start makes, and when a later start refuses the data folder.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::harness::{Json, OPERATOR_KEY, Postgres, Process, Server, Setup, each, eventually};

#[tokio::test]
async fn the_first_start_makes_organisation_1() {
    let server = Server::start().await;

    assert_eq!(each(&server.api().list("/v1/orgs").await, "id"), [1]);
    assert_eq!(server.api().publish("card.verified").await["org_id"], 1);
}

#[tokio::test]
async fn on_a_terminal_the_operator_key_is_printed_once_and_keeps_working() {
    let mut server = Setup::new().without("--operator-key").in_terminal().start().await;
    let key = server.printed_operator_key().await;
    assert!(key.starts_with("hsk_"), "{key}");
    assert!(!server.stderr().contains(&key) && !server.setup().data_dir().join("operator.key").exists());
    server.api().with_key(&key).get("/v1/orgs").await.expect(200);

    server.restart().await;

    assert!(!server.stdout().contains("hsk_") && !server.stderr().contains(&key));
    server.api().with_key(&key).get("/v1/orgs").await.expect(200);
}

/// Runs the `curl` command that the first start suggests.
async fn take_the_next_step(server: &Server) {
    let find = async || Some(server.stdout().split_once("  curl ")?.1.split_once('\n')?.0.trim().to_owned());
    let arguments = eventually("the next step", find).await;
    let mut curl = Command::new("sh");
    let ended = Process::run(curl.args(["-c", &format!("curl --noproxy '*' --fail {arguments}")])).await;
    assert!(ended.ok().contains("evt_"), "{ended:?}");
}

#[tokio::test]
async fn the_first_starts_links_lead_to_loopback_when_it_listens_on_every_interface() {
    let server = Setup::new().without("--operator-key").in_terminal().flag("--listen", "0.0.0.0:0").start().await;

    let base = format!("http://127.0.0.1:{}", server.address().port());
    let find = async || Some(server.stdout().split_once("/console/link/")?.1.split_once('\n')?.0.trim().to_owned());
    let link = format!("/console/link/{}", eventually("the link", find).await);

    assert!(server.stdout().contains(&format!("{base}{link}")) && !server.stdout().contains("0.0.0.0"));
    assert!(server.api().get(&link).await.header("set-cookie").is_some());
    take_the_next_step(&server).await;
}

#[tokio::test]
async fn without_a_terminal_the_operator_key_goes_to_a_private_file_and_no_secret_to_the_output() {
    let setup = Setup::on_sqlite().without("--operator-key").flag("--data-dir", "Zoë's data");
    let mut server = setup.start().await;
    let file = server.setup().data_dir().with_file_name("Zoë's data").join("operator.key");
    let key = fs::read_to_string(&file).unwrap();

    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    take_the_next_step(&server).await;
    let output = server.stdout() + &server.stderr();
    assert!(output.contains("Zoë's data/operator.key"), "{output}");
    assert!(!output.contains("hsk_") && !output.contains("/console/link"), "{output}");

    server.restart().await;
    server.api().with_key(key.trim()).get("/v1/orgs").await.expect(200);
    server.restart_with(|setup| setup.flag("--operator-key", OPERATOR_KEY)).await;
    assert!(!file.exists());
}

#[tokio::test]
async fn without_a_terminal_a_first_start_on_postgres_asks_for_a_key() {
    let postgres = Postgres::start();
    let setup = Setup::on_postgres(postgres.database());

    let (code, stderr) = setup.clone().without("--operator-key").fail_to_start().await;

    assert!(code == 2 && stderr.contains("HOOKSTEP_OPERATOR_KEY"), "exited with {code}: {stderr}");
    setup.start().await.api().get("/v1/orgs").await.expect(200);
}

#[tokio::test]
async fn every_start_logs_where_the_store_is_and_whether_it_is_new() {
    let mut server = Server::start().await;
    let place = match server.setup().database() {
        Some(database) => database.url().rsplit('/').next().unwrap().to_owned(),
        None => server.setup().data_dir().join("hookstep.db").display().to_string(),
    };
    assert!(server.process.logged("made a new store in").await.contains(&place));

    server.restart().await;

    assert!(server.process.logged("opened the store in").await.contains(&place));
    assert!(!server.stderr().contains("new store"));
}

#[tokio::test]
async fn a_start_that_cannot_listen_does_not_use_up_the_one_showing_of_the_key() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let setup = Setup::new().without("--operator-key").in_terminal();
    let address = taken.local_addr().unwrap().to_string();

    let (code, stderr) = setup.clone().flag("--listen", &address).fail_to_start().await;
    assert_eq!(code, 1);
    assert!(stderr.contains(&address), "{stderr}");

    let server = setup.start().await;
    server.api().with_key(&server.printed_operator_key().await).get("/v1/orgs").await.expect(200);
}

#[tokio::test]
async fn a_given_operator_key_is_not_printed() {
    let server = Server::start().await;

    let output = server.stdout() + &server.stderr();
    assert!(!output.contains(OPERATOR_KEY) && !output.contains("Operator key:"), "{output}");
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
