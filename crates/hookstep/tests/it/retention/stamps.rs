//! `created_at` after the clock has been ahead.

use serde_json::{Value, json};

use super::rows::execute;
use crate::harness::{Api, Clock, Json, Server, Setup, each, eventually};

const YEAR: i64 = 365 * Clock::DAY;
/// From docs/retention.md.
const WAY_OUT: &str = "UPDATE feeds SET last_event_at = coalesce((SELECT max(created_at) FROM events WHERE org = feeds.org), purged_through)
WHERE org = (SELECT key FROM orgs WHERE id = 1);";

fn is_true(event: &Value) -> bool {
    event["created_at"].time().duration_since(jiff::Timestamp::now()).as_secs().abs() < 600
}

/// Organisation 1 publishes so many events while the clock is a year ahead.
async fn after_a_leap(clock: &Clock, thousands: usize) -> (Server, Api, Value) {
    let server = Setup::new().on_clock(clock).start().await;
    let api = server.api().in_org(1);
    clock.shift(YEAR);
    for _ in 0..thousands {
        api.publish_batch(&["ahead"; 1000]).await;
    }
    let ahead = api.publish("ahead").await;
    clock.shift(0);
    (server, api, ahead)
}

async fn seconds_ahead(api: &Api) -> i64 {
    let metrics = api.get("/metrics").await;
    metrics
        .text()
        .lines()
        .find_map(|line| line.strip_prefix("hookstep_stamps_ahead_seconds "))
        .unwrap()
        .parse()
        .unwrap()
}

#[tokio::test]
async fn organisations_that_published_nothing_meanwhile_get_true_stamps() {
    // With nine thousand, the indexes of SQLite's store reach past the true time.
    for thousands in [0, 9] {
        let clock = Clock::new();
        let (mut server, api, ahead) = after_a_leap(&clock, thousands).await;
        let (quiet, other) = (api.create_org("quiet").await, api.create_org("other").await);

        let (mut events, others) = tokio::join!(quiet.publish_batch(&["a"; 50]), other.publish_batch(&["a"; 50]));
        server.restart().await;
        events.push(quiet.publish("b").await);

        assert!(events.iter().chain(&others).all(is_true), "{events:?}");
        assert_eq!(each(&quiet.feed().await, "id"), each(&events, "id"));
        assert_eq!(each(&quiet.list("/v1/webhook-events?type=b").await, "id"), [events[50]["id"].clone()]);
        assert_eq!(each(&other.feed().await, "id"), each(&others, "id"));
        assert!(api.publish("later").await["created_at"].time() > ahead["created_at"].time());
    }
}

#[tokio::test]
async fn the_log_and_a_metric_tell_of_the_others_and_the_manuals_way_out_works() {
    assert!(include_str!("../../../../../docs/retention.md").contains(WAY_OUT));
    let clock = Clock::new();
    let (mut server, api, ahead) = after_a_leap(&clock, 0).await;
    server.restart().await;

    assert!(server.process.logged("stamps are ahead").await.contains("orgs=\"1\""));
    eventually("the metric", async || (seconds_ahead(&api).await > YEAR - Clock::HOUR).then_some(())).await;

    api.post("/v1/events/erase", json!({"event_id": ahead["id"]})).await.expect(200);
    server.terminate().await;
    execute(&server.setup(), WAY_OUT);
    server.restart().await;

    let event = api.publish("later").await;
    assert!(is_true(&event), "{event}");
    assert_eq!((each(&api.feed().await, "id"), seconds_ahead(&api).await), (vec![event["id"].clone()], 0));
}
