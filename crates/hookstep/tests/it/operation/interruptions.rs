//! Signals to services and to commands, and what a backup or a restore leaves when it is stopped halfway.

use std::fs;
use std::path::Path;
use std::process::Command;

use nix::sys::signal::Signal::{SIGHUP, SIGINT, SIGKILL, SIGTERM};
use serde_json::json;
use tempfile::{NamedTempFile, TempDir};

use super::scene::{Backup, back_up, names_in, restore};
use crate::harness::{Answer, ENCRYPTION_KEY, Inbox, OPERATOR_KEY, Process, Receiver, Server, Setup};
use crate::harness::{each, eventually, hookstep, hookstep_under};

/// Whoever reads this file waits until the end of the test.
async fn stall_at(file: &Path) {
    Process::run(Command::new("mkfifo").arg(file)).await.ok();
}

fn drafts_in(folder: &Path) -> usize {
    names_in(folder).iter().filter(|name| name.ends_with(".partial")).count()
}

async fn halfway(command: &mut Command, folder: &Path) -> Process {
    let process = Process::spawn(command);
    eventually("a draft", async || (drafts_in(folder) > 0).then_some(())).await;
    process
}

async fn restore_halfway(data_dir: &Path, from: &Path) -> Process {
    halfway(hookstep(&["restore", "--data-dir"]).arg(data_dir).arg("--from").arg(from), data_dir).await
}

fn with_a_given_key() -> Setup {
    Setup::on_sqlite().flag("--encryption-key", ENCRYPTION_KEY)
}

/// The tests themselves may run under `nohup`, or in the background.
fn heeding_signals(arguments: &[&str]) -> Command {
    hookstep_under(&["env".into(), "--default-signal".into()], arguments)
}

fn publish(mut command: Command, server: &Receiver) -> Process {
    Process::spawn(command.args(["--url", &format!("http://{}", server.address())]).env("HOOKSTEP_KEY", OPERATOR_KEY))
}

#[tokio::test]
async fn services_carry_on_after_sighup() {
    let (mut server, mut inbox) = (Server::start().await, Inbox::start(&[]).await);

    server.signal(SIGHUP);
    inbox.process.signal(SIGHUP);

    server.api().publish("a").await;
    assert_eq!(server.api().get("/readyz").await.status, 200);
    assert_eq!(inbox.deliver("1", json!({"type": "a"})).await.status, 204);
    inbox.process.signal(SIGTERM);
    assert_eq!((server.terminate().await.code(), inbox.process.exit().await.code()), (Some(0), Some(0)));
}

#[tokio::test]
async fn publish_says_what_is_in_doubt_whichever_signal_stops_it() {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, r#"{"type":"a"}"#).unwrap();
    let forms = [(&["--file", file.path().to_str().unwrap()][..], "--from-line"), (&["a"], "may or may not")];
    for (signal, (arguments, words)) in [SIGHUP, SIGINT, SIGTERM].into_iter().flat_map(|s| forms.map(|form| (s, form)))
    {
        let silent = Receiver::start().await;
        silent.always(Answer::never());
        let mut process = publish(heeding_signals(&[&["publish"], arguments].concat()), &silent);
        silent.wait_for(1).await;

        process.signal(signal);

        assert_eq!(process.exit().await.code(), Some(1), "{signal}");
        assert!(process.stderr().contains(words), "{signal}");
    }
}

#[tokio::test]
async fn listen_stops_on_sighup_as_on_sigterm() {
    let server = Server::start().await;
    let mut listen = heeding_signals(&["listen", "--url", &format!("http://{}", server.address())]);
    let mut process = Process::spawn(listen.env("HOOKSTEP_KEY", OPERATOR_KEY));
    process.logged("following the feed").await;

    process.signal(SIGHUP);

    assert_eq!(process.exit().await.code(), Some(0));
}

