//! The `data` of events: a mark with the event's number, and filler up to the size wanted.

use memchr::memmem::Finder;
use std::{fmt, sync::LazyLock};

/// A mark is one JSON string, so it is found without parsing, in whatever the target wraps around it.
const MARK: &str = "\"bench#";
const FIELD_BYTES: usize = 64;
/// Enough that neighbours in a store get different text, as real events do.
const FIELDS: usize = 1 << 16;

/// Fields of random text, made once, of which each event takes a stretch.
pub(crate) struct Filler {
    fields: String,
    stretch_bytes: usize,
}

impl Filler {
    pub(crate) fn new(data_bytes: usize) -> Self {
        let field = |index| {
            let noise: u64 = rand::random();
            format!(r#","note_{index:05}":"the card {noise:016x} has a new due date now""#)
        };
        Self { fields: (0..FIELDS).map(field).collect(), stretch_bytes: data_bytes.next_multiple_of(FIELD_BYTES) }
    }

    pub(crate) fn data(&self, event: usize) -> impl fmt::Display {
        let start = event % (self.fields.len() / self.stretch_bytes) * self.stretch_bytes;
        let stretch = &self.fields[start..start + self.stretch_bytes];
        fmt::from_fn(move |formatter| write!(formatter, r#"{{"mark":{MARK}{event}"{stretch}}}"#))
    }
}

/// The numbers of the events in a body, in order.
pub(crate) fn marks(body: &[u8]) -> impl Iterator<Item = usize> {
    static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(MARK));
    FINDER.find_iter(body).filter_map(|at| {
        let rest = &body[at + MARK.len()..];
        str::from_utf8(&rest[..memchr::memchr(b'"', rest)?]).ok()?.parse().ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_is_json_of_the_size_wanted_that_names_its_event() {
        for bytes in [1 << 10, 100 << 10] {
            let data = Filler::new(bytes).data(123_456).to_string();

            assert!(serde_json::from_str::<serde_json::Value>(&data).is_ok());
            assert!((bytes..bytes + 32).contains(&data.len()), "{}", data.len());
            assert_eq!(marks(data.as_bytes()).collect::<Vec<_>>(), [123_456]);
        }
    }
}
