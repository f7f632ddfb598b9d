//! Spans, as a collector gets them.

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{KeyValue, any_value::Value};
use opentelemetry_proto::tonic::trace::v1::{Span, status::StatusCode};
use prost::Message;
use serde_json::json;

use super::{CALLER_SPAN_ID, PARENT, STATE, TRACE_ID, traced};
use crate::harness::{Answer, Json, Receiver, Setup, eventually};

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";

fn exporting_to(collector: &Receiver) -> Setup {
    Setup::new().variable(ENDPOINT, format!("http://{}/", collector.address())).variable("OTEL_BSP_SCHEDULE_DELAY", 20)
}

fn exports(collector: &Receiver) -> Vec<ExportTraceServiceRequest> {
    collector.requests().iter().map(|request| Message::decode(&request.body[..]).unwrap()).collect()
}

/// In the order of their starts.
async fn spans<const N: usize>(collector: &Receiver) -> [Span; N] {
    eventually("the spans", async || {
        let resources = exports(collector).into_iter().flat_map(|export| export.resource_spans);
        let mut spans = Vec::from_iter(resources.flat_map(|it| it.scope_spans).flat_map(|it| it.spans));
        spans.sort_by_key(|span| span.start_time_unix_nano);
        spans.try_into().ok()
    })
    .await
}

fn attribute(attributes: &[KeyValue], key: &str) -> Option<String> {
    match attributes.iter().find(|it| it.key == key)?.value.clone()?.value? {
        Value::StringValue(text) => Some(text),
        Value::IntValue(number) => Some(number.to_string()),
        other => panic!("{key} is {other:?}"),
    }
}

fn hex(id: &[u8]) -> String {
    String::from_iter(id.iter().map(|byte| format!("{byte:02x}")))
}

#[tokio::test]
async fn a_trace_runs_from_the_publish_through_each_attempt_and_holds_nothing_private() {
    let (collector, receiver) = (Receiver::start().await, Receiver::start().await);
    let setup = exporting_to(&collector).variable("OTEL_EXPORTER_OTLP_HEADERS", "x-team=hooks");
    let server = setup.flag("--retry-schedule", "1ms").start().await;
    let webhook = server.api().register(&format!("{}/hush?token=hush", receiver.url())).await;
    receiver.script([Answer::status(503).body("hush")]);

    let event = json!({"type": "card.created", "object": {"type": "card", "id": "hush"}, "data": {"hush": "hush"}});
    let event = traced(&server.api()).publish_with(event).await;

    let [publish, failed, succeeded] = spans(&collector).await;
    assert_eq!((&*publish.name, &*hex(&publish.parent_span_id)), ("publish", CALLER_SPAN_ID));
    for (span, request) in [&failed, &succeeded].into_iter().zip(receiver.wait_for(2).await) {
        assert_eq!((&*span.name, &span.parent_span_id), ("attempt", &publish.span_id));
        assert_eq!(request.header("traceparent"), format!("00-{TRACE_ID}-{}-01", hex(&span.span_id)));
        assert_eq!(request.header("tracestate"), STATE);
        assert_eq!(attribute(&span.attributes, "hookstep.webhook.id").unwrap(), webhook.id);
    }
    for (span, error) in [(&publish, None), (&failed, Some("503")), (&succeeded, None)] {
        assert_eq!(hex(&span.trace_id), TRACE_ID);
        assert_eq!(attribute(&span.attributes, "hookstep.event.id").unwrap(), event["id"].text());
        assert_eq!(attribute(&span.attributes, "error.type").as_deref(), error);
        assert_eq!(span.status.as_ref().unwrap().code() == StatusCode::Error, error.is_some());
    }
    let resource = exports(&collector)[0].resource_spans[0].resource.clone().unwrap();
    assert_eq!(attribute(&resource.attributes, "service.name").unwrap(), "hookstep");
    for export in collector.requests() {
        assert_eq!((&*export.target, export.header("x-team")), ("/v1/traces", "hooks"));
        let text = String::from_utf8_lossy(&export.body);
        assert!(!text.contains("hush") && !text.contains(&webhook.secret));
    }
}

