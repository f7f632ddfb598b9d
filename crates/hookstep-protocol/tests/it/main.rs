//! The library, tested through its public items.

#![cfg(test)]

#[cfg(feature = "event")]
mod events;
mod secrets;
mod vectors;
mod verifying;
