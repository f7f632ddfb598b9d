//! What the feed lists, and its filters.

use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::harness::{Api, Json, Receiver, Server, each};

async fn types(api: &Api, query: &str) -> Vec<Value> {
    each(&api.list(&format!("/v1/webhook-events?{query}")).await, "type")
}

#[tokio::test]
async fn an_event_in_the_feed_is_its_delivery_without_sequence_payload_and_test() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let acme = server.api().create_org("acme").await;
    acme.register(&receiver.url()).await;
    let body = json!({"type": "card.verified", "object": {"type": "card", "id": "c1"}, "data": {"last4": "4242"}});
    let event = acme.publish_with(body).await;

    let mut expected = receiver.request(1).await.json();
    expected.as_object_mut().unwrap().retain(|member, _| !["sequence", "payload", "test"].contains(&member.as_str()));

    assert_eq!(expected["org_slug"], "acme");
    assert_eq!(acme.get(&format!("/v1/webhook-events/{}", event["id"].text())).await.expect(200), expected);
    assert_eq!(acme.feed().await, [expected]);
}

#[tokio::test]
async fn type_is_a_pattern_that_may_be_repeated_or_comma_separated() {
    let server = Server::start().await;
    let api = server.api();
    api.publish_batch(&[
        "card.lost",
        "invoice.paid",
        "card.pin.set",
        "cards.lost",
        "Card.lost",
        "a_b.c",
        "axb.c",
        "orders/new",
    ])
    .await;

    for (query, expected) in [
        ("type=card.lost", &["card.lost"][..]),
        ("type=card", &[]),
        ("type=card.*", &["card.lost", "card.pin.set"]),
        ("type=card.%2A", &["card.lost", "card.pin.set"]),
        ("type=a_b.*", &["a_b.c"]),
        ("type=orders%2Fnew", &["orders/new"]),
        ("type=invoice.paid&type=card.lost", &["card.lost", "invoice.paid"]),
        ("type=invoice.paid,card.lost", &["card.lost", "invoice.paid"]),
        ("type=invoice.paid,+card.lost", &["card.lost", "invoice.paid"]),
        ("type=card.*,card.lost&type=invoice.*", &["card.lost", "invoice.paid", "card.pin.set"]),
    ] {
        assert_eq!(types(&api, query).await, expected, "{query}");
    }
}

#[tokio::test]
async fn hooksteps_own_events_are_listed_unless_a_pattern_leaves_them_out() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let api = server.api();
    receiver.always(410);
    let webhook = api.register(&receiver.url()).await;
    api.publish("card.verified").await;
    webhook.until("status", "disabled").await;

    assert_eq!(each(&api.feed().await, "type"), ["card.verified", "webhook.disabled"]);
    assert_eq!(types(&api, "type=*").await, ["card.verified"]);
    assert_eq!(types(&api, "type=webhook.*").await, ["webhook.disabled"]);
}

#[tokio::test]
async fn every_mix_of_bounds_type_and_limit_lists_each_match_exactly_once() {
    let server = Server::start().await;
    let api = server.api();
    let events = api.publish_batch(&["a", "b", "a", "a", "b"]).await;
    let time = |index: usize| events[index]["created_at"].text();

    for (since, before) in (0..5).flat_map(|since| (since + 1..5).map(move |before| (since, before))) {
        for (pattern, limit) in [("*", 1), ("*", 2), ("a", 1), ("a", 2), ("b", 1)] {
            let query =
                format!("created_since={}&created_before={}&type={pattern}&limit={limit}", time(since), time(before));
            let matches = events[since..before].iter().filter(|event| pattern == "*" || event["type"] == pattern);

            let listed = api.list(&format!("/v1/webhook-events?{query}")).await;

            assert_eq!(each(&listed, "id"), matches.map(|event| event["id"].clone()).collect::<Vec<_>>(), "{query}");
        }
    }
}

#[tokio::test]
async fn an_instant_is_the_same_in_any_offset() {
    let server = Server::start().await;
    let api = server.api();
    let instant = api.publish_batch(&["a", "b", "c", "d", "e"]).await[1]["created_at"].time();
    let at = |hours| format!("{:.6}", instant.display_with_offset(Offset::constant(hours)));

    for time in
        [instant.to_string(), at(2), at(2).replace('+', "%2B"), at(-7), at(0), instant.to_string().to_lowercase()]
    {
        assert_eq!(types(&api, &format!("created_since={time}&limit=2")).await, ["b", "c", "d", "e"], "{time}");
        assert_eq!(types(&api, &format!("created_before={time}")).await, ["a"], "{time}");
    }
}

#[tokio::test]
async fn a_bound_finer_than_a_microsecond_is_not_rounded_onto_an_event() {
    let server = Server::start().await;
    let api = server.api();
    let just_after_a = api.publish_batch(&["a", "b"]).await[0]["created_at"].time() + SignedDuration::from_nanos(1);

    assert_eq!(types(&api, &format!("created_since={just_after_a}")).await, ["b"]);
    assert_eq!(types(&api, &format!("created_before={just_after_a}")).await, ["a"]);
}

#[tokio::test]
async fn a_date_alone_is_midnight_utc() {
    let server = Server::start().await;
    let api = server.api();
    let created_at: Timestamp = api.publish("a").await["created_at"].time();
    let today = created_at.to_zoned_datetime(TimeZone::UTC).date();
    let tomorrow = today.tomorrow().unwrap();

    assert_eq!(types(&api, &format!("created_since={today}&created_before={tomorrow}")).await, ["a"]);
    assert_eq!(types(&api, "created_since=1969-07-20&created_before=9999-01-01").await, ["a"]);
    assert!(types(&api, &format!("created_since={tomorrow}")).await.is_empty());
    assert!(types(&api, &format!("created_before={today}")).await.is_empty());
}

#[tokio::test]
async fn a_time_with_no_offset_is_ambiguous() {
    let server = Server::start().await;

    for bound in ["created_since", "created_before"] {
        for time in ["2026-10-05T10:00:00", "2026-10-05+10:00:00", "2026-10-05T10:00"] {
            server.api().get(&format!("/v1/webhook-events?{bound}={time}")).await.invalid(bound).naming("offset");
        }
    }
}

#[tokio::test]
async fn a_wrong_filter_is_refused_by_name() {
    let server = Server::start().await;

    for (parameter, value) in [
        ("type", "card*"),
        ("type", "a%00"),
        ("created_since", "yesterday"),
        ("created_since", "1791194400"),
        ("created_since", "05/10/2026"),
        ("created_before", "2026-02-30"),
        ("wait", "31"),
        ("wait", "30.000000000000004"),
        ("wait", "-1"),
        ("wait", "soon"),
    ] {
        server.api().get(&format!("/v1/webhook-events?{parameter}={value}")).await.invalid(parameter);
    }
}
