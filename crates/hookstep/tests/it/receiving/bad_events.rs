//! One bad event holds up only its object, and after `--max-attempts` nothing.

use std::time::Duration;

use hookstep_protocol::Verifier;
use serde_json::json;
use tokio::net::TcpSocket;

use crate::harness::{Answer, Inbox, Json, Process, Receiver, SECRET, each, hookstep};

fn ids(application: &Receiver) -> Vec<String> {
    application.requests().iter().map(|request| request.header("webhook-id").into()).collect()
}

async fn rejecting_bad(flags: &[&str]) -> (Receiver, Inbox) {
    let application = Receiver::start().await;
    application.answer_with(|request| match request.header("webhook-id").starts_with("bad") {
        true => Answer::status(500).body("no such \u{1b}column"),
        false => 204.into(),
    });
    let inbox = Inbox::start(&[&["--forward-to", &application.url()], flags].concat()).await;
    (application, inbox)
}

#[tokio::test]
async fn under_order_by_object_it_holds_up_only_its_object_through_a_kill_and_changes_of_ordering() {
    let (application, mut inbox) = rejecting_bad(&["--ordering", "object", "--retry-schedule", "1h"]).await;
    for (id, card) in [("bad", "a"), ("a2", "a"), ("b1", "b")] {
        inbox.deliver_about(id, card).await;
    }
    inbox.until("b1", "status", "handled").await;
    assert!(!inbox.until("bad", "attempts", 1).await["next_attempt_at"].is_null());
    inbox.restart(&[]).await;
    inbox.deliver_about("a3", "a").await;
    inbox.deliver_about("b2", "b").await;
    inbox.until("b2", "status", "handled").await;
    assert_eq!(ids(&application)[2..], ["b2"]);

    inbox.restart_with_only(&["--forward-to", &application.url(), "--retry-schedule", "1h"]).await;
    inbox.until("bad", "attempts", 2).await;
    inbox.deliver_about("b3", "b").await;
    inbox.command(&["skip", "bad"]).await.ok();
    inbox.until("b3", "status", "handled").await;
    assert_eq!(ids(&application)[3..], ["bad", "a2", "a3", "b3"]);
}

#[tokio::test]
async fn events_about_different_objects_are_in_flight_together_also_for_a_command() {
    // Each command waits until all three have started.
    let command = r#"touch "$WEBHOOK_ID.ran"; until [ "$(ls *.ran | wc -l)" -ge 3 ]; do sleep 0.01; done"#;
    let inbox = Inbox::start(&["--exec", command, "--max-in-flight", "3"]).await;
    for card in ["a", "b", "c"] {
        inbox.deliver_about(card, card).await;
    }
    inbox.until_status("all three to be handled", |status| status["counts"]["handled"] == 3).await;
    assert_eq!(each(&inbox.list().await, "attempts"), [1; 3]);
}

#[tokio::test]
async fn after_max_attempts_it_is_failed_with_each_answer_kept_and_the_rest_move() {
    let (application, inbox) = rejecting_bad(&["--max-attempts", "3", "--retry-schedule", "1ms"]).await;
    inbox.deliver_about("bad", "a").await;
    inbox.deliver_about("good", "a").await;
    inbox.until("good", "status", "handled").await;

    let shown = inbox.json(&["show", "bad"]).await;
    assert_eq!(
        (shown["status"].text(), shown["source"].text(), shown["body"]["id"].text()),
        ("failed", "delivery", "bad")
    );
    assert_eq!(each(shown["attempt_log"].items(), "output"), ["no such \u{1b}column"; 3]);
    let text = inbox.command(&["show", "bad"]).await;
    assert!(text.ok().contains("| no such  column") && text.ok().contains("card:a"), "{text:?}");
    assert!(!inbox.process.stderr().contains("column"));

    inbox.command(&["retry", "bad"]).await.ok();
    assert_eq!(inbox.until("bad", "attempts", 6).await["status"], "failed");
    assert_eq!(application.count(), 7);
}

#[tokio::test]
async fn the_end_of_a_commands_standard_error_is_kept_and_passed_on() {
    let command = "head -c 9000 /dev/zero | tr '\\0' x >&2; echo the end >&2; exit 3";
    let inbox = Inbox::start(&["--exec", command, "--max-attempts", "1"]).await;
    inbox.deliver_about("one", "a").await;
    inbox.until("one", "status", "failed").await;

    let output = inbox.json(&["show", "one"]).await["attempt_log"][0]["output"].clone();
    assert!(output.text().ends_with("xthe end\n") && output.text().len() == 4096);
    inbox.process.logged("xthe end").await;
}

