//! What `/metrics` shows. Labels come from fixed sets, so the series are as few for 100,000 webhooks as for one.

mod backlog;
pub(crate) mod tallies;
pub(crate) mod traffic;

use backlog::Backlog;
use hookstep_core::line::{Kind, Notice, Outcome};
use hookstep_core::outgoing::Outgoing;
use hookstep_store::{AttemptResult, ErrorCode, Store};
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram, info::Info};
use prometheus_client::registry::{Metric, Registry};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

pub(crate) use prometheus_text::CONTENT_TYPE;

const DURATION_BUCKETS: [f64; 13] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 30.0];
const LATENCY_BUCKETS: [f64; 12] = [0.005, 0.025, 0.1, 0.25, 1.0, 5.0, 15.0, 60.0, 300.0, 3600.0, 21600.0, 86400.0];
const OUTCOMES: [&str; 13] = [
    "succeeded",
    "error_status",
    "gone",
    "dns",
    "address_refused",
    "connect",
    "tls",
    "timeout",
    "connection_closed",
    "invalid_request",
    "auth",
    "transformation",
    "skipped",
];

/// Counted by the process's log, which starts before any service.
pub static DROPPED_LOG_LINES: LazyLock<Counter> = LazyLock::new(Counter::default);

type Label<Value = &'static str> = [(&'static str, Value); 1];

pub(crate) struct Metrics {
    pub events: Counter,
    pub in_flight: Gauge,
    pub holdups: Counter,
    pub store_full: Gauge,
    pub clock_doubted: Gauge,
    pub stamps_ahead_seconds: Gauge,
    attempts: Family<Label, Counter>,
    attempt_seconds: Histogram,
    latency_seconds: Histogram,
    notices: Family<Label<String>, Counter>,
    requests: Family<(Label, Label<u16>), Counter>,
    request_seconds: Family<Label, Histogram>,
    backlog: Arc<Backlog>,
    registry: Registry,
}

fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

impl Metrics {
    pub(crate) fn new(store: Store, max_connections: usize) -> Self {
        let mut registry = Registry::with_prefix("hookstep");
        let r = &mut registry;
        r.register("build", "The running version", Info::new([("version", env!("CARGO_PKG_VERSION"))]));
        add(r, "attempts_in_flight_limit", "--max-connections", <Gauge>::default()).set(max_connections as i64);
        r.register("log_lines_dropped", "Lines of the log that were not written", DROPPED_LOG_LINES.clone());
        let durations: fn() -> Histogram = || Histogram::new(DURATION_BUCKETS);
        let (latencies, by_route) = (Histogram::new(LATENCY_BUCKETS), Family::new_with_constructor(durations));
        let metrics = Self {
            events: add(r, "events_accepted", "Events that a publisher was told are stored", Counter::default()),
            in_flight: add(r, "attempts_in_flight", "Attempts that await an answer", Gauge::default()),
            holdups: add(r, "holdups", "Waits of a line for a fault of this server or its store", Counter::default()),
            store_full: add(r, "store_full", "Whether only the disk's reserve is left", Gauge::default()),
            clock_doubted: add(r, "clock_doubted", "Whether retention doubts a leap of the clock", Gauge::default()),
            stamps_ahead_seconds: add(r, "stamps_ahead_seconds", "How far created_at is ahead", Gauge::default()),
            attempts: add(r, "attempts", "Attempts that have ended", Family::default()),
            attempt_seconds: add(r, "attempt_duration_seconds", "How long attempts took", durations()),
            latency_seconds: add(r, "delivery_latency_seconds", "From an event's creation to its success", latencies),
            notices: add(r, "webhook_events", "Events that Hookstep raised about webhooks", Family::default()),
            requests: add(r, "http_requests", "Requests that were answered", Family::default()),
            request_seconds: add(r, "http_request_duration_seconds", "How long answers took", by_route),
            backlog: Arc::new(Backlog::new(store, r)),
            registry,
        };
        // A series that is born at 1 shows no increase.
        OUTCOMES.into_iter().for_each(|outcome| drop(metrics.attempts.get_or_create(&[("outcome", outcome)])));
        Notice::ALL.into_iter().for_each(|notice| drop(metrics.notices_of(notice)));
        metrics
    }

    pub(crate) fn attempted(
        &self,
        AttemptResult { attempt, attempted, delivery, .. }: &AttemptResult,
        rest: &[Outgoing],
    ) {
        let outcome = match (attempted.outcome, attempt.error_code) {
            (Outcome::Succeeded, _) => "succeeded",
            (Outcome::Gone, _) => "gone",
            (Outcome::Skipped, _) => "skipped",
            (_, None) => "error_status",
            (_, Some(ErrorCode::Dns)) => "dns",
            (_, Some(ErrorCode::AddressRefused)) => "address_refused",
            (_, Some(ErrorCode::Connect)) => "connect",
            (_, Some(ErrorCode::Tls)) => "tls",
            (_, Some(ErrorCode::Timeout)) => "timeout",
            (_, Some(ErrorCode::ConnectionClosed)) => "connection_closed",
            (_, Some(ErrorCode::InvalidRequest)) => "invalid_request",
            (_, Some(ErrorCode::Auth)) => "auth",
            (_, Some(ErrorCode::Transformation)) => "transformation",
        };
        self.attempts.get_or_create(&[("outcome", outcome)]).inc();
        let took = Duration::from_millis(attempt.duration_ms.into());
        self.attempt_seconds.observe(took.as_secs_f64());
        if attempted.outcome == Outcome::Succeeded && attempted.kind != Kind::Redelivery {
            for Outgoing { event, .. } in std::iter::once(delivery).chain(rest) {
                self.latency_seconds.observe((attempt.started_at + took).since(event.id.created_at()).as_secs_f64());
            }
        }
    }

    pub(crate) fn notices_of(&self, notice: Notice) -> Counter {
        self.notices.get_or_create_owned(&[("type", notice.event_type().to_string())])
    }

    pub(crate) fn answered(&self, route: &'static str, status: u16, took: Duration) {
        self.requests.get_or_create(&([("route", route)], [("status", status)])).inc();
        self.request_seconds.get_or_create(&[("route", route)]).observe(took.as_secs_f64());
    }

    pub(crate) async fn render(&self) -> String {
        self.backlog.refresh().await;
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_text::encode(&mut text, &self.registry);
        text
    }
}
