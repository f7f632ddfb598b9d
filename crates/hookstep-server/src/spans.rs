//! The spans of publishes and attempts. They hold ids, types and a host's name: no data, path, query or error text.
//!
//! With no tracer, a span is nothing but the trace that it was given, which is then passed on as it came.

use hookstep_core::outgoing::Outgoing;
use hookstep_core::trace::{Trace, TraceParent};
use hookstep_store::{Attempt, Draft, Org, Receipt, Target};
use opentelemetry::global::{BoxedSpan, BoxedTracer};
use opentelemetry::trace::{Span as _, SpanContext, SpanKind, Status, TraceContextExt, TraceFlags, Tracer};
use opentelemetry::{Context, KeyValue};

const ORG_ID: &str = "hookstep.org.id";
const EVENT_ID: &str = "hookstep.event.id";
const EVENT_TYPE: &str = "hookstep.event.type";
const EVENT_COUNT: &str = "hookstep.event.count";
/// The SDK keeps no more.
const MAX_LINKS: usize = 128;

pub(crate) struct Spans(Option<BoxedTracer>);

/// It ends when it is dropped.
pub(crate) struct Span<'a> {
    parent: Option<&'a Trace>,
    own: Option<BoxedSpan>,
}

impl Spans {
    pub(crate) fn new(tracer: Option<BoxedTracer>) -> Self {
        Self(tracer)
    }

    /// Puts the events in the span's trace.
    pub(crate) fn publish<'a>(&self, parent: Option<&'a Trace>, org: &Org, drafts: &mut [Draft]) -> Span<'a> {
        let mut span = self.start("publish", SpanKind::Producer, parent);
        if let Some(own) = span.recording() {
            own.set_attributes([KeyValue::new(ORG_ID, org.id.0), KeyValue::new(EVENT_COUNT, drafts.len() as i64)]);
            if let [only] = &*drafts {
                own.set_attribute(KeyValue::new(EVENT_TYPE, only.r#type.to_string()));
            }
        }
        if let Some(trace) = span.trace() {
            drafts.iter_mut().for_each(|draft| draft.extras.get_or_insert_default().trace = Some(trace.clone()));
        }
        span
    }

    /// A batch continues the first trace among its events, and has links to the others.
    pub(crate) fn attempt<'a>(&self, (first, rest): (&'a Outgoing, &'a [Outgoing]), target: &Target) -> Span<'a> {
        let mut traces = std::iter::once(first).chain(rest).filter_map(|delivery| delivery.event.trace());
        let parent = traces.next();
        let mut span = self.start("attempt", SpanKind::Client, parent);
        if let Some(own) = span.recording() {
            own.set_attributes([
                KeyValue::new(ORG_ID, target.org_id.0),
                KeyValue::new(EVENT_ID, first.event.id.to_string()),
                KeyValue::new(EVENT_TYPE, first.event.r#type.to_string()),
                KeyValue::new(EVENT_COUNT, 1 + rest.len() as i64),
                KeyValue::new("hookstep.webhook.id", target.id.to_string()),
                KeyValue::new("hookstep.delivery.id", first.id.0),
                KeyValue::new("hookstep.attempt", i64::from(first.attempts) + 1),
                KeyValue::new("http.request.method", "POST"),
                KeyValue::new("server.address", target.url.host().to_owned()),
                KeyValue::new("server.port", i64::from(target.url.port())),
            ]);
            let mut others = Vec::from_iter(traces.filter(|&trace| Some(trace) != parent));
            others.dedup();
            others.into_iter().take(MAX_LINKS).for_each(|trace| own.add_link(remote(trace), Vec::new()));
        }
        span
    }

    fn start<'a>(&self, name: &'static str, kind: SpanKind, parent: Option<&'a Trace>) -> Span<'a> {
        let start = |tracer: &BoxedTracer| {
            let context = parent.map_or_else(Context::new, |it| Context::new().with_remote_span_context(remote(it)));
            tracer.span_builder(name).with_kind(kind).start_with_context(tracer, &context)
        };
        Span { parent, own: self.0.as_ref().map(start) }
    }
}

fn remote(Trace { parent, state }: &Trace) -> SpanContext {
    let (flags, state) = (TraceFlags::new(parent.flags), state.parse().unwrap_or_default());
    SpanContext::new(parent.trace_id.into(), parent.span_id.into(), flags, true, state)
}

impl Span<'_> {
    /// For whatever follows from it.
    pub(crate) fn trace(&self) -> Option<Trace> {
        let Some(own) = self.own.as_ref().map(BoxedSpan::span_context).filter(|own| own.is_valid()) else {
            return self.parent.cloned();
        };
        let parent = TraceParent {
            trace_id: u128::from_be_bytes(own.trace_id().to_bytes()),
            span_id: u64::from_be_bytes(own.span_id().to_bytes()),
            flags: own.trace_flags().to_u8(),
        };
        Some(Trace { parent, state: self.parent.map(|trace| trace.state.clone()).unwrap_or_default() })
    }

    pub(crate) fn stored(mut self, receipts: &[Receipt]) {
        if let (Some(own), [only]) = (self.recording(), receipts) {
            own.set_attribute(KeyValue::new(EVENT_ID, only.id.to_string()));
        }
    }

    pub(crate) fn attempted(mut self, attempt: &Attempt) {
        let Some(own) = self.recording() else { return };
        own.set_attributes(attempt.status_code.map(|code| KeyValue::new("http.response.status_code", i64::from(code))));
        match (attempt.status_code, attempt.error_code) {
            (Some(200..300), _) | (None, None) => {}
            (Some(status), _) => self.failed(status),
            (None, Some(code)) => self.failed(code),
        }
    }

    /// `kind` is from a fixed set.
    pub(crate) fn failed(mut self, kind: impl ToString) {
        if let Some(own) = self.recording() {
            own.set_attribute(KeyValue::new("error.type", kind.to_string()));
            own.set_status(Status::error(""));
        }
    }

    fn recording(&mut self) -> Option<&mut BoxedSpan> {
        self.own.as_mut().filter(|own| own.is_recording())
    }
}
