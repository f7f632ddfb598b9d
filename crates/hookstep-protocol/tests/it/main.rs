//! The library, tested through its public items.

#![cfg(test)]

mod secrets;
mod vectors;
mod verifying;
