//! What Hookstep's parsers must do with any input. A target panics when one does not.
//!
//! Each has examples in `seeds/`, one a line, with tabs between the parts of an input. The tests mutate those from a
//! fixed seed, and `scripts/fuzz` hands them to libFuzzer. An input that finds a fault becomes an example.

#![expect(clippy::unwrap_used, reason = "a panic is how a target reports a finding")]

mod json;
mod request;
mod signatures;
mod text;

pub struct Target {
    pub name: &'static str,
    pub seeds: &'static str,
    /// `None` if the parser refused the input.
    check: fn(&str) -> Option<()>,
}

impl Target {
    /// Returns whether the parser accepted the input.
    pub fn run(&self, input: &[u8]) -> bool {
        (self.check)(&String::from_utf8_lossy(input)).is_some()
    }
}

macro_rules! target {
    ($module:ident :: $name:ident) => {
        Target {
            name: stringify!($name),
            seeds: include_str!(concat!("../seeds/", stringify!($name), ".txt")),
            check: $module::$name,
        }
    };
}

pub const TARGETS: [Target; 11] = [
    target!(text::ids),
    target!(text::patterns),
    target!(text::timestamps),
    target!(text::retry_after),
    target!(request::destinations),
    target!(request::headers),
    target!(json::filters),
    target!(json::published),
    target!(json::delivered),
    target!(signatures::secrets),
    target!(signatures::verifier),
];

/// The parts of an input. Those that it lacks are `None`, and the last takes all the rest.
fn parts<const N: usize>(input: &str) -> [Option<&str>; N] {
    let mut parts = input.splitn(N, '\t');
    [(); N].map(|()| parts.next())
}
