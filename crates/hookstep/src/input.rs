//! Files that commands read, where `-` is standard input.

use anyhow::{Context, Result};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Larger than any delivery.
const MAX_WHOLE_BYTES: u64 = 26 << 20;

pub(crate) fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

pub(crate) fn open(path: &Path) -> Result<Box<dyn Read + Send>> {
    if is_stdin(path) {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).with_context(|| format!("cannot read {}", path.display()))?))
}

pub(crate) fn whole(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = open(path)?.take(MAX_WHOLE_BYTES + 1).read_to_end(&mut bytes);
    read.with_context(|| format!("cannot read {}", path.display()))?;
    anyhow::ensure!(bytes.len() as u64 <= MAX_WHOLE_BYTES, "{} is over the limit of 26 MiB", path.display());
    Ok(bytes)
}

/// As a flag's value. It is UTF-8, or UTF-16 with a byte-order mark.
pub(crate) fn text(path: &str) -> Result<String, String> {
    let bytes = whole(Path::new(path)).map_err(|error| format!("{error:#}"))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err("the file is not text in UTF-8 or UTF-16".into()),
    }
}

/// As [`text`], but an error does not repeat the path, in case the secret itself was given in its place.
pub(crate) fn secret_text(path: &str) -> Result<String, String> {
    text(path).map_err(|cause| cause.replacen(&format!("read {path}"), "read the file", 1))
}
