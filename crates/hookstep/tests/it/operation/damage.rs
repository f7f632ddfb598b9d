//! What `backup` and a start say of a damaged SQLite store.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use tempfile::TempDir;

use super::scene::{Backup, back_up, names_in, restore};
use crate::harness::{Receiver, Server, Setup, each};

/// A stopped server with two pending deliveries, a backup of that, and the path of its database.
async fn stopped() -> (Server, Backup, PathBuf) {
    let (mut server, receiver) = (Setup::on_sqlite().start().await, Receiver::start().await);
    server.api().register(&receiver.url()).await.pause().await;
    server.api().publish_batch(&["a", "b"]).await;
    let backup = Backup::of(&server).await;
    server.terminate().await;
    let database = server.setup().data_dir().join("hookstep.db");
    (server, backup, database)
}

fn scribble_over(database: &Path, table: &str) {
    let select = "SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size WHERE name = ?1";
    let at: u32 = Connection::open(database).unwrap().query_row(select, [table], |row| row.get(0)).unwrap();
    File::options().write(true).open(database).unwrap().write_all_at(&[0xff; 64], at.into()).unwrap();
}

#[tokio::test]
async fn a_backup_names_a_damaged_or_missing_row_and_is_kept() {
    let (server, _, database) = stopped().await;
    let whole = fs::read(&database).unwrap();

    for (damage, words) in [
        ("UPDATE events SET data = x'ff' WHERE type = 'b'", "the row of `events` with created_at"),
        ("UPDATE webhooks SET filter = '{'", "the row of `webhooks` with key 1"),
        ("UPDATE orgs SET admin_emails = ''", "the row of `orgs` with key 1"),
        ("DELETE FROM events WHERE type = 'a'", "lacks the row of `events`"),
        ("DELETE FROM deliveries WHERE sequence = 2", "lacks a row of `deliveries`"),
    ] {
        let folder = TempDir::new().unwrap();
        let file = folder.path().join("backup.db");
        for log in ["db-wal", "db-shm"] {
            let _ = fs::remove_file(database.with_extension(log));
        }
        fs::write(&database, &whole).unwrap();
        Connection::open(&database).unwrap().execute_batch(damage).unwrap();

        back_up(&server.setup().data_dir(), &file).await.failed(1, words).failed(1, database.to_str().unwrap());

        assert_eq!(names_in(folder.path()), ["backup.db", "backup.db.key"]);
    }
}

#[tokio::test]
async fn a_backup_that_meets_a_damaged_page_names_the_file_and_leaves_nothing() {
    let ((server, _, database), folder) = (stopped().await, TempDir::new().unwrap());
    scribble_over(&database, "events");

    let ended = back_up(&server.setup().data_dir(), &folder.path().join("backup.db")).await;

    ended.failed(1, database.to_str().unwrap()).failed(1, "is damaged").failed(1, "`hookstep restore`");
    assert_eq!(names_in(folder.path()), [""; 0]);
}

#[tokio::test]
async fn a_store_too_damaged_to_start_names_its_file_and_a_way_out_that_works() {
    let (mut server, backup, database) = stopped().await;
    let damages: [&dyn Fn(); 5] = [
        &|| fs::write(&database, [0xff; 8192]).unwrap(),
        &|| fs::write(&database, "").unwrap(),
        &|| scribble_over(&database, "settings"),
        &|| scribble_over(&database, "lines"),
        &|| Connection::open(&database).unwrap().execute_batch("DELETE FROM tip").unwrap(),
    ];

    for damage in damages {
        damage();
        let (code, stderr) = server.setup().fail_to_start().await;
        assert!(code == 1 && stderr.contains(database.to_str().unwrap()), "exited with {code}: {stderr}");
        assert!(stderr.contains("damaged") && stderr.contains("`hookstep restore`"), "{stderr}");

        restore(&server.setup().data_dir(), &backup.file).await.ok();
        server.start_again().await;
        assert_eq!(each(&server.api().feed().await, "type"), ["a", "b"]);
        server.terminate().await;
    }
}
