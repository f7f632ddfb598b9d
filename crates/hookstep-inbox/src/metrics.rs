//! What `hookstep inbox status` knows, for Prometheus.

use crate::db::{Db, FeedHealth, Health};
use axum::http::{StatusCode, header::CONTENT_TYPE};
use axum::response::IntoResponse;
use axum::{Router, extract::State, routing::get};
use hookstep_core::time::Timestamp;
use prometheus_client::encoding::text::encode_registry;
use prometheus_client::metrics::{family::Family, gauge::Gauge};
use prometheus_client::registry::Registry;
use std::fmt;

pub(crate) fn router(db: Db) -> Router {
    Router::new().route("/metrics", get(scrape)).route("/healthz", get(crate::intake::alive)).with_state(db)
}

async fn scrape(State(db): State<Db>) -> Result<impl IntoResponse, (StatusCode, String)> {
    let unavailable = |error: &dyn fmt::Display| (StatusCode::SERVICE_UNAVAILABLE, format!("{error}\n"));
    let (health, mut text) = (db.health().await.map_err(|error| unavailable(&error))?, String::new());
    encode_registry(&mut text, &registry(&health)).map_err(|error| unavailable(&error))?;
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text))
}

fn registry(health: &Health) -> Registry {
    let mut registry = Registry::with_prefix("hookstep_inbox");
    let mut add = |name: &str, help: &str, series: Vec<(Option<(&'static str, &str)>, i64)>| {
        if let [(None, value)] = series[..] {
            let gauge = Gauge::<i64>::default();
            gauge.set(value);
            return registry.register(name, help, gauge);
        }
        let family = Family::<Vec<(&'static str, String)>, Gauge>::default();
        for (label, value) in series {
            // Only characters that need no escaping.
            let clean = |text: &str| text.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            family.get_or_create(&Vec::from_iter(label.map(|(name, text)| (name, clean(text))))).set(value);
        }
        registry.register(name, help, family);
    };
    let seconds = |at: Option<Timestamp>| at.map_or(0, Timestamp::seconds);
    let feeds = |value: &dyn Fn(&FeedHealth) -> i64| {
        Vec::from_iter(health.feeds.iter().map(|feed| (Some(("webhook", feed.webhook.as_str())), value(feed))))
    };
    let waited = health.oldest_pending.as_ref().map_or(0, |event| crate::now().since(event.queued_at).as_secs() as i64);

    add(
        "events",
        "Stored events",
        health.counts.iter().map(|(status, &count)| (Some(("status", &**status)), count)).collect(),
    );
    add("oldest_pending_age_seconds", "How long the first pending event has waited", vec![(None, waited)]);
    add("probing", "Whether the application is probed", vec![(None, health.probing.into())]);
    add("last_delivery_timestamp_seconds", "When a delivery last came", vec![(None, seconds(health.last_delivery_at))]);
    add("open_gaps", "Gaps in the sequences that are still open", vec![(None, health.open_gaps.len() as i64)]);
    add("gaps_seen", "Gaps in the sequences, open or closed", vec![(None, health.gaps_seen)]);
    add("webhook_active", "Whether the webhook is active at the sender", feeds(&|feed| feed.is_active().into()));
    add(
        "reconciling_fails",
        "Whether the last try to read the feed failed",
        feeds(&|feed| feed.error.is_some().into()),
    );
    add(
        "reconciled_timestamp_seconds",
        "When reconciling was last finished",
        feeds(&|feed| seconds(feed.reconciled_at)),
    );
    add("reconciled_events", "The events that it found", feeds(&|feed| feed.found.unwrap_or(0)));
    registry
}
