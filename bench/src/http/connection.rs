//! Reading and writing the messages of one kept connection, at either end.

use anyhow::{Context, Result, ensure};
use memchr::memmem;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

const END_OF_HEAD: &[u8] = b"\r\n\r\n";
const READ_BYTES: usize = 4096;

/// A request or an answer.
pub(crate) struct Message<'a> {
    head: &'a str,
    pub body: &'a [u8],
}

impl<'a> Message<'a> {
    /// Of a request.
    pub(crate) fn path(&self) -> &'a str {
        self.second_word()
    }

    /// Of an answer.
    pub(crate) fn status(&self) -> &'a str {
        self.second_word()
    }

    fn second_word(&self) -> &'a str {
        self.head.split(' ').nth(1).unwrap_or_default()
    }

    pub(crate) fn header(&self, name: &str) -> Option<&'a str> {
        header(self.head, name)
    }

    /// The answer, if it is a success.
    pub(crate) fn success(self) -> Result<Self> {
        let start = || String::from_utf8_lossy(&self.body[..self.body.len().min(300)]);
        ensure!(self.status().starts_with('2'), "the answer was {}: {}", self.status(), start());
        Ok(self)
    }
}

fn header<'a>(head: &'a str, name: &str) -> Option<&'a str> {
    head.lines().find_map(|line| {
        let (start, rest) = line.split_at_checked(name.len())?;
        rest.strip_prefix(':').filter(|_| start.eq_ignore_ascii_case(name)).map(str::trim)
    })
}

pub(crate) struct Connection<S> {
    stream: S,
    buffer: Vec<u8>,
    /// The length of the last message, which stays at the start of the buffer while it is borrowed.
    lent_bytes: usize,
}

impl<S: AsyncRead + AsyncWrite + Unpin> Connection<S> {
    pub(crate) fn new(stream: S) -> Self {
        Self { stream, buffer: Vec::new(), lent_bytes: 0 }
    }

    pub(crate) async fn write(&mut self, message: &[u8]) -> Result<()> {
        self.stream.write_all(message).await?;
        Ok(self.stream.flush().await?)
    }

    pub(crate) async fn read(&mut self) -> Result<Message<'_>> {
        self.buffer.drain(..std::mem::take(&mut self.lent_bytes));
        let head_bytes = loop {
            if let Some(at) = memmem::find(&self.buffer, END_OF_HEAD) {
                break at + END_OF_HEAD.len();
            }
            self.read_more(READ_BYTES).await?;
        };
        let total_bytes = head_bytes + body_bytes(str::from_utf8(&self.buffer[..head_bytes])?)?;
        while self.buffer.len() < total_bytes {
            self.read_more(total_bytes - self.buffer.len()).await?;
        }
        self.lent_bytes = total_bytes;
        let (head, body) = self.buffer[..total_bytes].split_at(head_bytes);
        Ok(Message { head: str::from_utf8(head)?, body })
    }

    async fn read_more(&mut self, room: usize) -> Result<()> {
        self.buffer.reserve(room);
        ensure!(self.stream.read_buf(&mut self.buffer).await? > 0, "the connection was closed");
        Ok(())
    }
}

fn body_bytes(head: &str) -> Result<usize> {
    if let Some(length) = header(head, "content-length") {
        return length.parse().with_context(|| format!("{length} is no Content-Length"));
    }
    ensure!(header(head, "transfer-encoding").is_none(), "the benchmark cannot read a chunked body");
    Ok(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn messages_are_read_whole_however_they_are_cut() {
        let bytes = b"POST /a HTTP/1.1\r\nContent-Length: 5\r\n\r\nhelloHTTP/1.1 204 No Content\r\n\r\n";
        for piece_bytes in [1, 7, bytes.len()] {
            let (mut theirs, ours) = tokio::io::duplex(piece_bytes);
            tokio::spawn(async move { theirs.write_all(bytes).await });
            let mut connection = Connection::new(ours);

            let request = connection.read().await.unwrap();
            assert_eq!((request.path(), request.body), ("/a", &b"hello"[..]));
            assert_eq!(connection.read().await.unwrap().status(), "204");
            assert!(connection.read().await.is_err());
        }
    }
}
