//! What passes through the pipes. A frame is two lengths, a head and a body.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;

pub const LENGTHS_BYTES: usize = 8;

pub struct Job<'a> {
    /// Of the webhook, under which the compiled script is kept. Empty for a run that is to leave nothing behind.
    pub owner: &'a str,
    pub script: &'a str,
    /// As JSON. Empty to check only that the script compiles.
    pub event: &'a [u8],
}

impl<'a> Job<'a> {
    pub fn frame(&self) -> io::Result<Vec<u8>> {
        frame([self.owner, self.script].join("\n").as_bytes(), self.event)
    }

    pub(crate) fn read(head: &'a [u8], event: &'a [u8]) -> io::Result<Self> {
        let (owner, script) =
            str::from_utf8(head).ok().and_then(|head| head.split_once('\n')).ok_or(io::ErrorKind::InvalidData)?;
        Ok(Self { owner, script, event })
    }
}

/// The head of the frame that answers a job.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub verdict: Verdict,
    /// Whether the process ends with it.
    pub is_last: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Verdict {
    /// The frame's body is to be sent, with these headers.
    Send(BTreeMap<String, String>),
    /// The script returned `null`, or was only compiled.
    Nothing,
    Failed {
        cause: String,
        line: Option<u32>,
    },
    /// Why this machine cannot confine the process. Nothing was run.
    Unconfined(String),
}

/// Of the head and the body.
pub fn lengths(start: [u8; LENGTHS_BYTES]) -> (usize, usize) {
    let [a, b, c, d, e, f, g, h] = start;
    (u32::from_le_bytes([a, b, c, d]) as usize, u32::from_le_bytes([e, f, g, h]) as usize)
}

pub(crate) fn frame(head: &[u8], body: &[u8]) -> io::Result<Vec<u8>> {
    let length = |part: &[u8]| u32::try_from(part.len()).map(u32::to_le_bytes).map_err(io::Error::other);
    Ok([&length(head)?, &length(body)?, head, body].concat())
}

pub(crate) fn read(input: &mut impl Read) -> io::Result<(Vec<u8>, Vec<u8>)> {
    let mut start = [0; LENGTHS_BYTES];
    input.read_exact(&mut start)?;
    let (head_bytes, body_bytes) = lengths(start);
    let (mut head, mut body) = (vec![0; head_bytes], vec![0; body_bytes]);
    input.read_exact(&mut head).and_then(|()| input.read_exact(&mut body)).map(|()| (head, body))
}

/// Standard output would part a frame at its last line end.
pub(crate) fn unbuffered_output() -> io::Result<File> {
    io::stdout().as_fd().try_clone_to_owned().map(File::from)
}