#[tokio::test]
async fn a_command_under_nohup_carries_on_after_sighup() {
    let server = Receiver::start().await;
    let (held, gate) = Answer::status(202).body(json!({"id": format!("evt_{:032}", 1)}).to_string()).held();
    server.always(held);
    let mut process = publish(hookstep_under(&["nohup".into()], &["publish", "a"]), &server);
    server.wait_for(1).await;

    process.signal(SIGHUP);
    gate.open();

    assert_eq!(process.exit().await.code(), Some(0));
}

#[tokio::test]
async fn a_backup_that_is_stopped_leaves_nothing_and_the_next_clears_up_after_a_killed_one() {
    let (server, folder) = (with_a_given_key().start().await, TempDir::new().unwrap());
    let (data_dir, file) = (server.setup().data_dir(), folder.path().join("backup.db"));
    let mut backup = heeding_signals(&["backup", "--data-dir"]);
    backup.arg(&data_dir).arg("--to").arg(&file);
    stall_at(&data_dir.join("encryption.key")).await;

    for signal in [SIGHUP, SIGINT, SIGTERM] {
        let mut process = halfway(&mut backup, folder.path()).await;
        process.signal(signal);
        assert_eq!(process.exit().await.code(), Some(1), "{signal}");
        assert!(process.stderr().contains("no backup was made: interrupted"));
        assert_eq!(names_in(folder.path()), [""; 0]);
    }

    let mut slow = halfway(&mut backup, folder.path()).await;
    let other = with_a_given_key().start().await;
    back_up(&other.setup().data_dir(), &folder.path().join("first")).await.ok();
    assert_eq!(drafts_in(folder.path()), 1, "the draft of a backup that still runs was removed");
    slow.kill().await;
    back_up(&other.setup().data_dir(), &folder.path().join("second")).await.ok();
    assert_eq!(names_in(folder.path()), ["first", "second"]);
}

#[tokio::test]
async fn no_server_starts_on_half_a_restore() {
    let server = with_a_given_key().start().await;
    server.api().publish("kept").await;
    let backup = Backup::of(&server).await;
    let stall = backup.file.with_added_extension("key");

    for signal in [SIGTERM, SIGKILL] {
        let setup = with_a_given_key();
        stall_at(&stall).await;
        let mut process = restore_halfway(&setup.data_dir(), &backup.file).await;
        process.signal(signal);
        assert!(!process.exit().await.success());
        fs::remove_file(&stall).unwrap();

        let (code, stderr) = setup.clone().fail_to_start().await;
        assert!(code == 2 && stderr.contains("`hookstep restore`"), "exited with {code}: {stderr}");

        restore(&setup.data_dir(), &backup.file).await.ok();
        assert_eq!(names_in(&setup.data_dir()), ["hookstep.db"]);
        assert_eq!(each(&setup.start().await.api().feed().await, "type"), ["kept"]);
    }
}

#[tokio::test]
async fn a_restore_that_is_killed_while_it_copies_leaves_the_old_store_to_serve() {
    let mut server = with_a_given_key().start().await;
    let (backup, data_dir) = (Backup::of(&server).await, server.setup().data_dir());
    server.api().publish("later").await;
    server.kill().await;
    stall_at(&backup.file.with_added_extension("key")).await;

    restore_halfway(&data_dir, &backup.file).await.kill().await;

    server.start_again().await;
    assert_eq!(each(&server.api().feed().await, "type"), ["later"]);
    assert_eq!(drafts_in(&data_dir), 0);
}

#[tokio::test]
async fn a_restore_that_was_killed_between_moving_the_database_and_its_log_is_finished_by_the_next() {
    let mut server = with_a_given_key().start().await;
    let (backup, data_dir) = (Backup::of(&server).await, server.setup().data_dir());
    server.api().publish("later").await;
    server.kill().await;
    let aside = data_dir.join("replaced-1");
    fs::create_dir(&aside).unwrap();
    fs::write(data_dir.join("restore-unfinished"), "replaced-1\n").unwrap();
    fs::rename(data_dir.join("hookstep.db"), aside.join("hookstep.db")).unwrap();

    backup.put_back(&mut server).await;

    let old = with_a_given_key().flag("--data-dir", aside.display()).start().await;
    assert_eq!(each(&old.api().feed().await, "type"), ["later"]);
}
