//! What a receiver sees: the request, its signatures, where it may go, and the rules of the line.

mod addresses;
mod answers;
mod auto_resume;
mod batches;
mod clock;
mod connections;
mod crashes;
mod damage;
mod disabling;
mod erasure;
mod expiry;
mod filters;
mod headers;
mod log;
mod networks;
mod order;
mod ordering;
mod own_events;
mod own_retries;
mod patterns;
mod pausing;
mod payloads;
mod proxy;
mod rate_limit;
mod redelivery;
mod replay;
mod request;
mod retries;
mod scene;
mod secrets;
mod sequences;
mod skipping;
mod test_delivery;
mod tls;

pub use scene::{assert_has, assert_signed};
