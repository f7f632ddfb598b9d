//! An inbox under a wall clock that leaps.

use nix::sys::signal::Signal;

use crate::harness::{Clock, Inbox, Receiver, each, eventually};

async fn waiting_for_a_retry(clock: &Clock, application: &Receiver) -> Inbox {
    application.script([500]);
    let flags = ["--forward-to", &application.url(), "--retry-schedule", "1500ms"];
    let inbox = Inbox::start_with(&flags, &clock.variables()).await;
    inbox.deliver("one", "{}").await.expect(204);
    inbox.until("one", "attempts", 1).await;
    inbox
}

#[tokio::test]
async fn a_clock_that_is_set_back_lengthens_no_wait() {
    let (clock, application) = (Clock::new(), Receiver::start().await);
    let inbox = waiting_for_a_retry(&clock, &application).await;
    clock.shift(-2 * Clock::HOUR);
    inbox.until("one", "status", "handled").await;
}

#[tokio::test]
async fn nor_does_one_that_is_set_back_across_a_restart() {
    let (clock, application) = (Clock::new(), Receiver::start().await);
    let mut inbox = waiting_for_a_retry(&clock, &application).await;
    inbox.kill().await;
    clock.shift(-365 * Clock::DAY);
    inbox.restart_with_only(&["--retry-schedule", "1h"]).await;
    inbox.until("one", "status", "handled").await;
}

#[tokio::test]
async fn a_leap_of_a_year_prunes_nothing_until_the_inbox_has_run_on_it_for_a_day() {
    let clock = Clock::new();
    let mut inbox = Inbox::start_with(&[], &clock.variables()).await;
    inbox.deliver("one", "{}").await.expect(204);
    inbox.until("one", "status", "handled").await;
    clock.shift(365 * Clock::DAY);

    // The end of an event that is old by either time shows that pruning has run.
    let old =
        "INSERT INTO events (id, type, source, stale, received_at, status) VALUES ('old', '', '', 0, 0, 'handled')";
    inbox.alter(old).await;
    inbox.restart(&[]).await;
    inbox.process.logged("the clock has leapt").await;
    eventually("the pruning", async || (inbox.list().await.len() < 2).then_some(())).await;
    assert_eq!(each(&inbox.list().await, "id"), ["one"]);

    inbox.process.signal(Signal::SIGTERM);
    assert!(inbox.process.exit().await.success());
    inbox.alter("UPDATE inbox SET trusted_time = json_replace(trusted_time, '$.leap.run.secs', 24 * 3600)").await;
    inbox.restart(&[]).await;
    eventually("the event to be pruned", async || inbox.list().await.is_empty().then_some(())).await;
}
