//! The files of `hookstep backup` and `hookstep restore`, which are for SQLite.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, chown};
use std::path::{Path, PathBuf};

use hookstep_protocol::Verifier;
use rusqlite::Connection;
use tempfile::TempDir;

use super::scene::{Backup, back_up, restore};
use crate::harness::{ENCRYPTION_KEY, Inbox, Json, Load, Process, Receiver, Repeats, Setup, each, hookstep};

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap_or_default())).collect()
}

#[track_caller]
fn assert_private(folder: &Path) {
    for path in contents(folder).keys() {
        assert_eq!(path.metadata().unwrap().mode() & 0o077, 0, "others may read {}", path.display());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_under_load_is_one_whole_instant_and_disturbs_nothing() {
    let server = Setup::on_sqlite().start().await;
    let load = Load::start(vec![server.api()]).await;
    let mut backups = Vec::new();
    for _ in 0..3 {
        load.flows().await;
        backups.push((server.api().feed().await, Backup::of(&server).await));
    }
    load.check(&server.api(), Repeats::None).await;
    let whole_feed = server.api().feed().await;

    for (earlier_feed, backup) in backups {
        let setup = Setup::on_sqlite().without("--allow-network");
        restore(&setup.data_dir(), &backup.file).await.ok();
        let copy = setup.start().await;
        let feed = copy.api().list("/v1/webhook-events?type=card.*").await;
        assert!(feed.starts_with(&earlier_feed) && whole_feed.starts_with(&feed));
        let ids = each(&feed, "id");
        for webhook in copy.api().list("/v1/webhooks").await {
            let log = copy.api().list(&format!("/v1/webhooks/{}/deliveries", webhook["id"].text())).await;
            assert!(log.iter().rev().map(|delivery| &delivery["event_id"]).take(ids.len()).eq(&ids));
        }
    }
}

#[tokio::test]
async fn a_generated_key_travels_beside_the_backup_and_all_files_are_private() {
    let (mut server, receiver) = (Setup::on_sqlite().start().await, Receiver::start().await);
    let webhook = server.api().register(&receiver.url()).await;
    server.kill().await;
    let backup = Backup::of(&server).await;
    let key = fs::read_to_string(server.setup().data_dir().join("encryption.key")).unwrap();
    assert!(!String::from_utf8_lossy(&fs::read(&backup.file).unwrap()).contains(key.trim()));

    // A server that was started on the new machine has made a store and a key of its own.
    let mut elsewhere = Setup::on_sqlite().start().await;
    backup.put_back(&mut elsewhere).await;

    elsewhere.api().publish("a").await;
    let request = receiver.request(1).await;
    Verifier::new([webhook.secret.parse().unwrap()]).verify(|name| request.headers.get(name), &request.body).unwrap();
    assert_eq!(contents(backup.folder.path()).len(), 2);
    assert_private(backup.folder.path());
    assert_private(&elsewhere.setup().data_dir());
}

#[tokio::test]
async fn a_given_key_is_in_no_backup_and_must_be_given_again() {
    let mut server = Setup::on_sqlite().start().await;
    let generated = fs::read_to_string(server.setup().data_dir().join("encryption.key")).unwrap();
    server
        .restart_with(|setup| setup.flag("--encryption-key", ENCRYPTION_KEY).also("--encryption-key", generated))
        .await;
    server.api().publish("kept").await;
    let backup = Backup::of(&server).await;
    assert_eq!(contents(backup.folder.path()).len(), 1);

    let setup = Setup::on_sqlite();
    assert!(restore(&setup.data_dir(), &backup.file).await.ok().contains("--encryption-key"));

    assert!(setup.clone().fail_to_start().await.1.contains("the encryption key is missing"));
    let copy = setup.flag("--encryption-key", ENCRYPTION_KEY).start().await;
    assert_eq!(each(&copy.api().feed().await, "type"), ["kept"]);
}

#[tokio::test]
async fn the_replaced_store_is_set_aside_whole() {
    let mut server = Setup::on_sqlite().start().await;
    let (backup, data_dir) = (Backup::of(&server).await, server.setup().data_dir());
    server.api().publish("later").await;

    backup.put_back(&mut server).await;

    assert!(server.api().feed().await.is_empty());
    let aside = contents(&data_dir).into_keys().find(|path| path.is_dir()).unwrap();
    let key = fs::read_to_string(data_dir.join("encryption.key")).unwrap();
    let old = Setup::on_sqlite().flag("--data-dir", aside.display()).flag("--encryption-key", key).start().await;
    assert_eq!(each(&old.api().feed().await, "type"), ["later"]);
}

#[tokio::test]
async fn restored_files_belong_to_the_owner_of_the_folder() {
    let backup = Backup::of(&Setup::on_sqlite().start().await).await;
    let setup = Setup::on_sqlite();
    fs::create_dir(setup.data_dir()).unwrap();
    // Only root can give a folder away, and only root's restore could leave the wrong owner.
    let _ = chown(setup.data_dir(), Some(4321), None);

    restore(&setup.data_dir(), &backup.file).await.ok();

    let owners = Vec::from_iter(contents(&setup.data_dir()).keys().map(|path| path.metadata().unwrap().uid()));
    assert_eq!(owners, [setup.data_dir().metadata().unwrap().uid(); 2]);
}

#[tokio::test]
async fn a_restore_that_refuses_changes_nothing() {
    let mut server = Setup::on_sqlite().start().await;
    let (backup, data_dir) = (Backup::of(&server).await, server.setup().data_dir());
    server.api().publish("later").await;
    restore(&data_dir, &backup.file).await.failed(1, "stop it");
    server.kill().await;
    let before = contents(&data_dir);

    let (whole, file) = (fs::read(&backup.file).unwrap(), backup.folder.path().join("other"));
    restore(&data_dir, &file).await.failed(1, "No such file");
    restore(&data_dir, backup.folder.path()).await.failed(1, "directory");
    let (half, scribbled) = (&whole[..whole.len() / 2], [&whole[..whole.len() - 4096], &[0xff; 4096]].concat());
    for bytes in [b"".as_slice(), b"some notes\n", half, &scribbled] {
        fs::write(&file, bytes).unwrap();
        restore(&data_dir, &file).await.failed(1, "is no Hookstep store or backup");
    }
    let inbox = Inbox::start(&[]).await;
    let mut inbox_files = contents(&inbox.folder.path().join("hookstep-inbox")).into_keys();
    let inbox_file = inbox_files.find(|path| path.extension().is_some_and(|extension| extension == "db")).unwrap();
    restore(&data_dir, &inbox_file).await.failed(1, "is no Hookstep store or backup");
    for (change, cause) in [("PRAGMA user_version = 99", "newer"), ("UPDATE tip SET last_delivery = 1 << 52", "clock")]
    {
        fs::write(&file, &whole).unwrap();
        Connection::open(&file).unwrap().execute_batch(change).unwrap();
        restore(&data_dir, &file).await.failed(1, cause);
    }

    assert!(contents(&data_dir) == before);
    server.start_again().await;
    assert_eq!(each(&server.api().feed().await, "type"), ["later"]);
}

#[tokio::test]
async fn a_backup_overwrites_nothing_and_copies_only_a_store_that_is_served() {
    let server = Setup::on_sqlite().start().await;
    let (backup, data_dir) = (Backup::of(&server).await, server.setup().data_dir());
    let (folder, before) = (backup.folder.path(), contents(backup.folder.path()));

    back_up(&data_dir, &backup.file).await.failed(1, "exists already");
    back_up(&data_dir, &data_dir.join("hookstep.db")).await.failed(1, "exists already");
    back_up(&data_dir, &folder.join("missing/new")).await.failed(1, "No such file");
    back_up(&folder.join("mistyped"), &folder.join("new")).await.failed(1, "no Hookstep store");
    let mut with_postgres = hookstep(&["backup", "--to", "new", "--data-dir"]);
    with_postgres.arg(&data_dir).current_dir(folder).env("HOOKSTEP_DATABASE_URL", "postgres://localhost/hookstep");
    Process::run(&mut with_postgres).await.failed(1, "pg_dump");

    assert!(contents(folder) == before);
}

#[tokio::test]
async fn a_backup_is_no_stream() {
    let server = Setup::on_sqlite().start().await;
    let (folder, data_dir) = (TempDir::new().unwrap(), server.setup().data_dir());

    for arguments in [["backup", "--to", "-"], ["restore", "--from", "-"]] {
        let ended = Process::run(hookstep(&arguments).arg("--data-dir").arg(&data_dir).current_dir(&folder)).await;

        assert_eq!(ended.failed(2, "must name a file").stdout, "");
    }
    assert!(contents(folder.path()).is_empty());
}
