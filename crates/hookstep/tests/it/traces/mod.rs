//! W3C Trace Context, from a publish to the receiver and to a collector.

mod exporting;
mod passing;

use crate::harness::Api;

const TRACE_ID: &str = "0af7651916cd43dd8448eb211c80319c";
const CALLER_SPAN_ID: &str = "b7ad6b7169203331";
const PARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
const STATE: &str = "rojo=00f067aa0ba902b7,congo=t61rcWkgMzE";

fn traced(api: &Api) -> Api {
    api.with_header("traceparent", PARENT).with_header("tracestate", STATE)
}
