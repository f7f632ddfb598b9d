//! What was revoked or rotated after a backup, once that backup is restored.

use std::fs;

use serde_json::json;

use super::scene::{Backup, generate_operator_key, restore};
use crate::delivery::assert_signed;
use crate::harness::{Api, ENCRYPTION_KEY, Json, Postgres, Process, Receiver, Setup, hookstep};

struct Key {
    id: String,
    api: Api,
}

impl Key {
    async fn new(operator: &Api) -> Self {
        let made =
            operator.post("/v1/api-keys", json!({"role": "member", "scopes": ["events:read"]})).await.expect(201);
        Self { id: made["id"].text().to_owned(), api: operator.with_key(made["key"].text()) }
    }

    async fn revoke(&self, operator: &Api) {
        assert_eq!(operator.delete(&format!("/v1/api-keys/{}", self.id)).await.status, 204);
    }

    async fn works(&self) -> bool {
        self.api.get("/v1/webhook-events").await.status == 200
    }
}

#[tokio::test]
async fn revoked_keys_a_replaced_operator_key_and_retired_secrets_stay_so() {
    let (mut server, receiver) = (Setup::on_sqlite().without("--operator-key").start().await, Receiver::start().await);
    let leaked = fs::read_to_string(server.setup().data_dir().join("operator.key")).unwrap();
    let leaked = server.api().with_key(leaked.trim());
    let (kept, revoked) = (Key::new(&leaked).await, Key::new(&leaked).await);
    let webhook = leaked.register(&receiver.url()).await;
    let backup = Backup::of(&server).await;
    revoked.revoke(&leaked).await;
    let rotated = webhook.post("rotate-secret", json!({"overlap_hours": 0})).await.expect(200);
    server.kill().await;
    let operator = server.api().with_key(&generate_operator_key(&server.setup()).await);

    let report = backup.put_back(&mut server).await;

    assert!(kept.works().await && !revoked.works().await);
    assert!(report.contains(&revoked.id) && !report.contains(&kept.id), "{report}");
    leaked.get("/v1/orgs").await.problem(401, "unauthorized");
    operator.publish("a").await;
    assert_signed(&receiver.request(1).await, &[rotated["secret"].text()]);
}

#[tokio::test]
async fn a_key_stays_revoked_across_a_restore_that_went_back_to_before_its_making() {
    let mut server = Setup::on_sqlite().start().await;
    let (api, older) = (server.api(), Backup::of(&server).await);
    let (kept, revoked) = (Key::new(&api).await, Key::new(&api).await);
    let newer = Backup::of(&server).await;
    revoked.revoke(&api).await;

    older.put_back(&mut server).await;
    newer.put_back(&mut server).await;

    assert!(kept.works().await && !revoked.works().await);
}

#[tokio::test]
async fn a_key_that_was_made_after_a_restore_is_not_taken_for_one_that_had_its_number() {
    let mut server = Setup::on_sqlite().start().await;
    let (api, first) = (server.api(), Backup::of(&server).await);
    let revoked = Key::new(&api).await;
    let with_the_revoked = Backup::of(&server).await;
    revoked.revoke(&api).await;
    first.put_back(&mut server).await;
    let live = Key::new(&api).await;

    Backup::of(&server).await.put_back(&mut server).await;
    assert!(live.works().await);

    let folders = fs::read_dir(server.setup().data_dir()).unwrap().map(|entry| entry.unwrap().path());
    folders.filter(|path| path.is_dir()).for_each(|replaced| fs::remove_dir_all(replaced).unwrap());
    with_the_revoked.put_back(&mut server).await;
    assert!(!revoked.works().await);
}

