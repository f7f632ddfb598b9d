//! Reading JSON Lines into batches that fit the API, in bounded memory. An event stays the text that it was.

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use serde::de::IgnoredAny;
use std::io::{BufRead, BufReader, Read};

const MAX_BATCH_EVENTS: usize = 1000;
/// The API's limit for a batch, less room for what encloses its events.
const MAX_LINE_BYTES: usize = (16 << 20) - r#"{"events":[]}"#.len();
/// A batch grows only while it is smaller than this, and only by lines that a buffer of this size holds whole. So it
/// is a single line, or far below the API's limit.
const BUFFER_BYTES: usize = 1 << 20;

pub(super) struct Line {
    /// From 1, with blank lines counted, as an editor shows it.
    pub number: u64,
    /// Exactly one JSON object, so it cannot reach out of its place in a batch.
    pub event: String,
}

/// Yields every event before the first fault, and then the fault, after which it must not be read on.
pub(super) struct Batches<R> {
    reader: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    from_line: u64,
    lines_read: u64,
    fault: Option<anyhow::Error>,
}

impl<R: Read> Batches<R> {
    pub(super) fn new(input: R, from_line: u64) -> Self {
        // UTF-8 is passed through, so that a bad byte is reported rather than replaced.
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        Self { reader: BufReader::with_capacity(BUFFER_BYTES, text), from_line, lines_read: 0, fault: None }
    }

    fn fill(&mut self, batch: &mut Vec<Line>) -> Result<()> {
        let mut batch_bytes = 0;
        while batch.len() < MAX_BATCH_EVENTS && batch_bytes < BUFFER_BYTES {
            // The next read may wait long on a slow pipe, and the events at hand should not wait with it.
            if !batch.is_empty() && !self.reader.buffer().contains(&b'\n') {
                break;
            }
            let number = self.lines_read + 1;
            let Some(bytes) = self.read_line().with_context(|| format!("line {number}"))? else {
                let (from_line, lines) = (self.from_line, self.lines_read);
                ensure!(from_line <= number, "--from-line is {from_line}, but the input ends with line {lines}");
                break;
            };
            if number >= self.from_line
                && let Some(event) = event(&bytes).with_context(|| format!("line {number}"))?
            {
                batch_bytes += event.len();
                batch.push(Line { number, event: event.to_owned() });
            }
        }
        Ok(())
    }

    /// Stops just past the limit, so that an endless line is refused as soon as any other.
    fn read_line(&mut self) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        if self.reader.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut bytes)? == 0 {
            return Ok(None);
        }
        self.lines_read += 1;
        if self.lines_read < self.from_line && !bytes.ends_with(b"\n") {
            self.reader.skip_until(b'\n')?;
        }
        Ok(Some(bytes))
    }
}

impl<R: Read> Iterator for Batches<R> {
    type Item = Result<Vec<Line>>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut batch = Vec::new();
        if self.fault.is_none() {
            self.fault = self.fill(&mut batch).err();
        }
        if batch.is_empty() { self.fault.take().map(Err) } else { Some(Ok(batch)) }
    }
}

/// The event on a line, or none if the line is blank. What its members must be is for the server to judge.
fn event(line: &[u8]) -> Result<Option<&str>> {
    ensure!(
        !line.trim_ascii_start().starts_with(b"["),
        "this is a JSON array, but JSON Lines has one event on each line; `jq -c '.[]'` converts it"
    );
    ensure!(line.len() <= MAX_LINE_BYTES, "this is over 16 MiB, the most that an event can be");
    let Ok(text) = str::from_utf8(line) else { bail!("this is not UTF-8; save the file as UTF-8") };
    // Files that were joined keep their byte-order marks.
    let text = text.trim_start_matches('\u{feff}').trim_end();
    let Some(first) = text.trim_start().chars().next() else { return Ok(None) };
    ensure!(
        first == '{',
        r#"this is not a JSON object, as it starts with {first:?}; each line holds one event, like {{"type":"invoice.paid","data":{{}}}}"#
    );
    match serde_json::from_str::<IgnoredAny>(text) {
        Ok(_) => Ok(Some(text.trim_start())),
        Err(error) if error.is_eof() => bail!(
            "the event does not end on this line, so it is cut off or pretty-printed; `jq -c .` puts each on one line"
        ),
        Err(_) if text.contains('\r') => bail!("lines end in CR alone; save the file with LF or CRLF line ends"),
        Err(_) if text.ends_with(',') => bail!("this ends in a comma; in JSON Lines only line ends part the events"),
        Err(_) if text.contains('\0') => {
            bail!("this has NUL bytes, like UTF-16 with no byte-order mark; save it as UTF-8")
        }
        // The parser saw this line alone, so its own count of lines would mislead.
        Err(error) => bail!("this is not JSON: {}", error.to_string().replace(" at line 1 column ", " at column ")),
    }
}
