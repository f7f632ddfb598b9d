//! An HTTP/1.1 connection that belongs to one line.
//!
//! There is no pool, and no task for the connection: the line drives it while it waits for something from it.

use super::{Failure, request::Request};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Incoming};
use hyper::{Response, client::conn::http1};
use hyper_util::rt::TokioIo;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{task::Poll, time::Duration};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::io::InspectReader;

const LOGGED_BODY_BYTES: usize = 4096;
/// Past this much of a body, or this long, a new connection is cheaper than reading on.
const DRAINED_BODY_BYTES: usize = 64 << 10;
const BODY_TIME: Duration = Duration::from_millis(900);
/// Bounds an answer's head, and the memory of each connection.
const MAX_BUFFER_BYTES: usize = 128 << 10;
const MAX_HEADERS: usize = 500;

/// Moves the connection's bytes. `None` once it has closed.
struct Driver(Option<Pin<Box<dyn Future<Output = hyper::Result<()>> + Send>>>);

impl Driver {
    fn poll_closed(&mut self, cx: &mut std::task::Context<'_>) -> Poll<()> {
        // An error reaches whoever waits for the answer, so it can be dropped here.
        self.0.take_if(|driver| driver.as_mut().poll(cx).is_ready());
        if self.0.is_some() { Poll::Pending } else { Poll::Ready(()) }
    }

    async fn drive<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        poll_fn(|cx| {
            let _ = self.poll_closed(cx);
            work.as_mut().poll(cx)
        })
        .await
    }
}

pub(crate) struct Connection {
    sender: http1::SendRequest<Full<Bytes>>,
    driver: Driver,
    has_answered: Arc<AtomicBool>,
    keepable: Option<OwnedSemaphorePermit>,
}

impl Connection {
    pub(super) async fn over(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> Result<Self, Failure> {
        let has_answered = Arc::new(AtomicBool::new(false));
        let flag = has_answered.clone();
        let stream = InspectReader::new(stream, move |bytes| _ = flag.fetch_or(!bytes.is_empty(), Relaxed));
        let mut builder = http1::Builder::new();
        // The status alone decides, so sloppy headers are no reason to lose it.
        builder.ignore_invalid_headers_in_responses(true).allow_obsolete_multiline_headers_in_responses(true);
        builder.max_headers(MAX_HEADERS).max_buf_size(MAX_BUFFER_BYTES);
        let (sender, driver) = builder.handshake(TokioIo::new(stream)).await?;
        Ok(Self { sender, driver: Driver(Some(Box::pin(driver))), has_answered, keepable: None })
    }

    /// Whether it can take another request, going by what has arrived since the last.
    pub(super) async fn is_usable(&mut self) -> bool {
        self.driver.drive(async {}).await;
        self.sender.is_ready()
    }

    pub(super) async fn send(&mut self, request: Request) -> Result<Response<Incoming>, Failure> {
        self.has_answered.store(false, Relaxed);
        Ok(self.driver.drive(self.sender.send_request(request)).await?)
    }

    /// Whether any byte has come since the last request.
    pub(super) fn has_answered(&self) -> bool {
        self.has_answered.load(Relaxed)
    }

    /// The start of an answer's body, as text. A body that does not end soon closes the connection.
    pub(super) async fn read_start(&mut self, mut body: Incoming) -> String {
        if body.is_end_stream() {
            return String::new();
        }
        let (mut start, mut total) = (Vec::new(), 0);
        let drain = async {
            while total < DRAINED_BODY_BYTES {
                let Some(Ok(frame)) = body.frame().await else { return true };
                let bytes = frame.into_data().unwrap_or_default();
                start.extend(bytes.iter().take(LOGGED_BODY_BYTES - start.len()));
                total += bytes.len();
            }
            false
        };
        if tokio::time::timeout(BODY_TIME, self.driver.drive(drain)).await != Ok(true) {
            self.driver = Driver(None);
        }
        String::from_utf8_lossy(&start).into_owned()
    }

    /// The connection, if it is open and there is room to keep it.
    pub(super) fn keep(mut self, keepable: &Arc<Semaphore>) -> Option<Self> {
        self.driver.0.as_ref()?;
        if self.keepable.is_none() {
            self.keepable = Some(keepable.clone().try_acquire_owned().ok()?);
        }
        Some(self)
    }

    pub(crate) async fn closed(&mut self) {
        poll_fn(|cx| self.driver.poll_closed(cx)).await;
    }
}
