//! An HTTP/1.1 connection that belongs to one line.
//!
//! It has no task of its own: whoever waits for something from it drives it.

use super::Deadline;
use super::request::{Body, Request};
use super::traffic::{Traffic, Watched};
use crate::egress::failure::Failure;
use crate::egress::transport::answer::Answer;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use std::future::{poll_fn, ready};
use std::pin::{Pin, pin};
use std::task::Context;
use std::{sync::Arc, task::Poll, time::Duration};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::{Instant, timeout};

/// After this a connection takes no more requests, so that a busy line follows its host to a new address.
const MAX_AGE: Duration = Duration::from_secs(60);
/// Past this much of a body, or this long, a new connection is cheaper than reading on.
const DRAINED_BODY_BYTES: usize = 64 << 10;
const BODY_TIME: Duration = Duration::from_millis(900);
/// Bounds an answer's head, and the memory of each connection.
const MAX_BUFFER_BYTES: usize = 128 << 10;
const MAX_HEADERS: usize = 500;

/// Moves the connection's bytes. `None` once it has closed.
struct Driver(Option<Pin<Box<dyn Future<Output = hyper::Result<()>> + Send>>>);

impl Driver {
    fn poll_closed(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        // An error reaches whoever waits for the answer, so it can be dropped here.
        self.0.take_if(|driver| driver.as_mut().poll(cx).is_ready());
        if self.0.is_some() { Poll::Pending } else { Poll::Ready(()) }
    }

    fn drive<T>(&mut self, mut work: impl Future<Output = T> + Unpin) -> impl Future<Output = T> {
        poll_fn(move |cx| {
            let _ = self.poll_closed(cx);
            Pin::new(&mut work).poll(cx)
        })
    }
}

pub(super) struct Connection {
    sender: http1::SendRequest<Body>,
    driver: Driver,
    traffic: Arc<Traffic>,
    opened_at: Instant,
}

impl Connection {
    pub(super) async fn over(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> Result<Self, Failure> {
        let traffic = Arc::<Traffic>::default();
        let stream = Watched { stream, traffic: traffic.clone() };
        let mut builder = http1::Builder::new();
        // The status alone decides, so sloppy headers are no reason to lose it.
        builder.ignore_invalid_headers_in_responses(true).allow_obsolete_multiline_headers_in_responses(true);
        builder.max_headers(MAX_HEADERS).max_buf_size(MAX_BUFFER_BYTES);
        let (sender, driver) = builder.handshake(TokioIo::new(stream)).await?;
        Ok(Self { sender, driver: Driver(Some(Box::pin(driver))), traffic, opened_at: Instant::now() })
    }

    /// Whether it can take another request, going by its age and by what has arrived since the last.
    pub(super) async fn is_usable(&mut self, now: Instant) -> bool {
        self.driver.drive(ready(())).await;
        self.sender.is_ready() && now < self.opened_at + MAX_AGE
    }

    /// Returns with the answer's head, which may come before the request is written.
    pub(super) async fn send(&mut self, request: Request, deadline: Deadline) -> Result<Answer, Failure> {
        self.traffic.begin_exchange();
        let answer = pin!(self.sender.send_request(request));
        deadline.bound("answer", async { Ok(self.driver.drive(answer).await?.into()) }).await
    }

    /// Whether any of an answer has come since the last request.
    pub(super) fn has_answered(&self) -> bool {
        self.traffic.has_answered()
    }

    /// Writes the rest of a request that was answered early. The answer is read meanwhile, or its writer might stall.
    pub(super) async fn finish_request(&mut self, answer: &mut Answer, deadline: Deadline) -> Result<(), Failure> {
        if self.traffic.is_written() {
            return Ok(());
        }
        let written_or_closed = poll_fn(|cx| {
            let closed = self.driver.poll_closed(cx);
            let _ = answer.poll_read(cx, usize::MAX);
            if self.traffic.is_written() { Poll::Ready(()) } else { closed }
        });
        match tokio::time::timeout_at(deadline.at, written_or_closed).await {
            Ok(()) if self.traffic.is_written() => Ok(()),
            Ok(()) => Err(Failure::closed_in_mid_request(answer.status)),
            Err(_) => Err(Failure::stalled_in_mid_request(answer.status, deadline.limit)),
        }
    }

    pub(super) async fn read_answer(
        &mut self,
        answer: &mut Answer,
        limit_bytes: usize,
        deadline: Deadline,
    ) -> Result<(), Failure> {
        deadline.bound("whole answer", self.driver.drive(poll_fn(|cx| answer.poll_read(cx, limit_bytes).map(Ok)))).await
    }

    /// Reads on in an answer's body, and closes the connection unless the exchange has then come to a clean end.
    pub(super) async fn finish_answer(&mut self, answer: &mut Answer) {
        if !answer.has_ended() {
            let drain = poll_fn(|cx| answer.poll_read(cx, DRAINED_BODY_BYTES));
            let _ = timeout(BODY_TIME, self.driver.drive(drain)).await;
        }
        if !answer.has_ended() || answer.has_unclear_end() || !self.traffic.is_written() {
            self.driver = Driver(None);
        }
    }

    pub(super) fn is_open(&self) -> bool {
        self.driver.0.is_some()
    }

    pub(super) fn poll_closed(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.driver.poll_closed(cx)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_open_connection_takes_requests_for_a_minute() {
        let (near, _far) = tokio::io::duplex(64);
        let mut connection = Connection::over(near).await.unwrap();
        let after = |seconds| connection.opened_at + Duration::from_secs(seconds);
        let (young, old) = (after(59), after(60));

        assert!(connection.is_usable(young).await);
        assert!(!connection.is_usable(old).await);
    }
}
