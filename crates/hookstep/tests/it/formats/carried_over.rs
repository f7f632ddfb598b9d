//! What a store of format 1 may hold, and the present rules would not have let in.

use std::fs;

use serde_json::json;

use super::fixture;
use crate::harness::{ENCRYPTION_KEY, Json, Server, Setup};
use crate::notices::{ADA, MailServer, SENDER};

/// Changes the fixture, and starts on it. Its webhooks are paused, since their receiver is long gone.
async fn start_after(sql: &str, setup: Setup) -> Server {
    let setup = setup.flag("--encryption-key", ENCRYPTION_KEY).flag("--retention", "18000d");
    let database = setup.data_dir().join("hookstep.db");
    fs::create_dir(setup.data_dir()).unwrap();
    fs::copy(fixture("sqlite.db"), &database).unwrap();
    rusqlite::Connection::open(database)
        .unwrap()
        .execute_batch(&format!("UPDATE lines SET status = 1; {sql}"))
        .unwrap();
    setup.flag("--max-pending-age", "18000d").start().await
}

#[tokio::test]
async fn stored_notices_and_queued_mail_show_only_the_origin() {
    let mail = MailServer::start();
    let setup = Setup::on_sqlite().flag("--smtp-url", format!("smtp://{}", mail.address())).flag("--mail-from", SENDER);
    let sql = format!(
        r#"UPDATE events SET type = 'webhook.paused', data = CAST('{{"url":"https://example.com/T0PSECRET?a"}}' AS BLOB);
        UPDATE orgs SET admin_emails = '["{ADA}"]';
        INSERT INTO mail (webhook, notice, raised_at, last_answer, due_at)
        VALUES (1, 2, unixepoch() * 1000000, CAST('Cannot POST /hook/pending' AS BLOB), 0);"#
    );

    let server = start_after(&sql, setup).await;

    assert_eq!(server.api().in_org("acme").feed().await[0]["data"], json!({"url": "https://example.com"}));
    let letter = &mail.letters(ADA, 1).await[0];
    letter.assert_line("Last error: Cannot POST …");
    assert!(!format!("{letter:?}").contains("/hook/"), "{letter:?}");
}

#[tokio::test]
async fn a_filter_that_would_be_refused_still_opens() {
    let filter = json!({"/type": ["card.*"], "/object": [7]});

    let server = start_after(&format!("UPDATE webhooks SET filter = '{filter}'"), Setup::on_sqlite()).await;

    let api = server.api().in_org("acme");
    api.publish("card.other").await;
    let webhook = api.list("/v1/webhooks").await.remove(0);
    let changed = api.patch(&format!("/v1/webhooks/{}", webhook["id"].text()), json!({"description": "a"})).await;
    assert_eq!(changed.expect(200)["filter"], filter);
}

#[tokio::test]
async fn only_the_first_starts_organisation_is_implied() {
    let first = start_after("DELETE FROM orgs WHERE key = 2", Setup::on_sqlite()).await;
    let customer = start_after("DELETE FROM orgs WHERE key = 1; UPDATE orgs SET id = 1", Setup::on_sqlite()).await;

    assert_eq!(first.api().publish("a").await["org_id"], 1);
    customer.api().post("/v1/events", json!({"type": "a"})).await.invalid("X-Org-Id");
}
