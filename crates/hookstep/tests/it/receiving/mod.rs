//! The receiving end: `receive`, `inbox`, `listen`, `verify` and `sign`.

mod batches;
mod clocks;
mod commands;
mod damage;
mod forwarding;
mod handing;
mod intake;
mod listening;
mod output;
mod pruning;
mod reconciling;
mod signatures;
mod staleness;
mod with_a_sender;
