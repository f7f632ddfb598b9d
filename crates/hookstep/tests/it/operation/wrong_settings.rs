//! A service exits with 2 if another start would fail alike, and with 1 if its supervisor should try again.

use std::fs;
use std::net::TcpListener;
use std::process::Command;

use tempfile::TempDir;

use crate::harness::{ENCRYPTION_KEY, OPERATOR_KEY, Postgres, Process, SECRET, Server, Setup, hookstep};

#[track_caller]
fn assert_exit((code, stderr): (i32, String), expected: i32, words: &str) {
    assert!(code == expected && stderr.contains(words), "expected {expected} and {words:?}, but got {code}: {stderr}");
}

/// Its one label is too long for DNS, so no query leaves the machine.
fn unresolvable_address() -> String {
    format!("{}:0", "n".repeat(70))
}

#[test]
fn the_unit_does_not_restart_after_status_2() {
    let unit = include_str!("../../../../../deploy/hookstep.service");

    assert!(unit.contains("\nRestart=on-failure\n") && unit.contains("\nRestartPreventExitStatus=2\n"));
}

#[tokio::test]
async fn serve_exits_with_2_for_a_file_a_folder_or_an_address_that_will_not_do() {
    let folder = TempDir::new().unwrap();
    let [notes, missing] = ["notes.pem", "missing.pem"].map(|name| folder.path().join(name).display().to_string());
    let no_certificate = folder.path().join("other.pem").display().to_string();
    fs::write(&notes, "no certificate here\n").unwrap();
    fs::write(&no_certificate, "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n").unwrap();

    for (flag, value) in [
        ("--ca-file", missing),
        ("--ca-file", notes.clone()),
        ("--ca-file", no_certificate),
        ("--data-dir", notes.clone()),
        ("--data-dir", format!("{notes}/data")),
        ("--listen", unresolvable_address()),
    ] {
        assert_exit(Setup::on_sqlite().flag(flag, &value).fail_to_start().await, 2, &value);
    }
}

#[tokio::test]
async fn serve_exits_with_2_for_an_encryption_key_that_is_wrong_malformed_or_missing() {
    let mut server = Setup::on_sqlite().start().await;
    let (setup, key_file) = (server.setup(), server.setup().data_dir().join("encryption.key"));
    server.terminate().await;

    assert_exit(setup.clone().flag("--encryption-key", ENCRYPTION_KEY).fail_to_start().await, 2, "encryption key");
    fs::write(&key_file, "nonsense").unwrap();
    assert_exit(setup.clone().fail_to_start().await, 2, "encryption.key");
    fs::remove_file(&key_file).unwrap();
    assert_exit(setup.fail_to_start().await, 2, "encryption.key");
}

#[tokio::test]
async fn services_exit_with_2_for_a_url_that_the_database_refuses_and_serve_with_1_if_it_is_away() {
    let (postgres, server) = (Postgres::start(), Setup::on_sqlite().start().await);
    let setup = Setup::on_postgres(postgres.database());
    let url = setup.database().unwrap().url();

    let no_tls = (format!("{url}?sslmode=require"), "TLS");
    for (url, words) in [no_tls, (format!("{url}_typo"), "_typo"), (url.replace("hookstep@", "nobody@"), "nobody")] {
        assert_exit(setup.clone().flag("--database-url", &url).fail_to_start().await, 2, words);
        Process::run(&mut outbox(&server, &url, OPERATOR_KEY)).await.failed(2, words);
    }
    Process::run(&mut outbox(&server, &url, "mistyped")).await.failed(2, "API key");

    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    assert_exit(setup.flag("--database-url", format!("postgres://me@{closed}/db")).fail_to_start().await, 1, "refused");
}

fn outbox(server: &Server, source_url: &str, key: &str) -> Command {
    let mut outbox = hookstep(&["outbox", "--url", &format!("http://{}", server.address())]);
    outbox.envs([("HOOKSTEP_SOURCE_URL", source_url), ("HOOKSTEP_KEY", key)]);
    outbox
}

#[tokio::test]
async fn receive_exits_with_2_for_a_wrong_setting_and_with_1_for_a_port_that_is_taken() {
    let (folder, taken) = (TempDir::new().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    fs::write(folder.path().join("a-file"), "").unwrap();
    let too_many = Vec::from_iter((0..2000).map(|number| format!("type{number}"))).join(",");

    for (variable, value, code, words) in [
        ("HOOKSTEP_DATA_DIR", "a-file/inbox".into(), 2, "a-file"),
        ("HOOKSTEP_EVENTS", too_many, 2, "--events"),
        ("HOOKSTEP_LISTEN", unresolvable_address(), 2, "cannot listen"),
        ("HOOKSTEP_LISTEN", taken.local_addr().unwrap().to_string(), 1, "cannot listen"),
    ] {
        let mut receive = hookstep(&["receive"]);
        receive.envs([("HOOKSTEP_SECRET", SECRET), ("HOOKSTEP_LISTEN", "127.0.0.1:0"), (variable, &value)]);

        Process::run(receive.current_dir(&folder)).await.failed(code, words);
    }
}
