//! The little of HTTP/1.1 that the load needs.
//!
//! The load shares the machine with the target. What a full client and server would cost would be added to every target
//! alike, and make the slow ones look closer to the relay than they are.

mod client;
mod connection;

pub(crate) use client::{Client, Request};
pub(crate) use connection::Connection;

use std::net::SocketAddr;

pub(crate) fn loopback_address(text: &str) -> Result<SocketAddr, &'static str> {
    let address = text.parse().ok().filter(|address: &SocketAddr| address.ip().is_loopback());
    address.ok_or("must name a loopback address and a port, such as 127.0.0.1:8080")
}
