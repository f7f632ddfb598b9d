//! More than a server can take: it refuses what it must, says when to come back, and serves on.

mod clients;
mod files;
mod memory;
mod purging;
mod queues;

use crate::harness::{Api, Reply, eventually};

const MIB: usize = 1 << 20;

fn event_of_size(bytes: usize) -> String {
    format!(r#"{{"type":"file.uploaded","data":"{}"}}"#, "x".repeat(bytes - 34))
}

/// Makes the feed's first page 8 MiB, which is more than a connection's buffers hold.
async fn fill_a_page(api: &Api) {
    for _ in 0..8 {
        api.send("POST", "/v1/events", event_of_size(MIB)).await.expect(202);
    }
}

#[track_caller]
fn assert_come_back(reply: &Reply, status: u16) {
    assert_eq!((reply.status, reply.header("retry-after")), (status, Some("1")), "{reply}");
}

/// Repeats a request until it gets this status.
async fn until_status(status: u16, mut request: impl AsyncFnMut() -> Reply) -> Reply {
    eventually(&format!("a {status}"), async || Some(request().await).filter(|reply| reply.status == status)).await
}