#[tokio::test]
async fn a_publish_starts_a_trace_unless_its_caller_has_one_that_is_not_sampled() {
    let (collector, receiver) = (Receiver::start().await, Receiver::start().await);
    let mut server = exporting_to(&collector).variable("OTEL_BSP_SCHEDULE_DELAY", 600_000).start().await;
    server.api().register(&receiver.url()).await;

    server.api().with_header("traceparent", PARENT.replace("-01", "-00")).publish("unsampled").await;
    server.api().publish("untraced").await;
    let requests = receiver.wait_for(2).await;
    assert!(server.terminate().await.success());

    let [publish, attempt] = spans(&collector).await;
    assert!(publish.parent_span_id.is_empty() && attempt.parent_span_id == publish.span_id);
    assert!(requests[0].header("traceparent").contains(TRACE_ID) && requests[0].header("traceparent").ends_with("-00"));
    assert!(requests[1].header("traceparent").contains(&hex(&publish.trace_id)));
}

#[tokio::test]
async fn a_batch_has_links_to_the_other_traces() {
    let (collector, receiver) = (Receiver::start().await, Receiver::start().await);
    let server = exporting_to(&collector).start().await;
    let members = json!({"url": receiver.url(), "events": ["card.*"], "batch": {"max_events": 10}});
    let webhook = server.api().register_with(members).await;
    webhook.pause().await;
    server.api().publish("card.first").await;
    server.api().publish_batch(&["card.second", "card.third"]).await;

    webhook.resume().await;

    let [first, second, attempt] = spans(&collector).await;
    assert_eq!(attempt.parent_span_id, first.span_id);
    assert_eq!(Vec::from_iter(attempt.links.into_iter().map(|link| link.span_id)), [second.span_id]);
}

#[tokio::test]
async fn a_collector_that_never_answers_holds_up_no_event_and_no_stop() {
    let (collector, receiver) = (Receiver::start().await, Receiver::start().await);
    collector.always(Answer::never());
    let mut server = exporting_to(&collector).variable("OTEL_BSP_MAX_QUEUE_SIZE", 4).start().await;
    server.api().register(&receiver.url()).await;
    server.api().publish("first").await;
    collector.request(1).await;

    for _ in 0..20 {
        server.api().publish("more").await;
    }
    receiver.wait_for(21).await;

    assert!(server.terminate().await.success());
    assert_eq!(collector.count(), 1, "something waited for the first export to time out");
}

#[tokio::test]
async fn the_collectors_credentials_may_be_in_a_file_or_in_its_url() {
    let (collector, file) = (Receiver::start().await, tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, "x-api-key=hush==\r\n\r\nx-team = a,b\r\n").unwrap();
    let url = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&url, format!("http://me:hush@{}\n", collector.address())).unwrap();
    let setup = exporting_to(&collector).variable(ENDPOINT, "");
    let setup = setup.variable("OTEL_EXPORTER_OTLP_ENDPOINT_FILE", url.path().display());
    let server = setup.variable("OTEL_EXPORTER_OTLP_HEADERS_FILE", file.path().display()).start().await;

    server.api().publish("card.created").await;

    let export = collector.request(1).await;
    assert_eq!(
        ["x-api-key", "x-team", "authorization"].map(|it| export.header(it)),
        ["hush==", "a,b", "Basic bWU6aHVzaA=="]
    );
    assert!(!server.stderr().contains("hush"));
}

#[tokio::test]
async fn an_endpoint_that_is_no_url_stops_the_start() {
    let (code, stderr) = Setup::on_sqlite().variable(ENDPOINT, "localhost:4318").fail_to_start().await;

    assert!(code == 2 && stderr.contains("OTEL_EXPORTER_OTLP_ENDPOINT must be a URL"), "{stderr}");
}
