//! The little of HTTP/1.1 that the load needs.
//!
//! The load shares the machine with the target. What a full client and server would cost would be added to every target
//! alike, and make the slow ones look closer to the relay than they are.

mod client;
mod connection;

pub(crate) use client::{Client, Request};
pub(crate) use connection::Connection;
