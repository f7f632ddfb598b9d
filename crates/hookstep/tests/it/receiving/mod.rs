//! The receiving end: `receive`, `inbox`, `listen`, `verify` and `sign`.

mod bad_events;
mod batches;
mod clocks;
mod commands;
mod damage;
mod forwarding;
mod gaps;
mod handing;
mod intake;
mod listening;
mod on_call;
mod other_keys;
mod output;
mod pruning;
mod reconciling;
mod replaying;
mod signatures;
mod staleness;
mod with_a_sender;
