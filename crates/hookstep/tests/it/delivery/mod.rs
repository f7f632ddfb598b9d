//! What a receiver sees: the request, its signatures, where it may go, and the rules of the line.

mod addresses;
mod answers;
mod connections;
mod crashes;
mod disabling;
mod expiry;
mod log;
mod order;
mod own_events;
mod patterns;
mod pausing;
mod payloads;
mod redelivery;
mod request;
mod retries;
mod scene;
mod secrets;
mod skipping;
mod test_delivery;
mod tls;
