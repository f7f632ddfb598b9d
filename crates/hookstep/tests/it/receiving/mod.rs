//! The receiving end: `receive`, `inbox`, `listen`, `verify` and `sign`.

mod handing;
mod intake;
mod listening;
mod signatures;
mod with_a_sender;
