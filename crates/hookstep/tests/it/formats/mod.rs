//! What must not break: stores that earlier releases wrote, and the interface as it was last reviewed.

mod carried_over;
mod inbox;
mod server;
mod snapshots;
mod upgrading;

use std::path::PathBuf;

/// A file of format 1. `scripts/make-fixtures` writes them, through the ignored tests of this module.
fn fixture(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1").join(name)
}