#[tokio::test]
async fn refused_connections_do_not_count_and_are_tried_again_soon_whatever_the_schedule() {
    // Bound and not listening, so that it refuses and no other test gets the port.
    let port = TcpSocket::new_v4().unwrap();
    port.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", port.local_addr().unwrap());
    let inbox = Inbox::start(&["--forward-to", &url, "--max-attempts", "1", "--retry-schedule", "1h"]).await;
    inbox.deliver_about("one", "a").await;

    assert_eq!(inbox.until("one", "attempts", 2).await["status"], "pending");
}

#[tokio::test]
async fn ten_failures_make_it_probe_and_probes_do_not_count() {
    let flags = ["--ordering", "none", "--max-in-flight", "1", "--max-attempts", "2", "--retry-schedule", "1h"];
    let (application, inbox) = rejecting_bad(&flags).await;
    for number in 1..=11 {
        inbox.deliver_about(&format!("bad{number}"), "a").await;
    }
    inbox.until("bad11", "attempts", 1).await;
    assert_eq!(inbox.json(&["status"]).await["probing"], true);

    inbox.deliver_about("good", "a").await;
    inbox.until("good", "status", "handled").await;
    inbox.command(&["retry", "bad11"]).await.ok();
    assert_eq!(inbox.until("bad11", "attempts", 2).await["status"], "pending");
    assert_eq!(application.count(), 13);
}

#[tokio::test]
async fn the_applications_retry_after_is_obeyed() {
    let (application, inbox) = rejecting_bad(&["--retry-schedule", "1ms"]).await;
    application.script([Answer::status(429).header("Retry-After", "1")]);
    inbox.deliver_about("one", "a").await;

    let requests = application.wait_for(2).await;
    assert!(requests[1].at - requests[0].at >= Duration::from_secs(1));
}

#[tokio::test]
async fn a_request_for_rest_outlasts_the_events_last_attempt() {
    let (application, inbox) = rejecting_bad(&["--max-attempts", "1"]).await;
    application.script([Answer::status(503).header("Retry-After", "1")]);
    inbox.deliver_about("one", "a").await;
    inbox.deliver_about("two", "a").await;

    let requests = application.wait_for(2).await;
    assert!(requests[1].at - requests[0].at >= Duration::from_secs(1));
}

#[tokio::test]
async fn the_retry_after_of_a_rejection_holds_up_only_its_object() {
    let (application, inbox) = rejecting_bad(&["--ordering", "object", "--retry-schedule", "1ms"]).await;
    application.script([Answer::status(500).header("Retry-After", "3600")]);
    inbox.deliver_about("one", "a").await;
    inbox.until("one", "attempts", 1).await;
    inbox.deliver_about("two", "b").await;

    inbox.until("two", "status", "handled").await;
    assert_eq!(ids(&application), ["one", "two"]);
}

#[tokio::test]
async fn the_application_may_have_a_secret_and_headers_of_its_own() {
    let own = "whsec_b25seSB0aGUgaW5ib3ggYW5kIHRoZSBhcHAga25vdyBpdA==";
    let (application, inbox) =
        rejecting_bad(&["--forward-secret", own, "--forward-header", "Authorization: a, b"]).await;
    inbox.deliver("one", json!({})).await.expect(204);

    let request = application.request(1).await;
    let verifies = |secret: &str| {
        Verifier::new([secret.parse().unwrap()]).verify(|name| request.headers.get(name), &request.body).is_ok()
    };
    assert_eq!((verifies(own), verifies(SECRET), request.header("authorization")), (true, false, "a, b"));
}

#[tokio::test]
async fn wrong_flags_are_named_and_make_no_folder() {
    let folder = tempfile::tempdir().unwrap();
    for (flags, words) in [
        ("--ordering strict --max-in-flight 2", "--max-in-flight 1"),
        ("--ordering fifo", "strict, object or none"),
        ("--fetch-data", "--feed-url"),
        ("--forward-header A:b", "--forward-to"),
        ("--forward-to http://127.0.0.1:9 --forward-header webhook-id:b", "cannot be set"),
    ] {
        let mut receive = hookstep(&["receive", "--listen", "127.0.0.1:0", "--secret", SECRET]);
        Process::run(receive.args(flags.split(' ')).current_dir(&folder)).await.failed(2, words);
    }
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 0);
}
