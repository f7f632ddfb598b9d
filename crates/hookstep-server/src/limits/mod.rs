//! Bounds on what callers can make the server hold.

pub(crate) mod budget;
pub(crate) mod quota;
