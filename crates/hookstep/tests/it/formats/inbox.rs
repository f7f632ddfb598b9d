//! An inbox with one event handled, one failing and one behind that.

use std::fs;

use hookstep_protocol::Verifier;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::fixture;
use crate::harness::{Answer, Inbox, Receiver, SECRET};

fn event(id: &str, day: u8) -> Value {
    let (object, created_at) = (json!({"type": "card", "id": "c1"}), format!("2026-01-0{day}T00:00:00Z"));
    json!({"id": id, "type": "card.updated", "org_id": 1, "object": object, "created_at": created_at, "data": "Zoë"})
}

#[tokio::test]
#[ignore = "rewrites the fixture"]
async fn make_fixture() {
    let mut inbox = Inbox::start(&["--exec", r#"test "$WEBHOOK_ID" = handled"#, "--retry-schedule", "100ms"]).await;
    for (id, day) in [("handled", 1), ("failing", 2), ("waiting", 4)] {
        inbox.deliver(id, event(id, day)).await.expect(204);
    }
    inbox.process.logged("failing").await;

    inbox.process.signal(Signal::SIGTERM);
    assert!(inbox.process.exit().await.success());
    fs::copy(inbox.folder.path().join("hookstep-inbox/inbox.db"), fixture("inbox.db")).unwrap();
}

#[tokio::test]
async fn an_inbox_of_format_1_opens_and_hands_on_what_it_holds() {
    let (mut inbox, application) = (Inbox::start(&[]).await, Receiver::start().await);
    inbox.process.kill().await;
    let folder = inbox.folder.path().join("hookstep-inbox");
    fs::remove_dir_all(&folder).and_then(|()| fs::create_dir(&folder)).unwrap();
    fs::copy(fixture("inbox.db"), folder.join("inbox.db")).unwrap();
    // Only a pending event is remembered whatever its age, so these stay pending until the inbox has been asked.
    let (answer, gate) = Answer::status(200).held();
    application.always(answer);

    inbox.restart(&["--forward-to", &application.url()]).await;
    for (id, day) in [("waiting", 4), ("late", 3)] {
        inbox.deliver(id, event(id, day)).await.expect(204);
    }
    gate.open();

    let handed = application.wait_for(3).await;
    let bodies = Vec::from_iter(handed.iter().map(|request| request.json()));
    assert_eq!(bodies, [event("failing", 2), event("waiting", 4), event("late", 3)]);
    assert_eq!(handed[2].header("x-kb-stale"), "true");
    let verifier = Verifier::new(vec![SECRET.parse().unwrap()]);
    for request in &handed {
        verifier.verify(|name| request.headers.get(name), &request.body).unwrap();
    }
}
