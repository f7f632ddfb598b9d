//! `hookstep inbox status` and `backup`, health and metrics.

use std::os::unix::fs::PermissionsExt;

use tokio::sync::watch;

use crate::harness::{Api, Inbox, Json, each};

#[tokio::test]
async fn status_says_what_is_wrong_and_which_command_mends_it() {
    let inbox = Inbox::start(&["--exec", "test -e mended", "--retry-schedule", "1h", "--max-attempts", "2"]).await;
    assert!(inbox.command(&["status"]).await.ok().ends_with("All is well.\n"));
    inbox.deliver_about("it's; bad", "a").await;
    inbox.until("it's; bad", "attempts", 1).await;
    let status = inbox.json(&["status"]).await;
    assert!(status["ok"] == true && status["oldest_pending"]["error"].text().contains("exit status: 1"));
    assert!(status["last_delivery_at"].time() >= status["oldest_pending"]["received_at"].time());

    let late = inbox.command(&["status", "--max-age", "1ms"]).await;
    let printed = &late.failed(1, "needs attention").stdout;
    assert!(printed.contains("waited too long") && printed.contains("Since 20"), "{printed}");
    assert!(printed.contains(r#"`hookstep inbox retry "it's; bad" --data-dir ./hookstep-inbox`"#), "{printed}");

    inbox.command(&["retry", "it's; bad"]).await.ok();
    inbox.until("it's; bad", "status", "failed").await;
    assert!(inbox.command(&["status"]).await.failed(1, "needs attention").stdout.contains("replay --status failed"));
    std::fs::write(inbox.folder.path().join("mended"), "").unwrap();
    inbox.command(&["replay", "--status", "failed"]).await.ok();
    inbox.until_status("all to be well", |status| status["ok"] == true && status["counts"]["handled"] == 1).await;
    inbox.command(&["status", "--data-dir", "elsewhere"]).await.failed(1, "no inbox in elsewhere");
}

#[tokio::test]
async fn a_backup_beside_a_running_inbox_opens_with_its_ids_and_its_backlog() {
    let mut inbox = Inbox::start(&["--exec", r#"test "$WEBHOOK_ID" = done"#, "--retry-schedule", "1ms"]).await;
    inbox.deliver_about("done", "a").await;
    inbox.deliver_about("waiting", "a").await;
    inbox.until("done", "status", "handled").await;

    inbox.command(&["backup", "--to", "copies/one"]).await.ok();
    inbox.command(&["backup", "--to", "copies/one"]).await.failed(1, "holds an inbox already");
    let copy = inbox.folder.path().join("copies/one/inbox.db");
    assert_eq!(copy.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    inbox.restart_with_only(&["--data-dir", "copies/one"]).await;
    inbox.deliver_about("done", "a").await;
    inbox.deliver_about("new", "a").await;
    assert_eq!(each(&inbox.printed(2).await, "id"), ["waiting", "new"]);
}

#[tokio::test]
async fn it_answers_healthz_and_serves_metrics_only_at_their_own_address() {
    let inbox = Inbox::start(&["--metrics-listen", "127.0.0.1:0", "--exec", "false", "--max-attempts", "1"]).await;
    assert_eq!([inbox.client().get("/healthz").await.status, inbox.client().get("/metrics").await.status], [200, 405]);
    inbox.signing("one", b"{}", 0).send("POST", "/healthz", "{}").await.expect(204);
    inbox.until("one", "status", "failed").await;

    let line = inbox.process.logged("metrics are at").await;
    let address = line.split("http://").nth(1).unwrap().split('/').next().unwrap().parse().unwrap();
    let (_kept, address) = watch::channel(address);
    let metrics = Api::new(address).get("/metrics").await;
    assert!(metrics.text().contains("hookstep_inbox_events{status=\"failed\"} 1\n"), "{metrics}");
}