#[tokio::test]
async fn a_standby_that_holds_an_older_copy_takes_the_newer_backups_keys_and_secrets() {
    let (mut server, receiver) = (Setup::on_sqlite().without("--operator-key").start().await, Receiver::start().await);
    let first = fs::read_to_string(server.setup().data_dir().join("operator.key")).unwrap();
    let api = server.api().with_key(first.trim());
    let (webhook, standby) = (api.register(&receiver.url()).await, Setup::on_sqlite().without("--operator-key"));
    restore(&standby.data_dir(), &Backup::of(&server).await.file).await.ok();
    let (key, rotated) = (Key::new(&api).await, webhook.post("rotate-secret", json!({"overlap_hours": 0})).await);
    server.kill().await;
    let second = generate_operator_key(&server.setup()).await;

    restore(&standby.data_dir(), &Backup::of(&server).await.file).await.ok();

    server.restart_with(|_| standby).await;
    assert!(key.works().await);
    server.api().with_key(&second).publish("a").await;
    assert_signed(&receiver.request(1).await, &[rotated.expect(200)["secret"].text()]);
}

#[tokio::test]
async fn a_rotated_secret_crosses_a_change_of_the_encryption_key_if_both_keys_are_given() {
    let (mut server, receiver) = (Setup::on_sqlite().start().await, Receiver::start().await);
    let (setup, webhook) = (server.setup(), server.api().register(&receiver.url()).await);
    let generated = fs::read_to_string(setup.data_dir().join("encryption.key")).unwrap();
    let backup = Backup::of(&server).await;
    let rotated = webhook.post("rotate-secret", json!({"overlap_hours": 0})).await.expect(200);
    server.restart_with(|it| it.flag("--encryption-key", ENCRYPTION_KEY).also("--encryption-key", generated)).await;
    server.kill().await;
    let mut restore = hookstep(&["restore", "--data-dir"]);
    restore.arg(setup.data_dir()).arg("--from").arg(&backup.file);

    assert!(Process::run(&mut restore).await.ok().contains(&webhook.id));
    assert!(!Process::run(restore.env("HOOKSTEP_ENCRYPTION_KEY", ENCRYPTION_KEY)).await.ok().contains(&webhook.id));

    server.restart_with(|_| setup).await;
    server.api().publish("a").await;
    assert_signed(&receiver.request(1).await, &[rotated["secret"].text()]);
}

#[tokio::test]
async fn the_live_keys_are_listed_if_the_replaced_store_is_missing_damaged_or_another() {
    let mut server = Setup::on_sqlite().start().await;
    let (key, backup) = (Key::new(&server.api()).await, Backup::of(&server).await);
    let mut another = Setup::on_sqlite().start().await;
    Key::new(&another.api()).await.revoke(&another.api()).await;
    another.kill().await;
    server.terminate().await;
    fs::write(server.setup().data_dir().join("hookstep.db"), [0xff; 8192]).unwrap();

    for setup in [Setup::on_sqlite(), server.setup(), another.setup()] {
        let restored = restore(&setup.data_dir(), &backup.file).await;

        assert!(restored.ok().split_once("are live").unwrap().1.contains(&key.id), "{restored:?}");
        server.restart_with(|_| setup).await;
        assert!(key.works().await);
    }
}

#[tokio::test]
async fn the_live_keys_of_a_restored_database_are_listed() {
    let postgres = Postgres::start();
    let mut server = Setup::on_postgres(postgres.database()).start().await;
    let (key, backup) = (Key::new(&server.api()).await, Backup::of(&server).await);
    key.revoke(&server.api()).await;

    let report = backup.put_back(&mut server).await;

    assert!(report.split_once("are live").unwrap().1.contains(&key.id), "{report}");
}

#[tokio::test]
async fn a_deleted_source_stays_deleted() {
    let mut server = Setup::on_sqlite().start().await;
    let api = server.api();
    let add = async |name| api.post("/v1/sources", json!({"name": name, "provider": "github"})).await.expect(201);
    let (kept, deleted, backup) = (add("kept").await, add("deleted").await, Backup::of(&server).await);
    api.delete(&format!("/v1/sources/{}", deleted["id"].text())).await.expect(204);

    backup.put_back(&mut server).await;

    assert_eq!(crate::harness::each(&api.list("/v1/sources").await, "id"), [kept["id"].clone()]);
}
