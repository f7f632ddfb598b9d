//! A stream on which an answer cannot be read until the request is written, unless it is a refusal.
//!
//! An application may answer 2xx first and read afterwards. hyper would then report the answer, and stop writing if the
//! connection is not to be kept. It writes a request that is all in memory without a flush in between, so the first
//! flush after a write marks the request's end.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};
use tokio::io::{AsyncBufRead, AsyncRead, AsyncWrite, BufReader, ReadBuf};

const STATUS_OFFSET: usize = "HTTP/1.1 ".len();

pub(super) struct RequestFirst<S> {
    stream: BufReader<S>,
    is_writing: bool,
    is_refused: bool,
    reader: Option<Waker>,
}

impl<S: AsyncRead> RequestFirst<S> {
    pub(super) fn new(stream: S) -> Self {
        Self { stream: BufReader::new(stream), is_writing: false, is_refused: false, reader: None }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for RequestFirst<S> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        if self.is_writing && !self.is_refused {
            let start = ready!(Pin::new(&mut self.stream).poll_fill_buf(cx))?;
            self.is_refused = matches!(start.get(STATUS_OFFSET), Some(b'3'..=b'5'));
            if !self.is_refused {
                self.reader = Some(cx.waker().clone());
                return Poll::Pending;
            }
        }
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncWrite for RequestFirst<S> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.is_writing = true;
        Pin::new(&mut self.stream).poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.stream).poll_flush(cx))?;
        self.is_writing = false;
        self.reader.take().into_iter().for_each(Waker::wake);
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
