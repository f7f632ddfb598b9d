//! What `--exec` gives a command, and that nothing it starts runs on where it could do harm.

use std::fs;
use std::path::Path;

use nix::sys::signal::Signal;

use crate::harness::{Inbox, SECRET, eventually};

/// Leaves a child in its group, and an orphan in a session of its own. Each writes its id to a file.
const FORK: &str = r#"sh -c 'echo $$ > child; exec sleep 60' &
    (setsid sh -c 'echo $$ > orphan; exec sleep 60' &)
    until test -s child -a -s orphan; do sleep 0.01; done"#;

async fn written(inbox: &Inbox, name: &str) -> String {
    let read = async || fs::read_to_string(inbox.folder.path().join(name)).ok().filter(|text| text.ends_with('\n'));
    eventually(&format!("the file {name}"), read).await.trim().to_owned()
}

/// A zombie exists too.
fn exists(process: &str) -> bool {
    Path::new("/proc").join(process).exists()
}

async fn forked(inbox: &Inbox) -> [String; 2] {
    [written(inbox, "child").await, written(inbox, "orphan").await]
}

#[tokio::test]
async fn a_command_gets_none_of_hooksteps_variables() {
    let variables = [("HOOKSTEP_SECRET", SECRET.to_owned()), ("OF_THE_APPLICATION", "kept".to_owned())];
    let inbox = Inbox::start_with(&["--exec", "env > draft; mv draft env"], &variables).await;
    inbox.deliver("one", "{}").await.expect(204);

    let seen = written(&inbox, "env").await;
    assert!(seen.contains("OF_THE_APPLICATION=kept") && !seen.contains("HOOKSTEP_"));
    inbox.process.logged("the command does not get HOOKSTEP_SECRET").await;
}

#[tokio::test]
async fn all_that_a_failed_command_started_is_gone_when_its_attempt_ends() {
    let inbox = Inbox::start(&["--exec", &format!("{FORK}; exit 3"), "--retry-schedule", "1h"]).await;
    inbox.deliver("one", "{}").await.expect(204);

    assert_eq!(inbox.until("one", "attempts", 1).await["error"], "the command ended with exit status: 3");
    assert_eq!(forked(&inbox).await.map(|process| exists(&process)), [false; 2]);
}

#[tokio::test]
async fn after_a_kill_of_the_inbox_all_that_its_command_started_is_gone_before_the_next_runs() {
    let mut inbox = Inbox::start(&["--exec", &format!("echo $$ > shell; {FORK}; sleep 60")]).await;
    inbox.deliver("one", "{}").await.expect(204);
    assert_eq!(forked(&inbox).await.map(|process| exists(&process)), [true; 2]);

    let count_survivors = "for id in $(cat shell child orphan); do test -e /proc/$id && echo; done | wc -l > survivors";
    inbox.restart_with_only(&["--exec", count_survivors]).await;
    assert_eq!(written(&inbox, "survivors").await, "0");
}

#[tokio::test]
async fn what_a_successful_command_leaves_running_outlives_later_failures_and_not_the_inbox() {
    let command = format!("test $WEBHOOK_ID = one || exit 1; {FORK}");
    let mut inbox = Inbox::start(&["--exec", &command, "--retry-schedule", "1h"]).await;
    for id in ["one", "two"] {
        inbox.deliver(id, "{}").await.expect(204);
    }
    inbox.until("two", "attempts", 1).await;
    let processes = forked(&inbox).await;
    assert!(processes.iter().all(|process| exists(process)));

    inbox.process.signal(Signal::SIGTERM);
    assert!(inbox.process.exit().await.success());
    assert!(!processes.iter().any(|process| exists(process)));
}

/// An orphan that went to PID 1 would stay a zombie wherever that is the inbox.
#[tokio::test]
async fn an_orphan_is_adopted_below_the_inbox_and_collected_when_it_ends() {
    let orphan = "echo $$ > orphan; until test -e done; do sleep 0.01; done";
    let inbox = Inbox::start(&["--exec", &format!("(timeout 60 sh -c '{orphan}' & echo $! > child)")]).await;
    inbox.deliver("one", "{}").await.expect(204);
    inbox.until("one", "status", "handled").await;

    let parent = |process: &str| {
        let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
        status.lines().find_map(|line| line.strip_prefix("PPid:")).unwrap().trim().to_owned()
    };
    let [child, _] = forked(&inbox).await;
    let keeper = parent(&child);
    assert_eq!(parent(&keeper), inbox.process.id().to_string());

    fs::write(inbox.folder.path().join("done"), "").unwrap();
    eventually("both to be collected", async || (!exists(&child) && !exists(&keeper)).then_some(())).await;
}
