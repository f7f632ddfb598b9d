//! Black-box tests: the real binary, driven over HTTP, delivering to real receivers on loopback.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "the harness fails a test by panicking")]
#![allow(unreachable_pub, reason = "a test binary exports nothing")]

mod api;
mod cluster;
mod commands;
mod delivery;
mod destinations;
mod formats;
mod harness;
mod isolation;
mod layers;
mod notices;
mod operation;
mod overload;
mod proof;
mod receiving;
mod retention;
mod sources;
mod support;
mod svix;
mod traces;
