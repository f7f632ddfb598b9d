//! A receiver's answer, and what the log keeps of it for a person to read.

use encoding_rs::{DecoderResult, Encoding, UTF_8};
use flate2::read::{DeflateDecoder, GzDecoder, ZlibDecoder};
use hookstep_core::destination::Destination;
use hyper::body::{Body, Incoming};
use hyper::header::{
    CONNECTION, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName, LOCATION, TRANSFER_ENCODING,
};
use hyper::{Response, StatusCode};
use mime::Mime;
use std::borrow::Cow;
use std::io::Read;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use url::Url;

const LOGGED_BYTES: usize = 4096;
/// More than is logged, since text can shrink as it is decoded.
const KEPT_BYTES: usize = 2 * LOGGED_BYTES;

pub(super) struct Answer {
    pub status: StatusCode,
    headers: HeaderMap,
    /// `None` once it has ended or broken off.
    body: Option<Incoming>,
    start: Vec<u8>,
    kept_bytes: usize,
    read_bytes: usize,
}

impl From<Response<Incoming>> for Answer {
    fn from(response: Response<Incoming>) -> Self {
        let (head, body) = response.into_parts();
        let body = (!body.is_end_stream()).then_some(body);
        Self {
            status: head.status,
            headers: head.headers,
            body,
            start: Vec::new(),
            kept_bytes: KEPT_BYTES,
            read_bytes: 0,
        }
    }
}

impl Answer {
    /// For a body that is wanted for more than the log.
    pub(super) fn keeping(self, kept_bytes: usize) -> Self {
        Self { kept_bytes, ..self }
    }

    pub(super) fn into_start(self) -> Vec<u8> {
        self.start
    }

    pub(super) fn header(&self, name: HeaderName) -> Option<&str> {
        str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
    }

    /// Whether this is how a receiver takes leave of a connection on which it has seen no request for long.
    pub(super) fn ends_an_idle_connection(&self) -> bool {
        self.status == StatusCode::REQUEST_TIMEOUT
            && self.header(CONNECTION).is_some_and(|value| value.eq_ignore_ascii_case("close"))
    }

    /// Whether the head announces a body that its status rules out. Nobody can tell whether that body will follow.
    pub(super) fn has_unclear_end(&self) -> bool {
        matches!(self.status, StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED)
            && (self.headers.contains_key(TRANSFER_ENCODING) || self.header(CONTENT_LENGTH).is_some_and(|n| n != "0"))
    }

    pub(super) fn has_ended(&self) -> bool {
        self.body.is_none()
    }

    /// Reads the body until it ends, or until `limit_bytes` of it have come.
    pub(super) fn poll_read(&mut self, cx: &mut Context<'_>, limit_bytes: usize) -> Poll<()> {
        while let Some(body) = &mut self.body
            && self.read_bytes < limit_bytes
        {
            match ready!(Pin::new(body).poll_frame(cx)) {
                Some(Ok(frame)) => {
                    let bytes = frame.into_data().unwrap_or_default();
                    self.start.extend(bytes.iter().take(self.kept_bytes - self.start.len()));
                    self.read_bytes = self.read_bytes.saturating_add(bytes.len());
                }
                Some(Err(_)) | None => self.body = None,
            }
        }
        Poll::Ready(())
    }

    /// The start of the body as text, and for a refusal a note on what the status and that text leave unsaid.
    pub(super) fn for_the_log(&self, url: &Destination) -> (String, Option<String>) {
        let (mut text, about_body) = self.text();
        text.truncate(text.floor_char_boundary(LOGGED_BYTES));
        let notes = self.about_redirect(url).into_iter().chain(about_body.filter(|_| !self.status.is_success()));
        (text, notes.reduce(|first, second| format!("{first} {second}")))
    }

    fn about_redirect(&self, url: &Destination) -> Option<String> {
        let location = self.status.is_redirection().then(|| self.header(LOCATION))??;
        let target = Url::parse(url.as_str()).and_then(|url| url.join(location));
        let target = target.as_ref().map_or(location, Url::as_str);
        Some(format!(
            "Redirects are not followed. If {target:.limit$} is the right place, make it the webhook's URL.",
            limit = Destination::MAX_CHARS,
        ))
    }

    fn text(&self) -> (String, Option<String>) {
        if self.start.is_empty() {
            return (String::new(), None);
        }
        let coding = self.header(CONTENT_ENCODING).unwrap_or_default().to_ascii_lowercase();
        let bytes = unpack(&coding, &self.start).map_or(Cow::from(&self.start), Cow::from);
        let encoding = Encoding::for_bom(&bytes).map(|(encoding, _)| encoding).or_else(|| self.charset());
        let encoding = encoding.unwrap_or(UTF_8);
        if let Some(text) = decode(encoding, &bytes) {
            return (text, None);
        }
        let what = match coding.as_str() {
            "br" | "zstd" | "compress" => format!("The body is compressed with {coding}"),
            _ => format!("The body is not {} text", encoding.name()),
        };
        (escape(&bytes), Some(format!("{what}, so some of its bytes are shown as \\xNN.")))
    }

    fn charset(&self) -> Option<&'static Encoding> {
        let media_type: Mime = self.header(CONTENT_TYPE)?.parse().ok()?;
        Encoding::for_label_no_replacement(media_type.get_param(mime::CHARSET)?.as_str().as_bytes())
    }
}

/// As much as the start of a compressed body gives, and never more than is kept of any other.
fn unpack(coding: &str, packed: &[u8]) -> Option<Vec<u8>> {
    fn start_of(decoder: impl Read) -> Option<Vec<u8>> {
        let mut start = Vec::new();
        let ended = decoder.take(KEPT_BYTES as u64).read_to_end(&mut start);
        (ended.is_ok() || !start.is_empty()).then_some(start)
    }
    match coding {
        "gzip" | "x-gzip" => start_of(GzDecoder::new(packed)),
        // Servers differ over whether this one has zlib's wrapper.
        "deflate" => start_of(ZlibDecoder::new(packed)).or_else(|| start_of(DeflateDecoder::new(packed))),
        _ => None,
    }
}

/// `None` if it is not text. Where the limit cut the body, half a character may be left over.
fn decode(encoding: &'static Encoding, bytes: &[u8]) -> Option<String> {
    let mut decoder = encoding.new_decoder_with_bom_removal();
    let mut text = String::with_capacity(decoder.max_utf8_buffer_length_without_replacement(bytes.len())?);
    let (result, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, bytes.len() < KEPT_BYTES);
    (result == DecoderResult::InputEmpty && !text.contains('\0')).then_some(text)
}

/// Keeps whatever can be read as UTF-8, and spells out the other bytes.
fn escape(bytes: &[u8]) -> String {
    let spell = |byte: u8| format!("\\x{byte:02x}");
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match u8::try_from(character) {
                Ok(byte) if byte.is_ascii_control() && !byte.is_ascii_whitespace() => text += &spell(byte),
                _ => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().copied().map(spell));
    }
    text
}
