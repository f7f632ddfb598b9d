//! What receivers see when the server is killed or stopped, and started again.

use std::cell::RefCell;

use nix::sys::signal::Signal;
use serde_json::Value;

use super::scene::{Scene, attempts, patient};
use crate::harness::{Received, each, eventually};

const STOPS: usize = 3;

/// Stops the server with `signal`, again and again, while publishers and four lines are busy. Asserts that every
/// receiver gets the whole feed in order, and returns the most repeats that one of them saw.
async fn most_repeats_under_load(signal: Signal) -> usize {
    let mut scene = Scene::start().await;
    let mut others = Vec::new();
    for _ in 0..3 {
        others.push(scene.subscribe(&["*"]).await);
    }
    let accepted = RefCell::new(Vec::new());

    for _ in 0..STOPS {
        let publisher = async |batch| {
            for _ in 0..40 {
                let events = scene.publish(batch).await;
                accepted.borrow_mut().extend(each(&events, "id"));
            }
            std::future::pending::<()>().await;
        };
        tokio::select! {
            _ = async { tokio::join!(publisher(1), publisher(2), publisher(3)) } => {}
            _ = scene.receiver.wait_for(scene.receiver.requests().len() + 25) => {}
        }
        scene.server.signal(signal);
        assert_eq!(scene.server.exit().await.success(), signal == Signal::SIGTERM);
        scene.server.restart().await;
    }

    let stored = each(&scene.api.feed().await, "id");
    assert!(accepted.take().iter().all(|id| stored.contains(id)), "an accepted event is not in the feed");
    others.push((scene.receiver, scene.webhook));
    let mut most_repeats = 0;
    for (receiver, webhook) in others {
        webhook.until("pending", 0).await;
        let mut bodies: Vec<Value> = receiver.requests().iter().map(Received::json).collect();
        most_repeats = most_repeats.max(bodies.len().saturating_sub(stored.len()));
        bodies.dedup();
        assert_eq!(each(&bodies, "id"), stored);
        assert_eq!(each(&bodies, "sequence"), Vec::from_iter(1..=stored.len()));
    }
    most_repeats
}

#[tokio::test]
async fn a_kill_under_load_loses_nothing_and_repeats_at_most_one_delivery_a_webhook() {
    assert!(most_repeats_under_load(Signal::SIGKILL).await <= STOPS);
}

#[tokio::test]
async fn a_planned_restart_under_load_repeats_nothing() {
    assert_eq!(most_repeats_under_load(Signal::SIGTERM).await, 0);
}

#[tokio::test]
async fn a_kill_repeats_the_delivery_in_flight_and_none_before_it() {
    let mut scene = Scene::start().await;
    scene.receiver.script([200, 200]);
    let _never_released = scene.hold_next(200);
    scene.publish(4).await;
    let cut_off = scene.receiver.request(3).await;

    scene.server.restart().await;

    scene.webhook.until("pending", 0).await;
    assert_eq!(scene.sequences(), [1, 2, 3, 3, 4]);
    assert_eq!(scene.receiver.request(4).await.header("x-kb-delivery"), cut_off.header("x-kb-delivery"));
}

#[tokio::test]
async fn a_planned_stop_waits_for_the_attempt_in_flight_and_records_it() {
    let mut scene = Scene::start().await;
    let release = scene.hold_next(200);
    scene.publish(2).await;
    scene.receiver.wait_for(1).await;

    scene.server.signal(Signal::SIGTERM);
    eventually("the server to begin stopping", async || {
        let ready = scene.api.try_send("GET", "/readyz", "").await.is_ok_and(|reply| reply.status == 200);
        (!ready).then_some(())
    })
    .await;
    release();

    assert!(scene.server.exit().await.success());
    scene.server.restart().await;
    scene.webhook.until("pending", 0).await;
    assert_eq!(scene.sequences(), [1, 2]);
    assert_eq!(attempts(&scene.delivery(1).await, "status_code"), [200]);
}

#[tokio::test]
async fn a_waiting_retry_keeps_its_time_and_its_count_across_a_kill() {
    let mut scene = Scene::start().await;
    let waiting = scene.attempt_answered(500).await;

    scene.server.restart().await;
    scene.settle().await;

    assert_eq!(scene.delivery(1).await, waiting);
    assert_eq!(scene.webhook.get().await["consecutive_failures"], 1);
    assert_eq!(scene.sequences(), [1]);
}

#[tokio::test]
async fn a_retry_scheduled_before_a_kill_comes_by_itself_after_it() {
    let mut scene = Scene::with(patient().flag("--retry-schedule", "1s")).await;
    scene.attempt_answered(500).await;

    scene.server.restart().await;

    assert_eq!(attempts(&scene.webhook.until_delivery(1, "succeeded").await, "status_code"), [500, 200]);
}
